"""Rounding a network's weights so that their errors cancel.

Neighbouring inputs are alike, so a kernel's error is mostly the sum of its weights' errors. Rounding each
weight to the nearest step lets that sum grow. The idea is that of SQuant (Guo and others, 2022).
"""

import numpy as np
import onnx
from onnx import numpy_helper


def round_convolutions(model: onnx.ModelProto, steps: int, spared: tuple[str, ...] = ()) -> None:
    """In place, but not in layers whose names begin with one of `spared`."""
    convolutions = [node for node in model.graph.node if node.op_type == "Conv"]
    names = {node.input[1] for node in convolutions if not node.name.startswith(spared)}
    for stored in model.graph.initializer:
        if stored.name in names:
            weights = rounded(numpy_helper.to_array(stored), steps)
            stored.CopyFrom(numpy_helper.from_array(weights, stored.name))


def rounded(weights: np.ndarray, steps: int) -> np.ndarray:
    """`weights` are (outputs, inputs, height, width). Each output's largest is `steps` steps from zero."""
    step = np.abs(weights).max(axis=(1, 2, 3), keepdims=True) / steps + np.finfo(np.float32).tiny
    exact = weights / step
    whole = exact.round()
    for group_size in (weights[0, 0].size, weights[0].size):  # each kernel, then each output channel
        whole = _keeping_sums(whole.reshape(-1, group_size), exact.reshape(-1, group_size))
    return whole.reshape(weights.shape) * step


def _keeping_sums(whole: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """In each row, the weights that were nearest to a tie go the other way, until the row's sum is right."""
    errors = exact - whole
    lacking = errors.sum(axis=1, keepdims=True).round()
    direction = np.sign(lacking)
    ranks = np.argsort(-errors * direction, axis=1).argsort(axis=1)
    return whole + direction * (ranks < np.abs(lacking))
