"""Devices, streams, events, kernels and graphs."""

import asyncio
import ctypes
import json
import sys
import time

import pytest
from rig import (
    ON_FAKE,
    ROOT,
    STORE_PTX,
    held,
    launches,
    needs_fake,
    needs_gpu,
    script,
    settle,
    stored,
)

import culvert

SCALE = """template <class T> __global__ void scale(T *x, T by, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = x[i] * by + BIAS;
}"""


@pytest.fixture
def store(gpu):
    return culvert.Module(gpu, STORE_PTX).kernel("store")


def test_devices_are_described_and_chosen(gpu):
    assert culvert.devices()[0] == gpu.properties and gpu.properties.max_block[0] == 1024
    assert culvert.devices()[culvert.choose_device(min_memory=1)].total_memory > 0
    with pytest.raises(culvert.NotFoundError):
        culvert.choose_device(min_capability=9999)


def test_waiting(gpu, stream):
    other, start, end = culvert.Stream(gpu), *(culvert.Event(gpu, timing=True) for _ in "ab")
    start.record(stream)
    with held(stream):
        end.record(stream)
        other.after(end)
        assert not any([stream.query(), end.query(), end.wait(0.01), other.wait(timeout=0)])
    assert other.wait(10) and stream.wait(float("inf")) and end.query()
    assert end.seconds_since(start) > 0


@pytest.mark.parametrize("way", ["stream", "graph"])
def test_the_time_between_events_is_that_of_their_latest_records(gpu, stream, way):
    start, end = (culvert.Event(gpu, timing=True) for _ in "ab")
    graph = culvert.Graph(gpu)
    pause = graph.add_host(lambda: time.sleep(0.05), after=[graph.add_event_record(start)])
    graph.add_event_record(end, after=[pause])
    executable = graph.instantiate()
    start.record(stream)
    end.record(stream)
    stream.wait()
    if way == "graph":
        executable.launch(stream)
    else:
        start.record(stream)
        stream.launch_host(lambda: time.sleep(0.05))
        end.record(stream)
    assert end.seconds_since(start) > 0.04


def test_a_stream_is_awaited(stream):
    async def main():
        with held(stream):
            task = asyncio.create_task(stream.finished())
            await asyncio.sleep(0.01)
            assert not task.done()
        await asyncio.wait_for(task, 10)

    asyncio.run(main())


def test_a_stream_is_borrowed(gpu, stream):
    assert culvert.Stream.borrow(gpu, stream).native == stream.native
    with pytest.raises(TypeError, match="not a CUDA stream"):
        culvert.Stream.borrow(gpu, "default")


def test_a_callback_may_call_the_library_and_may_raise(gpu, stream, monkeypatch):
    seen, span = [], culvert.array(stream, b"abc")
    monkeypatch.setattr(sys, "excepthook", lambda kind, *_: seen.append(kind))
    stream.callback(lambda _: 1 / 0)
    stream.callback(lambda error: seen.append((error, culvert.tolist(stream, span))))
    settle(gpu)
    assert seen == [ZeroDivisionError, (None, [97, 98, 99])]


@needs_fake
def test_a_fault_reaches_callbacks_and_waits():
    source = """
import ctypes, culvert, rig
stream = culvert.Stream(culvert.Device())
with rig.held(stream):
    rig.fake("fault", None, ctypes.c_void_p(stream.native))
    stream.callback(lambda error: print(type(error).__name__))
try:
    stream.wait()
except culvert.DeviceFaultError as error:
    stream.device.close()
    print(error.needs_restart)
"""
    assert script(source, cwd=ROOT / "tests/bindings") == "DeviceFaultError\nTrue\n"


def test_a_launch_takes_each_form_of_argument(stream, store):
    out = culvert.empty(stream, 2, culvert.u32)
    for number, (place, value) in enumerate(
        [(out, culvert.u32(0)), (out.buffer, ctypes.c_uint(1)), (out.reshape(1, 2), b"\2\0\0\0")]
    ):
        culvert.launch(stream, store, place, value, grid=1, block=1)
        assert stored(stream, out) == number


def test_a_wrong_launch_is_refused(stream, store):
    out = culvert.empty(stream, 1, culvert.u32)
    with pytest.raises(TypeError, match=r"bare int.*culvert\.i32"):
        culvert.launch(stream, store, out, 5, items=1)
    with pytest.raises(culvert.InvalidArgumentError, match="8 bytes"):
        culvert.launch(stream, store, out, culvert.f64(5), items=1)
    with pytest.raises(TypeError, match="either `items`"):
        culvert.launch(stream, store, out, culvert.u32(5))
    with pytest.raises(OverflowError):
        culvert.launch(stream, store, out, culvert.u32(5), items=-1)


@needs_fake
def test_the_shape_reaches_the_driver(stream, store):
    arguments = culvert.empty(stream, 1, culvert.u32), culvert.u32(1)
    culvert.launch(stream, store, *arguments, grid=(2, 3), block=(4, 2, 2), shared_bytes=64)
    culvert.launch(stream, store, *arguments, grid=(5, 0), block=1)
    stream.wait()
    last = launches()[1]
    assert (last.grid[:], last.block[:], last.shared_bytes) == ([2, 3, 1], [4, 2, 2], 64)


def test_a_module_has_variables_and_names_its_kernels(gpu, stream, store, tmp_path):
    (path := tmp_path / "é x.ptx").write_bytes(STORE_PTX)
    module = culvert.Module.read(gpu, path)
    culvert.upload(stream, table := module.variable("table"), bytes(range(16)))
    assert culvert.tolist(stream, table)[15] == 15
    assert store.info.parameter_count == 2 and store.occupancy(32) > 0
    with pytest.raises(culvert.NotFoundError, match="store"):
        module.kernel("stor")


def test_compiling_needs_no_device_and_keeps_the_log():
    image = culvert.Image.compile(
        '#include "bias.h"\n#warning mind this\n' + SCALE,
        headers={"bias.h": "#define BIAS (ONE + 1)"},
        flags=["-DONE=1"],
        instantiations=["scale<float>"],
        capability=80,
        output="ptx",
        uncached=True,
    )
    assert "mind this" in image.log and image.kind == "ptx"
    assert image.symbol("scale<float>").encode() in culvert.Image(image.code).code
    with pytest.raises(culvert.CompileError, match="oops") as caught:
        culvert.Image.compile("__global__ void f() { oops; }", capability=80)
    assert "oops" in caught.value.log
    with pytest.raises(TypeError, match="no option 'flag'"):
        culvert.Image.compile("", flag=["-G"])
    with pytest.raises(TypeError, match="not one string"):
        culvert.Image.compile("", flags="-G")


def test_images_are_linked():
    sources = (
        "__device__ int f() { return 1; }",
        "__device__ int f(); __global__ void g(int *x) { *x = f(); }",
    )
    parts = [culvert.Image.compile(text, capability=80, output="lto_ir") for text in sources]
    assert culvert.Image.link(parts).kind == "cubin"


@needs_gpu
def test_a_compiled_kernel_runs(gpu, stream):
    module = culvert.Module.compile(gpu, SCALE, flags=["-DBIAS=1"], instantiations=["scale<float>"])
    x = culvert.array(stream, range(1000), culvert.f32)
    scale = module.kernel("scale<float>")
    culvert.launch(stream, scale, x, culvert.f32(0.5), culvert.i32(len(x)), items=len(x))
    assert culvert.tolist(stream, x) == [i / 2 + 1 for i in range(1000)]


def test_a_graph_is_built_read_and_changed(gpu, stream, store):
    out, graph = culvert.empty(stream, 1, culvert.u32), culvert.Graph(gpu, label="mine")
    clear = graph.add_memset(out)
    node = graph.add_kernel(store, out, culvert.u32(5), items=1, after=[clear])
    assert graph.nodes() == [clear, node] and graph.dependencies(node) == [clear]
    assert [graph.kind(one) for one in graph.nodes()] == ["memset", "kernel"]
    assert graph.argument(node, 0).buffer == out.buffer.handle and "mine" in graph.dot()
    executable = graph.instantiate()
    executable.launch(stream)
    assert stored(stream, out) == 5
    executable.set_arguments(node, out, culvert.u32(6))
    executable.launch(stream)
    assert stored(stream, out) == 6
    assert (graph.argument(node, 1), executable.argument(node, 1)) == (b"\5\0\0\0", b"\6\0\0\0")
    executable.set_kernel(node, store, out, culvert.u32(7), grid=2, block=1)
    executable.launch(stream)
    assert stored(stream, out) == 7


def test_a_graph_of_copies_events_and_children(gpu, stream):
    a, b, out = (culvert.array(stream, text) for text in (b"aa", b"bb", b"--"))
    with culvert.capture(stream) as child:
        assert stream.capturing
        culvert.memset(stream, out[:1], ord("c"))
    graph, event = culvert.Graph(gpu), culvert.Event(gpu)
    copied = graph.add_copy(out, a, after=[graph.add_event_wait(culvert.Event(gpu))])
    graph.add_event_record(
        event, after=[graph.add_empty(after=[graph.add_child(child, after=[copied])])]
    )
    executable = graph.instantiate()
    executable.set_copy(copied, out, b)
    executable.launch(stream)
    assert bytes(culvert.tolist(stream, out)) == b"cb" and event.query()


def test_a_memset_node_is_changed(gpu, stream):
    out, graph = culvert.array(stream, b"--"), culvert.Graph(gpu)
    node = graph.add_memset(out[:1], ord("a"))
    executable = graph.instantiate()
    executable.launch(stream)
    executable.set_memset(node, out[1:], ord("b"))
    executable.launch(stream)
    assert bytes(culvert.tolist(stream, out)) == b"ab"


def test_an_exception_ends_a_capture(gpu, stream):
    span = culvert.array(stream, b"a")
    with pytest.raises(culvert.CaptureError), culvert.capture(stream) as graph:
        culvert.tolist(stream, span)
    assert not stream.capturing and not graph.handle and "graph" not in culvert.leak_report(gpu)


def test_the_example_runs(driver):
    output = script((ROOT / "examples/bindings/sort.py").read_text())
    (least,), (greatest,) = map(json.loads, output.split())
    assert ON_FAKE or (round(least, 4), round(greatest, 4)) == (-1, 1)


def test_files_are_compiled_into_the_cache_that_was_chosen(gpu, tmp_path):
    (path := tmp_path / "é k.cu").write_text('extern "C" __global__ void k() {}')
    culvert.configure_cache(folder=tmp_path / "cache")
    try:
        assert culvert.Module.compile_file(gpu, path).kernel("k").info.symbol == "k"
        image = culvert.Image.compile_file(path, capability=gpu.properties.capability)
        entries = len(list((tmp_path / "cache").rglob("*")))
        culvert.clear_cache()
        assert len(list((tmp_path / "cache").rglob("*"))) < entries
    finally:
        culvert.configure_cache()
    (path := tmp_path / "k.cubin").write_bytes(image.code)
    assert culvert.Module(gpu, culvert.Image.read(path)).kernel("k").native
