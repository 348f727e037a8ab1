"""The dashboard for a program that has its own loop and drives the machine itself, such as a simulation."""

import time
from pathlib import Path

import numpy as np

from boltseye.dashboard.playback import Playback
from boltseye.dashboard.server import Dashboard
from boltseye.link.session import Session
from boltseye.live.controls import Controls
from boltseye.live.frames import Frame
from boltseye.live.loop import Loop
from boltseye.live.store import Store
from boltseye.pipeline import Pipeline
from boltseye.scene import Scene


class _Watching(Controls):
    watching = True
    session: Session | None = None


class Viewer(Dashboard):
    """It maps the pipeline's calibration and sets its thresholds. Photos go to `folder`.

    >>> with Viewer(pipeline, Path("boltseye-data")) as viewer:
    ...     print(viewer.url)
    ...     viewer.show(image, scene, session)  # after each frame
    """

    def __init__(self, pipeline: Pipeline, folder: Path, playback: Playback | None = None) -> None:
        self._controls = _Watching(Loop(pipeline), Store(folder))
        self._playback = playback
        super().__init__(self._controls, playback=playback)

    def show(self, image: np.ndarray, scene: Scene, session: Session | None = None) -> None:
        self._controls.session = session
        # A simulation may rest for as long as it likes, and its picture is still true.
        frame = Frame(image, time.perf_counter(), still=self._playback is not None)
        self._controls.loop.publish(frame, scene)

    def follow(self, pipeline: Pipeline) -> None:
        """For a program that has made a new pipeline. The page's thresholds carry over to it."""
        loop = self._controls.loop
        if pipeline is not loop.pipeline:
            pipeline.settings = loop.pipeline.settings
            loop.pipeline = pipeline
