import io
import json

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from boltseye.datasets.reading import read_dataset
from boltseye.datasets.writing import write_dataset
from boltseye.errors import UserError
from boltseye.images import read_image

BNDBOX = "<bndbox><xmin>10</xmin><ymin>20</ymin><xmax>50</xmax><ymax>30</ymax></bndbox>"


def shape(label, shape_type, points, group=None):
    return {"label": label, "shape_type": shape_type, "points": points, "group_id": group}


def labelme(*shapes, size=(200, 100)):
    return {"shapes": shapes, "imagePath": "D:\\old\\a.jpg", "imageWidth": size[0], "imageHeight": size[1]}


def coco(*annotations):
    return {
        "images": [{"id": 7, "file_name": "a.jpg", "width": 200, "height": 100}],
        "categories": [
            {"id": 0, "name": "my-project"},
            {"id": 1, "name": "Bolt", "supercategory": "my-project"},
        ],
        "annotations": [
            {"id": n, "image_id": 7, "category_id": 1} | own for n, own in enumerate(annotations)
        ],
    }


def voc(*objects):
    size = "<size><width>0</width><height>0</height></size>"
    inner = "".join(f"<object><name>bolt</name>{text}</object>" for text in objects)
    return f"<annotation><filename>renamed.jpg</filename>{size}{inner}</annotation>"


def test_labelme_shapes(folder_of):
    content = labelme(
        shape("bolt", "rectangle", [[50, 30], [10, 20]], 0),
        shape("tip", "point", [[10, 25]], 0),
        shape("head", "point", [[50, 25]], 0),
        shape("washer", "circle", [[100, 50], [103, 54]]),
        shape("bolt", "rotation", [[100, 50], [130, 20], [140, 30], [110, 60]], 1),
        shape("axis", "line", [[135, 25], [105, 55]], 1),
    )
    first, washer, turned = read_dataset(folder_of({"a.jpg": (200, 100), "a.json": content})).whole().labels
    assert (first.box, first.heading_deg) == ((10, 20, 40, 10), 180)
    assert washer.box == (95, 45, 10, 10)
    assert (turned.outline[4], turned.heading_deg) == approx((45, 225))


def test_a_point_without_a_group_names_file_and_shape(folder_of):
    content = labelme(shape("bolt", "rectangle", [[50, 30], [10, 20]]), shape("head", "point", [[10, 25]]))
    with pytest.raises(UserError, match=r"a\.json: shape 2 \(head\): .*group_id"):
        read_dataset(folder_of({"a.jpg": (200, 100), "a.json": content})).whole()


def test_coco_annotations(folder_of):
    box = {"bbox": [10, 20, 40, 10]}
    content = coco(
        box | {"segmentation": [[10, 20, 50, 20, 50, 30, 10, 30]]},
        box | {"attributes": {"rotation": 30}},
        box | {"keypoints": [30, 30, 2, 30, 20, 2]},
        box | {"iscrowd": 1, "segmentation": {"counts": "x", "size": [100, 200]}},
    )
    files = {
        "val2017/a.jpg": (200, 100),
        "train2017/a.jpg": (9, 9),
        "annotations/instances_val2017.json": content,
    }
    dataset = read_dataset(folder_of(files) / "annotations/instances_val2017.json").whole()
    plain, turned, posed, crowd = dataset.labels
    assert (list(dataset.kind_by_name), dataset.samples[0].split) == (["Bolt"], "val")
    assert (plain.box, plain.outline, posed.heading_deg, crowd.ignore) == ((10, 20, 40, 10), None, 90, True)
    assert turned.outline == approx((30, 25, 40, 10, 150), abs=1e-3)


def test_voc_objects_and_listed_splits(folder_of):
    turned = "<robndbox><cx>90</cx><cy>50</cy><w>10</w><h>40</h><angle>0.5235988</angle></robndbox>"
    files = {"JPEGImages/a.jpg": (200, 100), "ImageSets/Main/val.txt": "a\n"}
    dataset = read_dataset(
        folder_of(files | {"Annotations/a.xml": voc(f"<difficult>1</difficult>{BNDBOX}", turned)})
    )
    assert (dataset.problems, dataset.samples[0].split) == ((), "val")
    assert (dataset.labels[0].box, dataset.labels[0].ignore) == ((10, 20, 40, 10), True)
    assert dataset.labels[1].outline == approx((90, 50, 40, 10, 60), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", '{\n"shapes": [,]}', r"a\.json:2: is not valid JSON"),
        ("a.json", "[" * 100_000, "not laid out"),
        ("a.json", labelme({"label": "x"}), "shape 1 .*'points' is missing"),
        ("a.json", labelme(shape("x", "rectangle", [[1, 2], [3, 4]]), size=(90, 90)), "cropped"),
        ("c.json", coco({"bbox": [1, 2, 3, 4, 0.5]}), "annotation 0 of a.jpg: .*5 numbers"),
        ("c.json", coco({"bbox": [1, 2, 3, 4], "category_id": 9}), "category 9"),
        ("c.json", coco({"bbox": [1, 2, 3, 4], "image_id": 9}), "image 9"),
        ("a.xml", voc(""), "object 1: has no <bndbox>"),
        ("a.xml", "<annotation>\n<object>", "line 2"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotation/>', "entities"),
        ("truth.jsonl", '\n{"version": 2}', "truth.jsonl:2: .*newer"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file_is_named_with_its_cause(folder_of, name, content, cause):
    with pytest.raises(UserError, match=cause):
        read_dataset(folder_of({"a.jpg": (200, 100), name: content})).whole()


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("tool_obeys_exif", [False, True])
def test_labels_and_pixels_agree_under_exif(folder_of, tmp_path, orientation, tool_obeys_exif):
    def mark_of(image):
        rows, columns = np.nonzero(image[..., 0] > 128)
        return columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1

    stored, exif, file = np.zeros((48, 64, 3), np.uint8), Image.Exif(), io.BytesIO()
    stored[:8, :16], exif[0x0112] = 255, orientation
    Image.fromarray(stored).save(file, "JPEG", exif=exif)
    folder = folder_of({"a.jpg": file.getvalue()})
    seen = read_image(folder / "a.jpg") if tool_obeys_exif else stored
    x, y, width, height = map(int, mark_of(seen))
    drawn = shape("bolt", "rectangle", [[x, y], [x + width, y + height]])
    dataset = read_dataset(folder_of({"a.json": labelme(drawn, size=seen.shape[1::-1])})).whole()
    assert dataset.labels[0].box == approx(mark_of(read_image(folder / "a.jpg")))

    write_dataset(dataset, tmp_path / "out")
    with Image.open(tmp_path / "out/images/a.jpg") as ignoring_exif:
        assert read_dataset(tmp_path / "out").labels[0].box == approx(
            mark_of(np.asarray(ignoring_exif)), abs=0.01
        )


def test_a_picture_in_two_formats_counts_once(folder_of):
    files = {"a.jpg": (200, 100), "a.xml": voc(BNDBOX), "classes.txt": "bolt", "a.txt": "0 .15 .25 .2 .1"}
    dataset = read_dataset(folder_of(files))
    assert (dataset.counts(), dataset.problems) == ({"bolt": 1}, ())
    assert "VOC and YOLO labels differ" in str(*read_dataset(folder_of({"a.txt": "0 .5 .5 .2 .1"})).problems)


def test_truth_keeps_millimetres_and_finds_the_right_folder(folder_of):
    part = {"kind": "hex_nut", "box": [1, 2, 3, 4], "x_mm": 5, "y_mm": 6, "heading_deg": 7, "size": "M3"}
    lines = [json.dumps({"image": f"{n}.png", "surface": "mat", "parts": [part]}) for n in range(2)]
    files = {
        "scenes/0.png": (9, 9),
        "scenes/1.png": (9, 9),
        "board/0.png": (9, 9),
        "truth.jsonl": "\n".join(lines),
    }
    dataset = read_dataset(folder_of(files)).whole()
    assert [(s.path.parent.name, s.tags) for s in dataset.samples] == [("scenes", {"surface": "mat"})] * 2
    label = dataset.labels[0]
    assert (label.x_mm, label.y_mm, label.plane_heading_deg, label.heading_deg, label.size) == (
        5,
        6,
        7,
        None,
        "M3",
    )


@pytest.mark.parametrize(("flag", "ignored"), [("0", False), ("false", False), (None, False), ("1", True)])
def test_a_flag_may_be_written_as_text(folder_of, flag, ignored):
    in_coco = coco({"bbox": ["10", "20", "40", "10"], "iscrowd": flag, "attributes": {"rotation": "0"}})
    in_labelme = labelme(shape("bolt", "rectangle", [[10, 20], [50, 30]]) | {"difficult": flag})
    for content in (in_coco, in_labelme):
        (label,) = read_dataset(folder_of({"a.jpg": (200, 100), "a.json": content})).whole().labels
        assert (label.box, label.outline, label.ignore) == ((10, 20, 40, 10), None, ignored)


def test_a_skeletons_box_is_not_taken_for_the_part(folder_of):
    content = coco({"bbox": [77, 50.5, 31, 0.8], "keypoints": [77, 51.3, 2, 108, 50.5, 2]})
    assert read_dataset(folder_of({"a.jpg": (200, 100), "a.json": content})).whole().labels[0].ignore
