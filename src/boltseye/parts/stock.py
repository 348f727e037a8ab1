"""The `stock` of a parts file: lines that pick parts from the standard catalogue."""

from dataclasses import replace

from boltseye.parts.kinds import KINDS, Kind
from boltseye.parts.names import advice_on_several, fold, names_and_sizes, plain_kind
from boltseye.parts.series import Spec
from boltseye.parts.sizes import Size, parse_size

MAX_LINE_CHARACTERS = 100
INCH_BY_SYSTEM = {"metric": False, "公制": False, "inch": True, "英制": True}


def stocked(lines: list[str], specs: list[Spec]) -> list[Spec]:
    """The parts that lines such as "hex_nut", "M3螺母", "hex bolt M4x12" or "inch" mean."""
    rarities: dict[Spec, float] = {}
    # One line for each meaning, however often and in however many spellings it is there.
    meanings = {fold(line) if fold(line) in INCH_BY_SYSTEM else _read_line(line): line for line in lines}
    for line in meanings.values():
        found = _meant_by(line, specs)
        # What the user says they have is not rare: the commonest part on each line gets a rarity of zero.
        least = min(spec.rarity for spec in found)
        for spec in found:
            rarities[spec] = min(spec.rarity - least, rarities.get(spec, spec.rarity))
    return [replace(spec, rarity=rarity) for spec, rarity in rarities.items()]


def _meant_by(line: str, specs: list[Spec]) -> list[Spec]:
    if fold(line) in INCH_BY_SYSTEM:
        inch = INCH_BY_SYSTEM[fold(line)]
        return [spec for spec in specs if spec.inch == inch]
    kind, size, length_mm = _read_line(line)
    found = specs
    if size:
        found = [spec for spec in found if spec.size == size.name and length_mm in (None, spec.length_mm)]
    found = [spec for spec in found if kind is None or kind.covers(spec.kind)]
    if not found:
        raise ValueError(f'"{line}" is not a standard part; give its dimensions in a [[series]]')
    return found


def _read_line(line: str) -> tuple[Kind | None, Size | None, float | None]:
    """A kind, a size, or both in either order."""
    if len(line) > MAX_LINE_CHARACTERS:
        raise ValueError(f"a line of stock names one part, in {MAX_LINE_CHARACTERS} characters at most")
    advice = advice_on_several(line)
    if advice:
        raise ValueError(f'"{line}": {advice}')
    kind = plain_kind(line)
    if kind:
        return kind, None, None
    cause = f'unknown kind in "{line}"; the kinds are {", ".join(kind.name for kind in KINDS)}'
    for name, size_text in names_and_sizes(line):
        kind = plain_kind(name)
        if name and not kind:
            continue
        try:
            return kind, *parse_size(size_text)
        except ValueError as error:
            if kind and any(letter.isdigit() for letter in size_text):
                cause = f"{error}; the parts of a [[series]] need no line of stock"
    raise ValueError(cause)
