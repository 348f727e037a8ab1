"""Draws the 640x480 screen: a status bar, the picture or a page of text, and a row of buttons."""

import textwrap
from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from boltseye.drawing import COLOURS, annotate
from boltseye.images import as_bgr
from boltseye.live.guide import Guide
from boltseye.live.loop import Sight
from boltseye.metrology.report import draw_coverage

WIDTH, HEIGHT = 640, 480
BAR_PX, BUTTON_PX = 40, 80  # heights; the 360 between them fit a 16:9 picture
BODY = np.s_[BAR_PX : HEIGHT - BUTTON_PX]
BODY_PX = HEIGHT - BAR_PX - BUTTON_PX
SLOTS = 6
PAGE, INK, WARNING = (28, 22, 18), (240, 233, 228), (73, 184, 240)  # BGR
BUTTON_COLOURS = {"Start": (77, 132, 35), "Stop": (58, 58, 201)}


def slot_at(x: int, y: int) -> int | None:
    return x * SLOTS // WIDTH if y >= HEIGHT - BUTTON_PX and 0 <= x < WIDTH else None


def compose(body: np.ndarray, sight: Sight | None, status: str, buttons: Sequence[str]) -> np.ndarray:
    screen = np.full((HEIGHT, WIDTH, 3), PAGE, np.uint8)
    screen[BODY] = body
    parts = sight.scene.parts if sight and sight.scene else ()
    counts = Counter(part.kind.family for part in parts)
    x = 8
    for family in sorted(counts, key=list(COLOURS).index):
        text = f"{counts[family]} {family or 'other'}{'s' * (counts[family] != 1)}"
        x += _write(screen, text, x, 27, 0.55, COLOURS[family]) + 12
    _write(screen, status, WIDTH - 8, 27, 0.55, align=1)
    for slot, label in enumerate(buttons):
        left = slot * WIDTH // SLOTS
        right = (slot + 1) * WIDTH // SLOTS
        if label:
            screen[HEIGHT - BUTTON_PX + 6 : -4, left + 3 : right - 3] = BUTTON_COLOURS.get(
                label, (68, 55, 46)
            )
            _write(screen, label, (left + right) // 2, HEIGHT - BUTTON_PX // 2 + 8, 0.62, align=0.5)
    return screen


def picture(sight: Sight, guide: Guide | None) -> np.ndarray:
    scale = min(WIDTH / sight.frame.size[0], BODY_PX / sight.frame.size[1])
    small = cv2.resize(sight.frame.image, None, fx=scale, fy=scale)
    if guide:
        small = draw_coverage(small, guide.views, guide.current, guide.advice)
    elif sight.scene:
        small = annotate(small, [part.moved(scale * np.eye(2, 3)) for part in sight.scene.parts])
    body = _blank()
    body[: small.shape[0], : small.shape[1]] = small
    return body


def fitted(picture: np.ndarray) -> np.ndarray:
    """A picture of any size, as large as the screen allows."""
    scale = min(WIDTH / picture.shape[1], HEIGHT / picture.shape[0])
    small = cv2.resize(as_bgr(picture), None, fx=scale, fy=scale)
    screen = np.full((HEIGHT, WIDTH, 3), PAGE, np.uint8)
    screen[: small.shape[0], : small.shape[1]] = small
    return screen


def text_page(lines: Sequence[str]) -> np.ndarray:
    """In letters as large as leave room for it all, within reason."""
    for scale in (0.7, 0.55, 0.45, 0.38):
        rows = _wrapped(lines, scale)
        row_px = round(34 * scale)
        if len(rows) * row_px < BODY_PX - 8:
            break
    body = _blank()
    for number, row in enumerate(rows, 1):
        _write(body, row, 8, number * row_px, scale)
    return body


def address_page(url: str) -> np.ndarray:
    body = _blank()
    side_px = BODY_PX - 60
    code = cv2.copyMakeBorder(
        cv2.QRCodeEncoder.create().encode(url), 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=[255]
    )
    code = code.repeat(side_px // len(code), axis=0).repeat(side_px // len(code), axis=1)
    left = (WIDTH - len(code)) // 2
    body[8 : 8 + len(code), left : left + len(code)] = code[..., None]
    _write(body, url, WIDTH // 2, BODY_PX - 18, 0.75, align=0.5)
    return body


def add_caption(body: np.ndarray, lines: Sequence[str]) -> None:
    for number, row in enumerate(reversed(_wrapped(lines, 0.55)[:8])):
        bottom = BODY_PX - 22 * number
        body[bottom - 22 : bottom] //= 4
        _write(body, row, 8, bottom - 6, 0.55, WARNING)


def _blank() -> np.ndarray:
    return np.full((BODY_PX, WIDTH, 3), PAGE, np.uint8)


def _wrapped(lines: Sequence[str], scale: float) -> list[str]:
    return [row for line in lines for row in textwrap.wrap(line, int(WIDTH / 18 / scale))]


def _write(
    image: np.ndarray, text: str, x: int, y: int, scale: float, colour: Sequence[int] = INK, align: float = 0
) -> int:
    """Returns the text's width. OpenCV 4's fonts are ASCII."""
    text = text.encode("ascii", "replace").decode()
    width_px = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)[0][0]
    cv2.putText(
        image, text, (round(x - align * width_px), y), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1, cv2.LINE_AA
    )
    return width_px
