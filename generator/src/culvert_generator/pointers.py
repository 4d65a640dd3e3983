"""Works out the facts about pointers and callbacks, from their types and their annotations.

An annotation is a few words, such as "out elements=count nullable", and states every fact.
docs/regenerating.md lists the words.
"""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any, Literal, get_args

from .errors import GeneratorError
from .model import Entry, Library, Lifetime, Signature, Snapshot, Source, Type, resolve

Section = Literal["parameters", "fields"]
# Gives the annotation that follows for a member of a function or record, if any does.
Rule = Callable[[str, list[Entry], int], str | None]

_DIRECTIONS = ("in", "out", "inout")
_FORMS = ("text", "implied", "address", "data")


def is_handle(type_: Type, snapshot: Snapshot) -> bool:
    """Whether it is a named pointer to a record that is never defined."""
    pointee = resolve(type_, snapshot).get("pointer") if "typedef" in type_ else None
    record = resolve(pointee, snapshot).get("record") if pointee else None
    return record is not None and "size" not in snapshot["records"][record]


def target_of(type_: Type, snapshot: Snapshot) -> Type | None:
    """What a pointer or an array parameter points to."""
    resolved = resolve(type_, snapshot)
    return resolved.get("pointer") or resolved.get("array")


def is_unknown(member: Entry) -> bool:
    return any("unknown" in member.get(key, {}).values() for key in ("use", "callback"))


class _Words:
    """An annotation, whose words are taken one by one so that a stray one is noticed."""

    def __init__(self, text: str, where: str, siblings: list[str]):
        self._where, self._siblings = where, siblings
        self.left = {word.partition("=")[0]: word.partition("=")[2] for word in text.split()}

    def fail(self, text: str) -> GeneratorError:
        return GeneratorError(f"{self._where}: {text}")

    def flag(self, word: str) -> bool:
        if self.left.get(word):
            raise self.fail(f"'{word}' takes no value")
        return self.left.pop(word, None) is not None

    def one_of(self, words: tuple[str, ...]) -> str | None:
        return next((word for word in words if self.flag(word)), None)

    def sibling(self, names: str) -> str:
        """`a|b` is whichever of the two this release has."""
        for name in names.split("|"):
            if name in self._siblings:
                return name
        raise self.fail(f"there is no '{names}' beside it")

    def siblings(self, **keys: str) -> Entry:
        given = {key: word for key, word in keys.items() if word in self.left}
        return {key: self.sibling(self.left.pop(word)) for key, word in given.items()}

    def finish(self) -> None:
        if self.left:
            raise self.fail(f"'{next(iter(self.left))}' is unknown, or does not fit the rest")


class Annotator:
    """Also notes which annotations found their pointer, and the functions that they name."""

    def __init__(self, library: Library, rule: Rule | None = None):
        self._library, self._rule = library, rule
        self._handles = library.get("handles", {})
        self._tables = {
            "parameters": library.get("parameters", {}),
            "fields": library.get("fields", {}),
        }
        self._patterns = {s: [o for o in table if "*" in o] for s, table in self._tables.items()}
        self.given = [
            f"{owner}.{name}"
            for table in self._tables.values()
            for owner, members in table.items()
            for name in members
        ]
        self.matched: set[str] = set()
        self.enders: set[str] = set()

    def _given(self, section: Section, owner: str, name: str) -> str | None:
        owners = [owner, *(p for p in self._patterns[section] if fnmatchcase(owner, p))]
        for key in owners:
            if (text := self._tables[section].get(key, {}).get(name)) is not None:
                self.matched.add(f"{key}.{name}")
                return text
        return None

    def members(self, section: Section, owner: str, entry: Entry, at: Snapshot) -> list[Entry]:
        """The entry's parameters or fields, each with its `use` or `callback` if it has one."""
        members: list[Entry] = entry[section]
        names = [member["name"] for member in members]
        annotated = []
        for index, member in enumerate(members):
            target = target_of(member["type"], at)
            if section == "fields" and "pointer" not in resolve(member["type"], at):
                target = None
            if target is None or self._is_handle(member["type"], at):
                annotated.append(member)
                continue
            source: Source = "annotation"
            text = self._given(section, owner, member["name"])
            if text is None and self._rule:
                text, source = self._rule(owner, members, index), "convention"
            where = f"{self._library['name']}.toml: {owner}.{member['name']}"
            words = None if text is None else _Words(text, where, names)
            if signature := resolve(target, at).get("function"):
                member = {**member, "callback": self._callback(signature, words, source)}
            elif words:
                member = {**member, "use": {**self._use(target, words, at), "source": source}}
            elif section == "parameters" or self._rule:
                member = {**member, "use": self._unannotated(member, target, at)}
            annotated.append(member)
        return annotated

    def _is_handle(self, type_: Type, at: Snapshot) -> bool:
        return type_.get("typedef") in self._handles or is_handle(type_, at)

    def _can_be_owned(self, target: Type, at: Snapshot) -> bool:
        return self._is_handle(target, at) or "pointer" in resolve(target, at)

    def _unannotated(self, member: Entry, target: Type, at: Snapshot) -> Entry:
        use = dict.fromkeys(("direction", "form", "nullable", "kept"), "unknown")
        if "const" in resolve(target, at).get("qualifiers", []):
            use |= {"direction": "in", "source": "type"}
        elif "documented" in member:
            use |= {"direction": member["documented"], "source": "documentation"}
        if use["direction"] != "in" and self._can_be_owned(target, at):
            use["ended_by"] = "unknown"
        return use

    def _functions(self, text: str) -> list[str]:
        self.enders.update(text.split(","))
        return text.split(",")

    def _use(self, target: Type, words: _Words, at: Snapshot) -> Entry:
        resolved = resolve(target, at)
        constant = "const" in resolved.get("qualifiers", [])
        form = words.one_of(_FORMS)
        direction = words.one_of(_DIRECTIONS) or ("in" if constant or form == "data" else None)
        extent: dict[str, Any] = {}
        if unit := next((unit for unit in ("bytes", "elements") if unit in words.left), None):
            length = words.left.pop(unit)
            extent = (
                {"count": int(length)} if length.isdigit() else {"length": words.sibling(length)}
            )
            extent["unit"], form = unit, form or "array"
        elif "by" in words.left:
            extent = {"sized_by": [words.sibling(n) for n in words.left.pop("by").split(",")]}
            form = form or "implied"
        use: Entry = {"direction": direction, "form": form or "one"}
        use |= {"nullable": words.flag("nullable"), "kept": words.flag("kept"), **extent}
        use |= words.siblings(needed="needed", gives_length="gives")
        if direction != "in" and "owned" in words.left:
            named = words.left.pop("owned")
            enders = self._handles.get(target.get("typedef", ""))
            if not (named or enders):
                raise words.fail("'owned' needs the functions that end it")
            use["ended_by"] = self._functions(named) if named else enders
            if "part" in words.left:
                use["part"] = words.left.pop("part")
        elif direction != "in" and self._can_be_owned(target, at):
            use["ended_by"] = []
        words.finish()

        if direction is None:
            raise words.fail(f"it needs one of {', '.join(_DIRECTIONS)}")
        if constant and direction != "in" and form != "address":
            raise words.fail(f"it is const, so it cannot be {direction}")
        if resolved.get("builtin") == "void" and (form is None or unit == "elements"):
            raise words.fail("it points to void, so it needs bytes=, by= or a form")
        if form == "text" and resolved.get("builtin") != "char":
            raise words.fail("only a pointer to char can be text")
        return use

    def _callback(self, signature: Signature, words: _Words | None, source: Source) -> Entry:
        if words is None:
            return {"lifetime": "unknown", "nullable": "unknown"}
        lifetime = words.one_of(get_args(Lifetime))
        callback: Entry = {"lifetime": lifetime, "nullable": words.flag("nullable")}
        callback |= words.siblings(data="data", release="release")
        if "ends" in words.left:
            callback["ended_by"] = self._functions(words.left.pop("ends"))
        argument = words.left.pop("argument", None) if "data" in callback else None
        words.finish()
        if lifetime is None:
            raise words.fail("a callback needs a lifetime")
        if "data" in callback:
            types = [parameter["type"] for parameter in signature["parameters"]]
            data: Type = {"pointer": {"builtin": "void"}}
            found = [
                i for i, type_ in enumerate(types) if type_ == data and argument in (None, str(i))
            ]
            if len(found) != 1:
                raise words.fail("argument= must say which `void *` of the callback gets its data")
            callback["data_argument"] = found[0]
        return {**callback, "source": source}
