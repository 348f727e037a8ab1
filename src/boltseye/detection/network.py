"""Running a neural network, whatever does the arithmetic."""

import hashlib
import os
import time
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from boltseye.detection.model_format import is_ours
from boltseye.errors import UserError

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or importing it starts reporting to its maker
import onnxruntime

INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
ORIGIN = "boltseye_origin"  # in a converted model's metadata: the fingerprint of the file that it came from


class Network(Protocol):
    name: str  # for messages
    metadata: dict[str, str]
    input_size: tuple[int, int] | None  # width, height; None if any multiple of 32 will do
    output_shapes: dict[str, tuple[int | None, ...]]  # as `run` returns them; None where it varies
    busy_s: float  # time spent in `run` so far

    def run(self, images: np.ndarray) -> dict[str, np.ndarray]:
        """(N, H, W, 3) uint8 BGR in; float32 outputs by name out, laid out as in ONNX (NCHW)."""


class OnnxNetwork:
    """An ONNX model that takes RGB or grey in 0..1, channels first, on the CPU.

    Our own in int8 take the bytes of RGBA, channels last.
    """

    def __init__(self, path: Path | str, threads: int = 0) -> None:
        self.name = str(path)
        self.busy_s = 0.0
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads  # 0: one for each core
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(
                Path(path).read_bytes(), options, providers=["CPUExecutionProvider"]
            )
        except OSError as error:
            raise UserError(f"{path}: cannot be read: {error.strerror}") from None
        except Exception as error:  # onnxruntime's errors share no other base class
            raise UserError(f"{path}: not an ONNX model that can be loaded ({error})") from None
        inputs = self._session.get_inputs()
        shapes = [_fixed(tensor.shape) for tensor in inputs]
        self.metadata = dict(self._session.get_modelmeta().custom_metadata_map)
        self.takes_bytes = is_ours(self.metadata) and inputs[0].type == "tensor(uint8)"
        if self.takes_bytes:
            count, height, width, _ = shapes[0]
            shapes[0] = count, 3, height, width
        elif len(inputs) != 1 or not _takes_pictures(shapes[0]) or inputs[0].type not in INPUT_TYPES:
            found = ", ".join(f"{tensor.type} {tensor.shape}" for tensor in inputs)
            raise UserError(
                f"{path}: expected one float input of shape (N, 3 or 1, H, W), found {found}. "
                "Export it again:\n" + export_advice("best.pt")
            )
        self._input = inputs[0].name
        self._type = inputs[0].type
        self._batch = shapes[0][0]  # None if any number of pictures will do
        self._is_grey = shapes[0][1] == 1
        height, width = shapes[0][2:]
        self.input_size = (width, height) if width and height else None
        self.output_shapes = {tensor.name: _fixed(tensor.shape) for tensor in self._session.get_outputs()}

    def run(self, images: np.ndarray) -> dict[str, np.ndarray]:
        count = len(images)
        batch = self._batch or count
        if count > batch:
            runs = [self.run(images[start : start + batch]) for start in range(0, count, batch)]
            return {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
        if count < batch:
            filled = self.run(np.resize(images, (batch, *images.shape[1:])))
            return {name: output[:count] for name, output in filled.items()}
        start_s = time.perf_counter()
        outputs = self._session.run(None, {self._input: self._as_input(images)})
        self.busy_s += time.perf_counter() - start_s
        return {
            name: output.astype(np.float32, copy=False)
            for name, output in zip(self.output_shapes, outputs, strict=True)
        }

    def _as_input(self, images: np.ndarray) -> np.ndarray:
        if self.takes_bytes:
            rows = cv2.cvtColor(images.reshape(-1, *images.shape[2:]), cv2.COLOR_BGR2RGBA)
            return rows.reshape(*images.shape[:3], 4)
        tensor = _as_grey_tensor(images) if self._is_grey else as_tensor(images)
        return tensor.astype(INPUT_TYPES[self._type], copy=False)


def fingerprint_of(network: Network) -> str:
    """The SHA-256 of its file."""
    try:
        return hashlib.sha256(Path(network.name).read_bytes()).hexdigest()
    except OSError:
        return network.name


def origin_of(network: Network) -> str:
    """The same for a trained model and for all that `export` makes of it."""
    return network.metadata.get(ORIGIN) or fingerprint_of(network)


def export_advice(checkpoint: Path | str) -> str:
    return (
        f'  YOLOv8, YOLO11, YOLO26:  yolo export model="{checkpoint}" format=onnx imgsz=384,640\n'
        f'  classic YOLOv5:          python export.py --weights "{checkpoint}" --include onnx --imgsz 384 640'
    )


def _takes_pictures(shape: tuple[int | None, ...]) -> bool:
    channels_last = len(shape) == 4 and shape[3] in (1, 3)
    return len(shape) == 4 and shape[1] in (1, 3, None) and not channels_last


def _as_grey_tensor(images: np.ndarray) -> np.ndarray:
    grey = np.array([cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in images])
    return grey[:, None] / np.float32(255)


def as_tensor(images: np.ndarray) -> np.ndarray:
    """(N, H, W, 3) uint8 BGR, as OpenCV has it, to (N, 3, H, W) RGB in 0..1, as networks take it."""
    count, height, width, _ = images.shape
    tensor = np.empty((count, 3, height, width), np.float32)
    for channel, plane in enumerate(reversed(cv2.split(images.reshape(count * height, width, 3)))):
        np.multiply(plane.reshape(count, height, width), np.float32(1 / 255), out=tensor[:, channel])
    return tensor


def _fixed(shape: list[int | str | None]) -> tuple[int | None, ...]:
    return tuple(side if isinstance(side, int) and side > 0 else None for side in shape)
