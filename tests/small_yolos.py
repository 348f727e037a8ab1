"""Tiny models with the heads and decoding of stock YOLOs, and node names that say nothing."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

SIZE = (128, 96)
STRIDES = (8, 16, 32)
ANCHORS = np.arange(11.0, 47, 2).reshape(3, 3, 2)  # not the defaults


class Graph:
    def __init__(self):
        self.nodes, self.constants, self.rng = [], [], np.random.default_rng(0)

    def __call__(self, op, *inputs, **attributes):
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        self.nodes.append(helper.make_node(op, names, [name := f"t{len(self.nodes)}"], **attributes))
        return name

    def _constant(self, value):
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array, name := f"c{len(self.constants)}"))
        return name

    def conv(self, source, inputs, outputs, step=1):
        weights = self.rng.normal(0, 1.5 / step / inputs**0.5, (outputs, inputs, step, step))
        return self("Conv", source, weights, self.rng.normal(0, 0.1, outputs), strides=[step, step])

    def levels(self, activation="Relu"):
        features, inputs = "images", 3
        for stride, step in zip(STRIDES, (8, 2, 2), strict=True):
            features, inputs = self(activation, self.conv(features, inputs, 8, step)), 8
            yield features, stride, np.mgrid[: SIZE[1] // stride, : SIZE[0] // stride][::-1].astype(float)

    def part(self, source, start, stop, axis=1):
        return self("Slice", source, [start], [stop], [axis])

    def model(self, output, metadata, opset=17):
        picture = helper.make_tensor_value_info("images", 1, (1, 3, *SIZE[::-1]))
        graph = helper.make_graph(
            self.nodes, "yolo", [picture], [helper.make_tensor_value_info(output, 1, None)], self.constants
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
        helper.set_model_props(model, metadata)
        return onnx.shape_inference.infer_shapes(model)


def classic(names=("bolt", "nut")):
    g, rows = Graph(), []
    for (features, stride, cells), anchors in zip(g.levels(), ANCHORS, strict=True):
        depth, grid = 5 + len(names), cells.shape[1:]
        raw = g("Reshape", g.conv(features, 8, 3 * depth), [1, 3, depth, *grid])
        cell = g("Sigmoid", g("Transpose", raw, perm=[0, 1, 3, 4, 2]))
        middles = g("Add", g("Mul", g.part(cell, 0, 2, 4), 2.0), cells.transpose(1, 2, 0) - 0.5)
        growth = g("Pow", g("Mul", g.part(cell, 2, 4, 4), 2.0), 2.0)
        sides = g("Mul", growth, np.broadcast_to(anchors[:, None, None], (1, 3, *grid, 2)))
        joined = g("Concat", g("Mul", middles, float(stride)), sides, g.part(cell, 4, depth, 4), axis=4)
        rows.append(g("Reshape", joined, [1, -1, depth]))
    return g.model(g("Concat", *rows, axis=1), {"names": str(dict(enumerate(names)))}, opset=12)


def anchor_free(names=("bolt", "nut"), task="detect", activation="Relu", zoom=1.0, **metadata):
    """YOLOv8 and 11. A `zoom` makes a model that only looks like one."""
    g, tables = Graph(), []
    for features, stride, cells in g.levels(activation):
        cells = cells.reshape(1, 2, -1) + 0.5
        angle = g("Reshape", g.conv(features, 8, 1), [1, 1, -1]) if task == "obb" else None
        scores = g("Sigmoid", g("Reshape", g.conv(features, 8, len(names)), [1, len(names), -1]))
        bins = g("Transpose", g("Reshape", g.conv(features, 8, 64), [1, 4, 16, -1]), perm=[0, 2, 1, 3])
        means = g("Conv", g("Softmax", bins, axis=1), zoom * np.arange(16.0).reshape(1, 16, 1, 1))
        sides = g("Reshape", means, [1, 4, -1])
        before, after, extras = g.part(sides, 0, 2), g.part(sides, 2, 4), []
        offsets = g("Mul", g("Sub", after, before), 0.5)
        if angle:
            extras = [turn := g("Mul", g("Sub", g("Sigmoid", angle), 0.25), np.pi)]
            across = g("Concat", g("Neg", g.part(offsets, 1, 2)), g.part(offsets, 0, 1), axis=1)
            offsets = g("Add", g("Mul", offsets, g("Cos", turn)), g("Mul", across, g("Sin", turn)))
        boxes = g("Concat", g("Add", offsets, cells), g("Add", before, after), axis=1)
        tables.append(g("Concat", g("Mul", boxes, float(stride)), scores, *extras, axis=1))
    metadata |= {"names": str(dict(enumerate(names))), "task": task}
    return g.model(g("Concat", *tables, axis=2), metadata)
