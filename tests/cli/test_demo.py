import json

import numpy as np
import pytest
from PIL import Image


def test_the_demo_sorts_with_the_real_model_and_leaves_its_pictures(boltseye, tmp_path):
    done = boltseye("demo", "--parts", 6, "--fps", 3, "--json", "-o", tmp_path / "演示 1")
    summary = json.loads(done.stdout)
    assert summary["parts"] == summary["sorted"] + summary["rejected"] == 6
    assert summary["sorted"] >= 5 and summary["wrong_bin"] == summary["empty_picks"] == 0
    assert summary["parts_per_minute"] > 20
    assert json.loads((tmp_path / "演示 1/demo.json").read_text(encoding="utf-8")) == summary
    with (
        Image.open(tmp_path / "演示 1/demo.gif") as movie,
        Image.open(tmp_path / "演示 1/demo.png") as poster,
    ):
        assert movie.n_frames > 10 and np.asarray(poster).std() > 20


def test_the_demo_reports_in_words(boltseye, tmp_path):
    for _ in range(2):  # it replaces its own files
        done = boltseye("demo", "--parts", 2, "--fps", 1, "--perception", "ideal", cwd=tmp_path)
    assert "Sorted 2 of 2 parts" in done.stdout and (tmp_path / "boltseye-demo/demo.gif").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--disturb", "hand=two"], "as in hands=2"),
        (["--parts", 10**9], "parts must be"),
        (["--dashboard", "--perception", "ideal"], "real pipeline"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(boltseye, tmp_path, arguments, cause):
    done = boltseye("demo", *arguments, check=False, cwd=tmp_path)
    assert done.returncode == 1 and cause in done.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["demo.gif", "demo.png", "demo.json"])
def test_the_demo_keeps_a_file_that_it_did_not_make(boltseye, tmp_path, name):
    (tmp_path / name).write_text("mine")
    done = boltseye("demo", "--parts", 1, "--perception", "ideal", "-o", tmp_path, check=False)
    assert "did not make it" in done.stderr and (tmp_path / name).read_text() == "mine"
