"""Timing the way from pixels to bytes. It needs no renderer and no port, so it runs on the camera as well."""

import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from boltseye.diagnostics.conveyor import CROWDED, ROOMY, Conveyor
from boltseye.link.session import Session
from boltseye.link.wire import BAUD, BITS_PER_BYTE
from boltseye.pipeline import Pipeline
from boltseye.scene import Scene

FRAMES_PER_S = 30
COUNTS = (1, 20, 50, 100, 200)
SETTLING_FRAMES = 8  # at the start every part is new at once, which never happens again
FEWEST_FRAMES = 3
FRAME = "whole frame"
DELAY = "capture to STM32"


class Spread(NamedTuple):
    median: float
    p95: float
    worst: float
    mean: float  # this one sets the frame rate

    @classmethod
    def of(cls, values: Iterable[float]) -> Self:
        values = list(values)
        median, p95, worst = np.percentile(values, (50, 95, 100)).tolist()
        return cls(median, p95, worst, float(np.mean(values)))


class Timing(NamedTuple):
    parts: int  # on the belt
    tracked: float  # in a frame, on average
    frames: int
    ms: dict[str, Spread]  # by stage


class BeltRun:
    """A belt's frames through the pipeline and the link, on a clock that never waits."""

    def __init__(self, pipeline: Pipeline, conveyor: Conveyor, baud: int = BAUD) -> None:
        detector, gauge = pipeline.networks
        self.pipeline = Pipeline(
            conveyor.calibration, model=detector, gauge=gauge, settings=pipeline.settings
        )
        self._session = Session(baud=baud)
        self.frames: Iterator[tuple[np.ndarray, float]] = (
            (conveyor.frame(number), number / FRAMES_PER_S) for number in itertools.count()
        )

    def send(self, image: np.ndarray, time_s: float) -> tuple[Scene, bytes]:
        scene = self.pipeline.step(image, time_s)
        self._session.offer(scene)
        return scene, self._session.transmit(max(time_s, self._session.free_at_s))


def time_stream(
    pipeline: Pipeline, conveyor: Conveyor, seconds: float, baud: int = BAUD, sensor_delay_ms: float = 0
) -> Timing:
    """The delay runs to a burst's last byte. The time on the wire is computed from the baud rate."""
    stream = BeltRun(pipeline, conveyor, baud)
    for image, time_s in itertools.islice(stream.frames, SETTLING_FRAMES):
        stream.send(image, time_s)
    end_s = time.monotonic() + seconds
    tracked: list[int] = []
    times_ms = defaultdict(list)
    while len(tracked) < FEWEST_FRAMES or time.monotonic() < end_s:
        image, time_s = next(stream.frames)
        start_s = time.perf_counter()
        scene, burst = stream.send(image, time_s)
        frame_ms = 1000 * (time.perf_counter() - start_s)
        wire_ms = 1000 * len(burst) * BITS_PER_BYTE / baud
        stages = scene.stage_ms | {"link": frame_ms - sum(scene.stage_ms.values()), FRAME: frame_ms}
        for stage, ms in (stages | {"wire": wire_ms, DELAY: sensor_delay_ms + frame_ms + wire_ms}).items():
            times_ms[stage].append(ms)
        tracked.append(len(scene.parts))
    spreads = {stage: Spread.of(values) for stage, values in times_ms.items()}
    return Timing(conveyor.parts, float(np.mean(tracked)), len(tracked), spreads)


def linux_resident_mb() -> float:
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text("utf-8").splitlines())
    return int(fields["VmRSS"].split()[0]) * 1024 / 1e6


@dataclass(frozen=True)
class Bench:
    usual: Timing
    growth: list[Timing]  # with parts scaled down, so that 200 fit
    memory_mb: float  # of the whole process, after the run that left it highest
    baud: int
    sensor_delay_ms: float

    @classmethod
    def run(
        cls,
        pipeline: Pipeline,
        seconds: float = 2.0,
        baud: int = BAUD,
        sensor_delay_ms: float = 0,
        resident_mb: Callable[[], float] = linux_resident_mb,
    ) -> Self:
        """`seconds` is for each number of parts."""
        timings = []
        memory_mb = 0.0
        for parts, layout in [(20, ROOMY), *((count, CROWDED) for count in COUNTS)]:
            timings.append(time_stream(pipeline, Conveyor(parts, layout), seconds, baud, sensor_delay_ms))
            memory_mb = max(memory_mb, resident_mb())
        return cls(timings[0], timings[1:], memory_mb, baud, sensor_delay_ms)

    def lines(self) -> list[str]:
        usual = self.usual
        growth = {f"{one.parts} ({one.tracked:.0f} tracked)": one.ms[FRAME] for one in self.growth}
        return [
            f"{usual.parts} parts on a belt ({usual.tracked:.0f} tracked), {usual.frames} frames",
            *spread_lines("stage, ms", usual.ms),
            *spread_lines("small parts, ms", growth),
            f"wire: {self.baud} baud; sensor delay taken as {self.sensor_delay_ms:g} ms",
            f"memory: {self.memory_mb:.0f} MB",
        ]


def spread_lines(heading: str, spreads: dict[str, Spread]) -> list[str]:
    rows = (f"  {name:18}" + "".join(f"{ms:9.2f}" for ms in spread) for name, spread in spreads.items())
    return [f"{heading:20}" + "".join(f"{name:>9}" for name in Spread._fields), *rows]
