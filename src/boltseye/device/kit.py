"""The pieces of a user's own script on the MaixCAM2. `boltseye bundle -o FOLDER` writes one to start from."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from boltseye.device import screen
from boltseye.device.bundled import BINS, CALIBRATION, bundled
from boltseye.device.config import Config
from boltseye.device.hardware import ImageSensor, Panel, Uart, open_store, screen_language
from boltseye.link.wire import BAUD
from boltseye.live.delay import guard_belt
from boltseye.live.endings import stopping_at_the_end
from boltseye.live.frames import Frame
from boltseye.live.line import Line
from boltseye.live.loop import Sight
from boltseye.live.mounting_file import MountingFile
from boltseye.live.setup import open_line
from boltseye.live.words import hindrances
from boltseye.metrology.calibration import Calibration
from boltseye.pipeline import Pipeline
from boltseye.scene import Scene

__all__ = ["MaixCamera", "Screen", "bundled", "guard_belt", "open_link"]


class MaixCamera:
    """The camera, with the settings and the calibration that boltseye's app has stored on it.

    A calibration in the bundle comes first. A keyword replaces a setting: `MaixCamera(exposure_us=2000)`.
    """

    def __init__(self, **changes: float | str) -> None:
        store = open_store()
        config = Config.load(store.settings).changed(changes)
        path = bundled(CALIBRATION) or store.calibration
        self.calibration = Calibration.load(path) if path.exists() else None
        if self.calibration and "frame_size" not in changes:
            config = replace(config, frame_size="{}x{}".format(*self.calibration.camera.image_size))
        self.settings = config.pipeline_settings
        self._sensor = ImageSensor(config)

    def frames(self) -> Iterator[Frame]:
        """Until the Func key is pressed. A read that fails is printed, and tried again."""
        last_miss = None
        for frame in self._sensor.frames():
            if isinstance(frame, Frame):
                last_miss = None
                yield frame
            elif frame != last_miss:
                last_miss = frame
                print(frame.reason)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._sensor.close()


class Screen:
    """The camera's own, which MaixVision shows too."""

    def __init__(self) -> None:
        self._panel = Panel()
        self._language = screen_language()

    def draw(self, frame: Frame, scene: Scene) -> np.ndarray:
        """The frame with its parts, their counts, and the reason if none is pickable: 640x480, in BGR."""
        sight = Sight(frame, scene)
        body = screen.picture(sight, None, self._language)
        screen.add_caption(body, hindrances(sight, None), self._language)
        status = f"{scene.frame.unit} | {sum(scene.stage_ms.values()):.0f} ms"
        return screen.compose(body, sight, status, [], self._language)

    def show(self, picture: np.ndarray) -> None:
        """Any BGR picture. One of another size is scaled to fit."""
        self._panel.show(screen.fitted(picture))


@contextlib.contextmanager
def open_link(mode: str, pipeline: Pipeline, baud: int = BAUD, uart: int = 4) -> Iterator[Line]:
    """`mode` is "text", "turns", "one-way" or "maix". However the script ends, a Stop is sent.

    It keeps the camera's landmarks as boltseye's app does, so a restart does not hide a bump.
    """
    Config().changed({"link": mode, "baud": baud, "uart": uart})  # names a value that the camera lacks
    with contextlib.closing(Uart(uart, baud)) as port:
        line = open_line(port, mode, pipeline, bundled(BINS), print)
        landmarks_file = MountingFile(open_store().landmarks)
        landmarks_file.restore(pipeline)
        line.after_offer = lambda scene: landmarks_file.keep(pipeline, scene.time_s)
        with contextlib.suppress(KeyboardInterrupt), stopping_at_the_end(line.shut):
            yield line
