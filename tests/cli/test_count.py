"""From `boltseye sheet` to `detect` and `count`, as a user goes."""

import csv
import json
import shutil
import subprocess
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from scipy.spatial.transform import Rotation
from sheet_photos import phone, sheet_photo

from boltseye import Part, Pipeline, UserError, calibrate_on_sheet, read_image
from boltseye.counting import count_parts
from boltseye.datasets.rendering.renderer import Placement
from boltseye.images import read_focal_px, write_image
from boltseye.metrology.sheet import is_ink
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import KIND_BY_NAME

find = Catalogue.standard().find
ON_THE_SHEET = [
    Placement(find("hex_bolt", "M8", 30), -70, 30, 20),
    Placement(find("hex_bolt", "M8", 30), 60, -40, 140),
    Placement(find("hex_nut", "M8"), 0, 0, 10),
    Placement(find("square_nut", "M10"), 80, 45, 25),
]
BESIDE_IT = Placement(find("flat_washer", "M10"), -10, -122)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("抽屉")
    image = sheet_photo(phone(), [*ON_THE_SHEET, BESIDE_IT])
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = 25
    Image.fromarray(image[..., ::-1]).save(folder / "螺丝.jpg", quality=95, exif=exif)
    write_image(folder / "mirrored.png", image[:, ::-1])
    return folder


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs pdftoppm (poppler) to print the PDF")
@pytest.mark.parametrize(("paper", "size_mm"), [("A4", (297, 210)), ("letter", (279.4, 215.9))])
def test_the_pdf_is_true_to_scale_and_has_ink_only_where_parts_are_ignored(
    boltseye, tmp_path, paper, size_mm
):
    boltseye("sheet", "--paper", paper, cwd=tmp_path)
    subprocess.run(["pdftoppm", "-r", "254", "-gray", "-png", "sheet.pdf", "p"], cwd=tmp_path, check=True)
    page = read_image(tmp_path / "p-1.png")
    assert page.shape[1::-1] == pytest.approx(np.multiply(size_mm, 10), abs=1)
    ink_px = np.argwhere(page[..., 0] < 200)[:, ::-1]
    ink_mm = ((ink_px + 0.5) / 10 - np.divide(size_mm, 2)) * (1, -1)
    assert calibrate_on_sheet(page).camera.to_plane(ink_px[::500]) == pytest.approx(ink_mm[::500], abs=0.12)
    assert is_ink(ink_mm[::7]).all()
    assert (np.abs(ink_mm) > (115, 75)).any(axis=1).all()
    assert np.ptp(ink_mm[np.abs(ink_mm[:, 1] + 92) < 0.1, 0]) == pytest.approx(150, abs=0.25)


def test_detect_finds_the_sheet_by_itself_and_says_why_when_it_is_of_no_use(boltseye, photos):
    assert read_focal_px(photos / "螺丝.jpg") == pytest.approx(1155, abs=1)
    done = boltseye("detect", photos, "--json")
    mirrored, good = (json.loads(line) for line in done.stdout.splitlines())
    assert len(good["parts"]) == len(mirrored["parts"]) == 5  # and no marker
    measured = [part for part in good["parts"] if part["size"]]
    assert len(measured) == len(ON_THE_SHEET)
    for true in ON_THE_SHEET:
        part = min(measured, key=lambda part: abs(part["x_mm"] - true.x_mm))
        assert (part["x_mm"], part["y_mm"]) == pytest.approx((true.x_mm, true.y_mm), abs=0.4)
        assert (part["size"], part["length_mm"]) == (true.spec.size, true.spec.length_mm)
    assert all(part["x_mm"] is None for part in mirrored["parts"])
    assert "mirrored" in mirrored["sheet_problem"] and "no millimetres, because" in done.stderr


def test_count_gives_one_answer_in_every_form_however_often_it_runs(boltseye, photos, tmp_path):
    shutil.copy(photos / "螺丝.jpg", tmp_path)
    table = boltseye("count", ".", "螺丝.jpg", "--csv", "数.csv", "--draw", "drawn", cwd=tmp_path).stdout
    assert "5 parts in 1 photo, 1 of them unsure" in table
    assert read_image(tmp_path / "drawn" / "螺丝.parts.jpg").shape == (1200, 1600, 3)
    record = json.loads(boltseye("count", ".", "--json", "--csv", "数.csv", cwd=tmp_path).stdout)
    totals = [(one["kind"], one["size"], one["length_mm"], one["count"]) for one in record["totals"]]
    assert totals == [("hex_bolt", "M8", 30, 2), ("hex_nut", "M8", None, 1), ("square_nut", "M10", None, 1)]
    assert [(one["number"], one["family"]) for one in record["unsure"]] == [("?1", "washer")]
    rows = list(csv.DictReader((tmp_path / "数.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["count"], row["photo"]) for row in rows] == [
        ("2", ""),
        ("1", ""),
        ("1", ""),
        ("1", "螺丝.jpg"),
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--ruler-mm", "15"), "in millimetres"),
        (("--ruler-mm", "150", "--mm-per-px", "0.1"), "only one of"),
        (("--csv", "mirrored.png"), "did not make it"),
        (("--csv", "parts.xlsx"), "end it with .csv"),
    ],
)
def test_a_mistake_is_one_line(boltseye, photos, options, cause):
    done = boltseye("count", ".", *options, cwd=photos, check=False)
    assert done.returncode == 1 and cause in done.stderr and len(done.stderr.splitlines()) == 1


def test_excel_takes_no_name_for_a_formula_or_a_date():
    nut = Part(KIND_BY_NAME["hex_nut"], 0.9, (0, 0, 9, 9), (4, 4, 9, 9, 0), size="1/4-20", label="=1+螺母")
    data = count_parts({"a.jpg": [nut, nut]}).to_csv()
    assert data.startswith(b"\xef\xbb\xbf")
    assert list(csv.reader(data.decode().splitlines()))[1][2:6] == ['1/4"-20', "", "'=1+螺母", "2"]


def test_a_print_that_was_fitted_to_the_page_gives_no_sizes_until_its_ruler_is_given(boltseye, tmp_path):
    more = [
        Placement(find("socket_cap_screw", "M6", 40), -60, -40, 70),
        Placement(find("hex_bolt", "M10", 40), 0, 45, 0),
        Placement(find("socket_cap_screw", "M8", 25), 0, -45, 10),
        Placement(find("hex_nut", "M12"), 70, 0, 0),
    ]
    write_image(tmp_path / "small.png", sheet_photo(phone(), [*ON_THE_SHEET, *more], scale=0.94))
    record = json.loads(boltseye("count", "small.png", "--json", cwd=tmp_path).stdout)
    assert not record["totals"] and "ruler" in record["sheet_problems"]["small.png"]
    record = json.loads(boltseye("count", "small.png", "--json", "--ruler-mm", "141", cwd=tmp_path).stdout)
    assert record["totals"] and not record["sheet_problems"]
    record = json.loads(boltseye("count", "small.png", "--json", "--ruler-mm", "150", cwd=tmp_path).stdout)
    assert not record["sheet_problems"]  # whoever has measured the ruler is believed


def test_parts_of_one_label_are_one_row_though_the_kind_of_some_is_unclear():
    nut = Part(KIND_BY_NAME["hex_nut"], 0.9, (0, 0, 9, 9), (4, 4, 9, 9, 0), label="good")
    unclear = nut.changed(kind=KIND_BY_NAME["nut"])
    (total,) = count_parts({"a.jpg": [unclear, unclear, nut]}).totals
    assert (total.group.kind, total.group.label, total.parts) == ("hex_nut", "good", 3)
    others = [nut.changed(kind=KIND_BY_NAME[name]) for name in ("lock_nut", "flat_washer", "washer")]
    assert [total.parts for total in count_parts({"a.jpg": [nut, *others]}).totals] == [1, 1, 2]


def test_a_shaken_photo_gives_small_parts_no_size_and_the_count_says_why(boltseye, tmp_path):
    write_image(tmp_path / "shaken.png", cv2.blur(sheet_photo(phone(), ON_THE_SHEET), (1, 6)))
    count = json.loads(boltseye("count", tmp_path, "--json").stdout)
    assert len(count["unsure"]) >= 3 and all("shaken" in part["reason"] for part in count["unsure"])
    assert all(part["x_mm"] is not None and part["size"] is None for part in count["unsure"])


def test_a_still_from_a_bumped_camera_is_corrected_by_the_sheet_or_refused():
    camera = phone()
    turn = Rotation.from_euler("x", 1, degrees=True).as_matrix()
    bumped = replace(camera, rotation=turn @ camera.rotation, translation_mm=turn @ camera.translation_mm)
    pipeline = Pipeline(calibrate_on_sheet(sheet_photo(camera, [])))
    image = sheet_photo(bumped, ON_THE_SHEET)
    found_mm = sorted((part.x_mm, part.y_mm) for part in pipeline.detect(image))
    assert np.allclose(found_mm, sorted((one.x_mm, one.y_mm) for one in ON_THE_SHEET), atol=0.4)
    image[image.shape[0] // 4 :] = 200
    with pytest.raises(UserError, match="camera has moved"):
        pipeline.detect(image)


def test_excel_takes_no_size_of_a_users_own_for_a_date():
    nut = Part(KIND_BY_NAME["hex_nut"], 1, (0, 0, 9, 9), (4, 4, 9, 9, 0), None, True, size="3-8")
    assert b",'3-8," in count_parts({"a.jpg": [nut]}).to_csv()
