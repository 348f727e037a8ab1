import json
import math
from dataclasses import asdict, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from boltseye.diagnostics import reference
from boltseye.errors import UserError
from boltseye.images import read_image
from boltseye.lab.evaluation import candidates
from boltseye.lab.matching import PictureOutcome
from boltseye.lab.simpler import simpler_poses
from boltseye.lab.study import Study
from boltseye.lab.trials import load_trial, rig, scenes, training
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.parts.kinds import KINDS
from boltseye.pipeline import Pipeline, Settings
from boltseye.scene import Part
from boltseye.simulation.options import RigOptions

SHIPPED = sorted(Path(__file__).parents[2].glob("studies/*.toml"))


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_every_condition_of_a_shipped_study_can_be_set_up(path, tmp_path):
    study = Study.load(path, {"data": str(tmp_path)} if "training" in path.name else {})
    setups = [load_trial(study.trial).setup(**condition.settings) for condition in study.conditions]
    assert len(setups) >= 3 and study.question


def test_a_scene_is_found_where_its_truth_says_and_survives_storage():
    (outcome,) = scenes.run(scenes.ScenesSetup(parts=8), seed=1)
    assert len(outcome.wanted) == 8 and len(outcome.pairs) >= 6
    assert np.median([pair.position_mm for pair in outcome.pairs]) < 0.6
    revived = scenes.revive(json.loads(json.dumps(asdict(outcome))))
    assert isinstance(revived, PictureOutcome) and vars(revived).items() <= vars(outcome).items()


def test_parts_that_do_not_fit_are_an_error_and_not_a_thinner_crowd():
    with pytest.raises(UserError, match="of 30 parts fit"):
        scenes.run(scenes.ScenesSetup(parts=30, camera_height_mm=50), seed=0)


def test_the_candidates_begin_with_what_detect_reports():
    pipeline, image = Pipeline(settings=Settings(threads=1)), read_image(reference.PICTURE)
    found = [part.score for part in candidates(pipeline, image) if part.score >= Settings.min_score]
    assert found and found == pytest.approx([part.score for part in pipeline.detect(image)], abs=1e-4)


@pytest.mark.parametrize(
    ("k1", "lens", "height", "low_mm", "high_mm"),
    [
        (-0.1, True, True, 0, 1e-3),
        (0, False, True, 0, 1e-3),
        (-0.1, False, True, 0.1, 2),
        (0, True, False, 1.69, 1.70),
    ],
)
def test_each_simpler_method_makes_its_own_error(k1, lens, height, low_mm, high_mm):
    """A point 5 mm high and 100 mm off the axis of a camera 300 mm up seems 1.695 mm further out."""
    camera = Camera.looking_at((1280, 720), 1100, 300, distortion=(k1, 0, 0, 0, 0))
    seen = Part(KINDS[0], 1, (0, 0, 1, 1), (*camera.project((100, 0, 5)) + 0.5, 9, 9, 0), 90, height_mm=5)
    pipeline = SimpleNamespace(calibration=Calibration(camera))
    (placed,) = simpler_poses(pipeline, None, [seen], lens, height, second_look=True)
    assert low_mm <= math.hypot(placed.x_mm - 100, placed.y_mm) <= high_mm
    assert placed.heading_deg == pytest.approx(90, abs=0.1)


def test_a_dead_line_sorts_nothing():
    setup = RigOptions(parts=1, belt_mm_per_s=60, frames_per_s=10, perception="ideal")
    runs = [rig.run(one, seed=0) for one in (setup, replace(setup, bit_error_rate=0.2))]
    assert [rig.METRICS["sorted"].measure(run) for run in runs] == [1, 0]


def test_training_is_scored_on_photos_that_it_never_saw(shared, monkeypatch):
    from boltseye.detection.model_format import SHIPPED
    from boltseye.training.recipe import Recipe

    seen = []

    def train(recipe, folder):
        assert recipe.from_scratch
        seen.extend(photo.path.name for photo in recipe._photos()[0])
        return SHIPPED["detector"]

    monkeypatch.setattr(Recipe, "run", train)
    outcomes = training.run(training.TrainingSetup(data=shared / "photos/mvtec", test_pictures=2), seed=0)
    held_out = {one.name.removeprefix("real/") for one in outcomes if one.name.startswith("real/")}
    assert len(held_out) == 2 and len(seen) == 8 and not held_out & set(seen)
    assert training.TRIAL.metrics["real_map50"].measure(outcomes) > 0.2
