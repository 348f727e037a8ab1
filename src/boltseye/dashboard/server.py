"""Serves the page, on threads of its own, to whoever has the token.

The token is the first part of every address, on a PC too. Being no cookie, it is never sent by a browser
on behalf of another page, so other sites and other local servers cannot start the machine.
"""

import secrets
import socket
import threading
from collections.abc import Iterable
from typing import Any, Self
from wsgiref.types import StartResponse, WSGIEnvironment
from wsgiref.util import shift_path_info

from werkzeug.exceptions import Forbidden
from werkzeug.serving import WSGIRequestHandler, make_server

from boltseye.dashboard.playback import Playback
from boltseye.dashboard.routes import make_app
from boltseye.errors import UserError
from boltseye.live.controls import Controls

LOOPBACK = "127.0.0.1"
PORT = 8765
TOKEN_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # to be typed from a small screen: no 0, O, 1, I or L
TOKEN_LENGTH = 12  # 59 bits
REFUSAL = (
    "Open the whole address, with its token, as the camera's screen or the console shows it. "
    "It changes at every start. 请打开相机屏幕或终端上显示的完整地址（含令牌）。每次启动后地址都会改变。"
)


class Dashboard:
    """Takes any free port if `port` is busy."""

    def __init__(
        self, controls: Controls, host: str = LOOPBACK, port: int = PORT, playback: Playback | None = None
    ) -> None:
        self.token = "".join(secrets.choice(TOKEN_LETTERS) for _ in range(TOKEN_LENGTH))
        self._app = make_app(controls, playback)
        with _listen(host, port) as listener:
            self.port: int = listener.getsockname()[1]
            self._server = make_server(
                host, self.port, self._guard, threaded=True, request_handler=_Handler, fd=listener.fileno()
            )
        threading.Thread(target=self._server.serve_forever, name="dashboard", daemon=True).start()

    @property
    def url(self) -> str:
        return self.url_at(LOOPBACK)

    def url_at(self, address: str) -> str:
        return f"http://{address}:{self.port}/{self.token}/"

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _guard(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        offered = shift_path_info(environ) or ""
        if not secrets.compare_digest(offered.encode(), self.token.encode()):
            return Forbidden(REFUSAL)(environ, start_response)
        return self._app(environ, start_response)


class _Handler(WSGIRequestHandler):
    timeout = 30  # a browser that stalls loses its connection, and its thread

    def log(self, *_: Any) -> None:
        """Silent: every line would hold the token."""


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port))
    except OSError as error:
        if port:
            return _listen(host, 0)
        raise UserError(f"the dashboard cannot listen on {host}: {error.strerror}") from None
