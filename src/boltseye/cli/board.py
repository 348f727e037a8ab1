"""`boltseye board`: the calibration board as a true-to-scale PDF."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from boltseye.cli import board_options as options
from boltseye.cli.printing import PdfPage
from boltseye.errors import UserError
from boltseye.metrology.board import Board

PAPERS_MM = {"A4": (297, 210), "A3": (420, 297), "A2": (594, 420), "A1": (841, 594), "A0": (1189, 841)}
BORDER_MM = (44, 64)  # across and down, both sides together: the rulers, the words and the printer's margin
RULER_MM = 100


def command(
    output: Annotated[Path, typer.Option("--out", "--output", "-o", help="The PDF to write.")] = Path(
        "board.pdf"
    ),
    squares: options.Squares = options.DEFAULT_SQUARES,
    square_mm: options.SquareMm = options.DEFAULT.square_mm,
    marker_mm: options.MarkerMm = None,
    dictionary: options.Dictionary = options.DEFAULT.dictionary,
    chessboard: options.Chessboard = False,
) -> None:
    """Write the calibration board as a PDF, with rulers to check the printer."""
    board = options.board_from(squares, square_mm, marker_mm, dictionary, chessboard)
    paper, page_mm = _smallest_paper(board)
    _page(board, page_mm).save(output, "board")
    print(f"wrote {output}: {board}")
    print(f"Print it on {paper} at actual size (100%), check both rulers, and glue it to something flat.")


def _smallest_paper(board: Board) -> tuple[str, np.ndarray]:
    needed_mm = board.size_mm + BORDER_MM
    for paper, landscape_mm in PAPERS_MM.items():
        for page_mm in (landscape_mm[::-1], landscape_mm):
            if (needed_mm <= page_mm).all():
                return paper, np.array(page_mm)
    raise UserError(f"this board does not fit on A0 paper ({board})")


def _page(board: Board, page_mm: np.ndarray) -> PdfPage:
    """The page is drawn in the board's frame, in millimetres."""
    width_mm, height_mm = board.size_mm
    page = PdfPage(page_mm, centre_mm=board.size_mm / 2)
    page.fill(board.black_patches_mm())
    # Printers scale differently along and across the feed, so there is a ruler for each.
    page.ruler((0, -8), along=(1, 0), outwards=(0, -1), length_mm=RULER_MM)
    page.ruler((-8, 0), along=(0, 1), outwards=(-1, 0), length_mm=RULER_MM)
    page.write((0, -21), "The origin is the pattern's bottom-left corner. X runs right, Y up.", align="left")
    top_mm = max(height_mm, RULER_MM)
    page.write((width_mm / 2, top_mm + 16), str(board), size_pt=10)
    page.write((width_mm / 2, top_mm + 10), f"Print at actual size. Each ruler must measure {RULER_MM} mm.")
    return page
