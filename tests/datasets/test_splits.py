"""Which pictures belong to a dataset, in which split, and with whose labels."""

import json

import pytest

from boltseye.datasets.reading import read_dataset
from boltseye.errors import UserError

BOX = "0 0.5 0.5 0.2 0.1"
PICTURE = (8, 8)


def labelled(*paths):
    """Pictures, each with its label file where Ultralytics looks for it."""
    labels = {path.replace("images/", "labels/").rpartition(".")[0] + ".txt": BOX for path in paths}
    return dict.fromkeys(paths, PICTURE) | labels


def splits(dataset):
    return {"/".join(sample.path.parts[-2:]): sample.split for sample in dataset.whole().samples}


DAYS = labelled("images/一/1.png", "images/day2/1.png", "images/day3/1.png", "images/test/1.png")
LISTS = {"a.txt": "./images/一/1.png\r\n\r\nimages\\day3\\1.png\r\n", "b.txt": "/old/set/images/day2/1.png"}


@pytest.mark.parametrize("start", ["", "data.yaml"])
@pytest.mark.parametrize(
    "index",
    [
        "train: [images/一, images/day3]\nval: images/day2\ntest:",
        "path: .\ntrain:\n  - ./images/一/\n  - images/day3\nvalidation: images/day2\ntest: null",
        "path: ../data/images\ntrain: [一, day3]\nval: day2",
        "path: /content/datasets/screws\ntrain: [images/一, images/day3]\nval: images/day2",
        "train: ['D:\\螺丝\\images\\一', ..\\Images\\Day3]\nVal: ../images/day2",
        "train: a.txt\nval: [b.txt]",
    ],
)
def test_a_data_yaml_states_members_and_splits_in_any_form(folder_of, start, index):
    folder = folder_of(
        DAYS | LISTS | {"data.yaml": f"{index}\nnames: [bolt]", "train.txt": "images/day2/1.png"}
    )
    dataset = read_dataset(folder / start)
    assert splits(dataset) == {"一/1.png": "train", "day3/1.png": "train", "day2/1.png": "val"}
    assert len(dataset.labels) == 3


@pytest.mark.parametrize("start", ["", "data.yaml"])
def test_a_data_yaml_may_name_pictures_elsewhere(folder_of, start):
    pictures = folder_of(DAYS, "pictures")
    files = {
        "data.yaml": f"path: {pictures}\ntrain: images/test\nval: {pictures}/../index/v.txt\nnames: [bolt]"
    }
    folder = folder_of(files | {"v.txt": str(pictures / "images/day2/1.png")}, "index")
    dataset = read_dataset(folder / start)
    assert (splits(dataset), dataset.counts()) == ({"test/1.png": "train", "day2/1.png": "val"}, {"bolt": 2})


def test_a_mistyped_split_is_an_error_and_one_that_was_not_downloaded_a_warning(folder_of):
    index = {"data.yaml": "train: images/day2\nval: images/dya3\nnames: [bolt]"}
    with pytest.raises(UserError, match="val: images/dya3 is not there"):
        read_dataset(folder_of(DAYS | index)).whole()
    dataset = read_dataset(folder_of(labelled("images/day2/1.png") | index, "half")).whole()
    assert "not there" in str(*dataset.problems)


def test_a_picture_in_two_splits_is_held_out(folder_of):
    dataset = read_dataset(folder_of(DAYS | {"data.yaml": "train: images\nval: images/day2\nnames: [bolt]"}))
    assert [name for name, split in splits(dataset).items() if split != "train"] == ["day2/1.png"]


def test_list_files_are_matched_by_folder_too(folder_of):
    lists = {"train.txt": "data/images/day2/1.png\ndata/images/test/1.png", "valid.txt": "images/day3/1.png"}
    dataset = read_dataset(folder_of(DAYS | lists | {"classes.txt": "bolt"}))
    assert splits(dataset) == {"day2/1.png": "train", "test/1.png": "train", "day3/1.png": "val"}
    assert "left out: 1" in str(*dataset.problems)
    with pytest.raises(UserError, match=r"valid\.txt:1: 1\.png could mean"):
        read_dataset(folder_of({"valid.txt": "1.png"})).whole()


def test_a_folder_of_backgrounds_counts_but_a_split_without_labels_does_not(folder_of):
    files = labelled("images/parts/1.png") | {"images/empty/1.png": PICTURE, "new/1.png": PICTURE}
    dataset = read_dataset(folder_of(files | {"data.yaml": "train: images\ntest: new\nnames: [bolt]"}))
    assert [(sample.path.parent.name, len(sample.labels)) for sample in dataset.samples] == [
        ("empty", 0),
        ("parts", 1),
    ]


def voc(name):
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>3</ymax></bndbox>"
    return f"<annotation><filename>{name}</filename><object><name>bolt</name>{box}</object></annotation>"


def coco(*names):
    images = [{"id": number, "file_name": name} for number, name in enumerate(names)]
    return json.dumps({"images": images, "annotations": [], "categories": []})


@pytest.mark.parametrize(
    "files",
    [
        {"day2/1.txt": BOX, "day2/2.png": PICTURE},
        {"day2/labels/1.txt": BOX, "day2/images/2.png": PICTURE},
        {"day2/1.txt": BOX, "day1/2.png": PICTURE, "day1/2.txt": BOX},
        {"day2/1.xml": voc("1.png"), "day2/2.png": PICTURE},
        {"day2/1.json": {"shapes": [], "imagePath": "1.png"}, "day2/2.png": PICTURE},
        {"day2/all.json": coco("1.png", "2.png"), "day2/2.png": PICTURE},
        {"all.json": coco("day2/1.png", "day2/2.png"), "day2/2.png": PICTURE},
    ],
)
def test_a_label_whose_picture_is_missing_takes_no_other(folder_of, files):
    dataset = read_dataset(folder_of(files | {"day1/1.png": PICTURE, "classes.txt": "bolt"}))
    assert "no picture named 1" in str(*dataset.errors)


@pytest.mark.parametrize(
    ("picture", "label"),
    [
        ("a.jpg", "a.jpg.txt"),
        ("a.v2.jpg", "a.v2.txt"),
        ("images/螺丝 1.jpg", "labels/%E8%9E%BA%E4%B8%9D%201.txt"),
        ("images/螺丝.jpg", "labels/5f3c9e1b-%E8%9E%BA%E4%B8%9D.txt"),
        ("50%25.jpg", "50%25.txt"),
        ("pics/a.jpg", "yolo_format/a.txt"),
        ("images/train/a.jpg", "labels/a.txt"),
    ],
)
def test_a_label_finds_its_picture_however_a_tool_names_it(folder_of, picture, label):
    dataset = read_dataset(folder_of({picture: PICTURE, label: BOX, "classes.txt": "bolt"}))
    assert (dataset.counts(), dataset.problems) == ({"bolt": 1}, ())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("classes.txt", "bolt\n\nnut", "line 2 is blank"),
        ("classes.txt", "螺丝，螺母", "full-width comma"),
        ("classes.txt", "螺丝\n螺母".encode("gbk"), "UTF-8"),
        ("data.yaml", "train: images\nnames: [螺丝]".encode("gbk"), "UTF-8"),
        ("data.yaml", "train: images\nnames: [螺丝]".encode("utf-16"), "UTF-8"),
        ("data.yaml", "names: [螺丝，螺母]", ":1: .*full-width comma"),
        ("data.yaml", "names: [“bolt”, nut]", "curly quote"),
        ("data.yaml", "names：[bolt]", "full-width colon"),
        ("data.yaml", "names:\n\xa0\xa00: bolt", ":2: .*no-break space"),
        ("data.yaml", 'path: "D:\\data"\nnames: [bolt]', "backslash"),
        ("data.yaml", 'train: "D:\\train"\nnames: [bolt]', "backslash"),
    ],
    ids=lambda value: ascii(value)[:30],
)
@pytest.mark.parametrize("by_name", [False, True])
def test_a_faulty_class_list_is_the_one_problem(folder_of, name, content, cause, by_name):
    folder = folder_of(labelled("images/a.png", "images/b.png") | {name: content})
    dataset = read_dataset(folder / name if by_name and name == "data.yaml" else folder)
    assert len(dataset.problems) == 1
    with pytest.raises(UserError, match=cause):
        dataset.whole()


@pytest.mark.parametrize("start", ["", "data.yaml"])
def test_splits_count_where_classes_txt_has_the_names(folder_of, start):
    files = {"data.yaml": "train: images/x\nval: images/y", "classes.txt": "bolt"}
    files["run.yaml"] = "train: true\nval: true"
    dataset = read_dataset(folder_of(labelled("images/x/1.png", "images/y/1.png") | files) / start)
    assert splits(dataset) == {"x/1.png": "train", "y/1.png": "val"}


def test_a_missing_split_is_not_replaced_by_another_folder_of_images(folder_of):
    files = {"data.yaml": "train: day1/images\nval: day2/images\nnames: [bolt]"}
    dataset = read_dataset(folder_of(labelled("day1/images/1.png", "images/2.png") | files))
    assert "day2/images is not there" in str(*dataset.errors)


@pytest.mark.parametrize(
    ("picture", "label", "paired"),
    [
        ("images/day1", "labels/day2", False),
        ("day1/images", "day2/labels", False),
        ("images/val", "labels/valid", True),
        ("my_photos", "my_labels", True),
    ],
)
def test_a_folder_of_labels_serves_no_other_days_pictures(folder_of, picture, label, paired):
    dataset = read_dataset(
        folder_of({f"{picture}/1.png": PICTURE, f"{label}/1.txt": BOX, "classes.txt": "nut"})
    )
    assert (len(dataset.labels), len(dataset.errors)) == ((1, 0) if paired else (0, 1))


def test_fractions_where_a_format_has_pixels_are_refused(folder_of):
    annotation = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [0.1, 0.1, 0.3, 0.2]}
    content = {"images": [{"id": 1, "file_name": "1.png"}], "categories": [{"id": 1, "name": "nut"}]}
    dataset = read_dataset(folder_of({"1.png": PICTURE, "x.json": content | {"annotations": [annotation]}}))
    assert "fractions of the picture" in str(*dataset.errors)
