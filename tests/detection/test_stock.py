"""Each layout is encoded here from known parts, and must decode to them. benchmarks/peers checks upstream."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from pytest import approx
from scipy.special import logit

from boltseye.detection.network import OnnxNetwork
from boltseye.detection.stock import StockDetector
from boltseye.errors import UserError
from boltseye.pipeline import Pipeline

FRAME = np.zeros((720, 1280, 3), np.uint8)  # into 640x384: halved, then 12 rows down
NAMES = {"names": "{0: 'Bolt', 1: '螺母'}"}
LABELS = {"labels": "Bolt, 螺母"}
ANCHORS = "10,13, 16,30, 33,23, 30,61, 70,35, 59,119, 116,90, 156,198, 373,326"
CELLS = 80 * 48 + 40 * 24 + 20 * 12
BOX = (204.0, 106.0, 80.0, 40.0)  # centre and size in the input; cell (12, 6) of the grid of stride 16
FRAME_BOX = (328, 148, 160, 80)


@pytest.fixture
def model_of(tmp_path):
    def make(outputs, metadata, input_shape=(1, 3, 384, 640)):
        arrays = {name: np.asarray(array, np.float32)[None] for name, array in outputs.items()}
        nodes = [
            helper.make_node("Constant", [], [n], value=numpy_helper.from_array(a)) for n, a in arrays.items()
        ]
        ends = [helper.make_tensor_value_info(name, 1, array.shape) for name, array in arrays.items()]
        graph = helper.make_graph(
            nodes, "stock", [helper.make_tensor_value_info("images", 1, input_shape)], ends
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        helper.set_model_props(model, metadata)
        onnx.save(model, tmp_path / "stock.onnx")
        return tmp_path / "stock.onnx"

    return make


@pytest.fixture
def detect(model_of):
    def run(outputs, metadata, image=FRAME, min_score=0.25, **options):
        network = OnnxNetwork(model_of(outputs, metadata, **options), threads=1)
        return StockDetector(network).detect(image, min_score, 0.45)

    return run


def table(rows, length=CELLS):
    return np.vstack([rows, np.zeros((length - len(rows), len(rows[0])))])


def kinds_of(found):
    return [found.kinds[number].name for number in found.kind_probabilities.argmax(axis=1)]


def v8_grids(sides, channels_last):
    """One bolt, `sides` cells from the middle of its cell."""
    grids = [np.full((384 // stride, 640 // stride, 66), -20.0) for stride in (32, 8, 16)]
    weights = np.maximum(1 - np.abs(np.arange(16) - np.array(sides)[:, None]), 1e-9)
    grids[2][6, 12] = [*np.log(weights).ravel(), logit(0.9), -20]
    return {f"o{n}": grid if channels_last else grid.transpose(2, 0, 1) for n, grid in enumerate(grids)}


def v8_extras(values, channels_last):
    extras = np.zeros((CELLS, len(values)))
    extras[80 * 48 + 6 * 40 + 12] = values
    return extras if channels_last else extras.T


@pytest.mark.parametrize("input_shape", [(1, 3, 384, 640), ("n", 3, "h", "w")])
def test_v5_scores_objectness_times_class_and_suppresses_per_class(detect, input_shape):
    rows = [
        (*BOX, 0.9, 0.9, 0),
        (206, *BOX[1:], 0.8, 0.9, 0),
        (*BOX, 0.9, 0, 0.5),
        (400, 200, 9, 9, 0.4, 0.6, 0),
    ]
    found = detect({"output0": table(rows, 15120)}, NAMES, input_shape=input_shape)
    assert (kinds_of(found), found.oriented) == (["screw", "nut"], False)
    assert found.scores == approx([0.81, 0.45])
    assert found.boxes[0] == approx(FRAME_BOX)
    assert np.isnan(found.headings_deg).all()


@pytest.mark.parametrize("layout", ["nchw", "nhwc", "by anchor", "after sigmoid"])
def test_v5_raw_grids(detect, layout):
    grids = [np.full((384 // stride, 640 // stride, 3, 7), 1e-6) for stride in (16, 32, 8)]
    grids[0][6, 12, 1] = [0.625, 0.5625, (80 / 70) ** 0.5 / 2, (40 / 35) ** 0.5 / 2, 0.9, 0.1, 0.8]
    grids = grids if layout == "after sigmoid" else [logit(grid) for grid in grids]
    flat = [grid.reshape(*grid.shape[:2], -1) for grid in grids]
    laid = {
        "nchw": [g.transpose(2, 0, 1) for g in flat],
        "by anchor": [g.transpose(2, 0, 1, 3) for g in grids],
    }
    found = detect(dict(zip("abc", laid.get(layout, flat), strict=True)), LABELS | {"anchors": ANCHORS})
    assert (kinds_of(found), found.scores, found.boxes[0]) == (
        ["nut"],
        approx([0.72]),
        approx(FRAME_BOX, abs=1e-3),
    )


@pytest.mark.parametrize("channels_last", [False, True])
def test_v8_boxes_raw_and_decoded(detect, channels_last):
    decoded = table([(*BOX, 0.9, 0)])
    raw = v8_grids((2.25, 1.125, 2.75, 1.375), channels_last)
    for outputs in (raw, {"output0": decoded if channels_last else decoded.T}):
        found = detect(outputs, LABELS)
        assert (kinds_of(found), found.boxes[0]) == (["screw"], approx(FRAME_BOX, abs=1e-3))
        assert len(detect(outputs, LABELS, min_score=0.95)) == 0


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize(("name", "angle"), [("Concat", logit(0.75)), ("/model.22/Sigmoid_1", 0.75)])
def test_v8_raw_rotated_box(detect, channels_last, name, angle):
    outputs = v8_grids((2, 1, 3, 1), channels_last) | {name: v8_extras([angle], channels_last)}
    found = detect(outputs, LABELS | {"type": "obb", "model_type": "yolo11"})
    assert found.outlines[0] == approx((400, 200, 160, 64, 90), abs=1e-3)  # half a cell along, which is down


@pytest.mark.parametrize("channels_last", [False, True])
def test_v8_raw_keypoints(detect, channels_last):
    outputs = v8_grids((2, 2, 2, 2), channels_last) | {
        "k": v8_extras([1, -0.5, 5, -0.5, 1, 5], channels_last)
    }
    assert detect(outputs, LABELS | {"type": "pose"}).headings_deg == approx([225])
    assert len(detect(outputs, LABELS | {"type": "pose"}, min_score=0.95)) == 0


def test_rotated_boxes_keep_parallel_screws_and_merge_swapped_sides(detect):
    rows = [
        (10, 100, 100, 12, 0.9, 0, np.pi / 2),
        (30, 100, 100, 12, 0.8, 0, np.pi / 2),
        (10, 100, 12, 100, 0.7, 0, 0),
    ]
    found = detect({"output0": table(rows).T}, NAMES | {"task": "obb"})
    assert found.outlines == approx(np.array([(20, 176, 200, 24, 90), (60, 176, 200, 24, 90)]), abs=1e-3)
    assert found.oriented and np.isnan(found.headings_deg).all()


def test_keypoints_tell_head_from_tip_and_keep_parallel_screws(detect):
    def screw(x, sign, visibility=1):
        return (
            x,
            100,
            79,
            79,
            0.9,
            0,
            x - 35 * sign,
            100 + 35 * sign,
            1,
            x + 35 * sign,
            100 - 35 * sign,
            visibility,
        )

    outputs = {"output0": table([screw(100, 1), screw(120, -1), screw(400, 1, 0.1)]).T}
    metadata = NAMES | {"task": "pose", "kpt_shape": "[2, 3]"}
    found = detect(outputs, metadata)
    assert found.headings_deg == approx([45, 225, np.nan], nan_ok=True)
    assert found.outlines[0, 2:4] == approx((198, 25), abs=1)
    assert detect(outputs, metadata | {"kpt_names": "{0: ['tip', 'head']}"}).headings_deg[:2] == approx(
        [225, 45]
    )


def test_a_model_that_picks_its_own_boxes(detect):
    found = detect({"output0": table([(164, 86, 244, 126, 0.9, 1)], 300)}, NAMES | {"end2end": "True"})
    assert (kinds_of(found), found.boxes[0]) == (["nut"], approx(FRAME_BOX))


def test_two_sizes_of_washer_on_one_spot_are_one_part(detect):
    rows = [(99, 99, 35, 35, 0.9, 0), (99, 99, 45, 45, 0, 0.8)]
    assert kinds_of(detect({"o": table(rows).T}, {"names": "['washer 7mm', 'washer 9mm']"})) == ["washer"]


def test_odd_padding_maps_a_pixel_back_to_itself(detect):
    row = (640, 373 + 533 / 2, 10, 10, 0.9, 0)  # 3775x1571 becomes 1280x533, with 373 rows above it
    image = np.zeros((1571, 3775, 3), np.uint8)
    found = detect({"o": table([row], 33600).T}, NAMES, image, input_shape=(1, 3, 1280, 1280))
    assert found.outlines[0, :2] == approx((3775 / 2, 1571 / 2))


@pytest.mark.parametrize(
    ("outputs", "metadata", "cause"),
    [
        ({"logits": np.zeros(1000)}, {}, r"no layout .* logits \[1, 1000\]"),
        ({"o": np.zeros((38, CELLS)), "masks": np.zeros((32, 96, 160))}, NAMES, r"masks \[1, 32, 96, 160\]"),
        ({"o": np.zeros((15120, 9))}, NAMES, "names 2 classes, but its outputs have room for 4"),
        ({"o": np.zeros((7, CELLS))}, NAMES | {"task": "detect"}, "do not fit"),
        ({"o": np.full((7, CELLS), 0.7)}, {}, "without its metadata"),
        ({"o": np.zeros((6, CELLS))}, {"names": "__import__('os').getcwd()"}, "not a plain list"),
        ({"o": np.zeros((6, CELLS))}, {"names": "[" * 5000}, "not a plain list"),
    ],
)
def test_what_cannot_be_understood_is_refused(detect, outputs, metadata, cause):
    with pytest.raises(UserError, match=cause):
        detect(outputs, metadata)


def test_a_checkpoint_is_refused_unopened_with_the_export_command(tmp_path):
    with pytest.raises(UserError, match=r"yolo export model=.*best\.PT"):
        Pipeline(model=tmp_path / "best.PT")


def test_the_pipeline_takes_a_stock_model(model_of):
    (part,) = Pipeline(model=model_of({"o": table([(*BOX, 0.9, 0)]).T}, NAMES)).detect(FRAME)
    assert (part.kind.family, part.score) == ("screw", approx(0.9))


def echo(path, shape, element_type=1):
    """A model whose output is its input."""
    ends = [[helper.make_tensor_value_info(name, element_type, shape)] for name in ("images", "same")]
    graph = helper.make_graph([helper.make_node("Identity", ["images"], ["same"])], "echo", *ends)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


@pytest.mark.parametrize("batch", [1, 2, 4, "n"])
@pytest.mark.parametrize(("channels", "expected"), [(3, (1, 0.2, 0)), (1, (0.299 + 0.2 * 0.587,))])
def test_any_batch_is_fed_in_colour_or_grey(tmp_path, batch, channels, expected):
    images = np.full((3, 32, 64, 3), (0, 51, 255), np.uint8)
    images[1] = 0
    fed = OnnxNetwork(echo(tmp_path / "a.onnx", (batch, channels, 32, 64))).run(images)["same"]
    assert fed[:, :, 0, 0] == approx(np.outer((1, 0, 1), expected), abs=0.003)


@pytest.mark.parametrize(
    ("shape", "element_type"),
    [((1, 32, 64, 3), 1), ((1, "h", "w", 3), 1), ((1, 4, 32, 64), 1), ((1, 3, 32, 64), 2)],
)
def test_any_other_input_is_refused_with_the_way_to_export(tmp_path, shape, element_type):
    with pytest.raises(UserError, match=r"found tensor.*\n.*yolo export"):
        OnnxNetwork(echo(tmp_path / "a.onnx", shape, element_type))


def test_a_p6_model_of_any_size_is_fed_multiples_of_64(model_of):
    outputs = {"o": table([(*BOX, 0.9, 0)], CELLS + 10 * 6).T}
    network = OnnxNetwork(model_of(outputs, NAMES | {"stride": "64"}, input_shape=(1, 3, "h", "w")))
    detector, run, fed = StockDetector(network), network.run, []
    network.run = lambda images: (fed.append(images.shape), run(images))[1]
    detector.detect(np.zeros((480, 640, 3), np.uint8), 0.5, 0.5)
    assert fed == [(1, 512, 640, 3)]
