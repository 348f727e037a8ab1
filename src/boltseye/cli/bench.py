"""`boltseye bench`: where a frame's time goes, on this computer or in a recorded run."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import cv2
import psutil
import typer
from typer import Option

from boltseye.cli import options
from boltseye.cli.progress import busy
from boltseye.diagnostics.bench import Bench, Spread, Timing
from boltseye.diagnostics.replay import replay
from boltseye.link.wire import BAUD
from boltseye.pipeline import Pipeline, Settings


def command(
    recorded: Annotated[
        Path | None,
        Option("--replay", help="A folder from `run --record`. Exits 1 if its results do not come again."),
    ] = None,
    model: options.ModelFile = None,
    gauge: options.GaugeFile = None,
    input_px: options.InputPx = options.DEFAULTS.input_px,
    threads: Annotated[int, Option(min=0, max=256, help="0 is one for each core.")] = 0,
    seconds: Annotated[float, Option(min=0, max=600, help="For each number of parts.")] = 2,
    baud: int = BAUD,
    sensor_delay_ms: Annotated[float, Option(min=0, max=5000, help="From exposure to having the frame.")] = 0,
    as_json: Annotated[bool, Option("--json", help="One line of JSON.")] = False,
) -> None:
    """Time each stage on a moving belt of 1 to 200 parts, or replay a recorded run."""
    if recorded:
        again = replay(recorded, model, gauge)
        names = "same", "frames", "differing_frames", "records", "differing_records", "same_models"
        record = {name: getattr(again, name) for name in names} | {"ms": _spreads(again.spreads())}
        print(json.dumps(record) if as_json else "\n".join(again.lines()))
        raise typer.Exit(not again.same)
    if threads:
        cv2.setNumThreads(threads)
    pipeline = Pipeline(model=model, gauge=gauge, settings=Settings(input_px=input_px, threads=threads))
    with busy("Timing"):
        bench = Bench.run(
            pipeline, seconds, baud, sensor_delay_ms, lambda: psutil.Process().memory_info().rss / 1e6
        )
    record = vars(bench) | {"usual": _timing(bench.usual), "growth": list(map(_timing, bench.growth))}
    print(json.dumps(record) if as_json else "\n".join(bench.lines()))


def _timing(timing: Timing) -> dict[str, Any]:
    return timing._asdict() | {"ms": _spreads(timing.ms)}


def _spreads(spreads: Mapping[str, Spread]) -> dict[str, dict[str, float]]:
    return {stage: spread._asdict() for stage, spread in spreads.items()}
