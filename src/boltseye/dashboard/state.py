"""What the page shows, as JSON. It is worked out when a browser asks, and on that browser's thread."""

import math
import threading
import time
from dataclasses import asdict
from typing import Any

from boltseye.dashboard.picture import describe_sight
from boltseye.dashboard.playback import Playback
from boltseye.dashboard.setup_state import describe_setup
from boltseye.dashboard.upload import MAX_UPLOAD_MB, MAX_UPLOAD_MEGAPIXELS, Counted
from boltseye.link.wire import State
from boltseye.live.controls import Controls
from boltseye.live.language import translate
from boltseye.live.loop import Sight
from boltseye.live.words import link_state, sentence
from boltseye.scene import CoordinateFrame

REST_S = 0.1  # between two pictures, however many browsers ask
BRIEF_REST_S = 0.3
SET_UP_LINGERS_S = 2.0  # so that another browser's requests do not take the focus meter away
REST_PER_WORK = 6  # and so many times as long as the last one took, which spares a slow camera
MOODS = {State.READY: "good", State.LISTENING: "good", State.UNHOMED: "idle", State.FAULT: "bad"}
WITHOUT_POSITION = (State.LISTENING, State.UNHOMED, State.HOMING, State.FAULT)


class StateReader:
    def __init__(self, controls: Controls, playback: Playback | None = None) -> None:
        self.counted: Counted | None = None  # the last uploaded photo
        self._controls = controls
        self._playback = playback
        self._lock = threading.Lock()
        self._sight: Sight | None = None
        self._view: dict[str, Any] = {"number": 0}
        self._due_s = -math.inf
        self._set_up_shown_s = -math.inf
        self._peak = 0.0

    def read(self, seen: int | None, language: str = "en", shows_set_up: bool = False) -> dict[str, Any]:
        """`seen` is the number of the view that the browser already has."""
        if shows_set_up:
            self._set_up_shown_s = time.monotonic()
        controls = self._controls
        loop = controls.loop
        self._serve_line()
        view, sight = self._newest_view()
        is_live = sight and not sight.frame.still
        return {
            "view": view if view["number"] not in (0, seen) else None,
            "age_s": time.perf_counter() - sight.frame.time_s if sight and is_live else None,
            "stale": bool(loop.trouble),
            "frames_per_s": loop.frames_per_s,
            "misses": loop.misses,
            "peak_sharpness": self._peak,
            "alerts": [translate(text, language) for text in controls.alerts()],
            "notices": [translate(text, language) for text in controls.remarks()],
            "frame_of_reference": _frame_of_reference(controls),
            "link": _link(controls),
            "knobs": [asdict(knob) | {"value": controls.value_of(knob)} for knob in controls.knobs],
            "keeps_settings": controls.keeps_settings,
            "setup": describe_setup(controls.setup, language),
            "names": {
                "counts": list(controls.names.tapped.counts.items()),
                "problems": [translate(text, language) for text in controls.names.problems],
            },
            "counted": self._counted(language),
            "upload_limits": [MAX_UPLOAD_MB, MAX_UPLOAD_MEGAPIXELS],
            "playback": self._follow_playback(language),
            "watching": controls.watching,
            "photos": controls.store.photo_count,
            "folder": str(controls.store.folder),
            "has_doctor_report": controls.store.doctor_report.exists(),
        }

    def reset_peak(self) -> None:
        self._peak = self._view.get("sharpness", 0.0)

    def _serve_line(self) -> None:
        """A stalled loop does not, and the machine's last state would then stand for ever."""
        line = self._controls.loop.line
        if line and self._controls.loop.trouble and line.lock.acquire(blocking=False):
            try:
                line.serve()
            finally:
                line.lock.release()

    def _newest_view(self) -> tuple[dict[str, Any], Sight | None]:
        with self._lock:
            loop = self._controls.loop
            sight = loop.latest
            start_s = time.monotonic()
            if sight and sight is not self._sight and start_s > self._due_s:
                number = self._view["number"] + 1
                is_setting_up = start_s - self._set_up_shown_s < SET_UP_LINGERS_S
                in_full = is_setting_up or not self._controls.has_slow_processor
                self._view = {"number": number} | describe_sight(sight, loop.pipeline.calibration, in_full)
                self._peak = max(self._peak, self._view["sharpness"])
                self._sight = sight
                done_s = time.monotonic()
                rest_s = REST_S if in_full else BRIEF_REST_S
                self._due_s = done_s + max(rest_s, REST_PER_WORK * (done_s - start_s))
            return self._view, self._sight

    def _counted(self, language: str) -> dict[str, Any] | None:
        counted = self.counted
        if not counted:
            return None
        problem = translate(sentence(counted.problem), language) if counted.problem else ""
        return counted.record() | {"problem": problem}

    def _follow_playback(self, language: str) -> dict[str, Any] | None:
        playback = self._playback
        if not playback:
            return None
        playback.note_page()
        return {
            "begun": playback.begun,
            "playing": playback.playing,
            "done": playback.done,
            "total": playback.total,
            "result": [translate(line, language) for line in playback.result],
        }


def _frame_of_reference(controls: Controls) -> str:
    calibration = controls.loop.pipeline.calibration
    if calibration and not calibration.taught:
        if calibration.camera.is_scale:
            return "scale"
        if calibration.sheet and calibration.sheet.only_reference:
            return "sheet"
    return CoordinateFrame.of(calibration)


def _link(controls: Controls) -> dict[str, Any]:
    session = controls.session
    if not session:
        return {"state": link_state(None), "mood": "idle", "counters": [], "head_mm": None, "homed": False}
    status = session.status
    counters = asdict(session.counters)
    if controls.loop.line:
        counters["lost_writes"] = controls.loop.line.port.lost_writes
    if status:
        counters |= {f"stm32_{name}": count for name, count in asdict(status.counters).items()}
    unheard_mood = "bad" if session.mode.two_way else "idle"
    is_machine = status and status.state != State.LISTENING
    return {
        "state": link_state(session),
        "mood": MOODS.get(status.state, "moving") if status else unheard_mood,
        "counters": list(counters.items()),
        "head_mm": [status.x_mm, status.y_mm, status.z_mm] if status and is_machine else None,
        "homed": bool(status and status.state not in WITHOUT_POSITION),
    }
