"""`boltseye demo`: the whole machine, with no hardware."""

import json
import sys
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from boltseye.cli import options
from boltseye.cli.progress import progress_bar
from boltseye.dashboard.playback import Playback
from boltseye.dashboard.viewer import Viewer
from boltseye.errors import UserError
from boltseye.files import make_folder, mark_of, require_replaceable, write_output
from boltseye.images import write_drawing
from boltseye.pipeline import Pipeline
from boltseye.simulation.movie import Movie
from boltseye.simulation.options import DISTURBANCES, Perception, RigOptions
from boltseye.simulation.referee import Summary
from boltseye.simulation.rig import Moment, Rig

DEFAULTS = RigOptions()

FILE_NAMES = ("demo.gif", "demo.png", "demo.json")
SUMMARY_MARK = b'"parts_per_minute": '
OPENING_S = 3.0  # the latest moment that the page opens on
UNWATCHED_S = 30  # with no page open for so long, the demo plays by itself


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
    disturb: Annotated[
        list[str] | None,
        Option(metavar="NAME[=COUNT]", help=f"Any of {', '.join(DISTURBANCES)}. Repeat it for more."),
    ] = None,
    sheet: Annotated[
        bool, Option("--sheet", help="The printed sheet is the tray, and corrects the camera.")
    ] = False,
    perception: Annotated[
        Perception, Option(help="`ideal` puts the truth, with noise, in place of the networks.")
    ] = DEFAULTS.perception,
    model: options.ModelFile = None,
    gauge: options.GaugeFile = None,
    output: Annotated[Path, Option("--out", "--output", "-o", help="The folder to write to.")] = Path(
        "boltseye-demo"
    ),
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
        sheet=sheet,
        **_counts(disturb or []),
    )
    rig = Rig(wanted)
    movie = Movie()
    playback = Playback(parts)
    if dashboard and not isinstance(rig.station.pipeline, Pipeline):
        raise UserError("the dashboard shows the real pipeline; leave out --perception ideal")
    _prepare(output)  # fail before the run, not after it
    with ExitStack() as stack:
        viewer = None
        if dashboard and isinstance(rig.station.pipeline, Pipeline):
            viewer = stack.enter_context(Viewer(rig.station.pipeline, output, playback))
            print(f"Dashboard: {viewer.url}\nOpen it, and press Start.", file=sys.stderr, flush=True)
        summary = _run(rig, movie, playback, viewer)
        stale_s = rig.controller.machine.stale_on_belt_s
        if belt and 1 / fps >= stale_s:
            print(
                f"On a belt, no pick starts on a scene over {stale_s:g} s old: raise --fps.", file=sys.stderr
            )
        record = json.dumps(asdict(summary))
        files = _write(output, record, movie)
        lines = [*_in_words(summary), f"Wrote {', '.join(map(str, files))}"]
        print(record if as_json else "\n".join(lines), flush=True)
        if viewer:
            playback.result = lines
            print("Close the page, or press Ctrl+C, to end.", file=sys.stderr, flush=True)
            with suppress(KeyboardInterrupt):
                playback.wait_until_closed()


def _write(output: Path, record: str, movie: Movie) -> list[Path]:
    movie_path, poster_path, summary_path = (output / name for name in FILE_NAMES)
    write_output(summary_path, f"{record}\n".encode(), SUMMARY_MARK)
    movie.save(movie_path)
    poster_path.unlink(missing_ok=True)  # one from release 0.1.0 carries no mark
    write_drawing(poster_path, movie.poster(), "demo")
    return [movie_path, poster_path, summary_path]


def _counts(disturbances: list[str]) -> dict[str, Any]:
    counts = {}
    for text in disturbances:
        name, _, count = text.partition("=")
        if name not in DISTURBANCES or not (count or "1").isdecimal():
            names = ", ".join(DISTURBANCES)
            raise UserError(f"--disturb is written as in hands=2, not {text!r}; the names are {names}")
        counts[name] = int(count or 1)
    return counts


def _prepare(output: Path) -> None:
    """Pictures of these names are a demo's own only beside its summary."""
    make_folder(output)
    movie, poster, summary = (output / name for name in FILE_NAMES)
    require_replaceable(summary, SUMMARY_MARK)
    if not summary.exists():
        require_replaceable(movie, mark_of("demo"))
        require_replaceable(poster, mark_of("demo"))


def _run(rig: Rig, movie: Movie, playback: Playback, viewer: Viewer | None) -> Summary:
    with progress_bar() as progress:
        task = progress.add_task("Sorting", total=playback.total)

        def on_frame(moment: Moment) -> None:
            movie.add(moment)
            playback.done = sum(piece.fate is not None for piece in moment.world.pieces)
            progress.update(task, completed=playback.done)
            if viewer:
                _show(moment, playback, viewer)

        summary = rig.run(on_frame)
    playback.done = playback.total
    return summary


def _show(moment: Moment, playback: Playback, viewer: Viewer) -> None:
    assert isinstance(moment.station.pipeline, Pipeline)
    viewer.follow(moment.station.pipeline)  # a camera that restarts has a new one
    playback.keep_pace(moment.scene.time_s)
    viewer.show(moment.image, moment.scene, moment.station.session)
    # The first pause comes when the tracker has settled and the STM32 answers: the page opens on that.
    settled = moment.station.session.connected and any(part.pickable for part in moment.scene.parts)
    if playback.begun or settled or moment.scene.time_s > OPENING_S:
        playback.wait_until_playing(UNWATCHED_S)


def _in_words(run: Summary) -> list[str]:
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
    return lines
