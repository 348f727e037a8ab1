"""`boltseye calibrate`: the lens and the work plane, from photos of the board."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from boltseye.cli import board_options as options
from boltseye.errors import UserError
from boltseye.images import find_images, read_image, write_image
from boltseye.metrology.board import Board
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.coverage import advise
from boltseye.metrology.report import draw_report
from boltseye.metrology.solver import require_few_enough, solve
from boltseye.metrology.views import BoardNotFound, View, find_board

REPORT_SUFFIX = ".report.png"


def command(
    photos: Annotated[
        list[Path], typer.Argument(help="Photos of the board at many tilts, or their folders.")
    ],
    plane: Annotated[Path, typer.Option(help="The board flat on the work plane, from the mounted camera.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")] = Path(
        "calibration.json"
    ),
    thickness_mm: Annotated[float, typer.Option(help="Of the board and its backing.")] = 0.0,
    squares: options.Squares = options.DEFAULT_SQUARES,
    square_mm: options.SquareMm = options.DEFAULT.square_mm,
    marker_mm: options.MarkerMm = None,
    dictionary: options.Dictionary = options.DEFAULT.dictionary,
    chessboard: options.Chessboard = False,
) -> None:
    """Find the lens and the work plane from photos of the board."""
    board = options.board_from(squares, square_mm, marker_mm, dictionary, chessboard)
    if output.suffix.lower() != ".json":
        raise UserError(f"{output}: the name must end in .json")
    _refuse_to_replace_taught(output)
    paths = [path for path in find_images(photos) if not path.name.endswith(REPORT_SUFFIX)]
    require_few_enough(len(paths))
    try:
        plane_view = find_board(read_image(plane), board, str(plane))
    except BoardNotFound as error:
        raise UserError(f"plane photo {plane}: {error}. For another board, see --help") from None
    views, unreadable = _find_views([path for path in paths if path.resolve() != plane.resolve()], board)

    solution = solve(views, plane_view, thickness_mm)
    for view, why in solution.dropped:
        print(f"dropped {view.name}: {why}", file=sys.stderr)
    print(f"{board}; {thickness_mm:g} mm thick (--thickness-mm)", *solution.summary(), sep="\n")
    if not (advice := advise(solution.views)).enough:
        print(f"To do better, add photos: {advice.text}.")
    solution.calibration.save(output)
    write_image(output.with_suffix(REPORT_SUFFIX), draw_report(solution))
    print(f"wrote {output} and {output.with_suffix(REPORT_SUFFIX)}")
    if unreadable:
        raise typer.Exit(1)


def _find_views(paths: list[Path], board: Board) -> tuple[list[View], bool]:
    """The views, and whether any file could not be read at all."""
    views, unreadable = [], False
    for path in paths:
        try:
            views.append(find_board(read_image(path), board, str(path)))
        except BoardNotFound as error:
            print(f"dropped {path}: {error}", file=sys.stderr)
        except UserError as error:
            print(f"error: {error}", file=sys.stderr)
            unreadable = True
    return views, unreadable


def _refuse_to_replace_taught(output: Path) -> None:
    """A taught frame cannot carry over, and without it a running machine would get the board's frame."""
    try:
        taught = Calibration.load(output).taught
    except UserError:
        return
    if taught:
        raise UserError(f"{output} holds a taught machine frame; write to a new name, then teach that one")
