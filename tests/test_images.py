import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from boltseye import UserError
from boltseye.images import as_bgr, find_images, read_header, read_image, write_image
from boltseye.orientation import as_stored

PICTURE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


def test_chinese_paths_and_capital_suffixes(tmp_path):
    write_image(file := tmp_path / "数据集" / "螺丝 01.PNG", PICTURE)
    (tmp_path / "数据集" / "._螺丝 01.PNG").write_bytes(b"macOS leaves these")
    assert find_images([tmp_path]) == [file]
    assert np.array_equal(read_image(file), PICTURE)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_exif_rotation_is_applied_and_can_be_undone(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"a{suffix}"
    Image.fromarray(PICTURE[..., ::-1]).save(tmp_path / "reference.png", exif=exif)
    Image.fromarray(PICTURE[..., ::-1]).save(path, exif=exif, compression="tiff_lzw")
    with Image.open(tmp_path / "reference.png") as file:
        displayed = np.asarray(ImageOps.exif_transpose(file))[..., ::-1]
    assert np.array_equal(read_image(path), displayed)
    assert np.array_equal(as_stored(read_image(path)), PICTURE)
    assert read_header(path) == (displayed.shape[1::-1], orientation)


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


def test_no_picture_in_a_folder_is_passed_over(tmp_path):
    names = ["a.jfif", "b.gif", "c.pgm", "d.avif", "linked/e.png", "mmexport123"]
    (tmp_path / "photos").mkdir()
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "photos/linked").symlink_to(tmp_path / "elsewhere")
    for name, file_format in zip(names, ["JPEG", "GIF", "PPM", "AVIF", "PNG", "JPEG"], strict=True):
        Image.fromarray(PICTURE).save(tmp_path / "photos" / name, file_format)
    (tmp_path / "photos/notes.txt").write_text("BM and P6 start pictures too")
    Image.fromarray(PICTURE).save(tmp_path / "photos/raw.DNG", "TIFF")  # Pillow would give its thumbnail
    *readable, raw = find_images([tmp_path / "photos"])
    assert [path.relative_to(tmp_path / "photos").as_posix() for path in readable] == names
    assert all(read_image(path).shape == PICTURE.shape for path in readable)
    with pytest.raises(UserError, match=r"raw\.DNG.*JPEG"):
        read_image(raw)


def test_heic_is_read_upright_and_remembers_its_turn():
    """The file holds 96x64 pixels, red in the top-left corner and else blue, with orientation 6."""
    path = Path(__file__).with_name("turned.heic")
    image = read_image(path)
    assert read_header(path) == ((64, 96), 6)
    assert image[5, -5] == pytest.approx((0, 0, 255), abs=10)
    assert as_stored(image)[5, 5] == pytest.approx((0, 0, 255), abs=10)
    assert as_stored(image)[-5, -5] == pytest.approx((255, 0, 0), abs=10)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize(
    "ending", [b"", b"\0" * 99, b"trailer \xff\x3f\xff\xd8", b"\xff\xd9 a movie \xff\x01"]
)
def test_a_jpeg_with_every_pixel_is_read_however_it_ends(tmp_path, ending, progressive):
    path = tmp_path / "a.jpg"
    Image.fromarray(PICTURE).save(path, progressive=progressive)
    whole, data = read_image(path), path.read_bytes()
    path.write_bytes(data[:-2] + ending)
    assert np.array_equal(read_image(path), whole)
    path.write_bytes(data[:-40])
    with pytest.raises(UserError, match="cut short"):
        read_image(path)


def test_a_giant_jpeg_gives_the_same_pixels_by_its_own_route(tmp_path, monkeypatch):
    write_image(tmp_path / "a.jpg", PICTURE)
    usual = read_image(tmp_path / "a.jpg")
    monkeypatch.setattr("boltseye.images.MAX_PIXELS", 100)
    assert read_image(tmp_path / "a.jpg") == pytest.approx(usual, abs=2)


def with_stated_size(jpeg, width, height):
    at = jpeg.index(b"\xff\xc0") + 5
    return jpeg[:at] + struct.pack(">HH", height, width) + jpeg[at + 4 :]


@pytest.mark.filterwarnings("error")
def test_a_phones_largest_jpeg_passes_pillows_limit_but_a_larger_one_not_ours(tmp_path):
    path = tmp_path / "a.jpg"
    jpeg = cv2.imencode(".jpg", PICTURE)[1].tobytes()
    path.write_bytes(with_stated_size(jpeg, 16320, 12240))
    assert read_header(path) == ((16320, 12240), 1)
    path.write_bytes(with_stated_size(jpeg, 20000, 20000))
    with pytest.raises(UserError, match="million pixels"):
        read_image(path)


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("shares_memory", [True, False])
def test_a_damaged_jpeg_gives_pillows_pixels_in_silence(tmp_path, capfd, monkeypatch, mode, shares_memory):
    path = tmp_path / "a.jpg"
    Image.fromarray(PICTURE).convert(mode).save(path)
    data = path.read_bytes()
    path.write_bytes(data[:-60] + data[-2:])
    with Image.open(path) as file:
        expected = np.asarray(file.convert("RGB"))[..., ::-1]
    if not shares_memory:
        monkeypatch.setattr(Image, "frombuffer", lambda mode, size, *_: Image.new(mode, size))
    assert np.array_equal(read_image(path), expected)
    assert capfd.readouterr().err == ""


def test_pillows_own_limit_is_left_alone(tmp_path):
    write_image(tmp_path / "a.jpg", PICTURE)
    read_image(tmp_path / "a.jpg")
    assert Image.MAX_IMAGE_PIXELS == 2**30 // 4 // 3


def test_floating_point_pixels_are_refused_rather_than_read_as_black(tmp_path):
    Image.fromarray(PICTURE[..., 0] / np.float32(255)).save(tmp_path / "a.tif")
    with pytest.raises(UserError, match=r"a\.tif.*floating"):
        read_image(tmp_path / "a.tif")


def test_a_comment_between_the_scans_of_a_progressive_jpeg_ends_nothing(tmp_path):
    path = tmp_path / "a.jpg"
    Image.fromarray(PICTURE).save(path, progressive=True)
    whole = read_image(path)
    before, scan, after = path.read_bytes().rpartition(b"\xff\xda")
    path.write_bytes(before + b"\xff\xfe\x00\x04hi" + scan + after)
    assert np.array_equal(read_image(path), whole)


@pytest.mark.parametrize("name", ["a.TGA", "a.pef", "a.livp"])
def test_a_rare_picture_is_refused_by_name_and_not_passed_over(tmp_path, name):
    (tmp_path / name).write_bytes(b"pixels")
    (found,) = find_images([tmp_path])
    with pytest.raises(UserError, match="save it as JPEG"):
        read_image(found)


def test_a_video_is_not_taken_for_heic(tmp_path):
    (tmp_path / "a.mp4").write_bytes(b"\0\0\0\x1cftypisom" + bytes(100))
    with pytest.raises(UserError, match="not a picture"):
        read_image(tmp_path / "a.mp4")
