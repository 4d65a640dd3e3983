"""Buffers, and typed views of them."""

import math
import operator
from collections.abc import Sequence
from ctypes import addressof, c_char, c_ubyte
from functools import cached_property
from typing import TYPE_CHECKING, Self

from . import _native, raw
from ._device import MEMORY_KINDS, Device
from ._options import name_of
from ._stream import Stream, token_of
from ._types import Type, u8

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


class Buffer(_native.Buffer):
    """Buffer(stream, nbytes, *, memory="device", shareable=False, label=None)

    Uninitialised memory, usable by work that is queued on `stream` from now on.
    """

    _release = raw.cul_buffer_release

    @classmethod
    def _wrap(cls, device: Device, handle: int) -> Self:
        made = cls.__new__(cls)._own(device, handle)
        made.nbytes = raw.cul_buffer_get_info(handle).bytes
        return made

    @classmethod
    def adopt(cls, device: Device, address: int, nbytes: int, owner: object = None) -> Self:
        """Wraps other code's CUDA memory. `owner` is kept alive while work may use it."""
        return cls._wrap(
            device, raw.cul_buffer_adopt(device.handle, address, nbytes, lambda: owner)
        )

    @classmethod
    def register(cls, device: Device, host: "WriteableBuffer") -> Self:
        """Page-locks host memory, which stays alive and cannot be resized until that is undone."""
        view = memoryview(host)
        if not view.c_contiguous:
            raise ValueError("the memory is not contiguous in row-major order")
        held = (c_char * 0).from_buffer(view)
        handle = raw.cul_buffer_register(device.handle, addressof(held), view.nbytes, lambda: held)
        return cls._wrap(device, handle)

    @classmethod
    def open(cls, device: Device, token: bytes) -> Self:
        """Maps a buffer that another process shared."""
        return cls._wrap(device, raw.cul_buffer_open(device.handle, token_of(token)))

    def share(self) -> bytes:
        """A token for another process, which is good while this buffer is open."""
        return bytes(raw.cul_buffer_share(self.handle))

    @property
    def address(self) -> int:
        return raw.cul_buffer_address(self.handle)

    @property
    def memory(self) -> str:
        return name_of(raw.cul_buffer_get_info(self.handle).memory, MEMORY_KINDS)

    def span(self, type: Type = u8) -> "Span":
        """All the whole elements that the buffer holds."""
        return Span(self, type, 0, self.nbytes // type.size)


class _RawSpan(raw.cul_span):
    """Keeps its buffer open, even as the only thing that is left of a temporary."""

    __slots__ = ("owner",)


class _Exportable:
    """The producer's half of DLPack."""

    def _layout(self) -> "tuple[Span, tuple[int, ...], tuple[int, ...] | None, int]":
        """The span, the shape, the strides and the first element."""
        raise NotImplementedError

    def _exported_buffer(self) -> Buffer:
        if (buffer := self._layout()[0].buffer) is None:
            raise BufferError("a span at a bare address cannot be exported; use Buffer.adopt")
        return buffer

    def _export(self, consumer: int, versioned: bool) -> object:
        buffer = self._exported_buffer()
        stream = buffer._stream
        if stream is None or not stream.handle:
            buffer.device.wait()
            stream = buffer._stream = Stream(buffer.device)
        span, shape, strides, first = self._layout()
        return _native.export(
            stream, span, span.type.dlpack, shape, strides, first, consumer, versioned
        )

    def __dlpack_device__(self) -> tuple[int, int]:
        return raw.cul_dlpack_device(self._exported_buffer().handle)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """The consumer's stream waits for the one that last used the buffer through Culvert."""
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("an export never copies; use culvert.copy or culvert.download")
        versioned = max_version is not None and max_version[0] >= 1
        return self._export(stream or raw.CUL_DLPACK_DEFAULT, versioned)


class Span(_native.Span, _Exportable):
    """Span(buffer, type, offset, count), where `offset` is in bytes.

    A run of elements. It keeps its buffer alive, and each call checks it against its bounds. Most
    come from empty(), Buffer.span() and Span.at().
    """

    @classmethod
    def at(cls, address: int, type: Type, count: int) -> Self:
        """Memory that Culvert can neither check nor keep alive; Buffer.adopt() gives both."""
        return cls(None, type, 0, count, address)

    @cached_property
    def raw(self) -> _RawSpan:
        """For the fields of the raw layer's structs. Its functions also take the Span itself."""
        made = _RawSpan.from_buffer_copy(self._struct())
        made.owner = self.buffer
        return made

    @property
    def nbytes(self) -> int:
        return self.count * self.type.size

    @property
    def address(self) -> int:
        return raw.cul_span_address(self)

    def reshape(self, *shape: int) -> "Tensor":
        """The elements in row-major order."""
        if math.prod(shape) != self.count or any(operator.index(size) < 0 for size in shape):
            raise ValueError(f"{self.count} elements do not have the shape {shape}")
        return Tensor(self, shape)

    def host(self) -> memoryview:
        """Pinned or managed memory, in place. Waits for nothing. The view keeps it alive."""
        info = raw.cul_buffer_get_info(self._exported_buffer().handle)
        if info.memory == raw.CUL_MEMORY_DEVICE:
            raise BufferError("the host cannot reach device memory; use culvert.download")
        # An export keeps the memory mapped, whatever is closed meanwhile.
        loan = self.view(u8)._export(raw.CUL_DLPACK_UNORDERED, True)
        memory = (c_ubyte * self.nbytes).from_address((info.host_address or 0) + self.raw.offset)
        memory.loan = loan  # type: ignore[attr-defined]
        # memoryview has no half floats before Python 3.12.
        letter = self.type.letter.replace("e", "") or "B"
        view = memoryview(memory).cast("B")
        view = view.cast(letter) if self.count else view  # type: ignore[call-overload]
        return view.toreadonly() if self.read_only else view

    def _layout(self) -> tuple[Self, tuple[int], None, int]:
        return self, (self.count,), None, 0

    def __reduce__(self) -> tuple[object, ...]:
        raise TypeError("a Span can be neither copied nor pickled")

    def __repr__(self) -> str:
        return f"<culvert.Span of {self.count} {self.type.name}>"


class Tensor(_Exportable):
    """An array of any rank over a span. Strides, and the index of the first element, count
    elements; no strides mean row-major order with no gaps."""

    def __init__(
        self, span: Span, shape: Sequence[int], strides: Sequence[int] | None = None, first: int = 0
    ):
        if len(shape) > raw.CUL_MAX_RANK or (strides is not None and len(strides) != len(shape)):
            raise ValueError(f"a tensor has up to {raw.CUL_MAX_RANK} axes, and a stride for each")
        self.span, self.buffer, self.first = span, span.buffer, first
        self.shape = tuple(shape)
        self.strides = None if strides is None else tuple(strides)

    def flat(self) -> Span:
        """The elements in row-major order, which is how algorithms see a tensor."""
        return _native.flatten(*self._layout())

    def _layout(self) -> tuple[Span, tuple[int, ...], tuple[int, ...] | None, int]:
        return self.span, self.shape, self.strides, self.first

    def __repr__(self) -> str:
        return f"<culvert.Tensor of {self.shape} {self.span.type.name}>"


_native.provide(Buffer=Buffer, Span=Span, Tensor=Tensor)
