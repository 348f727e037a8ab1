"""Text files as people type and open them. Errors show the line and name the character."""

import csv
import io
import json
import math
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from boltseye.errors import UserError

MAX_SHOWN_CHARACTERS = 100
QUOTED_OR_COMMENT = re.compile(r""""[^"]*"|'[^']*'|#.*""")
# What word processors and Chinese keyboards type, beside the full-width forms that Unicode itself maps.
PLAIN_FORMS = {"“": '"', "”": '"', "‘": "'", "’": "'", "、": ",", "。": ".", "【": "[", "】": "]", "−": "-"}


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Puts the file's name before any UserError that is raised inside."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def read_text(path: Path, max_bytes: int) -> str:
    """Like the other readers here, it leaves the file's name to `naming`."""
    try:
        if path.stat().st_size > max_bytes:
            raise UserError(f"too large: such a file may hold {max_bytes // 1000:,} kB at most")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError("not UTF-8 text; open it in Notepad and save it as UTF-8") from None


def read_toml(path: Path, max_bytes: int) -> dict[str, Any]:
    text = read_text(path, max_bytes)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # Before Python 3.14 the place is only in the message.
        cause, _, place = str(error).rpartition(" (at ")
        numbers = [int(number) for number in re.findall(r"\d+", place)]
        line, column = numbers or (text.rstrip().count("\n") + 1, 1)
        explanation = explain_syntax(text, line, column, cause)
        explanation = explanation.replace("type : instead", "type = instead")  # TOML has no colons
        raise UserError(f"line {line}: {explanation}") from None
    except (ValueError, RecursionError):
        raise UserError("holds a number or a list that is too large to read") from None


def read_json(path: Path, max_bytes: int) -> Any:
    text = read_text(path, max_bytes)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        explanation = explain_syntax(text, error.lineno, error.colno, error.msg)
        raise UserError(f"line {error.lineno}: {explanation}") from None
    except (ValueError, RecursionError):
        raise UserError("holds a number or a list that is too large to read") from None


def explain_syntax(text: str, line: int, column: int, cause: str) -> str:
    """What is wrong at this place, and under that the line itself. `cause` is the parser's own message."""
    lines = text.split("\n")
    typed = lines[min(line, len(lines)) - 1]
    start = max(0, column - MAX_SHOWN_CHARACTERS // 2)
    shown = typed[start : start + MAX_SHOWN_CHARACTERS].strip()
    # The parser stops at the wrong character, unless that one failed to close a quote.
    advice = name_lookalike(typed[column - 1 : column])
    if not advice and re.search("scape|hex", cause):
        advice = "a backslash (\\) in double quotes starts an escape; write a Windows path with /"
    advice = advice or name_lookalike(QUOTED_OR_COMMENT.sub("", typed)[::-1])
    return f"{advice or f'{cause} at column {column}'}\n    {shown}".rstrip()


def name_lookalike(text: str) -> str | None:
    """Advice on the first character that only looks like plain punctuation or a space."""
    for character in text:
        if character.isascii():
            continue
        plain = PLAIN_FORMS.get(character) or unicodedata.normalize("NFKC", character)
        name = unicodedata.name(character, "character").lower().replace("fullwidth", "full-width")
        code = f"U+{ord(character):04X}"
        if plain == " ":
            return f"it has a {name} ({code}); type a plain space"
        if unicodedata.category(character) == "Cf":
            return f"it has an invisible {name} ({code}); delete it"
        if character in "“”‘’":
            return f"it has a curly quote {character} ({code}); type {plain} instead"
        if plain.isascii():
            return f"it has a {name} {character} ({code}); type {plain} instead"
    return None


def csv_bytes(rows: Iterable[Iterable[Any]]) -> bytes:
    """With a byte order mark, or Excel would garble Chinese."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")  # a file's name need not be Unicode


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, str) and re.match(r"\s*[=+@-]", value) and not re.fullmatch(r"-[\d.e-]+", value):
        return f"'{value}"
    return "" if isinstance(value, float) and math.isnan(value) else value
