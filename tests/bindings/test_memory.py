"""Buffers, spans, and copies through the buffer protocol."""

import array
import copy
import ctypes
import gc
import math
import mmap
import random
import weakref

import pytest
from rig import MIB, held, needs_fake, needs_gpu, script, settle

import culvert

NUMBERS = [one for one in vars(culvert).values() if isinstance(one, culvert.Type)]


@pytest.mark.parametrize("type", NUMBERS, ids=repr)
def test_values_of_each_type_come_back(stream, type):
    values = [0, 1, 2, 96, 127]
    assert culvert.tolist(stream, culvert.array(stream, values, type)) == values
    assert culvert.tolist(stream, culvert.array(stream, [], type)) == []
    assert bytes(type(96)) == type.pack([96]) and copy.deepcopy(type) is type
    assert type.size == culvert.raw.cul_type_size(type.code)


def test_a_value_that_does_not_fit_is_refused():
    for type, value in [
        (culvert.u8, 256),
        (culvert.u32, -1),
        (culvert.i32, 0.5),
        (culvert.i32, culvert.f32(1)),
        (culvert.f32, 1e39),
        (culvert.f16, 1e9),
    ]:
        with pytest.raises(ValueError, match=type.name):
            type(value)
        with pytest.raises(ValueError, match=type.name):
            type.pack([0, value])


def test_bf16_rounds_to_nearest_even():
    rounded = culvert.bf16.unpack(culvert.bf16.pack([1 + 2**-8, 1 + 3 * 2**-8, math.inf, math.nan]))
    assert rounded[:3] == [1, 1 + 2**-6, math.inf] and math.isnan(rounded[3])


def test_any_contiguous_buffer_is_copied(stream):
    data = random.Random(1).randbytes(4 * MIB)
    sources = [data, bytearray(data), memoryview(b"x" + data)[1:], array.array("I", data)]
    for source in [*sources, (ctypes.c_float * MIB).from_buffer_copy(data)]:
        span, out = culvert.array(stream, source), mmap.mmap(-1, len(data))
        culvert.download(stream, out, span)
        assert out[:] == data and span.type.size == memoryview(source).itemsize


def test_a_host_buffer_that_does_not_match_is_refused(stream):
    span = culvert.empty(stream, 4, culvert.f32)
    with pytest.raises(TypeError, match="are i32, and the span's f32"):
        culvert.upload(stream, span, array.array("i", range(4)))
    with pytest.raises(ValueError, match="15 bytes, and the span 16"):
        culvert.download(stream, bytearray(15), span)
    with pytest.raises(TypeError, match="read-only"):
        culvert.download(stream, bytes(16), span)
    with pytest.raises(TypeError, match="format '>f'"):
        culvert.upload(stream, span, (ctypes.c_float.__ctype_be__ * 4)())
    with pytest.raises(TypeError):
        culvert.upload(stream, span, 4096)


def test_slices_are_those_of_a_list(stream):
    values, seeded = list(range(20)), random.Random(2)
    span = culvert.array(stream, values, culvert.i16)
    for _ in range(100):
        outer, inner = (slice(seeded.randint(-25, 25), seeded.randint(-25, 25)) for _ in "ab")
        assert culvert.tolist(stream, span[outer][inner]) == values[outer][inner]
    with pytest.raises(TypeError, match="no step"):
        span[::2]
    with pytest.raises(culvert.InvalidArgumentError):
        culvert.memset(stream, culvert.Span(span.buffer, culvert.i16, 2, 20))


def test_copies_and_memsets(stream):
    source, target = culvert.array(stream, b"abcdefgh"), culvert.empty(stream, 8, culvert.u8)
    culvert.copy(stream, target, source)
    culvert.memset(stream, target[2:4], ord("-"))
    assert culvert.tolist(stream, target.view(culvert.struct_type(4))) == [b"ab--", b"efgh"]
    bare = culvert.Span.at(target.address, culvert.u8, 8)
    assert bytes(culvert.tolist(stream, bare[6:])) == b"gh"


def test_pitched_arrays(stream):
    image, other = (culvert.Pitched(stream, culvert.u8, 3, 2) for _ in "ab")
    culvert.upload(stream, image, b"abcdef")
    culvert.memset(stream, image.part((1, 0, 0), (1, 2, 1)), ord("-"))
    culvert.copy(stream, other, image)
    culvert.download(stream, out := bytearray(6), other)
    assert out == b"a-cd-f" and image.row_pitch == 512


@pytest.mark.parametrize("memory", ["pinned", "managed"])
def test_a_host_view_outlives_everything(driver, memory):
    with culvert.Device() as gpu:
        stream = culvert.Stream(gpu)
        span = culvert.empty(stream, 4, culvert.i32, memory=memory)
        view = span[1:].host()
        culvert.copy(stream, span, culvert.array(stream, [1, 2, 3, 4], culvert.i32))
        stream.wait()
        assert span.buffer.memory == memory
    del span, stream, gpu
    assert view.tolist() == [2, 3, 4]


def test_managed_memory_takes_advice(stream):
    span = culvert.array(stream, bytes(4096), memory="managed")
    culvert.advise(stream, span, "read_mostly")
    culvert.advise(stream, span, "read_mostly", unset=True)
    culvert.prefetch(stream, span, "host")
    with pytest.raises(culvert.Error, match="managed"):
        culvert.prefetch(stream, culvert.empty(stream, 1, culvert.u8))


def test_registered_memory_stays_until_its_work_is_over(gpu, stream):
    host = mmap.mmap(-1, 4096)
    buffer, source = culvert.Buffer.register(gpu, host), culvert.array(stream, b"z" * 4096)
    with held(stream):
        culvert.copy(stream, buffer, source)
        del buffer
        with pytest.raises(BufferError):
            host.close()
    settle(gpu)
    assert host[:2] == b"zz"
    host.close()


def test_an_adopted_owner_is_let_go_after_the_work(gpu, stream):
    owner = culvert.Buffer(stream, 64)
    alive = weakref.ref(owner)
    with held(stream):
        culvert.memset(stream, culvert.Buffer.adopt(gpu, owner.address, 64, owner))
        del owner
        gc.collect()
        assert alive() is not None
    settle(gpu)
    assert alive() is None


def test_closing(gpu, stream):
    with culvert.Buffer(stream, 100, label="café") as buffer:
        span = buffer.span(culvert.f32)
        assert "café" in culvert.leak_report(gpu)
    buffer.close()
    assert "café" not in culvert.leak_report(gpu)
    for dead in (span, buffer):
        with pytest.raises(culvert.Error):
            culvert.memset(stream, dead)
    for owner in (buffer, span, stream):
        with pytest.raises(TypeError, match="copied"):
            copy.copy(owner)


def test_the_pool(gpu, stream):
    buffer = culvert.Buffer(stream, 3 * MIB)
    assert gpu.pool_statistics().live_bytes == 3 * MIB
    del buffer
    gpu.trim_pool()
    assert gpu.pool_statistics()[:3] == (0, 0, 0)
    with pytest.raises(ValueError, match="not one of device, pinned, managed"):
        culvert.Buffer(stream, 1, memory="host")


@needs_gpu
def test_another_process_opens_a_buffer_and_an_event(gpu, stream):
    span, event = (
        culvert.empty(stream, 2, culvert.u8, shareable=True),
        culvert.Event(gpu, shareable=True),
    )
    culvert.upload(stream, span, b"hi")
    event.record(stream)
    event.wait()
    source = f"""
import culvert
stream = culvert.Stream(gpu := culvert.Device())
stream.after(culvert.Event.open(gpu, {event.share()!r}))
print(bytes(culvert.tolist(stream, culvert.Buffer.open(gpu, {span.buffer.share()!r}))))
"""
    assert script(source) == "b'hi'\n"


@needs_fake
def test_tokens_are_opened(gpu, stream):
    """The fake opens a token in the process that made it, and in no other."""
    buffer, event = culvert.Buffer(stream, 1, shareable=True), culvert.Event(gpu, shareable=True)
    culvert.upload(stream, buffer, b"x")
    assert culvert.tolist(stream, culvert.Buffer.open(gpu, buffer.share())) == [ord("x")]
    assert culvert.Event.open(gpu, event.share()).query()
    with pytest.raises(ValueError, match="256 bytes, not 3"):
        culvert.Buffer.open(gpu, b"cut")


@needs_fake
def test_a_copy_between_peers(gpu, stream):
    with culvert.Device(1) as peer:
        assert gpu.can_access_peer(peer)
        gpu.enable_peer(peer)
        theirs, ours = culvert.array(culvert.Stream(peer), b"ab"), culvert.array(stream, b"--")
        stream.use(theirs.buffer)
        culvert.copy(stream, ours, theirs)
        assert bytes(culvert.tolist(stream, ours)) == b"ab"
