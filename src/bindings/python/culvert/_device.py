"""Devices and their memory pools."""

import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import c_int, c_uint64
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias
from weakref import ref

from . import _native, raw
from ._options import choice, fields_of, nanoseconds
from ._values import fit
from .errors import Error, InvalidHandleError

MemoryKind: TypeAlias = Literal["device", "pinned", "managed"]
MEMORY_KINDS = {
    "device": raw.CUL_MEMORY_DEVICE,
    "pinned": raw.CUL_MEMORY_PINNED,
    "managed": raw.CUL_MEMORY_MANAGED,
}

_NO_LIMIT = 2**64 - 1

# Handles of collected devices that could not be closed on the spot.
_orphans: list[int] = []
# A weak reference to each host function that is alive.
_host_functions: set[object] = set()


def memory_kind(name: str) -> int:
    return choice("memory", name, MEMORY_KINDS)


def host_function(function: Callable[[], object]) -> Callable[[], object]:
    """Notes that GPU work may wait for Python code, for as long as the result lives."""
    if not callable(function):
        raise TypeError(f"a host function must be callable, not {type(function).__name__}")

    def call() -> object:
        _native.keep_thread_state()
        return function()

    _host_functions.add(ref(call, _host_functions.discard))
    return call


def _close_orphans() -> None:
    while True:
        try:
            handle = _orphans.pop()
        except IndexError:
            return
        raw.cul_device_close(handle)


class Properties(NamedTuple):
    name: str
    uuid: str
    pci_bus_id: str
    total_memory: int
    ordinal: int
    capability: int
    multiprocessors: int
    warp_size: int
    max_threads_per_block: int
    max_threads_per_multiprocessor: int
    max_block: tuple[int, int, int]
    max_grid: tuple[int, int, int]
    max_shared_per_block: int
    max_shared_per_multiprocessor: int
    l2_cache_bytes: int
    virtual_memory: bool
    managed_memory: bool
    concurrent_managed_access: bool
    cooperative_launch: bool
    cluster_launch: bool


class PoolStatistics(NamedTuple):
    live_bytes: int
    live_buffers: int
    reserved_bytes: int
    peak_reserved_bytes: int
    limit_bytes: int
    allocations: int
    growths: int


def devices() -> list[Properties]:
    """Describes the visible GPUs, and opens none."""
    described = map(raw.cul_device_describe, range(raw.cul_device_count()))
    return [Properties(*fields_of(one, Properties._fields)) for one in described]


def choose_device(
    *,
    min_memory: int = 0,
    min_capability: int = 0,
    max_capability: int = 0,
    unused: bool = False,
    timeout: float | None = 0,
) -> int:
    """The best GPU's ordinal. With `unused`, waits for one on which no other process computes."""
    needs = raw.cul_device_requirements(
        min_memory=fit(min_memory, c_uint64),
        min_capability=fit(min_capability, c_int),
        max_capability=fit(max_capability, c_int),
    )
    if unused:
        return raw.cul_device_find_unused(needs, nanoseconds(timeout))
    return raw.cul_device_choose(needs)


class Device(_native.Owned):
    """A hold on one GPU, with its own memory pools. Closing it waits for its work, and ends
    everything that was made through it."""

    def __init__(self, ordinal: int = 0):
        _close_orphans()
        self.handle = raw.cul_device_open(ordinal)
        self.ordinal = ordinal
        self.on_pressure(None)

    def close(self) -> None:
        """Waits for the device's work, so it cannot be called inside a host function."""
        if handle := self.handle:
            # Another thread may be closing it too.
            with suppress(InvalidHandleError):
                raw.cul_device_close(handle)
            self.handle = 0
        _close_orphans()

    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if not self.handle or exiting():
            return
        # Another thread may be inside a host function, where nothing may wait for the GPU. And
        # the code that a finalizer interrupts may hold a lock that a host function needs.
        _orphans.append(self.handle)
        self.handle = 0
        if threading.get_ident() == threading.main_thread().ident and not _host_functions:
            with suppress(Error):  # As in a child of fork(), whose handles are its parent's.
                _close_orphans()

    def on_pressure(self, hook: Callable[[int], object] | None) -> None:
        """Before an allocation fails, `hook` is given its bytes and the collector runs. If the
        hook returns true, both run again while memory is short, up to eight times."""

        def relieve(needed: int) -> bool:
            again = hook is not None and hook(needed)
            gc.collect()
            _close_orphans()
            return bool(again)

        raw.cul_pool_set_pressure_hook(self.handle, relieve)

    @cached_property
    def properties(self) -> Properties:
        return Properties(
            *fields_of(raw.cul_device_get_properties(self.handle), Properties._fields)
        )

    @property
    def native(self) -> int:
        """The primary context, as a CUcontext."""
        return raw.cul_device_native(self.handle)

    def memory(self) -> tuple[int, int]:
        """The GPU's free and total bytes, over all processes."""
        return raw.cul_device_memory(self.handle)

    def check(self) -> None:
        """Raises if the device has been reset or has faulted. Does not wait."""
        raw.cul_device_check(self.handle)

    def wait(self) -> None:
        """Waits for every stream that was made through this object."""
        raw.cul_device_wait(self.handle)

    @contextmanager
    def current(self) -> Iterator[None]:
        """Makes the device current on this thread, for raw calls. Do not `await` inside."""
        scope = raw.cul_device_enter(self.handle)
        try:
            yield
        finally:
            raw.cul_device_leave(scope)

    def can_access_peer(self, peer: "Device") -> bool:
        return raw.cul_device_can_access_peer(self.handle, peer.handle)

    def enable_peer(self, peer: "Device") -> None:
        """Lets this device's kernels use the buffers of `peer`."""
        raw.cul_device_enable_peer(self.handle, peer.handle)

    def pool_statistics(self, memory: MemoryKind = "device") -> PoolStatistics:
        found = raw.cul_pool_get_statistics(self.handle, memory_kind(memory))
        return PoolStatistics(*fields_of(found, PoolStatistics._fields))

    def set_pool_limit(self, nbytes: int | None, memory: MemoryKind = "device") -> None:
        """Bounds the bytes that a pool reserves. None lifts the bound."""
        limit = _NO_LIMIT if nbytes is None else nbytes
        raw.cul_pool_set_limit(self.handle, memory_kind(memory), limit)

    def trim_pool(self, keep_bytes: int = 0, memory: MemoryKind = "device") -> None:
        """Gives unused memory back to the driver."""
        raw.cul_pool_trim(self.handle, memory_kind(memory), keep_bytes)


def leak_report(device: Device | None = None) -> str:
    """The handles that are still open, one a line: the device's, or else all."""
    if device is not None and not device.handle:
        return ""
    handle = device.handle if device else 0
    length = raw.cul_leak_report(handle, 1)[1]
    return raw.cul_leak_report(handle, length + 1)[0]


_native.provide(MEMORY_KINDS=MEMORY_KINDS, memory_kind=memory_kind)
