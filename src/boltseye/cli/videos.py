"""`boltseye detect` on a video: every frame goes through the tracker, and each part is counted once."""

import json
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from boltseye.cli.count import print_count
from boltseye.cli.drawings import Drawings
from boltseye.cli.progress import with_progress
from boltseye.counting import count_parts
from boltseye.drawing import annotate
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.pipeline import Pipeline
from boltseye.scene import Scene
from boltseye.tracking.tally import Tally
from boltseye.videos import CutShort, VideoWriter, frames_per_s, read_video


def detect_in_video(
    pipeline: Pipeline, path: Path, mm_per_px: float | None, drawings: Drawings | None, as_json: bool
) -> None:
    """In JSON each frame is one line, and the last line also has the totals."""
    writer = None
    if drawings:
        writer = VideoWriter(drawings.path_for(path, ".mp4"), frames_per_s(path), drawings.command)
    tally = Tally()
    line: dict[str, Any] = {}
    cut_short = None
    with writer or nullcontext():
        try:
            for number, (image, scene) in enumerate(_scenes(pipeline, path, mm_per_px)):
                if as_json and line:
                    print(json.dumps(line), flush=True)
                line = _line(path, number, scene)
                tally.add(scene)
                if writer:
                    writer.add(annotate(image, scene.parts))
        except CutShort as error:
            cut_short = error

    frame_count = line["number"] + 1
    count = count_parts({path.as_posix(): tally.parts})
    if as_json:
        print(json.dumps(line | {"totals": count.record()}), flush=True)
    else:
        print_count(count, f"the {frame_count} frames of {path}")
    if cut_short:
        raise cut_short


def _scenes(pipeline: Pipeline, path: Path, mm_per_px: float | None) -> Iterator[tuple[np.ndarray, Scene]]:
    pipeline.reset()
    for image, time_s in with_progress(read_video(path), "Frames"):
        if mm_per_px and not pipeline.calibration:
            camera = Camera.from_scale((image.shape[1], image.shape[0]), mm_per_px)
            pipeline = pipeline.recalibrated(Calibration(camera))
        yield image, pipeline.step(image, time_s)


def _line(path: Path, number: int, scene: Scene) -> dict[str, Any]:
    return {
        "image": path.as_posix(),
        "number": number,
        "time_s": round(scene.time_s, 4),
        "frame": scene.frame,
        "parts": [part.record() for part in scene.parts],
    }
