"""Exchange with ourselves and with NumPy."""

import ctypes
import gc

import numpy as np
import pytest
from rig import held, settle

import culvert
from culvert import raw


class Legacy:
    """A producer from before DLPack 1.0."""

    def __init__(self, span):
        self.__dlpack_device__ = span.__dlpack_device__
        self.__dlpack__ = lambda stream: span.__dlpack__(stream=stream)


@pytest.mark.parametrize("producer", [lambda span: span, Legacy])
def test_an_import_shares_memory_and_keeps_it(gpu, stream, producer):
    span = culvert.array(stream, range(6), culvert.i64)
    address, tensor = (
        span[2:].address,
        culvert.from_dlpack(stream, producer(span[2:].reshape(2, 2))),
    )
    del span
    assert (tensor.shape, tensor.flat().address) == ((2, 2), address)
    assert culvert.tolist(stream, tensor) == [2, 3, 4, 5]
    del tensor
    for _ in range(3):
        settle(gpu)
    assert gpu.pool_statistics().live_buffers == 0


@pytest.mark.parametrize("writer", ["stream", "graph", "joined capture", "closed stream"])
def test_a_consumer_waits_for_the_last_writer(gpu, stream, writer):
    span, slow, consumer = culvert.array(stream, b"a"), culvert.Stream(gpu), culvert.Stream(gpu)
    side = culvert.Stream(gpu) if writer == "joined capture" else stream
    with culvert.capture(stream) as graph:
        side.after(stream)
        culvert.memset(side, span, ord("b"))
        stream.after(side)
    executable = graph.instantiate()
    with held(slow):
        if "stream" in writer:
            culvert.memset(slow, span, ord("b"))
        else:
            executable.launch(slow)
        if writer != "closed stream":
            imported = culvert.from_dlpack(consumer, span)
            assert not consumer.wait(0.02)
    if writer == "closed stream":
        slow.close()
        imported = culvert.from_dlpack(consumer, span)
    assert bytes(culvert.tolist(consumer, imported)) == b"b"


def with_c_interface(span, producer):
    """A tensor that has DLPack's C interface, as PyTorch's do, and refuses __dlpack__."""
    pointer, described = ctypes.c_void_p, raw.cul_tensor_from_span(span)

    def from_object(_, managed):
        managed[0] = raw.cul_dlpack_export(producer.handle, described, raw.CUL_DLPACK_UNORDERED)
        return 0

    def current_stream(_type, _id, native):
        native[0] = producer.native
        return 0

    def refuse(*_, **__):
        raise BufferError("asked through Python")

    entries = (
        ctypes.PYFUNCTYPE(ctypes.c_int, pointer, ctypes.POINTER(pointer))(from_object),
        ctypes.PYFUNCTYPE(ctypes.c_int, *[ctypes.c_int] * 2, ctypes.POINTER(pointer))(
            current_stream
        ),
    )
    first, second = (ctypes.cast(entry, pointer).value for entry in entries)
    table = (ctypes.c_uint64 * 7)(1 | 3 << 32, 0, 0, first, 0, 0, second)
    new = ctypes.PYFUNCTYPE(ctypes.py_object, pointer, ctypes.c_char_p, pointer)
    capsule = new(("PyCapsule_New", ctypes.pythonapi))(table, b"dlpack_exchange_api", None)
    members = {"__dlpack__": refuse, "__dlpack_device__": span.__dlpack_device__}
    members |= {"__dlpack_c_exchange_api__": capsule, "held": (entries, table)}
    return type("Foreign", (), members)()


def test_an_import_through_the_c_interface_follows_the_producer(gpu, stream):
    producer = culvert.Stream(gpu)
    foreign = with_c_interface(span := culvert.array(producer, b"a"), producer)
    with held(producer):
        culvert.memset(producer, span, ord("b"))
        imported = culvert.from_dlpack(stream, foreign)
        assert not stream.wait(0.02)
    assert bytes(culvert.tolist(stream, imported)) == b"b"
    assert bytes(culvert.tolist(producer, foreign)) == b"b"
    (closed := culvert.Stream(gpu)).close()
    with pytest.raises(culvert.InvalidHandleError):
        culvert.from_dlpack(closed, foreign)
    foreign.requires_grad = True
    with pytest.raises(BufferError, match="through Python"):
        culvert.from_dlpack(stream, foreign)
    span.buffer.close()
    del imported
    for _ in range(3):
        settle(gpu)
    assert gpu.pool_statistics().live_buffers == 0


def test_a_capsule_that_nobody_takes_leaks_nothing(gpu, stream):
    for version in (None, (1, 0)) * 50:
        culvert.empty(stream, 1, culvert.u8).__dlpack__(max_version=version)
    kept = culvert.array(stream, b"k")
    capsule, place = kept.__dlpack__(), kept.__dlpack_device__()
    del kept
    gc.collect()
    for _ in range(3):
        settle(gpu)
    assert gpu.pool_statistics().live_buffers == 1
    late = type(
        "Late", (), {"__dlpack_device__": lambda _: place, "__dlpack__": lambda *_, **__: capsule}
    )
    assert culvert.tolist(stream, culvert.from_dlpack(stream, late())) == [ord("k")]
    with pytest.raises(TypeError, match="no unused"):
        culvert.from_dlpack(stream, late())


def test_what_an_algorithm_cannot_take_is_refused(stream):
    span = culvert.empty(stream, 6, culvert.f32)
    transposed = culvert.from_dlpack(stream, culvert.Tensor(span, (3, 2), (1, 3)))
    with pytest.raises(ValueError, match="not contiguous"):
        culvert.memset(stream, transposed)
    with pytest.raises(TypeError, match="host memory"):
        culvert.memset(stream, np.zeros(3))
    with pytest.raises(TypeError, match="not a list"):
        culvert.memset(stream, [1, 2])
    with pytest.raises(BufferError, match="never copies"):
        span.__dlpack__(copy=True)
    span.read_only = True
    with pytest.raises(ValueError, match="read-only"):
        culvert.memset(stream, culvert.from_dlpack(stream, span))


def test_numpy_copies_in_and_out_and_reads_pinned_memory_in_place(stream):
    for dtype in (np.int8, np.uint64, np.float16, np.float64, np.bool_, np.complex64):
        sent = np.arange(12).astype(dtype).reshape(3, 4)
        sent.flags.writeable = False
        culvert.download(stream, received := np.zeros_like(sent), culvert.array(stream, sent))
        assert (received == sent).all()
    pinned = culvert.empty(stream, np.int64(6), culvert.f32, memory="pinned")
    culvert.copy(stream, pinned, culvert.array(stream, range(6), culvert.f32))
    shared = np.from_dlpack(culvert.Tensor(pinned, (3, 2), (1, 3)))
    stream.device.close()
    assert shared.tolist() == [[0, 3], [1, 4], [2, 5]]
