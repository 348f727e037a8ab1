import random

import pytest

from boltseye.parts.sizes import SIZE_BY_NAME, SIZES, Size, format_size, parse_size, size_code, size_name

OWN = (Size("ST4.2", 4.2, 1.4), Size("M24", 24, 3))


@pytest.mark.parametrize(
    ("text", "name", "length_mm"),
    [
        ("M4", "M4", None),
        (" m4 × 12 ", "M4", 12),
        ("Ｍ２.５＊８", "M2.5", 8),
        ("M4x12mm", "M4", 12),
        ("M8x1.25", "M8", None),
        ("M3-0.5 x 10", "M3", 10),
        ("M8x1", "M8x1", None),
        ("M8x1x20", "M8x1", 20),
        ("M2x3", "M2", 3),
        ("#8-32", "#8-32", None),
        ("8-32 x 5/8", "#8-32", 15.875),
        ("#10", "#10-24", None),
        ("#10-32 UNF x 0.5", "#10-32", 12.7),
        ('1/4"-20 x 1 1/4"', "1/4-20", 31.75),
        ("¼-20x1", "1/4-20", 25.4),
        ("1/4-28x20mm", "1/4-28", 20),
        ("st4.2x16", "ST4.2", 16),
    ],
)
def test_sizes_are_read_as_people_write_them(text, name, length_mm):
    size, found_mm = parse_size(text, OWN)
    assert (size.name, found_mm) == (name, length_mm)


@pytest.mark.parametrize(
    "text", ["", "M", "M9", "8", "M4x", "M4x0", "M8x0.5", "#8-33", "1/4-20x1/0", "M4x1e9"]
)
def test_anything_else_is_refused_by_name(text):
    with pytest.raises(ValueError, match=f'"{text}"'):
        parse_size(text)


def test_what_is_printed_is_read_back():
    rng = random.Random(0)
    for size in (*SIZES, *OWN):
        for length_mm in (None, rng.randint(8, 100), round(rng.randint(3, 40) * 25.4 / 8, 4)):
            found, found_mm = parse_size(format_size(size.name, length_mm), OWN)
            assert found == size
            assert found_mm == pytest.approx(length_mm, abs=0.051)
    assert format_size("1/4-20", 31.8) == "1/4-20x1-1/4"
    assert format_size(None) == ""


def test_inch_threads_have_the_dimensions_of_the_standard():
    assert SIZE_BY_NAME["#8-32"].diameter_mm == pytest.approx(0.164 * 25.4, abs=1e-3)
    assert SIZE_BY_NAME["#8-32"].pitch_mm == pytest.approx(0.794, abs=1e-3)
    assert SIZE_BY_NAME["5/16-18"].diameter_mm == pytest.approx(7.938, abs=1e-3)


def test_every_size_has_its_own_byte_and_the_first_release_keeps_its_numbers():
    names = [size.name for size in (*SIZES, *OWN)]
    assert [size_name(size_code(name, OWN), OWN) for name in names] == names
    assert [size_code(name) for name in ("M2", "M2.5", "M3", "M12", "ST4.2", None)] == [1, 2, 3, 9, 0, 0]
    assert len({size.c_name for size in SIZES}) == len(SIZES)
