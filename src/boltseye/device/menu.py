"""The touch screen's pages, and what their buttons do."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from boltseye.device import screen
from boltseye.errors import UserError
from boltseye.link.messages import Start, Stop
from boltseye.live.controls import Controls
from boltseye.live.words import hindrances, link_state
from boltseye.metrology.board import Board

if TYPE_CHECKING:
    from boltseye.device.hardware import Panel

REDRAW_S = 0.1
MESSAGE_S = 6.0

Buttons = list[tuple[str, Callable[[], None]] | None]


class Menu:
    """Start has a slot to itself on every page, so that a second tap on another button never lands on it."""

    def __init__(
        self,
        panel: "Panel",
        controls: Controls,
        urls: Callable[[], list[str]],
        doctor: Callable[[], list[str]],
        bench: Callable[[], list[str]],
        thickness_mm: Callable[[], float],
    ) -> None:
        self._panel = panel
        self._controls = controls
        self._urls = urls
        self._doctor = doctor
        self._bench = bench
        self._thickness_mm = thickness_mm
        self._page: np.ndarray | None = None  # shown in place of the picture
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
            button = None if slot is None else buttons[slot]
            if button and slot == screen.slot_at(*ended):
                tapped.append(button)
        # Taps pile up behind a slow frame. One counts, and Stop before any other.
        if tapped:
            self._press(*min(tapped, key=lambda button: button[0] != "Stop"))
        if tapped or time.monotonic() > self._drawn_s + REDRAW_S:
            self._draw()

    def _buttons(self) -> Buttons:
        controls, guide = self._controls, self._controls.guide
        stop = "Stop", lambda: controls.command(Stop())
        browser = "Browser", self._show_next_address
        if self._page is not None:
            more = ("Next", self._show_next_address) if self._url_number >= 0 else ("Bench", self._show_bench)
            return [None, stop, more, None, ("Back", self._close_page), None]
        if guide:
            go_on = ("Use", controls.use_calibration) if guide.solution else ("Finish", self._finish)
            return [None, stop, go_on, ("Cancel", controls.cancel_calibration), browser, None]
        return [
            ("Start", lambda: controls.command(Start())),
            stop,
            ("Photo", self._take_photo),
            ("Calibrate", lambda: controls.begin_calibration(Board(), self._thickness_mm())),
            browser,
            ("Doctor", self._show_doctor),
        ]

    def _press(self, label: str, action: Callable[[], None]) -> None:
        self._say("")
        try:
            action()
        except (UserError, OSError) as error:
            self._say(str(error))
        if label not in ("Start", "Photo"):
            self._panel.taps()  # those made meanwhile were aimed at another page

    def _take_photo(self) -> None:
        self._controls.take_photo()
        self._say(f"Saved photo {self._controls.store.photo_count}.")

    def _finish(self) -> None:
        self._show_busy("Solving...")
        self._controls.finish_calibration()

    def _show_next_address(self) -> None:
        urls = self._urls()
        if not urls:
            raise UserError("no network: join a Wi-Fi in Settings, or connect the USB cable")
        self._url_number = (self._url_number + 1) % len(urls)
        self._page = screen.address_page(urls[self._url_number])

    def _show_doctor(self) -> None:
        self._show_busy("Checking. The machine is stopped, and the light will flash.")
        self._page = screen.text_page(self._doctor())

    def _show_bench(self) -> None:
        self._show_busy("Timing. The machine is stopped. Without the NPU this takes minutes.")
        self._page = screen.text_page(self._bench())

    def _close_page(self) -> None:
        self._page = None
        self._url_number = -1

    def _show_busy(self, text: str) -> None:
        self._panel.show(screen.compose(screen.text_page([text]), None, "", []))

    def _say(self, message: str) -> None:
        self._message = message
        self._message_s = time.monotonic()

    def _draw(self) -> None:
        loop = self._controls.loop
        sight = None if loop.miss else loop.latest
        self._drawn_s = time.monotonic()
        body = self._body() if self._page is None else self._page.copy()
        if self._drawn_s < self._message_s + MESSAGE_S:
            screen.add_caption(body, [self._message])
        unit = "mm" if loop.pipeline.calibration else "px"
        state = link_state(self._controls.session)
        labels = [button[0] if button else "" for button in self._buttons()]
        self._panel.show(screen.compose(body, sight, f"{unit} | {loop.frames_per_s:.1f}/s | {state}", labels))

    def _body(self) -> np.ndarray:
        loop, guide = self._controls.loop, self._controls.guide
        if loop.miss or not loop.latest:
            return screen.text_page([loop.miss.reason if loop.miss else ""])
        if guide and guide.solution:
            return screen.text_page(
                [guide.hint, f"{guide.board}; {guide.thickness_mm:g} mm thick", *guide.solution.summary()]
            )
        body = screen.picture(loop.latest, guide)
        if not (self._message and self._drawn_s < self._message_s + MESSAGE_S):
            warnings = [*self._controls.notices, *hindrances(loop.latest.scene, self._controls.session)]
            screen.add_caption(body, [f"Views: {len(guide.views)}. {guide.hint}"] if guide else warnings)
        return body
