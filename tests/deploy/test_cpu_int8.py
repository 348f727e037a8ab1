"""The networks in int8, which `Pipeline()` runs."""

import numpy as np
import onnx
import pytest

from boltseye.deploy.rounding import rounded
from boltseye.detection.letterbox import Letterbox
from boltseye.detection.model_format import SHIPPED, SHIPPED_INT8
from boltseye.detection.network import OnnxNetwork, fingerprint_of, origin_of
from boltseye.diagnostics import reference
from boltseye.images import read_image
from boltseye.pipeline import Pipeline


@pytest.mark.parametrize("role", SHIPPED)
def test_they_were_made_from_todays_weights(role):
    made_from = origin_of(OnnxNetwork(SHIPPED_INT8[role], 1))
    assert made_from == fingerprint_of(OnnxNetwork(SHIPPED[role], 1)), "run scripts/quantise_shipped.py"


@pytest.mark.parametrize("role", SHIPPED)
def test_no_processor_can_overflow_with_their_weights(role):
    """Without VNNI, two products of a byte and a weight are added in 16 bits."""
    tensors = onnx.load(SHIPPED_INT8[role]).graph.initializer
    weights = [onnx.numpy_helper.to_array(one) for one in tensors if one.data_type == onnx.TensorProto.INT8]
    assert 0 < 2 * 255 * max(np.abs(one.astype(int)).max() for one in weights) < 2**15


def test_the_default_detector_answers_as_the_one_in_floats():
    picture = Letterbox.fit((1280, 720), None).apply(read_image(reference.PICTURE))[None]
    default = Pipeline().networks[0]
    exact, rounded = OnnxNetwork(SHIPPED["detector"], 1).run(picture), default.run(picture)
    on_parts = exact["score"][0, 0] > 0
    assert default.name == str(SHIPPED_INT8["detector"]) and on_parts.sum() >= len(reference.PARTS)
    for name in ("offset", "size", "heading"):
        assert np.abs(exact[name] - rounded[name])[0][:, on_parts].mean() < 0.06


def test_rounded_weights_lie_on_their_steps_and_keep_their_sums():
    weights = np.random.default_rng(0).normal(0, 1, (8, 16, 3, 3)).astype(np.float32)
    step = np.abs(weights).max(axis=(1, 2, 3), keepdims=True) / 64
    whole = rounded(weights, 64) / step
    errors = whole - weights / step
    assert whole == pytest.approx(whole.round(), abs=1e-3) and np.abs(whole).max() == pytest.approx(64)
    assert np.abs(errors.sum(axis=(1, 2, 3))).max() <= 0.501 and errors.std() < 0.35
