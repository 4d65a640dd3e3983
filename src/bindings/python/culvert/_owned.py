"""What every object that owns a handle shares."""

import sys
from collections.abc import Callable, Iterable, Mapping
from ctypes import Array
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from . import raw
from .errors import Error, InvalidHandleError

if TYPE_CHECKING:
    from ._device import Device

_T = TypeVar("_T")


class Owned:
    """Ends with close(), with its `with` block, or when it is collected, whichever comes first.
    Work that is queued, and graphs, keep what they use regardless."""

    #: For the raw layer. Zero once closed.
    handle = 0
    _parent: "Device | None" = None
    _release: ClassVar[Callable[[int], None]]

    def close(self) -> None:
        """Safe on any thread, in any order, inside a host function, and more than once."""
        handle, self.handle = self.handle, 0
        # Closing a device ends the handles that were made through it.
        if handle and (self._parent is None or self._parent.handle):
            try:
                type(self)._release(handle)
            except InvalidHandleError:
                return

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _finalize(self) -> None:
        self.close()

    # At exit the modules may be gone, and the process gives everything back anyway.
    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if self.handle and not exiting():
            try:
                self._finalize()
            except Error:  # As in a child of fork(), whose handles are its parent's.
                return

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"a {type(self).__name__} can be neither copied nor pickled")

    def __repr__(self) -> str:
        return f"<culvert.{type(self).__name__} {hex(self.handle) if self.handle else 'closed'}>"


class OnDevice(Owned):
    """Keeps its device open."""

    device: "Device"

    def _own(self, device: "Device", handle: int) -> Self:
        self.device = self._parent = device
        self.handle = handle
        return self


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
