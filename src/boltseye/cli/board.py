"""`boltseye board`: the calibration board as a true-to-scale PDF."""

from io import BytesIO
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline

from boltseye.cli import board_options as options
from boltseye.errors import UserError
from boltseye.files import mark_of, write_output
from boltseye.metrology.board import Board

PAPERS_MM = {"A4": (297, 210), "A3": (420, 297), "A2": (594, 420), "A1": (841, 594), "A0": (1189, 841)}
BORDER_MM = (44, 64)  # across and down, both sides together: the rulers, the words and the printer's margin
RULER_MM = 100
MM_PER_INCH = 25.4
MARK = mark_of("board")


def command(
    output: Annotated[Path, typer.Option("--output", "-o", help="The PDF to write.")] = Path("board.pdf"),
    squares: options.Squares = options.DEFAULT_SQUARES,
    square_mm: options.SquareMm = options.DEFAULT.square_mm,
    marker_mm: options.MarkerMm = None,
    dictionary: options.Dictionary = options.DEFAULT.dictionary,
    chessboard: options.Chessboard = False,
) -> None:
    """Write the calibration board as a PDF, with rulers to check the printer."""
    board = options.board_from(squares, square_mm, marker_mm, dictionary, chessboard)
    if output.suffix.lower() != ".pdf":
        raise UserError(f"{output}: the name must end in .pdf")
    paper, page_mm = _smallest_paper(board)
    write_output(output, _pdf(board, page_mm), MARK)
    print(f"wrote {output}: {board}")
    print(f"Print it on {paper} at actual size (100%), check both rulers, and glue it to something flat.")


def _smallest_paper(board: Board) -> tuple[str, np.ndarray]:
    needed_mm = board.size_mm + BORDER_MM
    for paper, landscape_mm in PAPERS_MM.items():
        for page_mm in (landscape_mm[::-1], landscape_mm):
            if (needed_mm <= page_mm).all():
                return paper, np.array(page_mm)
    raise UserError(f"this board does not fit on A0 paper ({board})")


def _pdf(board: Board, page_mm: np.ndarray) -> bytes:
    """The page is drawn in the board's frame, in millimetres."""
    width_mm, height_mm = board.size_mm
    left, bottom = (board.size_mm - page_mm) / 2
    figure = Figure(figsize=tuple(page_mm / MM_PER_INCH))
    page = figure.add_axes((0, 0, 1, 1), xlim=(left, left + page_mm[0]), ylim=(bottom, bottom + page_mm[1]))
    page.set_axis_off()

    # One path, so that no viewer or printer leaves hairlines between a marker's cells.
    unit = np.array([(0, 0), (1, 0), (1, -1), (0, -1)])
    patches = np.array([(x, y) + side * unit for x, y, side in board.black_patches_mm()])
    page.add_artist(PathPatch(Outline.make_compound_path_from_polys(patches), facecolor="k", linewidth=0))

    _ruler(page, start_mm=(0, -8), along=(1, 0), outwards=(0, -1))
    _ruler(page, start_mm=(-8, 0), along=(0, 1), outwards=(-1, 0))
    page.text(0, -21, "The origin is the pattern's bottom-left corner. X runs right, Y up.", size=8)
    top_mm = max(height_mm, RULER_MM)
    page.text(width_mm / 2, top_mm + 16, str(board), size=10, ha="center")
    check = f"Print at actual size. Each ruler must measure {RULER_MM} mm."
    page.text(width_mm / 2, top_mm + 10, check, size=8, ha="center")

    pdf = BytesIO()
    whole_page = figure.bbox_inches  # a matplotlibrc may ask to crop
    figure.savefig(pdf, format="pdf", bbox_inches=whole_page, metadata={"Creator": MARK.decode()})
    return pdf.getvalue()


def _ruler(page: Axes, start_mm: tuple[int, int], along: tuple[int, int], outwards: tuple[int, int]) -> None:
    """Printers scale differently along and across the feed, so there is one for each."""
    for mark in range(RULER_MM + 1):
        foot_mm = np.add(start_mm, np.multiply(along, mark))
        tick_mm = np.multiply(outwards, 3 if mark % 10 == 0 else 2.2 if mark % 5 == 0 else 1.4)
        page.plot(*np.transpose([foot_mm, foot_mm + tick_mm]), color="k", linewidth=0.35)
        if mark % 10 == 0:
            x_mm, y_mm = foot_mm + 2 * tick_mm
            page.text(x_mm, y_mm, str(mark), size=7, ha="center", va="center")
