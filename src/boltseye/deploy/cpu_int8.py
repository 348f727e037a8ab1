"""Our networks in int8 for a processor, where they take about half the time."""

import numpy as np
import onnx

from boltseye.deploy.int8 import quantised
from boltseye.deploy.plain_onnx import picture_input, plain
from boltseye.deploy.rounding import round_convolutions

SEVEN_BIT_STEPS = 64
FLOAT_LAYERS = {
    "detector": (),
    # The last layers cost little, and a byte is too coarse for their answers.
    "gauge": ("/body/body.10/", "/body/body.12/", "/mix/", "/Add", "/heads/"),
}


def for_processors(model: onnx.ModelProto, role: str, pictures: list[np.ndarray]) -> onnx.ModelProto:
    """Weights get 7 bits. With 8, a processor without VNNI overflows as it adds two products."""
    extremes = pictures[0].copy()
    extremes[0, :2] = ((0,), (255,))  # so that the input's steps are exactly the picture's grey levels
    model = plain(model)
    round_convolutions(model, SEVEN_BIT_STEPS, spared=FLOAT_LAYERS[role])
    converted = quantised(model, [extremes, *pictures], seven_bits=True, float_layers=FLOAT_LAYERS[role])
    _take_bytes(converted)
    _ignore_fourth_channel(converted)
    return converted


def _take_bytes(model: onnx.ModelProto) -> None:
    """Its first step turns fractions back into the picture's bytes. Give it those, as RGBA, instead."""
    picture = picture_input(model)
    (first,) = (node for node in model.graph.node if picture.name in node.input)
    first.CopyFrom(onnx.helper.make_node("Transpose", [picture.name], first.output, perm=(0, 3, 1, 2)))
    count, _, height, width = (
        side.dim_value or side.dim_param for side in picture.type.tensor_type.shape.dim
    )
    shape = count, height, width, 4
    picture.CopyFrom(onnx.helper.make_tensor_value_info(picture.name, onnx.TensorProto.UINT8, shape))


def _ignore_fourth_channel(model: onnx.ModelProto) -> None:
    """onnxruntime's fast convolution reads four channels at a time. With three, the first layer crawls."""
    first = next(node for node in model.graph.node if node.op_type == "Conv")
    (to_floats,) = (node for node in model.graph.node if first.input[1] in node.output)
    (stored,) = (tensor for tensor in model.graph.initializer if tensor.name == to_floats.input[0])
    weights = np.pad(onnx.numpy_helper.to_array(stored), ((0, 0), (0, 1), (0, 0), (0, 0)))
    stored.CopyFrom(onnx.numpy_helper.from_array(weights, stored.name))
    del model.graph.value_info[:]  # they still say three
