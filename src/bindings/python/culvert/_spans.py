"""Turns what callers pass for device memory into spans, importing DLPack tensors in place."""

from typing import Any, Protocol, TypeAlias

from . import _capsules, raw
from ._memory import Buffer, RawSpan, Span, Tensor
from ._stream import Stream
from ._types import BY_CODE, opaque_type

# DLPack's device types.
_CPU, _PINNED = 1, 3


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...


SpanLike: TypeAlias = Span | Tensor | Buffer | SupportsDLPack


def _capsule_of(stream: Stream, source: Any) -> object:
    if not hasattr(source, "__dlpack_device__"):
        raise TypeError(f"expected a span, or a tensor with DLPack, not a {type(source).__name__}")
    place = source.__dlpack_device__()[0]
    if place == _CPU:
        raise TypeError(f"the {type(source).__name__} is in host memory; use culvert.array")
    consumer: int | None = stream._dlpack_value
    if place == _PINNED:
        consumer = None
    elif stream._recording is not None and stream._recording.open:
        # A capture cannot wait for work outside it.
        consumer = raw.CUL_DLPACK_UNORDERED
    try:
        return source.__dlpack__(stream=consumer, max_version=(1, 0))
    except TypeError:  # A producer from before DLPack 1.0.
        return source.__dlpack__(stream=consumer)


def from_dlpack(stream: Stream, source: SupportsDLPack) -> Tensor:
    """Another library's tensor, with no copy. Later work on `stream` waits for its producer's.
    The memory stays alive until the result, and all work that used it, are gone."""
    capsule = _capsule_of(stream, source)
    managed, versioned = _capsules.look(capsule)
    take = raw.cul_dlpack_import if versioned else raw.cul_dlpack_import_legacy
    taken = take(stream.handle, managed)
    _capsules.mark_taken(capsule, versioned)
    found, kind, rank = taken.span, taken.dlpack_type, taken.rank
    buffer = Buffer.__new__(Buffer)._own(stream.device, found.buffer)
    buffer.nbytes = found.count * found.element_size
    stream._use(buffer)
    type = BY_CODE.get(found.type) or opaque_type(
        found.element_size, (kind.code, kind.bits, kind.lanes)
    )
    span = Span(buffer, type, found.offset, found.count)
    span.read_only = taken.read_only
    strides = taken.strides[:rank] if taken.strided else None
    return Tensor(span, taken.shape[:rank], strides, taken.first)


class User(Protocol):
    """A stream, or a graph."""

    def _use(self, buffer: Buffer) -> None: ...


def as_span(user: User, given: SpanLike) -> Span:
    if isinstance(given, Span):
        span = given
    elif isinstance(given, Tensor):
        span = given.flat()
    elif isinstance(given, Buffer):
        span = given.span()
    elif isinstance(user, Stream):
        return from_dlpack(user, given).flat()
    else:
        raise TypeError(f"a graph takes spans; pass a {type(given).__name__} through from_dlpack")
    if span.buffer is not None:
        user._use(span.buffer)
    return span


def as_output(user: User, given: SpanLike) -> Span:
    span = as_span(user, given)
    if span.read_only:
        raise ValueError("the output is a read-only tensor")
    return span


def read(user: User, given: SpanLike) -> RawSpan:
    if type(given) is Span and given.buffer is not None:
        user._use(given.buffer)
        return given.raw
    return as_span(user, given).raw


def written(user: User, given: SpanLike | None) -> RawSpan:
    """None is an output that is left out."""
    if type(given) is Span and given.buffer is not None and not given.read_only:
        user._use(given.buffer)
        return given.raw
    return RawSpan() if given is None else as_output(user, given).raw


def out_and_in(user: User, output: SpanLike, input: SpanLike | None) -> tuple[RawSpan, RawSpan]:
    """With no input, the work is in place."""
    span = as_output(user, output).raw
    return span, span if input is None or input is output else read(user, input)
