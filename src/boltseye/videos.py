"""Video files in and out."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import Self

import cv2
import numpy as np

from boltseye.errors import UserError
from boltseye.files import draft_of, mark_of

SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".mts", ".3gp", ".flv")
USUAL_FRAMES_PER_S = 30  # for a video that states no rate
MAX_FRAMES_PER_S = 1000
MIN_READ_SHARE = 0.9  # of the frames that a file promises: some containers only estimate their length


class CutShort(UserError):
    """Raised after the last frame that could be read."""


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def read_video(path: str | PathLike[str]) -> Iterator[tuple[np.ndarray, float]]:
    """Every frame, with its time in seconds: the two arguments of `Pipeline.step`."""
    capture = _open(Path(path))
    try:
        promised = capture.get(cv2.CAP_PROP_FRAME_COUNT)
        period_s = 1 / _rate_of(capture)
        count = 0
        time_s = -period_s
        while True:
            good, image = capture.read()
            if not good:
                break
            stamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            time_s = stamp_s if stamp_s > max(time_s, 0) else time_s + period_s
            count += 1
            yield image, time_s
    finally:
        capture.release()
    if not count:
        raise UserError(f"{path}: neither a picture nor a video that can be read")
    if count < MIN_READ_SHARE * promised - 1:
        raise CutShort(f"{path}: cut short after {count} of {promised:.0f} frames")


def frames_per_s(path: Path) -> float:
    capture = _open(path)
    rate = _rate_of(capture)
    capture.release()
    return rate


def _open(path: Path) -> cv2.VideoCapture:
    if not path.is_file():
        raise UserError(f"{path}: there is no such file")
    return cv2.VideoCapture(str(path.resolve()))


def _rate_of(capture: cv2.VideoCapture) -> float:
    rate = capture.get(cv2.CAP_PROP_FPS)
    return rate if 0 < rate <= MAX_FRAMES_PER_S else USUAL_FRAMES_PER_S


class VideoWriter:
    """A command's output as MP4. It takes its name at the end, with the frames that were added until then."""

    def __init__(self, path: Path, rate_per_s: float, command: str) -> None:
        self._path = path
        self._draft = Path(f"{draft_of(path)}.mp4")  # OpenCV chooses the container by the suffix
        self._rate_per_s = rate_per_s
        self._mark = mark_of(command)
        self._writer: cv2.VideoWriter | None = None

    def add(self, image: np.ndarray) -> None:
        if self._writer is None:
            size = image.shape[1], image.shape[0]
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            writer = cv2.VideoWriter(str(self._draft.resolve()), codec, self._rate_per_s, size)
            if not writer.isOpened():
                raise UserError(f"{self._path}: this video cannot be written")
            self._writer = writer
        self._writer.write(image)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._writer is None:
            return
        self._writer.release()
        with self._draft.open("ab") as file:  # the mark goes into a "free" box, which players skip
            file.write((8 + len(self._mark)).to_bytes(4) + b"free" + self._mark)
        self._draft.replace(self._path)
