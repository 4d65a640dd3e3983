"""Converts between the classes' options and results, and the raw layer's."""

from collections.abc import Iterable, Mapping
from ctypes import Array
from typing import Any, TypeVar

from . import _native, raw

_T = TypeVar("_T")


def choice(what: str, name: str, choices: Mapping[str, _T]) -> _T:
    if name not in choices:
        raise ValueError(f"{what} is {name!r}, and not one of {', '.join(choices)}")
    return choices[name]


def name_of(value: int, choices: Mapping[str, int]) -> str:
    return next((name for name, known in choices.items() if known == value), str(value))


def nanoseconds(seconds: float | None) -> int:
    """A timeout. One of a century or more is none."""
    endless = seconds is None or seconds >= 100 * 365 * 86400
    return raw.CUL_FOREVER if endless else max(0, round((seconds or 0) * 1e9))


def fields_of(struct: object, names: Iterable[str]) -> list[Any]:
    """A struct's fields as plain Python values."""

    def plain(field: object) -> object:
        if isinstance(field, bytes):
            return field.decode(errors="replace")
        return tuple(field) if isinstance(field, Array) else field

    return [plain(getattr(struct, name)) for name in names]


_native.provide(nanoseconds=nanoseconds)
