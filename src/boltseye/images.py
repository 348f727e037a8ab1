"""Picture files in and out. In memory a picture is 8-bit BGR, as in OpenCV."""

import io
import math
import os
import re
import struct
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile
from PIL.JpegImagePlugin import JpegImageFile

from boltseye.errors import UserError
from boltseye.files import make_folder, mark_of, walk, write_output
from boltseye.orientation import SWAPS_SIDES, as_displayed, as_stored, mark_turned
from boltseye.text_files import naming

FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF", "GIF", "JPEG2000", "PPM")  # Pillow's names; and HEIC
WRITTEN_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
# These are pictures too, so they are refused by name rather than passed over.
UNREAD_SUFFIXES = (
    ".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw", ".raw", ".livp",
    ".jxl", ".jxr", ".psd", ".exr", ".tga", ".pcx", ".dib",
)  # fmt: skip
HEIC_BRANDS = (b"hei", b"hev", b"mif", b"msf")  # after "ftyp", with which an MP4 video starts too
SUFFIXES = (
    *WRITTEN_SUFFIXES, ".jfif", ".jpe", ".mpo", ".heic", ".heif", ".hif", ".avif", ".gif", ".jp2", ".pgm",
    ".ppm", *UNREAD_SUFFIXES,
)  # fmt: skip

# Below these limits, reading and detecting take less than 2 GB.
MAX_PIXELS = 80_000_000
MAX_PLAIN_JPEG_PIXELS = 210_000_000  # the largest phone sensors give 200 million
STRIP_ROWS = 16  # so few stay in the cache, which halves the time of reading a picture
FILM_DIAGONAL_MM = 43.27

JPEG_END = b"\xff\xd9"
# Any marker but those that stand within or between a JPEG's scans.
AFTER_JPEG_SCANS = re.compile(rb"\xff[^\x00\xff\xd0-\xd7\xc4\xda\xdd]")
# What Pillow and libheif raise for a broken file.
BROKEN = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, IndexError, TypeError, struct.error)

_PILLOWS_LIMIT = threading.Lock()


def find_images(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the pictures in and under the folders named, hidden ones aside."""
    found: list[Path] = []
    for path in paths:
        inside = sorted(filter(is_picture, walk(path))) if path.is_dir() else [path]
        if not inside:
            raise UserError(f"{path}: no pictures in this folder")
        found += inside
    return found


def is_picture(path: Path) -> bool:
    """By its name, or else by its first bytes: chat programs save pictures under any name."""
    if path.suffix.lower() in SUFFIXES:
        return True
    if not path.is_file():
        return False
    try:
        _open(path).close()
    except (UserError, *BROKEN):
        return False
    return True


def read_header(path: Path) -> tuple[tuple[int, int], int]:
    """A picture's width and height as it is displayed, and its EXIF orientation."""
    with naming(path), open_picture(path) as file:
        orientation = _orientation(file)
        width, height = file.size
        if orientation in SWAPS_SIDES and not _turns_itself(file):
            return (height, width), orientation
        return (width, height), orientation


def read_focal_px(path: Path) -> float | None:
    """The lens's focal length in pixels, where EXIF gives its equivalent on 35 mm film."""
    with naming(path), open_picture(path) as file:
        try:
            exif = Image.Image.getexif(file).get_ifd(ExifTags.IFD.Exif)
            focal_mm = float(exif.get(ExifTags.Base.FocalLengthIn35mmFilm, 0))
        except BROKEN:
            return None
        return focal_mm / FILM_DIAGONAL_MM * math.hypot(*file.size) if 8 <= focal_mm <= 600 else None


def read_image(path: Path | str) -> np.ndarray:
    """The picture as a viewer shows it: EXIF rotation applied, transparency over white."""
    with naming(path):
        try:
            stored, orientation = _read_stored(Path(path))
            return as_displayed(stored, orientation)
        except MemoryError:
            raise UserError("too large for this computer's memory; scale it down") from None
        except (*BROKEN, cv2.error) as error:
            raise _unreadable(error) from None


def open_picture(path: Path) -> ImageFile.ImageFile:
    """Pillow's file, with only its header read. Errors leave the file's name to the caller."""
    try:
        file = _open(path)
    except BROKEN as error:
        raise _unreadable(error) from None
    is_plain_jpeg = file.format in ("JPEG", "MPO") and file.mode != "CMYK" and "progressive" not in file.info
    limit = MAX_PLAIN_JPEG_PIXELS if is_plain_jpeg else MAX_PIXELS
    if file.width * file.height > limit:
        file.close()
        raise UserError(
            f"more than {limit // 10**6} million pixels, the limit for this format; scale it down"
        )
    return file


@contextmanager
def _without_pillows_limit() -> Iterator[None]:
    """It is below what phones give, but global. So it is lifted only while a header is read."""
    with _PILLOWS_LIMIT:
        limit = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _open(path: Path) -> ImageFile.ImageFile:
    if path.suffix.lower() in UNREAD_SUFFIXES:
        raise UserError(f"{path.suffix} pictures cannot be read; save it as JPEG or PNG")
    with path.open("rb") as stream:
        start = stream.read(16)
    Image.init()
    for name in FORMATS:
        open_file, accepts = Image.OPEN.get(name, (None, None))
        if open_file and accepts and accepts(start) is True:
            try:
                with _without_pillows_limit():
                    return open_file(path, "")  # type: ignore[arg-type]
            except SyntaxError:
                if name != "AVIF":  # which may start exactly as HEIC does
                    raise
    if start[4:8] != b"ftyp" or start[8:11] not in HEIC_BRANDS:
        raise UserError(f"not a picture that can be read ({', '.join(FORMATS)}, HEIC)")
    try:
        from pi_heif import HeifImageFile
    except ImportError:  # the camera lacks it
        raise UserError("HEIC pictures cannot be read here; save it as JPEG") from None
    return HeifImageFile(path)


def _unreadable(error: Exception) -> UserError:
    return UserError(f"cannot be read: {getattr(error, 'strerror', None) or str(error).strip()}")


def _orientation(file: Image.Image) -> int:
    if file.format == "HEIF":
        return file.info.get("original_orientation") or 1
    try:
        # The base class's method: a PNG's own decodes every pixel first.
        return Image.Image.getexif(file).get(ExifTags.Base.Orientation, 1)
    except BROKEN:  # viewers ignore a damaged EXIF too
        return 1


def _turns_itself(file: Image.Image) -> bool:
    return file.format in ("TIFF", "HEIF")


def _read_stored(path: Path) -> tuple[np.ndarray, int]:
    with open_picture(path) as file:
        orientation = _orientation(file)
        if file.format in ("JPEG", "MPO"):
            return _decode_jpeg(file), orientation
        pixels = _decode(file)
    if _turns_itself(file):
        pixels = as_stored(mark_turned(pixels, orientation))
    return pixels, orientation


def _decode(file: Image.Image) -> np.ndarray:
    if file.mode == "F":
        raise UserError("floating-point pixels have no set range; save it with 8 or 16 bits")
    if file.mode.startswith("I"):
        return as_bgr(np.asarray(file).astype(np.uint16))
    file.load()
    image = np.empty((file.height, file.width, 3), np.uint8)
    for top in range(0, file.height, STRIP_ROWS):  # the whole at once would take three more copies
        strip = file.crop((0, top, file.width, min(top + STRIP_ROWS, file.height)))
        image[top : top + STRIP_ROWS] = _bgr_of(strip)
    return image


def _bgr_of(strip: Image.Image) -> np.ndarray:
    if strip.has_transparency_data:
        return as_bgr(cv2.cvtColor(np.asarray(strip.convert("RGBA")), cv2.COLOR_RGBA2BGRA))
    if strip.mode != "RGB":
        strip = strip.convert("RGB")
    padded = np.frombuffer(strip.tobytes("raw", "RGBX"), np.uint8)  # as Pillow keeps it, so merely copied
    return cv2.cvtColor(padded.reshape(strip.height, strip.width, 4), cv2.COLOR_RGBA2BGR)


def _decode_jpeg(file: ImageFile.ImageFile) -> np.ndarray:
    """Some cameras leave out the end marker, and many append data of their own."""
    data = Path(os.fsdecode(file.filename)).read_bytes()
    offset = _first_scan_offset(data)
    marker = AFTER_JPEG_SCANS.search(data, offset)
    if "progressive" in file.info:  # any marker may stand between its scans
        marker = re.compile(JPEG_END).search(data, offset) or marker
    scans = data[: marker.start()] if marker else data
    if not (marker and marker[0] == JPEG_END) and _lacks_pixels(scans):
        raise UserError("the file is cut short; copy or download it again")
    jpeg = scans + JPEG_END
    if file.width * file.height > MAX_PIXELS:
        return _decode_giant_jpeg(jpeg)
    if file.mode == "RGB":
        return _decode_colour_jpeg(jpeg, file.size)
    return _decode(_open_jpeg(io.BytesIO(jpeg)))


def _decode_colour_jpeg(jpeg: bytes, size: tuple[int, int]) -> np.ndarray:
    """Pillow decodes straight into an array. That saves two copies, and a fifth of the time."""
    width, height = size
    padded = np.empty((height, width, 4), np.uint8)
    padded[-1, -1, 3] = 0  # the decoder makes it 255
    shared = Image.frombuffer("RGBX", size, padded, "raw", "RGBX", 0, 1)
    shared.frombytes(jpeg, "jpeg", "RGB", "")
    if not padded[-1, -1, 3]:  # Pillow is free to write to a copy instead
        return _decode(shared)
    return cv2.cvtColor(padded, cv2.COLOR_RGBA2BGR)


def _decode_giant_jpeg(jpeg: bytes) -> np.ndarray:
    """OpenCV needs under half of Pillow's memory, but prints its warnings, so it gets only the giants."""
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), flags)
    if image is None:
        raise UserError("cannot be read: it is damaged, or too large for this computer's memory")
    return image


def _open_jpeg(stream: io.BytesIO) -> JpegImageFile:
    with _without_pillows_limit():
        return JpegImageFile(stream)


def _first_scan_offset(data: bytes) -> int:
    stream = io.BytesIO(data)
    _open_jpeg(stream)  # reads the header, and stops there
    return stream.tell()


def _lacks_pixels(scans: bytes) -> bool:
    """If every pixel is there, what follows them makes no difference."""
    checksums = set()
    for filler in (b"", b"\x55" * 64):
        file = _open_jpeg(io.BytesIO(scans + filler + JPEG_END))
        file.draft("RGB", (2000, 2000))  # decodes a giant at a smaller size
        checksums.add(hash(file.tobytes()))
    return len(checksums) > 1


def as_bgr(image: np.ndarray) -> np.ndarray:
    """A grey, BGR or BGRA array of 8 or 16 bits as 8-bit BGR."""
    if not isinstance(image, np.ndarray):
        raise UserError(f"expected a numpy image, not {type(image).__name__}; read_image(path) gives one")
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.ndim not in (2, 3) or channels not in (1, 3, 4) or not image.size:
        raise UserError(f"expected an image of shape (height, width[, 1, 3 or 4]), not {image.shape}")
    if image.dtype == np.uint16:
        # Industrial cameras keep 10 or 12 bits in the low end of the 16.
        full_scale = 2 ** max(8, (int(image.max()).bit_length() + 1) // 2 * 2) - 1
        image = cv2.convertScaleAbs(image, alpha=255 / full_scale)
    elif image.dtype != np.uint8:
        raise UserError(f"expected an image of uint8 or uint16, not {image.dtype}")
    if channels == 1:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    if channels == 4:
        alpha = cv2.cvtColor(image[..., 3], cv2.COLOR_GRAY2BGR)
        return 255 - cv2.multiply(255 - image[..., :3], alpha, scale=1 / 255)
    return np.ascontiguousarray(image)


def write_image(path: Path | str, image: np.ndarray) -> None:
    """cv2.imwrite, but for any path: OpenCV on Windows cannot open Chinese names. It replaces any file."""
    path = Path(path)
    if path.suffix.lower() not in WRITTEN_SUFFIXES:
        raise UserError(f"{path}: a picture's name must end in one of {' '.join(WRITTEN_SUFFIXES)}")
    make_folder(path.parent)
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1].tobytes())


def write_drawing(path: Path, image: np.ndarray, command: str) -> None:
    """A command's output as JPEG or PNG. It replaces only a drawing by the same command."""
    file_format = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}.get(path.suffix.lower())
    if not file_format:
        raise UserError(f"{path}: the name must end in .jpg or .png")
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = mark_of(command).decode()
    data = io.BytesIO()
    Image.fromarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).save(data, file_format, quality=95, exif=exif)
    write_output(path, data.getvalue(), mark_of(command))
