"""Picture files in and out. In memory a picture is 8-bit BGR, as in OpenCV."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from boltseye.errors import UserError
from boltseye.files import make_folder

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
HEIF = (".heic", ".heif")  # an iPhone's default. We cannot read it, and must say so rather than pass over it
MAX_PIXELS = 250_000_000  # the largest phone sensors give 200 million


def find_images(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the pictures in and under the folders named, hidden ones aside."""
    found: list[Path] = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        inside = sorted(
            file
            for file in path.rglob("*")
            if file.suffix.lower() in SUFFIXES + HEIF
            and file.is_file()
            and not any(name.startswith(".") for name in file.relative_to(path).parts)
        )
        if not inside:
            raise UserError(f"{path}: no pictures in this folder (looked for {' '.join(SUFFIXES)})")
        converted = {file.with_suffix("") for file in inside if file.suffix.lower() in SUFFIXES}
        found += [f for f in inside if f.suffix.lower() in SUFFIXES or f.with_suffix("") not in converted]
    return found


def open_picture(path: Path | str) -> Image.Image:
    """Reads the header only. `Image.open` would apply Pillow's global limit, which is below a phone's."""
    Image.init()
    with Path(path).open("rb") as file:
        start = file.read(16)
    for name in FORMATS:
        open_file, accepts = Image.OPEN[name]
        if accepts and accepts(start) is True:
            picture = open_file(path, "")  # type: ignore[arg-type]
            if picture.width * picture.height > MAX_PIXELS:
                picture.close()
                raise UserError(f"{path}: more than {MAX_PIXELS // 10**6} million pixels; scale it down")
            return picture
    raise UserError(f"{path}: not a picture that can be read ({', '.join(FORMATS)})")


def read_image(path: Path | str) -> np.ndarray:
    """The picture as a viewer shows it: EXIF rotation applied, transparency over white."""
    try:
        with open_picture(path) as file:
            picture = ImageOps.exif_transpose(file)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from None
    if picture.mode == "F":
        raise UserError(f"{path}: floating-point pixels have no set range; save it with 8 or 16 bits")
    if picture.mode.startswith("I"):
        return as_bgr(np.asarray(picture).astype(np.uint16))
    if picture.has_transparency_data:
        return as_bgr(cv2.cvtColor(np.asarray(picture.convert("RGBA")), cv2.COLOR_RGBA2BGRA))
    return cv2.cvtColor(np.asarray(picture.convert("RGB")), cv2.COLOR_RGB2BGR)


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
    """cv2.imwrite, but for any path: OpenCV on Windows cannot open Chinese names."""
    path = Path(path)
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"{path}: a picture's name must end in one of {' '.join(SUFFIXES)}")
    make_folder(path.parent)
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1].tobytes())
