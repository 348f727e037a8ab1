"""The options that describe a calibration board, shared by `board` and `calibrate`."""

import re
from typing import Annotated

import typer

from boltseye.errors import UserError
from boltseye.metrology.board import Board

DEFAULT = Board()
DEFAULT_SQUARES = f"{DEFAULT.columns}x{DEFAULT.rows}"

Squares = Annotated[str, typer.Option(metavar="COLUMNSxROWS", help="Count squares, not inner corners.")]
SquareMm = Annotated[float, typer.Option(help="A square's side.")]
MarkerMm = Annotated[float | None, typer.Option(help="A marker's side.", show_default="3/4 of the square")]
Dictionary = Annotated[str | None, typer.Option(help="The markers' OpenCV dictionary.")]
Chessboard = Annotated[bool, typer.Option("--chessboard", help="A plain chessboard, without markers.")]


def board_from(
    squares: str, square_mm: float, marker_mm: float | None, dictionary: str | None, chessboard: bool
) -> Board:
    if not (counts := re.fullmatch(r"\s*(\d{1,4})\s*[xX×*,]\s*(\d{1,4})\s*", squares)):
        raise UserError(f"--squares takes columns and rows, such as {DEFAULT_SQUARES}, not {squares!r}")
    if marker_mm is None:
        marker_mm = square_mm * DEFAULT.marker_mm / DEFAULT.square_mm
    name = None if chessboard else "DICT_" + str(dictionary).upper().removeprefix("DICT_")
    return Board(int(counts[1]), int(counts[2]), square_mm, marker_mm, name)
