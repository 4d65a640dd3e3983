"""A launch's shape and arguments."""

import struct
from ctypes import Array, addressof, c_char, c_uint64, c_void_p, sizeof
from functools import lru_cache
from typing import Any, TypeAlias, TypedDict, Unpack

from . import raw
from ._ffi import fit
from ._memory import Buffer, Span, Tensor
from ._module import Kernel
from ._spans import User, as_span
from ._stream import Stream

Dimensions: TypeAlias = int | tuple[int, ...]

# A cul_argument.
_pack_argument = struct.Struct("PNI0P").pack


class Shape(TypedDict, total=False):
    """Give `items`, for at least that many threads along x; or else `grid` and `block`."""

    items: int
    grid: Dimensions
    block: Dimensions
    cluster: Dimensions
    shared_bytes: int
    cooperative: bool


def _dim3(sizes: Dimensions) -> raw.cul_dim3:
    listed = sizes if isinstance(sizes, tuple) else (sizes,)
    if not 1 <= len(listed) <= 3:
        raise ValueError(f"{sizes} has not one, two or three dimensions")
    # In C a zero y or z means one, where here it means that there is nothing to run.
    return (
        raw.cul_dim3(*(fit(size, c_uint64) for size in listed)) if all(listed) else raw.cul_dim3()
    )


@lru_cache(maxsize=256)
def configuration(
    *,
    items: int | None = None,
    grid: Dimensions | None = None,
    block: Dimensions = 0,
    cluster: Dimensions = 0,
    shared_bytes: int = 0,
    cooperative: bool = False,
) -> raw.cul_launch_config:
    if (items is None) == (grid is None):
        raise TypeError("a launch takes either `items`, or `grid` and `block`")
    return raw.cul_launch_config(
        items=fit(items or 0, c_uint64),
        grid=_dim3(grid or 0),
        block=_dim3(block),
        cluster=_dim3(cluster),
        shared_bytes=fit(shared_bytes, c_uint64),
        cooperative=cooperative,
    )


def _by_value(argument: Any) -> Any:
    if argument is None:
        return c_void_p()
    try:
        view = memoryview(argument)
    except TypeError:
        raise TypeError(
            f"a kernel cannot take a bare {type(argument).__name__}; give a number its C type, as "
            "in culvert.i32(5) or culvert.f32(0.5)"
        ) from None
    return (c_char * view.nbytes).from_buffer_copy(view)


def pack(user: User, arguments: tuple[object, ...]) -> tuple[bytes, list[object]]:
    """An array of cul_argument, and what it points to."""
    packed = b""
    held: list[object] = []
    for argument in arguments:
        if isinstance(argument, Array):
            packed += _pack_argument(addressof(argument), sizeof(argument), raw.CUL_ARGUMENT_VALUE)
        elif isinstance(argument, (Span, Tensor, Buffer)) or hasattr(argument, "__dlpack_device__"):
            held.append(span := as_span(user, argument))
            packed += span._argument
        else:
            held.append(value := _by_value(argument))
            packed += _pack_argument(addressof(value), sizeof(value), raw.CUL_ARGUMENT_VALUE)
    return packed, held


def launch(stream: Stream, kernel: Kernel, *arguments: object, **shape: Unpack[Shape]) -> None:
    """Queues a kernel, after checking its shape and the number and sizes of its arguments.

    A span, a buffer or a DLPack tensor is passed as its address, and None as a null pointer. Any
    other argument is passed as its bytes: culvert.f32(0.5), a NumPy scalar or a ctypes object.
    """
    packed, _held = pack(stream, arguments)
    raw.cul_launch(stream.handle, kernel.handle, configuration(**shape), packed, len(arguments))
