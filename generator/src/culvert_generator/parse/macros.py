"""Reads macros by having the compiler expand and evaluate them."""

import ctypes
import math
import re
from collections.abc import Iterable

from clang import cindex
from clang.cindex import CursorKind

from ..model import Entry
from .frontend import Cursor, Unit, evaluate, native, probe_line, tokens
from .types import TypeReader

_PREFIX = "culvert_probe_"


def is_function_like(macro: Cursor) -> bool:
    return bool(native("clang_Cursor_isMacroFunctionLike", ctypes.c_uint, cindex.Cursor)(macro))


def function_like_entry(macro: Cursor) -> Entry:
    words = tokens(macro)
    return {"parameters": [word for word in words[2 : words.index(")")] if word != ","]}


def _probed(unit: Unit, tag: str) -> dict[str, Cursor]:
    prefix = f"{_PREFIX}{tag}_"
    return {
        cursor.spelling.removeprefix(prefix): cursor
        for cursor in unit.cursor.get_children()
        if cursor._kind_id == CursorKind.VAR_DECL.value and cursor.spelling.startswith(prefix)
    }


def expansion_probes(names: Iterable[str]) -> str:
    lines = ["#define CULVERT_QUOTE(...) #__VA_ARGS__"]
    lines += ["#define CULVERT_TEXT(...) CULVERT_QUOTE(__VA_ARGS__)"]
    for name in names:
        lines += [f"#ifdef {name}", f"const char *{_PREFIX}text_{name} = CULVERT_TEXT({name});"]
        lines += ["#endif"]
    return "\n".join(lines) + "\n"


def read_expansions(unit: Unit) -> dict[str, str]:
    """The full expansion of each probed name that is still a macro at the header's end."""
    return {name: str(evaluate(cursor)) for name, cursor in _probed(unit, "text").items()}


def value_probes(expansions: dict[str, str]) -> str:
    lines = []
    for name, text in expansions.items():
        # Stray braces would derail the parser past this probe's line.
        if text and not re.search(r"[{};]", re.sub(r'"(\\.|[^"\\])*"', "", text)):
            lines.append(f"__auto_type {_PREFIX}value_{name} = {name};")
            lines.append(f"unsigned long long {_PREFIX}bits_{name} = (unsigned long long)({name});")
    return "\n".join(lines) + "\n"


def constant_entry(variable: Cursor, type_: cindex.Type, types: TypeReader) -> Entry | None:
    value = evaluate(variable)
    if value is None:
        return None
    if isinstance(value, float) and not math.isfinite(value):
        value = str(value)  # JSON has no such numbers.
    return {"type": types.read(type_, variable, variable.spelling), "value": value}


def read_constants(unit: Unit, types: TypeReader) -> dict[str, Entry]:
    """The probed macros that are numbers, strings or cast pointers."""
    broken = {probe_line(diagnostic.location) for diagnostic in unit.diagnostics}
    bits = _probed(unit, "bits")
    constants = {}
    for name, variable in _probed(unit, "value").items():
        if variable.location.line not in broken:
            type_ = list(variable.get_children())[-1].type
            entry = constant_entry(variable, type_, types)
            if entry is None and name in bits:
                entry = constant_entry(bits[name], type_, types)
            if entry is not None:
                constants[name] = entry
    return constants
