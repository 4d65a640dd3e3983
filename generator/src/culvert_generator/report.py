"""Says what differs between two snapshots of a library."""

from collections.abc import Iterator
from typing import cast

from .cdecl import declare, prototype
from .model import Entry, Function, Library, Snapshot
from .pointers import Annotator, is_unknown

_NOUNS = {
    "functions": "function",
    "variables": "variable",
    "typedefs": "typedef",
    "records": "record",
    "enums": "enum",
    "enumerators": "enumerator",
    "constants": "constant",
    "macros": "macro",
}
_SCALAR_KEYS = (
    "symbol",
    "per_thread_symbol",
    "kind",
    "size",
    "align",
    "enum",
    "value",
    "expansion",
)


def _fields(record: Entry) -> dict[str, str]:
    described = {}
    for index, field in enumerate(record.get("fields", [])):
        if "bits" in field:
            place = f"bit {field['bit_offset']}, {field['bits']} wide"
        else:
            place = str(field["offset"])
        described[field["name"] or f"#{index}"] = (
            f"{declare(field['type'], names=False)} at {place}"
        )
    return described


def _aspects(table: str, entry: Entry) -> dict[str, str]:
    """What callers depend on. Parameter names and documentation are not among it."""
    aspects = {key.replace("_", " "): str(entry[key]) for key in _SCALAR_KEYS if key in entry}
    if table == "functions":
        aspects["signature"] = prototype(cast(Function, entry), names=False)
    elif "parameters" in entry:
        aspects["parameter count"] = str(len(entry["parameters"]))
    if "type" in entry:
        aspects["type"] = declare(entry["type"], names=False)
    return aspects | {f"field {name}": text for name, text in _fields(entry).items()}


def _changes(table: str, old: Entry, new: Entry) -> Iterator[str]:
    before, after = _aspects(table, old), _aspects(table, new)
    for aspect in before | after:
        if before.get(aspect) != after.get(aspect):
            yield f"{aspect}: {before.get(aspect, 'none')} -> {after.get(aspect, 'none')}"


def _unannotated(library: Library, old: Snapshot, new: Snapshot) -> Iterator[str]:
    annotator = Annotator(library)
    for name, function in sorted(new["functions"].items()):
        earlier = old["functions"].get(name, {}).get("parameters", [])
        for index, parameter in enumerate(annotator.members("parameters", name, function, new)):
            if is_unknown(parameter) and not any(
                p["type"] == parameter["type"] and (i == index or p["name"] == parameter["name"])
                for i, p in enumerate(earlier)
            ):
                yield f"{name}.{parameter['name']}"


def report(library: Library, title: str, old: Snapshot, new: Snapshot) -> str:
    sections: dict[str, list[str]] = {"added": [], "removed": [], "deprecated": [], "changed": []}
    for table, noun in _NOUNS.items():
        for name in sorted(old[table] | new[table]):
            before, after = old[table].get(name), new[table].get(name)
            item = name if " " in name else f"{noun} {name}"
            if after is None:
                sections["removed"].append(item)
                continue
            if before is None:
                sections["added"].append(item)
            elif before != after and (changes := list(_changes(table, before, after))):
                sections["changed"].append("\n      ".join([item, *changes]))
            if "deprecated" in after and "deprecated" not in (before or {}):
                sections["deprecated"].append(item)
    sections["new pointer parameters without an annotation"] = list(_unannotated(library, old, new))

    lines = [f"{library['name']}: {title}"]
    for heading, items in sections.items():
        if items:
            lines += [f"  {heading} ({len(items)})", *(f"    {item}" for item in items)]
    return "\n".join(lines if len(lines) > 1 else [*lines, "  no differences"])
