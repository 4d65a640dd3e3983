"""The words in which the generated raw layer describes C's parameters to native/parameter.c.

A `length` is the index of the parameter that counts the elements, and a `count` is a fixed one.
"""

import ctypes
from collections.abc import Callable, Iterator
from ctypes import c_char, c_char_p, c_double, c_float, sizeof
from functools import cache, partial
from typing import Any, NamedTuple

from . import _native
from ._callbacks import Callback
from ._values import array_of


class Parameter(NamedTuple):
    kind: int
    #: That of a number, or of each item, as in native/number.c.
    letter: str = "P"
    #: Whether Python's function has an argument for it, and a result.
    taken: bool = True
    returned: bool = False
    #: Whether a failure has its output as its log.
    logs: bool = False
    length: int = -1
    #: The parameter that a PART is of, or whose number `finish` is also given.
    other: int = -1
    fixed_count: int = 0
    #: The bytes of one element.
    size: int = 1
    #: A struct's class, a PART's attribute, or what makes a MADE object or an array of ITEMS.
    helper: Any = None
    #: Gets the output after a call that succeeds, and gives the result.
    finish: Callable[..., Any] | None = None
    #: As in culi_abi_type.
    abi: tuple[int, int, int] = (8, 0, 0)
    #: Whether a culvert.Span may stand for the struct.
    is_span: bool = False


status, answer, nothing = map(Parameter, (_native.STATUS, _native.ANSWER, _native.NOTHING))

i8, u8, i16, u16, i32, u32, i64, u64, boolean, address, string = (
    Parameter(_native.NUMBER, letter) for letter in "bBhHiIqQ?Pz"
)
f32 = Parameter(_native.NUMBER, "f", abi=(4, 1, 4))
f64 = Parameter(_native.NUMBER, "d", abi=(8, 1, 8))

text = Parameter(_native.TEXT)
kept = Parameter(_native.KEPT)


def _members(type_: Any, offset: int = 0) -> Iterator[tuple[int, Any]]:
    """Each number or pointer in a struct, with its offset."""
    if issubclass(type_, ctypes.Array):
        element: Any = type_._type_
        for at in range(0, sizeof(type_), sizeof(element)):
            yield from _members(element, offset + at)
    elif hasattr(type_, "_fields_"):
        for name, field in type_._fields_:
            yield from _members(field, offset + getattr(type_, name).offset)
    else:
        yield offset, type_


@cache
def struct(type_: Any) -> Parameter:
    """A struct that is passed, or returned, by value."""
    members = list(_members(type_))
    integers = {offset // 8 for offset, member in members if member not in (c_float, c_double)}
    floating = sum(
        1 << word for word in range(2) if word not in integers and 8 * word < sizeof(type_)
    )
    sizes = {sizeof(member) for _, member in members}
    uniform = sizes.pop() if not integers and len(sizes) == 1 else 0
    abi = sizeof(type_), floating, uniform
    return Parameter(_native.STRUCT, helper=type_, abi=abi, is_span=type_.__name__ == "cul_span")


def reference(type_: Any) -> Parameter:
    return Parameter(_native.REFERENCE, helper=type_)


def readable(element: Any = c_char, *, length: int = -1, count: int = 0) -> Parameter:
    return Parameter(_native.READABLE, length=length, fixed_count=count, size=sizeof(element))


def writable(element: Any = c_char, *, length: int = -1, count: int = 0) -> Parameter:
    return readable(element, length=length, count=count)._replace(kind=_native.WRITABLE)


def items(element: Any, *, length: int = -1, count: int = 0) -> Parameter:
    """An array that the call reads: of numbers if `element` is a Parameter, or else of a class."""
    listed = Parameter(_native.ITEMS, length=length, fixed_count=count)
    if isinstance(element, Parameter):
        return listed._replace(letter=element.letter, size=_native.size_of(element.letter))
    return listed._replace(size=sizeof(element), helper=partial(array_of, element))


def out(number: Parameter) -> Parameter:
    return Parameter(_native.CELL, number.letter, taken=False, returned=True)


def inout(number: Parameter) -> Parameter:
    return out(number)._replace(taken=True)


def log(free: Callable[[int], None]) -> Parameter:
    """Text of the library's that has to be freed, after a failure too."""

    def finish(at: int) -> str:
        copied = c_char_p(at).value or b""
        free(at)
        return copied.decode(errors="replace")

    return out(address)._replace(finish=finish, logs=True)


def lent_bytes(*, counted_by: int) -> Parameter:
    """A copy of memory that stays the library's."""
    return out(address)._replace(finish=ctypes.string_at, other=counted_by)


def lent_array(element: Any, *, counted_by: int) -> Parameter:
    def finish(at: int, count: int) -> list[Any]:
        array = element * count
        return list(array.from_buffer_copy(array.from_address(at))) if at else []

    return out(address)._replace(finish=finish, other=counted_by)


def _made(make: Callable[..., Any], **fields: Any) -> Parameter:
    return Parameter(_native.MADE, taken=False, returned=True, helper=make, **fields)


def new(type_: Any, *, alignment: int = 0) -> Parameter:
    """A struct that the call fills in."""

    def aligned() -> Any:
        room = bytearray(sizeof(type_) + alignment)
        return type_.from_buffer(room, -ctypes.addressof(c_char.from_buffer(room)) % alignment)

    return _made(aligned if alignment else type_)


def new_text(*, length: int = -1, count: int = 0) -> Parameter:
    room = Parameter(_native.NEW_TEXT, string.letter, taken=False, returned=True)
    return room._replace(length=length, fixed_count=count)


def new_array(element: Any, *, length: int = -1, count: int = 0, counted_by: int = -1) -> Parameter:
    def make(wanted: int) -> Any:
        return (element * wanted)() if wanted else None

    def finish(array: Any, used: int | None = None) -> Any:
        return [] if array is None else array[:used]

    return _made(make, finish=finish, length=length, fixed_count=count, other=counted_by)


def callback(type_: Any, position: int | None, lifetime: str, *, nvidia: bool = False) -> Parameter:
    make = partial(Callback, type_, position, lifetime, nvidia)
    return Parameter(_native.MADE, helper=make, finish=Callback.hand_over)


def part(name: str, *, of: int) -> Parameter:
    """A callback's `data` or `release`."""
    return Parameter(_native.PART, taken=False, helper=name, other=of)
