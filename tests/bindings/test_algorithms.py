"""Each algorithm's arguments reach C in their places. Results are compared on a GPU; the fake
driver shows only that the library took the call and launched kernels."""

import pytest
from rig import ON_FAKE, launches

import culvert as c

KEYS = [5, 3, 3, 9, 1, 7]
OFFSETS = [0, 2, 6]
ADD = c.Operator(
    "add", "__device__ int add(int a, int b, int n) { return a + b + n; }", state=c.i32(100)
)
ODD = c.Operator("odd", "__device__ bool odd(int a) { return a % 4 == 1; }")
LATER = c.Operator("later", "__device__ bool later(int a, int b) { return a > b; }")
SQUARE = c.Operator("square", "__device__ int square(long long i) { return i * i; }")


class Out(list):
    """What an argument must hold afterwards. It starts as `before`, or as zeros."""

    def __init__(self, *values, before=None):
        super().__init__(values)
        self.before = before or [0] * len(values)


CASES = [
    (c.fill, Out(7, 7), 7),
    (c.sequence, Out(4, 2, 0), 4, -2),
    (c.transform, Out(106, 107), ([5, 3], [1, 4]), ADD),
    (c.transform, Out(5, 4), ([5, 3], [1, 4]), "max"),
    (c.tabulate, Out(0, 1, 4), SQUARE),
    (c.gather, Out(9, 0, 5), KEYS, [3, 6, 0], {"skipped": Out(1)}),
    (c.scatter, Out(3, 5), [5, 3], [1, 0]),
    (c.reduce, Out(38), KEYS, {"initial": 10}),
    (c.reduce, Out(14), c.Generated(SQUARE, c.i32, 4)),
    (c.reduce, Out(3, 1), KEYS, "min", {"offsets": OFFSETS}),
    (c.inclusive_scan, Out(5, 8, 11, 20, 21, 28, before=KEYS)),
    (c.inclusive_scan, Out(5, 8, 3, 12, 13, 20), KEYS, {"offsets": OFFSETS}),
    (c.exclusive_scan, Out(1, 6, 9, 12, 21, 22), KEYS, {"initial": 1}),
    (c.exclusive_scan, Out(0, 5, 0, 3, 12, 13), KEYS, {"offsets": OFFSETS}),
    (c.argmin, Out(4), KEYS, {"value": Out(1)}),
    (c.argmax, Out(3), KEYS),
    (c.histogram_even, Out(3, 3), KEYS, 1, 9, {"include_upper": True}),
    (c.histogram_edges, Out(11, 5, before=[10, 0]), KEYS, [0, 3, 10], {"accumulate": True}),
    (c.select, Out(5, 9, 7), Out(3), KEYS, (">", 4)),
    (c.select, Out(5, 7), Out(2), KEYS, b"\1\0\0\0\0\1"),
    (c.select_indices, Out(0, 3, 4), Out(3), KEYS, ODD),
    (c.partition, Out(3, 3), Out(5, 9, 1, 7), Out(2), KEYS, ("==", 3)),
    (c.unique, Out(5, 3, 9, 1, 7), Out(5), KEYS),
    (c.run_length_encode, Out(5, 3), Out(1, 2), Out(5), KEYS),
    (c.reduce_by_key, Out(1, 2), Out(8, 20), Out(2), [1, 1, 2, 2, 2, 2], KEYS),
    (c.lower_bound, Out(1, 3), [1, 3, 3, 5], [3, 4]),
    (c.upper_bound, Out(3, 1), [5, 3, 3, 1], [3, 4], {"comparator": LATER}),
    (c.sort, Out(1, 3, 3, 5, 7, 9, before=KEYS)),
    (c.sort, Out(9, 7, 5, 3, 3, 1), KEYS, {"comparator": LATER}),
    (c.sort, Out(5, 3, 9, 7, 3, 1), KEYS, {"offsets": OFFSETS, "descending": True}),
    (c.sort_pairs, Out(1, 2, before=[2, 1]), Out(8, 7, before=[7, 8])),
    (c.sort_pairs, Out(1, 2, 0), Out(8, 7, 9), [2, 1, 0], [7, 8, 9], {"offsets": [0, 2, 3]}),
    (c.argsort, Out(4, 1, 2, 0, 5, 3), KEYS),
    (c.merge, Out(1, 2, 3), [1, 3], [2]),
    (c.merge_pairs, Out(1, 2, 3), Out(7, 9, 8), [1, 3], [7, 8], [2], [9]),
    (c.top_k, Out(9, 7), Out(3, 5), KEYS),
    (c.top_k, None, Out(4, 1), KEYS, {"smallest": True}),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0].__name__)
def test_algorithm(stream, case):
    outputs = []

    def place(argument):
        if isinstance(argument, Out):
            outputs.append((place(argument.before), argument))
            return outputs[-1][0]
        if isinstance(argument, tuple):
            return tuple(map(place, argument))
        if isinstance(argument, (list, bytes)):
            return c.array(stream, argument, c.i32 if isinstance(argument, list) else None)
        return argument

    function, *arguments = case
    options = arguments.pop() if isinstance(arguments[-1], dict) else {}
    before = ON_FAKE and launches()[0]
    function(stream, *map(place, arguments), **{k: place(v) for k, v in options.items()})
    stream.wait()
    if ON_FAKE:
        assert launches()[0] > before
    else:
        assert [c.tolist(stream, span) for span, _ in outputs] == [out for _, out in outputs]


def test_wrong_options_are_named(stream):
    span = c.empty(stream, 1, c.i32)
    with pytest.raises(ValueError, match="'mean', and not one of sum"):
        c.reduce(stream, span, span, "mean")
    with pytest.raises(TypeError, match="expected an Operator"):
        c.sort(stream, span, comparator=lambda a, b: a < b)
    with pytest.raises(ValueError, match="is no i32"):
        c.fill(stream, span, 0.5)
