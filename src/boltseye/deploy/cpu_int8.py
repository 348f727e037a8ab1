"""Our networks in int8 for a processor, where they take about half the time."""

import numpy as np
import onnx

from boltseye.deploy.int8 import quantised
from boltseye.deploy.plain_onnx import picture_input, plain
from boltseye.deploy.rounding import round_convolutions

SEVEN_BIT_STEPS = 64
FLOAT_LAYERS = {
    # A few channels of this block's output are twenty times as large as the rest, which a byte would lose.
    "detector": (
        "/backbone/down16/down16.5/layers/layers.2",
        "/backbone/down16/down16.5/Add",
        "/backbone/down32/down32.0/layers/layers.0",
        "/from16/",
    ),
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
    return converted


def _take_bytes(model: onnx.ModelProto) -> None:
    """Its first step turns fractions back into the picture's bytes. Give it those, channels last, instead."""
    picture = picture_input(model)
    (first,) = (node for node in model.graph.node if picture.name in node.input)
    first.CopyFrom(onnx.helper.make_node("Transpose", [picture.name], first.output, perm=(0, 3, 1, 2)))
    count, channels, height, width = (
        side.dim_value or side.dim_param for side in picture.type.tensor_type.shape.dim
    )
    shape = count, height, width, channels
    picture.CopyFrom(onnx.helper.make_tensor_value_info(picture.name, onnx.TensorProto.UINT8, shape))
