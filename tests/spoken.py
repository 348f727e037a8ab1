"""Collects the English that the page and the camera's screen can show, from their source."""

import ast
import re
from pathlib import Path

import boltseye

PACKAGE = Path(boltseye.__file__).parent
# Every sentence in these is for the user.
SPEAKING = (
    "dashboard/actions.py",
    "dashboard/picture.py",
    "dashboard/upload.py",
    "device/menu.py",
    "learning/problems.py",
    "live/controls.py",
    "live/delay.py",
    "live/guide.py",
    "live/head.py",
    "live/line.py",
    "live/names.py",
    "live/check.py",
    "live/setup_path.py",
    "live/stops.py",
    "live/teaching.py",
)
# Only the refusals in these are.
REFUSING = (
    "device/hardware.py",
    "learning/labeller.py",
    "live/loop.py",
    "live/store.py",
    "metrology/markers.py",
    "metrology/sheet.py",
    "metrology/sheet_fit.py",
    "metrology/sheet_markers.py",
    "metrology/solver.py",
    "metrology/views.py",
)
REFUSALS = {"UserError", "Miss", "BoardNotFound", "WrongBoard", "SheetNotFound", "SheetUnusable"}


def template(node):
    """A string as chinese.json keys it, or None for other code."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    if isinstance(node, ast.JoinedStr):
        return "".join(template(piece) or "{}" for piece in node.values)
    return None


def sentences(node):
    if isinstance(node, ast.Expr) and template(node.value):
        return  # a docstring
    text = template(node)
    if text is None:
        for child in ast.iter_child_nodes(node):
            yield from sentences(child)
    elif re.search("[a-z]{2} [a-z]", text, re.IGNORECASE):
        yield text


def parsed(name):
    return ast.parse((PACKAGE / name).read_text(encoding="utf-8"))


def said_by_python():
    said = {text for name in SPEAKING for text in sentences(parsed(name))}
    for name in REFUSING:
        for node in ast.walk(parsed(name)):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) in REFUSALS:
                said.update(sentences(node))
    return said - {"set-up file"}  # only part of a message that is never shown


def said_by_the_page():
    static = PACKAGE / "dashboard" / "static"
    markup = (static / "index.html").read_text(encoding="utf-8")
    scripts = "\n".join(path.read_text(encoding="utf-8") for path in static.glob("*.js"))
    scripts = re.sub(r'" \+\s+"', "", scripts)
    quoted = re.findall(r'"([^"\n]*)"', re.sub(r"/\*\*.*|(^| )// .*", "", scripts, flags=re.MULTILINE))
    return {
        *re.findall(r"<\w[^>]* data-t(?: [^<>]*)?>([^<>]+)<", markup),
        *re.findall(r'data-confirm="([^"]+)"', markup),
        *(text for text in quoted if re.match(r"(?!English|M-)([A-Z][a-z]*(?!-T|\w)|\{\}[: ])", text)),
    }
