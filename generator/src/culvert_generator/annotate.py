"""The annotate stage: adds to a history what its headers do not state."""

from collections.abc import Iterable

from .errors import GeneratorError
from .kinds import KINDS, kind_of
from .merge import snapshots_of
from .model import (
    FORMAT,
    SENTINEL,
    Description,
    Entry,
    History,
    Library,
    Parameter,
    Snapshot,
    Status,
    Use,
    resolve,
    status_enum,
)


def use_of(library: Library, function: str, parameter: Parameter, snapshot: Snapshot) -> Use | None:
    """None for a parameter that is a value, a handle or a callback."""
    type_ = resolve(parameter["type"], snapshot)
    pointee = type_.get("pointer") or type_.get("array")
    if pointee is None:
        return None
    target = resolve(pointee, snapshot)
    opaque = "record" in target and "size" not in snapshot["records"][target["record"]]
    if "function" in target or opaque:
        return None
    use: Use = {"direction": "unknown"}
    if "const" in target.get("qualifiers", []):
        use = {"direction": "in", "source": "type"}
        if target.get("builtin") == "char" and "pointer" in type_:
            use["text"] = True
    elif "documented" in parameter:
        use = {"direction": parameter["documented"], "source": "documentation"}
    if given := library.get("parameters", {}).get(function, {}).get(parameter["name"]):
        use.update(given)
        if "direction" in given:
            use["source"] = "annotation"
    return use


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
                "code": code,
                "name": name,
                "kind": kind,
                "answer": name in answers,
                "needs_restart": restart,
            }
    hinted = [name for hint in library.get("hints", []) for name in hint["statuses"]]
    _require(library, "status", [*kinds, *answers, *fatal, *hinted], known)
    _require(library, "kind", kinds.values(), KINDS)
    return [by_code[code] for code in sorted(by_code)]


def annotate(library: Library, history: History) -> Description:
    snapshots = snapshots_of(history)
    functions: dict[str, list[Entry]] = {}
    pointers, everything = set(), set()
    for name, entries in history["tables"]["functions"].items():
        functions[name] = []
        for entry in entries:
            parameters = []
            for parameter in entry["parameters"]:
                everything.add(f"{name}.{parameter['name']}")
                if use := use_of(library, name, parameter, snapshots[entry["since"]]):
                    pointers.add(f"{name}.{parameter['name']}")
                    parameter = {**parameter, "use": use}
                parameters.append(parameter)
            functions[name].append({**entry, "parameters": parameters})

    given = [f"{f}.{p}" for f, uses in library.get("parameters", {}).items() for p in uses]
    _require(library, "pointer parameter", given, pointers)
    lengths = [
        f"{function}.{use['length']}"
        for function, uses in library.get("parameters", {}).items()
        for use in uses.values()
        if "length" in use
    ]
    _require(library, "parameter", lengths, everything)
    _require(library, "function", library.get("per_thread_prologues", {}), functions)
    described = library.copy()
    described.pop("parameters", None)
    return {
        "format": FORMAT,
        "library": described,
        "releases": history["releases"],
        "statuses": _statuses(library, snapshots),
        "tables": {**history["tables"], "functions": functions},
    }


def strip_annotations(description: Description) -> History:
    """The inverse of annotate(), which changes its argument."""
    for entries in description["tables"]["functions"].values():
        for entry in entries:
            for parameter in entry["parameters"]:
                parameter.pop("use", None)
    return {"releases": description["releases"], "tables": description["tables"]}
