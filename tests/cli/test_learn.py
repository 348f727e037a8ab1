import json
import shutil

import onnx
import pytest
from example_photos import CAMERA, TAUGHT, labels_of, photo_of, write_examples

from boltseye import Calibration, Pipeline, UserError
from boltseye.deploy.export import write_plain
from boltseye.detection.model_format import SHIPPED
from boltseye.images import write_image

MIXED = [*TAUGHT, "stranger"]
EXPECTED = [*TAUGHT, None]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_examples(tmp_path_factory.mktemp("learn") / "零件")


@pytest.fixture(scope="module")
def learned(boltseye, folder):
    done = boltseye("learn", folder, "-o", folder.parent / "learned.json")
    assert done.stderr == "" and done.stdout.count("3 examples in 3 photos") == 3
    return folder.parent / "learned.json"


def test_parts_carry_their_names_and_a_stranger_none(boltseye, learned, tmp_path):
    write_image(tmp_path / "tray.png", photo_of(MIXED, 7))
    parts = json.loads(boltseye("detect", tmp_path, "--learned", learned, "--json").stdout)["parts"]
    assert [part["label"] for part in sorted(parts, key=lambda part: part["box"])] == EXPECTED
    totals = json.loads(boltseye("count", tmp_path, "--learned", learned, "--json").stdout)["totals"]
    assert {total["label"] for total in totals} >= set(TAUGHT)


def test_a_stream_is_labelled_and_measured_and_learns_as_it_runs(learned):
    pipeline = Pipeline(learned=learned).recalibrated(Calibration(CAMERA))
    image = photo_of(MIXED, 8)

    def watch(start_s):
        return [pipeline.step(image, start_s + 0.1 * number) for number in range(6)][-1].parts

    parts = watch(0)
    assert labels_of(parts) == EXPECTED and {part.size for part in parts if part.label} == {"M4"}
    pipeline.learn("new", image, next(part for part in parts if not part.label))
    pipeline.forget("LONG")
    assert labels_of(watch(1)) == [*TAUGHT[:2], None, "new"]
    assert (
        set(pipeline.labels) == {*TAUGHT[:2], "new"}
        and "'new' has only one" in pipeline.learning_problems()[0]
    )


def test_an_exported_gauge_is_the_same_gauge_and_a_changed_one_is_not(learned, tmp_path):
    write_plain(SHIPPED, tmp_path)
    assert labels_of(Pipeline(gauge=tmp_path, learned=learned).detect(photo_of(MIXED, 7))) == EXPECTED

    gauge = onnx.load(SHIPPED["gauge"])
    gauge.doc_string = "trained again"
    onnx.save(gauge, tmp_path / "other.onnx")
    with pytest.raises(UserError, match=r"learned\.json: learnt with another gauge .*other\.onnx"):
        Pipeline(gauge=tmp_path / "other.onnx", learned=learned)

    gauge.graph.output.remove(next(output for output in gauge.graph.output if output.name == "features"))
    onnx.save(gauge, tmp_path / "old.onnx")
    with pytest.raises(UserError, match=r"old\.onnx is a gauge of version 1"):
        Pipeline(gauge=tmp_path / "old.onnx", learned=learned)


def test_each_doubtful_photo_and_name_is_named(boltseye, folder, tmp_path):
    messy = shutil.copytree(folder, tmp_path / "messy")
    shutil.copytree(messy / "long", messy / "twin")
    write_image(messy / "long/bare.jpg", photo_of([]))
    write_image(messy / TAUGHT[0] / "mixed.jpg", photo_of(["stranger", TAUGHT[0], "washer", TAUGHT[0]]))
    write_image(messy / TAUGHT[1] / "misfiled.jpg", photo_of(["washer"]))
    write_image(messy / "lonely/a.jpg", photo_of(["stranger"]))
    done = boltseye("learn", messy, "-o", tmp_path / "learned.json")
    for words in (
        "bare.jpg: no part was found",
        "mixed.jpg: it shows several kinds of part",
        "misfiled.jpg: it shows a washer",
        "'lonely' has only one example",
        "'long' and 'twin' cannot be told apart",
    ):
        assert words in done.stderr
    assert f"{TAUGHT[0]}: 5 examples in 4 photos" in done.stdout


def test_an_empty_folder_or_a_users_file_stops_it_before_any_work(boltseye, folder, tmp_path):
    (tmp_path / "parts/empty").mkdir(parents=True)
    (tmp_path / "mine.json").write_text("{}")
    for source, out, words in (
        ("parts", "out.json", "empty: no pictures"),
        ("parts/empty", "out.json", "no subfolders"),
        (folder, "mine.json", "did not make it"),
    ):
        done = boltseye("learn", source, "-o", out, cwd=tmp_path, check=False)
        assert done.returncode == 1 and words in done.stderr
    assert not (tmp_path / "out.json").exists()


def test_a_second_run_loses_no_name_and_can_add_to_the_first(boltseye, folder, learned, tmp_path):
    shutil.copytree(next(folder.iterdir()), tmp_path / "more" / "new")
    shutil.copy(learned, tmp_path / "learned.json")
    assert "--learned learned.earlier-1.json" in boltseye("learn", "more", cwd=tmp_path).stderr
    boltseye("learn", "more", "--learned", "learned.earlier-1.json", cwd=tmp_path)
    boltseye("learn", "more", "--learned", "learned.json", cwd=tmp_path)  # adds nothing twice
    assert Pipeline(learned=tmp_path / "learned.json").learned.counts == dict.fromkeys([*TAUGHT, "new"], 3)
