"""Draws the 640x480 screen: a status bar, the picture or a page of text, and a row of buttons."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw

from boltseye.drawing import COLOURS, annotate, preview, size_of
from boltseye.images import as_bgr
from boltseye.lettering import FONT, FONT_SCALE_PER_PX, chinese_font
from boltseye.live.guide import Guide
from boltseye.live.language import translate
from boltseye.live.loop import Sight
from boltseye.metrology.report import draw_coverage
from boltseye.scene import Part

WIDTH = 640
HEIGHT = 480
BAR_PX = 40  # heights; the 360 between the two fit a 16:9 picture
BUTTON_PX = 80
BODY_PX = HEIGHT - BAR_PX - BUTTON_PX
SLOTS = 6
PAGE = (28, 22, 18)  # BGR
_BLANK_ROW = np.full((1, WIDTH, 3), PAGE, np.uint8)
INK = (240, 233, 228)
WARNING = (73, 184, 240)
BUTTON_COLOURS = {"Start": (77, 132, 35), "Stop": (58, 58, 201)}
PLAIN_BUTTON = (68, 55, 46)
MARGIN_PX = 8
BAR_BASELINE_PX = 27
CAPTION_ROW_PX = 22
MAX_CAPTION_ROWS = 8
TEXT_SCALE = 0.55  # of OpenCV's font
BUTTON_SCALE = 0.62
ADDRESS_SCALE = 0.75
PAGE_SCALES = (0.7, 0.55, 0.45, 0.38)  # the first at which the page fits
# A row may break after a word, or after a Chinese character with the punctuation that follows it.
UNBROKEN = re.compile(r"(?:[!-~]{1,40}|\S)[，。；：、）”]*\s*")


def slot_at(x: int, y: int) -> int | None:
    return x * SLOTS // WIDTH if y >= HEIGHT - BUTTON_PX and 0 <= x < WIDTH else None


def compose(
    body: np.ndarray, sight: Sight | None, status: str, buttons: Sequence[str], language: str = "en"
) -> np.ndarray:
    screen = np.concatenate([_blank(BAR_PX), body, _button_row(tuple(buttons), language)])
    parts = sight.scene.parts if sight and sight.scene else ()
    counts = Counter(part.kind.family for part in parts)
    x = MARGIN_PX
    for family in sorted(counts, key=list(COLOURS).index):
        text = translate(f"{counts[family]} {family or 'other'}{'s' * (counts[family] != 1)}", language)
        x += _write(screen, text, x, BAR_BASELINE_PX, TEXT_SCALE, COLOURS[family]) + 12
    _write(screen, status, WIDTH - MARGIN_PX, BAR_BASELINE_PX, TEXT_SCALE, align=1)
    return screen


@lru_cache(16)
def _button_row(labels: tuple[str, ...], language: str) -> np.ndarray:
    row = _blank(BUTTON_PX)
    for slot, label in enumerate(labels):
        left = slot * WIDTH // SLOTS
        right = (slot + 1) * WIDTH // SLOTS
        if label:
            cv2.rectangle(
                row,
                (left + 3, 6),
                (right - 4, BUTTON_PX - 5),
                BUTTON_COLOURS.get(label, PLAIN_BUTTON),
                cv2.FILLED,
            )
            text = translate(label, language)
            _write(row, text, (left + right) // 2, BUTTON_PX // 2 + 8, BUTTON_SCALE, align=0.5)
    return row


def picture(sight: Sight, guide: Guide | None, language: str = "en") -> np.ndarray:
    scale = min(WIDTH / sight.frame.size[0], BODY_PX / sight.frame.size[1])
    small = preview(sight.frame.image, scale)
    if guide:
        small = draw_coverage(small, guide.views, guide.current, guide.advice)
    elif sight.scene:
        small_from_image = scale * np.eye(2, 3)
        parts = [part.moved(small_from_image) for part in sight.scene.parts]
        small = annotate(small, parts, [_part_caption(part, language) for part in parts])
    body = _blank()
    body[: small.shape[0], : small.shape[1]] = small
    return body


def fitted(picture: np.ndarray) -> np.ndarray:
    """A picture of any size, as large as the screen allows."""
    scale = min(WIDTH / picture.shape[1], HEIGHT / picture.shape[0])
    small = preview(as_bgr(picture), scale)
    screen = _blank(HEIGHT)
    screen[: small.shape[0], : small.shape[1]] = small
    return screen


def text_page(lines: Sequence[str], language: str = "en") -> np.ndarray:
    """In letters as large as leave room for it all, within reason."""
    for scale in PAGE_SCALES:
        rows = [row for line in lines for row in _wrapped(translate(line, language), scale)]
        row_px = round(38 * scale)
        if len(rows) * row_px < BODY_PX - 8:
            break
    body = _blank()
    for number, row in enumerate(rows, 1):
        _write(body, row, MARGIN_PX, number * row_px, scale)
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
    _write(body, url, WIDTH // 2, BODY_PX - 18, ADDRESS_SCALE, align=0.5)
    return body


def add_caption(body: np.ndarray, lines: Sequence[str], language: str = "en") -> None:
    rows = [row for line in lines for row in _wrapped(translate(line, language), TEXT_SCALE)]
    for number, row in enumerate(reversed(rows[:MAX_CAPTION_ROWS])):
        bottom = BODY_PX - CAPTION_ROW_PX * number
        body[bottom - CAPTION_ROW_PX : bottom] >>= 2  # darker
        _write(body, row, MARGIN_PX, bottom - 6, TEXT_SCALE, WARNING)


def _blank(height_px: int = BODY_PX) -> np.ndarray:
    """Copied row by row: on the camera, `np.full` with a colour takes longer than a frame lasts."""
    return _BLANK_ROW.repeat(height_px, axis=0)


def _part_caption(part: Part, language: str) -> str:
    return f"#{part.track_id} {part.label or translate(part.kind.name, language)} {size_of(part)}"


@lru_cache(128)
def _wrapped(line: str, scale: float) -> tuple[str, ...]:
    rows = [""]
    for piece in UNBROKEN.findall(re.sub(r"\s", " ", line)):  # Pillow cannot measure a line end
        if rows[-1] and _width_px((rows[-1] + piece).rstrip(), scale) > WIDTH - 2 * MARGIN_PX:
            rows.append("")
        rows[-1] += piece
    return tuple(row.rstrip() for row in rows if row)


def _write(
    image: np.ndarray, text: str, x: int, y: int, scale: float, colour: Sequence[int] = INK, align: float = 0
) -> int:
    """`y` is the baseline. Returns the text's width."""
    width_px = _width_px(text, scale)
    left = round(x - align * width_px)
    if not _needs_font(text, scale):
        cv2.putText(image, _ascii(text), (left, y), FONT, scale, colour, 1, cv2.LINE_AA)
        return width_px
    ink = _ink(text, scale)
    top = max(y - _size_px(scale), 0)
    area = image[top : top + len(ink), max(left, 0) : left + width_px]
    ink = ink[: area.shape[0], : area.shape[1], None]
    area[:] = area * (1 - ink) + np.asarray(colour) * ink
    return width_px


def _size_px(scale: float) -> int:
    return round(scale / FONT_SCALE_PER_PX)


def _needs_font(text: str, scale: float) -> bool:
    """OpenCV 4's own fonts are ASCII."""
    return not text.isascii() and chinese_font(_size_px(scale)) is not None


def _ascii(text: str) -> str:
    return text.encode("ascii", "replace").decode()


def _width_px(text: str, scale: float) -> int:
    font = chinese_font(_size_px(scale)) if _needs_font(text, scale) else None
    return round(font.getlength(text)) if font else cv2.getTextSize(_ascii(text), FONT, scale, 1)[0][0]


@lru_cache(128)
def _ink(text: str, scale: float) -> np.ndarray:
    """How much of each pixel the letters cover. Their baseline lies one size below the top."""
    size_px = _size_px(scale)
    mask = Image.new("L", (_width_px(text, scale), round(1.3 * size_px)))
    ImageDraw.Draw(mask).text((0, size_px), text, 255, chinese_font(size_px), anchor="ls")
    return np.asarray(mask, np.float32) / 255
