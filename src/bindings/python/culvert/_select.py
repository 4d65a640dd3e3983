"""Selection, and runs of equal neighbours. `count` is one integer on the GPU, which gets how many
elements pass or how many runs there are."""

from ctypes import addressof
from functools import lru_cache
from typing import Literal, TypeAlias

from . import raw
from ._memory import Span
from ._native import read, written
from ._operator import Input, Op, Operator, copy_of, custom, fold, source_of
from ._options import choice
from ._spans import SpanLike, out_and_in
from ._stream import Stream
from ._types import Value, u8

# A comparison such as (">", 0), a predicate, or a byte or a bool for each element.
Condition: TypeAlias = (
    "tuple[Literal['<', '<=', '>', '>=', '==', '!='], Value] | Operator | SpanLike"
)

_COMPARISONS = {
    "<": raw.CUL_TEST_LESS,
    "<=": raw.CUL_TEST_LESS_EQUAL,
    ">": raw.CUL_TEST_GREATER,
    ">=": raw.CUL_TEST_GREATER_EQUAL,
    "==": raw.CUL_TEST_EQUAL,
    "!=": raw.CUL_TEST_NOT_EQUAL,
}


class _Condition(raw.cul_condition):
    __slots__ = ("held",)


@lru_cache
def _comparison(symbol: str, value: bytes) -> _Condition:
    test, held = choice("the comparison", symbol, _COMPARISONS), copy_of(value)
    return _Condition(test=test, value=addressof(held), held=held)


def _selection(
    stream: Stream, input: Input, where: Condition
) -> tuple[Span, raw.cul_condition, raw.cul_select_options | None]:
    span, expression = source_of(stream, input)
    if isinstance(where, Operator):
        condition = _Condition(test=raw.CUL_TEST_CUSTOM, predicate=custom(stream, where))
    elif isinstance(where, tuple):
        condition = _comparison(where[0], bytes(span.type(where[1])))
    else:
        flags = read(stream, where)
        flags = flags.view(u8) if flags.type.size == 1 else flags
        condition = _Condition(test=raw.CUL_TEST_FLAGGED, flags=flags.raw, held=flags)
    return span, condition, expression and raw.cul_select_options(input=expression)


def select(
    stream: Stream, output: SpanLike, count: SpanLike, input: Input, where: Condition
) -> None:
    """Copies the elements that pass, in their order."""
    selection = _selection(stream, input, where)
    raw.cul_select(stream.handle, written(stream, output), written(stream, count), *selection)


def select_indices(
    stream: Stream, indices: SpanLike, count: SpanLike, input: Input, where: Condition
) -> None:
    """Writes the indices of the elements that pass."""
    selection, found = _selection(stream, input, where), written(stream, indices)
    raw.cul_select_indices(stream.handle, found, written(stream, count), *selection)


def partition(
    stream: Stream,
    passed: SpanLike,
    failed: SpanLike,
    count: SpanLike,
    input: Input,
    where: Condition,
) -> None:
    outputs = written(stream, passed), written(stream, failed), written(stream, count)
    raw.cul_partition(stream.handle, *outputs, *_selection(stream, input, where))


def _run_options(stream: Stream, equal: Operator | None) -> raw.cul_run_options | None:
    return None if equal is None else raw.cul_run_options(equal=custom(stream, equal))


def unique(
    stream: Stream,
    output: SpanLike,
    count: SpanLike,
    input: SpanLike | None = None,
    *,
    equal: Operator | None = None,
) -> None:
    """Copies the first element of each run."""
    kept, given = out_and_in(stream, output, input)
    raw.cul_unique(stream.handle, kept, written(stream, count), given, _run_options(stream, equal))


def run_length_encode(
    stream: Stream,
    output: SpanLike,
    lengths: SpanLike,
    count: SpanLike,
    input: SpanLike,
    *,
    equal: Operator | None = None,
) -> None:
    outputs = written(stream, output), written(stream, lengths), written(stream, count)
    raw.cul_run_length_encode(
        stream.handle, *outputs, read(stream, input), _run_options(stream, equal)
    )


def reduce_by_key(
    stream: Stream,
    unique_keys: SpanLike,
    results: SpanLike,
    count: SpanLike,
    keys: SpanLike,
    values: Input,
    op: Op = "sum",
    *,
    initial: "Value | None" = None,
    equal: Operator | None = None,
) -> None:
    """Reduces the values of each run of keys."""
    totals = written(stream, results)
    span, code, options = fold(stream, totals, values, op, initial)
    outputs = written(stream, unique_keys), totals, written(stream, count)
    inputs = read(stream, keys), span
    raw.cul_reduce_by_key(
        stream.handle, *outputs, *inputs, code, _run_options(stream, equal), options
    )
