"""ONNX as other runtimes like it: batch normalisation and constants folded, every shape a number."""

import hashlib
import tempfile
from pathlib import Path

import onnx
import onnxruntime

from boltseye.detection.network import ORIGIN

Size = tuple[int, int]  # width, height


def load_to_convert(path: Path) -> onnx.ModelProto:
    """With a note of which file it was, so that what was learnt with a gauge fits its conversions too."""
    data = path.read_bytes()
    model = onnx.load_from_string(data)
    if all(entry.key != ORIGIN for entry in model.metadata_props):
        model.metadata_props.add(key=ORIGIN, value=hashlib.sha256(data).hexdigest())
    return model


def plain(model: onnx.ModelProto, size: Size | None = None) -> onnx.ModelProto:
    """A folded copy. With `size` it takes exactly one picture of that size; without, what it took before."""
    model = onnx.load_from_string(model.SerializeToString())
    if size:
        batch, channels = (side.dim_value for side in _sides(picture_input(model))[:2])
        if batch > 1 or channels == 1:
            raise ValueError(
                "only a model for one colour picture can be; export it with batch=1 and 3 channels"
            )
        for side, length in zip(_sides(picture_input(model)), (1, 3, size[1], size[0]), strict=True):
            side.dim_value = length
        for output in model.graph.output:
            output.type.tensor_type.ClearField("shape")
        del model.graph.value_info[:]
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        # Only the basic level keeps to standard operators.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folded_path := Path(folder) / "folded.onnx")
        options.log_severity_level = 4
        onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
        folded = onnx.load_from_string(folded_path.read_bytes())
    del folded.opset_import[:]  # onnxruntime lists all of its own domains, which other runtimes refuse
    folded.opset_import.extend(model.opset_import)
    return onnx.shape_inference.infer_shapes(folded)


def picture_input(model: onnx.ModelProto) -> onnx.ValueInfoProto:
    weights = {tensor.name for tensor in model.graph.initializer}  # old exporters list them as inputs
    return next(tensor for tensor in model.graph.input if tensor.name not in weights)


def opset_of(model: onnx.ModelProto) -> int:
    return next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))


def shapes_of(model: onnx.ModelProto) -> dict[str, tuple[int, ...]]:
    """Of every tensor that is computed; 0 where a side is not fixed."""
    tensors = (*model.graph.input, *model.graph.value_info, *model.graph.output)
    return {tensor.name: tuple(side.dim_value for side in _sides(tensor)) for tensor in tensors}


def _sides(tensor: onnx.ValueInfoProto) -> list[onnx.TensorShapeProto.Dimension]:
    return list(tensor.type.tensor_type.shape.dim)
