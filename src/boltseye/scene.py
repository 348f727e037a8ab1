"""What the pipeline reports: parts, and the scene that holds them."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from boltseye.metrology.calibration import Calibration
from boltseye.parts.kinds import Kind
from boltseye.parts.sizes import format_size


@dataclass(frozen=True)
class Part:
    """One part in one picture. What is unknown, or does not exist, is None.

    Pixels count from the picture's top-left corner. Headings are counter-clockwise, in [0, period).
    """

    kind: Kind
    score: float
    box: tuple[float, float, float, float]  # upright: x, y, width, height
    outline: tuple[float, float, float, float, float]  # oriented: centre x, y, length, width, angle_deg
    image_heading_deg: float | None = None
    whole: bool = True  # False when the picture's edge cuts it
    label: str | None = field(default=None, kw_only=True)  # the user's own name for it

    # With a calibration: in the machine's frame if one was taught, else the plane's.
    x_mm: float | None = None
    y_mm: float | None = None
    heading_deg: float | None = None
    position_sigma_mm: float | None = None  # one standard deviation, along each axis
    heading_sigma_deg: float | None = None
    size: str | None = None  # "M3"
    length_mm: float | None = None  # nominal, as sold
    measured_diameter_mm: float | None = None  # a screw's shank; the bore of a nut or washer
    measured_width_mm: float | None = None  # the head, or the outside; across flats where there are flats
    measured_length_mm: float | None = None  # a screw's, counted as it is sold
    measured_pitch_mm: float | None = None  # a screw's, where the picture shows its thread
    height_mm: float | None = None  # of the middle of its axis above the plane
    footprint_mm: tuple[float, float] | None = None  # what it covers: along the heading, and across
    low: bool = field(default=False, kw_only=True)  # it is not tall, even if its height is not known
    clear: bool | None = field(default=None, kw_only=True)  # bare surface all round it, for a gripper

    # In a stream.
    track_id: int | None = None
    velocity: tuple[float, float] | None = None  # mm/s; px/s in a scene that is in pixels
    pickable: bool = False
    occluded: bool = field(default=False, kw_only=True)  # something large is over it, or right beside it
    obstacle: bool = field(default=False, kw_only=True)  # it may be tall, so a machine must go round it

    @property
    def family(self) -> str | None:
        """Whether it is a "screw", a "nut" or a "washer". None for a user's class that is none of them."""
        return self.kind.family

    def __repr__(self) -> str:
        """In brief. `record` has the rest."""
        track = "" if self.track_id is None else f"#{self.track_id}"
        label = repr(self.label) if self.label else ""
        names = track, label, self.kind.name, format_size(self.size, self.length_mm)
        place = f"({self.outline[0]:.0f}, {self.outline[1]:.0f}) px"
        heading_deg = self.image_heading_deg
        if self.x_mm is not None and self.y_mm is not None:
            place = f"({self.x_mm:.2f}, {self.y_mm:.2f}) mm"
            heading_deg = self.heading_deg
        heading = "" if heading_deg is None else f", {heading_deg:.1f} deg"
        return f"<{' '.join(filter(None, names))} at {place}{heading}, score {self.score:.2f}>"

    def changed(self, **fields: Any) -> "Part":
        """As `dataclasses.replace`, but ten times as fast: on a belt, every part changes in every frame."""
        part = object.__new__(Part)
        object.__setattr__(part, "__dict__", vars(self) | fields)
        return part

    def moved(self, new_from_old: np.ndarray) -> "Part":
        """The part after its picture is scaled, mirrored or given quarter turns, by a (2, 3) matrix."""
        (xx, xy, shift_x), (yx, yy, shift_y) = new_from_old.tolist()

        def new_point(x: float, y: float) -> tuple[float, float]:
            return xx * x + xy * y + shift_x, yx * x + yy * y + shift_y

        def turned_deg(angle_deg: float) -> float:
            right = math.cos(math.radians(angle_deg))
            down = -math.sin(math.radians(angle_deg))
            return math.degrees(math.atan2(-(yx * right + yy * down), xx * right + xy * down))

        x, y, width, height = self.box
        x1, y1 = new_point(x, y)
        x2, y2 = new_point(x + width, y + height)
        box = (min(x1, x2), min(y1, y2), abs(x2 - x1), abs(y2 - y1))
        zoom = math.hypot(xx, xy)
        angle_deg = turned_deg(self.outline[4]) % 360
        outline = (*new_point(*self.outline[:2]), self.outline[2] * zoom, self.outline[3] * zoom, angle_deg)
        heading_deg = self.image_heading_deg
        if heading_deg is not None:
            heading_deg = turned_deg(heading_deg) % (self.kind.period_deg or 360)
        return self.changed(box=box, outline=outline, image_heading_deg=heading_deg)

    def unmeasured(self) -> "Part":
        """The part without all that a calibration gave it."""
        in_pixels = Part(self.kind, self.score, self.box, self.outline, self.image_heading_deg, self.whole)
        return in_pixels.changed(label=self.label, track_id=self.track_id, occluded=self.occluded)

    def record(self) -> dict[str, Any]:
        """The part as `boltseye detect --json` prints it."""
        period_deg = self.kind.period_deg or 360

        def rounded(value: float | None, digits: int = 3) -> float | None:
            return None if value is None else round(value, digits)

        def heading(value_deg: float | None) -> float | None:
            return None if value_deg is None else round(value_deg, 2) % period_deg

        record = {
            "kind": self.kind.name,
            "family": self.family,
            "label": self.label,
            "score": rounded(self.score),
            "box": [round(value, 1) for value in self.box],
            "image_heading_deg": heading(self.image_heading_deg),
            "x_mm": rounded(self.x_mm),
            "y_mm": rounded(self.y_mm),
            "heading_deg": heading(self.heading_deg),
            "size": self.size,
            "length_mm": self.length_mm,
            "position_sigma_mm": rounded(self.position_sigma_mm),
            "heading_sigma_deg": rounded(self.heading_sigma_deg, 2),
            "measured_diameter_mm": rounded(self.measured_diameter_mm, 2),
            "measured_width_mm": rounded(self.measured_width_mm, 2),
            "measured_length_mm": rounded(self.measured_length_mm, 2),
            "measured_pitch_mm": rounded(self.measured_pitch_mm),
            "height_mm": rounded(self.height_mm, 2),
            "outline": [round(value, 1) for value in self.outline],
            "whole": self.whole,
            "clear": self.clear,
        }
        if self.track_id is None:
            return record
        return record | {"track_id": self.track_id, "velocity": self.velocity, "pickable": self.pickable}


class CoordinateFrame(StrEnum):
    """What positions are measured from. A machine moves only on positions in its own frame."""

    PIXELS = "pixels"  # there is no calibration
    BOARD = "board"  # millimetres from the calibration board's corner
    MACHINE = "machine"  # millimetres along the machine's axes, as `boltseye teach` found them

    @classmethod
    def of(cls, calibration: Calibration | None) -> "CoordinateFrame":
        if calibration is None:
            return cls.PIXELS
        return cls.MACHINE if calibration.taught else cls.BOARD

    @property
    def unit(self) -> str:
        return "px" if self is CoordinateFrame.PIXELS else "mm"

    def position_of(self, part: Part) -> tuple[float, float] | None:
        """The part's x and y, in this frame's unit. None if it was not measured."""
        if self is CoordinateFrame.PIXELS:
            return part.outline[0], part.outline[1]
        if part.x_mm is None or part.y_mm is None:
            return None
        return part.x_mm, part.y_mm

    def heading_deg_of(self, part: Part) -> float | None:
        return part.image_heading_deg if self is CoordinateFrame.PIXELS else part.heading_deg


class Pause(StrEnum):
    """Why nothing in a scene may be picked. The order gives the numbers on the wire: add at the end only."""

    STOPPED = "stopped"
    RECORDED = "recorded"
    FROZEN = "frozen"
    OBSTRUCTED = "obstructed"
    CAMERA_MOVED = "camera_moved"
    OUT_OF_FOCUS = "out_of_focus"
    WRONG_SCALE = "wrong_scale"
    BELT_CHANGING = "belt_changing"

    @property
    def advice(self) -> str:
        """What happened, and how to go on."""
        return _ADVICE[self]


_ADVICE = {
    Pause.STOPPED: (
        "The machine must stop: something large has stayed in view, or a belt needs the sensor's delay."
    ),
    Pause.RECORDED: "These pictures come from a file. A machine picks only on a live camera.",
    Pause.FROZEN: "The camera repeats one picture. Check its cable, or start the program again.",
    Pause.OBSTRUCTED: (
        "Something large is over the tray. Take it away. A gantry must differ from the tray in colour."
    ),
    Pause.CAMERA_MOVED: (
        "The camera has moved. Put it back, or calibrate again. If only the tray moved, check two parts."
    ),
    Pause.OUT_OF_FOCUS: "The picture has lost its focus. Focus the lens, then calibrate again.",
    Pause.WRONG_SCALE: "All sizes are off by one factor, so the camera has moved. Calibrate again.",
    Pause.BELT_CHANGING: "The belt is changing its speed. Picking goes on when it is steady.",
}


@dataclass(frozen=True)
class Scene:
    """The tracked parts at one moment."""

    time_s: float  # when the frame was exposed, on the caller's monotonic clock
    parts: tuple[Part, ...]
    frame: CoordinateFrame
    stage_ms: dict[str, float] = field(default_factory=dict, compare=False)
    pause: Pause | None = None  # why none of its parts may be picked
    belt_velocity: tuple[float, float] | None = None  # of the surface that the parts lie on, if it is known
    obstructed: bool = False  # something large is over the tray, even if `pause` names a graver cause
    on_belt: bool = False  # the surface has been seen to run, though it may stand now

    @property
    def machine_pause(self) -> Pause | None:
        """The one that a machine is told: for it, a hand matters more than a fault of the camera."""
        is_cameras = self.pause in (Pause.CAMERA_MOVED, Pause.OUT_OF_FOCUS, Pause.WRONG_SCALE)
        return Pause.OBSTRUCTED if self.obstructed and is_cameras else self.pause

    @property
    def in_pixels(self) -> bool:
        return self.frame is CoordinateFrame.PIXELS
