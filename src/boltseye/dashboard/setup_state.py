"""The set-up path as the page shows it."""

from dataclasses import asdict
from typing import Any

import numpy as np

from boltseye.live.check import MAX_CHECK_MISS_MM
from boltseye.live.guide import Guide
from boltseye.live.language import translate
from boltseye.live.setup_path import SetupPath
from boltseye.live.teaching import Teaching
from boltseye.live.words import sentence
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.coverage import coverage
from boltseye.metrology.flatness import tilt_deg
from boltseye.metrology.solver import Solution


def describe_setup(setup: SetupPath, language: str) -> dict[str, Any]:
    calibration = setup.calibration
    guide = setup.guide
    target = setup.target
    collecting = setup.under_way and not setup.draft
    return {
        "step": setup.step,
        "interrupted": setup.unfinished and not setup.under_way,
        "is_draft": setup.draft is not None,
        "board": _board(guide, calibration),
        "kept_views": len(guide.views) if guide else 0,
        "guide": _guide(guide, language) if guide and collecting else None,
        "calibration": _calibration(calibration) if calibration else None,
        "marks": _marks(setup.teaching, calibration) if calibration else [],
        "target": asdict(target) if target else None,
        "max_check_miss_mm": MAX_CHECK_MISS_MM,
    }


def _board(guide: Guide | None, calibration: Calibration | None) -> dict[str, Any] | None:
    """The last that was used, for the form."""
    source = guide or calibration
    if not source or not source.board:
        return None
    return asdict(source.board) | {"thickness_mm": source.thickness_mm}


def _guide(guide: Guide, language: str) -> dict[str, Any]:
    current = guide.current
    solution = guide.solution
    return {
        "hint": translate(guide.hint, language),
        "trouble": translate(sentence(guide.trouble), language) if guide.trouble else "",
        "views": len(guide.views),
        "steady": bool(guide.steady),
        "flat": guide.flat,
        "coverage": coverage(guide.views).tolist(),
        "corners_px": (current.pixels + 0.5).round(1).tolist() if current else [],
        "target": guide.advice.target,
        "solution": _solution(solution) if solution else None,
    }


def _solution(solution: Solution) -> dict[str, Any]:
    camera = solution.calibration.camera
    error_mm = solution.error_mm[solution.covered]
    return {
        "rms_px": solution.rms_px,
        "height_mm": float(camera.position_mm[2]),
        "tilt_deg": tilt_deg(camera),
        "error_mm": float(np.median(error_mm)),
        "worst_mm": float(error_mm.max()),
    }


def _calibration(calibration: Calibration) -> dict[str, Any]:
    sheet = calibration.sheet
    return {
        "from_sheet": bool(sheet and sheet.only_reference),
        "watches_sheet": sheet is not None,
        "height_mm": float(calibration.camera.position_mm[2]),
        "sigma_mm": calibration.plane_sigma_mm,
        "taught": calibration.taught,
        "mirrored": calibration.mirrored,
        "check_miss_mm": calibration.check_miss_mm,
    }


def _marks(teaching: Teaching, calibration: Calibration) -> list[dict[str, Any]]:
    marks_px = calibration.camera.project(teaching.marks_mm(calibration)) + 0.5
    marks = []
    for pixel, touch in zip(marks_px.round(1).tolist(), teaching.touches, strict=False):
        mark = {"pixel": pixel, "machine_mm": touch[2:] if touch else None, "miss_mm": None}
        if touch and calibration.taught:
            mark["miss_mm"] = float(np.linalg.norm(calibration.to_machine(touch[:2]) - touch[2:]))
        marks.append(mark)
    return marks
