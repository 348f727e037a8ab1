"""Pictures of a calibration: coverage over a live frame, and the report of a finished one."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.ndimage import zoom

from boltseye.images import as_bgr
from boltseye.metrology.coverage import Advice, coverage
from boltseye.metrology.solver import PART_HEIGHT_MM, Solution
from boltseye.metrology.views import View

PANEL_PX = 640
MARGIN_PX = 20
LINE_PX = 26
INK = (40, 40, 40)
PAPER = (255, 255, 255)
SEEN = (90, 190, 60)
UNSEEN = (90, 90, 235)
ACCENT = (200, 110, 20)
UNCOVERED = (190, 190, 190)
DRAWN_MISS_PX = 8  # about so long is a usual miss drawn
LEAST_MISS_PX = 0.01
COLOUR_RANGE_MM = (0.003, 1)


def draw_coverage(
    image: np.ndarray, views: Sequence[View], current: View | None = None, advice: Advice | None = None
) -> np.ndarray:
    """A copy of the frame, green where `views` have been, with the current corners and the next target."""
    size = image.shape[1], image.shape[0]
    picture = cv2.addWeighted(as_bgr(image), 0.75, _cells(views, size), 0.25, 0)
    unit_px = max(2, max(size) // 320)
    if current is not None:
        for pixel in current.pixels * size / current.image_size:
            cv2.circle(picture, _point(pixel), unit_px, (0, 220, 255), -1, cv2.LINE_AA)
    if advice is not None and advice.target is not None:
        cv2.circle(
            picture, _point(np.multiply(advice.target, size)), 16 * unit_px, PAPER, unit_px, cv2.LINE_AA
        )
    return picture


def draw_report(solution: Solution) -> np.ndarray:
    """Coverage with residuals, beside the expected error, above the figures."""
    image_size = solution.calibration.camera.image_size
    scale = PANEL_PX / max(image_size)
    width, height = _point(np.multiply(image_size, scale))
    residuals, magnified = _residual_panel(solution, (width, height), scale)
    panels = {
        f"Corners seen (red: none); their misses, {magnified:g} times longer": residuals,
        f"Expected error in mm, {PART_HEIGHT_MM:g} mm above the plane (grey: no millimetres)": _error_panel(
            solution, (width, height)
        ),
    }
    lines = solution.summary()
    top = MARGIN_PX + LINE_PX
    page_shape = top + height + LINE_PX * len(lines) + 2 * MARGIN_PX, 2 * PANEL_PX + 3 * MARGIN_PX, 3
    page = np.full(page_shape, PAPER, np.uint8)
    for index, (title, panel) in enumerate(panels.items()):
        left = MARGIN_PX + index * (PANEL_PX + MARGIN_PX)
        _write(page, title, (left, top - 10))
        page[top : top + height, left : left + width] = panel
    for index, line in enumerate(lines, 1):
        _write(page, line, (MARGIN_PX, top + height + 10 + index * LINE_PX))
    return page


def _cells(views: Sequence[View], size: tuple[int, int]) -> np.ndarray:
    colours = np.where(coverage(views)[..., None] > 0, SEEN, UNSEEN).astype(np.uint8)
    return cv2.resize(colours, size, interpolation=cv2.INTER_NEAREST)


def _residual_panel(solution: Solution, size: tuple[int, int], scale: float) -> tuple[np.ndarray, float]:
    panel = cv2.convertScaleAbs(_cells(solution.views, size), alpha=0.25, beta=190)
    usual_px = max(solution.rms_px, LEAST_MISS_PX)
    magnified = float(f"{DRAWN_MISS_PX / scale / usual_px:.1g}")
    for view, residuals_px in zip(solution.views, solution.fit.residuals_px, strict=True):
        colour = ACCENT if view is solution.views[0] else INK
        for start, end in zip(
            view.pixels * scale, (view.pixels + magnified * residuals_px) * scale, strict=True
        ):
            cv2.line(panel, _point(start), _point(end), colour, 1, cv2.LINE_AA)
            cv2.circle(panel, _point(start), 1, colour, -1, cv2.LINE_AA)
    return panel, magnified


def _error_panel(solution: Solution, size: tuple[int, int]) -> np.ndarray:
    """Colours mean the same in every report: violet at 0.003 mm, yellow at 1 mm."""
    error_mm = np.exp(
        zoom(np.log(solution.error_mm), np.divide(size[::-1], solution.error_mm.shape), order=1)
    )
    shade = np.interp(np.log(error_mm), np.log(COLOUR_RANGE_MM), [0, 255]).astype(np.uint8)
    panel = cv2.applyColorMap(shade, cv2.COLORMAP_VIRIDIS)
    covered = np.full(size[::-1], 1, np.uint8)
    if solution.calibration.covered_px is not None:
        outline_px = (
            solution.calibration.covered_px * size / np.subtract(solution.calibration.camera.image_size, 1)
        )
        covered = cv2.fillConvexPoly(0 * covered, np.rint(outline_px).astype(np.int32), 1)
    panel[covered == 0] = UNCOVERED
    for y in np.linspace(20, size[1] - 16, 5).astype(int):
        for x in np.linspace(32, size[0] - 32, 7).astype(int):
            if not covered[y, x]:
                continue
            label = f"{max(error_mm[y, x], 0.001):.3f}"[:5]
            _write(panel, label, (x - 24, y + 5), INK if shade[y, x] > 160 else PAPER)
    return panel


def _write(picture: np.ndarray, text: str, at: tuple[int, int], colour: tuple[int, ...] = INK) -> None:
    cv2.putText(picture, text, _point(np.array(at)), cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA)


def _point(pixel: np.ndarray) -> tuple[int, int]:
    return round(float(pixel[0])), round(float(pixel[1]))
