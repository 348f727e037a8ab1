"""`boltseye run`: what the camera's app does, on a PC."""

import contextlib
import math
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from boltseye.cli import options
from boltseye.dashboard import Dashboard
from boltseye.diagnostics.recording import Recording
from boltseye.errors import UserError
from boltseye.images import SUFFIXES, find_images
from boltseye.link.bin_table import load_bins
from boltseye.link.messages import Bins, Start
from boltseye.link.port import SerialPort
from boltseye.link.session import Mode, Session
from boltseye.link.wire import BAUD
from boltseye.live import frames
from boltseye.live.controls import Controls, require_taught
from boltseye.live.line import Line
from boltseye.live.loop import Loop, Sight
from boltseye.live.store import Store
from boltseye.live.words import describe_event, link_state
from boltseye.metrology.calibration import Calibration
from boltseye.pipeline import Pipeline, Settings

HANDSHAKE_S = 3.0
REPORT_EVERY_S = 2.0


def command(
    source: Annotated[str, Option(help="A folder of pictures, a picture, a video, or a camera's number.")],
    port: Annotated[str | None, Option(help="COM3, /dev/ttyUSB0, or a pyserial URL.")] = None,
    baud: int = BAUD,
    link: Annotated[Mode, Option(help="`turns` needs both wires; the others only send.")] = Mode.TURNS,
    start: Annotated[bool, Option("--start", help="Tell the machine to sort. IT WILL MOVE.")] = False,
    calibration: options.CalibrationFile = None,
    mm_per_px: options.MmPerPx = None,
    model: options.ModelFile = None,
    gauge: options.GaugeFile = None,
    parts: options.PartsFile = None,
    bins: options.BinsFile = None,
    score: options.MinScore = options.DEFAULTS.min_score,
    overlap: options.MaxOverlap = options.DEFAULTS.max_overlap,
    input_px: options.InputPx = options.DEFAULTS.input_px,
    delay_ms: Annotated[
        float, Option(min=0, max=500, help="A camera's time from exposure until its frame arrives.")
    ] = frames.SENSOR_DELAY_MS,
    readout_ms: Annotated[
        float, Option(help="A rolling shutter's time from the top row to the bottom.")
    ] = options.DEFAULTS.readout_ms,
    hold: Annotated[float, Option(min=0, max=3600, help="Seconds to stay on each still picture.")] = 0,
    seconds: Annotated[float | None, Option(min=0, help="Stop after this long.")] = None,
    dashboard: Annotated[bool, Option(help="Serve the browser page, to this computer only.")] = True,
    folder: Annotated[Path, Option(help="Where the dashboard saves photos and calibrations.")] = Path(
        "boltseye-data"
    ),
    record: Annotated[
        Path | None, Option(help="A new folder for frames, scenes and bytes; see `bench --replay`.")
    ] = None,
) -> None:
    """Find parts in a stream of pictures and send them to an STM32. Ctrl+C stops."""
    if calibration and mm_per_px:
        raise UserError("give --calibration or --mm-per-px, not both")
    settings = Settings(score, overlap, input_px, readout_ms=readout_ms)
    pipeline = Pipeline(calibration, model=model, gauge=gauge, catalogue=parts, settings=settings)
    if start:
        _require_startable(source, port, link, pipeline.calibration)
    if bins and not port:
        raise UserError("--bins needs --port")
    table = load_bins(bins, pipeline.detector.kinds) if bins else None
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that this too stops the machine

    with contextlib.ExitStack() as stack:
        stream = stack.enter_context(contextlib.closing(_open_source(source, pipeline, delay_ms)))
        line = stack.enter_context(_open_line(port, baud, link, table)) if port else None
        recorder = Recording(record, lambda: loop.pipeline, baud, parts) if record else None
        if recorder:
            stack.callback(recorder.close)
        loop: Loop = Loop(pipeline, line, mm_per_px=mm_per_px, recorder=recorder)
        if not line:
            print("No --port, so nothing is sent.", file=sys.stderr)
        if dashboard:
            page = stack.enter_context(Dashboard(Controls(loop, Store(folder))))
            print(f"Dashboard: {page.url}", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            _follow(loop, stream, start, hold, math.inf if seconds is None else seconds)
    print(_summary(loop))
    raise typer.Exit(bool(loop.misses))


def _is_stills(source: str) -> bool:
    return not source.isdecimal() and (Path(source).is_dir() or Path(source).suffix.lower() in SUFFIXES)


def _require_startable(source: str, port: str | None, link: Mode, calibration: Calibration | None) -> None:
    if not port or link != Mode.TURNS:
        raise UserError("--start needs --port and `--link turns`; on one wire, use the machine's button")
    if _is_stills(source):
        raise UserError("--start needs a camera or a video: a machine never moves on still pictures")
    require_taught(calibration)


def _open_source(source: str, pipeline: Pipeline, delay_ms: float) -> frames.Frames:
    if source.isdecimal() and len(source) < 4:
        size = pipeline.calibration.camera.image_size if pipeline.calibration else frames.WEBCAM_SIZE
        return frames.webcam(int(source), size, delay_ms)
    path = Path(source)
    if not source or not path.exists():
        raise UserError(
            f"{source}: no such folder, picture or video; for a camera give its number, such as 0"
        )
    return frames.stills(find_images([path])) if _is_stills(source) else frames.video(path)


@contextlib.contextmanager
def _open_line(name: str, baud: int, mode: Mode, bins: Bins | None) -> Iterator[Line]:
    session = Session(mode, baud)
    with SerialPort(name, baud) as port:
        line = Line(port, session, lambda event: print(describe_event(event), flush=True))
        if bins:
            line.set_bins(bins)
        try:
            if mode == Mode.TURNS and not line.serve_until(
                lambda: session.connected and not session.commands_waiting, HANDSHAKE_S
            ):
                advice = "check its power, its TX wire and the baud rate, or use `--link one-way`"
                print(f"The STM32 does not answer: {session.problem or advice}.", file=sys.stderr)
            yield line
        finally:
            line.halt()


def _follow(loop: Loop, stream: frames.Frames, start: bool, hold_s: float, seconds: float) -> None:
    end_s, reported_s = time.monotonic() + seconds, -math.inf
    for sight in loop.run(stream):
        if not isinstance(sight, Sight):
            print(f"error: {sight.reason}", file=sys.stderr)
        elif sight.frame.still:
            print(f"{sight.frame.name}: {_count(sight)}", flush=True)
            loop.wait(min(hold_s, end_s - time.monotonic()))
        elif start and loop.line:
            # Only once frames come, and only once: a machine that restarts later stays at rest.
            loop.line.order(Start())
            start = False
        elif time.monotonic() - reported_s > REPORT_EVERY_S:
            reported_s = time.monotonic()
            state = link_state(loop.line.session if loop.line else None)
            print(f"{_count(sight)}, {loop.frames_per_s:.1f} frames/s, link: {state}", flush=True)
        if time.monotonic() >= end_s:
            return


def _count(sight: Sight) -> str:
    if not sight.scene:
        return "calibrating"
    count = len(sight.scene.parts)
    return f"{count} part{'s' * (count != 1)} in {'pixels' if sight.scene.in_pixels else 'mm'}"


def _summary(loop: Loop) -> str:
    text = f"{loop.frames} frames, {loop.misses} failed"
    if not loop.line:
        return text
    counters = loop.line.session.counters
    return (
        f"{text}; {counters.scenes_sent} scenes sent in {counters.bytes_sent} bytes, "
        f"{counters.replies} replies, {counters.damaged} damaged, {loop.line.port.lost_writes} writes lost"
    )
