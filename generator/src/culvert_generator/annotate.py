"""The annotate stage: adds to a history what its headers do not state."""

from collections.abc import Iterable, Iterator
from typing import Any

from .errors import GeneratorError
from .kinds import KINDS, kind_of
from .merge import snapshots_of
from .model import (
    FORMAT,
    OWN,
    SENTINEL,
    Description,
    Entry,
    Handle,
    History,
    Library,
    Snapshot,
    Status,
    status_enum,
)
from .own.conventions import Conventions
from .pointers import Annotator, is_handle, is_unknown


def _require(library: Library, what: str, names: Iterable[str], known: Iterable[str]) -> None:
    if unknown := sorted(set(names) - set(known)):
        raise GeneratorError(
            f"{library['name']}.toml: no known release has the {what} {unknown[0]}"
        )


def _statuses(library: Library, snapshots: dict[str, Snapshot]) -> list[Status]:
    """Every code of any release, under its newest name."""
    kinds = {name: kind for kind, names in library.get("kinds", {}).items() for name in names}
    answers, fatal = library.get("answers", []), library.get("needs_restart", [])
    by_code: dict[int, Status] = {}
    known = set()
    for snapshot in snapshots.values():
        enum = status_enum(library, snapshot)
        for name, entry in snapshot["enumerators"].items():
            if entry["enum"] != enum:
                continue
            known.add(name)
            code = entry["value"]
            if code in (0, SENTINEL) or entry.get("alias"):
                continue
            restart = name in fatal or entry.get("needs_restart", False)
            kind = kinds.get(name) or ("DEVICE_FAULT" if restart else kind_of(name))
            by_code[code] = {
                "code": code & 0xFFFF,
                "name": name,
                "kind": kind,
                "answer": name in answers,
                "needs_restart": restart,
            }
    hinted = [name for hint in library.get("hints", []) for name in hint["statuses"]]
    _require(library, "status", [*kinds, *answers, *fatal, *hinted], known)
    _require(library, "kind", kinds.values(), KINDS)
    return [by_code[code] for code in sorted(by_code)]


def _handles(library: Library, snapshots: dict[str, Snapshot]) -> dict[str, Handle]:
    given = library.get("handles", {})
    handles: dict[str, Handle] = {}
    for snapshot in snapshots.values():
        for name in snapshot["typedefs"]:
            if name in given or is_handle({"typedef": name}, snapshot):
                handles[name] = {"ended_by": given.get(name, "unknown")}
    _require(library, "type", given, handles)
    return dict(sorted(handles.items()))


def _answers(name: str, entry: Entry, history: History, statuses: list[Status]) -> Entry:
    listed = history["tables"]["documented_statuses"].get(name, [])
    named = {status for run in listed for status in run["statuses"]}
    answers = [s["name"] for s in statuses if s["answer"] and s["name"] in named]
    return {**entry, "answers": answers} if answers else entry


def annotate(library: Library, history: History) -> Description:
    snapshots, tables = snapshots_of(history), history["tables"]
    statuses = _statuses(library, snapshots)
    conventions = None
    if library["name"] == OWN:
        conventions = Conventions(library, snapshots[history["releases"][-1]])
        library = {**library, "handles": conventions.handles()}
    annotator = Annotator(library, conventions)

    functions: dict[str, list[Entry]] = {}
    for name, entries in tables["functions"].items():
        functions[name] = []
        for entry in entries:
            parameters = annotator.members("parameters", name, entry, snapshots[entry["since"]])
            entry = {**entry, "parameters": parameters}
            functions[name].append(_answers(name, entry, history, statuses))
    records: dict[str, list[Entry]] = {}
    for name, entries in tables["records"].items():
        records[name] = []
        for entry in entries:
            if "fields" in entry:
                fields = annotator.members("fields", name, entry, snapshots[entry["since"]])
                entry = {**entry, "fields": fields}
            records[name].append(entry)

    _require(library, "pointer", annotator.given, annotator.matched)
    enders = [name for names in library.get("handles", {}).values() for name in names]
    named = [*enders, *annotator.enders, *library.get("per_thread_prologues", {})]
    _require(library, "function", named, functions)
    described: Any = {
        key: value
        for key, value in library.items()
        if key not in ("parameters", "fields", "handles", "shorthand")
    }
    description: Description = {
        "format": FORMAT,
        "library": described,
        "releases": history["releases"],
        "statuses": statuses,
        "handles": _handles(library, snapshots),
        "tables": {**tables, "functions": functions, "records": records},
    }
    if "headers" in history:
        description["headers"] = history["headers"]
    return description


def _members(history: History) -> Iterator[tuple[str, Entry]]:
    for table, key in (("functions", "parameters"), ("records", "fields")):
        for name, entries in history["tables"][table].items():
            for entry in entries:
                for member in entry.get(key, []):
                    yield f"{name}.{member['name']}", member


def unknowns(description: Description) -> list[str]:
    """The pointers, callbacks and handles of which some fact is unknown."""
    found = {name for name, member in _members(description) if is_unknown(member)}
    handles = description["handles"]
    return sorted(found | {name for name in handles if handles[name]["ended_by"] == "unknown"})


def strip_annotations(description: Description) -> History:
    """The inverse of annotate(), which changes its argument."""
    for _, member in _members(description):
        member.pop("use", None)
        member.pop("callback", None)
    for entries in description["tables"]["functions"].values():
        for entry in entries:
            entry.pop("answers", None)
    history: History = {"releases": description["releases"], "tables": description["tables"]}
    if "headers" in description:
        history["headers"] = description["headers"]
    return history
