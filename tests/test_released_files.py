"""What users stored with release 0.1.0 (903c50d) opens whole.

That release wrote everything in released/, or read it where it is a file that people type. The expected
values are those that it gave. Never write these files again with a later release.
"""

import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from boltseye import Calibration
from boltseye.datasets.reading import read_dataset
from boltseye.device.config import Config, find_calibration
from boltseye.diagnostics.replay import replay
from boltseye.lab.running import run_study
from boltseye.lab.study import Study
from boltseye.lab.trials import load_trial
from boltseye.link.bin_table import load_bins
from boltseye.live.store import Store
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import KIND_BY_NAME, KINDS

RELEASED = Path(__file__).with_name("released")


def holds(new, old):
    """Whether every value of `old` is still in `new`, which may have more."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_taught_calibration_gives_the_same_millimetres_and_is_saved_whole():
    calibration = Calibration.load(RELEASED / "calibration.json")
    on_plane_mm = calibration.camera.to_plane((100, 600), 2)
    assert calibration.to_machine(on_plane_mm) == pytest.approx((0.50183139, 147.08750458), abs=1e-5)
    assert calibration.sigma_mm_at([(100, 600)]) == pytest.approx([0.01625942])
    assert calibration.taught and calibration.covers([(0, 0), (1279, 719)]).all()
    stored = json.loads((RELEASED / "calibration.json").read_text())
    assert stored.pop("version") == 1
    assert holds(json.loads(calibration.to_json()), stored)


def test_bundling_the_same_calibration_again_does_not_undo_a_later_one(tmp_path):
    store, bundled = Store(tmp_path / "camera"), tmp_path / "calibration.json"
    shutil.copyfile(RELEASED / "calibration.json", bundled)
    store.save_calibration(replace(find_calibration(store, bundled, (1280, 720)), plane_sigma_mm=7))
    Calibration.load(bundled).save(bundled)
    assert find_calibration(store, bundled, (1280, 720)).plane_sigma_mm == 7


def test_a_parts_file():
    catalogue = Catalogue.load(RELEASED / "parts.toml")
    screws = {(spec.kind.name, spec.size, spec.length_mm) for spec in catalogue.specs if spec.length_mm}
    assert screws == {
        ("socket_cap_screw", "M3", 10),
        ("hex_bolt", "M4", 12),
        ("pan_head_screw", "M3", 7),
        ("pan_head_screw", "M3", 9),
    }
    assert {spec.size for spec in catalogue.specs if spec.kind.family == "nut"} == {"M3"}
    assert catalogue.find("pan_head_screw", "M3", 7).width_mm == 6.8
    washers = {(spec.size, spec.width_mm, spec.height_mm, spec.diameter_mm) for spec in catalogue.specs}
    assert {("M4", 12, 1, 4.3), ("M5", 15, 1.2, 5.3), ("M3", 7, 0.5, 3.2)} <= washers


def test_a_bin_table():
    names = {kind.id: name for name, kind in KIND_BY_NAME.items()}
    rules = load_bins(RELEASED / "bins.toml", KINDS).rules
    assert [(rule.bin, names[rule.kind_id], rule.size, rule.length_mm) for rule in rules] == [
        (3, "hex_bolt", "M4", 12),
        (1, "hex_nut", "M3", None),
        (3, "pan_head_screw", "M2.5", None),
        (2, "nut", None, None),
    ]


def test_the_cameras_settings():
    stored = json.loads((RELEASED / "settings.json").read_text())
    assert stored.pop("version") == 1 and len(stored) == 15
    assert holds(asdict(Config.load(RELEASED / "settings.json")), stored)


def test_a_recording_replays_with_its_frames_bytes_and_times():
    again = replay(RELEASED / "recording")
    assert (again.frames, again.records) == (5, 5)
    assert again.recorded_ms["gauge"][:2] == pytest.approx([1.959, 0], abs=0.001)


def test_a_study_file():
    study = Study.load(RELEASED / "studies/scenes.toml")
    assert (study.title, study.seeds, list(study.metrics)) == ("阈值", (3,), ["precision", "recall"])
    settings = [condition.settings for condition in study.conditions]
    assert [(one["min_score"], one["parts"], one["noise"]) for one in settings] == [(0.3, 2, 6), (0.7, 2, 6)]


@pytest.mark.parametrize("trial", ["scenes", "rig"])
def test_a_studys_trials(trial):
    files = list((RELEASED / "studies" / trial / "trials").iterdir())
    assert files
    for file in files:
        (stored,) = json.loads(file.read_text())
        assert holds(asdict(load_trial(trial).revive(json.loads(file.read_text())[0])), stored)


def test_a_study_goes_on_in_its_folder_and_keeps_the_old_trials(tmp_path):
    folder = shutil.copytree(RELEASED / "studies/rig", tmp_path / "results")
    before = {file: file.read_bytes() for file in (folder / "trials").iterdir()}
    results = run_study(Study.load(RELEASED / "studies/rig.toml"), folder)
    assert (len(results.observations), results.errors) == (1, {})
    assert all(file.read_bytes() == content for file, content in before.items())


@pytest.mark.parametrize("written_as", ["yolo", "coco", "labelme"])
@pytest.mark.parametrize("with_truth", [True, False])
def test_a_dataset(tmp_path, written_as, with_truth):
    ignored = None if with_truth else shutil.ignore_patterns("truth.jsonl")
    folder = shutil.copytree(RELEASED / "datasets" / written_as, tmp_path / "data", ignore=ignored)
    clip, bolt = read_dataset(folder).whole().labels
    assert (clip.name, bolt.kind.name) == ("夹子", "hex_bolt")
    assert (*bolt.box, bolt.heading_deg) == pytest.approx((26, 4, 8, 24, 270), abs=0.01)
    if with_truth or written_as != "labelme":
        assert clip.kind.period_deg == 180
    if with_truth:
        assert (bolt.x_mm, bolt.plane_heading_deg, bolt.size, bolt.length_mm) == (1.5, 265, "M3", 8)
        assert bolt.score == 0.75
