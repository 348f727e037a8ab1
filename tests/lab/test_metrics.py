import math
from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy import stats

from boltseye.datasets.samples import Label
from boltseye.lab.comparison import Comparison
from boltseye.lab.evaluation import Evaluation
from boltseye.lab.intervals import bootstrap, jackknife
from boltseye.lab.matching import PictureOutcome, coarse_families
from boltseye.lab.metrics import METRICS, Metric, Outcomes
from boltseye.parts.kinds import FIRST_CUSTOM_ID, KIND_BY_NAME, KINDS, Kind
from boltseye.scene import Part

MEAN = Metric("mean", np.mean, -math.inf)


def label(name, x=0, **more):
    return Label(name, KIND_BY_NAME[name], (x, 0, 20, 20), **more)


def part(name, x=0, score=0.9, **more):
    return Part(KIND_BY_NAME[name], score, (x, 0, 20, 20), (x + 10, 10, 20, 20, 0), **more)


def figures(labels, parts):
    families = coarse_families([one.kind for one in labels])
    outcomes = Outcomes([PictureOutcome("a", tuple(labels), tuple(parts), 0.5, families)])
    return {name: metric.measure(outcomes) for name, metric in METRICS.items()}


def random_outcome(rng, most):
    """Crowded, with doubles, wrong classes, tied scores and regions to ignore."""
    boxes = np.hstack([rng.uniform(0, 150, (most, 2)), rng.uniform(15, 60, (most, 2))])[: rng.integers(most)]
    labels = [Label("", KINDS[rng.integers(3)], tuple(box), ignore=rng.random() < 0.1) for box in boxes]
    parts = [
        Part(
            one.kind if rng.random() < 0.8 else KINDS[rng.integers(4)],
            round(rng.random(), 2),
            tuple(np.abs(one.box + rng.normal(0, rng.choice([0.5, 3, 8]), 4))),
            (0, 0, 1, 1, 0),
        )
        for one in labels
        for _ in range(rng.integers(3))
    ]
    return PictureOutcome("", tuple(labels), tuple(sorted(parts, key=lambda one: -one.score)), 0.5)


@pytest.mark.parametrize(("seed", "pictures", "most"), [(0, 20, 15), (1, 20, 4), (3, 2, 500)])
def test_upright_map_is_that_of_pycocotools(seed, pictures, most):
    rng = np.random.default_rng(seed)
    outcomes = Outcomes(random_outcome(rng, most) for _ in range(pictures))
    labels = [(image, one) for image, outcome in enumerate(outcomes) for one in outcome.labels]
    truth = COCO()
    truth.dataset = {
        "images": [{"id": image} for image in range(pictures)],
        "categories": [{"id": kind.id} for kind in KINDS],
        "annotations": [
            {
                "id": n,
                "image_id": image,
                "category_id": x.kind.id,
                "bbox": list(x.box),
                "area": 1,
                "iscrowd": x.ignore,
            }
            for n, (image, x) in enumerate(labels, 1)
        ],
    }
    truth.createIndex()
    found = [
        {"image_id": image, "category_id": one.kind.id, "bbox": list(one.box), "score": one.score}
        for image, outcome in enumerate(outcomes)
        for one in outcome.candidates
    ]
    theirs = COCOeval(truth, truth.loadRes(found), "bbox")
    theirs.params.areaRng, theirs.params.areaRngLbl = theirs.params.areaRng[:1], ["all"]
    theirs.evaluate()
    theirs.accumulate()
    theirs.summarize()
    assert 0.02 < theirs.stats[0] < theirs.stats[1] < 0.9
    ours = [METRICS[name].measure(outcomes) for name in ("map50_95", "map50")]
    assert ours == pytest.approx(theirs.stats[:2], abs=1e-9)


def test_rotated_map_tells_crossed_screws_apart():
    truth = label("hex_bolt", outline=(10, 10, 26, 4, 45))
    along, across = (replace(part("hex_bolt"), outline=(10, 10, 26, 4, angle)) for angle in (225, 135))
    assert figures([truth], [along])["map50_95_rotated"] == 1
    crossed = figures([truth], [across])
    assert (crossed["map50"], crossed["map50_rotated"]) == (1, 0)
    assert math.isnan(figures([label("hex_bolt")], [along])["map50_rotated"])


def test_counts_and_confusion():
    labels = (
        label("hex_nut"),
        label("hex_bolt", 50),
        label("hex_nut", 100),
        label("hex_nut", 200, ignore=True),
    )
    parts = part("hex_nut"), part("hex_nut", 1), part("lock_nut", 50), part("hex_bolt", 200)
    parts += (part("hex_nut", 100, score=0.2),)
    found = figures(labels, parts)
    assert [found[name] for name in ("precision", "recall", "found", "false_per_picture")] == [
        1 / 3,
        1 / 3,
        2 / 3,
        1,
    ]
    names, counts = Evaluation(None, Outcomes([PictureOutcome("a", labels, parts, 0.5)])).confusion
    assert names == ["hex_bolt", "hex_nut", "lock_nut", "(nothing)"]
    assert counts.tolist() == [[0, 0, 1, 0], [0, 1, 0, 1], [0, 0, 0, 0], [0, 1, 0, 0]]


def test_a_label_that_gives_only_the_family_takes_any_kind_of_it():
    assert figures([label("nut")], [part("lock_nut")])["map50"] == 1
    assert figures([label("nut")], [part("flat_washer")])["recall"] == 0


@pytest.mark.parametrize(
    ("name", "true_deg", "found_deg", "expected"),
    [
        ("hex_nut", 1, 59, {"nut_p50_deg": 2}),
        ("square_nut", 1, 59, {"nut_p50_deg": 32}),
        ("hex_bolt", 359, 1, {"screw_p50_deg": 2, "flipped": 0}),
        ("hex_bolt", 30, 210, {"screw_p50_deg": 180, "flipped": 1}),
        ("hex_bolt", 0, None, {"no_heading": 1}),
    ],
)
def test_heading_errors_allow_for_symmetry(name, true_deg, found_deg, expected):
    found = figures([label(name, heading_deg=true_deg)], [part(name, image_heading_deg=found_deg)])
    assert {key: found[key] for key in expected} == expected


def test_millimetres_and_sizes():
    labels = [label("flat_washer", 50 * at, x_mm=0, y_mm=0, size="M4") for at in range(4)]
    poses = [(0.1, "M4"), (0.5, "M4"), (0.1, "M5"), (0.1, None)]
    found = figures(
        labels, [part("flat_washer", 50 * n, x_mm=x, y_mm=0, size=s) for n, (x, s) in enumerate(poses)]
    )
    names = "position_p50_mm", "right_size", "wrong_size", "spot_on"
    assert [found[name] for name in names] == [0.1, 0.5, 0.25, 0.25]


def test_nothing_labelled_and_nothing_found():
    assert {name for name, value in figures([], []).items() if not math.isnan(value)} == {"false_per_picture"}


def test_the_jackknife_of_a_mean_is_students_interval():
    values = np.random.default_rng(0).normal(size=5)
    expected = stats.t.interval(0.95, 4, values.mean(), stats.sem(values))
    assert jackknife(values[:, None], list, MEAN)[1:] == pytest.approx(expected)
    assert math.isnan(jackknife([[1.0]], list, MEAN).low)


def test_intervals_cover_the_truth_as_often_as_they_say():
    rng, pooled = np.random.default_rng(0), Metric("", lambda pictures: sum(pictures) / len(pictures), -9)
    covered = []
    for _ in range(150):
        pictures = rng.normal(size=40).tolist()
        both = (
            bootstrap(pictures, list, {"": pooled}, 100)[""],
            jackknife([[x] for x in pictures], list, pooled),
        )
        covered.append([one.low < 0 < one.high for one in both])
    assert all(0.87 < share < 0.99 for share in np.mean(covered, axis=0))


def test_a_paired_difference_is_sure_where_the_models_own_intervals_overlap():
    labels = tuple(label("hex_nut", 30 * number) for number in range(20))
    found_counts = np.random.default_rng(0).integers(19, size=30)

    def model(extra):
        found = (tuple(part("hex_nut", 30 * n) for n in range(count + extra)) for count in found_counts)
        return Evaluation(None, Outcomes(PictureOutcome("", labels, parts, 0.5) for parts in found))

    worse, better = model(0), model(1)
    assert worse.estimates["recall"].high > better.estimates["recall"].low
    assert Comparison(("a", "b"), worse, better).differences["recall"] == pytest.approx((0.05, 0.05, 0.05))


def test_a_bare_family_is_neither_the_right_kind_nor_a_wrong_one():
    labels = [label("hex_nut", x) for x in (0, 30, 60, 90, 120)] + [label("screw", 150)]
    parts = [
        part("hex_nut"),
        part("hex_nut", 30),
        part("nut", 60),
        part("lock_nut", 90),
        part("hex_bolt", 150),
    ]
    found = figures(labels, parts)
    assert (found["right_kind"], found["wrong_kind"]) == (2 / 5, 1 / 4)
    assert math.isnan(figures([label("nut")], [part("hex_nut")])["right_kind"])


def test_a_class_of_the_users_own_has_no_kind_to_be_right_or_wrong():
    own = Kind(FIRST_CUSTOM_ID, "Thumb Screw", "screw", 180)
    found = figures(
        [Label(own.name, own, (0, 0, 20, 20))],
        [replace(part("screw"), kind=replace(own, name="thumb screw"))],
    )
    assert found["f1"] == 1 and math.isnan(found["wrong_kind"])
