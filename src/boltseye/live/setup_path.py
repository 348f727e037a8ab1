"""The set-up path: focus, calibrate, teach, check.

Its results are in the calibration file, and its work in progress is in setup.json. A page holds none of it.
"""

import json
import math
import threading
from dataclasses import replace
from enum import StrEnum
from typing import Any

import numpy as np

from boltseye.errors import UserError
from boltseye.files import check_version, write_atomically
from boltseye.live.check import Target, after_check
from boltseye.live.frames import Frame
from boltseye.live.guide import Guide, require_thickness
from boltseye.live.head import Head
from boltseye.live.loop import FROM_A_FILE, Loop, require_taught
from boltseye.live.store import Store
from boltseye.live.teaching import MARKS, Teaching
from boltseye.metrology.board import Board
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.report import draw_report
from boltseye.metrology.sheet import RULER_MM
from boltseye.metrology.sheet_fit import calibrate_on_sheet, with_sheet
from boltseye.scene import Pause
from boltseye.text_files import read_json

VERSION = 1
MAX_FILE_BYTES = 20_000_000  # forty views of the default board take 100 kB
SPOILING = (Pause.CAMERA_MOVED, Pause.OUT_OF_FOCUS, Pause.WRONG_SCALE)
ONE_MORE = "that part is right, but a turned camera leaves one spot in place; check another one, far from it"


class Step(StrEnum):
    FOCUS = "focus"
    CALIBRATE = "calibrate"
    TEACH = "teach"
    CHECK = "check"
    DONE = "done"


class SetupPath:
    """Any thread may call these. Each raises UserError with the reason when it will not act."""

    def __init__(self, loop: Loop, store: Store) -> None:
        self.focused = False
        self.guide: Guide | None = None  # it outlives its calibration, so that the plane can be taken again
        self.draft: Calibration | None = None  # new, and waiting to be taught before it replaces a taught one
        self.unfinished = False  # the guide or the draft has been neither used nor cancelled
        self.teaching = Teaching()
        self.target: Target | None = None
        self.origin = ""  # where the calibration came from, until it is changed
        self.problem = ""  # why something that was saved is not in use
        self.head = Head(loop.line) if loop.line else None
        self._first_part: Target | None = None  # that was found in its place, though the picture has moved
        self._loop = loop
        self._store = store
        self._lock = threading.RLock()
        self._basis = _fingerprint(self.calibration)  # of the calibration that `teaching` belongs to
        self._restore()

    @property
    def under_way(self) -> bool:
        """While it is, the machine gets no scenes and cannot be started."""
        return self._loop.detour is not None

    @property
    def calibration(self) -> Calibration | None:
        """The one to teach and check. A bare scale is none: it knows no place on the plane."""
        if self.unfinished:
            return self.draft
        calibration = self._loop.pipeline.calibration
        return None if calibration and calibration.camera.is_scale and not calibration.taught else calibration

    @property
    def step(self) -> Step:
        """The first that is still to do."""
        calibration = self.calibration
        if not calibration:
            return Step.CALIBRATE if self.focused or self.unfinished else Step.FOCUS
        if not calibration.taught:
            return Step.TEACH
        return Step.CHECK if calibration.check_miss_mm is None else Step.DONE

    def confirm_focus(self) -> None:
        with self._lock:
            self.focused = True
            self._save()

    # ---- Calibrate ----

    def use_sheet(self, ruler_mm: float = RULER_MM, focal_share: float | None = None) -> None:
        """The quick start. `focal_share` is the lens's focal length over the picture's width, if known."""
        frame = self._loop.current().frame
        focal_px = focal_share * frame.size[0] if focal_share else None
        calibration = calibrate_on_sheet(frame.image, focal_px, ruler_mm)
        with self._lock:
            self._offer(calibration)
            self._start_teaching_afresh()

    def watch_sheet(self) -> None:
        """Note where the sheet lies under a board's calibration, so that a bump corrects itself."""
        with self._lock:
            self._require_unmoved()
            self._offer(with_sheet(self._require_calibration(), self._loop.current().frame.image))

    def begin(self, board: Board, thickness_mm: float) -> None:
        with self._lock:
            self.guide = Guide(board, thickness_mm)
            self.draft = None
            self._pause_picking()

    def resume(self) -> None:
        """Go on where a restart broke the work off."""
        with self._lock:
            if not self.unfinished:
                raise UserError("begin a calibration first")
            self._pause_picking()

    def retake_plane(self) -> None:
        """With the views that are there: they describe the lens, which a bump does not change."""
        with self._lock:
            guide = self.guide
            if not guide:
                raise UserError("begin a calibration first")
            self.guide = Guide(guide.board, guide.thickness_mm, guide.views)
            self.draft = None
            self._pause_picking()

    def correct(self, board: Board, thickness_mm: float) -> None:
        """For a board that was stated wrongly. The views stay."""
        with self._lock:
            self.guide = self._require_guide().corrected(board, thickness_mm)
            self._save()

    def finish(self) -> None:
        with self._lock:
            guide = self._require_guide()
            self._loop.current()  # a dead camera's last view says nothing of where the board lies
            guide.finish()

    def use(self, vouched_flat: bool = False) -> None:
        """Unless the user vouches for it, a second view must have confirmed that the board lay flat."""
        with self._lock:
            guide = self._require_guide()
            if not guide.solution:
                raise UserError("finish a calibration first")
            if not (guide.flat or vouched_flat):
                raise UserError(guide.hint)
            self._offer(guide.solution.calibration)
            self._start_teaching_afresh()

    def cancel(self) -> None:
        """The calibration in use stays."""
        with self._lock:
            if self.under_way:
                self._halt()  # its button may have started it meanwhile
            self.guide = None
            self.draft = None
            self.unfinished = False
            self._loop.detour = None
            self._start_teaching_afresh()

    # ---- Teach ----

    def state_board(self, board: Board, thickness_mm: float) -> None:
        """For a calibration file of version 1, which does not say what board it was made with."""
        require_thickness(thickness_mm)
        with self._lock:
            calibration = self._require_calibration()
            if len(self.teaching.marks_mm(calibration)):
                raise UserError("the calibration knows its board already")
            self._offer(replace(calibration, board=board, thickness_mm=thickness_mm))

    def record(self, mark: int, typed_mm: tuple[float, float] | None = None) -> None:
        """The tip is on this mark. Its position comes from the machine, unless it is typed."""
        machine_mm = typed_mm or self._require_head().at_rest_mm()
        with self._lock:
            calibration = self._require_mark(mark)
            before = self.teaching
            sight = self._loop.latest
            if sight and not self._loop.trouble:
                self.teaching = before.following_board(calibration, sight.frame.image)
            if self.teaching is not before:
                self._save()
                raise UserError(
                    "the board has moved, and the marks now follow it; check the tip, and record again"
                )
            self.teaching = before.touched(mark, calibration, machine_mm)
            self._save()

    def forget(self, mark: int) -> None:
        with self._lock:
            calibration = self._require_mark(mark)
            self.teaching = self.teaching.touched(mark, calibration, None)
            self._save()

    def teach(self) -> None:
        with self._lock:
            calibration = self._require_calibration()
            self._require_unmoved()
            fit = self.teaching.fit()
            self._adopt(calibration.with_machine_frame(fit.machine_from_plane))

    # ---- Check ----

    def aim_at_part(self, track_id: int) -> None:
        require_taught(self.calibration)
        self._aim(Target.at_part(self._loop.current(), track_id))

    def aim_at_mark(self, mark: int) -> None:
        require_taught(self.calibration)
        calibration = self._require_mark(mark)
        self._aim(Target.at_mark(calibration, self.teaching.marks_mm(calibration)[mark]))

    def confirm_target(self, typed_mm: tuple[float, float] | None = None) -> None:
        """The tip is now truly over the target. If it had far to go, the machine's frame is dropped."""
        target = self.target
        if not target:
            raise UserError("choose a part or a mark first")
        miss_mm = math.dist(typed_mm or self._require_head().lowered_mm(), target.machine_mm)
        with self._lock:
            require_taught(self.calibration)
            self._require_unmoved(Pause.CAMERA_MOVED if target.seen_since_bump else None)
            checked = after_check(self._require_calibration(), miss_mm)
            if not checked.taught:
                self.teaching = Teaching()
            elif target.seen_since_bump:
                self._require_second_part(target, checked)
            self._adopt(checked)

    def _require_second_part(self, target: Target, calibration: Calibration) -> None:
        first = self._first_part
        if not first or not target.is_far_from(first, calibration):
            self._first_part = target
            self.target = None
            raise UserError(ONE_MORE)

    def _aim(self, target: Target) -> None:
        sight = self._loop.current()
        head = self.head if self.head and self.head.answers else None
        if head and sight.frame.recorded:
            raise UserError(FROM_A_FILE)
        if head and sight.scene and sight.scene.obstructed:  # such as the hand that laid the part there
            raise UserError(Pause.OBSTRUCTED.advice)
        self.target = None  # a tip that was stopped half way must not pass for a miss
        if head:
            obstacles = [part for part in sight.scene.parts if part.obstacle] if sight.scene else []
            head.hover(*target.machine_mm, [(part.x_mm or 0, part.y_mm or 0) for part in obstacles])
        self.target = target

    # ---- What they share ----

    def _require_guide(self) -> Guide:
        if not self.guide or not self.under_way or self.draft:
            raise UserError("begin a calibration first")
        return self.guide

    def _require_calibration(self) -> Calibration:
        calibration = self.calibration
        if not calibration:
            raise UserError("finish a calibration first")
        return calibration

    def _require_mark(self, mark: int) -> Calibration:
        calibration = self._require_calibration()
        if mark not in range(len(self.teaching.marks_mm(calibration))):
            raise UserError("there is no such mark")
        return calibration

    def _require_unmoved(self, excused: Pause | None = None) -> None:
        """Saving a taught calibration again would end the pause, and leave its cause."""
        sight = self._loop.latest
        pause = sight.scene.pause if sight and sight.scene else None
        if pause and pause in SPOILING and pause != excused and self._require_calibration().taught:
            raise UserError(pause.advice)

    def _require_head(self) -> Head:
        if not self.head:
            raise UserError("no machine answers; type its coordinates")
        return self.head

    def _offer(self, calibration: Calibration) -> None:
        """A taught calibration is replaced only by a taught one, so until then the new one is a draft."""
        in_use = self._loop.pipeline.calibration
        replaces_taught = (in_use and in_use.taught) or self._store.holds_taught_calibration()
        if replaces_taught and not calibration.taught:
            self.draft = calibration
            self._pause_picking()
        else:
            self._adopt(calibration)

    def _adopt(self, calibration: Calibration) -> None:
        self._halt()
        solution = self.guide.solution if self.guide else None
        is_the_guides = solution and solution.calibration.camera is calibration.camera
        self._store.save_calibration(
            calibration, draw_report(solution) if solution and is_the_guides else None
        )
        self._loop.recalibrate(calibration)
        self._loop.detour = None
        self.draft = None
        self.unfinished = False
        self.target = None
        self._first_part = None
        self.origin = ""
        self.problem = ""
        self._basis = _fingerprint(calibration)
        self._save()

    def _start_teaching_afresh(self) -> None:
        self.teaching = Teaching()
        self.target = None
        self._basis = _fingerprint(self.calibration)
        self._save()

    def _pause_picking(self) -> None:
        """Hands are about to come under the head, so the machine is stopped and gets no more scenes."""
        self.unfinished = True
        self.target = None
        self._loop.detour = self._see
        self._halt()
        if self._basis != _fingerprint(self.calibration):
            self._start_teaching_afresh()
        self._save()

    def _halt(self) -> None:
        if self._loop.line:
            self._loop.line.halt()

    def _see(self, frame: Frame) -> None:
        guide = self.guide
        if not guide or self.draft:
            return
        views = guide.views
        guide.see(frame)
        if guide.views is not views:
            with self._lock:
                self._save()

    def _save(self) -> None:
        fields = {
            "version": VERSION,
            "focused": self.focused,
            "unfinished": self.unfinished,
            "guide": self.guide.to_fields() if self.guide else None,
            "draft": json.loads(self.draft.to_json()) if self.draft else None,
            "basis": self._basis,
            "touches": self.teaching.touches,
            "plane_from_board": self.teaching.plane_from_board.tolist(),
        }
        write_atomically(self._store.setup, json.dumps(fields).encode())

    def _restore(self) -> None:
        if not self._store.setup.exists():
            return
        try:
            self._take_fields(read_json(self._store.setup, MAX_FILE_BYTES))
        except (UserError, ValueError, TypeError, LookupError, AttributeError):
            self.problem = f"{self._store.setup} cannot be read, so an unfinished set-up starts afresh."

    def _take_fields(self, fields: Any) -> None:
        check_version(fields["version"], VERSION, "set-up file")
        guide = Guide.from_fields(fields["guide"]) if fields["guide"] else None
        draft = Calibration.from_fields(fields["draft"]) if fields["draft"] else None
        touches = [
            tuple(np.reshape(touch, 4).astype(float).tolist()) if touch else None
            for touch in fields["touches"]
        ]
        plane_from_board = np.reshape(fields["plane_from_board"], (2, 3)).astype(float)
        self.focused = bool(fields["focused"])
        self.unfinished = bool(fields["unfinished"] and (guide or draft))
        self.guide = guide
        self.draft = draft
        self._basis = _fingerprint(self.calibration)
        if fields["basis"] == self._basis and len(touches) == MARKS:
            self.teaching = Teaching(tuple(touches), plane_from_board)


def _fingerprint(calibration: Calibration | None) -> int | None:
    return calibration.fingerprint() if calibration else None
