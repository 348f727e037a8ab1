"""The page's requests. Reading is GET; whatever changes anything is a POST of JSON."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from flask import Flask, Response, abort, request, send_from_directory

from boltseye.dashboard.state import StateReader
from boltseye.errors import UserError
from boltseye.link.messages import Home, Jog, Start, Stop
from boltseye.live.controls import Controls
from boltseye.metrology.board import Board
from boltseye.metrology.report import draw_report

STATIC = Path(__file__).with_name("static")
# Spelled out, since Windows may have told Python that .js is plain text.
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".json": "application/json"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def make_app(controls: Controls) -> Flask:
    app, reader = Flask(__name__, static_folder=None), StateReader(controls)
    app.config["MAX_CONTENT_LENGTH"] = 100_000

    @app.get("/")
    @app.get("/static/<name>")
    def page(name: str = "index.html") -> Response:
        return send_from_directory(STATIC, name, mimetype=TYPES.get(Path(name).suffix))

    @app.get("/state")
    def state() -> dict[str, Any]:
        return reader.read(request.args.get("seen", type=int))

    @app.get("/report.png")
    def report() -> Response:
        if not ((guide := controls.guide) and guide.solution):
            abort(404)
        return Response(cv2.imencode(".png", draw_report(guide.solution))[1].tobytes(), mimetype="image/png")

    @app.get("/doctor.txt")
    def doctor() -> Response:
        path = controls.store.doctor_report.resolve()
        return send_from_directory(path.parent, path.name, mimetype="text/plain")

    @app.get("/boltseye-data.zip")
    def everything() -> Response:
        return Response(controls.store.zipped(), mimetype="application/zip")

    @app.post("/do/<action>")
    def do(action: str) -> dict[str, Any]:
        if not isinstance(fields := request.get_json(), dict):
            raise UserError("expected a JSON object")
        if controls.watching and action not in ("set", "photo", "delete-photos"):
            abort(404)
        return _act(controls, action, fields) or {}

    @app.errorhandler(UserError)
    @app.errorhandler(OSError)  # a full or read-only disk
    def refuse(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 400

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    return app


def _act(controls: Controls, action: str, fields: dict[str, Any]) -> dict[str, Any] | None:
    match action:
        case "start":
            controls.command(Start())
        case "stop":
            controls.command(Stop())
        case "home":
            controls.command(Home())
        case "jog":
            controls.command(Jog(*_numbers(fields, "dx_mm", "dy_mm", "dz_mm")))
        case "set":
            controls.change(str(fields.get("name")), fields.get("value"))
        case "photo":
            controls.take_photo()
        case "delete-photos":
            controls.store.delete_photos()
        case "begin":
            controls.begin_calibration(_board(fields), *_numbers(fields, "thickness_mm"))
        case "finish":
            controls.finish_calibration()
        case "use":
            controls.use_calibration()
            return {"saved": str(controls.store.calibration)}
        case "cancel":
            controls.cancel_calibration()
        case "teach":
            fit = controls.teach(_points(fields.get("points")))
            return {
                "saved": str(controls.store.calibration),
                "misses_mm": fit.misses_mm.tolist(),
                "x_axis_deg": fit.x_axis_deg,
                "mirrored": bool(np.linalg.det(fit.machine_from_plane[:, :2]) < 0),
            }
        case _:
            abort(404)
    return None


def _numbers(fields: Any, *names: str) -> list[float]:
    values: list[Any] = [fields.get(name) if isinstance(fields, dict) else None for name in names]
    if not all(type(value) in (int, float) and abs(value) < 1e6 for value in values):
        raise UserError("every field needs a number")
    return values


def _board(fields: dict[str, Any]) -> Board:
    columns, rows, square_mm = _numbers(fields, "columns", "rows", "square_mm")
    return Board(int(columns), int(rows), square_mm, square_mm * Board.marker_mm / Board.square_mm)


def _points(rows: Any) -> np.ndarray:
    names = "board_x", "board_y", "machine_x", "machine_y"
    return np.reshape([_numbers(row, *names) for row in (rows if isinstance(rows, list) else [])], (-1, 4))
