"""The types of elements, and single values of them."""

import struct
from collections.abc import Iterable
from contextlib import suppress
from ctypes import Array, c_ubyte
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

from . import raw

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# A number, or the bytes of one element.
Value: TypeAlias = "float | ReadableBuffer"


class Type:
    """Calling it gives a value for a kernel's argument, as in `culvert.f32(0.5)`."""

    def __init__(self, name: str, code: int, size: int, letter: str = ""):
        self.name = name
        #: The cul_type.
        self.code = code
        self.size = size
        #: As in the struct module; empty if that has none.
        self.letter = letter
        #: DLPack's code, bits and lanes, where `code` does not imply them.
        self.dlpack = (0, 0, 0)
        self._format = f"={letter}"
        self._holder = c_ubyte * size

    def _pack(self, value: Any) -> bytes:
        return struct.pack(self._format, value) if self.letter else memoryview(value).tobytes()

    def __call__(self, value: Value) -> "Array[c_ubyte]":
        try:
            packed = value if type(value) is bytes else self._pack(value)
        except (struct.error, OverflowError) as error:
            raise ValueError(f"{value!r} is no {self.name}: {error}") from None
        if len(packed) != self.size:
            raise ValueError(f"one {self.name} has {self.size} bytes, not {len(packed)}")
        return self._holder.from_buffer_copy(packed)

    def pack(self, values: Iterable[Any]) -> bytes:
        """The bytes of many values."""
        listed = list(values)
        if self.letter:
            # The slower way below names the value that is wrong.
            with suppress(struct.error, OverflowError):
                return struct.pack(f"={len(listed)}{self.letter}", *listed)
        return b"".join(bytes(self(value)) for value in listed)

    def unpack(self, data: "ReadableBuffer") -> list[Any]:
        """Numbers, or each struct's bytes."""
        view = memoryview(data).cast("B")
        if self.letter:
            return list(struct.unpack(f"{len(view) // self.size}{self.letter}", view))
        return [bytes(view[at : at + self.size]) for at in range(0, len(view), self.size)]

    def __repr__(self) -> str:
        return f"culvert.{self.name}"


class _BFloat16(Type):
    """The upper half of an f32."""

    def _pack(self, value: Any) -> bytes:
        (bits,) = struct.unpack("I", struct.pack("=f", value))
        nearest_even = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
        return struct.pack("H", nearest_even if value == value else 0x7FC0)

    def unpack(self, data: "ReadableBuffer") -> list[Any]:
        halves = u16.unpack(data)
        return f32.unpack(struct.pack(f"{len(halves)}I", *(half << 16 for half in halves)))


i8 = Type("i8", raw.CUL_I8, 1, "b")
u8 = Type("u8", raw.CUL_U8, 1, "B")
i16 = Type("i16", raw.CUL_I16, 2, "h")
u16 = Type("u16", raw.CUL_U16, 2, "H")
i32 = Type("i32", raw.CUL_I32, 4, "i")
u32 = Type("u32", raw.CUL_U32, 4, "I")
i64 = Type("i64", raw.CUL_I64, 8, "q")
u64 = Type("u64", raw.CUL_U64, 8, "Q")
f16 = Type("f16", raw.CUL_F16, 2, "e")
bf16 = _BFloat16("bf16", raw.CUL_BF16, 2)
f32 = Type("f32", raw.CUL_F32, 4, "f")
f64 = Type("f64", raw.CUL_F64, 8, "d")

_NUMBERS = (i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64)
BY_CODE = {number.code: number for number in _NUMBERS}
_BY_NAME = {number.name: number for number in _NUMBERS}
_FAMILIES = (
    dict.fromkeys("bhilqn", "i") | dict.fromkeys("BHILQNc?", "u") | dict.fromkeys("efd", "f")
)


@cache
def opaque_type(size: int, dlpack: tuple[int, int, int]) -> Type:
    if not 0 < size < 2**32:
        raise ValueError(f"a struct cannot have {size} bytes")
    made = Type(f"struct_type({size})", raw.CUL_STRUCT, size)
    made.dlpack = dlpack
    return made


def struct_type(size: int) -> Type:
    """The caller's own type, of `size` bytes."""
    return opaque_type(size, (0, 0, 0))


def type_of(view: memoryview) -> Type:
    """The type of the elements of host memory."""
    letter = view.format.lstrip("@=<>!")
    if letter == "O" or (view.format[0] in ">!" and view.itemsize > 1):
        raise TypeError(f"the GPU cannot use elements of the format {view.format!r}")
    name = f"{_FAMILIES.get(letter)}{8 * view.itemsize}"
    return _BY_NAME.get(name) or struct_type(view.itemsize)
