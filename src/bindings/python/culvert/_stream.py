"""Streams and events."""

import os
from collections.abc import Callable
from ctypes import c_int
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakSet

from . import raw
from ._device import Device, host_function
from ._ffi import fit, text
from ._owned import OnDevice, nanoseconds
from .errors import Error, from_status

if TYPE_CHECKING:
    from ._memory import Buffer


# By the borrower's handle. As its attribute, a lender could be finalized first, in a cycle.
_lenders: dict[int, object] = {}


class Recording:
    """The buffers that a capture has used. The streams that join it share one."""

    def __init__(self) -> None:
        self.buffers: WeakSet[Buffer] = WeakSet()
        self.open = True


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


class Stream(OnDevice):
    """A queue of work. Closing it does not wait, and its work goes on."""

    _release = raw.cul_stream_release
    _recording: Recording | None = None

    def __init__(self, device: Device, *, priority: int = 0, label: str | None = None):
        options = raw.cul_stream_options(priority=fit(priority, c_int), label=text(label))
        self._own(device, raw.cul_stream_create(device.handle, options))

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

    def _use(self, buffer: "Buffer") -> None:
        if self._recording is not None and self._recording.open:
            self._recording.buffers.add(buffer)
        else:
            buffer._stream = self

    @cached_property
    def _dlpack_value(self) -> int:
        return raw.cul_dlpack_stream(self.handle)

    @property
    def native(self) -> int:
        """The CUstream. Call use() for other streams' buffers before raw work on it."""
        return raw.cul_stream_native(self.handle)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.native

    def use(self, buffer: "Buffer") -> None:
        """Declares that other code is about to use the buffer on this stream."""
        raw.cul_buffer_use(self.handle, buffer.handle)
        self._use(buffer)

    @property
    def capturing(self) -> bool:
        return raw.cul_capture_query(self.handle)

    def query(self) -> bool:
        """Whether all queued work has finished."""
        return raw.cul_stream_query(self.handle)

    def wait(self, timeout: float | None = None) -> bool:
        """Waits for the work queued so far. False if `timeout` seconds pass first."""
        if timeout is not None:
            return raw.cul_stream_wait_timeout(self.handle, nanoseconds(timeout))
        raw.cul_stream_wait(self.handle)
        return True

    def after(self, other: "Stream | Event") -> None:
        """Makes later work wait for an event, or for another stream's work so far."""
        if isinstance(other, Stream):
            raw.cul_stream_wait_stream(self.handle, other.handle)
        else:
            raw.cul_stream_wait_event(self.handle, other.handle)
        if other._recording is not None and other._recording.open:
            self._recording = other._recording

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


class Event(OnDevice):
    """A point in a stream's work. It counts as finished until it is recorded."""

    _release = raw.cul_event_release
    _recording: Recording | None = None

    def __init__(
        self,
        device: Device,
        *,
        timing: bool = False,
        shareable: bool = False,
        label: str | None = None,
    ):
        options = raw.cul_event_options(timing=timing, shareable=shareable, label=text(label))
        self._own(device, raw.cul_event_create(device.handle, options))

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

    def record(self, stream: Stream) -> None:
        raw.cul_event_record(stream.handle, self.handle)
        self._recording = stream._recording

    def query(self) -> bool:
        return raw.cul_event_query(self.handle)

    def wait(self, timeout: float | None = None) -> bool:
        """False if `timeout` seconds pass first."""
        if timeout is not None:
            return raw.cul_event_wait_timeout(self.handle, nanoseconds(timeout))
        raw.cul_event_wait(self.handle)
        return True

    def seconds_since(self, start: "Event") -> float:
        """Waits for both events, which were made with `timing`, and gives the time between."""
        return raw.cul_event_elapsed(start.handle, self.handle)


def wait_for_callbacks(timeout: float | None = None) -> bool:
    """Waits until the callbacks that are due have returned. False if the time passes first."""
    return raw.cul_callbacks_wait(nanoseconds(timeout))
