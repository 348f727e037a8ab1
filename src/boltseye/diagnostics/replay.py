"""Running a recording's frames through the pipeline again, and checking its scenes and bytes against that."""

import contextlib
import json
import math
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from boltseye.diagnostics import first_protocol, recording
from boltseye.diagnostics.bench import DELAY, FRAME, Spread, spread_lines
from boltseye.errors import UserError
from boltseye.files import check_version
from boltseye.images import read_image
from boltseye.learning.examples import Learned
from boltseye.link import framing, packets, rotation
from boltseye.link.wire import BITS_PER_BYTE, Type
from boltseye.metrology.calibration import Calibration
from boltseye.pipeline import Pipeline, Settings
from boltseye.scene import CoordinateFrame, Scene
from boltseye.text_files import naming
from boltseye.tracking.mounting import Mounting

MAX_LINE_BYTES = 4_000_000  # a frame of 200 parts takes a hundred thousand
TOLERANCE = 0.11  # one step of the coarsest rounding in the log: another processor rounds otherwise
FINE_TOLERANCE = 0.011  # likewise, for millimetres


@dataclass
class Replay:
    frames: int = 0
    differing_frames: list[int] = field(default_factory=list)
    records: int = 0  # parts in the bytes that were sent
    differing_records: int = 0
    same_models: bool = True
    recorded_ms: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    replayed_ms: list[float] = field(default_factory=list)

    @property
    def same(self) -> bool:
        return not (self.differing_frames or self.differing_records)

    def spreads(self) -> dict[str, Spread]:
        times_ms = {**self.recorded_ms, f"{FRAME}, now": self.replayed_ms}
        return {stage: Spread.of(values) for stage, values in times_ms.items()}

    def lines(self) -> list[str]:
        first = f" (first: frame {self.differing_frames[0]})" if self.differing_frames else ""
        return [
            f"{self.frames} frames, {len(self.differing_frames)} with another result{first}",
            f"{self.records} parts in the bytes sent, {self.differing_records} unlike the replay's",
            *["these are not the recorded models; see --model and --gauge"] * (not self.same_models),
            *spread_lines("as recorded, ms", self.spreads()),
        ]


def replay(folder: Path, model: Path | None = None, gauge: Path | None = None) -> Replay:
    parts = folder / recording.PARTS
    player = _Player(folder, Pipeline(model=model, gauge=gauge, catalogue=parts if parts.exists() else None))
    for number, event in enumerate(_events(folder / recording.LOG), 1):
        try:
            player.play(event)
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise UserError(f"{folder / recording.LOG}:{number}: damaged ({error!r})") from None
    if not player.result.frames:
        raise UserError(f"{folder}: the recording holds no frames")
    return player.result


def _events(path: Path) -> Iterator[Any]:
    if not path.is_file():
        raise UserError(f"{path.parent}: not a recording, as it has no {path.name}; `run --record` makes one")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in iter(lambda: file.readline(MAX_LINE_BYTES), ""):
            try:
                yield json.loads(line)
            except (ValueError, RecursionError):
                if line.strip() and file.read(1):  # the last line may have been cut off by a crash
                    raise UserError(f"{path}: damaged, at {line[:40]!r}") from None


class _Player:
    """A scene's bytes are logged just before its frame or, if the line was busy, after it.

    So bytes are checked at the next frame, and those after the last frame are not.
    """

    def __init__(self, folder: Path, pipeline: Pipeline) -> None:
        self.result = Replay()
        self._folder = folder
        self._pipeline = pipeline
        self._calibration: Calibration | None = None
        self._mounting: Mounting | None = None
        self._stale = True
        self._byte_s = math.nan
        self._scenes: deque[Scene] = deque(maxlen=2)
        self._unchecked: list[tuple[packets.Record, bool]] = []  # and whether its scene was paused

    def play(self, event: dict[str, Any]) -> None:
        if math.isnan(self._byte_s):
            return self._begin(event)
        match event["event"]:
            case "pipeline":
                fields = event["calibration"]
                self._calibration = fields and Calibration.from_fields(fields)
                self._mounting = Mounting.from_fields(event["mounting"]) if event.get("mounting") else None
                self._stale = True
                self.result.same_models &= event["models"] == recording.fingerprints(self._pipeline)
            case "settings":
                self._configure(Settings(**event["settings"]))
            case "learned":
                learned = Learned.load(self._folder / Path(event["file"]).name)
                with contextlib.suppress(UserError):  # under another gauge the labels differ, as is then said
                    self._pipeline.learned = learned
            case "frame":
                self._frame(event)
            case "sent":
                self._sent(bytes.fromhex(event["bytes"]))

    def _begin(self, header: dict[str, Any]) -> None:
        if header.get("format") != recording.FORMAT:
            raise UserError(f"{self._folder}: not a boltseye recording")
        with naming(self._folder):
            check_version(header["version"], recording.VERSION, "recording")
        self._byte_s = BITS_PER_BYTE / max(header["baud"], 1)

    def _configure(self, settings: Settings) -> None:
        self._pipeline.settings = settings
        if self._stale:
            self._pipeline = self._pipeline.recalibrated(self._calibration)
            self._pipeline.mounting = self._mounting
            self._stale = False

    def _frame(self, event: dict[str, Any]) -> None:
        result = self.result
        pipeline = self._pipeline
        time_s = float(event["time_s"])
        result.frames += 1
        image = read_image(recording.frame_path(self._folder, result.frames))
        start_s = time.perf_counter()
        if "detect" in event["stage_ms"]:  # a still
            parts = (replace(part, track_id=number) for number, part in enumerate(pipeline.detect(image), 1))
            scene = Scene(time_s, tuple(parts), CoordinateFrame.of(pipeline.calibration))
        else:
            scene = pipeline.step(image, time_s)
        result.replayed_ms.append(1000 * (time.perf_counter() - start_s))
        for stage, ms in (event["stage_ms"] | {FRAME: sum(event["stage_ms"].values())}).items():
            result.recorded_ms[stage].append(float(ms))
        if not _alike(recording.records(scene), event["parts"]):
            result.differing_frames.append(result.frames)
        self._scenes.append(scene)
        self._check_bytes()

    def _sent(self, burst: bytes) -> None:
        """A packet tells its age at its first byte, so the last one gives the delay from the exposure."""
        delay_ms = None
        for chunk in burst.split(b"\0"):
            packet = framing.unseal(chunk)
            if not packet or packet[0] != Type.SCENE:
                continue
            body = packets.unpack(first_protocol.migrated(packet)).body
            if isinstance(body, packets.ScenePacket):
                delay_ms = body.age_ms + 1000 * (len(chunk) + 2) * self._byte_s
                self._unchecked += [(record, bool(body.pause)) for record in body.records]
        if delay_ms is not None:
            self.result.recorded_ms[DELAY].append(delay_ms)

    def _check_bytes(self) -> None:
        records = self._unchecked
        self._unchecked = []
        placed = defaultdict(list)
        for scene in self._scenes:
            for one in rotation.place(scene):
                placed[one.track_id].append(one)
        self.result.records += len(records)
        self.result.differing_records += sum(
            not any(_carries(record, one, paused) for one in placed[record.track_id])
            for record, paused in records
        )


def _carries(record: packets.Record, placed: packets.Placed, paused: bool) -> bool:
    part = placed.part
    turn_deg = (record.heading_deg or 0) - (placed.heading_deg or 0)
    return (
        (record.kind_id, record.size, record.pickable)
        == (part.kind.id, part.size, part.pickable and not paused)
        and max(abs(record.x - placed.x), abs(record.y - placed.y)) < TOLERANCE
        and abs(math.remainder(turn_deg, part.kind.period_deg or 360)) < TOLERANCE
    )


def _alike(now: Any, then: Any, tolerance: float = TOLERANCE) -> bool:
    if isinstance(now, dict):
        fine = {name: FINE_TOLERANCE for name in then if name.endswith(("_mm", "score"))}
        # An older recording has fewer fields.
        return all(_alike(now.get(name), value, fine.get(name, TOLERANCE)) for name, value in then.items())
    if isinstance(now, list | tuple):
        return isinstance(then, list) and len(now) == len(then) and all(map(_alike, now, then))
    if isinstance(now, float) and isinstance(then, int | float):
        return abs(now - then) <= tolerance
    return bool(now == then)
