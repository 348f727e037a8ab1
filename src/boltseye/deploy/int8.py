"""A stand-in for the NPU's arithmetic: onnxruntime's static quantisation under Pulsar2's scheme.

Activations, outputs included, become unsigned bytes with one range for each tensor. Weights become signed
bytes with one range for each channel. It is not Pulsar2, whose rounding and fusing differ in detail.
"""

import logging
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

from boltseye.deploy.plain_onnx import load_to_convert, opset_of, picture_input, plain
from boltseye.deploy.range_pictures import range_pictures
from boltseye.deploy.rounding import round_convolutions
from boltseye.detection.model_format import SHIPPED, is_ours
from boltseye.detection.network import as_tensor
from boltseye.files import write_atomically

PER_CHANNEL_OPSET = 13
WEIGHT_STEPS = 127  # on each side of zero


def write_stand_ins(
    folder: Path,
    detector: Path = SHIPPED["detector"],
    gauge: Path = SHIPPED["gauge"],
    pictures: dict[str, list[np.ndarray]] | None = None,
) -> dict[str, Path]:
    """Both networks in int8, by role, as files that `Pipeline` takes. By default, with rendered ranges."""
    pictures = pictures or range_pictures(detector, gauge)
    paths = {role: folder / f"{role}.int8.onnx" for role in pictures}
    for role, source in {"detector": detector, "gauge": gauge}.items():
        model = plain(load_to_convert(source))
        round_for_npu(model)
        write_atomically(paths[role], quantise(model, pictures[role]).SerializeToString())
    return paths


def round_for_npu(model: onnx.ModelProto) -> None:
    """Put our weights on the steps that conversion gives them, so that it has nothing left to round."""
    if is_ours({entry.key: entry.value for entry in model.metadata_props}):
        round_convolutions(model, WEIGHT_STEPS)


def quantise(model: onnx.ModelProto, pictures: Iterable[np.ndarray]) -> onnx.ModelProto:
    """The model as the NPU would compute it."""
    converted = quantised(model, pictures)
    _store_weights_unsigned(converted)
    return converted


def quantised(
    model: onnx.ModelProto,
    pictures: Iterable[np.ndarray],
    seven_bits: bool = False,
    float_layers: tuple[str, ...] = (),
) -> onnx.ModelProto:
    """The model in int8, with each tensor's range being the least and the most that `pictures` give it.

    The pictures are BGR, and ready for the network: letterboxed, or cropped. Free shapes stay free.
    Layers whose names begin with one of `float_layers` are left as they are.
    """
    if opset_of(model) < PER_CHANNEL_OPSET:
        model = onnx.version_converter.convert_version(model, PER_CHANNEL_OPSET)
    model = plain(model)
    logging.disable(logging.WARNING)  # onnxruntime advises, on the root logger, to do what `plain` does
    try:
        with _ascii_scratch_folder() as folder:
            before = Path(folder) / "float.onnx"
            after = Path(folder) / "int8.onnx"
            onnx.save(model, before)
            quantize_static(
                before,
                after,
                _Feed(picture_input(model).name, pictures),
                QuantFormat.QDQ,
                per_channel=True,
                reduce_range=seven_bits,
                activation_type=QuantType.QUInt8,
                weight_type=QuantType.QInt8,
                nodes_to_exclude=[
                    node.name for node in model.graph.node if node.name.startswith(float_layers)
                ],
            )
            return onnx.load(after)
    finally:
        logging.disable(logging.NOTSET)


@contextmanager
def _ascii_scratch_folder() -> Iterator[str]:
    """On Windows, onnx cannot open a path with Chinese in it, and the usual one holds the user's name.

    onnxruntime makes scratch folders of its own, so for the while all of them go in here.
    """
    usual = tempfile.gettempdir()
    places = (usual, os.environ.get("PUBLIC"), os.environ.get("PROGRAMDATA"))
    place = next((place for place in places if place and place.isascii()), usual)
    with tempfile.TemporaryDirectory(dir=place) as folder:
        tempfile.tempdir = folder
        try:
            yield folder
        finally:
            tempfile.tempdir = usual


class _Feed(CalibrationDataReader):
    def __init__(self, name: str, pictures: Iterable[np.ndarray]) -> None:
        self._feeds = ({name: as_tensor(picture[None])} for picture in pictures)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def _store_weights_unsigned(model: onnx.ModelProto) -> None:
    """Weights and their zeros move up by 128, which changes no value.

    Processors without VNNI overflow when they multiply unsigned by signed bytes, and an NPU does not.
    """
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.INT8:
            moved = (onnx.numpy_helper.to_array(tensor).astype(np.int16) + 128).astype(np.uint8)
            tensor.CopyFrom(onnx.numpy_helper.from_array(moved, tensor.name))
