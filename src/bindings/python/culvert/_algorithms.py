"""Element-wise algorithms, reductions, scans and histograms.

Each queues its work and returns. It is the C function of the same name, with options as keywords.
Where an input may be left out, the work is in place.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

from . import raw
from ._native import read, written
from ._operator import Input, Op, Operator, custom, fold, operation, source_of
from ._spans import SpanLike, optional
from ._stream import Stream
from ._types import Value


def fill(stream: Stream, output: SpanLike, value: Value) -> None:
    span = written(stream, output)
    raw.cul_fill(stream.handle, span, span.type(value))


def sequence(stream: Stream, output: SpanLike, start: Value = 0, step: Value = 1) -> None:
    """Sets element i to `start + i * step`."""
    span = written(stream, output)
    raw.cul_sequence(stream.handle, span, span.type(start), span.type(step))


def sleep(stream: Stream, seconds: float) -> None:
    """Holds up the stream's later work."""
    raw.cul_sleep(stream.handle, round(seconds * 1e9))


def transform(stream: Stream, output: SpanLike, inputs: Sequence[SpanLike], op: Op) -> None:
    """Sets element i to `op` of element i of each input."""
    code, function = operation(stream, op)
    spans, packed = [], b""
    for input in inputs:
        spans.append(span := read(stream, input))
        packed += span._struct()
    options = function and raw.cul_transform_options(custom=function)
    raw.cul_transform(stream.handle, written(stream, output), packed, len(spans), code, options)


def tabulate(stream: Stream, output: SpanLike, expression: Operator) -> None:
    """Sets element i to `expression(i)`."""
    raw.cul_tabulate(stream.handle, written(stream, output), custom(stream, expression))


def _permute(
    call: Callable[..., None],
    stream: Stream,
    output: SpanLike,
    input: SpanLike,
    indices: SpanLike,
    skipped: SpanLike | None,
) -> None:
    counter = None if skipped is None else written(stream, skipped)
    options = None if counter is None else raw.cul_permute_options(skipped=counter.raw)
    spans = written(stream, output), read(stream, input), read(stream, indices)
    call(stream.handle, *spans, options)


def gather(
    stream: Stream,
    output: SpanLike,
    input: SpanLike,
    indices: SpanLike,
    *,
    skipped: SpanLike | None = None,
) -> None:
    """Sets `output[i]` to `input[indices[i]]`. `skipped` counts the indices out of range."""
    _permute(raw.cul_gather, stream, output, input, indices, skipped)


def scatter(
    stream: Stream,
    output: SpanLike,
    input: SpanLike,
    indices: SpanLike,
    *,
    skipped: SpanLike | None = None,
) -> None:
    """Sets `output[indices[i]]` to `input[i]`. `skipped` counts the indices out of range."""
    _permute(raw.cul_scatter, stream, output, input, indices, skipped)


def _fold(
    whole: Callable[..., None],
    segmented: Callable[..., None],
    stream: Stream,
    output: SpanLike,
    input: Input | None,
    op: Op,
    initial: "Value | None",
    offsets: SpanLike | None,
) -> None:
    result = written(stream, output)
    span, code, options = fold(stream, result, result if input is None else input, op, initial)
    if offsets is None:
        whole(stream.handle, result, span, code, options)
    else:
        segmented(stream.handle, result, span, read(stream, offsets), code, options)


def reduce(
    stream: Stream,
    result: SpanLike,
    input: Input,
    op: Op = "sum",
    *,
    initial: "Value | None" = None,
    offsets: SpanLike | None = None,
) -> None:
    """Combines all elements into one, or with `offsets` each segment into its own."""
    _fold(raw.cul_reduce, raw.cul_segmented_reduce, stream, result, input, op, initial, offsets)


def inclusive_scan(
    stream: Stream,
    output: SpanLike,
    input: Input | None = None,
    op: Op = "sum",
    *,
    initial: "Value | None" = None,
    offsets: SpanLike | None = None,
) -> None:
    """Sets `output[i]` to the combination of elements 0 to i, afresh from each offset."""
    calls = raw.cul_inclusive_scan, raw.cul_segmented_inclusive_scan
    _fold(*calls, stream, output, input, op, initial, offsets)


def exclusive_scan(
    stream: Stream,
    output: SpanLike,
    input: Input | None = None,
    op: Op = "sum",
    *,
    initial: "Value | None" = None,
    offsets: SpanLike | None = None,
) -> None:
    """Sets `output[i]` to the combination of elements 0 to i - 1, afresh from each offset."""
    calls = raw.cul_exclusive_scan, raw.cul_segmented_exclusive_scan
    _fold(*calls, stream, output, input, op, initial, offsets)


def _extreme(
    call: Callable[..., None], stream: Stream, index: SpanLike, input: Input, value: SpanLike | None
) -> None:
    (span, expression), extreme = source_of(stream, input), optional(stream, value)
    options = None
    if value is not None or expression is not None:
        options = raw.cul_extreme_options(value=extreme.raw, input=expression)
    call(stream.handle, written(stream, index), span, options)


def argmin(stream: Stream, index: SpanLike, input: Input, *, value: SpanLike | None = None) -> None:
    """Finds the first least element, which `value` gets."""
    _extreme(raw.cul_argmin, stream, index, input, value)


def argmax(stream: Stream, index: SpanLike, input: Input, *, value: SpanLike | None = None) -> None:
    """Finds the first greatest element, which `value` gets."""
    _extreme(raw.cul_argmax, stream, index, input, value)


@lru_cache
def _histogram_options(include_upper: bool, accumulate: bool) -> raw.cul_histogram_options:
    return raw.cul_histogram_options(include_upper=include_upper, accumulate=accumulate)


def histogram_even(
    stream: Stream,
    counts: SpanLike,
    samples: SpanLike,
    lower: float,
    upper: float,
    *,
    include_upper: bool = False,
    accumulate: bool = False,
) -> None:
    """Counts samples into bins of equal width, one for each of `counts`."""
    options = _histogram_options(include_upper, accumulate)
    spans = written(stream, counts), read(stream, samples)
    raw.cul_histogram_even(stream.handle, *spans, lower, upper, options)


def histogram_edges(
    stream: Stream,
    counts: SpanLike,
    samples: SpanLike,
    edges: SpanLike,
    *,
    include_upper: bool = False,
    accumulate: bool = False,
) -> None:
    """Counts samples into the bins between neighbouring edges."""
    options = _histogram_options(include_upper, accumulate)
    spans = written(stream, counts), read(stream, samples), read(stream, edges)
    raw.cul_histogram_edges(stream.handle, *spans, options)
