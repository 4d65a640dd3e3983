"""The conventions of Culvert's headers, from which the annotations of its own API follow.

docs/description.md states them.
"""

import re

from ..model import Entry, Library, Snapshot, Type, resolve
from ..pointers import target_of

_LENGTH = re.compile(r"size|bytes|capacity|count|\w+_(count|size)")
_ENDER = re.compile(r"\bends? (?:it |`([\w.>-]+)` )?with (\w+)\(\)", re.I)
_IMPLIED = re.compile(r"One element|As many bytes as(?: `(\w+)`)?")
_LIKE = re.compile(r"Like (\w+)\(\)")


class Conventions:
    def __init__(self, library: Library, snapshot: Snapshot):
        self._library, self._snapshot = library, snapshot

    def handles(self) -> dict[str, list[str]]:
        found = {}
        for name, typedef in self._snapshot["typedefs"].items():
            record = self._snapshot["records"].get(typedef["type"].get("record", ""), {})
            is_handle = [field["name"] for field in record.get("fields", [])] == ["id"]
            if is_handle and f"{name}_release" in self._snapshot["functions"]:
                found[name] = [f"{name}_release"]
        return found | self._library["handles"]

    def _documented(self, owner: str, member: Entry) -> Entry:
        """The member, or if that has no comment, its namesake in a function that it is like."""
        functions = self._snapshot["functions"]
        like = _LIKE.match(functions.get(owner, {}).get("doc", ""))
        if "doc" in member or not like or like[1] not in functions or like[1] == owner:
            return member
        namesakes = [p for p in functions[like[1]]["parameters"] if p["name"] == member["name"]]
        return namesakes[0] if namesakes else member

    def _is_opaque(self, type_: Type) -> bool:
        return "record" in type_ and "size" not in self._snapshot["records"][type_["record"]]

    def __call__(self, owner: str, members: list[Entry], index: int) -> str | None:
        """The annotation of a pointer among a function's parameters or a record's fields."""
        member, names = members[index], [each["name"] for each in members]
        name, documented = member["name"], self._documented(owner, member)
        doc = documented.get("doc", "")
        target = resolve(target_of(member["type"], self._snapshot) or {}, self._snapshot)
        words = ["nullable"] * ("NULL" in doc or name.endswith("options") or name == "label")
        if "function" in target:
            lifetime = "once" if name == "release" else "until_release release=release"
            return " ".join([*words, lifetime, "data=data"])
        if name == "data" and "release" in names:
            return "data nullable kept"

        constant, builtin = "const" in target.get("qualifiers", []), target.get("builtin")
        if not constant and owner not in self._snapshot["functions"]:
            return None
        words.append("in" if constant else documented.get("documented", "out"))
        if ender := _ENDER.search(doc):
            words.append(f"owned={ender[2]}")
            words += [f"part={ender[1].rpartition('->')[2]}"] if ender[1] else []
        following = members[index + 1] if index + 1 < len(members) else {}
        counted = following.get("type") == {"typedef": "size_t"} and _LENGTH.fullmatch(
            following["name"]
        )
        if builtin == "char" and (constant or counted):
            words.append("text")
        if counted and not (builtin == "char" and constant):
            words.append(f"{'bytes' if builtin in ('void', 'char') else 'elements'}=")
            words[-1] += following["name"]
            if not constant and names[index + 2 : index + 3] in (["count"], ["length"]):
                words.append(f"needed={names[index + 2]}")
        elif implied := _IMPLIED.search(doc):
            words.append(f"by={implied[1]}" if implied[1] else "implied")
        elif builtin == "void" or (builtin == "char" and not constant) or self._is_opaque(target):
            return None
        return " ".join(words)
