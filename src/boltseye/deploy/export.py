"""From trained models to files for other runtimes: plain ONNX, or a kit for the MaixCAM2's NPU."""

import io
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import onnx

from boltseye.deploy import pulsar2
from boltseye.deploy.int8 import round_for_npu
from boltseye.deploy.npu_checks import check_operators, check_ranges
from boltseye.deploy.plain_onnx import Size, load_to_convert, picture_input, plain
from boltseye.deploy.range_pictures import INPUT_SIZE, range_pictures
from boltseye.deploy.stock_cut import cut_at_heads
from boltseye.detection.model_format import SHIPPED, describe, is_ours, read_kinds
from boltseye.detection.mud import Mud
from boltseye.detection.network import ORIGIN, OnnxNetwork
from boltseye.detection.stock import refuse_checkpoint
from boltseye.errors import UserError
from boltseye.measuring.crops import CROP_SIZE
from boltseye.pipeline import Pipeline

CHECKED_PICTURES = 8

Models = dict[str, Path]  # by role


def find_models(paths: Sequence[Path]) -> Models:
    """From files and training runs. A role that none of them fills goes to the shipped model."""
    found: Models = {}
    for file in (file for path in paths for file in _files(path)):
        network = OnnxNetwork(file)
        role = "gauge" if network.metadata.get("boltseye_role") == "gauge" else "detector"
        if network.takes_bytes:
            raise UserError(f"{file}: this is a copy in int8; name the {role}.onnx that it was made from")
        if found.setdefault(role, file) != file:
            raise UserError(f"{found[role]} and {file} are both {role}s; name one")
    return SHIPPED | found


def _files(path: Path) -> list[Path]:
    refuse_checkpoint(path)
    if path.suffix.lower() == ".mud":
        Mud.load(path)
        raise UserError(f"{path}: converted already; `boltseye bundle --model` takes it")
    if not path.is_dir():
        return [path]
    if not (files := [file for role in SHIPPED if (file := path / f"{role}.onnx").exists()]):
        raise UserError(f"{path}: no detector.onnx or gauge.onnx in this folder")
    return files


def write_plain(models: Models, folder: Path, size: Size | None = None) -> dict[str, Size]:
    """detector.onnx and gauge.onnx, folded, for one picture at a time. Returns their input sizes."""
    own_size = Pipeline(model=models["detector"], gauge=models["gauge"]).networks[0].input_size
    if size and own_size and size != own_size:
        raise UserError("{}: its input is fixed at {}x{}".format(models["detector"], *own_size))
    sizes = {"detector": own_size or size or INPUT_SIZE, "gauge": CROP_SIZE}
    for role, path in models.items():
        try:
            model = plain(load_to_convert(path), sizes[role])
        except Exception as error:  # onnxruntime's errors share no other base class
            raise UserError("{}: cannot be fixed at {}x{} ({})".format(path, *sizes[role], error)) from None
        onnx.save(model, folder / f"{role}.onnx")
    return sizes


def write_kit(
    models: Models, folder: Path, size: Size | None = None, photos: Sequence[Path] = ()
) -> dict[str, list[np.ndarray]]:
    """All that Pulsar2 needs, and the .mud files for what it builds. Returns the range pictures."""
    sizes = write_plain(models, folder, size)
    for role, source in models.items():
        with _refusing(source):
            _prepare(folder / f"{role}.onnx", sizes[role])
    pictures = range_pictures(folder / "detector.onnx", models["gauge"], photos)

    (folder / "pulsar2").mkdir()
    (folder / "pulsar2" / "convert.sh").write_bytes(pulsar2.SCRIPT.encode())
    for role, source in models.items():
        network, model = OnnxNetwork(path := folder / f"{role}.onnx"), onnx.load(path)
        with _refusing(source):
            runs = [network.run(picture[None]) for picture in pictures[role][:CHECKED_PICTURES]]
            check_ranges({name: np.concatenate([run[name] for run in runs]) for name in runs[0]})
        _write_pictures(folder / (archive := f"pulsar2/{role}_pictures.tar"), pictures[role])
        for build in pulsar2.BUILDS:
            text = pulsar2.configuration(model, build, archive, len(pictures[role]))
            pulsar2.configuration_path(folder, role, build).write_bytes(text.encode())
        metadata = network.metadata
        if is_ours(metadata):  # less any notes: the camera's INI parser should meet only plain words
            metadata = describe(role, read_kinds(network.name, metadata, role)) | {ORIGIN: metadata[ORIGIN]}
        Mud.for_network(f"{role}_npu.axmodel", f"{role}_vnpu.axmodel", metadata).save(
            path.with_suffix(".mud")
        )
    return pictures


def _prepare(path: Path, size: Size) -> None:
    model = onnx.load(path)
    if picture_input(model).type.tensor_type.elem_type != onnx.TensorProto.FLOAT:
        raise ValueError("it is not float32; export it again without half=True")
    if not is_ours({entry.key: entry.value for entry in model.metadata_props}):
        model = cut_at_heads(model, size)
    round_for_npu(model)
    onnx.save(model, path)
    check_operators(model)


@contextmanager
def _refusing(source: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise UserError(f"{source}: cannot go to the NPU, as {error}") from None


def _write_pictures(path: Path, pictures: list[np.ndarray]) -> None:
    """At the network's own size, and lossless, so that Pulsar2 sees what the camera's app will feed."""
    with tarfile.open(path, "w") as archive:
        for number, picture in enumerate(pictures):
            entry, data = tarfile.TarInfo(f"{number:03}.png"), cv2.imencode(".png", picture)[1].tobytes()
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
