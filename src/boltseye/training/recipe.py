"""What a run learns from, and how that becomes a network and a stream of batches."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path, PureWindowsPath
from typing import Any

import torch

from boltseye.datasets.reading import read_dataset
from boltseye.datasets.rendering.rooms import read_rooms
from boltseye.datasets.rendering.scenes import SceneMaker
from boltseye.datasets.rendering.surfaces import read_surfaces
from boltseye.datasets.samples import Label, Sample
from boltseye.detection.model_format import SHIPPED
from boltseye.errors import UserError
from boltseye.files import check_version, is_replaceable, write_atomically
from boltseye.metrology.calibration import Calibration
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import KINDS, Kind
from boltseye.parts.names import fold
from boltseye.training.detector_data import DetectorData, teaches_heading
from boltseye.training.gauge_data import GaugeData
from boltseye.training.run import CHECKPOINT, steps_done, train
from boltseye.training.stream import Batches
from boltseye.training.weights import NETS, load_onnx

FORMAT_VERSION = 2  # a run of version 1 has no labelled fasteners: it took a "good nut" for any nut
# The fields that name what a run learns from, with their options.
SOURCES = {
    "datasets": "datasets",
    "parts": "--parts",
    "calibration": "--calibration",
    "surfaces": "--surfaces",
    "rooms": "--rooms",
    "aimed_by": "--aimed-by",
}


def own_classes(labels: Sequence[Label]) -> tuple[Kind, ...]:
    """The user's. A new kind gets a heading only if some label teaches one, or it would invent them."""
    classes: dict[str, Kind] = {}
    for label in labels:
        if label.kind.users_name:
            classes.setdefault(fold(label.kind.users_name), label.kind)
    directed = {fold(label.kind.class_name) for label in labels if teaches_heading(label)}
    return tuple(
        kind if kind.label or name in directed else replace(kind, period_deg=None)
        for name, kind in classes.items()
    )


@dataclass(frozen=True)
class Recipe:
    network: str = "detector"  # or "gauge"
    datasets: Sequence[Path] = ()
    classes: dict[str, str] = field(default_factory=dict)  # as for read_dataset
    photo_share: float = 0.5  # of each batch, where there are photos; the rest is rendered
    parts: Path | None = None
    calibration: Path | None = None
    surfaces: Sequence[Path] = ()
    start: Path | None = None  # by default, the shipped weights
    from_scratch: bool = False
    aimed_by: Path | None = None  # the detector whose aim and false alarms the gauge learns from
    steps: int = 1000
    rate: float = 1e-3
    seed: int = 0
    rooms: Path | None = None  # a folder of light probes
    batch: int | None = None  # pictures or crops in a step
    traced_share: float = 0.0  # of the gauge's renders

    def run(self, folder: Path, devices: int = 1) -> Path:
        """Train into `folder`, or go on with the run that is there. Returns the model's path."""
        if self.network not in NETS:
            raise UserError(f'the network is "detector" or "gauge", not "{self.network}"')
        if not 0 < self.rate < 1:
            raise UserError(f"a learning rate lies between 0 and 1 (0.001 is usual), not {self.rate}")
        if self.traced_share:
            self._require_tracer()
        photos, new_kinds = self._photos()
        share = self.photo_share if photos else 0.0
        scenes = SceneMaker(
            catalogue=Catalogue.load(self.parts) if self.parts else Catalogue.standard(),
            surfaces=read_surfaces(self.surfaces),
            rooms=read_rooms(self.rooms) if self.rooms else (),
            camera=Calibration.load(self.calibration).camera if self.calibration else None,
        )
        torch.manual_seed(self.seed)
        new_kinds = new_kinds if self.network == "detector" else ()
        if self.from_scratch:
            net = NETS[self.network]["plain"](KINDS + new_kinds)
        else:
            net = load_onnx(self.start or SHIPPED[self.network], self.network, KINDS + new_kinds)
        aimed_by = self.aimed_by or SHIPPED["detector"]
        if not aimed_by.is_file():
            raise UserError(f"{aimed_by}: no such file")
        self._claim(folder, net.kinds)
        if (folder / CHECKPOINT).exists():  # the run keeps its own design, whatever is shipped today
            net = load_onnx(folder / f"{self.network}.onnx", self.network)
        if self.network == "detector":
            data: Batches = DetectorData(net.kinds, scenes, photos, share, self.batch or 16)
        else:
            data = GaugeData(scenes, aimed_by, photos, share, self.batch or 128, self.traced_share)
        return train(net, data, folder, self.steps, self.rate, self.seed, devices)

    def _require_tracer(self) -> None:
        if self.network != "gauge":
            raise UserError("traced scenes are for the gauge; add --network gauge")
        if not find_spec("mitsuba"):
            raise UserError('traced scenes need Mitsuba: in the checkout, run  pip install ".[trace]"')
        from boltseye.datasets.rendering.tracing import start_tracer

        start_tracer()

    def _photos(self) -> tuple[list[Sample], tuple[Kind, ...]]:
        """Validation and test splits stay unseen, so that `eval` on them means something."""
        photos: list[Sample] = []
        for path in self.datasets:
            samples = read_dataset(path, self.classes).whole().samples
            if not (training := [sample for sample in samples if sample.split in (None, "train")]):
                raise UserError(f"{path}: has only validation and test pictures; nothing to train on")
            photos += training
        return photos, own_classes([label for photo in photos for label in photo.labels])

    def _claim(self, folder: Path, kinds: tuple[Kind, ...]) -> None:
        """Record the recipe, unless the folder holds something that this run would destroy."""
        record = folder / "recipe.json"
        names = [kind.class_name for kind in kinds]
        version = FORMAT_VERSION
        fields = asdict(self)
        if (folder / CHECKPOINT).exists() and record.exists():
            try:
                before = json.loads(record.read_text(encoding="utf-8-sig"))
                version = check_version(before["version"], FORMAT_VERSION, "training run")
                if version == 1:
                    names = [
                        kind.class_name for kind in kinds if not kind.label or kind.label in before["kinds"]
                    ]
                same = before["network"] == self.network and before["kinds"] == names
                changed = self._changed_since(before)
            except (ValueError, KeyError, TypeError):
                raise UserError(f"{record}: damaged; start a new run with another --out") from None
            if not same:
                raise UserError(f"{folder}: holds a run of another network or classes; choose another --out")
            if changed:
                raise UserError(
                    f"{folder}: holds a run with other {changed[0]}; repeat its command to go on, "
                    f"or give another --out and --from {folder / self.network}.onnx"
                )
            fields |= {name: before.get(name) for name in ("start", "from_scratch")}
            fields["steps"] = max(self.steps, steps_done(folder))
        elif not record.exists() or not is_replaceable(record, f'"network": "{self.network}"'.encode()):
            for name in (f"{self.network}.onnx", record.name, CHECKPOINT, "curves.csv", "curves.png"):
                if (folder / name).exists():
                    raise UserError(
                        f"{folder}: holds {name}, which training would replace; choose another --out"
                    )
        content = {"version": version, "kinds": names} | fields
        write_atomically(record, json.dumps(content, default=str, indent=1, ensure_ascii=False).encode())

    def _changed_since(self, before: dict[str, Any]) -> list[str]:
        """The options that differ from a run's record. Its first weights need not be named again."""
        changed = [
            option
            for name, option in SOURCES.items()
            if _file_names(getattr(self, name)) != _file_names(before.get(name))
        ]
        if self.start and _file_names(self.start) != _file_names(before.get("start")):
            changed.append("first weights")
        if self.from_scratch and not before.get("from_scratch"):
            changed.append("first weights")
        return changed


def _file_names(paths: Sequence[Path | str] | Path | str | None) -> list[str]:
    """Without their folders, since a run may go on at another computer."""
    if isinstance(paths, Path | str):
        paths = [paths]
    return sorted(PureWindowsPath(path).name for path in paths or ())  # it takes both sorts of slash
