"""Pitched arrays, copies of Python's values, and managed memory. native/copy.c has the copies."""

from collections.abc import Iterable
from ctypes import c_uint64
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from . import _native, raw
from ._device import MemoryKind, memory_kind
from ._memory import Buffer, Span
from ._native import download, empty, read, upload
from ._options import choice
from ._spans import SpanLike
from ._stream import Stream
from ._types import Type, Value, type_of
from ._values import fit, text

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

Location: TypeAlias = Literal["device", "host"]
Advice: TypeAlias = Literal["read_mostly", "preferred_location", "accessed_by"]
# Columns, rows and slices.
Extent: TypeAlias = tuple[int, int, int]

_LOCATIONS = {"device": raw.CUL_LOCATION_DEVICE, "host": raw.CUL_LOCATION_HOST}
_ADVICE = {
    "read_mostly": (raw.CUL_ADVICE_READ_MOSTLY, raw.CUL_ADVICE_UNSET_READ_MOSTLY),
    "preferred_location": (
        raw.CUL_ADVICE_PREFERRED_LOCATION,
        raw.CUL_ADVICE_UNSET_PREFERRED_LOCATION,
    ),
    "accessed_by": (raw.CUL_ADVICE_ACCESSED_BY, raw.CUL_ADVICE_UNSET_ACCESSED_BY),
}


def _extent(sizes: Extent) -> raw.cul_extent:
    return raw.cul_extent(*(fit(size, c_uint64) for size in sizes))


class Pitched:
    """A 2D or 3D array whose rows start on multiples of 512 bytes. Copies take it for a span."""

    def __init__(
        self,
        stream: Stream,
        type: Type,
        columns: int,
        rows: int,
        slices: int = 1,
        *,
        memory: MemoryKind = "device",
        label: str | None = None,
    ):
        self.type, self.extent = type, (columns, rows, slices)
        options = raw.cul_buffer_options(memory=memory_kind(memory), label=text(label))
        self.raw = raw.cul_buffer_create_pitched(
            stream.handle, type.code, _extent(self.extent), options
        )
        self.buffer = Buffer._wrap(stream.device, self.raw.row.buffer)
        stream._use(self.buffer)

    @property
    def row_pitch(self) -> int:
        """In bytes."""
        return int(self.raw.row_pitch)

    @property
    def slice_pitch(self) -> int:
        return int(self.raw.slice_pitch)

    def part(self, origin: Extent, extent: Extent) -> "Pitched":
        """A box of the array."""
        made = Pitched.__new__(Pitched)
        made.type, made.extent, made.buffer = self.type, extent, self.buffer
        made.raw = raw.cul_pitched_part(self.raw, _extent(origin), _extent(extent))
        return made


def array(
    stream: Stream,
    data: "ReadableBuffer | Iterable[Value]",
    type: Type | None = None,
    *,
    memory: MemoryKind = "device",
    label: str | None = None,
) -> Span:
    """A new buffer with a copy of host memory, or of any values if `type` is given."""
    try:
        view = memoryview(data)  # type: ignore[arg-type]
    except TypeError:
        if type is None or not isinstance(data, Iterable):
            raise TypeError("expected the buffer protocol, or else values and a type") from None
        view = memoryview(type.pack(data))
    type = type or type_of(view.format, view.itemsize)
    span = empty(stream, view.nbytes // type.size, type, memory=memory, label=label)
    upload(stream, span, view)
    return span


def tolist(stream: Stream, source: SpanLike) -> list[Any]:
    """Downloads the elements as numbers, or each struct as its bytes."""
    span = read(stream, source)
    data = bytearray(span.nbytes)
    download(stream, data, span)
    return span.type.unpack(data)


def prefetch(stream: Stream, span: SpanLike, location: Location = "device") -> None:
    """Queues the migration of managed memory."""
    raw.cul_prefetch(stream.handle, read(stream, span), choice("location", location, _LOCATIONS))


def advise(
    stream: Stream,
    span: SpanLike,
    advice: Advice,
    location: Location = "device",
    *,
    unset: bool = False,
) -> None:
    """Advises the driver on managed memory."""
    code = choice("advice", advice, _ADVICE)[bool(unset)]
    raw.cul_advise(
        stream.handle, read(stream, span), code, choice("location", location, _LOCATIONS)
    )


_native.provide(Pitched=Pitched)
