"""What the generated raw layer calls: it checks and converts each argument, and raises statuses.

No function has ctypes' `argtypes`, which cost as much as these checks and wrap integers silently.
"""

import ctypes
import operator
import os
from collections.abc import Callable, Sequence
from ctypes import c_char, c_char_p, c_uint64, c_void_p, sizeof
from types import FunctionType
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, TypeVar, cast

from ._callbacks import Callback as Callback
from ._callbacks import prototype as prototype
from ._library import library
from .errors import from_status, last_message

if TYPE_CHECKING:
    from _ctypes import _CArgObject, _CData

    from _typeshed import ReadableBuffer

_T = TypeVar("_T")
_Function = TypeVar("_Function", bound=Callable[..., Any])

Text: TypeAlias = "str | bytes | os.PathLike[str]"
# An address, or a ctypes object whose life the caller sees to.
Kept: TypeAlias = "int | _CData | _CArgObject"
Memory: TypeAlias = "Kept | ReadableBuffer"
Items: TypeAlias = "Sequence[_T] | Memory"

handle: Callable[[Any], Any] = c_void_p.from_param

_ADDRESSES = (int, ctypes._Pointer, type(ctypes.byref(c_char())), type(None))
_CTYPES_OBJECT: type = ctypes.Array.__mro__[1]
_NO_BYTES = c_char * 0

# Room for one output. An array is passed by its address, which saves a call of byref().
one_bool, one_char, one_char_p = ctypes.c_bool * 1, c_char * 1, c_char_p * 1
one_byte, one_ubyte = ctypes.c_byte * 1, ctypes.c_ubyte * 1
one_short, one_ushort = ctypes.c_short * 1, ctypes.c_ushort * 1
one_int, one_uint = ctypes.c_int * 1, ctypes.c_uint * 1
one_long = one_longlong = ctypes.c_int64 * 1
one_ulong = one_ulonglong = one_uint64 = c_uint64 * 1
one_float, one_double = ctypes.c_float * 1, ctypes.c_double * 1


class Struct(ctypes.Structure):
    __slots__ = ()


class Union(ctypes.Union):
    __slots__ = ()


class Sized(Struct):
    """A struct that begins with its own size. It takes its other fields by name."""

    __slots__ = ()

    def __init__(self, **fields: object):
        ctypes.Structure.__init__(self, sizeof(self), **fields)


def fail(status: int, log: str = "") -> NoReturn:
    # An answer leaves an earlier failure's message in place.
    answered = library.cul_status_is_answer(status) & 0xFF
    raise from_status(status, "" if answered else last_message(), log)


def answer(status: int) -> bool:
    """False for an answer such as "not ready". Raises a failure."""
    if not library.cul_status_is_answer(status) & 0xFF:
        fail(status)
    return False


def release_of(name: str) -> int:
    """The release of one of NVIDIA's libraries whose signatures and layouts this build has."""
    release: int = library.cul_nvidia_library_built_version(name.encode())
    if not release:
        raise ImportError(f"{library._name} was built without the header of {name}")
    return release


def per_thread(function: _Function) -> _Function:
    """The same function, on the entry whose default stream is the calling thread's own."""
    code, symbol = function.__code__, f"cul_{function.__name__}"
    names = tuple(f"{name}_ptsz" if name == symbol else name for name in code.co_names)
    return cast(_Function, FunctionType(code.replace(co_names=names), function.__globals__))


def _integer(bits: int, signed: bool) -> Callable[[Any], Any]:
    least = -(1 << bits - 1) if signed else 0
    most = least + (1 << bits) - 1

    def check(value: Any) -> int:
        if type(value) is int and least <= value <= most:
            return value
        number = operator.index(value)
        if not least <= number <= most:
            raise OverflowError(f"{number} is outside {least} to {most}, the parameter's range")
        return int(number)

    # ctypes passes a bare integer in 32 bits.
    def check_wide(value: Any) -> Any:
        return handle(value if type(value) is int and least <= value <= most else check(value))

    return check_wide if bits == 64 else check


i8, i16, i32, i64 = (_integer(bits, True) for bits in (8, 16, 32, 64))
u8, u16, u32, u64 = (_integer(bits, False) for bits in (8, 16, 32, 64))


def fit(value: Any, holder: Any) -> Any:
    """A ctypes number that holds exactly `value`, if that is an integer."""
    held = holder(value)
    if isinstance(held.value, int) and held.value != value:
        raise OverflowError(f"{value} does not fit in a {holder.__name__}")
    return held


def value(given: _T, struct: type) -> _T:
    if not isinstance(given, struct):
        raise TypeError(f"expected a {struct.__name__}, not {type(given).__name__}")
    return given


def ref(given: Any, struct: type) -> Any:
    if given is None:
        return None
    if isinstance(given, struct):
        return ctypes.byref(given)  # type: ignore[arg-type]
    if type(given) is int or getattr(given, "_type_", None) is struct:
        return handle(given)
    raise TypeError(f"expected a {struct.__name__}, not {type(given).__name__}")


def aligned(struct: Any, alignment: int) -> Any:
    room = bytearray(sizeof(struct) + alignment)
    return struct.from_buffer(room, -ctypes.addressof(c_char.from_buffer(room)) % alignment)


def text(given: "Text | None") -> bytes | None:
    if given is None:
        return None
    encoded = given.encode(errors="surrogateescape") if type(given) is str else os.fsencode(given)
    if b"\0" in encoded:
        raise ValueError("a C string cannot hold a zero byte")
    return encoded


def string(given: bytes | None) -> str:
    return given.decode(errors="replace") if given else ""


def owned_string(address: int, free: Callable[[Any], None]) -> str:
    copied = string(c_char_p(address).value)
    free(address)
    return copied


def borrowed(address: int, element: Any, count: int) -> list[Any]:
    """A copy of an array that stays the library's."""
    if not address:
        return []
    return list((element * count).from_buffer_copy((element * count).from_address(address)))


class _View(ctypes.Structure):
    """Python's Py_buffer, which is in the stable ABI."""

    _fields_ = (("address", c_void_p), ("rest", c_void_p * 9))


_get_buffer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, c_void_p, ctypes.c_int)(
    ("PyObject_GetBuffer", ctypes.pythonapi)
)
_release_buffer = ctypes.PYFUNCTYPE(None, c_void_p)(("PyBuffer_Release", ctypes.pythonapi))


class _ReadOnly:
    """The address of a read-only view, which ctypes does not give. The view holds the memory."""

    def __init__(self, view: memoryview):
        self._view, described = view, _View()
        _get_buffer(view, ctypes.byref(described), 0)
        self._as_parameter_ = c_void_p(described.address)
        _release_buffer(ctypes.byref(described))


def _view(given: Any, needed: int) -> memoryview:
    view = memoryview(given)
    if view.nbytes < needed or needed < 0:
        raise ValueError(f"the call takes {needed} bytes, but this memory has {view.nbytes}")
    if not view.c_contiguous:
        raise ValueError("the memory is not contiguous in row-major order")
    return view


def readable(given: Any, count: int = 0, element: Any = c_char) -> Any:
    """A pointer to an object's memory, which holds at least `count` elements."""
    if isinstance(given, _ADDRESSES):
        return handle(given)
    view = _view(given, count * sizeof(element))
    if not view.readonly:
        return _NO_BYTES.from_buffer(view)
    whole = type(view.obj) is bytes and len(view.obj) == view.nbytes
    return view.obj if whole else _ReadOnly(view)


def writable(given: Any, count: int = 0, element: Any = c_char) -> Any:
    if isinstance(given, _ADDRESSES):
        return handle(given)
    view = _view(given, count * sizeof(element))
    if view.readonly:
        raise TypeError(
            f"the call writes to this memory, but the {type(given).__name__} is read-only"
        )
    return _NO_BYTES.from_buffer(view)


def kept(given: Any) -> Any:
    if isinstance(given, _ADDRESSES):
        return handle(given)
    if not isinstance(given, _CTYPES_OBJECT):
        raise TypeError(
            "this memory is used after the call returns, so pass an address or a ctypes object, "
            f"and keep it alive; not a {type(given).__name__}"
        )
    return ctypes.byref(cast(Any, given))


def items(given: Any, count: int, element: Any) -> Any:
    """An array that the call reads. Among pointers, a ctypes object stands for its address."""
    if given is None or (type(given) is bytes and len(given) >= count * sizeof(element)):
        return given
    if type(given) is int:
        return handle(given)
    if not isinstance(given, (list, tuple, range)):
        return readable(given, count, element)
    if len(given) < count:
        raise ValueError(f"the call takes {count} items, but {len(given)} were given")
    if element is c_char_p:
        given = [text(cast(Any, item)) for item in given]
    elif issubclass(element, ctypes._SimpleCData):
        given = [
            ctypes.addressof(cast(Any, item))
            if element is c_uint64 and isinstance(item, _CTYPES_OBJECT)
            else fit(item, element)
            for item in given
        ]
    return (element * len(given))(*given) if given else None
