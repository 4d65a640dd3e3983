"""The subset of C that every language can bind, to which Culvert's public headers keep."""

import re
from typing import cast

from clang.cindex import CursorKind

from ..errors import GeneratorError
from ..model import Entry, Library, Signature, Snapshot, Type, resolve
from ..parse.frontend import Cursor, fail, tokens

_PLAIN = re.compile(r"void|_?[Bb]ool|float|double|((un)?signed|char|short|int|long| )+")
_DATA: Type = {"pointer": {"builtin": "void"}}


def refuse(cursor: Cursor, reason: str) -> GeneratorError:
    return fail(cursor, f"{cursor.spelling} is outside the bindable subset: {reason}")


def _is_callback(type_: Type, snapshot: Snapshot) -> bool:
    pointee = resolve(type_, snapshot).get("pointer")
    return pointee is not None and "function" in resolve(pointee, snapshot)


def is_sized(record: Entry) -> bool:
    first: Entry = next(iter(record["fields"]), {})
    return first.get("name") == "size" and first["type"] == {"typedef": "size_t"}


def check_type(cursor: Cursor, type_: Type, snapshot: Snapshot) -> None:
    type_ = resolve(type_, snapshot)
    if inner := type_.get("pointer") or type_.get("array"):
        check_type(cursor, inner, snapshot)
    elif signature := type_.get("function"):
        if signature.get("variadic"):
            raise refuse(cursor, "it is variadic")
        for part in [signature["returns"], *(p["type"] for p in signature["parameters"])]:
            check_type(cursor, part, snapshot)
    elif "record" in type_:
        if snapshot["records"][type_["record"]]["kind"] == "union":
            raise refuse(cursor, "it is or holds a union")
    elif "enum" not in type_ and not _PLAIN.fullmatch(type_.get("builtin", "")):
        raise refuse(cursor, f"it uses {type_.get('builtin', 'a vector or an atomic')}")


def check_record(cursor: Cursor, record: Entry, snapshot: Snapshot) -> None:
    if record["kind"] == "union":
        raise refuse(cursor, "it is a union")
    for field in record["fields"]:
        check_type(cursor, field["type"], snapshot)
        if "bits" in field:
            raise refuse(cursor, f"{field['name']} is a bit-field")
        if field["name"] is None or "." in field["type"].get("record", ""):
            raise refuse(cursor, "it holds a nameless struct")
        if "array" in field["type"] and not field["type"]["length"]:
            raise refuse(cursor, f"{field['name']} is an array with no length")
        if _is_callback(field["type"], snapshot):
            raise refuse(cursor, f"{field['name']} is a function pointer; make it a parameter")
    if cursor.spelling.endswith("_options") and not is_sized(record):
        raise refuse(cursor, "options begin with `size_t size`")


def check_function(cursor: Cursor, function: Entry, snapshot: Snapshot) -> None:
    parameters = function["parameters"]
    check_type(cursor, {"function": cast(Signature, function)}, snapshot)
    if not re.fullmatch(r"cul_[a-z0-9_]+", cursor.spelling):
        raise refuse(cursor, "a function's name is cul_ and lower case")
    if not any(c._kind_id == CursorKind.VISIBILITY_ATTR.value for c in cursor.get_children()):
        raise refuse(cursor, "it lacks CUL_API")
    if "doc" not in function and not any("doc" in parameter for parameter in parameters):
        raise refuse(cursor, "it lacks a /** comment */")
    if not all(argument.spelling for argument in cursor.get_arguments()):
        raise refuse(cursor, "a parameter has no name")
    pointee = resolve(function["returns"], snapshot).get("pointer")
    if pointee not in (None, {"builtin": "char", "qualifiers": ["const"]}):
        raise refuse(cursor, "it returns a pointer that is no string; use an out-parameter")

    names = [parameter["name"] for parameter in parameters]
    for index, parameter in enumerate(parameters):
        if _is_callback(parameter["type"], snapshot):
            data = index - 1 if parameter["name"] == "release" else index + 1
            if data < 0 or names[data : data + 2] != ["data", "release"]:
                raise refuse(cursor, "a callback is followed by `void *data` and `release`")
            release = parameters[data + 1]["type"]
            if parameters[data]["type"] != _DATA or not _is_callback(release, snapshot):
                raise refuse(cursor, "`data` is a `void *`, and `release` a function")


def check_shorthand(cursor: Cursor, library: Library) -> str | None:
    """The exported name that a macro or inline function stands for. None if it offers nothing."""
    name = cursor.spelling
    if name.endswith("_") or name == "CUL_API" or tokens(cursor) == [name]:
        return None
    if name not in library["shorthand"]:
        raise refuse(
            cursor,
            "only C can reach a macro or an inline function; use an enum or export a function, "
            "or list it under [shorthand] in culvert.toml",
        )
    return library["shorthand"][name]


def check_shorthand_targets(snapshot: Snapshot) -> None:
    for name, macro in snapshot["macros"].items():
        target = macro["shorthand_for"]
        if target not in snapshot["functions"] and target not in snapshot["typedefs"]:
            raise GeneratorError(f"culvert.toml: {name} stands for {target}, which is not exported")
