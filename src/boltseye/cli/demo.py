"""`boltseye demo`: the whole machine, with no hardware."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.progress import Progress
from typer import Option

from boltseye.cli import options
from boltseye.dashboard.viewer import Viewer
from boltseye.errors import UserError
from boltseye.files import make_folder, mark_of, require_replaceable, write_output
from boltseye.images import write_drawing
from boltseye.pipeline import Pipeline
from boltseye.simulation.movie import Movie
from boltseye.simulation.options import Perception, RigOptions
from boltseye.simulation.referee import Summary
from boltseye.simulation.rig import Moment, Rig

DEFAULTS = RigOptions()

FILE_NAMES = ("demo.gif", "demo.png", "demo.json")
SUMMARY_MARK = b'"parts_per_minute": '


def command(
    parts: Annotated[int, Option(help="How many to sort. A full tray is refilled.")] = DEFAULTS.parts,
    seed: int = DEFAULTS.seed,
    belt: Annotated[float, Option(metavar="MM_PER_S", help="A belt at this speed, instead of a tray.")] = 0,
    feed: Annotated[float, Option(help="Parts a minute, onto the belt.")] = DEFAULTS.feed_per_minute,
    fps: Annotated[float, Option(help="Frames a second.")] = DEFAULTS.frames_per_s,
    baud: int = DEFAULTS.baud,
    bit_error_rate: Annotated[float, Option(metavar="P", help="On both wires.")] = 0,
    cuts: Annotated[int, Option(help="Cut the line so many times, at random moments.")] = 0,
    camera_restarts: Annotated[int, Option(help="Restart the camera so many times.")] = 0,
    controller_restarts: Annotated[int, Option(help="Restart the STM32 so many times.")] = 0,
    perception: Annotated[
        Perception, Option(help="`ideal` puts the truth, with noise, in place of the networks.")
    ] = DEFAULTS.perception,
    model: options.ModelFile = None,
    gauge: options.GaugeFile = None,
    output: Annotated[Path, Option("--output", "-o", help="The folder to write to.")] = Path("boltseye-demo"),
    dashboard: Annotated[bool, Option("--dashboard", help="Watch in a browser, in real time.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the summary as JSON, and nothing else.")] = False,
) -> None:
    """Sort rendered parts with the real model, link and firmware, on a simulated gantry."""
    wanted = RigOptions(
        parts=parts,
        seed=seed,
        belt_mm_per_s=belt,
        feed_per_minute=feed,
        frames_per_s=fps,
        baud=baud,
        bit_error_rate=bit_error_rate,
        cuts=cuts,
        camera_restarts=camera_restarts,
        controller_restarts=controller_restarts,
        perception=perception,
        model=model,
        gauge=gauge,
    )
    rig, movie = Rig(wanted), Movie()
    with _open_viewer(rig, output) if dashboard else nullcontext() as viewer:
        _prepare(output)  # fail before the run, not after it
        summary = _run(rig, movie, viewer)
    if belt and 1 / fps >= (stale_s := rig.controller.machine.stale_on_belt_s):
        print(f"On a belt, no pick starts on a scene over {stale_s:g} s old: raise --fps.", file=sys.stderr)
    record = json.dumps(asdict(summary))
    files = [output / name for name in FILE_NAMES]
    write_output(files[2], f"{record}\n".encode(), SUMMARY_MARK)
    movie.save(files[0])
    files[1].unlink(missing_ok=True)  # one from release 0.1.0 carries no mark
    write_drawing(files[1], movie.poster(), "demo")
    print(record if as_json else f"{_in_words(summary)}\nWrote {', '.join(map(str, files))}")


def _prepare(output: Path) -> None:
    """Pictures of these names are a demo's own only beside its summary."""
    make_folder(output)
    movie, poster, summary = (output / name for name in FILE_NAMES)
    require_replaceable(summary, SUMMARY_MARK)
    if not summary.exists():
        require_replaceable(movie, mark_of("demo"))
        require_replaceable(poster, mark_of("demo"))


def _run(rig: Rig, movie: Movie, viewer: Viewer | None) -> Summary:
    console, start_s = Console(stderr=True), time.monotonic()
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Sorting", total=rig.options.parts)

        def on_frame(moment: Moment) -> None:
            movie.add(moment)
            progress.update(task, completed=sum(piece.fate is not None for piece in moment.world.pieces))
            if viewer:
                time.sleep(max(start_s + moment.scene.time_s - time.monotonic(), 0))
                viewer.show(moment.image, moment.scene, moment.station.session)

        return rig.run(on_frame)


@contextmanager
def _open_viewer(rig: Rig, folder: Path) -> Iterator[Viewer]:
    if not isinstance(rig.station.pipeline, Pipeline):
        raise UserError("the dashboard shows the real pipeline; leave out --perception ideal")
    with Viewer(rig.station.pipeline, folder) as viewer:
        print(f"Dashboard: {viewer.url}", file=sys.stderr, flush=True)
        if sys.stdin.isatty():
            Console(stderr=True).input("Open it, then press Enter to start. ")
        yield viewer


def _in_words(run: Summary) -> str:
    lines = [
        f"Sorted {run.sorted} of {run.parts} parts, at {run.parts_per_minute:g} a minute (simulated).",
        f"  wrong bin {run.wrong_bin}, rejected {run.rejected}, lost {run.lost}, "
        f"left on the tray {run.left}, empty picks {run.empty_picks}",
        f"  {run.frames} frames, {run.bytes_sent} bytes sent, {run.damaged_packets} packets damaged, "
        f"{run.cuts} cuts, {run.restarts} restarts",
        f"  breaches of the safety rules: {run.violations}",
    ]
    if run.grip_error_p95_mm is not None:
        lines.insert(2, f"  95% of grips within {run.grip_error_p95_mm:g} mm of the true position")
    return "\n".join(lines)
