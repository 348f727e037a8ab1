"""The page's requests. Reading is GET, and whatever changes anything is a POST."""

from pathlib import Path
from typing import Any

import cv2
from flask import Flask, Response, abort, request, send_from_directory
from werkzeug.exceptions import RequestEntityTooLarge

from boltseye.dashboard.actions import make_actions
from boltseye.dashboard.playback import Playback
from boltseye.dashboard.state import StateReader
from boltseye.dashboard.upload import MAX_UPLOAD_MB, TOO_LARGE, count_upload
from boltseye.errors import UserError
from boltseye.live.controls import Controls
from boltseye.live.language import chinese, translate
from boltseye.live.words import sentence
from boltseye.metrology.report import draw_report

STATIC = Path(__file__).with_name("static")
# Spelled out, since Windows may have told Python that .js is plain text.
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
MAX_FIELDS_BYTES = 100_000
MAX_NAME_CHARACTERS = 100


def make_app(controls: Controls, playback: Playback | None = None) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_UPLOAD_MB * 10**6
    reader = StateReader(controls, playback)
    actions = make_actions(controls, playback)
    actions["reset-peak"] = lambda _: reader.reset_peak()

    @app.get("/")
    @app.get("/static/<name>")
    def page(name: str = "index.html") -> Response:
        return send_from_directory(STATIC, name, mimetype=TYPES.get(Path(name).suffix))

    @app.get("/chinese.json")
    def dictionary() -> dict[str, str]:
        return chinese()

    @app.get("/state")
    def state() -> dict[str, Any]:
        shows_set_up = request.args.get("tab") == "setup"
        return reader.read(request.args.get("seen", type=int), _language(), shows_set_up)

    @app.post("/do/<action>")
    def do(action: str) -> dict[str, Any]:
        fields = request.get_json() if (request.content_length or 0) <= MAX_FIELDS_BYTES else None
        if not isinstance(fields, dict):
            raise UserError("expected a JSON object")
        if action not in actions:
            abort(404)
        return {"said": translate(actions[action](fields) or "", _language())}

    @app.post("/count")
    def count() -> dict[str, Any]:
        """The body is the photo's file."""
        if controls.watching:
            abort(404)
        name = request.args.get("name", "photo")[:MAX_NAME_CHARACTERS]
        ruler_mm = request.args.get("ruler_mm", type=float)
        reader.counted = None  # after a refusal, the last photo's totals must not pass for this one's
        try:
            reader.counted = count_upload(controls, request.stream, name, ruler_mm)
        except RequestEntityTooLarge:
            raise UserError(TOO_LARGE) from None
        return {"said": ""}

    @app.get("/count.<any(jpg, csv):suffix>")
    def counted(suffix: str) -> Response:
        result = reader.counted or abort(404)
        if suffix == "csv":
            return Response(result.count.to_csv(), mimetype="text/csv")
        return Response(result.drawing, mimetype="image/jpeg")

    @app.get("/report.png")
    def report() -> Response:
        guide = controls.setup.guide
        if not guide or not guide.solution:
            abort(404)
        return Response(cv2.imencode(".png", draw_report(guide.solution))[1].tobytes(), mimetype="image/png")

    @app.get("/doctor.txt")
    def doctor() -> Response:
        path = controls.store.doctor_report.resolve()
        return send_from_directory(path.parent, path.name, mimetype="text/plain")

    @app.get("/boltseye-data.zip")
    def everything() -> Response:
        return Response(controls.store.zipped(), mimetype="application/zip")

    @app.errorhandler(UserError)
    def refuse(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": translate(sentence(str(error)), _language())}, 400

    @app.errorhandler(OSError)
    def refuse_to_save(error: OSError) -> tuple[dict[str, str], int]:
        return refuse(UserError(f"that cannot be saved; the disk may be full or read-only ({error})"))

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    return app


def _language() -> str:
    return request.args.get("language", "en")
