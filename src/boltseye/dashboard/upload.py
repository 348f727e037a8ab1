"""Counts the parts in a photo from the browser, as `boltseye count` does."""

import shutil
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import cv2

from boltseye.counting import Count, count_parts
from boltseye.errors import UserError
from boltseye.images import open_picture
from boltseye.link.wire import State
from boltseye.live.controls import Controls
from boltseye.live.line import STATE_ADVICE
from boltseye.photo import measure_photo
from boltseye.text_files import naming

MAX_UPLOAD_MB = 30
MAX_UPLOAD_MEGAPIXELS = 52  # the camera may have only 1 GB of memory
TOO_LARGE = (
    f"a photo may have {MAX_UPLOAD_MB} MB and {MAX_UPLOAD_MEGAPIXELS} million pixels at most; scale it down"
)
NO_SHEET = "there are no sizes, because no printed sheet was found in the photo"
DRAWING_PX = 2000


@dataclass(frozen=True, eq=False)
class Counted:
    name: str
    count: Count
    drawing: bytes  # JPEG
    problem: str  # why there are no sizes
    number: int = field(default_factory=time.time_ns)  # tells the page that it is a new one

    def record(self) -> dict[str, Any]:
        return self.count.record() | {"name": self.name, "number": str(self.number)}


def count_upload(controls: Controls, stream: IO[bytes], name: str, ruler_mm: float | None) -> Counted:
    """The photo gets its scale from the sheet in it, and is not kept. Live frames wait meanwhile."""
    status = controls.session.status if controls.session else None
    if status and status.state == State.SORTING:
        raise UserError(STATE_ADVICE[State.SORTING])
    with tempfile.TemporaryDirectory(prefix="boltseye-") as folder:
        path = Path(folder, "photo")
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        with naming(name), open_picture(path) as picture:
            if picture.width * picture.height > MAX_UPLOAD_MEGAPIXELS * 10**6:
                raise UserError(TOO_LARGE)
        try:
            with controls.loop.busy:
                photo = measure_photo(controls.loop.pipeline.recalibrated(None), path, ruler_mm)
        except UserError as error:
            raise UserError(str(error).replace(str(path), name)) from None

    count = count_parts({name: photo.parts}, {name: photo.sheet_problem})
    drawing = count.draw(name, photo.image)
    shrink = min(DRAWING_PX / max(drawing.shape), 1)
    drawing = cv2.resize(drawing, None, None, shrink, shrink, cv2.INTER_AREA)
    problem = "" if photo.calibration else NO_SHEET
    if photo.sheet_problem:
        problem = f"there are no sizes, because {photo.sheet_problem}"
    return Counted(name, count, cv2.imencode(".jpg", drawing)[1].tobytes(), problem)
