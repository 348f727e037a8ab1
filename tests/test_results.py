import json
from dataclasses import replace

import numpy as np
import pytest

import boltseye
from boltseye import lettering
from boltseye.diagnostics import reference
from boltseye.parts.kinds import KIND_BY_NAME


@pytest.fixture(scope="module")
def parts():
    return boltseye.Pipeline().detect(str(reference.PICTURE))


def test_a_path_and_an_array_give_the_same_parts(parts):
    assert parts == boltseye.Pipeline().detect(boltseye.read_image(reference.PICTURE)) and len(parts) > 5
    with pytest.raises(boltseye.UserError, match=r"absent\.jpg"):
        boltseye.Pipeline().detect("absent.jpg")


def test_a_kind_is_as_good_as_its_name():
    kind = KIND_BY_NAME["hex_nut"]
    assert kind == "hex_nut" and kind != "nut" and kind != KIND_BY_NAME["nut"] and kind == replace(kind)
    assert kind in {"hex_nut"} and {kind: 1}["hex_nut"] == 1
    assert f"{kind}|{kind:>8}|{kind.name}" == "hex_nut| hex_nut|hex_nut"


def test_parts_print_briefly(parts):
    nut = boltseye.Part(KIND_BY_NAME["hex_nut"], 0.9, (0, 0, 9, 9), (4, 5, 9, 9, 0), 12.0)
    assert (repr(nut), nut.family) == ("<hex_nut at (4, 5) px, 12.0 deg, score 0.90>", "nut")
    measured = replace(nut, label="好", size="M3", x_mm=1, y_mm=2.5, heading_deg=3, track_id=7)
    assert str(measured) == "<#7 '好' hex_nut M3 at (1.00, 2.50) mm, 3.0 deg, score 0.90>"
    assert len(str(parts).splitlines()) == len(parts) + 1


def test_records_are_plain_data(parts):
    assert json.loads(json.dumps(parts.records())) == [part.record() for part in parts]


def test_parts_draw_themselves_and_never_over_a_photo(parts, tmp_path):
    image = boltseye.read_image(reference.PICTURE)
    assert (parts.draw() == parts.draw(image)).all() and (parts.draw() != image).any()
    for _ in range(2):
        parts.save(tmp_path / "drawn.png")
    (tmp_path / "mine.jpg").write_bytes(reference.PICTURE.read_bytes())
    with pytest.raises(boltseye.UserError, match="did not make it"):
        parts.save(tmp_path / "mine.jpg")
    with pytest.raises(boltseye.UserError, match="array"):
        boltseye.Parts(parts).draw()


@pytest.mark.parametrize("fonts", [lettering.CHINESE_FONTS, ()])
def test_two_chinese_labels_are_drawn_differently(parts, fonts, monkeypatch):
    monkeypatch.setattr(lettering, "CHINESE_FONTS", fonts)
    lettering.chinese_font.cache_clear()
    labels = f"好螺母{len(fonts)}", f"坏螺母{len(fonts)}"
    good, bad = (boltseye.Parts([replace(parts[0], label=label)], parts.path).draw() for label in labels)
    lettering.chinese_font.cache_clear()
    assert not np.array_equal(good, bad)


def test_the_program_tells_its_version(boltseye):
    assert boltseye("--version").stdout.startswith("boltseye 0.")


def test_a_slice_still_draws_itself_and_parts_sort_by_kind(parts):
    assert (parts[:3].draw() != parts.draw()).any()
    assert sorted(part.kind for part in parts) == sorted(part.kind.name for part in parts)


def test_one_pictures_calibration_may_be_a_file(tmp_path):
    boltseye.Calibration(reference.CAMERA).save(tmp_path / "c.json")
    assert boltseye.Pipeline().detect(reference.PICTURE, tmp_path / "c.json")[0].x_mm is not None


def test_an_example_is_one_part_of_the_picture_that_is_given(parts):
    with pytest.raises(boltseye.UserError, match="one part"):
        boltseye.Pipeline().learn("mine", reference.PICTURE, parts)
    with pytest.raises(boltseye.UserError, match="outside this picture"):
        boltseye.Pipeline().learn("mine", np.zeros((8, 8, 3), np.uint8), parts[0])


def test_a_caption_does_not_hide_its_neighbours():
    picture, taken = np.zeros((200, 200, 3), np.uint8), np.zeros((200, 200), bool)
    lettering.write_caption(picture, "7 M4x12", 50, 100, (1, 2, 3), 13, taken)
    first = (picture == (1, 2, 3)).all(axis=2)
    lettering.write_caption(picture, "2 M5x20", 60, 100, (4, 5, 6), 13, taken)
    assert (picture[first] == (1, 2, 3)).all() and (picture == (4, 5, 6)).all(axis=2).any()
