"""Writing YOLO labels. A trainer takes one form of row at a time, so each form leaves something out."""

from typing import Any, Literal

import numpy as np
import yaml

from boltseye.datasets import shapes
from boltseye.datasets.samples import Dataset, Label
from boltseye.detection.outlines import corners_of
from boltseye.errors import UserError
from boltseye.parts.names import meaning_of

Form = Literal["box", "obb", "pose"]


def write(dataset: Dataset, form: Form | None = None) -> list[str]:
    """Without a `form`, the one that keeps most. Returns what the rows could not hold."""
    labels = [label for label in dataset.labels if not label.ignore]
    upright = sum(label.outline is None for label in labels)
    directed = sum(label.heading_deg is not None for label in labels)
    form = form or ("pose" if directed else "box" if upright or not labels else "obb")
    if form == "obb" and upright:
        raise UserError(f"{upright} labels are upright boxes (5 columns), which hold no angle: use yolo-box")
    if form == "pose" and not directed:
        raise UserError("no label has a heading: boxes, rotated or not, cannot tell head from tip")

    numbers = {name: number for number, name in enumerate(dataset.kind_by_name)}
    outside = 0
    for sample in dataset.samples:
        lines = []
        for label in (label for label in sample.labels if not label.ignore):
            points = _points(label, form) / sample.size
            outside += bool((np.abs(points - 0.5) > 0.51).any())
            lines.append(f"{numbers[label.name]} {_columns(points, form)}\n")
        file = sample.path.parent.parent / "labels" / f"{sample.path.stem}.txt"
        file.parent.mkdir(exist_ok=True)
        file.write_text("".join(lines), encoding="utf-8", newline="\n")
    description = yaml.safe_dump(_description(dataset, form), allow_unicode=True, sort_keys=False)
    (dataset.root / "data.yaml").write_text(description, encoding="utf-8")

    counts = {
        "headings do not fit in these rows": directed * (form != "pose"),
        "rotated outlines do not fit in these rows": (len(labels) - upright) * (form != "obb"),
        "polygons do not fit in these rows": sum(label.polygon is not None for label in labels),
        "labels that count neither way have no row": len(dataset.labels) - len(labels),
        "rows reach outside the picture, which some trainers refuse": outside,
    }
    return [f"{count} {what}" for what, count in counts.items() if count]


def _points(label: Label, form: Form) -> np.ndarray:
    if form == "obb":
        assert label.outline
        return corners_of(label.outline)
    x, y, width, height = label.box
    ends = shapes.heading_points(label) if form == "pose" else None
    return np.array([(x + width / 2, y + height / 2), (width, height), *([] if ends is None else ends)])


def _columns(points: np.ndarray, form: Form) -> str:
    pairs = [f"{x:.6f} {y:.6f}" for x, y in points]
    if form == "pose":
        pairs[2:] = [f"{pair} 2" for pair in pairs[2:]] or ["0 0 0"] * 2
    return " ".join(pairs)


def _description(dataset: Dataset, form: Form) -> dict[str, Any]:
    folders = {sample.split: sample.path.parent.relative_to(dataset.root) for sample in dataset.samples}
    kinds = dataset.kind_by_name
    description: dict[str, Any] = {split or "train": folder.as_posix() for split, folder in folders.items()}
    description["names"] = dict(enumerate(kinds))
    if form == "pose":
        point_names = dict(enumerate(map(shapes.point_names, kinds.values())))
        description |= {"kpt_shape": [2, 3], "flip_idx": [0, 1], "kpt_names": point_names}
    description["boltseye_classes"] = {name: meaning_of(kind) for name, kind in kinds.items()}
    if scored := sum(label.score is not None for label in dataset.labels):
        description["model_labelled"] = scored
    return description
