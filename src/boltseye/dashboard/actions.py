"""What the page's buttons do: from a request's name and fields to a call on the controls."""

from collections.abc import Callable
from typing import Any

from boltseye.dashboard.playback import Playback
from boltseye.errors import UserError
from boltseye.learning.examples import checked_name
from boltseye.link.messages import Home, Jog, Start
from boltseye.live.controls import Controls, StopOutcome
from boltseye.live.setup_path import SetupPath
from boltseye.metrology.board import Board

Fields = dict[str, Any]
Action = Callable[[Fields], str | None]  # it may return a sentence for the user


def make_actions(controls: Controls, playback: Playback | None) -> dict[str, Action]:
    actions: dict[str, Action] = {
        "set": lambda fields: controls.change(str(fields.get("name")), fields.get("value")),
        "photo": lambda _: controls.take_photo(),
        "delete-photos": lambda _: controls.store.delete_photos(),
    }
    if playback:
        actions["start"] = lambda _: playback.play()
        actions["stop"] = lambda _: playback.pause()
    if controls.watching:
        return actions
    setup = controls.setup
    names = controls.names
    return actions | {
        "start": lambda _: controls.command(Start()),
        "stop": lambda _: _stop(controls),
        "home": lambda _: controls.command(Home()),
        "jog": lambda fields: controls.command(Jog(*_numbers(fields, "dx_mm", "dy_mm", "dz_mm"))),
        "name": lambda fields: names.add(controls.loop, _whole(fields, "part"), _name(fields)),
        "forget-name": lambda fields: names.forget(controls.loop, _name(fields)),
        "focused": lambda _: setup.confirm_focus(),
        "sheet": lambda fields: controls.use_sheet(*_numbers(fields, "ruler_mm")),
        "watch-sheet": lambda _: setup.watch_sheet(),
        "begin": lambda fields: setup.begin(*_board(fields)),
        "resume": lambda _: setup.resume(),
        "retake": lambda _: setup.retake_plane(),
        "correct": lambda fields: setup.correct(*_board(fields)),
        "finish": lambda _: setup.finish(),
        "use": lambda fields: setup.use(fields.get("vouched_flat") is True),
        "cancel": lambda _: setup.cancel(),
        "state-board": lambda fields: setup.state_board(*_board(fields)),
        "record": lambda fields: setup.record(_whole(fields, "mark"), _typed_mm(fields)),
        "forget": lambda fields: setup.forget(_whole(fields, "mark")),
        "teach": lambda _: setup.teach(),
        "aim": lambda fields: _aim(setup, fields),
        "confirm": lambda fields: setup.confirm_target(_typed_mm(fields)),
    }


def _stop(controls: Controls) -> str:
    outcome = controls.stop()
    if outcome is StopOutcome.QUEUED:
        return ""  # it is among the alerts, for as long as it is true
    return outcome


def _aim(setup: SetupPath, fields: Fields) -> None:
    if fields.get("part") is not None:
        setup.aim_at_part(_whole(fields, "part"))
    elif fields.get("mark") is not None:
        setup.aim_at_mark(_whole(fields, "mark"))
    else:
        raise UserError("choose a part or a mark first")


def _numbers(fields: Fields, *names: str) -> list[float]:
    values: list[Any] = [fields.get(name) for name in names]
    if not all(type(value) in (int, float) and abs(value) < 1e9 for value in values):
        raise UserError("every field needs a number")
    return values


def _whole(fields: Fields, name: str) -> int:
    return round(_numbers(fields, name)[0])


def _name(fields: Fields) -> str:
    return checked_name(fields.get("name", ""))


def _board(fields: Fields) -> tuple[Board, float]:
    """And its thickness."""
    square_mm, thickness_mm = _numbers(fields, "square_mm", "thickness_mm")
    marker_mm = square_mm * Board.marker_mm / Board.square_mm
    return Board(_whole(fields, "columns"), _whole(fields, "rows"), square_mm, marker_mm), thickness_mm


def _typed_mm(fields: Fields) -> tuple[float, float] | None:
    """None asks the machine itself."""
    if "x_mm" not in fields:
        return None
    x_mm, y_mm = _numbers(fields, "x_mm", "y_mm")
    return x_mm, y_mm
