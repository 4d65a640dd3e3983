"""Derives the description's JSON Schema from the model's types."""

import json
from types import NoneType, UnionType
from typing import (
    Any,
    Literal,
    NotRequired,
    TypedDict,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

from .model import FORMAT, Description, Function, Record, Type

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


class Range(TypedDict):
    since: str
    until: NotRequired[str]


class Declared(Range):
    deprecated: NotRequired[Literal["declared"]]
    doc: NotRequired[str]


class FunctionEntry(Range, Function):
    pass


class StatusesEntry(Range):
    statuses: list[str]


class VariableEntry(Range):
    symbol: str
    type: Type


class TypedefEntry(Declared):
    type: Type
    align: NotRequired[int]
    returns_doc: NotRequired[str]


class RecordEntry(Range, Record):
    pass


class EnumEntry(Declared):
    type: Type


class EnumeratorEntry(Declared):
    enum: str
    value: int
    alias: NotRequired[bool]
    needs_restart: NotRequired[bool]


class ConstantEntry(Range):
    type: Type
    value: float | str


class MacroEntry(Range, total=False):
    expansion: str
    parameters: list[str]
    shorthand_for: str
    doc: str


class Tables(TypedDict):
    """An entry holds from its `since`, up to but not including its `until` if it has one."""

    functions: dict[str, list[FunctionEntry]]
    documented_statuses: dict[str, list[StatusesEntry]]
    variables: dict[str, list[VariableEntry]]
    typedefs: dict[str, list[TypedefEntry]]
    records: dict[str, list[RecordEntry]]
    enums: dict[str, list[EnumEntry]]
    enumerators: dict[str, list[EnumeratorEntry]]
    constants: dict[str, list[ConstantEntry]]
    macros: dict[str, list[MacroEntry]]


def _object(shape: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    hints = get_type_hints(shape)
    return {
        **({"description": " ".join(shape.__doc__.split())} if shape.__doc__ else {}),
        "type": "object",
        "properties": {key: _schema(hint, definitions) for key, hint in hints.items()},
        "required": [key for key in hints if key in shape.__required_keys__],
        "additionalProperties": False,
    }


def _schema(hint: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    origin, arguments = get_origin(hint), get_args(hint)
    if is_typeddict(hint):
        if hint.__name__ not in definitions:
            definitions[hint.__name__] = {}  # A type refers to itself.
            definitions[hint.__name__] = _object(hint, definitions)
        return {"$ref": f"#/$defs/{hint.__name__}"}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin in (Union, UnionType):
        return {"anyOf": [_schema(argument, definitions) for argument in arguments]}
    if origin is list:
        return {"type": "array", "items": _schema(arguments[0], definitions)}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema(arguments[1], definitions)}
    return {} if hint is Any else {"type": _SCALARS[hint]}


def schema_text() -> str:
    definitions: dict[str, Any] = {}
    top = _object(Description, definitions)
    top["properties"] |= {"format": {"const": FORMAT}, "tables": _schema(Tables, definitions)}
    kinds = [key for key in get_type_hints(Type) if key not in ("length", "qualifiers")]
    definitions["Type"]["oneOf"] = [{"required": [kind]} for kind in kinds]
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Culvert's API description, format {FORMAT}",
        **top,
        "$defs": dict(sorted(definitions.items())),
    }
    return json.dumps(schema, indent=1) + "\n"
