"""Cutting someone else's YOLO at its heads, so that the NPU does the convolutions and our decoder the rest.

Heads are found by structure, as node names move between releases. A cut is accepted only if it decodes to
what the whole model gives.
"""

import itertools
from collections.abc import Iterator

import numpy as np
import onnx
import onnxruntime
from onnx.helper import make_node

from boltseye.deploy.plain_onnx import Size, picture_input, shapes_of
from boltseye.detection.stock_heads import BINS, HeadLayout, recognise
from boltseye.detection.stock_metadata import Description

STRIDES = (4, 8, 16, 32, 64)
KEPT_METADATA = ("anchors", "kpt_shape", "kpt_names")

Levels = list[list[str]]  # for each grid, finest first: the outputs of its last convolutions


def cut_at_heads(model: onnx.ModelProto, size: Size) -> onnx.ModelProto:
    """`model` is folded, and fixed at `size`. Raises ValueError with the reason."""
    description = _description(model)
    if description.finished:
        raise ValueError(
            "it picks its own boxes, as YOLO26 and exports with nms=True do, which the NPU cannot. "
            "Export a YOLOv5, YOLOv8 or YOLO11 without nms, or run this one on the camera's CPU"
        )
    head, wanted = _decoded(model, size)
    levels, shapes = _last_convolutions(model, size), shapes_of(model)
    metadata = _metadata(model, head, description, levels)
    for branches in _readings(levels, shapes, head.class_count):
        cut = _cut(model, branches)
        onnx.helper.set_model_props(cut, metadata)
        try:
            _, found = _decoded(cut, size)
        except ValueError:
            continue
        if found.shape == wanted.shape and np.allclose(found, wanted, rtol=1e-3, atol=5e-3):
            return cut
    channels = [[shapes[name][1] for name in level] for level in levels]
    raise ValueError(
        f"its last convolutions (channels {channels}) are not the heads of a YOLOv5, YOLOv8 or YOLO11"
    )


def _last_convolutions(model: onnx.ModelProto, size: Size) -> Levels:
    """Convolutions over a grid of the picture that feed no other such convolution."""
    shapes = shapes_of(model)
    levels: dict[tuple[int, ...], list[str]] = {(size[1] // step, size[0] // step): [] for step in STRIDES}
    feeding: set[str] = set()
    for node in reversed(model.graph.node):
        on_grid = node.op_type == "Conv" and shapes.get(node.output[0], ())[2:] in levels
        feeds = not feeding.isdisjoint(node.output)
        if on_grid and not feeds:
            levels[shapes[node.output[0]][2:]].insert(0, node.output[0])
        if on_grid or feeds:
            feeding.update(node.input)
    return [level for level in levels.values() if level]


def _readings(levels: Levels, shapes: dict[str, tuple[int, ...]], class_count: int) -> Iterator[Levels]:
    """Each way to take every level as box, class and extras. One class and one angle look alike."""
    if {len(level) for level in levels} == {1}:
        yield levels
    elif {len(level) for level in levels} in ({2}, {3}):
        yield from map(list, itertools.product(*(
            [list(order) for order in itertools.permutations(level)
             if (shapes[order[0]][1], shapes[order[1]][1]) == (4 * BINS, class_count)]
            for level in levels
        )))  # fmt: skip


def _cut(model: onnx.ModelProto, levels: Levels) -> onnx.ModelProto:
    """In the vendor's layout: box and class logits joined for each grid; angles or keypoints in one table."""
    ends = [name for level in levels for name in level]
    cut = onnx.utils.Extractor(model).extract_model([picture_input(model).name], ends)
    if len(levels[0]) == 1:
        return cut
    graph, outputs = cut.graph, [f"grid{number}" for number in range(len(levels))]
    graph.node.extend(
        make_node("Concat", level[:2], [name], name, axis=1)
        for level, name in zip(levels, outputs, strict=True)
    )
    if len(levels[0]) == 3:
        shape, rows = np.array([1, shapes_of(model)[levels[0][2]][1], -1], np.int64), []
        graph.initializer.append(onnx.numpy_helper.from_array(shape, "extras_shape"))
        for number, level in enumerate(levels):
            rows.append(name := f"extras{number}")
            graph.node.append(make_node("Reshape", [level[2], "extras_shape"], [name], name))
        graph.node.append(make_node("Concat", rows, ["extras"], "extras", axis=2))
        outputs.append("extras")
    del graph.output[:]
    graph.output.extend(
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs
    )
    return onnx.shape_inference.infer_shapes(cut)


def _metadata(
    model: onnx.ModelProto, head: HeadLayout, description: Description, levels: Levels
) -> dict[str, str]:
    """In the words of a .mud."""
    names = description.names or tuple(map(str, range(head.class_count)))
    classic = all(len(level) == 1 for level in levels)
    metadata = {
        "model_type": "yolov5" if classic else "yolo11",  # YOLOv8 has the same heads
        "type": "detector" if head.task == "detect" else head.task,
        "labels": ",".join(" ".join(name.replace(",", " ").split()) for name in names),
    }
    if classic and (anchors_px := [side for (name,) in levels for side in _anchors_px(model, name)]):
        metadata["anchors"] = ",".join(f"{side:g}" for side in anchors_px)
    return metadata | {entry.key: entry.value for entry in model.metadata_props if entry.key in KEPT_METADATA}


def _anchors_px(model: onnx.ModelProto, head: str) -> list[float]:
    """Training may change YOLOv5's anchors, and its export keeps them only as a factor after the head."""
    constants, reached = {tensor.name: tensor for tensor in model.graph.initializer}, {head}
    for node in model.graph.node:
        if reached.isdisjoint(node.input):
            continue
        reached.update(node.output)
        for factor in (constants[name] for name in node.input if name in constants and node.op_type == "Mul"):
            if len(factor.dims) == 5 and (factor.dims[1], factor.dims[4]) == (3, 2):
                return onnx.numpy_helper.to_array(factor)[0, :, 0, 0].ravel().tolist()
    return []


def _description(model: onnx.ModelProto) -> Description:
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    return Description.parse(metadata, (output.name for output in model.graph.output))


def _decoded(model: onnx.ModelProto, size: Size) -> tuple[HeadLayout, np.ndarray]:
    """Every cell's answer to a picture of noise. Each column is sorted, as layouts list cells differently."""
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    noise = np.random.default_rng(0).random((1, 3, size[1], size[0]), np.float32)
    outputs = [output[0] for output in session.run(None, {picture_input(model).name: noise})]
    head = recognise(outputs, size, _description(model))
    found = head.decode(outputs, size, 0)
    return head, np.sort(np.hstack([found.class_scores, found.boxes, found.extras]), axis=0)
