"""Converts single values, for the raw layer's rarer arguments and for the fields of structs."""

import ctypes
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from . import _native

Text: TypeAlias = "str | bytes | os.PathLike[str]"


def fit(value: Any, holder: Any) -> Any:
    """A ctypes number that holds exactly `value`. A struct's field would wrap it silently."""
    held = holder(value)
    if held.value != value:
        raise OverflowError(f"{value} does not fit in a {holder.__name__}")
    return held


def text(given: "Text | None") -> bytes | None:
    if given is None:
        return None
    encoded = given.encode(errors="surrogateescape") if type(given) is str else os.fsencode(given)
    if b"\0" in encoded:
        raise ValueError("a C string cannot hold a zero byte")
    return encoded


def array_of(element: Any, items: Sequence[Any]) -> Any:
    """A ctypes array, or None for no items."""
    if element is ctypes.c_char_p:
        items = [text(item) for item in items]
    return (element * len(items))(*items) if items else None


def _address_of(pointer: Any) -> int:
    # Text would be converted into memory that is gone by the time of the call.
    if not isinstance(pointer, str):
        with suppress(ctypes.ArgumentError):
            return ctypes.cast(pointer, ctypes.c_void_p).value or 0
    raise TypeError(f"expected an address, not {type(pointer).__name__}")


_native.provide(
    CData=ctypes.Array.__mro__[1],
    CArgument=type(ctypes.byref(ctypes.c_char())),
    CPointer=ctypes._Pointer,
    address_of=_address_of,
    text=text,
)
