"""Where frames come from on a PC: a folder of stills, a video, or a webcam."""

import sys
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from boltseye.errors import UserError
from boltseye.images import read_image
from boltseye.scene import Pause
from boltseye.videos import CutShort, read_video

WEBCAM_SIZE = (1280, 720)
GUESSED_DELAY_MS = 50  # from exposure until a camera's frame can be read
REOPEN_S = 1.0
SILENCE_S = 2.0
FROZEN_S = 0.5  # a webcam in dim light repeats a frame now and then, which is no fault
COMPARED_ROWS = 24
COMPARED_FRAMES = 8  # a stuck driver may go round all its buffers
MJPG = cv2.VideoWriter.fourcc(*"MJPG")
PRIVACY_SETTINGS = {
    "darwin": "System Settings > Privacy & Security > Camera",
    "win32": "Settings > Privacy & security > Camera",
}


@dataclass(frozen=True, eq=False)
class Frame:
    image: np.ndarray  # 8-bit BGR; nobody writes to it afterwards
    time_s: float  # when it was exposed, on time.perf_counter: Windows' monotonic clock ticks every 16 ms
    name: str = ""
    still: bool = False  # it has nothing to do with the frame before
    recorded: bool = False  # it comes from a file, and so does not show what lies there now
    delay_is_guessed: bool = False  # `time_s` is good enough for a tray, but not for a belt

    @classmethod
    def read_at(cls, image: np.ndarray, read_s: float, delay_ms: float | None) -> Self:
        """A camera's frame, dated back by the sensor's delay. None stands for one that nobody has set."""
        if delay_ms is None:
            return cls(image, read_s - GUESSED_DELAY_MS / 1000, delay_is_guessed=True)
        return cls(image, read_s - delay_ms / 1000)

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]


@dataclass(frozen=True)
class Miss:
    """Comes in place of a frame that could not be had."""

    reason: str


Frames = Generator[Frame | Miss, None, None]


class RepeatWatch:
    """A live camera never gives one picture twice, since its sensor is noisy. A repeat shows the past."""

    def __init__(self) -> None:
        self._earlier: deque[bytes] = deque(maxlen=COMPARED_FRAMES)
        self._new_s = 0.0

    def passed(self, frame: Frame) -> list[Frame | Miss]:
        """The frame if it is new. For a repeat nothing, and a miss once the camera seems to have frozen."""
        sample = frame.image[:: len(frame.image) // COMPARED_ROWS + 1]
        rows = np.ascontiguousarray(sample).tobytes()  # scattered rows would be copied byte by byte
        if rows not in self._earlier:
            self._earlier.append(rows)
            self._new_s = frame.time_s
            return [frame]
        return [Miss(Pause.FROZEN.advice)] if frame.time_s - self._new_s >= FROZEN_S else []


def stills(files: Iterable[Path]) -> Frames:
    for file in files:
        try:
            image = read_image(file)
        except UserError as error:
            yield Miss(str(error))
        else:
            yield Frame(image, time.perf_counter(), str(file), still=True, recorded=True)


def video(path: Path) -> Frames:
    """Plays at its own speed, as a camera would: frames that come while the reader is busy are dropped."""
    start_s = None
    free_s = 0.0
    dropped: list[Frame | Miss] = []  # the latest, since the last frame of all is always given
    try:
        for image, played_s in read_video(path):
            start_s = start_s or time.perf_counter()
            frame = Frame(image, start_s + played_s, path.name, recorded=True)
            dropped = [frame] if frame.time_s < free_s else []
            if not dropped:
                time.sleep(max(frame.time_s - time.perf_counter(), 0))
                yield frame
                free_s = time.perf_counter()
    except CutShort as error:
        dropped.append(Miss(str(error)))
    yield from dropped


def webcam(index: int, size: tuple[int, int] = WEBCAM_SIZE, delay_ms: float | None = None) -> Frames:
    """A thread reads every frame as it comes, since one that has waited in the driver has no known age."""
    newest: list[Frame] = []
    arrived = threading.Condition()
    closing = threading.Event()

    def opened() -> cv2.VideoCapture:
        capture = cv2.VideoCapture(index)
        # Uncompressed, USB 2 carries about 10 frames/s of 1280x720. Some drivers want the format before the
        # size, and DirectShow forgets it when the size changes.
        capture.set(cv2.CAP_PROP_FOURCC, MJPG)
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        capture.set(cv2.CAP_PROP_FOURCC, MJPG)
        return capture

    def read_on(capture: cv2.VideoCapture) -> None:
        while not closing.is_set():
            good, image = capture.read()
            if good:
                with arrived:
                    newest[:] = [Frame.read_at(image, time.perf_counter(), delay_ms)]
                    arrived.notify()
            elif not closing.wait(REOPEN_S):
                capture.release()
                capture = opened()
        capture.release()

    first = opened()
    if not first.isOpened():
        causes = "there is none, or another program has it"
        if sys.platform in PRIVACY_SETTINGS:
            causes += f", or this terminal is not allowed it in {PRIVACY_SETTINGS[sys.platform]}"
        raise UserError(f"cannot open camera {index}: {causes}")
    reader = threading.Thread(target=read_on, args=(first,), name="webcam", daemon=True)
    reader.start()
    repeats = RepeatWatch()
    try:
        while True:
            with arrived:
                frame = newest.pop() if arrived.wait_for(lambda: newest, SILENCE_S) else None
            if frame:
                yield from repeats.passed(frame)
            else:
                yield Miss(f"camera {index} gives no frames; trying again")
    finally:
        closing.set()
        reader.join(SILENCE_S)
