"""The types of elements, and single values of them."""

import struct
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native, raw

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# A number, or the bytes of one element.
Value: TypeAlias = "float | ReadableBuffer"


class Type(_native.Type):
    """Calling it gives a value for a kernel's argument, as in `culvert.f32(0.5)`."""

    def __init__(self, name: str, code: int, size: int, letter: str = ""):
        super().__init__(name, code, size, letter)
        #: As in the struct module; empty if that has none.
        self.letter = letter
        #: DLPack's code, bits and lanes, where `code` does not imply them.
        self.dlpack = (0, 0, 0)

    def _pack(self, value: Any) -> bytes:
        """A value of a type that C has no conversion for."""
        return memoryview(value).tobytes()

    def pack(self, values: Iterable[Any]) -> bytes:
        """The bytes of many values."""
        listed = list(values)
        if self.letter:
            # The slower way below names the value that is wrong.
            with suppress(struct.error, OverflowError):
                return struct.pack(f"={len(listed)}{self.letter}", *listed)
        return b"".join(map(self, listed))

    def unpack(self, data: "ReadableBuffer") -> list[Any]:
        """Numbers, or each struct's bytes."""
        view = memoryview(data).cast("B")
        if self.letter:
            return list(struct.unpack(f"{len(view) // self.size}{self.letter}", view))
        return [bytes(view[at : at + self.size]) for at in range(0, len(view), self.size)]

    def __reduce__(self) -> str | tuple[Any, ...]:
        return (opaque_type, (self.size, self.dlpack)) if self.code == raw.CUL_STRUCT else self.name

    def __repr__(self) -> str:
        return f"culvert.{self.name}"


class _Half(Type):
    def _round(self, value: float) -> bytes:
        return struct.pack("=e", value)

    def _pack(self, value: Any) -> bytes:
        try:
            return self._round(value)
        except (struct.error, OverflowError) as error:
            raise ValueError(f"{value!r} is no {self.name}: {error}") from None


class _BFloat16(_Half):
    """The upper half of an f32."""

    def _round(self, value: float) -> bytes:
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
f16 = _Half("f16", raw.CUL_F16, 2, "e")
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


@cache
def type_of(format: str, size: int) -> Type:
    """The type of the elements of host memory, from what the buffer protocol says of them."""
    letter = format.lstrip("@=<>!")
    if letter == "O" or (format[0] in ">!" and size > 1):
        raise TypeError(f"the GPU cannot use elements of the format {format!r}")
    return _BY_NAME.get(f"{_FAMILIES.get(letter)}{8 * size}") or struct_type(size)


def _check_format(format: str, size: int, ours: Type) -> None:
    """Plain bytes go with any type, and a struct with any host type. Numbers must agree."""
    theirs = type_of(format, size)
    if theirs is not ours and theirs is not u8 and ours.letter:
        raise TypeError(f"the host's elements are {theirs.name}, and the span's {ours.name}")


_native.provide(BY_CODE=BY_CODE, check_format=_check_format, opaque_type=opaque_type)
