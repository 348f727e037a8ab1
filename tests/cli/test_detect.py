import json

import pytest
from benches import photograph
from PIL import Image

from boltseye import Calibration
from boltseye.datasets.rendering.renderer import Placement
from boltseye.images import read_image, write_image
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue


@pytest.fixture
def folder(tmp_path):
    bolt = Placement(Catalogue.standard().find("hex_bolt", "M5", 20), 30, 40, 210)
    image, _ = photograph([bolt], Camera.from_scale((640, 480), 0.15))
    for name in ("螺丝 [red]01.JPG", "more/螺丝 [red]01.png"):
        write_image(tmp_path / "照片" / name, image)
    return tmp_path / "照片"


def test_bad_files_are_named_and_the_rest_are_measured(boltseye, folder):
    (folder / "0-broken.jpg").write_bytes(b"\xff\xd8\xff")
    done = boltseye("detect", folder, folder / "absent.jpg", "--json", "--mm-per-px", 0.15, check=False)
    assert done.returncode == 1
    assert "0-broken.jpg" in done.stderr
    assert "absent.jpg" in done.stderr
    records = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(records) == 2
    (part,) = records[0]["parts"]
    assert (part["kind"], part["family"], part["size"], part["length_mm"]) == ("hex_bolt", "screw", "M5", 20)
    assert (part["x_mm"], part["y_mm"]) == pytest.approx((30, 40), abs=0.25)
    assert (part["heading_deg"], part["image_heading_deg"]) == pytest.approx((210, 210), abs=1)


def test_the_table_and_a_drawing_for_each_picture(boltseye, folder, tmp_path):
    done = boltseye("detect", folder, "--draw", tmp_path / "out", env={"PYTHONIOENCODING": "ascii"})
    assert done.stdout.count("hex_bolt") == done.stdout.count("[red]01") == 2
    drawings = list((tmp_path / "out").iterdir())
    assert len(drawings) == 2
    assert read_image(drawings[0])[..., 2].max() > 240


@pytest.mark.parametrize("option", ["--model", "--calibration", "--parts", "--gauge"])
def test_a_wrong_file_for_an_option_is_one_error(boltseye, folder, option):
    done = boltseye("detect", folder, option, folder / "螺丝 [red]01.JPG", check=False)
    assert (done.returncode, done.stdout, done.stderr.count("error:")) == (1, "", 1)


def test_draw_takes_a_folder_and_says_so_before_any_work(boltseye, folder, tmp_path):
    (tmp_path / "notes").touch()
    for name in ("notes", "out.png"):
        done = boltseye("detect", folder, "--draw", tmp_path / name, check=False)
        assert (done.returncode, done.stdout) == (1, "") and "a folder" in done.stderr
    assert not (tmp_path / "out.png").exists()


def test_a_drawing_replaces_an_earlier_one_but_no_input_and_no_other_file(boltseye, folder, tmp_path):
    out, photo = tmp_path / "out", folder / "螺丝 [red]01.JPG"
    for _ in range(2):
        boltseye("detect", photo, "--draw", out)
    (drawing,) = out.iterdir()
    mine = out / "螺丝 [red]01-2.parts.jpg"
    mine.write_bytes(photo.read_bytes())
    drawing.write_bytes(drawing.read_bytes() + b"as it was")
    boltseye("detect", photo, drawing, "--draw", out)
    assert drawing.read_bytes().endswith(b"as it was") and mine.read_bytes() == photo.read_bytes()
    assert len(list(out.iterdir())) == 4


def test_an_exif_turn_moves_the_pixels_and_not_the_millimetres(boltseye, tmp_path):
    camera = Camera.looking_at((640, 480), 1000, 150, (40, 30), tilt_deg=10)
    Calibration(camera).save(tmp_path / "rig.json")
    image, _ = photograph([Placement(Catalogue.standard().find("hex_bolt", "M5", 20), 25, 40, 210)], camera)
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        Image.fromarray(image[..., ::-1]).save(tmp_path / f"{orientation}.png", exif=exif)
    calibrated, in_pixels = (
        [json.loads(line)["parts"][0] for line in boltseye("detect", tmp_path, *options).stdout.splitlines()]
        for options in (["--json", "--calibration", tmp_path / "rig.json"], ["--json"])
    )
    assert len({(part["x_mm"], part["y_mm"], part["heading_deg"]) for part in calibrated}) == 1
    assert len(calibrated) == 8
    for part, displayed in zip(calibrated, in_pixels, strict=True):
        assert part["box"] == pytest.approx(displayed["box"], abs=10)
        assert part["image_heading_deg"] == pytest.approx(displayed["image_heading_deg"], abs=5)
