"""What the page and the camera's screen say, in Chinese.

The English is the key in chinese.json. In a key, `{}` stands for a number, a name or a further message.
The Chinese takes them in order, or by number: `{1}`, `{0}`.
"""

import json
import re
from functools import cache, lru_cache
from pathlib import Path

CHINESE_FILE = Path(__file__).with_name("chinese.json")
LONGEST_MESSAGE = 1000  # characters; a longer one stays as it is


def translate(text: str, language: str) -> str:
    """What has no translation, such as a file's name, stays as it is."""
    if not language.startswith("zh") or len(text) > LONGEST_MESSAGE:
        return text
    return "\n".join(_in_chinese(line.strip()) for line in text.split("\n"))


@cache
def chinese() -> dict[str, str]:
    return json.loads(CHINESE_FILE.read_text(encoding="utf-8"))


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    """A message matches also as a sentence, with a capital and a full stop."""
    patterns = []
    # The longest first, but one that starts with a value last: it would swallow another's opening words.
    for english in sorted(chinese(), key=lambda key: (key.startswith("{}"), -len(key))):
        pieces = map(re.escape, english.removesuffix(".").split("{}"))
        patterns.append((re.compile("(.*?)".join(pieces) + r"\.?", re.IGNORECASE), chinese()[english]))
    return patterns


@lru_cache(maxsize=1000)
def _in_chinese(text: str) -> str:
    if text in chinese():
        return chinese()[text]
    for pattern, template in _patterns():
        found = pattern.fullmatch(text)
        if found:
            return template.format(*map(_in_chinese, found.groups()))
    return text
