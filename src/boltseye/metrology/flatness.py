"""Whether a board lay flat. One view cannot tell a tilted board from a tilted camera, but two can."""

import cv2
import numpy as np

from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.metrology.views import View

MIN_TURN_DEG = 30  # a board that leans on something can slide within its own plane, but it cannot turn
MAX_GAP_SHARE = 0.003  # of the lens's height


def tilt_deg(camera: Camera) -> float:
    """The angle between the lens's axis and the plane's normal."""
    return float(np.degrees(np.arccos(np.clip(-camera.rotation[2, 2], -1, 1))))


def confirms_plane(view: View, calibration: Calibration) -> bool:
    """Whether this view shows the board lying on the calibration's plane, and turned another way."""
    camera = calibration.camera
    _, turn, shift_mm = cv2.solvePnP(view.points_mm, view.pixels, camera.matrix, camera.distortion)
    plane_from_board = camera.rotation.T @ cv2.Rodrigues(turn)[0]
    origin_mm = camera.rotation.T @ (shift_mm.ravel() - camera.translation_mm)
    heights_mm = view.points_mm @ plane_from_board[2] + origin_mm[2]
    gap_mm = np.abs(heights_mm - (calibration.thickness_mm or 0)).max()
    turned = plane_from_board[0, 0] < np.cos(np.radians(MIN_TURN_DEG))
    return bool(turned and gap_mm < MAX_GAP_SHARE * camera.position_mm[2])
