"""Our own models: ONNX files whose metadata says what they are, and what their outputs mean.

Each quantity has its own output tensor, so that int8 conversion gives each its own range.
"""

import itertools
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

from boltseye.errors import UserError
from boltseye.files import check_version
from boltseye.parts.kinds import (
    CLASS_KIND_BY_NAME,
    FAMILIES,
    FIRST_CUSTOM_ID,
    KIND_BY_NAME,
    PERIODS_DEG,
    Kind,
)
from boltseye.text_files import naming

# Version 1 has no pretrained backbone and no labelled fasteners. Its gauge lacks the outputs after `spread`.
FORMAT_VERSION = 2
SHIPPED = {role: Path(__file__).parents[1] / "models" / f"{role}.onnx" for role in ("detector", "gauge")}
SHIPPED_INT8 = {
    role: path.with_suffix(".int8.onnx") for role, path in SHIPPED.items()
}  # these run by default

CELL_PX = 8
SIZE_UNIT_PX = 32
HARMONICS = (1, 2, 3, 4, 6)  # a heading is given as the cosine and sine of these multiples of it
DETECTOR_OUTPUTS = {
    "score": 1,  # logit
    "kind": 0,  # one logit for each class
    "offset": 4,  # from the cell's centre to the outline's centre and to the upright box's, in cells
    "size": 4,  # logarithms of length, width, upright width and upright height, in SIZE_UNIT_PX
    "heading": 2 * len(HARMONICS),
}

POINT_UNIT_PX = 8
SCREW_REACH_PX = 24
GAUGE_OUTPUTS = {
    "state": 3,  # logits: it is a part; it is upended; its head is on the left
    "kind": 0,
    "middle": 2,  # of its axis, from the crop's middle, in POINT_UNIT_PX
    "reach": 2,  # from there to the top face's centre, or to a screw's right end, less SCREW_REACH_PX
    "corner": 4,  # cosine and sine of 6 and of 4 times the angle of a nut's corner
    "size": 3,  # logarithms of Spec's width, diameter and height, in SIZE_UNIT_PX
    "rest": 2,  # heights of the two ends of its axis above the plane, head first, in SIZE_UNIT_PX
    "spread": 7,  # logarithms of the expected errors of middle, reach x, reach y, corner, and the three sizes
    "stacked": 1,  # logit: it lies on another part, or under one
    "squash": 2,  # how oval a flat face looks: 1 - cos(tilt), times cos and sin of twice the tilt's bearing
    "detail": 8,  # of its thread, head and colour; trained only so that `features` tell such things apart
}
GAUGE_FEATURES = "features"  # one more output: the numbers that all the others are worked out from


def describe(role: str, kinds: tuple[Kind, ...]) -> dict[str, str]:
    """Metadata plain enough to be copied into a .mud file, which is INI."""
    return {
        "boltseye_role": role,
        "boltseye_version": str(FORMAT_VERSION),
        "labels": ",".join(quote(kind.class_name) for kind in kinds),
        "kinds": ",".join(kind.name if kind.id < FIRST_CUSTOM_ID else "none" for kind in kinds),
        "families": ",".join(kind.family or "none" for kind in kinds),
        "periods_deg": ",".join(str(kind.period_deg or 0) for kind in kinds),
    }


def is_ours(metadata: dict[str, str]) -> bool:
    return "boltseye_role" in metadata


def read_kinds(name: str, metadata: dict[str, str], role: str) -> tuple[Kind, ...]:
    """The classes of a model, after checking that it is one of ours in this role."""
    if metadata.get("boltseye_role") != role:
        raise UserError(f"{name}: not a boltseye {role} model")
    with naming(name):
        check_version(metadata.get("boltseye_version"), FORMAT_VERSION, "model")

    def listed(key: str) -> list[str]:
        return [unquote(item.strip()) for item in metadata.get(key, "").split(",")]

    names = listed("labels")
    families = listed("families")
    periods = listed("periods_deg")
    ours = list(map(CLASS_KIND_BY_NAME.get, listed("kinds")))
    if "kinds" not in metadata:
        ours = list(map(KIND_BY_NAME.get, names))
    is_complete = len(names) == len(families) == len(periods) == len(ours)
    if not is_complete or not set(periods) <= {"0", *map(str, PERIODS_DEG)}:
        raise UserError(f"{name}: its class names and symmetries are damaged")

    ids = itertools.count(FIRST_CUSTOM_ID)
    kinds = []
    for class_name, kind, family, period in zip(names, ours, families, periods, strict=True):
        if kind is None:
            kind = Kind(next(ids), class_name, family if family in FAMILIES else None, int(period) or None)
        elif class_name != kind.name:
            kind = replace(kind, label=class_name)
        kinds.append(kind)
    return tuple(kinds)
