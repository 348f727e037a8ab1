"""The figures that the docs state, as floors, with a few parts to spare for another processor."""

import json
import math
import re
import subprocess
import sys
from pathlib import Path

import pytest
from qemu_board import QemuBoard, receiver_elf

PHOTOS = {
    "mvtec": "f1>=0.96 kind>=0.93 wrong_kind<=0.02 flipped<=0.02 heading_p50_deg<=0.8",
    "amv": "f1>=0.97 kind>=0.96 wrong_kind<=0.02",
    "backlit": "f1>=0.98 kind>=0.97 wrong_kind<=0.02",
    "table": "f1>=0.87 kind>=0.75 wrong_kind<=0.03",
    "empty": "false_per_photo<=0.1",
    "tools": "false_per_photo<=0.7",
}
RIG = (
    "recall>=0.99 precision>=0.99 kind>=0.97 size>=0.95 wrong_size<=0.01 position_p95_mm<=0.28 "
    "screw_p95_deg<=1.0 nut_p95_deg<=2.0 flipped<=0.005 spot_on>=0.89"
)


def assert_scores(shared, folder, records, requirements):
    command = [sys.executable, shared / "score.py", folder, *requirements.split()]
    scored = subprocess.run(command, input=records, capture_output=True, text=True)
    print(scored.stdout)
    assert scored.returncode == 0, scored.stdout + scored.stderr


@pytest.fixture(scope="module")
def detected(boltseye, shared):
    records = {}

    def of(name):
        if name not in records:
            records[name] = boltseye("detect", shared / "photos" / name / "images", "--json").stdout
        return records[name]

    return of


@pytest.mark.parametrize("name", PHOTOS)
def test_real_photos(detected, shared, name):
    assert_scores(shared, shared / "photos" / name, detected(name), PHOTOS[name])


def test_eval_gives_the_figures_of_an_independent_scorer(boltseye, detected, shared, tmp_path):
    folder = shared / "photos" / "mvtec"
    ours = json.loads(
        boltseye("eval", folder, "--iou", 0.4, "--by-family", "--json", "-o", tmp_path / "e").stdout
    )
    names = {"f1": "f1", "kind": "right_kind", "wrong_kind": "wrong_kind"}
    bounds = [
        f"{theirs}>={ours[name] - 1e-6} {theirs}<={ours[name] + 1e-6}" for theirs, name in names.items()
    ]
    assert_scores(shared, folder, detected("mvtec"), " ".join(bounds))


@pytest.mark.parametrize(("case", "floor"), [("mvtec", 0.88), ("belt", 0.85)])
def test_learn_labels_real_parts_from_a_few_examples(shared, case, floor):
    benchmark = Path(__file__).parents[1] / "benchmarks" / "learning.py"
    printed = subprocess.check_output([sys.executable, benchmark, shared, "--only", case], text=True)
    figures = {name: float(value) for name, value in re.findall(r"(\w+) ([\d.]+);", printed)}
    assert figures["right"] * figures["found"] / figures["parts"] >= floor


def test_path_traced_rig(boltseye, shared, tmp_path):
    rig, calibration = shared / "rig", tmp_path / "rig.json"
    boltseye("calibrate", rig / "board", "--plane", rig / "plane.jpg", "-o", calibration)
    assert_scores(
        shared, rig, boltseye("detect", rig / "scenes", "--calibration", calibration, "--json").stdout, RIG
    )


@pytest.mark.parametrize("name", ["mvtec"])  # backlit passes too, but takes a minute
def test_real_photos_arrive_in_the_stm32_with_their_kinds(boltseye, detected, shared, tmp_path, name):
    """The wire carries no boxes, so a part that arrived borrows the box that `detect` gives at its place."""
    folder = shared / "photos" / name
    with QemuBoard(receiver_elf(), tmp_path) as board:
        boltseye("run", "--source", folder / "images", "--port", board.port, "--hold", 0.1, "--no-dashboard")
        board.settled()
        held = [part for report in board.reports() for part in report.parts]

    records = [json.loads(line) for line in detected(name).splitlines()]
    for record in records:
        arrived = []
        for part in record["parts"]:
            there = [one for one in held if math.dist((one["x"], one["y"]), part["outline"][:2]) < 0.1]
            arrived += [part | {"kind": one["kind"]} for one in there[:1]]
        record["parts"] = arrived
    kind_floor = next(floor for floor in PHOTOS[name].split() if floor.startswith("kind"))
    assert_scores(shared, folder, "\n".join(map(json.dumps, records)), kind_floor)
