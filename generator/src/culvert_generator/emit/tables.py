"""Emits the files that cover all the libraries."""

from collections.abc import Sequence

from ..model import Library
from .text import BANNER, c_string, file_text, fill, guarded
from .view import View

_RESTART_CURE = "the process must restart before it can use CUDA again"


def domains_header(libraries: Sequence[Library]) -> str:
    rows = ["CUL_DOMAIN_NONE = 0", "CUL_DOMAIN_CULVERT = 1"]
    rows += [f"CUL_DOMAIN_{each['name'].upper()} = {each['domain']}" for each in libraries]
    return file_text(
        [
            "/* Status domains: one for Culvert, and one for each library that it wraps. */",
            "#ifndef CULVERT_DOMAINS_H",
            "#define CULVERT_DOMAINS_H",
            "",
            "/** The library that a status came from. */",
            "typedef enum cul_domain {",
            ",\n".join(f"    {row}" for row in rows),
            "} cul_domain;",
            "",
            "#endif",
        ]
    )


def statuses_source(views: Sequence[View]) -> str:
    lines = ['#include "base/status.h"', "", "const culi_status_info culi_statuses[] = {"]
    for view in views:
        cures = {
            name: hint["text"]
            for hint in view.library.get("hints", [])
            if "parameters" not in hint and "path_of" not in hint
            for name in hint["statuses"]
        }
        for status in view.description["statuses"]:
            flags = ["CULI_ANSWER"] * status["answer"]
            flags += ["CULI_NEEDS_RESTART"] * status["needs_restart"]
            cure = cures.get(status["name"], _RESTART_CURE if status["needs_restart"] else None)
            row = [
                f"CUL_STATUS({view.domain}, {status['code']})",
                c_string(status["name"]),
                f"CUL_KIND_{status['kind']}",
                " | ".join(flags) or "0",
                c_string(cure) if cure else "NULL",
            ]
            lines += fill("    {", row, "},")
    count = "sizeof culi_statuses / sizeof *culi_statuses"
    return file_text([*lines, "};", "", f"const size_t culi_status_count = {count};"])


def libraries_source(views: Sequence[View]) -> str:
    lines = ['#include "base/library.h"', "", "#include <culvert/config.h>", ""]
    lines += [f"extern culi_library culi_library_{view.name};" for view in views]
    lines += ["", "culi_library *const culi_libraries[] = {"]
    for view in views:
        lines += guarded(f"CULVERT_WRAPS_{view.name.upper()}", [f"    &culi_library_{view.name},"])
    return file_text([*lines, "    NULL,", "};"])


def cmake_lists(views: Sequence[View]) -> str:
    lines = [
        f"# {BANNER}",
        "target_sources(culvert_objects PRIVATE src/libraries.c src/statuses.c)",
    ]
    for view in views:
        words = [view.name, f'"{view.library["header"]}"']
        if view.has_own_numbers:
            words += ["VERSION_MACROS", *view.library["version_macros"]]
            words += ["NEWEST", view.description["releases"][-1]]
        words += ["APART"] * (view.library["ships_with"] == "itself")
        lines.append(f"culvert_add_wrappers({' '.join(words)})")
    return "\n".join(lines) + "\n"
