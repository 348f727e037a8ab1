"""The doctor's checks that are the same on a PC and on the camera."""

import platform
import time
from collections.abc import Callable, Mapping
from importlib import metadata
from statistics import median
from typing import Literal, NamedTuple

import cv2
import numpy as np
import onnxruntime
import PIL
import scipy

from boltseye import __version__
from boltseye.detection.model_format import is_ours
from boltseye.diagnostics import reference
from boltseye.images import read_image
from boltseye.link.wire import BITS_PER_BYTE
from boltseye.live.line import Line
from boltseye.metrology.calibration import Calibration
from boltseye.pipeline import Pipeline

TOLERANCE_MM = 1.0
TOLERANCE_DEG = 5.0
TIMED_FRAMES = 5
ANSWER_S = 1.0
# Text, and no packet: an STM32 that hears it counts it as noise.
PATTERN = b"boltseye loopback U*U*U*U* 0123456789 " * 4 + b"\0"


class Finding(NamedTuple):
    verdict: Literal["ok", "FAIL", "skip"]
    text: str


def run_checks(checks: Mapping[str, Callable[[], Finding]]) -> list[str]:
    """A line for each. A check that breaks is a finding too, and the others still run."""
    lines = []
    for name, check in checks.items():
        try:
            verdict, text = check()
        except Exception as error:
            verdict = "FAIL"
            text = f"{type(error).__name__}: {error}"
        lines.append(f"{verdict:4} {name}: {text}")
    return lines


def check_versions() -> Finding:
    modules = {"numpy": np, "OpenCV": cv2, "scipy": scipy, "onnxruntime": onnxruntime, "Pillow": PIL}
    versions = {"boltseye": __version__, "Python": platform.python_version()}
    versions |= {name: module.__version__ for name, module in modules.items()}
    versions["Flask"] = metadata.version("flask")
    text = ", ".join(f"{name} {version}" for name, version in versions.items())
    if not hasattr(cv2.aruco, "ArucoDetector"):
        return Finding("FAIL", f"{text}; calibration needs the cv2.aruco of OpenCV 4.7 or later")
    return Finding("ok", f"{text}, with cv2.aruco; {platform.platform()}")


def on_reference(pipeline: Pipeline) -> Pipeline:
    """The same networks, with the reference picture's calibration and the default settings."""
    detector, gauge = pipeline.networks
    return Pipeline(Calibration(reference.CAMERA), model=detector, gauge=gauge)


def check_reference(pipeline: Pipeline) -> Finding:
    """Whether the models find what is known to lie in the reference picture."""
    parts = on_reference(pipeline).detect(read_image(reference.PICTURE))
    misses_mm = []
    misses_deg = [0.0]
    named = 0
    for truth in reference.PARTS:
        for part in parts:
            miss_mm = float(np.hypot((part.x_mm or 0) - truth.x_mm, (part.y_mm or 0) - truth.y_mm))
            if miss_mm < TOLERANCE_MM:
                misses_mm.append(miss_mm)
                named += (part.kind.name, part.size, part.length_mm) == truth[:3]
                if part.kind.family == "screw" and part.heading_deg is not None:
                    misses_deg.append(abs((part.heading_deg - truth.heading_deg + 180) % 360 - 180))
    text = (
        f"{len(misses_mm)} of {len(reference.PARTS)} parts in place, {len(parts) - len(misses_mm)} astray, "
        f"{named} of the right kind and size; at worst {max(misses_mm, default=0):.2f} mm, "
        f"screws {max(misses_deg):.1f} deg"
    )
    if len(misses_mm) == len(parts) == len(reference.PARTS) and max(misses_deg) < TOLERANCE_DEG:
        return Finding("ok", text)
    detector = pipeline.networks[0]
    labels = detector.metadata.get("labels", "").split(",")
    if is_ours(detector.metadata) and all(truth.kind in labels for truth in reference.PARTS):
        return Finding("FAIL", text)
    return Finding("skip", f"{text}; this model was not made for these parts")


def check_stage_times(pipeline: Pipeline) -> Finding:
    pipeline = on_reference(pipeline)
    image = read_image(reference.PICTURE)
    scenes = []
    for _ in range(TIMED_FRAMES):
        pipeline.reset()  # settled tracks would skip the second look
        pipeline.step(image, 0)
        scenes.append(pipeline.step(image, 1))  # so slow a frame looks at every part
    stage_ms = {stage: median(scene.stage_ms[stage] for scene in scenes) for stage in scenes[0].stage_ms}
    stages = ", ".join(f"{stage} {spent_ms:.1f}" for stage, spent_ms in stage_ms.items())
    return Finding("ok", f"{sum(stage_ms.values()):.1f} ms for {len(scenes[-1].parts)} parts ({stages})")


def check_line(line: Line) -> Finding:
    """An STM32 that answers proves both wires. Failing that, a jumper from TX to RX proves the port."""
    session = line.session
    port = line.port
    replies = session.counters.replies
    if line.serve_until(lambda: session.connected and session.counters.replies > replies, ANSWER_S):
        return Finding("ok", f"the STM32 answers at {port.baud} baud; {session.counters.damaged} damaged")
    if session.problem:
        return Finding("FAIL", session.problem)
    with line.lock:
        time.sleep(0.05)  # for the echo of the last turn
        port.read()
        port.write(PATTERN)
        heard = b""
        deadline_s = time.monotonic() + ANSWER_S + len(PATTERN) * BITS_PER_BYTE / port.baud
        while PATTERN not in heard and time.monotonic() < deadline_s:
            time.sleep(0.02)
            heard += port.read()
    if PATTERN in heard:
        return Finding("ok", f"loopback: {len(PATTERN)} bytes came back intact at {port.baud} baud")
    if heard:
        return Finding("FAIL", f"{len(heard)} wrong bytes came in; check the baud rate and the ground wire")
    return Finding("skip", "no answer and no echo; connect the STM32, or join TX to RX for a loopback test")
