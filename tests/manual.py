"""Reading the manual's Markdown: its commands, links and headings."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])

FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
PROGRAM = r"(?:\$ )?(?:\S*\.venv[/\\]\w+[/\\])?boltseye +(?=[a-z-])"


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return FENCED.sub("", text_of(page))


def commands(page):
    """The arguments of each `boltseye` line in a block of code, up to any comment, pipe or redirection."""
    found, fenced = [], False
    for line in text_of(page).replace("\\\n", " ").splitlines():
        fenced ^= line.lstrip().startswith("```")
        if (fenced or line.startswith("    ")) and (start := re.match(rf" *{PROGRAM}", line)):
            found.append(shlex.split(re.split(r" [|>]", line[start.end() :])[0], comments=True))
    return found


def python_under(page, heading):
    """The blocks of Python in the section of that name, or in the whole page."""
    text = text_of(page)
    if heading:
        text = re.split(r"^#{2,} ", text.partition(f"# {heading}\n")[2], flags=re.M)[0]
    return re.findall(r"^```python\n(.*?)^```", text, re.M | re.S)


def spans(page):
    """Code within a sentence or a table."""
    return re.findall(r"`([^`\n]+)`", prose_of(page))


def mentions(page):
    """The words of each command that is named in passing, and may be incomplete."""
    starts = (re.match(PROGRAM, span) for span in spans(page))
    return [re.findall(r"[^\s\[\]]+", start.string[start.end() :]) for start in starts if start]


def links(page):
    """The text and target of each link or picture that stays within the project."""
    prose = prose_of(page)
    found = re.findall(r"\[([^\]]*)\]\(([^)\s]+)\)", prose) + re.findall(r'()(?:src|href)="([^"]+)"', prose)
    return [(text, target) for text, target in found if not re.match(r"[a-z]+:", target)]


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-") for heading in headings}
