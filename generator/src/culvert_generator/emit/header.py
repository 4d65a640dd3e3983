"""Emits <culvert/LIBRARY.h>."""

from ..cdecl import prototype
from .text import c_string, comment, file_text, fill, guarded
from .view import Run, View, per_thread_name


def _release_macro(view: View) -> str:
    """The release of the headers that a program is compiled with."""
    if view.has_own_numbers:
        return f"CUL_{view.scheme}_HEADER_VERSION"
    return view.library.get("release_macro", "CUDA_VERSION")


def _guard(view: View, run: Run) -> str:
    macro = _release_macro(view)
    if view.has_own_numbers:
        both = f"{macro}, {view.built}"
        return run.guard(f"CUL_BOTH_SINCE({both}, {{}})", f"CUL_BOTH_BEFORE({both}, {{}})")
    return run.guard(f"CUL_SINCE({macro}, {{}})", f"CUL_BEFORE({macro}, {{}})")


def _declaration(view: View, name: str, run: Run) -> list[str]:
    if run.function.get("variadic"):
        return [
            f"#define cul_{name}(...) \\",
            f'    CUL_CALL_VARIADIC({view.domain}, {name}, "{name}", __VA_ARGS__)',
        ]
    lines = []
    for marked in view.runs(name, lambda f: f.get("deprecated") == "declared" or None):
        if set(marked.releases) >= set(run.releases):
            lines += ["CUL_DEPRECATED"]
        elif set(marked.releases) & set(run.releases):
            lines += guarded(_guard(view, marked), ["CUL_DEPRECATED"])
    return lines + fill(f"CUL_API cul_status cul_{name}(", view.wrapper_parameters(run), ");")


def _declarations(view: View, name: str) -> list[str]:
    runs = view.runs(name, lambda f: (prototype(f, names=False), f["symbol"]))
    if len(runs) == 1:
        return guarded(_guard(view, runs[0]), _declaration(view, name, runs[0]))
    lines: list[str] = []
    for run in runs:
        lines += [f"#{'elif' if lines else 'if'} {_guard(view, run)}"]
        lines += _declaration(view, name, run)
    refusal = [f"#undef cul_{name}", f"#define cul_{name} CUL_OTHER_RELEASE({name})"]
    return [*lines, "#else", *refusal, "#endif"]


def _renames(view: View) -> list[str]:
    """The per-thread variants. Renaming comes first, so that it applies to the declarations."""
    lines = []
    for name in view.functions:
        for run in view.runs(name, lambda function: "per_thread_symbol" in function or None):
            lines += guarded(_guard(view, run), [f"#define cul_{name} cul_{per_thread_name(name)}"])
    if not lines:
        return []
    return [*guarded(f"defined({view.library['per_thread_macro']})", lines), ""]


def _versioned_names(view: View) -> list[str]:
    lines = []
    for name in view.functions:
        for run in view.runs(name, lambda function: function.get("declared")):
            declared = run.function["declared"]
            if declared not in view.snapshots[run.releases[-1]]["functions"]:
                lines += guarded(_guard(view, run), [f"#define cul_{declared} cul_{name}"])
    title = comment("NVIDIA's header also accepts these versioned names.")
    return [title, *lines, ""] if lines else []


def header(view: View) -> str:
    library, macro = view.library, _release_macro(view)
    guard = f"CULVERT_{view.name.upper()}_H"
    includes = [f"#include <{library['header']}>"]
    if view.has_own_numbers:
        major, minor = library["version_macros"]
        includes += ["", f"#define {macro} ({major} * 1000 + {minor} * 10)"]
    elif "release_macro" not in library:
        includes.insert(0, "#include <cuda.h>")
    refusal = f"Culvert was built against another major release of {view.product}"
    lines = [
        comment(f"Checked wrappers for {library['title']}."),
        comment(f"Reference: {library['reference']}"),
        f"#ifndef {guard}",
        f"#define {guard}",
        "",
        "#include <culvert/wrapper.h>",
        "",
        *includes,
        "",
        f"#if !CULVERT_WRAPS_{view.name.upper()}",
        f'#error "Culvert was built without {library["header"]}"',
        f"#elif {macro} / 1000 != {view.built} / 1000",
        f"#error {c_string(f'{refusal}; see <culvert/config.h>')}",
        "#endif",
        "",
        *_renames(view),
        "CUL_BEGIN_WRAPPERS",
        "",
        *(line for name in view.functions for line in _declarations(view, name)),
        "",
        "CUL_END_WRAPPERS",
        "",
        *_versioned_names(view),
    ]
    if "extra_header" in library:
        lines += [f"#include <{library['extra_header']}>", ""]
    return file_text([*lines, "#endif"])
