"""Graphs, which own their buffers, kernels and host functions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from ctypes import string_at
from typing import TYPE_CHECKING, Any, NewType, Unpack

from . import _native, raw
from ._device import Device, host_function
from ._module import Kernel
from ._native import pack_arguments, pack_shape, read, written
from ._options import name_of
from ._spans import SpanLike
from ._stream import Event, Recording, Stream
from ._values import text
from .errors import Error

if TYPE_CHECKING:
    from ._native import Shape

Node = NewType("Node", int)

_NODE_KINDS = {
    name.removeprefix("CUL_NODE_").lower(): kind
    for name, kind in vars(raw).items()
    if name.startswith("CUL_NODE_")
}


def _copied(argument: raw.cul_argument) -> bytes | raw.cul_span:
    value = string_at(argument.value, argument.bytes)
    return raw.cul_span.from_buffer_copy(value) if argument.kind == raw.CUL_ARGUMENT_SPAN else value


def _configuration(shape: "Shape") -> raw.cul_launch_config:
    return raw.cul_launch_config.from_buffer_copy(pack_shape(**shape))


def _options(label: str | None) -> raw.cul_graph_options | None:
    return None if label is None else raw.cul_graph_options(label=text(label))


class Graph(_native.Owned):
    """Work that is described once. Each `add_` method adds a node that runs `after` others."""

    _release = raw.cul_graph_release
    _recording: Recording

    def __init__(self, device: Device, *, label: str | None = None):
        self._recording = Recording()
        self._own(device, raw.cul_graph_create(device.handle, _options(label)))

    def _add(self, add: Callable[..., int], after: Sequence[Node], *arguments: Any) -> Node:
        return Node(add(self.handle, list(after), len(after), *arguments))

    def add_empty(self, *, after: Sequence[Node] = ()) -> Node:
        return self._add(raw.cul_graph_add_empty, after)

    def add_kernel(
        self,
        kernel: Kernel,
        *arguments: object,
        after: Sequence[Node] = (),
        **shape: "Unpack[Shape]",
    ) -> Node:
        """Takes what launch() does."""
        packed, _held = pack_arguments(self, *arguments)
        launch = kernel.handle, _configuration(shape), packed, len(arguments)
        return self._add(raw.cul_graph_add_kernel, after, *launch)

    def add_copy(
        self, destination: SpanLike, source: SpanLike, *, after: Sequence[Node] = ()
    ) -> Node:
        spans = written(self, destination), read(self, source)
        return self._add(raw.cul_graph_add_copy, after, *spans)

    def add_memset(
        self, destination: SpanLike, byte: int = 0, *, after: Sequence[Node] = ()
    ) -> Node:
        return self._add(raw.cul_graph_add_memset, after, written(self, destination), byte)

    def add_host(self, function: Callable[[], object], *, after: Sequence[Node] = ()) -> Node:
        """As in Stream.launch_host(). The graph and its executables keep the function alive."""
        return self._add(raw.cul_graph_add_host, after, host_function(function))

    def add_event_record(self, event: Event, *, after: Sequence[Node] = ()) -> Node:
        return self._add(raw.cul_graph_add_event_record, after, event.handle)

    def add_event_wait(self, event: Event, *, after: Sequence[Node] = ()) -> Node:
        return self._add(raw.cul_graph_add_event_wait, after, event.handle)

    def add_child(self, child: "Graph", *, after: Sequence[Node] = ()) -> Node:
        """Adds a copy of `child` as it is now."""
        self._recording.extend(child._recording)
        return self._add(raw.cul_graph_add_child, after, child.handle)

    def nodes(self) -> list[Node]:
        """In the order in which they were added or captured."""
        count = raw.cul_graph_nodes(self.handle, 0)[1]
        return list(map(Node, raw.cul_graph_nodes(self.handle, count)[0]))

    def dependencies(self, node: Node) -> list[Node]:
        count = raw.cul_graph_dependencies(self.handle, node, 0)[1]
        return list(map(Node, raw.cul_graph_dependencies(self.handle, node, count)[0]))

    def kind(self, node: Node) -> str:
        """Such as "kernel", "copy" or "host"."""
        return name_of(raw.cul_graph_get_node(self.handle, node).kind, _NODE_KINDS)

    def argument(self, node: Node, index: int) -> bytes | raw.cul_span:
        """A kernel node's argument: a value's bytes, or a span as the raw layer has it."""
        return _copied(raw.cul_graph_get_argument(self.handle, node, index))

    def dot(self) -> str:
        """The graph in Graphviz's language."""
        length = raw.cul_graph_write_dot(self.handle, 1)[1]
        return raw.cul_graph_write_dot(self.handle, length + 1)[0]

    @property
    def native(self) -> int:
        """The CUgraph, for reading or cloning."""
        return raw.cul_graph_native(self.handle)

    def instantiate(self) -> "Executable":
        return Executable(self)


@contextmanager
def capture(stream: Stream, *, label: str | None = None) -> Iterator[Graph]:
    """Records the block's work on `stream` in place of running it. The graph is usable once the
    block has ended, unless that is by an exception."""
    options, graph, recording = _options(label), Graph.__new__(Graph), Recording()
    graph._recording = Recording()
    raw.cul_capture_begin(stream.handle)
    stream._recording = recording
    try:
        yield graph
    except BaseException:
        with suppress(Error):
            raw.cul_graph_release(raw.cul_capture_end(stream.handle, None))
        raise
    finally:
        recording.open = False
    graph._own(stream.device, raw.cul_capture_end(stream.handle, options))
    graph._recording.extend(recording)


class Executable(_native.Executable):
    """A graph made ready to launch. Each `set_` method affects only its own later launches."""

    _release = raw.cul_executable_release

    def __init__(self, graph: Graph):
        self._recording = Recording()
        self._recording.extend(graph._recording)
        handle = raw.cul_graph_instantiate(graph.handle)
        self._own(graph.device, handle)

    def set_arguments(self, node: Node, *arguments: object) -> None:
        packed, _held = pack_arguments(self, *arguments)
        raw.cul_executable_set_arguments(self.handle, node, packed, len(arguments))

    def set_kernel(
        self, node: Node, kernel: Kernel, *arguments: object, **shape: "Unpack[Shape]"
    ) -> None:
        packed, _held = pack_arguments(self, *arguments)
        launch = kernel.handle, _configuration(shape), packed, len(arguments)
        raw.cul_executable_set_kernel(self.handle, node, *launch)

    def set_copy(self, node: Node, destination: SpanLike, source: SpanLike) -> None:
        raw.cul_executable_set_copy(
            self.handle, node, written(self, destination), read(self, source)
        )

    def set_memset(self, node: Node, destination: SpanLike, byte: int = 0) -> None:
        raw.cul_executable_set_memset(self.handle, node, written(self, destination), byte)

    def argument(self, node: Node, index: int) -> bytes | raw.cul_span:
        """As in Graph.argument(), for the next launch."""
        return _copied(raw.cul_executable_get_argument(self.handle, node, index))
