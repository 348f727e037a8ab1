"""The folder that holds what a user makes while running: a calibration, photos, reports."""

import io
import shutil
import threading
import time
import zipfile
from collections.abc import Iterator
from itertools import count, pairwise
from pathlib import Path

import cv2
import numpy as np

from boltseye.errors import UserError
from boltseye.files import first_unused, write_atomically
from boltseye.metrology.calibration import Calibration

MAX_PHOTOS = 2000
MIN_FREE_BYTES = 200_000_000
PHOTO_PATTERN = f"photo-{'[0-9]' * 8}-*.jpg"


class Store:
    """The folder is made at the first write. Other files in it are never read, sent or deleted.

    `given` describes the scale that the program was started with, if any, such as a calibration file.
    """

    def __init__(self, folder: Path, given: str = "") -> None:
        self.folder = folder
        self.calibration = folder / "calibration.json"
        self.earlier_calibrations = [folder / f"calibration.earlier-{age}.json" for age in range(1, 10)]
        self.calibration_report = folder / "calibration.report.png"
        self.setup = folder / "setup.json"
        self.landmarks = folder / "landmarks.json"
        self.learned = folder / "learned.json"
        self.settings = folder / "settings.json"
        self.doctor_report = folder / "doctor.txt"
        self.bench_report = folder / "bench.txt"
        self.log = folder / "boltseye.log"
        self._given = given
        self._superseded = folder / "calibration.supersedes.txt"  # what was given when it was saved
        self._counted: tuple[int, int] | None = None  # when the photos' folder last changed, and their number
        self._lock = threading.Lock()

    @property
    def photo_count(self) -> int:
        """As on the disk, where the user may have deleted some."""
        folder = self.folder / "photos"
        changed_ns = folder.stat().st_mtime_ns if folder.is_dir() else 0
        counted = self._counted
        if not counted or counted[0] != changed_ns:
            counted = changed_ns, len(self.photos())
            self._counted = counted
        return counted[1]

    def calibration_is_newer(self) -> bool:
        """Whether the saved one goes before what was given: nothing was, or it was made to replace that."""
        if not self.calibration.exists():
            return False
        return not self._given or (
            self._superseded.exists() and self._superseded.read_bytes() == self._given.encode()
        )

    def holds_taught_calibration(self) -> bool:
        try:
            return Calibration.load(self.calibration).taught
        except UserError:
            return False

    def save_calibration(self, calibration: Calibration, report: np.ndarray | None = None) -> None:
        """The last few that were replaced are kept beside it."""
        with self._lock:
            if self.calibration.exists():
                for older, newer in pairwise(reversed(self.earlier_calibrations)):
                    if newer.exists():
                        newer.replace(older)
                write_atomically(self.earlier_calibrations[0], self.calibration.read_bytes())
            write_atomically(self.calibration, calibration.to_json().encode())
            if self._given:
                write_atomically(self._superseded, self._given.encode())
            else:
                self._superseded.unlink(missing_ok=True)
            if report is not None:
                write_atomically(self.calibration_report, cv2.imencode(".png", report)[1].tobytes())

    def photos(self) -> list[Path]:
        return sorted((self.folder / "photos").glob(PHOTO_PATTERN))

    def save_photo(self, image: np.ndarray) -> Path:
        """When there is no more room it refuses, rather than drop an older photo."""
        data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 97])[1].tobytes()
        with self._lock:
            self.folder.mkdir(parents=True, exist_ok=True)
            if self.photo_count >= MAX_PHOTOS or shutil.disk_usage(self.folder).free < MIN_FREE_BYTES:
                raise UserError("no room for more photos; download them, then delete them")
            # The number alone would repeat after a deletion, and the camera's clock after a restart.
            stamp = time.strftime("%Y%m%d-%H%M%S")
            names = (f"photo-{stamp}-{number:04}.jpg" for number in count(self.photo_count + 1))
            path = first_unused(self.folder / "photos", names)
            write_atomically(path, data)
            self._counted = None  # some disks keep times only to two seconds
        return path

    def delete_photos(self) -> None:
        with self._lock:
            for path in self.photos():
                path.unlink()
            self._counted = None

    def new_recording(self) -> Path:
        return first_unused(self.folder, (f"recording-{number}" for number in count(1)))

    def set_aside(self, path: Path) -> None:
        """For a file that cannot be used, but that another gauge or release may open."""
        names = (f"{path.stem}.unused-{number}{path.suffix}" for number in count(1))
        path.rename(first_unused(self.folder, names))

    def zipped(self) -> Iterator[bytes]:
        """Everything, a file at a time: the camera has no room for a second copy."""
        records = self.calibration, *self.earlier_calibrations, self.calibration_report, self.bench_report
        pipe = _Pipe()
        with zipfile.ZipFile(pipe, "w", strict_timestamps=False) as archive:
            for path in (*records, self.learned, self.settings, self.doctor_report, self.log, *self.photos()):
                if path.is_file():
                    archive.write(path, path.relative_to(self.folder))
                    yield pipe.drain()
        yield pipe.drain()


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._chunks.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        data = b"".join(self._chunks)
        self._chunks.clear()
        return data
