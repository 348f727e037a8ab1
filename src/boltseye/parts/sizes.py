"""Thread sizes: their names, how people write them, and their numbers on the wire.

    M4         ISO metric, coarse pitch        with a length: M4x12
    M8x1       ISO metric, fine pitch                         M8x1x20
    #8-32      Unified inch: number and threads per inch      #8-32x5/8
    1/4-20     Unified inch: diameter and threads per inch    1/4-20x1-1/4

Parts, rules and records hold a size by its name. A length is always held in millimetres.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

MM_PER_INCH = 25.4
UNKNOWN_CODE = 0
FIRST_OWN_CODE = 128  # the sizes that a parts file adds count up from here
MAX_OWN_SIZES = 128
MAX_PITCH_SHARE = 0.3  # of the diameter: in "M8x1" the 1 is a pitch, and in "M8x10" the 10 is a length
MIN_LENGTH_MM = 2  # or the diameter, if that is less: "M4x1.25" is a mistyped pitch


@dataclass(frozen=True)
class Size:
    name: str
    diameter_mm: float  # nominal, over the thread's crests
    pitch_mm: float | None  # None for a user's own size that states none
    inch: bool = False

    @property
    def c_name(self) -> str:
        """As the C header spells it: M2_5, M8X1, NO8_32, IN1_4_20."""
        name = "IN" + self.name if "/" in self.name else self.name.replace("#", "NO")
        return re.sub(r"\W", "_", name.upper())


def _coarse(diameter_mm: float, pitch_mm: float) -> Size:
    return Size(f"M{diameter_mm:g}", diameter_mm, pitch_mm)


def _fine(diameter_mm: float, pitch_mm: float) -> Size:
    return Size(f"M{diameter_mm:g}x{pitch_mm:g}", diameter_mm, pitch_mm)


def _unified(name: str) -> Size:
    diameter, threads_per_inch = name.split("-")
    # ASME B1.1: #0 is 0.060 inches, and each number adds 0.013.
    inches = 0.060 + 0.013 * int(diameter[1:]) if diameter.startswith("#") else float(Fraction(diameter))
    return Size(name, round(inches * MM_PER_INCH, 3), round(MM_PER_INCH / int(threads_per_inch), 4), True)


# A size's place in this list, counted from 1, is its number on the wire. Add new ones at the end only.
# fmt: off
SIZES = (
    _coarse(2, 0.4), _coarse(2.5, 0.45), _coarse(3, 0.5), _coarse(4, 0.7), _coarse(5, 0.8), _coarse(6, 1),
    _coarse(8, 1.25), _coarse(10, 1.5), _coarse(12, 1.75),
    _coarse(1.6, 0.35), _coarse(3.5, 0.6), _coarse(7, 1), _coarse(14, 2), _coarse(16, 2), _coarse(18, 2.5),
    _coarse(20, 2.5),
    _fine(6, 0.75), _fine(8, 1), _fine(10, 1), _fine(10, 1.25), _fine(12, 1.25), _fine(12, 1.5),
    _fine(14, 1.5), _fine(16, 1.5), _fine(18, 1.5), _fine(20, 1.5),
    *map(_unified, ("#2-56", "#3-48", "#4-40", "#5-40", "#6-32", "#8-32", "#10-24", "#12-24")),  # UNC
    *map(_unified, ("1/4-20", "5/16-18", "3/8-16", "7/16-14", "1/2-13")),
    *map(_unified, ("#2-64", "#3-56", "#4-48", "#5-44", "#6-40", "#8-36", "#10-32", "#12-28")),  # UNF
    *map(_unified, ("1/4-28", "5/16-24", "3/8-24", "7/16-20", "1/2-20")),
)
# fmt: on
SIZE_BY_NAME = {size.name: size for size in SIZES}
_CODE_BY_NAME = {size.name: code for code, size in enumerate(SIZES, 1)}

_NUMBER = r"\d+(?:\.\d+)?"
_METRIC = re.compile(rf"m(?P<diameter>{_NUMBER})(?:[x-](?P<pitch>{_NUMBER}))?")
_UNIFIED = re.compile(r'(?P<diameter>\d+/\d+|#?\d+)"?(?:-(?P<threads>\d+)(?:un[cf])?)?')
_MILLIMETRES = re.compile(rf"(?P<number>{_NUMBER})(?:mm)?")
_INCHES = re.compile(rf'(?:(?P<whole>\d+)[- ])?(?P<rest>\d+/[1-9]\d*|{_NUMBER}) ?(?:"|in)?')


def size_code(name: str | None, own: Sequence[Size] = ()) -> int:
    """The size's number on the wire: one byte. `own` are a catalogue's `own_sizes`."""
    if name in _CODE_BY_NAME:
        return _CODE_BY_NAME[name]
    for code, size in enumerate(own, FIRST_OWN_CODE):
        if size.name == name:
            return code
    return UNKNOWN_CODE


def size_name(code: int, own: Sequence[Size] = ()) -> str | None:
    """The inverse of `size_code`."""
    if 1 <= code <= len(SIZES):
        return SIZES[code - 1].name
    if 0 <= code - FIRST_OWN_CODE < len(own):
        return own[code - FIRST_OWN_CODE].name
    return None


def format_size(name: str | None, length_mm: float | None = None) -> str:
    """Such as "M4x12", "#8-32x5/8", "M4", or "" for no size. `parse_size` reads it back."""
    if not name or not length_mm:
        return name or ""
    if name not in SIZE_BY_NAME or not SIZE_BY_NAME[name].inch:
        return f"{name}x{length_mm:g}"
    inches = Fraction(round(32 * length_mm / MM_PER_INCH), 32)
    if abs(inches * MM_PER_INCH - length_mm) > 0.051:  # the link rounds lengths to a tenth
        return f"{name}x{length_mm:g}mm"
    whole, rest = divmod(inches, 1)
    return f"{name}x{whole}-{rest}" if whole and rest else f"{name}x{inches}"


def parse_size(text: str, own: Sequence[Size] = ()) -> tuple[Size, float | None]:
    """The size, and the length in millimetres if there is one. Raises ValueError.

    An inch size's length is in inches, unless it ends in "mm".
    """
    written = _plain(text)
    size = _find(written, own)
    if size:
        return size, None
    written_size, _, written_length = written.rpartition("x")
    size = _find(written_size, own)
    if not size:
        raise ValueError(f'unknown size "{text}"; write it like M4, M4x12, M8x1x20, #8-32 or 1/4-20x3/4')
    length_mm = _length_mm(written_length.strip(), size)
    if length_mm is None:
        raise ValueError(f'cannot read the length in "{text}"; write it like M4x12 or 1/4-20x3/4')
    if length_mm < max(MAX_PITCH_SHARE * size.diameter_mm, min(MIN_LENGTH_MM, size.diameter_mm)):
        raise ValueError(f'unknown size "{text}": {size.name} has no such pitch, and no screw is so short')
    return size, length_mm


def _plain(text: str) -> str:
    """One spelling for full-width letters, capitals, and the signs that people use for "by" and "inch"."""
    text = unicodedata.normalize("NFKC", text.replace("″", '"')).casefold()
    return text.translate(str.maketrans("×*”⁄", 'xx"/')).strip()


def _find(written: str, own: Sequence[Size]) -> Size | None:
    written = written.replace(" ", "")
    for size in own:
        if written == _plain(size.name).replace(" ", ""):
            return size
    metric = _METRIC.fullmatch(written)
    if metric:
        alike = [size for size in SIZES if not size.inch and size.diameter_mm == float(metric["diameter"])]
        if metric["pitch"]:
            alike = [size for size in alike if size.pitch_mm == float(metric["pitch"])]
        return alike[0] if alike else None  # the coarse pitch comes first
    unified = _UNIFIED.fullmatch(written)
    if unified and not written.isdecimal():
        diameter = (
            unified["diameter"] if "/" in unified["diameter"] else "#" + unified["diameter"].lstrip("#")
        )
        if unified["threads"]:
            return SIZE_BY_NAME.get(f"{diameter}-{unified['threads']}")
        return next((size for size in SIZES if size.name.startswith(f"{diameter}-")), None)
    return None


def _length_mm(written: str, size: Size) -> float | None:
    if not size.inch or written.endswith("mm"):
        millimetres = _MILLIMETRES.fullmatch(written.replace(" ", ""))
        return float(millimetres["number"]) if millimetres else None
    inches = _INCHES.fullmatch(written)
    if not inches:
        return None
    return round(float(int(inches["whole"] or 0) + Fraction(inches["rest"])) * MM_PER_INCH, 4)
