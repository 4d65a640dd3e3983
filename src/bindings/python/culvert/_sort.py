"""Sorting, merging and searching. Where an input may be left out, the work is in place."""

from collections.abc import Callable

from . import raw
from ._native import read, written
from ._operator import Operator, custom
from ._spans import SpanLike, optional, out_and_in
from ._stream import Stream

_DESCENDING = raw.cul_sort_options(descending=True)
_SMALLEST = raw.cul_top_k_options(smallest=True)


def _order(
    stream: Stream, descending: bool, comparator: Operator | None
) -> raw.cul_sort_options | None:
    if comparator is None:
        return _DESCENDING if descending else None
    return raw.cul_sort_options(descending=descending, comparator=custom(stream, comparator))


def sort(
    stream: Stream,
    keys_out: SpanLike,
    keys_in: SpanLike | None = None,
    *,
    descending: bool = False,
    comparator: Operator | None = None,
    offsets: SpanLike | None = None,
) -> None:
    """Sorts all keys, or with `offsets` each segment. NaNs come after every number."""
    keys, order = out_and_in(stream, keys_out, keys_in), _order(stream, descending, comparator)
    if offsets is None:
        raw.cul_sort(stream.handle, *keys, order)
    else:
        raw.cul_segmented_sort(stream.handle, *keys, read(stream, offsets), order)


def sort_pairs(
    stream: Stream,
    keys_out: SpanLike,
    values_out: SpanLike,
    keys_in: SpanLike | None = None,
    values_in: SpanLike | None = None,
    *,
    descending: bool = False,
    comparator: Operator | None = None,
    offsets: SpanLike | None = None,
) -> None:
    """Like sort(), stably, and moves a value with each key."""
    keys, values = out_and_in(stream, keys_out, keys_in), out_and_in(stream, values_out, values_in)
    spans, order = (keys[0], values[0], keys[1], values[1]), _order(stream, descending, comparator)
    if offsets is None:
        raw.cul_sort_pairs(stream.handle, *spans, order)
    else:
        raw.cul_segmented_sort_pairs(stream.handle, *spans, read(stream, offsets), order)


def argsort(
    stream: Stream,
    indices_out: SpanLike,
    keys: SpanLike,
    *,
    descending: bool = False,
    comparator: Operator | None = None,
) -> None:
    """Gives the keys' indices in the order of a stable sort."""
    order = _order(stream, descending, comparator)
    raw.cul_argsort(stream.handle, written(stream, indices_out), read(stream, keys), order)


def merge(
    stream: Stream,
    keys_out: SpanLike,
    first: SpanLike,
    second: SpanLike,
    *,
    descending: bool = False,
    comparator: Operator | None = None,
) -> None:
    """Merges two sorted spans. Of equal keys, those of `first` come first."""
    spans = written(stream, keys_out), read(stream, first), read(stream, second)
    raw.cul_merge(stream.handle, *spans, _order(stream, descending, comparator))


def merge_pairs(
    stream: Stream,
    keys_out: SpanLike,
    values_out: SpanLike,
    first_keys: SpanLike,
    first_values: SpanLike,
    second_keys: SpanLike,
    second_values: SpanLike,
    *,
    descending: bool = False,
    comparator: Operator | None = None,
) -> None:
    outputs = written(stream, keys_out), written(stream, values_out)
    first = read(stream, first_keys), read(stream, first_values)
    second = read(stream, second_keys), read(stream, second_values)
    order = _order(stream, descending, comparator)
    raw.cul_merge_pairs(stream.handle, *outputs, *first, *second, order)


def top_k(
    stream: Stream,
    keys_out: SpanLike | None,
    indices_out: SpanLike | None,
    keys_in: SpanLike,
    *,
    smallest: bool = False,
) -> None:
    """Gives the k largest keys from the largest down, where k is the outputs' length."""
    spans = optional(stream, keys_out), optional(stream, indices_out), read(stream, keys_in)
    raw.cul_top_k(stream.handle, *spans, _SMALLEST if smallest else None)


def _bound(
    call: Callable[..., None],
    stream: Stream,
    positions: SpanLike,
    sorted: SpanLike,
    values: SpanLike,
    comparator: Operator | None,
) -> None:
    output, haystack, needles = (
        written(stream, positions),
        read(stream, sorted),
        read(stream, values),
    )
    options = (
        None
        if comparator is None
        else raw.cul_search_options(comparator=custom(stream, comparator))
    )
    call(stream.handle, output, haystack, needles, options)


def lower_bound(
    stream: Stream,
    positions: SpanLike,
    sorted: SpanLike,
    values: SpanLike,
    *,
    comparator: Operator | None = None,
) -> None:
    """Counts, for each value, the elements of `sorted` that come before it."""
    _bound(raw.cul_lower_bound, stream, positions, sorted, values, comparator)


def upper_bound(
    stream: Stream,
    positions: SpanLike,
    sorted: SpanLike,
    values: SpanLike,
    *,
    comparator: Operator | None = None,
) -> None:
    """Counts, for each value, the elements of `sorted` that do not come after it."""
    _bound(raw.cul_upper_bound, stream, positions, sorted, values, comparator)
