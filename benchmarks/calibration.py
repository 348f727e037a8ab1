"""The figures of docs/calibration.md: python benchmarks/calibration.py"""

import json
import sys
from pathlib import Path

import numpy as np

from boltseye.images import find_images, read_image
from boltseye.metrology.board import Board
from boltseye.metrology.camera import Camera
from boltseye.metrology.solver import solve
from boltseye.metrology.views import find_board

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
sys.path.append(str(ROOT / "tests"))

from metrology.board_photos import bowed, exact_views, frame_errors_mm, mounted  # noqa: E402

TRUTH = mounted("wide")
SEEDS = range(10)


def from_photos(folder, plane, board):
    views = [find_board(read_image(path), board) for path in find_images([folder]) if path != plane]
    return solve(views, find_board(read_image(plane), board))


def show(name, solutions, truth):
    real_mm = np.array([frame_errors_mm(each.calibration.camera, truth) for each in solutions])
    stated_mm = np.array([each.error_mm for each in solutions])
    figures = (f"{np.median(mm):.3f} | {np.median(mm.max(axis=(1, 2))):.3f}" for mm in (real_mm, stated_mm))
    print(f"| {name} | {' | '.join(figures)} |")


def main():
    print("| Case | Median error (mm) | Worst error (mm) | Stated median (mm) | Stated worst (mm) |")
    for name, settings in {
        "Photos reach the corners": {},
        "Photos stay near the middle": {"reach": 0.3},
        "Board bowed by 0.3 mm": {"fault": bowed(0.3)},
        "Printed 0.5% too small": {"fault": lambda points_mm: points_mm * 0.995},
        "1 mm of thickness left out": {"fault": lambda points_mm: np.add(points_mm, (0, 0, 1))},
    }.items():
        show(name, [solve(*exact_views(TRUTH, seed, **settings)) for seed in SEEDS], TRUTH)
    if not SHARED.exists():
        return
    known = json.loads((SHARED / "rig/camera.json").read_text(encoding="utf-8"))
    names = "camera_matrix", "distortion", "rotation", "translation_mm"
    rig = Camera(tuple(known["image_size"]), *(np.array(known[name]) for name in names))
    show("Path-traced rig", [from_photos(SHARED / "rig/board", SHARED / "rig/plane.jpg", Board())], rig)
    for plane, board in {
        SHARED / "calibration/chessboard/left01.jpg": Board(10, 7, 25, dictionary=None),
        SHARED / "calibration/charuco/img_00.jpg": Board(5, 7, 40, 20, "DICT_6X6_250"),
    }.items():
        print("", board, *from_photos(plane.parent, plane, board).summary(), sep="\n")


if __name__ == "__main__":
    main()
