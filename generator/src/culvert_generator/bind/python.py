"""Emits culvert.raw: Culvert's own API in the package, and a module for each wrapped library."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter

from ..emit.text import BANNER
from .api import STANDARD_TYPEDEFS, Api, Release, Variant, identifier, wrap
from .python_call import Call
from .python_types import RESERVED, ctype, is_handle, is_struct, records_in

_PROLOGUE = '''# {banner}
# A name that changed between releases is declared once for each; type checkers take the newest.
# mypy: ignore-errors
"""The raw layer of {title}."""
from __future__ import annotations

from collections.abc import Callable
from ctypes import *

from culvert import _ffi as _f
from culvert import _parameters as _p
'''


def _needs(release: Release, key: str) -> set[str]:
    members = release.members(key)
    return {r for member in members if member.type for r in records_in(release, member.type)}


def _leading_back(release: Release, key: str) -> frozenset[str]:
    """The records in `key`'s fields that cannot be defined first, because they mention it."""

    def reaches(start: str) -> bool:
        seen, waiting = set(), [start]
        while waiting and key not in seen:
            if (current := waiting.pop()) not in seen:
                seen.add(current)
                waiting += _needs(release, current)
        return key in seen

    return frozenset(filter(reaches, _needs(release, key)))


def _structs(release: Release) -> list[str]:
    return [key for key in release.tables["records"] if is_struct(release, {"record": key})]


def _record(release: Release, key: str) -> str:
    record, members = release.tables["records"][key], release.members(key)
    base = "Sized" if record.get("sized") else record["kind"].capitalize()
    undefined = _leading_back(release, key)
    fields = [
        f'("{identifier(member.name, RESERVED)}", '
        + (ctype(release, member.type, undefined) if member.type else f"c_ubyte * {member.size}")
        + ")"
        for member in members
    ]
    lines = [f"class {release.api.tag(key)}(_f.{base}):", "    __slots__ = ()"]
    if anonymous := [f'"{member.name}"' for member in members if member.anonymous]:
        lines.append(f"    _anonymous_ = [{', '.join(anonymous)}]")
    return "\n".join([*lines, wrap("    _fields_ = [", fields, "]", 8)])


def _record_order(api: Api) -> Iterable[str]:
    """One order that suits every release: a record comes after those in its fields."""
    order: TopologicalSorter[str] = TopologicalSorter()
    for release in api.releases:
        for key in _structs(release):
            held = {
                other
                for member in release.members(key)
                if member.type and "POINTER" not in ctype(release, member.type)
                for other in records_in(release, member.type)
            }
            order.add(key, *sorted(held | _needs(release, key) - _leading_back(release, key)))
    return order.static_order()


def _aliases(release: Release) -> dict[str, str]:
    aliases = {}
    for key in release.tables["records"]:
        if is_handle(release, {"record": key}):
            aliases[release.api.tag(key)] = "c_uint64"
    for key in release.tables["enums"]:
        if key.startswith("enum ") and not key.endswith("_enum"):
            aliases[release.api.tag(key)] = ctype(release, {"enum": key})
    for name in release.tables["typedefs"]:
        if name not in STANDARD_TYPEDEFS and release.measure({"typedef": name}):
            aliases[name] = ctype(release, {"typedef": name})
    return {name: f"{name} = {value}" for name, value in aliases.items() if name != value}


def _values(release: Release) -> dict[str, str]:
    def literal(value: object) -> str:
        odd = isinstance(value, float) and not math.isfinite(value)
        return f'float("{value}")' if odd else ascii(value)

    return {
        name: f"{identifier(name, RESERVED)} = {literal(entry['value'])}"
        for name, entry in release.values()
    }


def _functions(release: Release) -> dict[str, str]:
    return {
        name: Call(release, name, function).text() + "\n" for name, function in release.exports()
    }


def _condition(variant: Variant) -> str:
    if variant.since and variant.until:
        return f"{variant.since} <= _V < {variant.until}"
    return f"_V >= {variant.since}" if variant.since else f"_V < {variant.until}"


def _section(declarations: Iterable[list[Variant]], *, ordered: bool = False) -> list[str]:
    """Groups declarations by their releases, unless their order matters."""
    variants = [variant for runs in declarations for variant in reversed(runs)]
    if not ordered:
        variants.sort(key=lambda variant: (-(variant.until or math.inf), variant.since or 0))
    lines, last = [""], ""
    for variant in variants:
        condition = _condition(variant) if variant.since or variant.until else ""
        if condition and condition != last:
            lines.append(f"if {condition}:")
        lines.append(textwrap.indent(variant.text, "    " if condition else ""))
        last = condition
    return lines


def _module(api: Api) -> str:
    records = api.variants(lambda release: {k: _record(release, k) for k in _structs(release)})
    title = "Culvert's own API" if api.own else api.library["title"]
    lines = [
        _PROLOGUE.format(banner=BANNER, title=title.replace("\\", "/").replace('"', "'")),
        *([] if api.own else [f'_V = _f.release_of("{api.name}")']),
        *_section(api.variants(_values).values()),
        *_section((records[key] for key in _record_order(api)), ordered=True),
        *_section(api.variants(_aliases).values()),
        *_section(api.variants(_functions).values()),
    ]
    return "\n".join(lines).rstrip() + "\n"


def files(apis: Sequence[Api]) -> dict[str, str]:
    return {f"python/{'__init__' if api.own else api.name}.py": _module(api) for api in apis}
