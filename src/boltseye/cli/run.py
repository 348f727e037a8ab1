"""`boltseye run`: what the camera's app does, on a PC."""

import contextlib
import hashlib
import math
import sys
import time
from pathlib import Path
from typing import Annotated, TextIO

import typer
from typer import Option

from boltseye.cli import options
from boltseye.dashboard import Dashboard
from boltseye.diagnostics.recording import Recording
from boltseye.errors import UserError
from boltseye.images import SUFFIXES, find_images
from boltseye.link.modes import Mode
from boltseye.link.port import SerialPort
from boltseye.link.wire import BAUD
from boltseye.live import frames
from boltseye.live.controls import Controls
from boltseye.live.endings import stopping_at_the_end
from boltseye.live.line import Line
from boltseye.live.loop import FROM_A_FILE, Loop, Sight, require_taught
from boltseye.live.names import Names
from boltseye.live.relay import Relay
from boltseye.live.setup import open_line
from boltseye.live.store import Store
from boltseye.live.words import hindrances, link_state
from boltseye.metrology.calibration import Calibration
from boltseye.pipeline import Pipeline, Settings

HANDSHAKE_S = 3.0
REPORT_EVERY_S = 2.0
FIRST_REPORT_S = 0.5  # a stream's first scenes do not yet hold every part
UNCONFIRMED = "The Stop was not confirmed, as the STM32 does not answer. If it moves, use its emergency stop."


class Terminal:
    """Never waits, so that a paused terminal holds up neither the frames nor a Stop."""

    def __init__(self) -> None:
        self._relay: Relay[tuple[str, TextIO]] = Relay(lambda item: print(item[0], file=item[1], flush=True))

    def say(self, text: str) -> None:
        self._relay.put((text, sys.stdout))

    def warn(self, text: str) -> None:
        self._relay.put((text, sys.stderr))

    def flush(self) -> None:
        self._relay.flush()


def command(
    source: Annotated[str, Option(help="A folder of pictures, a picture, a video, or a camera's number.")],
    port: Annotated[str | None, Option(help="COM3, /dev/ttyUSB0, or a pyserial URL.")] = None,
    baud: int = BAUD,
    link: Annotated[Mode, Option(help="`turns` needs both wires. `text` is readable.")] = Mode.TURNS,
    start: Annotated[bool, Option("--start", help="Tell the machine to sort. IT WILL MOVE.")] = False,
    calibration: options.CalibrationFile = None,
    mm_per_px: options.MmPerPx = None,
    model: options.ModelFile = None,
    gauge: options.GaugeFile = None,
    parts: options.PartsFile = None,
    learned: options.LearnedFile = None,
    bins: options.BinsFile = None,
    score: options.MinScore = options.DEFAULTS.min_score,
    overlap: options.MaxOverlap = options.DEFAULTS.max_overlap,
    input_px: options.InputPx = options.DEFAULTS.input_px,
    delay_ms: Annotated[
        float | None,
        Option(
            min=0, max=500, help="A camera's time from exposure until its frame arrives. A belt needs it."
        ),
    ] = None,
    readout_ms: Annotated[
        float, Option(help="A rolling shutter's time from the top row to the bottom.")
    ] = options.DEFAULTS.readout_ms,
    obstruction_mm: Annotated[
        float, Option(help="Something this wide over the tray pauses picking; 0 for never.")
    ] = options.DEFAULTS.obstruction_mm,
    own_class_height_mm: Annotated[
        float, Option(help="The height of parts that are no fastener. Without it, they are not picked.")
    ] = options.DEFAULTS.own_class_height_mm,
    hold: Annotated[float, Option(min=0, max=3600, help="Seconds to stay on each still picture.")] = 0,
    seconds: Annotated[float | None, Option(min=0, help="Stop after this long.")] = None,
    dashboard: Annotated[
        bool | None,
        Option(help="Serve the browser page, to this computer only. On stills, it then waits for Ctrl+C."),
    ] = None,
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
    settings = Settings(
        score,
        overlap,
        input_px,
        readout_ms=readout_ms,
        obstruction_mm=obstruction_mm,
        own_class_height_mm=own_class_height_mm,
    )
    pipeline = Pipeline(
        calibration, model=model, gauge=gauge, catalogue=parts, learned=learned, settings=settings
    )
    terminal = Terminal()
    store = Store(folder, _describe_given(calibration, mm_per_px))
    saved, saved_problem = _saved_calibration(store, source) if dashboard is not False else (None, "")
    if saved:
        pipeline = pipeline.recalibrated(saved)
        mm_per_px = None
    names = Names(pipeline, store) if dashboard is not False else None
    if start:
        _require_startable(source, port, link, pipeline.calibration)
    if bins and not port:
        raise UserError("--bins needs --port")
    # One picture is gone at once. Someone at a terminal who sends it nowhere wants to look at it.
    looking = _is_stills(source) and Path(source).is_file() and sys.stdout.isatty() and not (port or hold)
    stays = _is_stills(source) and (looking if dashboard is None else dashboard)
    stop_confirmed = True

    def stop() -> None:
        nonlocal stop_confirmed
        if line and not line.shut():
            terminal.warn(UNCONFIRMED)
            stop_confirmed = not line.may_be_moving

    with contextlib.ExitStack() as stack:
        stack.callback(terminal.flush)
        stream = stack.enter_context(contextlib.closing(_open_source(source, pipeline, delay_ms)))
        line = None
        if port:
            line = open_line(stack.enter_context(SerialPort(port, baud)), link, pipeline, bins, terminal.say)
            stack.callback(line.flush_events)
        recorder = Recording(record, lambda: loop.pipeline, baud, parts, terminal.warn) if record else None
        if recorder:
            stack.callback(recorder.close)
        loop: Loop = Loop(
            pipeline, line, mm_per_px=mm_per_px, recorder=recorder, landmarks_file=store.landmarks
        )
        if line and start:
            line.start_after_a_first_look()
        if names:
            controls = Controls(loop, store, names)
            _tell_what_was_saved(controls, saved, saved_problem, terminal)
            if stays or hold or not _is_stills(source):
                terminal.say(f"Dashboard: {stack.enter_context(Dashboard(controls)).url}")
        stack.enter_context(contextlib.suppress(KeyboardInterrupt))
        stack.enter_context(stopping_at_the_end(stop))
        if line:
            _await_answer(line, terminal)
        else:
            terminal.warn("No --port, so nothing is sent.")
        end_s = time.monotonic() + (math.inf if seconds is None else seconds)
        _follow(loop, stream, hold, end_s, terminal)
        if stays and loop.latest:
            terminal.say("The dashboard stays on this picture. Ctrl+C ends it.")
            loop.hold(loop.latest.frame, end_s - time.monotonic())
    terminal.say(_summary(loop))
    terminal.flush()
    raise typer.Exit(bool(loop.misses) or not stop_confirmed)


def _is_camera(source: str) -> bool:
    return source.isdecimal() and len(source) < 4


def _is_stills(source: str) -> bool:
    return Path(source).is_dir() or Path(source).suffix.lower() in SUFFIXES


def _describe_given(calibration: Path | None, mm_per_px: float | None) -> str:
    if calibration:
        return f"--calibration with SHA-256 {hashlib.sha256(calibration.read_bytes()).hexdigest()}"
    return f"--mm-per-px {mm_per_px}" if mm_per_px else ""


def _saved_calibration(store: Store, source: str) -> tuple[Calibration | None, str]:
    """What the dashboard saved in an earlier run of this command, or else why that is not used."""
    if not store.calibration.exists():
        return None, ""
    unused = f"The saved calibration {store.calibration} is not used"
    if not store.calibration_is_newer():
        return None, f"{unused}: the command gives another"
    try:
        calibration = Calibration.load(store.calibration)
        size = None if _is_camera(source) else _first_size(source)  # a camera is asked for the saved size
        if size:
            calibration.require_size(size)
    except UserError as error:
        return None, f"{unused}: {error}"
    return calibration, ""


def _tell_what_was_saved(
    controls: Controls, calibration: Calibration | None, problem: str, terminal: Terminal
) -> None:
    """On the page and on the terminal."""
    store = controls.store
    if calibration:
        state = "taught" if calibration.taught else "not taught"
        controls.setup.origin = f"Using the saved calibration {store.calibration} ({state})."
    if problem:
        controls.setup.problem = problem
    for remark in (controls.setup.origin, controls.setup.problem):
        if remark:
            terminal.warn(remark)
    if controls.names.tapped.examples:
        terminal.warn(f"Using the saved names in {store.learned}.")


def _first_size(source: str) -> tuple[int, int] | None:
    with contextlib.closing(_open_file(source)) as stream:
        return next((frame.size for frame in stream if isinstance(frame, frames.Frame)), None)


def _require_startable(source: str, port: str | None, link: Mode, calibration: Calibration | None) -> None:
    if not port or not link.two_way:
        raise UserError("--start needs --port and `--link turns`; on one wire, use the machine's button")
    if not _is_camera(source):
        raise UserError(f"--start: {FROM_A_FILE}")
    require_taught(calibration)


def _open_source(source: str, pipeline: Pipeline, delay_ms: float | None) -> frames.Frames:
    if _is_camera(source):
        size = pipeline.calibration.camera.image_size if pipeline.calibration else frames.WEBCAM_SIZE
        return frames.webcam(int(source), size, delay_ms)
    return _open_file(source)


def _open_file(source: str) -> frames.Frames:
    path = Path(source)
    if not source or not path.exists():
        raise UserError(
            f"{source}: no such folder, picture or video; for a camera give its number, such as 0"
        )
    return frames.stills(find_images([path])) if _is_stills(source) else frames.video(path)


def _await_answer(line: Line, terminal: Terminal) -> None:
    session = line.session

    def settled() -> bool:
        return bool(session.problem) or (session.connected and not session.commands_waiting)

    if session.mode.two_way and not line.serve_until(settled, HANDSHAKE_S):
        terminal.warn(
            "The STM32 does not answer: check its power, its TX wire and the baud rate, "
            "or use `--link one-way`."
        )


def _follow(loop: Loop, stream: frames.Frames, hold_s: float, end_s: float, terminal: Terminal) -> None:
    session = loop.line.session if loop.line else None
    report_s: float | None = None  # when the next line of status is due, once frames come
    told: list[str] = []
    for sight in loop.run(stream):
        if not isinstance(sight, Sight):
            terminal.warn(f"error: {sight.reason}")
        elif sight.frame.still:
            terminal.say(f"{sight.frame.name}: {_count(sight)}")
            loop.hold(sight.frame, min(hold_s, end_s - time.monotonic()))
        elif report_s is None:
            report_s = time.monotonic() + FIRST_REPORT_S
        elif time.monotonic() > report_s:
            report_s = time.monotonic() + REPORT_EVERY_S
            terminal.say(f"{_count(sight)}, {loop.frames_per_s:.1f} frames/s, link: {link_state(session)}")
        causes = hindrances(loop.latest, session, loop.stop_cause)
        for cause in causes:
            if cause not in told:
                terminal.warn(cause)
        told = causes
        if time.monotonic() >= end_s:
            return


def _count(sight: Sight) -> str:
    if not sight.scene:
        return "calibrating"
    count = len(sight.scene.parts)
    text = f"{count} part{'s' * (count != 1)} in {'pixels' if sight.scene.in_pixels else 'mm'}"
    return f"{text}, paused: {sight.scene.pause}" if sight.scene.pause and not sight.frame.recorded else text


def _summary(loop: Loop) -> str:
    text = f"{loop.frames} frame{'s' * (loop.frames != 1)}, {loop.misses} failed"
    if not loop.line:
        return text
    counters = loop.line.session.counters
    return (
        f"{text}; {counters.scenes_sent} scenes sent in {counters.bytes_sent} bytes, "
        f"{counters.replies} replies, {counters.damaged} damaged, {loop.line.port.lost_writes} writes lost"
    )
