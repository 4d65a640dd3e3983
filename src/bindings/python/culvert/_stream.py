"""Streams and events."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self
from weakref import ref

from . import _native, raw
from ._device import Device, host_function
from ._options import nanoseconds
from .errors import Error, from_status

# By the borrower's handle. As its attribute, a lender could be finalized first, in a cycle.
_lenders: dict[int, object] = {}


class Recording(set[ref[_native.Buffer]]):
    """The buffers that a graph uses, of those that Python still has. The library itself keeps the
    memory alive. The streams that join a capture share one."""

    #: Whether a stream that has it is still capturing.
    open = True

    def note(self, buffer: _native.Buffer) -> None:
        self.add(ref(buffer, self.discard))

    def extend(self, other: "Recording | None") -> None:
        for reference in list(other or ()):
            if (buffer := reference()) is not None:
                self.note(buffer)


def token_of(sent: bytes) -> raw.cul_token:
    if len(sent) != raw.CUL_TOKEN_SIZE:
        raise ValueError(f"a token has {raw.CUL_TOKEN_SIZE} bytes, not {len(sent)}")
    return raw.cul_token.from_buffer_copy(sent)


def _native_of(stream: Any) -> int:
    if isinstance(stream, int):
        return stream
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    for name in ("cuda_stream", "ptr"):
        if hasattr(stream, name):
            return int(getattr(stream, name))
    raise TypeError(f"a {type(stream).__name__} is not a CUDA stream")


class Stream(_native.Stream):
    """Stream(device, *, priority=0, label=None)

    A queue of work. Closing it does not wait, and its work goes on.
    """

    _release = raw.cul_stream_release

    @classmethod
    def borrow(cls, device: Device, stream: object) -> Self:
        """Wraps PyTorch's, CuPy's or any `__cuda_stream__`, and keeps it alive; or a CUstream."""
        made = cls.__new__(cls)
        made._own(device, raw.cul_stream_borrow(device.handle, _native_of(stream)))
        _lenders[made.handle] = stream
        return made

    def close(self) -> None:
        lender = _lenders.pop(self.handle, None)
        super().close()
        del lender

    @cached_property
    def _dlpack_value(self) -> int:
        return raw.cul_dlpack_stream(self.handle)

    @property
    def native(self) -> int:
        """The CUstream. Call use() for other streams' buffers before raw work on it."""
        return raw.cul_stream_native(self.handle)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.native

    def use(self, buffer: _native.Buffer) -> None:
        """Declares that other code is about to use the buffer on this stream."""
        raw.cul_buffer_use(self.handle, buffer.handle)
        self._use(buffer)

    @property
    def capturing(self) -> bool:
        return raw.cul_capture_query(self.handle)

    def callback(self, function: Callable[[Error | None], object]) -> None:
        """Calls `function` once the work so far is over, with the failure that ended it if any. It
        runs on Culvert's callback thread, and may call the library."""
        if not callable(function):
            raise TypeError(f"a callback must be callable, not {type(function).__name__}")
        raw.cul_stream_callback(
            self.handle, lambda status: function(from_status(status) if status else None)
        )

    def launch_host(self, function: Callable[[], object]) -> None:
        """Queues a function that later work waits for, and that can be captured. It may close
        objects other than devices, and make no other call to Culvert or CUDA."""
        raw.cul_launch_host(self.handle, host_function(function))

    async def finished(self) -> None:
        """Like wait(), without holding up the event loop."""
        import asyncio  # It takes longer to import than this whole package.

        loop, over = asyncio.get_running_loop(), asyncio.Event()
        descriptor = raw.cul_stream_completion_fd(self.handle)
        try:
            loop.add_reader(descriptor, over.set)
            await over.wait()
        finally:
            loop.remove_reader(descriptor)
            os.close(descriptor)
        self.device.check()


class Event(_native.Event):
    """Event(device, *, timing=False, shareable=False, label=None)

    A point in a stream's work. It counts as finished until it is recorded.
    """

    _release = raw.cul_event_release

    @classmethod
    def open(cls, device: Device, token: bytes) -> Self:
        """Opens an event that another process shared."""
        return cls.__new__(cls)._own(device, raw.cul_event_open(device.handle, token_of(token)))

    def share(self) -> bytes:
        """A token for another process, which is good while this event is open."""
        return bytes(raw.cul_event_share(self.handle))

    @property
    def native(self) -> int:
        return raw.cul_event_native(self.handle)


def wait_for_callbacks(timeout: float | None = None) -> bool:
    """Waits until the callbacks that are due have returned. False if the time passes first."""
    return raw.cul_callbacks_wait(nanoseconds(timeout))


_native.provide(Event=Event, Stream=Stream)
