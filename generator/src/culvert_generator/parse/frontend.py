"""Runs libclang, and fills the gaps in its Python bindings."""

import ctypes
import functools
import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

from clang import cindex

from ..errors import GeneratorError

Cursor: TypeAlias = Any
ClangType: TypeAlias = Any
Unit: TypeAlias = Any

_PROBE_FILE = "culvert-probe.c"
_EVALUATED_INTEGER, _EVALUATED_FLOAT, _EVALUATED_STRING = 1, 2, 4


@functools.cache
def native(name: str, result: Any, *arguments: Any) -> Any:
    """One of libclang's C functions."""
    function = cindex.conf.lib[name]
    function.restype, function.argtypes = result, arguments
    return function


@functools.cache
def _compiler_headers() -> str:
    """Where stddef.h is: libclang's wheel does not bring it."""
    command = [*shlex.split(os.environ.get("CC") or "cc"), "-print-file-name=include"]
    try:
        return os.fsdecode(subprocess.check_output(command)).strip()
    except (OSError, subprocess.CalledProcessError) as error:
        raise GeneratorError(f"parsing needs a C compiler's own headers: {error}") from error


def place(location: Any) -> str:
    return f"{location.file.name}:{location.line}"


def fail(cursor: Cursor, text: str) -> GeneratorError:
    return GeneratorError(f"{place(cursor.location)}: {text}")


def parse_unit(
    header: Path,
    folders: Sequence[Path],
    probes: str = "",
    *,
    defines: Sequence[str] = (),
    macros: bool = False,
) -> Unit:
    """Parses the header, and then `probes`. Only the probes may have errors: after one in a
    header, libclang carries on with wrong types."""
    arguments = ["-xc", "-std=c11", "-w", "-ferror-limit=0", "-isystem", _compiler_headers()]
    arguments += [f"-I{folder}" for folder in folders] + [f"-D{name}" for name in defines]
    options = cindex.TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD if macros else 0
    # The probe file is never written. It lies beside the header, so that it includes that very one.
    path = str(header.with_name(_PROBE_FILE))
    text = f'#include "{header.name}"' + (f"\n{probes}" if probes else "")
    try:
        unit = cindex.Index.create().parse(path, arguments, [(path, text)], options)
    except cindex.TranslationUnitLoadError as error:
        raise GeneratorError(f"{header}:1: libclang cannot read this file") from error
    for diagnostic in unit.diagnostics:
        location = diagnostic.location
        line = probe_line(location)
        if diagnostic.severity >= cindex.Diagnostic.Error and (line or 1) == 1:
            where = end_of(header) if line or not location.file else place(location)
            raise GeneratorError(f"{where}: {diagnostic.spelling}")
    if not probes:
        _refuse_other_toolkits(unit, folders)
    return unit


def _refuse_other_toolkits(unit: Unit, folders: Sequence[Path]) -> None:
    """The compiler's own path may supply a missing header, from another release."""

    def is_given(file: Any) -> bool:
        return any(Path(file.name).is_relative_to(folder) for folder in folders)

    for inclusion in unit.get_includes():
        if is_given(inclusion.source) and not is_given(inclusion.include):
            found = Path(inclusion.include.name)
            if b"NVIDIA" in found.read_bytes():
                raise GeneratorError(
                    f"{place(inclusion.location)}: {found.name} is missing from the folders given, "
                    f"and {found} may be of another release"
                )


def probe_line(location: Any) -> int | None:
    """None for a place outside the probe file."""
    return location.line if location.file and location.file.name.endswith(_PROBE_FILE) else None


def end_of(header: Path) -> str:
    return f"{header}:{max(1, len(header.read_bytes().splitlines()))}"


def tokens(cursor: Cursor) -> list[str]:
    return [t.spelling for t in cursor.get_tokens() if t.kind != cindex.TokenKind.COMMENT]


def is_deprecated(cursor: Cursor) -> bool:
    return bool(cursor.availability == cindex.AvailabilityKind.DEPRECATED)


def evaluate(variable: Cursor) -> int | float | str | None:
    """The value of a variable's initialiser, if it is a constant."""
    pointer = ctypes.c_void_p
    result = native("clang_Cursor_Evaluate", pointer, cindex.Cursor)(variable)
    if not result:
        return None

    def ask(question: str, answer: Any) -> Any:
        return native(f"clang_EvalResult_{question}", answer, pointer)(result)

    value: int | float | str | None = None
    kind = ask("getKind", ctypes.c_int)
    if kind == _EVALUATED_INTEGER and ask("isUnsignedInt", ctypes.c_uint):
        value = ask("getAsUnsigned", ctypes.c_ulonglong)
    elif kind == _EVALUATED_INTEGER:
        value = ask("getAsLongLong", ctypes.c_longlong)
    elif kind == _EVALUATED_FLOAT:
        value = ask("getAsDouble", ctypes.c_double)
    elif kind == _EVALUATED_STRING:
        value = ask("getAsStr", ctypes.c_char_p).decode(errors="backslashreplace")
    ask("dispose", None)
    return value
