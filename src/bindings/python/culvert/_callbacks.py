"""Lets C call Python, for as long as it may and no longer.

C never gets a Python object's address. It gets an entry point that is never freed, and as its data
a key into one table, which holds the callable until its lifetime is over.
"""

import atexit
import ctypes
import itertools
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from . import _native

Function = Callable[..., Any]

# How long an exit waits for a callback that has begun.
_EXIT_PATIENCE_NS = 5 * 10**9

_keys = itertools.count(1)
# Each callable, and whether its first call is its last.
_table: dict[int, tuple[Function, bool]] = {}
_lasting_keys: dict[Function, int] = {}
# Whether one of NVIDIA's libraries has been given an entry point, which Culvert cannot stop.
_unguarded = False


def _address(entry: Any) -> int:
    return ctypes.cast(entry, ctypes.c_void_p).value or 0


def _lasting(plain: Any, function: Function) -> int:
    """An entry point that outlives the interpreter's modules. An exception cannot cross C, so it
    is printed, and the result is zero."""

    def enter(*arguments: Any) -> Any:
        try:
            result = function(*arguments)
            return plain._restype_ and (result or 0)
        except BaseException:
            sys.excepthook(*sys.exc_info())
            return 0

    entry = plain(enter)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(entry))
    return _address(entry)


@cache
def prototype(returns: Any, *parameters: Any) -> Any:
    """A function pointer type. One that is made from a Python callable stays valid for good."""
    plain: Any = ctypes.CFUNCTYPE(returns, *parameters)

    def make(cls: Any, target: Function | int = 0) -> Any:
        global _unguarded
        if callable(target):
            _unguarded = True
            target = _lasting_entry(plain, target)
        return plain.__new__(cls, target)

    copied = {name: getattr(plain, name) for name in ("_flags_", "_restype_", "_argtypes_")}
    return type("FunctionPointer", (plain,), {**copied, "__new__": make, "plain": plain})


_lasting_entry = cache(_lasting)


@cache
def _dispatcher(plain: Any, position: int) -> int:
    def dispatch(*arguments: Any) -> Any:
        key = arguments[position]
        if (found := _table.get(key)) is None:
            return 0
        if found[1]:
            del _table[key]
        return found[0](*arguments[:position], *arguments[position + 1 :])

    return _lasting(plain, dispatch)


def _forget(key: int) -> None:
    """The release function, which runs on Culvert's callback thread."""
    _native.keep_thread_state()
    _table.pop(key, None)


_release = _lasting(ctypes.CFUNCTYPE(None, ctypes.c_void_p), _forget)


class Callback:
    """The function of one call into C, which is its index, and the `data` and `release` for it.

    `position` is where the function gets its data, if it has any. `lifetime` is as in the API
    description. Where its end cannot be seen, each distinct callable is kept for good.
    """

    _function = data = release = 0
    # The key to remove when the call is over.
    _loan = 0

    def __init__(
        self, type_: Any, position: int | None, lifetime: str, nvidia: bool, target: Function | None
    ):
        global _unguarded
        self._brief = lifetime == "call"
        if target is None:
            return
        if not callable(target):
            raise TypeError(f"a callback must be callable, not {type(target).__name__}")
        _unguarded |= nvidia and not self._brief
        if position is None:
            self._entry = type_.plain(target) if self._brief else type_(target)
            self._function = _address(self._entry)
            return
        if lifetime in ("call", "once", "until_release"):
            key = self._loan = next(_keys)
        else:
            key = _lasting_keys.setdefault(target, next(_keys))
        _table[key] = target, lifetime == "once"
        self._function, self.data, self.release = _dispatcher(type_.plain, position), key, _release

    def __index__(self) -> int:
        return self._function

    def hand_over(self) -> None:
        """The call has succeeded. One that fails never calls back."""
        if not self._brief:
            self._loan = 0

    def __del__(self) -> None:
        if self._loan:
            _table.pop(self._loan, None)


def _finish_driver_work() -> None:
    """Waits for this thread's context and the primary ones, and so for their host functions."""
    from .errors import Error
    from .raw import cuda

    with suppress(Error):
        cuda.cuCtxSynchronize()
    with suppress(Error):
        for device in map(cuda.cuDeviceGet, range(cuda.cuDeviceGetCount())):
            if cuda.cuDevicePrimaryCtxGetState(device)[1]:
                cuda.cuCtxPushCurrent(cuda.cuDevicePrimaryCtxRetain(device))
                with suppress(Error):
                    cuda.cuCtxSynchronize()
                cuda.cuCtxPopCurrent()
                cuda.cuDevicePrimaryCtxRelease(device)


@atexit.register
def _stop() -> None:
    """Runs while the interpreter is whole. No thread of C's may enter it afterwards."""
    from .raw import cul_callbacks_stop

    try:
        if _unguarded:
            _finish_driver_work()
    finally:
        cul_callbacks_stop(_EXIT_PATIENCE_NS)
