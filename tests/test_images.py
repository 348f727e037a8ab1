import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from boltseye import UserError
from boltseye.images import as_bgr, find_images, read_image, write_image

PICTURE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


def test_chinese_paths_and_capital_suffixes(tmp_path):
    write_image(file := tmp_path / "数据集" / "螺丝 01.PNG", PICTURE)
    (tmp_path / "数据集" / "._螺丝 01.PNG").write_bytes(b"macOS leaves these")
    assert find_images([tmp_path]) == [file]
    assert np.array_equal(read_image(file), PICTURE)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(PICTURE[..., ::-1]).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(read_image(tmp_path / "a.png"), np.rot90(PICTURE, -1))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("picture", [PICTURE, PICTURE[..., 0]], ids=["colour", "grey"])
def test_sixteen_bits_give_the_eight_bit_picture(tmp_path, picture, suffix):
    write_image(file := tmp_path / f"a{suffix}", picture.astype(np.uint16) * 257)
    assert np.array_equal(read_image(file), as_bgr(picture))


def test_twelve_bits_in_sixteen_are_not_black():
    assert np.abs(as_bgr(PICTURE.astype(np.uint16) * 16) - PICTURE.astype(int)).max() <= 1


def test_transparency_shows_white(tmp_path):
    picture = cv2.cvtColor(PICTURE, cv2.COLOR_BGR2BGRA)
    picture[:10, :, 3] = 0
    write_image(tmp_path / "a.png", picture)
    read = read_image(tmp_path / "a.png")
    assert (read[:10] == 255).all()
    assert np.array_equal(read[10:], PICTURE[10:])


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".webp", ".tif"])
def test_a_truncated_file_is_refused_by_name(tmp_path, suffix):
    write_image(file := tmp_path / f"cut{suffix}", PICTURE)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(UserError, match="cut"):
        read_image(file)


@pytest.mark.parametrize("side", [17_000, 90_000])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, side):
    data = bytearray(cv2.imencode(".png", PICTURE)[1].tobytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "huge.png").write_bytes(data)
    with pytest.raises(UserError, match="million pixels"):
        read_image(tmp_path / "huge.png")


@pytest.mark.parametrize(
    "image", [None, PICTURE / 255, PICTURE[:0], PICTURE.transpose(2, 0, 1)], ids=range(4)
)
def test_an_array_that_is_no_image_is_refused(image):
    with pytest.raises(UserError, match="expected"):
        as_bgr(image)


def test_an_iphones_picture_is_named_as_unreadable_unless_it_has_been_converted(tmp_path):
    for name in ("1.HEIC", "2.HEIC"):
        (tmp_path / name).write_bytes(b"\0\0\0\x18ftypheic")
    write_image(tmp_path / "1.jpg", PICTURE)
    assert find_images([tmp_path]) == [tmp_path / "1.jpg", tmp_path / "2.HEIC"]
    with pytest.raises(UserError, match=r"2\.HEIC.*JPEG"):
        read_image(tmp_path / "2.HEIC")


def test_floating_point_pixels_are_refused_rather_than_read_as_black(tmp_path):
    Image.fromarray(PICTURE[..., 0] / np.float32(255)).save(tmp_path / "a.tif")
    with pytest.raises(UserError, match=r"a\.tif.*floating"):
        read_image(tmp_path / "a.tif")
