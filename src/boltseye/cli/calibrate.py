"""`boltseye calibrate`: the lens and the work plane, from photos of the board."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from boltseye.cli import board_options as options
from boltseye.cli.progress import busy, with_progress
from boltseye.errors import UserError
from boltseye.files import mark_of, require_replaceable
from boltseye.images import find_images, read_image, write_drawing
from boltseye.metrology.board import Board, BoardNotFound, WrongBoard
from boltseye.metrology.calibration import require_no_loss
from boltseye.metrology.coverage import advise
from boltseye.metrology.report import draw_report
from boltseye.metrology.solver import require_few_enough, solve
from boltseye.metrology.views import View, find_board, other_board_in
from boltseye.parallel import in_parallel

REPORT_SUFFIX = ".report.png"


def command(
    photos: Annotated[
        list[Path], typer.Argument(help="Photos of the board at many tilts, or their folders.")
    ],
    plane: Annotated[Path, typer.Option(help="The board flat on the work plane, from the mounted camera.")],
    output: Annotated[Path, typer.Option("--out", "--output", "-o", help="The file to write.")] = Path(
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
    report = output.with_suffix(REPORT_SUFFIX)
    _require_replaceable(output, report)
    paths = [path for path in find_images(photos) if not path.name.endswith(REPORT_SUFFIX)]
    require_few_enough(len(paths))
    plane_view = _find_plane_view(plane, board)
    views, unreadable = _find_views([path for path in paths if path.resolve() != plane.resolve()], board)

    with busy("Solving"):
        solution = solve(views, plane_view, thickness_mm)
    for view, why in solution.dropped:
        print(f"dropped {view.name}: {why}", file=sys.stderr)
    print(f"{board}; {thickness_mm:g} mm thick (--thickness-mm)", *solution.summary(), sep="\n")
    if not (advice := advise(solution.views)).enough:
        print(f"To do better, add photos: {advice.text}.")
    solution.calibration.save(output)
    report.unlink(missing_ok=True)  # one from release 0.1.0 carries no mark
    write_drawing(report, draw_report(solution), "calibrate")
    print(f"wrote {output} and {report}")
    if unreadable:
        raise typer.Exit(1)


def _find_plane_view(path: Path, board: Board) -> View:
    image = read_image(path)
    try:
        return find_board(image, board, str(path))
    except WrongBoard as error:
        raise UserError(f"plane photo {path}: {error}") from None
    except BoardNotFound as error:
        raise UserError(f"plane photo {path}: {other_board_in(image, board) or error}") from None


def _find_views(paths: list[Path], board: Board) -> tuple[list[View], bool]:
    """The views, and whether any file could not be read at all."""
    views = []
    unreadable = False
    contradicted = False
    searches = in_parallel(lambda path: find_board(read_image(path), board, str(path)), paths)
    for path, search in with_progress(searches, "Finding the board", len(paths)):
        try:
            views.append(search.result())
        except BoardNotFound as error:
            if isinstance(error, WrongBoard):
                if contradicted:  # one such photo may be a stray; two are not
                    raise UserError(f"{path}: {error}") from None
                contradicted = True
            print(f"dropped {path}: {error}", file=sys.stderr)
        except UserError as error:
            print(f"error: {error}", file=sys.stderr)
            unreadable = True
    return views, unreadable


def _require_replaceable(output: Path, report: Path) -> None:
    require_no_loss(output, taught=False)
    if not output.is_file() or output.stat().st_size == 0:
        require_replaceable(report, mark_of("calibrate"))
