"""Pipeline.step with the shipped networks, on rendered frames."""

import math
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from boltseye.datasets.rendering.renderer import Placement
from boltseye.detection.detections import Detections
from boltseye.errors import UserError
from boltseye.metrology.calibration import Calibration
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import KINDS
from boltseye.pipeline import Pipeline, Settings
from boltseye.scene import Part
from boltseye.simulation.filming import Film
from boltseye.simulation.optics import CAMERA, Shot
from boltseye.tracking.tracker import Tracker

find = Catalogue.standard().find
PARTS = [
    Placement(find("socket_cap_screw", "M4", 16), 30, 12, 20),
    Placement(find("hex_nut", "M5"), 50, 50, 10),
    Placement(find("flat_washer", "M5"), 30, 90),
]


@pytest.fixture(scope="module")
def film():
    return Film(CAMERA, np.random.default_rng(0))


def test_a_rendered_belt_is_followed_through_a_rolling_shutter(film):
    pipeline = Pipeline(Calibration(CAMERA), settings=Settings(readout_ms=30, threads=1))
    for frame in range(14):
        truth = [replace(one, x_mm=one.x_mm + 80 * frame / 10) for one in PARTS]
        scene = pipeline.step(film.expose(Shot(truth, None, 80, 30)), frame / 10)
    assert {part.track_id for part in scene.parts} == {1, 2, 3} and not scene.in_pixels
    for part, placement in zip(sorted(scene.parts, key=lambda part: part.y_mm), truth, strict=True):
        assert part.pickable and part.kind.family == placement.spec.kind.family
        assert math.dist((part.x_mm, part.y_mm), (placement.x_mm, placement.y_mm)) < 0.6
        assert part.velocity == pytest.approx((80, 0), abs=1)
    assert list(scene.stage_ms) == ["detector", "decode", "gauge", "measure", "track"]
    assert min(scene.stage_ms.values()) >= 0 and scene.stage_ms["detector"] > 0


def test_tracks_end_with_their_stream_and_ids_are_not_used_again(film):
    pipeline, image = Pipeline(settings=Settings(threads=1)), film.expose(Shot(PARTS))

    def ids(image, time_s):
        scene = pipeline.step(image, time_s)
        assert scene.in_pixels and scene.time_s == time_s
        return {part.track_id for part in scene.parts}

    assert ids(image, 5) | ids(image, 5) | ids(image, 6) == {1, 2, 3}
    pipeline.reset()
    assert ids(image, 7) | ids(image, 7.2) == {4, 5, 6}
    assert ids(image, 0) | ids(image, 0.2) == {7, 8, 9}  # a video that starts over
    assert min(ids(image[:, :800], 1) | ids(image[:, :800], 1.2)) == 10  # another size of picture
    with pytest.raises(UserError, match="time"):
        pipeline.step(image, math.nan)


class Nonsense:
    """Answers at random, as a model does that is shown something else altogether."""

    calibration = None

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def detections(self):
        count = self.rng.integers(8)
        outlines = self.rng.uniform((0, 0, 0.5, 0.5, -180), (160, 90, 40, 20, 180), (count, 5))
        boxes = np.hstack([outlines[:, :2] - outlines[:, 2:4] / 2, outlines[:, 2:4]])
        headings_deg = np.where(self.rng.random(count) < 0.3, np.nan, outlines[:, 4])
        return Detections(
            KINDS, np.ones(count), self.rng.dirichlet(np.ones(10), count), boxes, outlines, headings_deg
        )

    def rough_positions(self, detections):
        return detections.outlines[:, :2]

    def measure(self, image, detections):
        rows = zip(detections.boxes.tolist(), detections.outlines.tolist(), strict=True)
        return [
            Part(KINDS[self.rng.integers(10)], self.rng.random(), tuple(box), tuple(row)) for box, row in rows
        ]


@pytest.mark.filterwarnings("error")
def test_nonsense_breaks_nothing_and_memory_stays_flat():
    nonsense, image = Nonsense(), np.zeros((90, 160, 3), np.uint8)
    tracker, held, time_s = Tracker(nonsense, {}, (160, 90)), [], 0.0
    tracemalloc.start()
    for frame in range(600):
        time_s += nonsense.rng.choice([0, 0.03, 0.1, 0.1, 1, 100], p=[0.1, 0.3, 0.3, 0.2, 0.09, 0.01])
        parts = tracker.update(image, time_s, nonsense.detections(), Settings()).parts
        assert len({part.track_id for part in parts}) == len(parts) and len(tracker) < 100
        assert all(math.isfinite(sum(part.outline) + sum(part.velocity)) for part in parts)
        if frame % 300 == 299:
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 100_000
