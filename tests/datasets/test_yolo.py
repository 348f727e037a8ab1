from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from boltseye.datasets.reading import read_dataset
from boltseye.detection.outlines import corners_of
from boltseye.errors import UserError

BOX = "0 0.5 0.5 0.2 0.1"


def row_of(points):
    return "0 " + " ".join(map(str, np.ravel(points)))


@pytest.fixture
def read_rows(folder_of):
    def read(text, extra="", names="[bolt, nut]"):
        files = {"images/a.png": (200, 100), "labels/a.txt": text, "data.yaml": f"names: {names}\n{extra}"}
        return read_dataset(folder_of(files))

    return read


def test_mixed_rows_are_each_read_and_their_lines_reported(read_rows):
    turned = row_of(corners_of((100, 50, 60, 20, 30)) / (200, 100))
    dataset = read_rows(
        f"{BOX}\n{turned}\n0 .1 .1 .3 .1 .35 .2 .3 .3 .1 .3\n1 .5 .5 .2 .2 .5 .5 2 .55 .4 2\n"
    )
    box, rotated, polygon, pose = dataset.labels
    assert (box.box, box.outline, box.heading_deg) == ((80, 45, 40, 10), None, None)
    assert rotated.outline == approx((100, 50, 60, 20, 30), abs=1e-3)
    assert rotated.heading_deg is None
    assert polygon.box == approx((20, 10, 50, 20))
    assert pose.heading_deg == approx(45)
    assert "box on line 1; rotated box on line 2; polygon on line 3; keypoints on line 4" in str(
        *dataset.problems
    )


def test_corners_outside_the_picture_are_kept_unbent_and_reported(read_rows):
    dataset = read_rows(row_of(corners_of((185, 12, 50, 14, 30)) / (200, 100)))
    assert dataset.labels[0].outline == approx((185, 12, 50, 14, 30), abs=1e-3)
    assert [(p.severity, p.line, "outside" in p.message) for p in dataset.problems] == [("warning", 1, True)]


def test_a_stretched_rotated_box_is_reported(folder_of):
    row = row_of(corners_of((320, 240, 200, 40, 45)) / (640, 480))
    dataset = read_dataset(folder_of({"a.png": (64, 64), "a.txt": row, "classes.txt": "bolt"}))
    assert "stretched" in str(*dataset.problems)


def test_a_nut_labelled_from_each_corner_is_one_label(read_rows):
    turns = np.radians(5 + 60 * np.arange(6))
    rows = [f"1 .5 .5 .2 .4 .5 .5 {0.5 + 0.1 * np.cos(t)} {0.5 - 0.2 * np.sin(t)}" for t in turns]
    assert [x.heading_deg for x in read_rows("\n".join(rows), "kpt_shape: [2, 2]").labels] == approx([5] * 6)


def test_named_and_hidden_keypoints(read_rows):
    rows = f"{BOX} .4 .5 2 .6 .5 1\n{BOX} .4 .5 2 0 0 0"
    dataset = read_rows(rows, "kpt_shape: [2, 3]\nkpt_names: {0: [tip, head]}")
    assert [label.heading_deg for label in dataset.labels] == [180, None]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2 .5 .5 .2 .1", "class 2 is not in"),
        ("0 100 50 40 10", "not pixels"),
        ("0 .5 .5 .2", "4 columns"),
        ("0 .5 .5 .2 .1 1.57", "not an angle"),
        ("0 .5 .5 .2 .1 -30", "not an angle"),
        ("0，.5，.5，.2，.1", "full-width comma"),
        ("0 .3 .6 .1 .08 .26 .58 .98 .34 .62 .96", r"kpt_shape: \[2, 3\]"),
        ("0 .3 .6 .1 .08 .26 .58 .98 .34 .62 .96 .9 7", r"kpt_shape: \[2, 3\]"),
        ("0 0,5 0,5 0,2 0,1", "decimal points"),
        ("0 nan .5 .2 .1", "no position"),
        ("0 .5 .5 0 .1", "no width"),
        ("0 .5 .5 -.2 .1", "negative"),
        ("-1 .5 .5 .2 .1", "whole number"),
        ("0 1.5 .5 .2 .1", "wholly outside"),
        ("0 .5 .5 .2 .1 .4 .45 .6 .55", "kpt_shape"),
    ],
)
def test_a_bad_row_names_its_file_and_line(read_rows, row, cause):
    dataset = read_rows(f"{BOX}\n\n{row}\n")
    assert len(dataset.labels) == 1
    with pytest.raises(UserError, match=rf"a\.txt:3: .*{cause}"):
        dataset.whole()


def test_no_row_of_numbers_escapes_as_a_crash(read_rows):
    rng = np.random.default_rng(0)
    words = ["0", "1", "2", ".5", ".25", "-.1", "1e400", "nan", "1e-30", "1e20"]
    rows = {" ".join(["0", *rng.choice(words[: rng.integers(3, 11)], rng.integers(14))]) for _ in range(400)}
    dataset = read_rows("\n".join(rows))
    assert len(dataset.labels) + len(dataset.errors) == len(rows)


def test_folders_with_swapped_class_orders_merge_by_name(folder_of):
    files = {"one/classes.txt": "bolt\nnut", "two/classes.txt": "nut\nbolt"}
    files |= {"one/1.jpg": (8, 8), "one/1.txt": BOX, "two/1.jpg": (8, 8), "two/1.txt": BOX}
    assert [label.name for label in read_dataset(folder_of(files)).whole().labels] == ["bolt", "nut"]


def test_files_as_windows_saves_them(folder_of):
    files = {"螺丝 01.JPG": (200, 100), "螺丝 01.TXT": "\ufeff\r\n1\t0.5 0.5  0.2 0.1 \r\n"}
    dataset = read_dataset(folder_of(files | {"Classes.txt": "\ufeff螺丝\r\n螺母 \r\n\r\n"}, "数据集"))
    assert [(label.name, label.kind.name, label.box) for label in dataset.labels] == [
        ("螺母", "nut", (80, 45, 40, 10))
    ]
    assert not dataset.problems
    with pytest.raises(UserError, match=r"Classes\.txt: is not UTF-8"):
        read_dataset(folder_of(files | {"Classes.txt": "螺丝\n螺母".encode("gbk")})).whole()


def test_yaml_is_only_ever_data(read_rows, tmp_path):
    dataset = read_rows(BOX, f"x: !!python/object/apply:os.mkdir ['{tmp_path / 'ran'}']", names="[no, 010]")
    assert list(dataset.kind_by_name) == ["no", "010"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("start", ["", "data.yaml", "images", "images/val"])
def test_any_way_into_an_ultralytics_layout(folder_of, start):
    files = {
        "data.yaml": "val: images/val\nnames: [bolt]",
        "images/val/a.png": (8, 8),
        "labels/val/a.txt": BOX,
    }
    dataset = read_dataset(folder_of(files) / start).whole()
    assert (dataset.counts(), dataset.samples[0].split) == ({"bolt": 1}, "val")


def test_labels_never_borrow_a_picture_from_another_split(folder_of):
    files = {
        "classes.txt": "bolt",
        "train/labels/1.txt": BOX,
        "val/images/1.png": (8, 8),
        "val/labels/1.txt": "",
    }
    dataset = read_dataset(folder_of(files))
    assert not dataset.labels
    assert "no picture named 1" in str(*dataset.errors)


def test_a_picture_without_a_label_file_is_background_and_reported(folder_of):
    dataset = read_dataset(folder_of({"classes.txt": "bolt", "a.png": (8, 8), "a.txt": BOX, "b.png": (8, 8)}))
    assert [len(sample.labels) for sample in dataset.samples] == [1, 0]
    assert "b.png" in str(*dataset.problems)


@pytest.mark.parametrize(("name", "pictures"), [("kletech", 654), ("amv", 10), ("bolts-washers", 4)])
def test_published_exports_load_with_every_row(shared, name, pictures):
    folder = shared / "exports" / name
    rows = sum(len(file.read_text().strip().splitlines()) for file in folder.rglob("labels/*.txt"))
    dataset = read_dataset(folder).whole()
    assert (len(dataset.samples), len(dataset.labels)) == (pictures, rows)


@pytest.mark.parametrize(
    ("added", "score"),
    [
        (" 0.91", 0.91),
        (" 7", 1),
        *((f" 0.91 {track_id}", 0.91) for track_id in ["1", "12", "0", "-1", "1.000", "2.0"]),
    ],
)
@pytest.mark.parametrize(
    ("row", "extra"),
    [
        (BOX, ""),
        (row_of(corners_of((100, 50, 60, 20, 30)) / (200, 100)), ""),
        ("0 .7 .8 .9 .8 .9 .95 .7 .95", ""),
        ("0 .1 .1 .3 .1 .35 .2 .3 .3 .1 .3", ""),
        ("0 .1 .8 .3 .8 .35 .9 .3 .98 .1 .98", ""),
        (f"{BOX} .42 .5 .98 .58 .52 .9", "kpt_shape: [2, 3]"),
        (f"{BOX} .42 .5 .58 .52", "kpt_shape: [2, 2]"),
    ],
)
def test_a_confidence_or_a_track_id_leaves_the_shape_as_it_is(read_rows, row, extra, added, score):
    (plain,) = read_rows(row, extra).whole().labels
    assert read_rows(row + added, extra).whole().labels == [replace(plain, score=score)]
    assert plain.box[2] < 70


def test_a_keypoint_that_the_model_doubted_gives_no_heading(read_rows):
    (label,) = read_rows(f"{BOX} .42 .5 .98 .58 .52 .1", "kpt_shape: [2, 3]").whole().labels
    assert (label.box, label.heading_deg, label.score) == ((80, 45, 40, 10), None, approx(0.54))


def test_no_small_polygon_is_taken_for_anything_else(read_rows):
    rng = np.random.default_rng(0)
    rows = []
    for count in rng.integers(4, 12, 500):
        turns = rng.uniform(0, 7) + np.arange(count) * 2 * np.pi / count
        points = rng.uniform(0.1, 0.95, 2) + rng.uniform(0.06, 0.1, 2) * np.c_[np.cos(turns), np.sin(turns)]
        rows.append("0 " + " ".join(f"{value:g}" for value in points.clip(0, 1).ravel()))
    labels = read_rows("\n".join(rows)).whole().labels
    assert [(label.outline is None, label.score) for label in labels] == [(False, None)] * 500


@pytest.mark.parametrize("row", ["0 .5 .5 .2 0 .4 .5 2 .6 .5 2", "0 .5 .5 .2 .3 .4 .35 2 .6 .65 2"])
def test_a_box_that_only_spans_its_keypoints_is_not_taught(read_rows, row):
    dataset = read_rows(row, "kpt_shape: [2, 3]").whole()
    assert dataset.labels[0].ignore and dataset.labels[0].box[3] > 20
    assert "size is unknown" in str(*dataset.problems)


def test_visibilities_are_not_read_as_coordinates_under_a_wrong_kpt_shape(read_rows):
    (label,) = read_rows(f"{BOX} .42 .5 2 .58 .5 2", "kpt_shape: [2, 2]").whole().labels
    assert (label.heading_deg, label.score) == (0, None)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("\n  [螺丝，螺母]", "full-width comma"),
        ("\n  - 螺丝、螺母", "ideographic comma"),
        ("{0: 螺丝，1：螺母}", "full-width comma"),
        ("\n  0: “bolt”", "curly quote"),
        ("\n  0: bolt\n  0: nut", "0 is given twice"),
    ],
)
def test_names_that_are_valid_yaml_but_mistyped(read_rows, names, cause):
    with pytest.raises(UserError, match=cause):
        read_rows(BOX, names=names).whole()


@pytest.mark.parametrize("text", [f"\r\n{BOX}", "0 -0.01 .5 .2 .1 .3 .3 .4 .4", "0.0e+00 5e-1 .5 .2 .1"])
def test_a_label_file_without_a_picture_is_known_however_it_starts(folder_of, text):
    files = {"classes.txt": "bolt", "a.png": (8, 8), "a.txt": BOX, "b.txt": text}
    assert "no picture named b" in str(*read_dataset(folder_of(files)).errors)


def test_nc_may_be_blank_but_not_wrong(read_rows):
    assert len(read_rows(BOX, "nc:").whole().labels) == 1
    assert "`nc` is three, but `names` lists 2" in str(*read_rows(BOX, "nc: three").errors)
