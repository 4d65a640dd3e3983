"""Emits a library's wrappers. src/base/wrap.h has the macros that they use."""

import re

from ..cdecl import prototype
from ..model import Function, release_number
from .arguments import Arguments
from .text import c_string, file_text, fill, guarded
from .view import Run, View, per_thread_name


def _template(view: View, text: str) -> str:
    """A string in which {major} and {minor} stand for the release that is built against."""
    parts = re.split(r"(\{major\}|\{minor\})", text)
    macros = {"{major}": f"CULI_{view.scheme}_MAJOR", "{minor}": f"CULI_{view.scheme}_MINOR"}
    return " ".join(macros.get(part) or c_string(part) for part in parts if part)


def _format_literals(formats: list[str]) -> list[str]:
    """Adjacent literals, each short enough for a line."""
    chunks = [""]
    for index, text in enumerate(formats):
        if chunks[-1] and len(chunks[-1]) + len(text) > 76:
            chunks.append("")
        chunks[-1] += text + ("|" if index + 1 < len(formats) else "")
    return [c_string(chunk) for chunk in chunks]


def _identity(function: Function) -> object:
    return prototype(function, names=False), function["symbol"], function.get("per_thread_symbol")


class _Source:
    def __init__(self, view: View):
        self.view = view
        self.arguments = Arguments(view)
        self.first_seen: dict[str, str] = {}
        for release, snapshot in view.snapshots.items():
            for function in snapshot["functions"].values():
                for symbol in (function["symbol"], function.get("per_thread_symbol")):
                    self.first_seen.setdefault(symbol, release)

    def brought_by(self, symbol: str) -> str:
        if "{" in symbol:
            return _template(self.view, "{major}.{minor}")
        releases = self.view.description["releases"]
        release = self.first_seen[symbol]
        index = releases.index(release)
        if index == 0:
            return c_string(f"{release} or earlier")
        # A release between two known ones may have brought it.
        before, number = release_number(releases[index - 1]), release_number(release)
        gap = number - before > 10 and number % 1000 != 0
        return c_string(f"{release} or shortly before" if gap else release)

    def entry(self, name: str, wrapper: str, symbol: str | None, formats: list[str]) -> list[str]:
        located = (
            [_template(self.view, symbol), self.brought_by(symbol)] if symbol else ["NULL", "NULL"]
        )
        literals = _format_literals(formats)
        items = [f"entry_{wrapper}", c_string(name), *located, literals[0]]
        lines = fill("CULI_FUNCTION(", items, "" if literals[1:] else ");")
        lines += [f"              {literal}" for literal in literals[1:]]
        return lines if len(literals) == 1 else [*lines[:-1], lines[-1] + ");"]

    def body(self, name: str, wrapper: str, run: Run, values: list[str]) -> list[str]:
        passed = [parameter["name"] for parameter in run.function["parameters"]]
        result = self.view.result_parameter(run)
        target = f"(&{name})" if run.function["symbol"] is None else f"CULI_NATIVE({name})"
        lines = [f"    CULI_REQUIRE_RESULT(entry_{wrapper}, {result['name']});"] if result else []
        opening, closing = f"{target}(", ")"
        if not self.view.returns_status(run):
            stored = f"*{result['name']} = " if result else ""
            opening, closing = f"({stored}{opening}", "), 0)"
        call = opening + ", ".join(passed) + closing
        if len(call) <= 84:
            return lines + fill("    CULI_WRAP(", [f"entry_{wrapper}", call, *values], ");")
        indent = " " * len("    CULI_WRAP(")
        lines += [f"    CULI_WRAP(entry_{wrapper},"]
        lines += fill(indent + opening, passed, closing + ("," if values else ");"))
        return lines + (fill(indent, values, ");") if values else [])

    def wrapper(self, name: str, run: Run, *, per_thread: bool) -> list[str]:
        function = run.function
        wrapper = per_thread_name(name) if per_thread else name
        symbol = function["per_thread_symbol"] if per_thread else function["symbol"]
        formats, values = self.arguments.of(run)
        lines = self.entry(name, wrapper, symbol, formats)
        if function.get("variadic"):
            return lines
        if per_thread:
            lines.append(f"CUL_API __typeof__(cul_{name}) cul_{wrapper};")
        lines += fill(f"cul_status cul_{wrapper}(", self.view.wrapper_parameters(run), ") {")
        if per_thread:
            prologue = self.view.library.get("per_thread_prologues", {}).get(name, "")
            lines += [f"    {line}" for line in prologue.splitlines()]
        return [*lines, *self.body(name, wrapper, run, values), "}"]

    def hints(self) -> list[str]:
        """The hints that depend on the call. The others stand in the table of statuses."""
        codes = self.view.description["tables"]["enumerators"]
        lines = ["static const culi_hint hints[] = {"]
        for hint in self.view.library.get("hints", []):
            if "parameters" in hint or "path_of" in hint:
                path_of = c_string(hint["path_of"]) if "path_of" in hint else "NULL"
                for status in hint["statuses"]:
                    for parameter in [*map(c_string, hint.get("parameters", []))] or ["NULL"]:
                        row = [str(codes[status][-1]["value"]), parameter, path_of]
                        lines += fill("    {", [*row, c_string(hint["text"])], "},")
        return [*lines, "    {0, NULL, NULL, NULL},", "};", ""]

    def library(self) -> list[str]:
        library = self.view.library
        packages = {
            "driver": c_string("the NVIDIA driver"),
            "toolkit": '"the CUDA " CULI_CUDA_MAJOR " toolkit"',
            "itself": c_string(library["title"]),
        }
        members = {
            "name": c_string(self.view.name),
            "domain": self.view.domain,
            "soname": _template(self.view, library["soname"]),
            "variable": c_string(f"CULVERT_{self.view.name.upper()}_LIBRARY"),
            "package": packages[library["ships_with"]],
            "product": c_string(self.view.product),
            "built_version": self.view.built,
            "ships_with_driver": str(library["ships_with"] == "driver").lower(),
            "same_major": str(library.get("same_major", False)).lower(),
            "ends_at_fork": str(library.get("ends_at_fork", False)).lower(),
        }
        if "companion" in library:
            members["companion"] = c_string(library["companion"])
        if "version" in library:
            members["version_symbol"] = c_string(library["version"]["function"])
            members["version_is_packed"] = str(library["version"]["form"] == "packed").lower()
        members |= {"hints": "hints", "functions": "functions"}
        members["function_count"] = "sizeof functions / sizeof *functions"
        rows = [f"    .{key} = {value}," for key, value in members.items()]
        return ["culi_library CULI_THIS_LIBRARY = {", *rows, "};"]


def _unknown_major_check(view: View) -> list[str]:
    if "release_macro" not in view.library:
        return []
    newest = release_number(view.description["releases"][-1]) // 1000
    error = '#error "These headers are of a new major release; run ./dev generate --add DIR"'
    return [*guarded(f"{view.library['release_macro']} / 1000 > {newest}", [error]), ""]


def source(view: View) -> str:
    emitter = _Source(view)
    wrappers, table = [], []
    for name in view.functions:
        for run in view.runs(name, _identity):
            lines = emitter.wrapper(name, run, per_thread=False)
            rows = [f"    &entry_{name},"]
            if "per_thread_symbol" in run.function:
                lines += ["", *emitter.wrapper(name, run, per_thread=True)]
                rows += [f"    &entry_{per_thread_name(name)},"]
            wrappers += [*guarded(view.build_guard(run), lines), ""]
            table += guarded(view.build_guard(run), rows)
    per_thread = view.library.get("per_thread_macro")
    return file_text(
        [
            *([f"#undef {per_thread}"] if per_thread else []),
            f"#define CULI_THIS_LIBRARY culi_library_{view.name}",
            '#include "base/wrap.h"',
            "",
            f"#include <culvert/{view.name}.h>",
            "",
            *_unknown_major_check(view),
            *emitter.arguments.name_tables(),
            *wrappers,
            "static culi_function *const functions[] = {",
            *table,
            "};",
            "",
            *emitter.hints(),
            *emitter.library(),
        ]
    )
