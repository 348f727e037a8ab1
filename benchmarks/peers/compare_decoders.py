"""Compare our decoders with the upstream packages, on the folder that export_models.py wrote.

    python benchmarks/peers/compare_decoders.py FOLDER

Exits 1 unless both find the same boxes, of the same classes, within half a pixel.
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from boltseye.detection.network import OnnxNetwork
from boltseye.detection.outlines import axes_of, corners_of
from boltseye.detection.stock import StockDetector
from boltseye.images import read_image

MIN_SCORE, MAX_ERROR_PX = 0.25, 0.5


def compare(path: Path, upstream: dict, picture: np.ndarray) -> bool:
    ours = StockDetector(OnnxNetwork(path, threads=1)).detect(picture, MIN_SCORE, upstream["max_overlap"])
    corners = np.array(upstream["corners"])
    if corners.ndim == 3:
        # Either may start from any corner.
        apart = np.linalg.norm(corners[:, None, :, None] - corners_of(ours.outlines)[:, None], axis=-1)
        errors_px = apart.min(axis=-1).max(axis=-1)
        low, high = (np.clip(side, 0, picture.shape[1::-1]) for side in (corners.min(1), corners.max(1)))
    else:
        own = np.hstack([ours.boxes[:, :2], ours.boxes[:, :2] + ours.boxes[:, 2:]])
        errors_px, low, high = np.abs(corners[:, None] - own).max(axis=-1), corners[:, :2], corners[:, 2:]
    seen = np.flatnonzero((high > low).all(axis=1))  # we drop boxes that lie wholly in the padding
    other_class = np.array(upstream["classes"])[:, None] != ours.kind_probabilities.argmax(axis=1)
    rows, columns = linear_sum_assignment((errors_px + 1000 * other_class)[seen])
    rows = seen[rows]
    worst_px = max(
        errors_px[rows, columns].max(), keypoint_error_px(upstream, rows, ours.headings_deg[columns], picture)
    )
    score_error = np.abs(np.array(upstream["scores"])[rows] - ours.scores[columns]).max()
    print(f"| {path.stem} | {len(seen)} | {len(ours)} | {worst_px:.4f} | {score_error:.0e} |")
    same = len(seen) == len(ours) and not other_class[rows, columns].any()
    return bool(same and worst_px <= MAX_ERROR_PX and score_error < 1e-3)


def keypoint_error_px(
    upstream: dict, rows: np.ndarray, headings_deg: np.ndarray, picture: np.ndarray
) -> float:
    """How far our heading, drawn from their first keypoint, ends from their second."""
    if not upstream.get("keypoints"):
        return 0.0
    points = np.array(upstream["keypoints"])[rows]
    if not np.array_equal((points[..., 2] >= 0.5).all(axis=1), np.isfinite(headings_deg)):
        return np.inf
    inside = ((points[..., :2] > 0) & (points[..., :2] < picture.shape[1::-1])).all(axis=(1, 2))  # they clip
    axes_px = points[:, 1, :2] - points[:, 0, :2]
    drawn_px = axes_of(headings_deg)[:, 0] * np.linalg.norm(axes_px, axis=1, keepdims=True)
    return np.linalg.norm(drawn_px - axes_px, axis=1)[inside & np.isfinite(headings_deg)].max()


def main(folder: Path) -> bool:
    picture = read_image(folder / "picture.png")
    print("| Model | Their boxes | Ours | Worst error, px | Worst score error |\n|---|---|---|---|---|")
    results = json.loads((folder / "upstream.json").read_text(encoding="utf-8"))
    agreed = [compare(folder / name, upstream, picture) for upstream in results for name in upstream["files"]]
    return all(agreed)


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1])))
