"""The user's own factors and metrics: plain functions in a Python file that the study names.

def gamma(setup, level):   # a factor: returns the setup, changed
def washers(observations): # a metric: returns a number
"""

import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, Self

from boltseye.errors import UserError


@dataclass(frozen=True)
class Extensions:
    """Holds the source itself, so that it reaches a worker on another computer."""

    name: str = ""
    source: bytes = b""

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(str(path.resolve()), path.read_bytes())

    @property
    def functions(self) -> dict[str, Callable[..., Any]]:
        return _functions(self) if self.name else {}

    def explain(self, error: BaseException) -> str:
        """One line, with the place in the user's file if the error passed through it."""
        lines = [
            line
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_filename == self.name
        ]
        place = f"{Path(self.name).name}:{lines[-1]}: " if lines else ""
        return place + (str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}")


@cache
def _functions(extensions: Extensions) -> dict[str, Callable[..., Any]]:
    module = sys.modules["study_code"] = ModuleType("study_code")  # a dataclass looks its module up
    module.__file__ = extensions.name
    try:
        exec(compile(extensions.source, extensions.name, "exec"), vars(module))
    except Exception as error:
        raise UserError(extensions.explain(error)) from None
    return {name: value for name, value in vars(module).items() if isinstance(value, FunctionType)}
