"""The figures that the docs state, as floors, with a few parts to spare for another processor."""

import subprocess
import sys

import pytest

PHOTOS = {
    "mvtec": "f1>=0.90 flipped<=0.03 heading_p50_deg<=1.5",
    "amv": "f1>=0.95",
    "table": "f1>=0.70",
    "empty": "false_per_photo<=0.2",
}
RIG = (
    "recall>=0.985 precision>=0.99 kind>=0.97 size>=0.945 wrong_size<=0.015 position_p95_mm<=0.38 "
    "screw_p95_deg<=1.15 nut_p95_deg<=2.0 flipped<=0.005 spot_on>=0.84"
)


def assert_scores(shared, folder, records, requirements):
    command = [sys.executable, shared / "score.py", folder, *requirements.split()]
    scored = subprocess.run(command, input=records, capture_output=True, text=True)
    assert scored.returncode == 0, scored.stdout + scored.stderr


@pytest.mark.parametrize("name", PHOTOS)
def test_real_photos(boltseye, shared, name):
    folder = shared / "photos" / name
    assert_scores(shared, folder, boltseye("detect", folder / "images", "--json").stdout, PHOTOS[name])


def test_path_traced_rig(boltseye, shared, tmp_path):
    rig, calibration = shared / "rig", tmp_path / "rig.json"
    boltseye("calibrate", rig / "board", "--plane", rig / "plane.jpg", "-o", calibration)
    assert_scores(
        shared, rig, boltseye("detect", rig / "scenes", "--calibration", calibration, "--json").stdout, RIG
    )
