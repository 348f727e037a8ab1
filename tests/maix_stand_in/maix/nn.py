"""An .axmodel here is a line of JSON (width, height, and any oddities), and then an ONNX model."""

import configparser
import json
from pathlib import Path

import numpy as np
import onnxruntime

from maix import _world
from maix.image import Fit
from maix.tensor import DType, Tensors


class LayerInfo:
    def __init__(self, name="", dtype=DType.FLOAT32, shape=[]):  # noqa: B006
        self.name, self.dtype, self.shape = name, dtype, shape


class NN:
    def __init__(self, model="", dual_buff=False):
        if dual_buff:
            raise _world.Misuse("results would belong to the frame before")
        mud = configparser.RawConfigParser()
        mud.read(model, encoding="utf-8")
        try:  # AI-ISP is on unless it is turned off, and then only the half-NPU build will do
            header, onnx = (Path(model).parent / mud["basic"]["model_vnpu"]).read_bytes().split(b"\n", 1)
            self._built = json.loads(header)
        except (KeyError, OSError, ValueError):
            raise RuntimeError("load model failed") from None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(onnx, options)
        self._shape = self._built["height"], self._built["width"], 3
        self._buffers = self._run(np.zeros(self._shape, np.uint8))

    def inputs_info(self):
        return [LayerInfo("images", DType[self._built.get("dtype", "UINT8")], [1, *self._shape])]

    def outputs_info(self):
        return [LayerInfo(name, DType.FLOAT32, list(buffer.shape)) for name, buffer in self._buffers.items()]

    def forward_image(
        self, img, mean=[], scale=[], fit=Fit.FIT_FILL, copy_result=True, dual_buff_wait=False, chw=True  # noqa: B006
    ):  # fmt: skip
        """Ignores mean, scale, chw and the image's format. The next call overwrites an uncopied result."""
        if img._pixels.shape != self._shape:
            raise _world.Misuse("it would be resized by nearest neighbour")
        result = Tensors()
        for name, values in self._run(img._pixels).items():
            self._buffers[name][:] = values
            result._buffers[name] = values if copy_result else self._buffers[name]
        return result

    def _run(self, rgb):
        images = rgb[None].transpose(0, 3, 1, 2) / np.float32(self._built.get("divisor", 255))
        outputs = self._session.run(None, {self._session.get_inputs()[0].name: images})
        axes = (0, 1, 2, 3) if self._built.get("nchw") else (0, 2, 3, 1)
        names = [output.name for output in self._session.get_outputs()]
        # Only grids are permuted. A stock YOLO's angles or keypoints come as a table.
        outputs = [output.transpose(axes) if output.ndim == 4 else output for output in outputs]
        return {name: output.copy() for name, output in sorted(zip(names, outputs, strict=True))}
