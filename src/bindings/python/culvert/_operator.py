"""The caller's device functions, and the options that algorithms share."""

from collections.abc import Sequence
from ctypes import addressof, c_char, c_uint64, pointer
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from . import raw
from ._memory import Buffer, Span
from ._native import read
from ._options import choice
from ._spans import SpanLike
from ._stream import Stream
from ._types import Type, Value
from ._values import array_of, text

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_BUILT_IN: dict[Any, int] = {
    "sum": raw.CUL_OP_SUM,
    "product": raw.CUL_OP_PRODUCT,
    "min": raw.CUL_OP_MIN,
    "max": raw.CUL_OP_MAX,
    "and": raw.CUL_OP_AND,
    "or": raw.CUL_OP_OR,
    "xor": raw.CUL_OP_XOR,
}


def copy_of(data: "ReadableBuffer") -> Any:
    view = memoryview(data)
    return (c_char * view.nbytes).from_buffer_copy(view)


class Operator:
    """A device function named `name`, from CUDA C++ or from LTO-IR, as in cul_operator.

    `state` is copied, and is the function's last parameter. `buffers` are those that it points
    into. The first use of new code compiles a kernel, which the cache keeps.
    """

    def __init__(
        self,
        name: str,
        source: str | None = None,
        *,
        ltoir: "ReadableBuffer" = b"",
        state: "ReadableBuffer" = b"",
        buffers: Sequence[Buffer] = (),
    ):
        self._ltoir, self._state, self._buffers = copy_of(ltoir), copy_of(state), tuple(buffers)
        self.raw = raw.cul_operator(
            name=text(name),
            source=text(source),
            ltoir=addressof(self._ltoir) if self._ltoir else None,
            ltoir_size=len(self._ltoir),
            state=addressof(self._state) if self._state else None,
            state_size=len(self._state),
            buffers=array_of(c_uint64, [buffer.handle for buffer in self._buffers]),
            buffer_count=len(self._buffers),
        )
        self._pointer = pointer(self.raw)


class Generated:
    """An input that is never stored: element i is `expression(i)`."""

    def __init__(self, expression: Operator, type: Type, count: int):
        self.expression = expression
        self.span = Span.at(0, type, count)


Op: TypeAlias = Literal["sum", "product", "min", "max", "and", "or", "xor"] | Operator
Input: TypeAlias = SpanLike | Generated


def custom(stream: Stream, function: Operator | None) -> Any:
    """For a field that points to a cul_operator."""
    if function is None:
        return None
    if not isinstance(function, Operator):
        raise TypeError(f"expected an Operator, not {type(function).__name__}")
    for buffer in function._buffers:
        stream._use(buffer)
    return function._pointer


def operation(stream: Stream, op: Op) -> tuple[int, Any]:
    """The cul_op, and the operator that goes with it."""
    if isinstance(op, str):
        return choice("op", op, _BUILT_IN), None
    return raw.CUL_OP_CUSTOM, custom(stream, op)


def source_of(stream: Stream, input: Input) -> tuple[Span, Any]:
    """The span, and the expression that stands in for it."""
    if isinstance(input, Generated):
        return input.span, custom(stream, input.expression)
    return read(stream, input), None


class _FoldOptions(raw.cul_fold_options):
    __slots__ = ("held",)


def fold(
    stream: Stream, output: Span, input: Input, op: Op, initial: "Value | None"
) -> tuple[Span, int, raw.cul_fold_options | None]:
    """The input, the operator and the options of a reduction or a scan."""
    if initial is None and op in _BUILT_IN and not isinstance(input, Generated):
        return read(stream, input), _BUILT_IN[op], None
    (span, expression), (code, function) = source_of(stream, input), operation(stream, op)
    options = _FoldOptions(custom=function, input=expression)
    if initial is not None:
        options.held = copy_of(output.type(initial))
        options.initial = addressof(options.held)
    return span, code, options
