"""What callers may pass for device memory. native/use.c turns each into a span."""

from typing import Any, Protocol, TypeAlias

from . import _native, raw
from ._memory import Buffer, Span, Tensor
from ._native import read, written
from ._stream import Stream
from ._types import Type

# DLPack's device types.
_CPU, _PINNED = 1, 3
# All zeros.
_NO_SPAN = Span.at(0, Type("nothing", 0, 0), 0)


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...


SpanLike: TypeAlias = Span | Tensor | Buffer | SupportsDLPack


def _capsule_of(stream: Stream, source: Any, capturing: bool) -> object:
    if not hasattr(source, "__dlpack_device__"):
        raise TypeError(f"expected a span, or a tensor with DLPack, not a {type(source).__name__}")
    place = source.__dlpack_device__()[0]
    if place == _CPU:
        raise TypeError(f"the {type(source).__name__} is in host memory; use culvert.array")
    consumer: int | None = stream._dlpack_value
    if place == _PINNED:
        consumer = None
    elif capturing:
        # A capture cannot wait for work outside it.
        consumer = raw.CUL_DLPACK_UNORDERED
    try:
        return source.__dlpack__(stream=consumer, max_version=(1, 0))
    except TypeError:  # A producer from before DLPack 1.0.
        return source.__dlpack__(stream=consumer)


def optional(stream: Stream, output: SpanLike | None) -> Span:
    """An output that may be left out."""
    return _NO_SPAN if output is None else written(stream, output)


def out_and_in(stream: Stream, output: SpanLike, input: SpanLike | None) -> tuple[Span, Span]:
    """With no input, the work is in place."""
    span = written(stream, output)
    return span, span if input is None or input is output else read(stream, input)


_native.provide(capsule_of=_capsule_of)
