import numpy as np
import onnx
import pytest
from small_yolos import ANCHORS, SIZE, anchor_free, classic

from boltseye.deploy.npu_checks import check_operators, check_ranges
from boltseye.deploy.plain_onnx import plain, shapes_of
from boltseye.deploy.stock_cut import cut_at_heads
from boltseye.detection.network import OnnxNetwork
from boltseye.detection.stock import StockDetector

PICTURE = np.random.default_rng(1).integers(0, 256, (*SIZE[::-1], 3), np.uint8)
MODELS = {
    "v5": (classic, [(1, 21, 12, 16), (1, 21, 6, 8), (1, 21, 3, 4)]),
    "v8": (anchor_free, [(1, 66, 12, 16), (1, 66, 6, 8), (1, 66, 3, 4)]),
    "as many classes as box channels": (
        lambda: anchor_free([f"thing {number}" for number in range(64)]),
        [(1, 128, 12, 16), (1, 128, 6, 8), (1, 128, 3, 4)],
    ),
    "one class and one angle": (
        lambda: anchor_free(["螺栓"], "obb"),
        [(1, 65, 12, 16), (1, 65, 6, 8), (1, 65, 3, 4), (1, 1, 252)],
    ),
}


def network_of(model, path):
    onnx.save(model, path)
    return OnnxNetwork(path, 1)


def cut(model):
    return cut_at_heads(plain(model, SIZE), SIZE)


@pytest.mark.parametrize(("make", "shapes"), MODELS.values(), ids=MODELS)
def test_the_cut_finds_what_the_whole_model_finds(make, shapes, tmp_path):
    whole, heads = make(), cut(make())
    check_operators(heads)
    onnx.checker.check_model(heads, full_check=True)
    assert [shapes_of(heads)[output.name] for output in heads.graph.output] == shapes
    theirs, ours = (
        StockDetector(network_of(model, tmp_path / "m.onnx")).detect(PICTURE, 0.3, 1.0)
        for model in (whole, heads)
    )
    assert len(theirs) > 10 and ours.kinds == theirs.kinds
    assert np.sort(ours.outlines, axis=0) == pytest.approx(np.sort(theirs.outlines, axis=0), abs=0.01)


def test_trained_anchors_and_awkward_names_survive():
    metadata = {entry.key: entry.value for entry in cut(classic(["bolt, long", "nut\n"])).metadata_props}
    assert np.array(metadata["anchors"].split(","), float) == pytest.approx(ANCHORS.ravel())
    assert metadata["labels"] == "bolt long,nut"


def test_a_model_that_decodes_otherwise_is_refused():
    with pytest.raises(ValueError, match="not the heads of"):
        cut(anchor_free(zoom=1.1))


def test_a_model_that_picks_its_own_boxes_is_refused():
    with pytest.raises(ValueError, match="YOLO26"):
        cut(anchor_free(end2end="True"))


def test_operators_that_the_chip_lacks_are_named():
    with pytest.raises(ValueError, match=r"has no Cos, Neg$"):
        check_operators(anchor_free(task="obb"))
    padded = classic()
    padded.graph.node[0].attribute.append(onnx.helper.make_attribute("auto_pad", "SAME_UPPER"))
    with pytest.raises(ValueError, match="Conv with auto_pad=SAME_UPPER"):
        check_operators(padded)


def test_scores_may_not_share_an_output_with_coordinates(tmp_path):
    with pytest.raises(ValueError, match=r"steps of 2\.5"):
        check_ranges({"boxes": np.array([[640, 0.9]])})
    check_ranges({"boxes": np.array([[640.0]]), "scores": np.array([[0.9]])})
    with pytest.raises(ValueError, match="wipe out"):
        check_ranges(network_of(anchor_free(), tmp_path / "m.onnx").run(PICTURE[None]))
    check_ranges(network_of(cut(anchor_free()), tmp_path / "m.onnx").run(PICTURE[None]))
