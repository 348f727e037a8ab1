"""What the board is connected to: world.json in the folder named by MAIX_WORLD, which tests rewrite."""

import json
import os
from pathlib import Path

pins = {}  # pin: function
light_changes = []  # (time_s, value)


class Misuse(BaseException):
    """No Exception, so that the app cannot swallow it."""


def folder():
    return Path(os.environ["MAIX_WORLD"])


def get(name, default=None):
    return json.loads((folder() / "world.json").read_text(encoding="utf-8")).get(name, default)
