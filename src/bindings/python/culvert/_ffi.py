"""What the generated raw layer is built from: its functions, and the bases of its structs."""

import ctypes
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar, cast

from . import _library, _native
from ._callbacks import prototype as prototype
from ._library import release_of as release_of
from ._native import Span as Span
from ._parameters import Parameter, status
from ._values import Text as Text

if TYPE_CHECKING:
    from _ctypes import _CArgObject, _CData

    from _typeshed import ReadableBuffer

_T = TypeVar("_T")
_Function = TypeVar("_Function", bound=Callable[..., Any])

# An address, or a ctypes object whose life the caller sees to.
Kept: TypeAlias = "int | _CData | _CArgObject | _native.Scalar"
Memory: TypeAlias = "Kept | ReadableBuffer"
Items: TypeAlias = "Sequence[_T] | Memory"


class Struct(ctypes.Structure):
    __slots__ = ()


class Union(ctypes.Union):
    __slots__ = ()


class Sized(Struct):
    """A struct that begins with its own size. It takes its other fields by name."""

    __slots__ = ()

    def __init__(self, **fields: object):
        ctypes.Structure.__init__(self, ctypes.sizeof(self), **fields)


class Declaration(NamedTuple):
    """What native/function.c is told about one function."""

    stub: FunctionType
    name: str
    parameters: Callable[[], Sequence[Parameter]]
    returns: Parameter
    waits: bool

    def function(self) -> Any:
        stub = self.stub
        names = stub.__code__.co_varnames
        doc = f"{self.name}({', '.join(names)})\n--\n\n{stub.__doc__ or ''}"
        return _native.function(self, self.name, doc, names, stub.__module__)

    def describe(self) -> tuple[int, bool, Parameter, tuple[Parameter, ...]]:
        address = _library.address_of("cul_" + self.name.removeprefix("cul_"))
        returned = self.returns.kind not in (_native.STATUS, _native.NOTHING)
        return address, self.waits, self.returns._replace(returned=returned), (*self.parameters(),)

    def reduce(self) -> tuple[object, ...]:
        from importlib import import_module

        return import_module, (self.stub.__module__,)


def calls(
    parameters: Callable[[], Sequence[Parameter]], returns: Parameter = status, waits: bool = True
) -> Callable[[_Function], _Function]:
    """Makes a stub into a call of the C function of its name. `parameters` runs on the first."""

    def declare(stub: Any) -> Any:
        return Declaration(stub, stub.__name__, parameters, returns, waits).function()

    return declare


def per_thread(function: _Function) -> _Function:
    """The same function, on the entry whose default stream is the calling thread's own."""
    declaration: Declaration = cast(Any, function).__self__.declaration
    return cast(_Function, declaration._replace(name=f"{declaration.name}_ptsz").function())
