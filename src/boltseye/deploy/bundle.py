"""Packs the camera half, the models and the user's files: as a MaixPy app, or as a MaixVision project."""

import io
import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import yaml

from boltseye import __version__
from boltseye.detection.model_format import SHIPPED, SHIPPED_INT8, is_ours, read_kinds
from boltseye.detection.mud import Mud, is_converted
from boltseye.detection.network import ORIGIN
from boltseye.device import bundled
from boltseye.device.config import FRAME_SIZES
from boltseye.errors import UserError
from boltseye.files import mark_of, new_folder, require_new, write_atomically
from boltseye.learning.examples import Learned
from boltseye.link.bin_table import load_bins
from boltseye.link.modes import Mode
from boltseye.metrology.calibration import Calibration
from boltseye.parts.kinds import Kind
from boltseye.parts.names import stock_kinds
from boltseye.pipeline import Pipeline
from boltseye.text_files import naming

APP_ID = "boltseye"
PROJECT_ID = "boltseye_project"  # installed, it must not take the app's place
APP_MARK = b"boltseye/boltseye/device/app.py"  # a name that every app's zip holds
PACKAGE = Path(__file__).parents[1]
PC_ONLY = ("cli", "datasets", "deploy", "firmware", "lab", "models", "simulation", "toolchain", "training")
PROJECT_NOTE = Path("boltseye", "README.txt")
PROJECT_NOTE_TEXT = (
    b"This folder was " + mark_of("bundle") + b", which replaces it whole: edit nothing here.\n"
)


@dataclass(frozen=True)
class Contents:
    """What goes to the camera besides the code."""

    models: dict[str, Path]  # by role
    calibration: Path | None = None
    parts: Path | None = None
    bins: Path | None = None
    learned: Path | None = None
    link: Mode | None = None


def choose_models(model: Path | None, gauge: Path | None) -> dict[str, Path]:
    """By role. `model` may be a folder with a detector and a gauge in it; converted ones come first."""
    chosen = dict(SHIPPED_INT8)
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


def make_app(contents: Contents) -> bytes:
    """The zip of the whole app, with its touch screen and its dashboard."""
    files = {"main.py": (PACKAGE / "device" / "main_of_app.py").read_bytes(), "icon.png": _icon()}
    files |= _package(contents)
    files["app.yaml"] = _manifest(APP_ID, "boltseye", "紧固件识别", sorted(files))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in sorted(files.items()):
            entry = zipfile.ZipInfo(f"{APP_ID}/{name}")  # with no date, the same input gives the same zip
            entry.create_system = 3  # a plain Unix file, from Windows too
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def write_project(folder: Path, contents: Contents) -> bool:
    """A folder for MaixVision. In an earlier one only the package is replaced: False if main.py was kept."""
    if not (folder / PROJECT_NOTE).is_file():
        require_new(folder)
    if contents.bins:
        _require_two_way(folder / "main.py")
    files = _package(contents) | {PROJECT_NOTE.as_posix(): PROJECT_NOTE_TEXT}
    package = folder / "boltseye"
    fresh = folder / "boltseye.new"
    with new_folder(fresh) as draft:
        for name, data in files.items():
            path = draft / Path(name).relative_to("boltseye")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    if package.exists():
        shutil.rmtree(package)
    fresh.rename(package)

    mode = contents.link or (Mode.TURNS if contents.bins else Mode.TEXT)
    script = (PACKAGE / "device" / "main_of_project.py").read_bytes()
    users_files = {
        "main.py": script.replace(b'open_link("text"', f'open_link("{mode}"'.encode()),
        "icon.png": _icon(),
        "app.yaml": _manifest(PROJECT_ID, "My boltseye", "我的识别", ["boltseye", "icon.png", "main.py"]),
    }
    missing = [name for name in users_files if not (folder / name).exists()]
    for name in missing:
        write_atomically(folder / name, users_files[name])
    return "main.py" in missing


def _require_two_way(script: Path) -> None:
    text = script.read_bytes() if script.exists() else b""
    for mode in Mode:
        call = f'open_link("{mode}"'
        if not mode.two_way and call.encode() in text:
            raise UserError(f'{script}: this link carries no bin table; change {call} to open_link("turns"')


def given_to(folder: Path) -> set[str]:
    """The names of the user's files that a project was bundled with."""
    return {path.name for path in (folder / "boltseye" / bundled.FOLDER.name).glob("*")} - {bundled.LINK}


def _package(contents: Contents) -> dict[str, bytes]:
    """Whatever can be checked without the camera is checked here, where errors are easy to read."""
    models = contents.models
    plain = {role: None if is_converted(path) else path for role, path in models.items()}
    pipeline = Pipeline(model=plain["detector"], gauge=plain["gauge"], catalogue=contents.parts)
    files = _camera_half()
    for role, path in models.items():
        model = _converted_files(path, role) if is_converted(path) else {f"{role}.onnx": path.read_bytes()}
        files |= {f"boltseye/models/{name}": data for name, data in model.items()}

    given = {}
    if contents.calibration:
        given[bundled.CALIBRATION] = _calibration_file(contents.calibration)
    if contents.parts:
        given[bundled.PARTS] = contents.parts.read_bytes()
    learned = Learned()
    if contents.learned:
        learned = _checked_learned(contents.learned, models["gauge"], pipeline)
        given[bundled.LEARNED] = contents.learned.read_bytes()
    if contents.link:
        given[bundled.LINK] = contents.link.encode()
    if contents.bins:
        if contents.link and not contents.link.two_way:
            raise UserError("a bin table needs `--link turns`; on one wire, set the firmware's RULES")
        detector = models["detector"]
        kinds = _converted_kinds(detector) if is_converted(detector) else pipeline.detector.kinds
        labels = [kind.users_name for kind in kinds if kind.users_name]
        load_bins(contents.bins, kinds, [*labels, *learned.counts], pipeline.catalogue.own_sizes)
        given[bundled.BINS] = contents.bins.read_bytes()
    return files | {f"boltseye/{bundled.FOLDER.name}/{name}": data for name, data in given.items()}


def _camera_half() -> dict[str, bytes]:
    files = {}
    for path in PACKAGE.rglob("[!.]*"):
        steps = path.relative_to(PACKAGE).parts
        if path.is_file() and steps[0] not in (*PC_ONLY, "__main__.py") and "__pycache__" not in steps:
            files["/".join(("boltseye", *steps))] = path.read_bytes()
    return files


def _converted_files(path: Path, role: str) -> dict[str, bytes]:
    """Under plain names, and with a .mud written anew: the camera's parser is less forgiving than ours."""
    mud = Mud.load(path)
    mud.require_files(path)
    if role == "gauge" or is_ours(mud.extra):
        read_kinds(str(path), mud.extra, role)
    builds = {f"{role}_npu.axmodel": mud.model_npu, f"{role}_vnpu.axmodel": mud.model_vnpu}
    files = {name: (path.parent / source).read_bytes() for name, source in builds.items() if source}
    npu, vnpu = (name if name in files else None for name in builds)
    files[f"{role}.mud"] = Mud(npu, vnpu, mud.extra).to_text().encode()
    original = path.with_suffix(".onnx")
    if original.exists():
        files[f"{role}.onnx"] = original.read_bytes()  # for the doctor to compare the NPU with
    return files


def _converted_kinds(path: Path) -> tuple[Kind, ...]:
    metadata = Mud.load(path).extra
    if is_ours(metadata):
        return read_kinds(str(path), metadata, "detector")
    return tuple(dict.fromkeys(stock_kinds([name.strip() for name in metadata.get("labels", "").split(",")])))


def _checked_learned(path: Path, gauge: Path, pipeline: Pipeline) -> Learned:
    """Examples fit only the gauge that they were learnt with, and its conversions."""
    learned = Learned.load(path)
    with naming(path):
        if not is_converted(gauge):
            pipeline.learned = learned
        elif learned.gauge not in (None, Mud.load(gauge).extra.get(ORIGIN)):
            raise UserError(f"learnt with another gauge than the one that {gauge} was converted from")
    return learned


def _calibration_file(path: Path) -> bytes:
    calibration = Calibration.load(path)
    size = "{}x{}".format(*calibration.camera.image_size)
    if size not in FRAME_SIZES:
        raise UserError(
            f"{path}: made for {size}, but the app takes {', '.join(FRAME_SIZES)}; "
            "calibrate on the camera itself, or from photos that its app took"
        )
    return calibration.to_json().encode()


def _manifest(app_id: str, name: str, chinese_name: str, files: list[str]) -> bytes:
    fields = {
        "id": app_id,
        "name": name,
        "name[zh]": chinese_name,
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
    icon = np.zeros((512, 512, 4), np.uint8)
    turns = np.radians(np.arange(0, 360, 60))
    corners = np.rint(256 + 250 * np.column_stack([np.cos(turns), np.sin(turns)])).astype(np.int32)
    cv2.fillConvexPoly(icon, corners, (0, 200, 255, 255))
    for radius_px, colour in ((130, (28, 22, 18, 255)), (55, (60, 60, 255, 255))):
        cv2.circle(icon, (256, 256), radius_px, colour, -1)
    return cv2.imencode(".png", cv2.resize(icon, (128, 128), interpolation=cv2.INTER_AREA))[1].tobytes()
