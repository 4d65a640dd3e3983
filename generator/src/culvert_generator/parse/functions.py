"""Works out the names that a programmer types, and the symbol behind each."""

import re
from typing import cast

from clang.cindex import CursorKind, LinkageKind

from ..cdecl import prototype
from ..model import Function, Library
from .comments import Facts
from .frontend import Cursor, fail, is_deprecated, tokens
from .types import TypeReader


def _callees(function: Cursor) -> list[Cursor]:
    """The library's functions that an inline one uses, directly or through other inline ones."""
    found: list[Cursor] = []
    pending, seen = [function], {function.spelling}
    while pending:
        for node in pending.pop().walk_preorder():
            target = node.referenced if node._kind_id == CursorKind.DECL_REF_EXPR.value else None
            if target is None or target.kind != CursorKind.FUNCTION_DECL:
                continue
            if target.spelling in seen or target.location.is_in_system_header:
                continue
            seen.add(target.spelling)
            if target.get_definition() is not None:
                pending.append(target.get_definition())
            elif not target.spelling.startswith("__builtin_"):
                found.append(target)
    return found


def _only_forwards(function: Cursor, callee: Cursor) -> bool:
    words = tokens(list(function.get_children())[-1])
    arguments = ",".join(argument.spelling for argument in function.get_arguments())
    return "".join(words).replace("{return", "{") == f"{{{callee.spelling}({arguments});}}"


def entry_point(function: Cursor, *, may_adapt: bool = False) -> Cursor | None:
    """The declaration whose symbol a call reaches, or None if the header does all the work."""
    definition = function.get_definition()
    if definition is None:
        if function.linkage != LinkageKind.EXTERNAL:
            raise fail(function, f"{function.spelling} is static, but has no body")
        return function
    callees = _callees(definition)
    if not callees:
        return None
    if len(callees) == 1 and (may_adapt or _only_forwards(definition, callees[0])):
        return callees[0]
    raise fail(
        definition,
        f"the model cannot express {function.spelling}: an inline function must pass its "
        "arguments unchanged to one symbol, or call none",
    )


def typed_names(declared: dict[str, Cursor], expansions: dict[str, str]) -> dict[str, Cursor]:
    """Maps each name to the declaration that it reaches.

    A declaration that is only another name's implementation, as cuMemAlloc_v2 is cuMemAlloc's,
    is not a name of its own.
    """
    names = {name: declared[text] for name, text in expansions.items() if text in declared}
    hidden = {
        cursor.spelling
        for name, cursor in names.items()
        if cursor.spelling != name and re.sub(r"_v\d+", "", cursor.spelling, count=1) == name
    }
    for name, cursor in declared.items():
        target = entry_point(cursor)
        if target is not None and target.spelling != name and target.spelling.startswith("__"):
            hidden.add(target.spelling)
    for name, cursor in declared.items():
        if name not in hidden and name not in names:
            names[name] = cursor
    return names


def _symbol(target: Cursor, release: str) -> str:
    suffix = "_" + release.replace(".", "_")
    symbol: str = target.mangled_name
    return symbol.removesuffix(suffix) + "_{major}_{minor}" if symbol.endswith(suffix) else symbol


def read_function(
    name: str, cursor: Cursor, facts: Facts, types: TypeReader, release: str
) -> Function:
    target = entry_point(cursor)
    symbol = None if target is None else _symbol(target, release)
    function = cast(Function, {"symbol": symbol, **types.signature(cursor.type, cursor)})
    if "@" in prototype(function) or re.search(r"\w\.\w", prototype(function)):
        raise fail(cursor, f"a wrapper cannot spell the nameless type that {name} declares")
    if cursor.spelling != name:
        function["declared"] = cursor.spelling
    if is_deprecated(cursor):
        function["deprecated"] = "declared"
    elif facts.deprecated:
        function["deprecated"] = "documented"
    for parameter in function["parameters"]:
        if parameter["name"] in facts.directions:
            parameter["documented"] = facts.directions[parameter["name"]]
    return function


def add_per_thread_symbol(
    name: str, function: Function, ordinary: Cursor, variant: Cursor, library: Library, release: str
) -> None:
    """`variant` is what the name reaches under the library's per-thread macro."""
    adapts = name in library.get("per_thread_prologues", {})
    target = entry_point(variant, may_adapt=adapts)
    if target is None or (_symbol(target, release) == function["symbol"] and not adapts):
        return
    if variant.type.get_canonical().spelling != ordinary.type.get_canonical().spelling:
        raise fail(
            variant, f"the model cannot express {name}: its per-thread variant has another type"
        )
    if function.get("variadic"):
        raise fail(
            variant, f"{name} cannot be wrapped: it is variadic and has a per-thread variant"
        )
    function["per_thread_symbol"] = _symbol(target, release)
