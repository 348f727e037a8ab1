"""Poses as simpler methods would give them, for an error budget. Kinds and sizes stay as they were found."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from boltseye.detection.outlines import axes_of
from boltseye.errors import UserError
from boltseye.metrology.camera import Camera
from boltseye.pipeline import Pipeline
from boltseye.scene import Part


def simpler_poses(
    pipeline: Pipeline, image: np.ndarray, parts: Sequence[Part], lens: bool, height: bool, second_look: bool
) -> tuple[Part, ...]:
    """Without `lens`, one homography maps pixels to the plane; without `height`, parts lie in the plane;
    without `second_look`, the detector's boxes and headings are used as they come."""
    calibration = pipeline.calibration
    if not calibration:
        raise UserError("lens_model, height_correction and second_look need a calibration")
    if not parts:
        return ()
    middles_px = np.array([part.outline[:2] for part in parts])
    headings_deg = np.array([part.image_heading_deg for part in parts], float)
    if not second_look:
        rough = pipeline.detector.search(image, parts[-1].score / 2, pipeline.settings.max_overlap)
        rows = KDTree(rough.outlines[:, :2]).query(middles_px)[1]
        middles_px = rough.outlines[rows, :2]
        headings_deg = rough.headings_deg[rows]

    camera = calibration.camera
    pixels = np.stack([middles_px, middles_px + axes_of(np.nan_to_num(headings_deg))[:, 0]]) - 0.5
    middles_mm, ahead_mm = camera.to_plane(pixels) if lens else through_homography(camera, pixels)
    turns_deg = calibration.heading_to_machine(np.degrees(np.arctan2(*(ahead_mm - middles_mm).T[::-1])))
    if height:
        shares = np.array([part.height_mm or 0 for part in parts]) / camera.position_mm[2]
        middles_mm += (camera.position_mm[:2] - middles_mm) * shares[:, None]
    periods_deg = np.array([part.kind.period_deg for part in parts], float)
    turns_deg = np.where(np.isnan(headings_deg), np.nan, turns_deg % periods_deg)
    poses = np.column_stack([calibration.to_machine(middles_mm), turns_deg]).tolist()
    return tuple(
        replace(part, x_mm=x_mm, y_mm=y_mm, heading_deg=None if np.isnan(turn_deg) else turn_deg)
        for part, (x_mm, y_mm, turn_deg) in zip(parts, poses, strict=True)
    )


def through_homography(camera: Camera, pixels: np.ndarray) -> np.ndarray:
    """The best that one can do: it is fitted to exact points all over the picture."""
    grid_px = np.mgrid[0:1:16j, 0:1:9j].reshape(2, -1).T * camera.image_size
    plane_from_image = cv2.findHomography(grid_px, camera.to_plane(grid_px))[0]
    return cv2.perspectiveTransform(pixels, plane_from_image)
