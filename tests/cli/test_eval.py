import json

import pytest

from boltseye.datasets.samples import Dataset, Sample
from boltseye.diagnostics import reference
from boltseye.errors import UserError
from boltseye.images import read_image, write_image
from boltseye.lab.evaluation import choose_split
from boltseye.pipeline import Pipeline, Settings


def test_known_mistakes_are_counted_and_shown(boltseye, tmp_path):
    """The labels are the model's own findings, with one dropped, one added and one turned round."""
    picture = read_image(reference.PICTURE)
    found = Pipeline(settings=Settings(threads=1)).detect(picture)
    labels = [part.record() | {"score": None} for part in found]
    screws = [one for one in labels if one["family"] == "screw" and one["image_heading_deg"] is not None]
    screws[0]["image_heading_deg"] += 180
    labels.remove(next(one for one in labels if one["family"] != "screw"))
    labels.append({"kind": "hex_nut", "box": [5, 5, 30, 30]})
    write_image(tmp_path / "照片/a&b.png", picture)
    line = json.dumps({"image": "a&b.png", "parts": labels})
    (tmp_path / "照片/truth.jsonl").write_text(line, encoding="utf-8")

    done = boltseye("eval", "照片", "--json", cwd=tmp_path)
    record, share = json.loads(done.stdout), 1 - 1 / len(found)
    assert (record["precision"], record["recall"]) == pytest.approx((share, share))
    assert record["flipped"] == pytest.approx(1 / len(screws))
    assert 0 < record["map50_95_rotated"] <= record["map50"] < 1 and "position_p50_mm" not in record
    page = (tmp_path / "runs/eval-1/report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("Missed: hex_nut. a&amp;b.png", "False alarm: ", "180.0° off"))
    assert "is in use" in boltseye("eval", "照片", "-o", "runs/eval-1", cwd=tmp_path, check=False).stderr


def test_training_pictures_are_left_out_unless_asked_for(tmp_path):
    dataset = Dataset(tmp_path, tuple(Sample(tmp_path, (1, 1), (), split) for split in ("train", "val")), {})
    assert [sample.split for sample in choose_split(dataset, None)] == ["val"]
    assert len(choose_split(dataset, "all")) == 2
    with pytest.raises(UserError, match="choose from train, val, all"):
        choose_split(dataset, "test")
