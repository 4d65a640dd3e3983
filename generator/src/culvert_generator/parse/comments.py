"""Derives facts from NVIDIA's comments. Their text never enters the model."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..model import Direction
from .frontend import Cursor

_NOT_CODE = re.compile(rb"/\*.*?\*/|(//|#)[^\n]*", re.S)
_WORD = re.compile(rb"\w+")
_PARAMETER = re.compile(r"[\\@]param\s*(?:\[([a-z, ]+)\])?\s+(\w+)[\s:-]*([^\\@\n]*)")
_RETURNED = re.compile(
    r"(returned|returns|(pointer|location|reference) (to|in which to|where to) return)\b", re.I
)
_RETURN_SECTION = re.compile(r"[\\@]returns?\b(.*?)(?=[\\@](?:note|sa\b|see\b|param)|\Z)", re.S)
_RESTART = re.compile(rb"terminated[\s*]+and[\s*]+relaunched")
TAGS: dict[str, Direction] = {"in": "in", "out": "out", "in,out": "inout", "out,in": "inout"}


@dataclass(frozen=True)
class Facts:
    directions: dict[str, Direction]
    returned_words: set[str]
    deprecated: bool


class Comments:
    """Finds a declaration's comment in the file itself, since libclang loses one that an #if
    separates from its declaration."""

    def __init__(self) -> None:
        self._files: dict[str, bytes] = {}

    def _before(self, cursor: Cursor, terminator: bytes) -> bytes:
        location = cursor.location
        name = location.file.name
        if name not in self._files:
            self._files[name] = Path(name).read_bytes()
        text = self._files[name]
        start = text.rfind(b"/**", 0, location.offset)
        end = text.find(b"*/", start, location.offset)
        if start < 0 or end < 0 or text.startswith(b"/**<", start):
            return b""
        # Only the same declaration, in another branch of an #if, may stand in between.
        between = _NOT_CODE.sub(b"", text[end + 2 : location.offset]).split(terminator)[:-1]
        own_name = _WORD.match(text, location.offset)
        if own_name and all(own_name[0] in _WORD.findall(other) for other in between):
            return text[start:end]
        return b""

    def says_restart(self, enumerator: Cursor) -> bool:
        return bool(_RESTART.search(self._before(enumerator, b",")))

    def of_function(self, *declarations: Cursor) -> Facts:
        comment = b"".join(self._before(d, b";") for d in declarations).decode(errors="replace")
        directions: dict[str, Direction] = {}
        for tag, name, description in _PARAMETER.findall(comment):
            if direction := TAGS.get(tag.replace(" ", "")):
                directions[name] = direction
            elif _RETURNED.match(description):
                directions[name] = "out"
        words = set(re.findall(r"\w+", " ".join(_RETURN_SECTION.findall(comment))))
        return Facts(directions, words, bool(re.search(r"[\\@]deprecated\b", comment)))
