"""From the class names that people choose ("Long screw", "M3螺母", "HexBolt") to kinds and labels."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from boltseye.errors import UserError
from boltseye.parts.kinds import (
    ANY_FASTENER,
    CLASS_KIND_BY_NAME,
    FAMILIES,
    FIRST_CUSTOM_ID,
    KIND_BY_NAME,
    PERIODS_DEG,
    Kind,
)
from boltseye.parts.sizes import parse_size
from boltseye.text_files import name_lookalike

# fmt: off
SYNONYMS = {
    "螺丝": "screw", "螺絲": "screw", "螺钉": "screw", "螺釘": "screw", "螺丝钉": "screw", "螺栓": "bolt",
    "螺母": "nut", "螺帽": "nut", "螺丝帽": "nut", "垫片": "washer", "墊片": "washer", "垫圈": "washer",
    "墊圈": "washer", "平垫": "flat washer", "弹垫": "spring washer", "内六角": "socket", "杯头": "socket",
    "外六角": "hex", "六角": "hex", "盘头": "pan", "沉头": "countersunk", "木": "wood", "自攻": "tapping",
    "防松": "lock", "锁紧": "lock", "自锁": "lock", "方": "square", "平": "flat", "弹簧": "spring",
    "蝶形": "wing", "吊环": "eye", "缺": "missing", "无": "no",
    "screws": "screw", "bolts": "bolt", "nuts": "nut", "washers": "washer", "hexagon": "hex",
    "hexagonal": "hex", "locknut": "lock nut", "hexnut": "hex nut", "hexbolt": "hex bolt",
    "luosi": "screw", "luoding": "screw", "luoshuan": "bolt", "luomu": "nut", "dianpian": "washer",
}
FAMILY_BY_NOUN = {"screw": "screw", "bolt": "screw", "nut": "nut", "washer": "washer"}
# The first that fits wins: a "hex socket countersunk screw" is countersunk.
WORDS_BY_KIND = {
    "wood_screw": {"wood", "tapping", "drywall", "chipboard"},
    "countersunk_screw": {"countersunk", "csk"},
    "pan_head_screw": {"pan"},
    "socket_cap_screw": {"socket", "allen"},
    "hex_bolt": {"hex"},
    "lock_nut": {"lock", "locking", "nyloc", "nylock"},
    "square_nut": {"square"},
    "hex_nut": {"hex"},
    "spring_washer": {"spring", "split"},
    "flat_washer": {"flat", "plain"},
}
# What may follow the noun. Anything else, as in "screw hole" or "螺丝刀", names another thing.
TRAILING_WORDS = {
    "mm", "cm", "inch", "type", "size", "long", "short", "medium", "small", "big", "large", "black", "white",
    "silver", "steel", "brass", "stainless", "zinc", "plated", "oxide", "nylon", "gold", "yellow", "blue",
    "grey", "gray", "shiny", "dark", "good", "ok", "bad", "ng", "defect", "defective", "damaged", "broken",
    "bent", "rusty", "worn", "scratched", "old", "new", *"大中小长短号黑白银金黄蓝色铜钢不锈镀锌好坏良品合格",
}.union(*WORDS_BY_KIND.values())
OTHER_THINGS = {"no", "not", "non", "missing", "without", "wing", "eye", "cage"}
HEAD_WORDS = ("head", "头", "centre", "center", "中心")
TIP_WORDS = ("tip", "tail", "尾", "尖", "corner", "角")
# fmt: on
WORD = re.compile(
    "|".join([*sorted((word for word in SYNONYMS if not word.isascii()), key=len, reverse=True), "[a-z]+"])
    + r"|[^\W\d_]"
)
KIND_WORDS = {*FAMILY_BY_NOUN, "head", "cap", "machine", "self", *"头圆柱十字片圈"}.union(
    *WORDS_BY_KIND.values()
)
FAMILY_WORDS = {*FAMILY_BY_NOUN, "machine"}
SEPARATOR = re.compile("[,，、;；]")
WORD_EDGE = re.compile(r"(?<![a-z0-9])|(?![a-z0-9])", re.IGNORECASE)
MAX_SIZED_NAME = 100  # letters
SYMMETRIES: dict[str, int | None] = {**{str(period): period for period in PERIODS_DEG}, "none": None}


def fold(name: str) -> str:
    """The form in which two spellings of one name are equal."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def known_kind(name: str) -> Kind | None:
    """Our kind of that name; its family's where it says no more; None for anything else."""
    if name in KIND_BY_NAME:
        return KIND_BY_NAME[name]
    words = _english_words(name)
    nouns = [index for index, word in enumerate(words) if word in FAMILY_BY_NOUN]
    if not nouns or OTHER_THINGS.intersection(words):
        return None
    if not _only_describe(words[nouns[-1] + 1 :]):
        return None
    family = FAMILY_BY_NOUN[words[nouns[-1]]]
    for kind_name, marks in WORDS_BY_KIND.items():
        if KIND_BY_NAME[kind_name].family == family and marks.intersection(words):
            return KIND_BY_NAME[kind_name]
    return KIND_BY_NAME[family]


def sized_kind(name: str) -> Kind | None:
    """For a name that is a size and no noun: "M3x10 black" is a screw, and "M6" any fastener."""
    if len(name) > MAX_SIZED_NAME:
        return None
    for rest, size in names_and_sizes(name):
        try:
            _, length_mm = parse_size(size)
        except ValueError:
            continue
        if not _only_describe(_english_words(rest)):
            return None
        return KIND_BY_NAME["screw"] if length_mm else ANY_FASTENER
    return None


def _only_describe(words: list[str]) -> bool:
    return all(word in TRAILING_WORDS or re.fullmatch("[a-z]", word) for word in words)


def plain_kind(name: str) -> Kind | None:
    """The kind, if the name says nothing else. A misspelt "good nut" must not mean every nut."""
    if fold(name) in KIND_BY_NAME:  # so a new kind needs no words in this file
        return KIND_BY_NAME[fold(name)]
    words = _english_words(name)
    if any(letter.isdigit() for letter in name) or not KIND_WORDS.issuperset(words):
        return None
    if SEPARATOR.search(name) or sum(word in FAMILY_BY_NOUN for word in words) > 1:
        return None  # "nut, washer" is two kinds
    kind = known_kind(name)
    if kind and kind.is_bare_family and not FAMILY_WORDS.issuperset(words):
        return None  # a "cap nut" is not every nut
    return kind


def advice_on_several(text: str) -> str | None:
    """For an entry that lists several parts within one pair of quotes."""
    separator = SEPARATOR.search(text)
    if not separator:
        return None
    return f"{name_lookalike(separator[0]) or 'it names several parts'}, and put each part in its own quotes"


def _english_words(name: str) -> list[str]:
    spaced = fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))
    return " ".join(SYNONYMS.get(word, word) for word in WORD.findall(spaced)).split()


def names_and_sizes(text: str) -> list[tuple[str, str]]:
    """Each way to cut "hex nut M3" or "M3螺母" into a name and a size, the longest size first."""
    cuts = []
    for edge in WORD_EDGE.finditer(text):
        left = text[: edge.start()].strip().strip(" _-")
        right = text[edge.start() :].strip().strip(" _-")
        cuts += [(left, right), (right, left)]
    return sorted(cuts, key=lambda cut: -len(cut[1]))


def heading_ends(point_names: Sequence[str]) -> list[int]:
    """Which keypoints a heading runs from and to: those named like head and tip, else the first two."""
    heads, tips = (
        [number for number, name in enumerate(point_names) if any(word in fold(name) for word in words)]
        for words in (HEAD_WORDS, TIP_WORDS)
    )
    return [heads[0], tips[0]] if heads and tips else [0, 1]


def meaning_of(kind: Kind) -> str:
    """What to state to `kinds_for` to get this kind again."""
    return kind.name if kind.id < FIRST_CUSTOM_ID else str(kind.period_deg).lower()


def kinds_for(
    names: Iterable[str], stated: Mapping[str, str] | None = None, directed: Iterable[str] = ()
) -> dict[str, Kind]:
    """A class for each name.

    A fastener's name that says more than its kind is kept as a label. Names of other things become new
    kinds, numbered in order.

    `stated` says what a name is: one of our kinds, or a new class's symmetry ("180", "none").
    Unstated, a new class repeats every 360 degrees if it is in `directed`, and else has no heading.
    """
    meanings = {fold(name): fold(str(meaning)) for name, meaning in (stated or {}).items()}
    with_heading = {fold(name) for name in directed}
    new: dict[str, Kind] = {}
    kinds = {}
    for name in names:
        key = fold(name)
        known = known_kind(name) or sized_kind(name)
        meaning = meanings.get(key)
        if meaning is None and known:
            kinds[name] = known
        elif meaning is None or meaning in SYMMETRIES:
            period_deg = SYMMETRIES[meaning or ("360" if key in with_heading else "none")]
            family = known.family if known else None
            kinds[name] = new.setdefault(key, Kind(FIRST_CUSTOM_ID + len(new), name, family, period_deg))
        else:
            kinds[name] = _stated_kind(name, meaning)
    return _labelled(kinds)


def _labelled(kinds: dict[str, Kind]) -> dict[str, Kind]:
    """A plain name such as "bolt" needs no label, unless another, such as "screw", has the same kind."""
    plain_names = [name for name in kinds if plain_kind(name) and kinds[name].id < FIRST_CUSTOM_ID]
    wordings = defaultdict(set)
    for name in plain_names:
        wordings[kinds[name]].add(frozenset(_english_words(name)))
    unlabelled = {name for name in plain_names if len(wordings[kinds[name]]) == 1}

    first_spellings: dict[str, str] = {}
    labelled = dict(kinds)
    for name, kind in kinds.items():
        if kind.id < FIRST_CUSTOM_ID and name not in unlabelled and fold(name) != kind.name:
            labelled[name] = replace(kind, label=first_spellings.setdefault(fold(name), name))
    return labelled


def stock_kinds(names: Sequence[str], directed: bool = False) -> list[Kind]:
    """For the classes of a YOLO that was trained elsewhere. Every name but our ten is a label."""
    kind_by_name = kinds_for(names, directed=names if directed else ())
    first_spellings: dict[str, str] = {}
    kinds = []
    for name in names:
        kind = kind_by_name[name]
        if not kind.users_name and (kind.is_bare_family or name != kind.name):
            kind = replace(kind, label=first_spellings.setdefault(fold(name), name))
        kinds.append(kind)
    return kinds


def _stated_kind(name: str, meaning: str) -> Kind:
    kind = CLASS_KIND_BY_NAME.get(meaning) or known_kind(meaning)
    if not kind:
        raise UserError(
            f"class {name}={meaning}: say a kind (such as hex_nut), a family ({', '.join(FAMILIES)}), "
            f"fastener, or a new class's symmetry in degrees ({', '.join(SYMMETRIES)})"
        )
    return kind
