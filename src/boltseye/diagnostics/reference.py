"""A picture with known parts, for checking an installation. scripts/reference_picture.py draws it."""

from pathlib import Path
from typing import NamedTuple

from boltseye.metrology.camera import Camera


class Truth(NamedTuple):
    kind: str
    size: str
    length_mm: float | None
    x_mm: float
    y_mm: float
    heading_deg: float


PICTURE = Path(__file__).with_name("reference.jpg")
CAMERA = Camera.looking_at((1280, 720), 1100, 160, (95, 55), tilt_deg=6, tilt_towards_deg=60, roll_deg=2)
PARTS = (
    Truth("socket_cap_screw", "M5", 20, 32, 82, 205),
    Truth("socket_cap_screw", "M4", 12, 112, 22, 160),
    Truth("hex_bolt", "M6", 25, 104, 62, 30),
    Truth("pan_head_screw", "M4", 16, 30, 26, 50),
    Truth("countersunk_screw", "M5", 20, 160, 30, 290),
    Truth("hex_nut", "M6", None, 72, 88, 15),
    Truth("hex_nut", "M4", None, 134, 42, 40),
    Truth("lock_nut", "M6", None, 76, 28, 5),
    Truth("square_nut", "M5", None, 164, 64, 20),
    Truth("flat_washer", "M6", None, 140, 88, 0),
    Truth("flat_washer", "M4", None, 24, 56, 0),
    Truth("spring_washer", "M6", None, 60, 56, 70),
)
