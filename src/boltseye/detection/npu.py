"""A network on the NPU, through raw `nn.NN`: the vendor's decoders would round the poses."""

import time
from pathlib import Path

import cv2
import numpy as np
from maix import image, nn, tensor

from boltseye.detection.model_format import is_ours
from boltseye.detection.mud import Mud
from boltseye.errors import UserError


class NpuNetwork:
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self.busy_s = 0.0
        mud = Mud.load(path)
        mud.require_files(path)
        self.metadata = mud.extra
        try:
            self._nn = nn.NN(str(path), dual_buff=False)  # dual_buff would answer for the frame before
        except RuntimeError as error:
            raise UserError(f"{path}: the NPU cannot load it ({error})") from None
        inputs = self._nn.inputs_info()
        outputs = self._nn.outputs_info()
        # forward_image copies the bytes as they are, whatever the model expects.
        if [(layer.dtype, layer.shape[:1], layer.shape[3:]) for layer in inputs] != [
            (tensor.DType.UINT8, [1], [3])
        ]:
            raise UserError(f"{path}: it must take one U8 NHWC picture; convert it with those settings")
        if any(layer.dtype != tensor.DType.FLOAT32 for layer in outputs):
            raise UserError(f"{path}: its outputs must be FP32; convert it with that setting")
        _, height, width, _ = inputs[0].shape
        self.input_size: tuple[int, int] | None = width, height
        self._shapes = {layer.name: tuple(layer.shape) for layer in outputs}
        # Other people's .mud files state no layout; their decoder tells it from the shapes.
        nhwc = self.metadata.get("output_layout") == "nhwc"
        self._axes = {
            name: (0, 3, 1, 2) if nhwc and len(shape) == 4 else tuple(range(len(shape)))
            for name, shape in self._shapes.items()
        }
        self.output_shapes: dict[str, tuple[int | None, ...]] = {
            name: tuple(shape[axis] for axis in self._axes[name]) for name, shape in self._shapes.items()
        }
        kinds = len(self.metadata.get("labels", "").split(","))
        if is_ours(self.metadata) and self.output_shapes.get("kind", ())[:2] != (1, kinds):
            raise UserError(f"{path}: its outputs are not laid out as `output_layout` says")

    def run(self, images: np.ndarray) -> dict[str, np.ndarray]:
        start_s = time.perf_counter()
        runs = [self._forward(one) for one in images]
        self.busy_s += time.perf_counter() - start_s
        return {
            name: np.concatenate([run[name] for run in runs]).transpose(axes)
            for name, axes in self._axes.items()
        }

    def _forward(self, bgr: np.ndarray) -> dict[str, np.ndarray]:
        as_bgr = self.metadata.get("input_type") == "bgr"
        pixels = np.ascontiguousarray(bgr) if as_bgr else cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
        outputs = self._nn.forward_image(image.cv2image(pixels, bgr=as_bgr, copy=False), copy_result=False)
        if outputs is None:
            raise RuntimeError(f"{self.name}: the NPU gave no result")
        # The one copy is made here, since the next forward reuses the buffers.
        return {
            name: tensor.tensor_to_numpy_float32(outputs[name], copy=True).reshape(shape)
            for name, shape in self._shapes.items()
        }
