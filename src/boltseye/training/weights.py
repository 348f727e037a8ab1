"""Networks to ONNX files and back.

Batch normalisation is left unfolded in the file (runtimes fold it on loading), so the file that detects is
also the one that training goes on from. No pickle is involved: a stranger's model cannot run code.
"""

import io
import warnings
from pathlib import Path

import onnx
import torch
from google.protobuf.message import DecodeError

from boltseye.detection.model_format import describe, read_kinds
from boltseye.errors import UserError
from boltseye.files import write_atomically
from boltseye.measuring.crops import CROP_SIZE
from boltseye.parts.kinds import Kind
from boltseye.parts.names import fold
from boltseye.training.networks import GaugeNet, Net, PlainDetectorNet, PretrainedDetectorNet

NETS: dict[str, dict[str, type[Net]]] = {
    "detector": {net.design: net for net in (PlainDetectorNet, PretrainedDetectorNet)},
    "gauge": {GaugeNet.design: GaugeNet},
}
HEADS_SINCE_VERSION_2 = (
    "heads.stacked",
    "heads.squash",
    "heads.detail",
)  # they start fresh when a file lacks them


def save_onnx(net: Net, path: Path) -> None:
    copy = type(net)(net.kinds).eval()
    copy.load_state_dict(net.state_dict())
    size, free = (CROP_SIZE, {0: "crops"}) if net.role == "gauge" else ((64, 64), {2: "height", 3: "width"})
    example = torch.zeros(1, 3, *size[::-1])
    outputs = list(copy(example))
    data = io.BytesIO()
    axes = {"images": free} | {
        name: {axis: f"output_{side}" for axis, side in free.items()} for name in outputs
    }
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            copy, (example,), data, input_names=["images"], output_names=outputs,  # type: ignore[arg-type]
            dynamic_axes=axes, opset_version=17, do_constant_folding=False, dynamo=False,
        )  # fmt: skip
    model = onnx.load_from_string(data.getvalue())
    onnx.helper.set_model_props(model, describe(net.role, net.kinds) | {"design": net.design})
    write_atomically(path, model.SerializeToString())


def load_onnx(path: Path, role: str, more_kinds: tuple[Kind, ...] = ()) -> Net:
    """The network in the file, with a fresh output for each of `more_kinds` that it lacks."""
    try:
        model = onnx.load_from_string(path.read_bytes())
    except DecodeError:
        raise UserError(
            f"{path}: not an ONNX model; training starts from a .onnx file that boltseye wrote"
        ) from None
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    kinds = read_kinds(str(path), metadata, role)
    design = metadata.get("design", "plain")
    if design not in NETS[role]:
        raise UserError(f'{path}: a "{design}" {role} is not known; upgrade boltseye')
    net = NETS[role][design](_joined(kinds, more_kinds))
    stored = {tensor.name: tensor for tensor in model.graph.initializer if not tensor.external_data}
    # The exporter stores equal tensors once, and names the others through Identity nodes.
    stored |= {
        n.output[0]: stored[n.input[0]]
        for n in model.graph.node
        if n.op_type == "Identity" and n.input[0] in stored
    }
    for name, tensor in net.state_dict().items():
        is_new = name.startswith(HEADS_SINCE_VERSION_2) and name not in stored
        if is_new or name.endswith("num_batches_tracked"):
            continue
        target = tensor[: len(kinds)] if name.startswith("heads.kind") else tensor
        if name not in stored or tuple(stored[name].dims) != target.shape:
            raise UserError(
                f"{path}: was converted or simplified, so training cannot go on from it (lacks {name})"
            )
        target.copy_(torch.tensor(onnx.numpy_helper.to_array(stored[name])))
        if name.startswith("heads.kind"):
            _start_labelled_classes(tensor, kinds, net.kinds)
    return net


def _joined(kinds: tuple[Kind, ...], more_kinds: tuple[Kind, ...]) -> tuple[Kind, ...]:
    """A class that the network has keeps its place, and its heading if the new labels teach none."""
    more = {fold(kind.class_name): kind for kind in more_kinds}
    joined = []
    for kind in kinds:
        newer = more.pop(fold(kind.class_name), None)
        joined.append(newer if newer and newer.period_deg and kind.users_name else kind)
    return *joined, *more.values()


def _start_labelled_classes(rows: torch.Tensor, old: tuple[Kind, ...], kinds: tuple[Kind, ...]) -> None:
    """A "good nut" starts from what the network knows about nuts."""
    for row in range(len(old), len(kinds)):
        related = [number for number, kind in enumerate(old) if kinds[row].covers(kind)]
        if kinds[row].label and related:
            rows[row] = rows[related].mean(dim=0)
