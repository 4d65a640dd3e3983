"""Buffers, and typed views of them."""

import math
import operator
import sys
from collections.abc import Callable, Sequence
from ctypes import addressof, c_int64, c_ubyte, c_uint64, sizeof
from functools import cached_property
from typing import TYPE_CHECKING, Self

from . import _capsules, raw
from ._device import MEMORY_KINDS, Device, MemoryKind
from ._ffi import fit, text, writable
from ._owned import OnDevice, choice, name_of
from ._stream import Stream, token_of
from ._types import Type, u8

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


def buffer_options(
    memory: MemoryKind, shareable: bool, label: str | None
) -> raw.cul_buffer_options | None:
    if memory == "device" and not shareable and label is None:
        return None
    kind = choice("memory", memory, MEMORY_KINDS)
    return raw.cul_buffer_options(memory=kind, shareable=shareable, label=text(label))


class Buffer(OnDevice):
    """Uninitialised memory, usable by work that is queued on `stream` from now on."""

    _release = raw.cul_buffer_release
    # The stream that used it last, which an export has to follow.
    _stream: Stream | None = None

    def __init__(
        self,
        stream: Stream,
        nbytes: int,
        *,
        memory: MemoryKind = "device",
        shareable: bool = False,
        label: str | None = None,
    ):
        options = buffer_options(memory, shareable, label)
        self.handle = raw.cul_buffer_create(stream.handle, nbytes, options)
        self.device = self._parent = stream.device
        self.nbytes = nbytes
        stream._use(self)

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
        held = writable(view)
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


class RawSpan(raw.cul_span):
    """Keeps its buffer open, even as the only thing that is left of a temporary."""

    __slots__ = ("owner",)


class _Loan:
    """An export that keeps host memory mapped for a memoryview, whatever is closed meanwhile."""

    def __init__(self, managed: int):
        self._managed = managed

    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if not exiting():
            raw.cul_dlpack_delete(self._managed)


class _Exportable:
    """The producer's half of DLPack."""

    buffer: Buffer | None

    def _describe(self) -> raw.cul_tensor:
        raise NotImplementedError

    def _exported_buffer(self) -> Buffer:
        if self.buffer is None:
            raise BufferError("a span at a bare address cannot be exported; use Buffer.adopt")
        return self.buffer

    def _export(self, consumer: int, versioned: bool) -> int:
        buffer = self._exported_buffer()
        stream = buffer._stream
        if stream is None or not stream.handle:
            buffer.device.wait()
            stream = buffer._stream = Stream(buffer.device)
        export = raw.cul_dlpack_export if versioned else raw.cul_dlpack_export_legacy
        return export(stream.handle, self._describe(), consumer)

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
        return _capsules.wrap(self._export(stream or raw.CUL_DLPACK_DEFAULT, versioned), versioned)


class Span(_Exportable):
    """A run of elements. It keeps its buffer alive, and each call checks it against its bounds."""

    read_only = False

    def __init__(
        self, buffer: Buffer | None, type: Type, offset: int, count: int, address: int = 0
    ):
        """`offset` is in bytes. Prefer empty(), Buffer.span() and Span.at()."""
        if not (0 <= offset < 2**63 and 0 <= count < 2**63):
            raise ValueError(f"a span cannot have {count} elements at offset {offset}")
        self.buffer, self.type, self.count = buffer, type, count
        #: For the raw layer.
        self.raw = RawSpan(
            buffer.handle if buffer else 0, address, offset, count, type.code, type.size
        )
        self.raw.owner = buffer

    @classmethod
    def at(cls, address: int, type: Type, count: int) -> Self:
        """Memory that Culvert can neither check nor keep alive; Buffer.adopt() gives both."""
        return cls(None, type, 0, count, fit(address, c_uint64).value)

    def _derive(self, type: Type, skipped: int, count: int) -> "Span":
        made = Span(self.buffer, type, self.raw.offset + skipped, count, self.raw.address or 0)
        made.read_only = self.read_only
        return made

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, part: slice) -> "Span":
        if not isinstance(part, slice) or part.step not in (None, 1):
            raise TypeError("a span takes a slice with no step; culvert.tolist reads its elements")
        chosen = range(self.count)[part]
        return self._derive(self.type, chosen.start * self.type.size, len(chosen))

    @property
    def nbytes(self) -> int:
        return self.count * self.type.size

    @property
    def address(self) -> int:
        return raw.cul_span_address(self.raw)

    def view(self, type: Type) -> "Span":
        """The same bytes, as another type."""
        if self.nbytes % type.size:
            raise ValueError(f"{self.nbytes} bytes are no whole number of {type.name}")
        return self._derive(type, 0, self.nbytes // type.size)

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
        loan = _Loan(self.view(u8)._export(raw.CUL_DLPACK_UNORDERED, True))
        memory = (c_ubyte * self.nbytes).from_address((info.host_address or 0) + self.raw.offset)
        memory.loan = loan  # type: ignore[attr-defined]
        # memoryview has no half floats before Python 3.12.
        letter = self.type.letter.replace("e", "") or "B"
        view = memoryview(memory).cast("B")
        view = view.cast(letter) if self.count else view  # type: ignore[call-overload]
        return view.toreadonly() if self.read_only else view

    @cached_property
    def _argument(self) -> bytes:
        return bytes(raw.cul_argument(addressof(self.raw), sizeof(self.raw), raw.CUL_ARGUMENT_SPAN))

    def _describe(self) -> raw.cul_tensor:
        return Tensor(self, (self.count,))._describe()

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
        count, expected = math.prod(self.shape), 1
        for size, stride in reversed(list(zip(self.shape, self.strides or (), strict=False))):
            if count and size != 1 and stride != expected:
                raise ValueError(
                    f"a tensor of shape {self.shape} and strides {self.strides} is not contiguous"
                )
            expected *= size
        if self.first == 0 and count == self.span.count:
            return self.span
        if not 0 <= self.first <= self.first + count <= self.span.count:
            raise ValueError(f"a tensor of shape {self.shape} does not fit in {self.span}")
        return self.span[self.first : self.first + count]

    def _describe(self) -> raw.cul_tensor:
        described = raw.cul_tensor(
            span=self.span.raw,
            first=fit(self.first, c_uint64),
            rank=len(self.shape),
            dlpack_type=self.span.type.dlpack,
            strided=self.strides is not None,
            read_only=self.span.read_only,
        )
        for field, numbers in ((described.shape, self.shape), (described.strides, self.strides)):
            for axis, number in enumerate(numbers or ()):
                field[axis] = fit(number, c_int64)
        return described

    def __repr__(self) -> str:
        return f"<culvert.Tensor of {self.shape} {self.span.type.name}>"


def empty(
    stream: Stream,
    count: int,
    type: Type,
    *,
    memory: MemoryKind = "device",
    shareable: bool = False,
    label: str | None = None,
) -> Span:
    """A new buffer of `count` uninitialised elements."""
    count = operator.index(count)
    buffer = Buffer(stream, count * type.size, memory=memory, shareable=shareable, label=label)
    return Span(buffer, type, 0, count)
