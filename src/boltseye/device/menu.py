"""The touch screen's pages, and what their buttons do."""

import time
from collections.abc import Callable
from enum import Enum, auto
from typing import TYPE_CHECKING

import numpy as np

from boltseye.device import screen
from boltseye.errors import UserError
from boltseye.link.messages import Home, Start
from boltseye.live.controls import Controls, StopOutcome
from boltseye.live.guide import Guide
from boltseye.live.language import translate
from boltseye.live.words import link_state, sentence
from boltseye.metrology.board import Board
from boltseye.metrology.solver import MAX_THICKNESS_MM

if TYPE_CHECKING:
    from boltseye.device.hardware import Panel

REDRAW_S = 0.15
MESSAGE_S = 6.0
METHODS = (
    "Sheet: lay the page from `boltseye sheet` flat under the camera. One tap gives millimetres.",
    "Board: about twelve views of the board from `boltseye board` give the best accuracy.",
)
TEACH_THE_DRAFT = "The new calibration takes effect once it is taught. Tap Browser, and teach it there."

Button = tuple[str, Callable[[], None]]


class Page(Enum):
    PICTURE = auto()
    METHOD = auto()  # of calibrating
    THICKNESS = auto()
    HOME = auto()
    ADDRESS = auto()
    REPORT = auto()


class Menu:
    """Start has a slot to itself on every page, so that a second tap on another button never lands on it.

    Sheet borrows that slot, but leaves a calibration that is not taught, on which no machine starts.
    """

    def __init__(
        self,
        panel: "Panel",
        controls: Controls,
        urls: Callable[[], list[str]],
        doctor: Callable[[], list[str]],
        bench: Callable[[], list[str]],
        thickness_mm: Callable[[], float],
        language: str = "en",
    ) -> None:
        self._panel = panel
        self._controls = controls
        self._urls = urls
        self._doctor = doctor
        self._bench = bench
        self._stored_thickness_mm = thickness_mm
        self._language = language
        self._page = Page.PICTURE
        self._drawing = self._text_page([])  # shown in place of the picture, on the other pages
        self._thickness_mm = 0.0  # not stated yet: even bare paper has 0.1
        self._url_number = -1
        self._message = ""
        self._message_s = 0.0
        self._drawn_s = -REDRAW_S
        panel.taps()  # those made before there were buttons to see

    def update(self) -> None:
        """Call after every frame."""
        buttons = self._buttons()
        tapped = []
        for began, ended in self._panel.taps():
            slot = screen.slot_at(*began)
            button = buttons[slot] if slot is not None and slot == screen.slot_at(*ended) else None
            if button:
                tapped.append(button)
        # Taps pile up behind a slow frame. One counts, and Stop before any other.
        if tapped:
            self._press(*min(tapped, key=lambda button: button[0] != "Stop"))
        if tapped or time.monotonic() > self._drawn_s + REDRAW_S:
            self._draw()

    def _buttons(self) -> list[Button | None]:
        controls = self._controls
        setup = controls.setup
        stop = "Stop", self._stop
        back = "Back", self._close_page
        sheet = "Sheet", self._use_sheet
        browser = "Browser", self._show_next_address
        match self._page:
            case Page.METHOD:
                return [None, stop, sheet, ("Board", self._ask_thickness), back, None]
            case Page.THICKNESS:
                thinner = "-0.1", lambda: self._change_thickness(-0.1)
                thicker = "+0.5", lambda: self._change_thickness(0.5)
                return [None, stop, thinner, thicker, back, ("Begin", self._begin)]
            case Page.HOME:
                return [None, stop, None, ("Yes", self._home), back, None]
            case Page.ADDRESS:
                return [None, stop, ("Next", self._show_next_address), None, back, None]
            case Page.REPORT:
                return [None, stop, ("Bench", self._show_bench), None, back, None]
        if setup.under_way:
            guide = self._guide
            solved = guide and guide.solution
            finish = ("Again" if solved else "Finish", self._finish) if guide else None
            return [
                None,
                stop,
                finish,
                ("Cancel", setup.cancel),
                browser,
                ("Use", setup.use) if solved else None,
            ]
        status = controls.session.status if controls.session else None
        return [
            ("Start", lambda: controls.command(Start())) if controls.loop.pipeline.calibration else sheet,
            stop,
            ("Home", self._ask_home) if status and status.fault else ("Photo", self._take_photo),
            ("Calibrate", setup.resume if setup.unfinished else self._ask_method),
            browser,
            ("Doctor", self._show_doctor),
        ]

    @property
    def _guide(self) -> Guide | None:
        """While it collects views."""
        setup = self._controls.setup
        return setup.guide if setup.under_way and not setup.draft else None

    @property
    def _board(self) -> Board:
        """The one used last, which the browser may have described."""
        guide = self._controls.setup.guide
        return guide.board if guide else Board()

    def _press(self, label: str, action: Callable[[], None]) -> None:
        self._say("")
        try:
            action()
        except (UserError, OSError) as error:
            self._say(sentence(str(error)))
        if label not in ("Start", "Photo"):
            self._panel.taps()  # those made meanwhile were aimed at another page

    def _stop(self) -> None:
        outcome = self._controls.stop()
        if outcome is not StopOutcome.QUEUED or self._page is not Page.PICTURE:  # there it is an alert
            self._say(outcome)

    def _ask_home(self) -> None:
        self._open(Page.HOME, self._text_page(["The machine will move. Is it clear?"]))

    def _home(self) -> None:
        self._close_page()
        self._controls.command(Home())

    def _take_photo(self) -> None:
        self._controls.take_photo()
        self._say(f"Saved photo {self._controls.store.photo_count}.")

    def _ask_method(self) -> None:
        self._open(Page.METHOD, self._text_page(list(METHODS)))

    def _use_sheet(self) -> None:
        self._show_busy("Solving...")
        self._close_page()
        self._controls.use_sheet()
        if not self._controls.setup.draft:
            self._say("Parts now come in millimetres, if the sheet's ruler is 150 mm long.")

    def _ask_thickness(self) -> None:
        guide = self._controls.setup.guide
        self._thickness_mm = self._stored_thickness_mm() or (guide.thickness_mm if guide else 0)
        self._change_thickness(0)

    def _change_thickness(self, step_mm: float) -> None:
        self._thickness_mm = min(max(round(self._thickness_mm + step_mm, 2), 0), MAX_THICKNESS_MM)
        board = self._board
        lines = [
            f"The board has {board.columns}x{board.rows} squares of {board.square_mm:g} mm. "
            "If yours differs, calibrate in the browser.",
            "Measure its thickness, with its backing, and set it here.",
            f"Thickness: {self._thickness_mm or '?'} mm",
        ]
        self._open(Page.THICKNESS, self._text_page(lines))

    def _begin(self) -> None:
        if not self._thickness_mm:
            raise UserError("set the thickness first; bare paper has 0.1 mm")
        self._controls.setup.begin(self._board, self._thickness_mm)
        self._close_page()

    def _finish(self) -> None:
        self._show_busy("Solving...")
        self._controls.setup.finish()

    def _show_next_address(self) -> None:
        urls = self._urls()
        if not urls:
            raise UserError("no network: join a Wi-Fi in Settings, or connect the USB cable")
        self._url_number = (self._url_number + 1) % len(urls)
        self._open(Page.ADDRESS, screen.address_page(urls[self._url_number]))

    def _show_doctor(self) -> None:
        self._show_busy("Checking. The machine is stopped, and the light will flash.")
        self._open(Page.REPORT, self._text_page(self._doctor()))

    def _show_bench(self) -> None:
        self._show_busy("Timing. The machine is stopped. Without the NPU this takes minutes.")
        self._open(Page.REPORT, self._text_page(self._bench()))

    def _open(self, page: Page, drawing: np.ndarray) -> None:
        self._page = page
        self._drawing = drawing

    def _close_page(self) -> None:
        self._page = Page.PICTURE
        self._url_number = -1

    def _show_busy(self, text: str) -> None:
        self._panel.show(screen.compose(self._text_page([text]), None, "", []))

    def _say(self, message: str) -> None:
        self._message = message
        self._message_s = time.monotonic()

    def _text_page(self, lines: list[str]) -> np.ndarray:
        return screen.text_page(lines, self._language)

    def _draw(self) -> None:
        loop = self._controls.loop
        self._drawn_s = time.monotonic()
        sight = None if loop.miss else loop.latest
        if self._page is not Page.PICTURE:
            body = self._drawing.copy()
        else:
            body = screen.picture(sight, self._guide, self._language) if sight else self._text_page([])
        screen.add_caption(body, self._caption(), self._language)
        unit = "mm" if loop.pipeline.calibration else "px"
        state = translate(link_state(self._controls.session), self._language)
        labels = [button[0] if button else "" for button in self._buttons()]
        status = f"{unit} | {loop.frames_per_s:.1f}/s | {state}"
        self._panel.show(screen.compose(body, sight, status, labels, self._language))

    def _caption(self) -> list[str]:
        controls = self._controls
        if self._message and self._drawn_s < self._message_s + MESSAGE_S:
            return [self._message]
        if self._page is not Page.PICTURE:
            return []
        if not controls.setup.under_way:
            return [*controls.alerts(), *controls.remarks()]
        guide = self._guide
        if not guide:
            return [*controls.alerts(), TEACH_THE_DRAFT]
        figures = f"Views: {len(guide.views)}."
        if guide.solution:
            height_mm = guide.solution.calibration.camera.position_mm[2]
            figures = f"The lens is {height_mm:.1f} mm above the plane: check that with a ruler."
        return [*controls.alerts(), figures, guide.hint]
