"""The extension module, from native/. The classes here are the bases of the package's own."""

from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeAlias, TypedDict, Unpack

from _typeshed import ReadableBuffer, WriteableBuffer

from . import _memory, _stream, _types
from ._copy import Pitched
from ._device import Device, MemoryKind
from ._module import Kernel
from ._spans import SpanLike, SupportsDLPack

_Dimensions: TypeAlias = int | tuple[int, ...]

class Shape(TypedDict, total=False):
    items: int
    grid: _Dimensions
    block: _Dimensions
    cluster: _Dimensions
    shared_bytes: int
    cooperative: bool

NUMBER: int
CELL: int
STRUCT: int
REFERENCE: int
TEXT: int
NEW_TEXT: int
READABLE: int
WRITABLE: int
KEPT: int
ITEMS: int
MADE: int
PART: int
STATUS: int
ANSWER: int
NOTHING: int

def provide(**objects: object) -> None: ...
def keep_thread_state() -> None: ...
def size_of(letter: str, /) -> int: ...
def function(
    declaration: object, name: str, doc: str, names: tuple[str, ...], module: str, /
) -> Callable[..., Any]: ...

class Owned:
    handle: int
    _recording: _stream.Recording | None
    _release: ClassVar[Callable[[int], None]]
    @property
    def device(self) -> Device: ...
    def close(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *_: object) -> None: ...
    def _own(self, device: Device, handle: int) -> Self: ...

class Stream(Owned):
    def __init__(self, device: Device, *, priority: int = 0, label: str | None = None): ...
    def query(self) -> bool: ...
    def wait(self, timeout: float | None = None) -> bool: ...
    def after(self, other: _stream.Stream | _stream.Event) -> None: ...
    def _use(self, buffer: Buffer, /) -> None: ...

class Event(Owned):
    def __init__(
        self,
        device: Device,
        *,
        timing: bool = False,
        shareable: bool = False,
        label: str | None = None,
    ): ...
    def query(self) -> bool: ...
    def wait(self, timeout: float | None = None) -> bool: ...
    def seconds_since(self, start: _stream.Event) -> float: ...
    def record(self, stream: _stream.Stream) -> None: ...

class Executable(Owned):
    def launch(self, stream: _stream.Stream) -> None: ...

class Type:
    def __init__(self, name: str, code: int, size: int, letter: str, /): ...
    @property
    def name(self) -> str: ...
    @property
    def code(self) -> int: ...
    @property
    def size(self) -> int: ...
    def __call__(self, value: _types.Value) -> Scalar: ...

class Scalar:
    def __buffer__(self, flags: int, /) -> memoryview: ...

class Buffer(Owned):
    nbytes: int
    _stream: _Stream | None
    def __init__(
        self,
        stream: _Stream,
        nbytes: int,
        *,
        memory: MemoryKind = "device",
        shareable: bool = False,
        label: str | None = None,
    ): ...

_Stream: TypeAlias = _stream.Stream

class Span:
    read_only: bool
    def __new__(
        cls,
        buffer: _memory.Buffer | None,
        type: _types.Type,
        offset: int,
        count: int,
        address: int = 0,
    ) -> Self: ...
    @property
    def buffer(self) -> _memory.Buffer | None: ...
    @property
    def type(self) -> _types.Type: ...
    @property
    def count(self) -> int: ...
    def __len__(self) -> int: ...
    def __getitem__(self, part: slice, /) -> _memory.Span: ...
    def view(self, type: _types.Type) -> _memory.Span: ...
    def _struct(self) -> bytes: ...

def empty(
    stream: _Stream,
    count: int,
    type: _types.Type,
    *,
    memory: MemoryKind = "device",
    shareable: bool = False,
    label: str | None = None,
) -> _memory.Span: ...

# Each gives the span that a stream or a graph is about to use.
def read(user: Owned, given: SpanLike, /) -> _memory.Span: ...
def written(user: Owned, given: SpanLike, /) -> _memory.Span: ...
def copy(stream: _Stream, destination: SpanLike | Pitched, source: SpanLike | Pitched) -> None: ...
def upload(stream: _Stream, destination: SpanLike | Pitched, source: ReadableBuffer) -> None: ...
def download(stream: _Stream, destination: WriteableBuffer, source: SpanLike | Pitched) -> None: ...
def memset(stream: _Stream, destination: SpanLike | Pitched, byte: int = 0) -> None: ...
def launch(stream: _Stream, kernel: Kernel, *arguments: object, **shape: Unpack[Shape]) -> None: ...

# A cul_launch_config; and an array of cul_argument, with what it points to.
def pack_shape(**shape: Unpack[Shape]) -> bytes: ...
def pack_arguments(user: Owned, /, *arguments: object) -> tuple[bytes, object]: ...
def from_dlpack(stream: _Stream, source: SupportsDLPack) -> _memory.Tensor: ...
def flatten(
    span: Span, shape: tuple[int, ...], strides: tuple[int, ...] | None, first: int, /
) -> _memory.Span: ...
def export(
    stream: _Stream,
    span: Span,
    type: tuple[int, int, int],
    shape: tuple[int, ...],
    strides: tuple[int, ...] | None,
    first: int,
    consumer: int,
    versioned: bool,
    /,
) -> object: ...
