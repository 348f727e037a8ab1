"""A true-to-scale PDF page, drawn in millimetres."""

from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline

from boltseye.errors import UserError
from boltseye.files import mark_of, write_output
from boltseye.parts.sizes import MM_PER_INCH

Point = tuple[float, float]


class PdfPage:
    """X runs right and Y up."""

    def __init__(self, size_mm: np.ndarray, centre_mm: np.ndarray) -> None:
        left, bottom = centre_mm - size_mm / 2
        right, top = centre_mm + size_mm / 2
        self._figure = Figure(figsize=tuple(size_mm / MM_PER_INCH))
        self._axes = self._figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
        self._axes.set_axis_off()

    def fill(self, squares_mm: list[tuple[float, float, float]]) -> None:
        """Black squares, each as (left, top, side)."""
        unit = np.array([(0, 0), (1, 0), (1, -1), (0, -1)])
        polygons = np.array([(x, y) + side * unit for x, y, side in squares_mm])
        # One path, so that no viewer or printer leaves hairlines between a marker's cells.
        outline = Outline.make_compound_path_from_polys(polygons)
        self._axes.add_artist(PathPatch(outline, facecolor="k", linewidth=0))

    def write(self, at_mm: Point, text: str, size_pt: float = 8, align: str = "center") -> None:
        self._axes.text(*at_mm, text, size=size_pt, color="k", ha=align)

    def ruler(self, start_mm: Point, along: Point, outwards: Point, length_mm: int) -> None:
        for mark in range(length_mm + 1):
            foot_mm = np.add(start_mm, np.multiply(along, mark))
            tick_mm = np.multiply(outwards, 3 if mark % 10 == 0 else 2.2 if mark % 5 == 0 else 1.4)
            self._axes.plot(*np.transpose([foot_mm, foot_mm + tick_mm]), color="k", linewidth=0.35)
            if mark % 10 == 0:
                x_mm, y_mm = foot_mm + 2 * tick_mm
                self._axes.text(x_mm, y_mm, str(mark), size=7, color="k", ha="center", va="center")

    def save(self, path: Path, command: str) -> None:
        """It replaces only a page by the same command."""
        if path.suffix.lower() != ".pdf":
            raise UserError(f"{path}: the name must end in .pdf")
        mark = mark_of(command)
        pdf = BytesIO()
        whole_page = self._figure.bbox_inches  # a matplotlibrc may ask to crop
        self._figure.savefig(pdf, format="pdf", bbox_inches=whole_page, metadata={"Creator": mark.decode()})
        write_output(path, pdf.getvalue(), mark)
