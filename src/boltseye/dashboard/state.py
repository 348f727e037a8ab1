"""What the page shows, as JSON. It is worked out when a browser asks, and on that browser's thread."""

import base64
import threading
import time
from dataclasses import asdict
from typing import Any

import cv2
import numpy as np

from boltseye.live.controls import Controls
from boltseye.live.guide import Guide
from boltseye.live.loop import Sight
from boltseye.live.words import link_state
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.coverage import coverage
from boltseye.scene import Part

PICTURE_PX = 960
REST_S = 0.1  # between two pictures, however many browsers ask


class StateReader:
    def __init__(self, controls: Controls) -> None:
        self._controls = controls
        self._lock = threading.Lock()
        self._sight: Sight | None = None
        self._view: dict[str, Any] = {"number": 0}
        self._made_s = -REST_S

    def read(self, seen: int | None) -> dict[str, Any]:
        """`seen` is the number of the view that the browser already has."""
        controls, loop, view = self._controls, self._controls.loop, self._newest_view()
        calibration, guide = loop.pipeline.calibration, controls.guide
        return {
            "view": view if view["number"] not in (0, seen) else None,
            "frames_per_s": loop.frames_per_s,
            "misses": loop.misses,
            "notices": [*controls.notices, *([loop.miss.reason] if loop.miss else [])],
            "frame_of_reference": "pixels"
            if not calibration
            else "machine"
            if calibration.taught
            else "board",
            "link": _link(controls),
            "knobs": [asdict(knob) | {"value": controls.value_of(knob)} for knob in controls.knobs],
            "guide": _guide(guide) if guide else None,
            "watching": controls.watching,
            "photos": controls.store.photo_count,
            "folder": str(controls.store.folder),
            "has_doctor_report": controls.store.doctor_report.exists(),
        }

    def _newest_view(self) -> dict[str, Any]:
        with self._lock:
            loop = self._controls.loop
            if (
                (sight := loop.latest)
                and sight is not self._sight
                and time.monotonic() > self._made_s + REST_S
            ):
                self._view = {"number": self._view["number"] + 1} | _view(sight, loop.pipeline.calibration)
                self._sight, self._made_s = sight, time.monotonic()
            return self._view


def sharpness(image: np.ndarray) -> float:
    """Fine detail in the middle of the picture, as a share of its brightness. It peaks at best focus."""
    height, width = image.shape[:2]
    middle = image[height // 4 : height - height // 4, width // 4 : width - width // 4]
    grey = cv2.GaussianBlur(cv2.cvtColor(middle, cv2.COLOR_BGR2GRAY).astype(np.float32), (5, 5), 1)  # noise
    return 1000 * cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_32F))[1].item() / (cv2.mean(grey)[0] + 1)


def _view(sight: Sight, calibration: Calibration | None) -> dict[str, Any]:
    """The picture travels with its own parts, so that outlines never lag it."""
    image, scene = sight.frame.image, sight.scene
    size = [max(round(side * min(PICTURE_PX / max(image.shape), 1)), 1) for side in sight.frame.size]
    jpeg = cv2.imencode(".jpg", cv2.resize(image, size), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    in_mm = bool(scene and not scene.in_pixels)
    return {
        "picture": "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode(),
        "name": sight.frame.name,
        "size": sight.frame.size,
        "sharpness": sharpness(image),
        "parts": [_part(part) for part in scene.parts] if scene else [],
        "stage_ms": list(scene.stage_ms.items()) if scene else [],
        "field_mm": _field_mm(calibration) if calibration and in_mm else None,
    }


def _part(part: Part) -> dict[str, Any]:
    return part.record() | {"id": part.track_id, "pickable": part.pickable, "footprint_mm": part.footprint_mm}


def _field_mm(calibration: Calibration) -> list[list[float]]:
    """The picture's border on the plane."""
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * np.subtract(calibration.camera.image_size, 1)
    border_px = np.linspace(corners, np.roll(corners, -1, axis=0), 6, endpoint=False, axis=1).reshape(-1, 2)
    return calibration.to_machine(calibration.camera.to_plane(border_px)).round(1).tolist()


def _link(controls: Controls) -> dict[str, Any]:
    if not (session := controls.session):
        return {"state": link_state(None), "counters": [], "head_mm": None}
    status, counters = session.status, asdict(session.counters)
    if line := controls.loop.line:
        counters["lost_writes"] = line.port.lost_writes
    if status:
        counters |= {f"stm32_{name}": count for name, count in asdict(status.counters).items()}
    return {
        "state": link_state(session),
        "counters": list(counters.items()),
        "head_mm": [status.x_mm, status.y_mm, status.z_mm] if status else None,
    }


def _guide(guide: Guide) -> dict[str, Any]:
    current, solution = guide.current, guide.solution
    return {
        "hint": guide.hint,
        "trouble": guide.trouble,
        "views": len(guide.views),
        "steady": bool(guide.steady),
        "coverage": coverage(guide.views).tolist(),
        "corners_px": current.pixels.round(1).tolist() if current else [],
        "target": guide.advice.target,
        "solution": solution
        and {
            "views": len(solution.views),
            "rms_px": solution.rms_px,
            "height_mm": float(solution.calibration.camera.position_mm[2]),
            "error_mm": float(np.median(solution.error_mm)),
            "worst_mm": float(solution.error_mm.max()),
        },
    }
