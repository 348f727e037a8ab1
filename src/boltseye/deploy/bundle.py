"""Packs the camera half, the models and a calibration as a MaixPy app."""

import io
import zipfile
from pathlib import Path

import cv2
import numpy as np
import yaml

from boltseye import __version__
from boltseye.detection.model_format import SHIPPED, is_ours, read_kinds
from boltseye.device.config import FRAME_SIZES
from boltseye.device.mud import Mud
from boltseye.errors import UserError
from boltseye.link.bin_table import load_bins
from boltseye.metrology.calibration import Calibration
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import Kind
from boltseye.parts.names import kinds_for
from boltseye.pipeline import Pipeline

APP_ID = "boltseye"
PACKAGE = Path(__file__).parents[1]
CAMERA_HALF = (
    "parts",
    "detection",
    "metrology",
    "measuring",
    "tracking",
    "link",
    "live",
    "diagnostics",
    "dashboard",
    "device",
)
MAIN = b"""\
import sys
from pathlib import Path

from boltseye.device.app import main

sys.exit(main(Path(__file__).resolve().parent))
"""


def choose_models(model: Path | None, gauge: Path | None) -> dict[str, Path]:
    """By role. `model` may be a folder with a detector and a gauge in it; converted ones come first."""
    chosen = dict(SHIPPED)
    if model and model.is_dir():
        names = {role: [model / f"{role}{suffix}" for suffix in (".mud", ".onnx")] for role in SHIPPED}
        found = {role: path for role, paths in names.items() for path in reversed(paths) if path.exists()}
        if not found:
            raise UserError(
                f"{model}: no detector.mud, gauge.mud, detector.onnx or gauge.onnx in this folder"
            )
        chosen |= found
    elif model:
        chosen["detector"] = model
    return chosen | ({"gauge": gauge} if gauge else {})


def is_converted(path: Path) -> bool:
    return path.suffix.lower() == ".mud"


def make_bundle(
    models: dict[str, Path],
    calibration: Path | None = None,
    parts: Path | None = None,
    bins: Path | None = None,
) -> bytes:
    """The zip. Whatever can be checked without the camera is checked here, where errors are easy to read."""
    files = {"main.py": MAIN, "icon.png": _icon(), **_camera_half()}
    plain = {role: None if is_converted(path) else path for role, path in models.items()}
    pipeline = Pipeline(model=plain["detector"], gauge=plain["gauge"])
    for role, path in models.items():
        model = _converted_files(path, role) if is_converted(path) else {"model.onnx": path.read_bytes()}
        files |= {f"{role}/{name}": data for name, data in model.items()}
    if calibration:
        files["calibration.json"] = _calibration_file(calibration)
    if parts:
        Catalogue.load(parts)
        files["parts.toml"] = parts.read_bytes()
    if bins:
        detector = models["detector"]
        load_bins(bins, _converted_kinds(detector) if is_converted(detector) else pipeline.detector.kinds)
        files["bins.toml"] = bins.read_bytes()
    files["app.yaml"] = _manifest(sorted(files))

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in sorted(files.items()):
            entry = zipfile.ZipInfo(f"{APP_ID}/{name}")  # with no date, the same input gives the same zip
            entry.create_system, entry.external_attr = (
                3,
                0o100644 << 16,
            )  # a plain Unix file, from Windows too
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _camera_half() -> dict[str, bytes]:
    paths = [path for path in PACKAGE.glob("*.py") if path.name != "__main__.py"]
    paths += [path for name in CAMERA_HALF for path in (PACKAGE / name).rglob("[!.]*") if path.is_file()]
    return {
        path.relative_to(PACKAGE.parent).as_posix(): path.read_bytes()
        for path in paths
        if path.parent.name != "__pycache__"
    }


def _converted_files(path: Path, role: str) -> dict[str, bytes]:
    """Under plain names, and with a .mud written anew: the camera's parser is less forgiving than ours."""
    mud = Mud.load(path)
    mud.require_files(path)
    if role == "gauge" or is_ours(mud.extra):
        read_kinds(str(path), mud.extra, role)
    builds = {"npu.axmodel": mud.model_npu, "vnpu.axmodel": mud.model_vnpu}
    files = {name: (path.parent / source).read_bytes() for name, source in builds.items() if source}
    npu, vnpu = (name if name in files else None for name in builds)
    files["model.mud"] = Mud(npu, vnpu, mud.extra).to_text().encode()
    if (original := path.with_suffix(".onnx")).exists():
        files["model.onnx"] = original.read_bytes()  # for the doctor to compare the NPU with
    return files


def _converted_kinds(path: Path) -> tuple[Kind, ...]:
    metadata = Mud.load(path).extra
    if is_ours(metadata):
        return read_kinds(str(path), metadata, "detector")
    return tuple(dict.fromkeys(kinds_for(map(str.strip, metadata.get("labels", "").split(","))).values()))


def _calibration_file(path: Path) -> bytes:
    calibration = Calibration.load(path)
    if (size := "{}x{}".format(*calibration.camera.image_size)) not in FRAME_SIZES:
        raise UserError(
            f"{path}: made for {size}, but the app takes {', '.join(FRAME_SIZES)}; "
            "calibrate on the camera itself, or from photos that its app took"
        )
    return calibration.to_json().encode()


def _manifest(files: list[str]) -> bytes:
    fields = {
        "id": APP_ID,
        "name": "boltseye",
        "name[zh]": "紧固件识别",
        "version": __version__,
        "icon": "icon.png",
        "author": "boltseye",
        "desc": "Finds and measures screws, nuts and washers",
        "desc[zh]": "识别并测量螺钉、螺母和垫圈",
        "files": ["app.yaml", *files],
    }
    return yaml.safe_dump(fields, allow_unicode=True, sort_keys=False).encode()


def _icon() -> bytes:
    """A hexagon nut that is also a target."""
    icon, turns = np.zeros((512, 512, 4), np.uint8), np.radians(np.arange(0, 360, 60))
    corners = np.rint(256 + 250 * np.column_stack([np.cos(turns), np.sin(turns)])).astype(np.int32)
    cv2.fillConvexPoly(icon, corners, (0, 200, 255, 255))
    for radius_px, colour in ((130, (28, 22, 18, 255)), (55, (60, 60, 255, 255))):
        cv2.circle(icon, (256, 256), radius_px, colour, -1)
    return cv2.imencode(".png", cv2.resize(icon, (128, 128), interpolation=cv2.INTER_AREA))[1].tobytes()
