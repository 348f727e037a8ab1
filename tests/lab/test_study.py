import csv
import json
import os
import re
import subprocess
import sys
import time
from importlib.util import find_spec

import psutil
import pytest

from boltseye.diagnostics import reference
from boltseye.errors import UserError
from boltseye.images import read_image, write_image
from boltseye.lab.findings import Findings
from boltseye.lab.jobs import WORKER_ENVIRONMENT
from boltseye.lab.matching import PictureOutcome
from boltseye.lab.running import MARKER, Results, run_study
from boltseye.lab.study import Study

STUDY = """
title = "螺丝 study"
trial = "photos"
code = "mine.py"
metrics = ["false_per_picture", "reported"]
[fixed]
data = "照片"
input_px = 160
[factors]
"""
CODE = """
import os, pathlib, time

def gain(setup, level):
    if level == "raises":
        return 1 / 0
    if level == "dies":
        os._exit(3)
    if level == "hangs" and not (flag := pathlib.Path(__file__).with_name("hung")).exists():
        flag.touch()
        time.sleep(600)
    return setup.filtered(lambda image, rng: image * (level != 0))

def reported(outcomes):
    return outcomes.reported

def broken(outcomes):
    return outcomes.nonsense
"""


@pytest.fixture
def write(tmp_path):
    """A study of two small pictures with parts in them, and no labels."""
    picture = read_image(reference.PICTURE)
    for name, left in (("a", 100), ("b", 330)):
        write_image(tmp_path / f"照片/{name}.png", picture[:300, left : left + 320])
    lines = (json.dumps({"image": f"{name}.png", "parts": []}) for name in "ab")
    (tmp_path / "照片/truth.jsonl").write_text("\n".join(lines), encoding="utf-8")
    (tmp_path / "mine.py").write_text(CODE, encoding="utf-8-sig")

    def write(factors, head=STUDY):
        (path := tmp_path / "study.toml").write_text(head + factors, encoding="utf-8-sig", newline="\r\n")
        return path

    return write


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_failed_trials_are_reported_and_the_rest_are_kept(boltseye, write, tmp_path):
    out = tmp_path / "out"
    done = boltseye("study", write('gain = [1, "raises", "dies", 0]'), "-o", out, check=False)
    assert done.returncode == 1 and "2 trials done (0 earlier), 2 failed" in done.stdout
    assert "gain = raises, seed 0: mine.py:6: ZeroDivisionError" in done.stderr
    reported = {row["gain"]: row["value"] for row in rows(out / "results.csv") if row["metric"] == "reported"}
    assert float(reported["1"]) >= 2 and [reported[level] for level in ("0", "dies")] == ["0.0", ""]
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "its process died" in page and "照片 (SHA-256)" in page and "onnxruntime" in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    assert {path.name for path in out.glob("[ft]*/1-*")} == {"1-gain.svg", "1-gain.pdf", "1-gain.tex"}


def test_a_report_orders_numbers_and_drops_the_figures_of_an_earlier_design(write, tmp_path):
    out = tmp_path / "out"
    (out / "figures").mkdir(parents=True)
    for factors in ("gain = [1]", "min_score = [0.9, 0.3, 0.5]"):
        study = Study.load(write(factors))
        Findings(study, Results({}, {}, 0, {})).write(out)
        (out / "figures/1-mine.svg").touch()
    assert {path.stem for path in out.glob("[ft]*/1-*")} == {"1-min_score", "1-mine"}
    assert [row["min_score"] for row in rows(out / "trials.csv")] == ["0.3", "0.5", "0.9"]


def test_one_seed_gives_no_intervals_and_claims_none(write, tmp_path):
    study = Study.load(write("noise = [2]", 'seeds = 1\nmetrics = ["false_per_picture"]\n[factors]\n'))
    pictures = [PictureOutcome(name, (), (), 0.5) for name in "abc"]
    page = Findings(study, Results({(0, 0): pictures}, {}, 0, {})).write(tmp_path / "out")
    assert "95%" not in page.read_text(encoding="utf-8")
    assert [(row["value"], row["low"]) for row in rows(tmp_path / "out/results.csv")] == [("0.0", "")]


def test_a_killed_study_resumes_and_a_change_of_data_does_not(write, tmp_path):
    path, out = write('gain = [1, "hangs"]'), tmp_path / "out"
    with subprocess.Popen([sys.executable, "-m", "boltseye", "study", path, "-o", out]) as process:
        while not (tmp_path / "hung").exists():
            assert process.poll() is None
            time.sleep(0.1)
        workers = psutil.Process(process.pid).children()
        process.kill()
    deadline_s = time.monotonic() + 60
    while any(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in workers):
        assert time.monotonic() < deadline_s, "a worker outlived the study"
        time.sleep(0.1)
    results = run_study(Study.load(path), out)
    assert (results.reused, len(results.observations)) == (1, 2)

    study = Study.load(write("gain = [1]", STUDY.replace('"reported"', '"broken"')))
    findings = Findings(study, run_study(study, out))
    assert findings.results.reused == 1
    assert findings.problems[0].startswith("failed: the metric broken: mine.py:18: AttributeError")

    write_image(tmp_path / "照片/a.png", 0 * read_image(tmp_path / "照片/a.png"))
    assert run_study(study, out).reused == 0


# Even with its dashboard and statistics off, Ray would start a server that calls out of this computer.
WITH_A_CLUSTER = """
import subprocess, sys, ray
from unittest import mock

with mock.patch("ray._private.node.Node.start_api_server"):
    cluster = ray.init("local", num_cpus=1, include_dashboard=False, object_store_memory=200_000_000)
address = cluster.address_info["gcs_address"]
sys.exit(subprocess.call([sys.executable, "-m", "boltseye", *sys.argv[1:], "--ray", address]))
"""
ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


@pytest.mark.skipif(not find_spec("ray"), reason="needs Ray")
def test_ray_gives_the_same_results(write, tmp_path):
    path = write("gain = [0, 1]\nmin_score = [0.3, 0.9]")
    environment = os.environ | WORKER_ENVIRONMENT | ON_LOOPBACK | {"HOME": str(tmp_path)}
    command = [sys.executable, "-c", WITH_A_CLUSTER, "study", path, "-o", tmp_path / "ray"]
    subprocess.run(command, env=environment, check=True, timeout=300)
    study = Study.load(path)
    Findings(study, run_study(study, tmp_path / "here")).write(tmp_path / "here")
    for name in ("results.csv", "trials.csv"):
        assert rows(tmp_path / "ray" / name) == rows(tmp_path / "here" / name)
    assert any(float(row["value"]) for row in rows(tmp_path / "ray/results.csv"))


def test_designs_and_named_levels(write):
    factors = "min_score = [0.3, 0.6]\n[factors.how]\nplain = {}\nsmall = { int8 = true, input_px = 96 }"
    grid, sweep = (Study.load(write(factors, f'design = "{name}"{STUDY}')) for name in ("grid", "sweep"))
    pairs = [
        [(one.settings["min_score"], one.settings["input_px"]) for one in x.conditions] for x in (grid, sweep)
    ]
    assert pairs == [
        [(0.3, 160), (0.3, 96), (0.6, 160), (0.6, 96)],
        [(0.3, 160), (0.6, 160), (0.5, 160), (0.5, 96)],
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("version = 2", "upgrade"),
        ("", "nothing varies"),
        ("seed = 3", "did you mean seeds"),
        ("seeds = [-1]", "seeds is a count"),
        ("metrics = ['recal']", "did you mean recall"),
        ("trial = 'photos'\nfactors.input_px = [64]", "--set data=PATH"),
        ("factors.blur = [1]", "did you mean blur_px"),
        ("factors.noise = 3", "must be a [list]"),
        ("factors.parts = [1.5]", "a whole number"),
        ("factors.model = ['none.onnx']", "there is no"),
        ('fixed.model = "C:\\Users"', "Windows path"),
        ("factors.noise = [1]\nfactors.a.b = { noise = 2 }", "two factors set noise"),
        ("seeds = 999999999999\nfactors.noise = [1]", "is the most"),
        ("trial = 'rig'\nfactors.perception = ['perfect']", "model, ideal"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(write, text, words):
    with pytest.raises(UserError, match=re.escape(words)):
        Study.load(write(text, head=""))


@pytest.mark.parametrize(
    ("code", "words"), [("def recall(o): ...", "built in"), ("\n1 / 0", "mine.py:2: Zero")]
)
def test_a_mistake_in_the_users_code_is_named(write, tmp_path, code, words):
    (tmp_path / "mine.py").write_text(code, encoding="utf-8")
    with pytest.raises(UserError, match=words):
        Study.load(write("input_px = [64]"))


def test_only_a_studys_own_folder_is_written_to(write, tmp_path):
    study = Study.load(write("gain = [1]"))
    with pytest.raises(UserError, match="in use"):
        run_study(study, tmp_path)
    (tmp_path / MARKER).write_text('{"version": 2}', encoding="utf-8")
    with pytest.raises(UserError, match="upgrade"):
        run_study(study, tmp_path)
