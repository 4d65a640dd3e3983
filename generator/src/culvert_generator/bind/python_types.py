"""Spells the description's types for ctypes, and for annotations."""

import keyword

from ..model import Entry, Type
from .api import Release, is_const

RESERVED = frozenset(keyword.kwlist)
_CTYPES_NAMES = {"c_schar": "c_byte", "c_uchar": "c_ubyte"}


def is_handle(release: Release, type_: Type) -> bool:
    """Culvert's handles are structs of one integer, which every ABI of ours passes as that."""
    record = release.record(type_) if release.api.own else None
    return record is not None and [field["name"] for field in record["fields"]] == ["id"]


def is_struct(release: Release, type_: Type) -> bool:
    return bool(release.record(type_)) and not is_handle(release, type_)


def is_string(release: Release, type_: Type) -> bool:
    target = release.resolve(release.resolve(type_).get("pointer", {}))
    return target.get("builtin") == "char" and is_const(target)


def signature_of(release: Release, type_: Type) -> Entry | None:
    """That of a function, or of a pointer to one."""
    signature = release.resolve(release.pointee(type_) or {}).get("function")
    return dict(signature) if signature and release.can_call(dict(signature)) else None


def records_in(release: Release, type_: Type) -> set[str]:
    """The records that the type's spelling may name."""
    type_ = release.resolve(type_)
    if is_struct(release, type_):
        return {type_["record"]}
    inner = type_.get("pointer") or type_.get("array")
    return records_in(release, inner) if inner else set()


def prototype(release: Release, signature: Entry) -> str:
    def passed(type_: Type) -> str:
        plain = is_string(release, type_) or not release.pointee(type_)
        return ctype(release, type_) if plain else "c_void_p"

    returns = "None" if release.is_void(signature["returns"]) else passed(signature["returns"])
    types = [passed(parameter["type"]) for parameter in signature["parameters"]]
    return f"_f.prototype({', '.join([returns, *types])})"


def ctype(release: Release, type_: Type, undefined: frozenset[str] = frozenset()) -> str:
    """A pointer is untyped if it leads to one of the `undefined` records."""
    type_ = release.resolve(type_)
    if scalar := release.scalar(type_):
        return _CTYPES_NAMES.get(scalar.name, scalar.name)
    if is_handle(release, type_):
        return "c_uint64"
    if "record" in type_:
        return release.api.tag(type_["record"])
    if "array" in type_:
        return f"{ctype(release, type_['array'], undefined)} * {type_['length'] or 0}"
    if is_string(release, type_):
        return "c_char_p"
    if signature := signature_of(release, type_):
        return prototype(release, signature)
    target = type_["pointer"]
    if release.measure(target) and not records_in(release, target) & undefined:
        return f"POINTER({ctype(release, target, undefined)})"
    return "c_void_p"


def annotation(release: Release, type_: Type) -> str:
    """The Python type of a value. A pointer is its address."""
    if is_struct(release, type_):
        return type_.get("typedef") or ctype(release, type_)
    scalar = release.scalar(type_)
    if scalar and scalar.shape[0] in "bf":
        return "bool" if scalar.shape == "bool" else "float"
    return "int"
