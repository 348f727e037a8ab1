"""What would fail inside Pulsar2, or come out of it useless, found before the container starts.

Each check raises ValueError with the reason.
"""

from collections.abc import Iterator

import numpy as np
import onnx

from boltseye.deploy.plain_onnx import opset_of

OLDEST_OPSET = 11
# From Pulsar2's list of operators for the AX620E, the family of the MaixCAM2's chip.
OPERATORS = frozenset(
    """Abs Add ArgMax ArgMin AveragePool BatchNormalization Cast Ceil Clip Concat Constant
    ConstantOfShape Conv ConvTranspose DepthToSpace Div Elu Equal Erf Exp Expand Flatten Gather Gelu
    Gemm GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual GridSample HardSigmoid HardSwish
    Identity InstanceNormalization LayerNormalization LeakyRelu Less LessOrEqual LpNormalization LSTM
    MatMul Max MaxPool Min Mish Mul Pad Pow PRelu ReduceL2 ReduceMax ReduceMean ReduceSum Relu Reshape
    Resize Sigmoid Sin Slice Softmax Softplus SpaceToDepth Split Sqrt Squeeze Sub Swish Tanh TopK
    Transpose Unsqueeze Where""".split()  # noqa: SIM905
)
EXPLICIT_PADS = {"auto_pad": (b"NOTSET",)}
UNDILATED = {"dilations": ([1, 1],)}
ALLOWED_VALUES: dict[str, dict] = {
    "Conv": EXPLICIT_PADS,
    "ConvTranspose": EXPLICIT_PADS | UNDILATED,
    "MaxPool": EXPLICIT_PADS | UNDILATED,
    "AveragePool": EXPLICIT_PADS | {"count_include_pad": (1,)},
    "DepthToSpace": {"mode": (b"DCR",)},
    "Pad": {"mode": (b"constant",)},
    "Resize": {"mode": (b"nearest", b"linear")},
}
COARSEST_SCORE_STEP = 0.25


def check_operators(model: onnx.ModelProto) -> None:
    if opset_of(model) < OLDEST_OPSET:
        raise ValueError(f"its opset is {opset_of(model)}; export it again with opset 17")
    if faults := sorted({fault for node in model.graph.node for fault in _faults(node)}):
        raise ValueError(f"the NPU has no {', '.join(faults)}")


def _faults(node: onnx.NodeProto) -> Iterator[str]:
    if node.op_type not in OPERATORS or node.domain not in ("", "ai.onnx"):
        yield node.op_type
    for attribute in node.attribute:
        allowed = ALLOWED_VALUES.get(node.op_type, {}).get(attribute.name)
        if allowed and (value := onnx.helper.get_attribute_value(attribute)) not in allowed:
            shown = value.decode(errors="replace") if isinstance(value, bytes) else value
            yield f"{node.op_type} with {attribute.name}={shown}"


def check_ranges(outputs: dict[str, np.ndarray]) -> None:
    """An output has 256 levels for all of its channels, so scores beside coordinates would all become 0."""
    for name, output in outputs.items():
        if not np.isfinite(output).all():
            raise ValueError(f"its output {name} is not finite; did training diverge?")
        channels = np.moveaxis(output, 1, 0).reshape(output.shape[1], -1)
        low, high = channels.min(axis=1), channels.max(axis=1)
        step = (max(high.max(), 0) - min(low.min(), 0)) / 255
        if step > COARSEST_SCORE_STEP and ((low >= 0) & (high <= 1)).any():
            raise ValueError(
                f"its output {name} mixes values from 0 to 1 with values up to {np.abs(output).max():.0f}, "
                f"and int8 steps of {step:.2g} would wipe out the small ones; give each its own output"
            )
