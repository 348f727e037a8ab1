import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from small_yolos import SIZE, Graph

from boltseye.deploy.int8 import quantise, round_for_npu
from boltseye.deploy.plain_onnx import load_to_convert, plain
from boltseye.detection.model_format import SHIPPED
from boltseye.detection.network import OnnxNetwork


def to_levels(values, low, high):
    step = (high - low) / 255
    zero = np.rint(-low / step)
    return (np.clip(np.rint(values / step) + zero, 0, 255) - zero) * step, step


@pytest.mark.parametrize("opset", [12, 17])
def test_the_scheme_agrees_with_plain_arithmetic(opset, tmp_path):
    rng, graph = np.random.default_rng(0), Graph()
    # Channels of unlike size tell per-channel weights from per-tensor ones; large ones would overflow.
    first = rng.uniform(-0.3, 1, (8, 3)) * rng.uniform(0.05, 1, (8, 1))
    second = rng.uniform(-0.3, 1, (4, 8)) * [[1], [1], [0.3], [0.1]]
    hidden = graph("Relu", graph("Conv", "images", first[..., None, None]))
    model = graph.model(graph("Conv", hidden, second[..., None, None]), {"note": "kept"}, opset)
    pictures = rng.integers(0, 256, (2, *SIZE[::-1], 3), np.uint8)
    onnx.save(quantise(model, pictures), tmp_path / "int8.onnx")
    network = OnnxNetwork(tmp_path / "int8.onnx", 1)
    (found,) = network.run(pictures[:1]).values()

    exact = rounded = pictures[..., ::-1] / 255
    for weights, floor in ((first, 0), (second, -np.inf)):
        steps = np.abs(weights).max(axis=1, keepdims=True) / 127
        exact = np.maximum(exact @ weights.T, floor)
        rounded = rounded @ (np.rint(weights / steps) * steps).T
        rounded, step = to_levels(rounded, min(exact.min(), 0), exact.max())
    errors = np.abs(found[0].transpose(1, 2, 0) - rounded[0]) / step
    assert errors.max() < 1.01 and (errors > 0.01).mean() < 0.01
    assert network.metadata["note"] == "kept"


def test_int8_costs_little_on_the_test_sets(shared):
    benchmark = Path(__file__).parents[2] / "benchmarks" / "int8.py"
    done = subprocess.run([sys.executable, benchmark], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_onnx_is_given_no_path_with_a_chinese_user_name(tmp_path, monkeypatch):
    (tmp_path / "张三").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "张三"))
    monkeypatch.setenv("PUBLIC", str(tmp_path))
    opened, infer = [], onnx.shape_inference.infer_shapes_path
    monkeypatch.setattr(
        onnx.shape_inference, "infer_shapes_path", lambda *paths: (opened.extend(paths), infer(*paths))
    )
    graph = Graph()
    model = graph.model(graph("Conv", "images", np.ones((2, 3, 1, 1))), {}, 17)
    quantise(model, np.full((1, *SIZE[::-1], 3), 99, np.uint8))
    assert opened and all(path.isascii() for path in opened)
    assert tempfile.gettempdir() == str(tmp_path / "张三")


def test_our_weights_reach_the_npu_with_nothing_left_to_round():
    model = plain(load_to_convert(SHIPPED["gauge"]))
    round_for_npu(model)
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    kernels = [stored[node.input[1]] for node in model.graph.node if node.op_type == "Conv"]
    assert len(kernels) > 10
    for weights in kernels:
        steps = weights / np.abs(weights).max(axis=(1, 2, 3), keepdims=True) * 127
        assert np.abs(steps - steps.round()).max() < 0.01
