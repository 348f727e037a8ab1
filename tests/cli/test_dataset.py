import json

import numpy as np

from boltseye.images import read_image, write_image


def test_check_prints_one_record_and_fails_on_a_bad_row(boltseye, tmp_path):
    write_image(tmp_path / "data/螺丝 01.jpg", np.zeros((40, 40, 3), np.uint8))
    (tmp_path / "data/classes.txt").write_text("[red]螺丝\n", encoding="utf-8")
    (tmp_path / "data/螺丝 01.txt").write_text("0 .5 .5 .2 .2\n1 .5 .5 .2 .2\n")
    done = boltseye("dataset", "check", tmp_path / "data", "--json", check=False)
    report = json.loads(done.stdout)
    assert (done.returncode, report["images"], report["labels"]) == (1, 1, {"[red]螺丝": 1})
    assert [(problem["severity"], problem["line"]) for problem in report["problems"]] == [("error", 2)]

    refused = boltseye("dataset", "convert", tmp_path / "data", "-o", tmp_path / "out", check=False)
    assert refused.returncode == 1 and "01.txt:2" in refused.stderr
    assert not (tmp_path / "out").exists()


def test_render_prelabel_split_and_preview(boltseye, tmp_path):
    boltseye("dataset", "render", "-o", "scenes", "--count", 3, cwd=tmp_path)
    boltseye("dataset", "prelabel", "scenes/images", "-o", "guessed", "--score", 0.3, cwd=tmp_path)
    guesses = [json.loads(file.read_text()) for file in (tmp_path / "guessed").rglob("*.json")]
    assert [guess["flags"] for guess in guesses] == [{"model-labelled": True}] * 3
    assert {shape["description"] for guess in guesses for shape in guess["shapes"]} == {"model-labelled"}

    boltseye("dataset", "split", "guessed", "-o", "split", cwd=tmp_path)
    assert len(list(tmp_path.glob("split/val/images/*"))) == 1
    assert "model-labelled" in boltseye("dataset", "preview", "split", "-o", "seen", cwd=tmp_path).stderr
    assert [read_image(file).shape[1] for file in (tmp_path / "seen").iterdir()] == [1280] * 3


def test_prelabel_names_a_broken_photo_and_labels_the_rest(boltseye, tmp_path):
    write_image(tmp_path / "photos/whole.jpg", np.zeros((40, 40, 3), np.uint8))
    (tmp_path / "photos/cut.jpg").write_bytes(b"\xff\xd8\xff")
    done = boltseye("dataset", "prelabel", "photos", "-o", "guessed", cwd=tmp_path, check=False)
    assert done.returncode == 1 and "cut.jpg" in done.stderr
    assert [file.name for file in (tmp_path / "guessed").rglob("*.json")] == ["whole.json"]
