"""Recording a run: a folder of lossless frames, and a log with a line of JSON for each event."""

import contextlib
import json
import shutil
import threading
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from boltseye.detection.network import fingerprint_of
from boltseye.errors import UserError
from boltseye.live.store import MIN_FREE_BYTES
from boltseye.pipeline import Pipeline
from boltseye.scene import Scene

FORMAT = "boltseye recording"
VERSION = 1
LOG = "log.jsonl"
PARTS = "parts.toml"
MOST_BYTES = 2_000_000_000


class Recording:
    """A recorder for `Loop`. When it is full, or the disk is, it ends and the run goes on.

    `pipeline` gives the one in use, since settings and calibration may change during a run.
    """

    def __init__(
        self,
        folder: Path,
        pipeline: Callable[[], Pipeline],
        baud: int,
        parts: Path | None = None,
        on_end: Callable[[str], None] = print,
        most_bytes: int = MOST_BYTES,
    ) -> None:
        if folder.exists() and any(folder.iterdir()):
            raise UserError(f"{folder} is in use, and a recording never overwrites: name a new folder")
        folder.mkdir(parents=True, exist_ok=True)
        if parts:
            shutil.copyfile(parts, folder / PARTS)
        self._folder = folder
        self._pipeline = pipeline
        self._on_end = on_end
        self._room = min(most_bytes, shutil.disk_usage(folder).free - MIN_FREE_BYTES)
        self._frames = 0
        self._noted: Pipeline | None = None
        self._settings: object = None
        self._examples: object = ()
        self._lock = threading.RLock()  # any thread may serve the line
        self._log = (folder / LOG).open("wb")
        self._note({"format": FORMAT, "version": VERSION, "baud": baud})

    def frame(self, image: np.ndarray, time_s: float, scene: Scene) -> None:
        if self._log.closed:
            return
        pipeline = self._pipeline()
        if pipeline is not self._noted:
            calibration = json.loads(pipeline.calibration.to_json()) if pipeline.calibration else None
            start = {"calibration": calibration, "mounting": pipeline.inherited_mounting}
            self._note({"event": "pipeline", **start, "models": fingerprints(pipeline)})
            self._noted = pipeline
            self._settings = None
        settings = pipeline.settings
        if settings != self._settings:
            self._note({"event": "settings", "settings": asdict(settings)})
            self._settings = settings
        if pipeline.learned.examples is not self._examples:
            name = f"learned-{self._frames + 1:06}.json"
            self._note({"event": "learned", "file": name}, name, pipeline.learned.to_json().encode())
            self._examples = pipeline.learned.examples
        self._frames += 1
        event = {"event": "frame", "time_s": time_s, "stage_ms": scene.stage_ms, "parts": records(scene)}
        self._note(
            event, frame_path(self._folder, self._frames).name, cv2.imencode(".png", image)[1].tobytes()
        )

    def sent(self, data: bytes, time_s: float) -> None:
        self._note({"event": "sent", "time_s": time_s, "bytes": data.hex()})

    def received(self, data: bytes, time_s: float) -> None:
        self._note({"event": "received", "time_s": time_s, "bytes": data.hex()})

    def close(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._log.close()

    def _note(self, event: dict[str, Any], name: str = "", data: bytes = b"") -> None:
        """The event's file goes first, so a run that is cut off leaves no line without it."""
        line = json.dumps(event).encode() + b"\n"
        with self._lock:
            if self._log.closed:
                return
            self._room -= len(line) + len(data)
            try:
                if self._room < 0:
                    raise OSError(0, "it is full")
                if name:
                    (self._folder / name).write_bytes(data)
                self._log.write(line)
                self._log.flush()
            except OSError as error:
                self.close()
                self._on_end(f"The recording in {self._folder} has ended: {error.strerror}.")


def frame_path(folder: Path, number: int) -> Path:
    return folder / f"{number:06}.png"


def records(scene: Scene) -> list[dict[str, Any]]:
    return [part.record() for part in scene.parts]


def fingerprints(pipeline: Pipeline) -> list[str]:
    return list(map(fingerprint_of, pipeline.networks))
