"""The collector, resets, captures, threads, fork and exit."""

import gc
import os
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from rig import MIB, ON_FAKE, ROOT, STORE_PTX, held, script, settle

import culvert


def garbage(gpu):
    """One of every kind of object, in a cycle that only the collector can end."""
    stream, module = culvert.Stream(gpu), culvert.Module(gpu, STORE_PTX)
    spans = [
        culvert.empty(stream, 64, culvert.u32, memory=m) for m in ("device", "pinned", "managed")
    ]
    kernel, graph, event = module.kernel("store"), culvert.Graph(gpu), culvert.Event(gpu)
    graph.add_kernel(kernel, spans[0], culvert.u32(1), items=1)
    executable = graph.instantiate()
    executable.launch(stream)
    event.record(stream)
    extras = culvert.from_dlpack(stream, spans[0]), spans[1].host(), culvert.Image(STORE_PTX)
    cycle = [stream, module, spans, kernel, graph, event, executable, extras]
    cycle.append(cycle)


def in_this_folder(source):
    return script(source, cwd=ROOT / "tests/bindings")


def test_the_collector_releases_everything(gpu, no_collector):
    garbage(gpu)
    assert "executable" in culvert.leak_report(gpu)
    gc.collect()
    settle(gpu)
    assert culvert.leak_report(gpu) == ""


def test_a_device_is_closed_once_nothing_uses_it():
    source = """
import culvert
span = culvert.array(culvert.Stream(culvert.Device()), b"abc")
print(bytes(culvert.tolist(culvert.Stream(span.buffer.device), span)))
del span
print(repr(culvert.leak_report()))
"""
    assert script(source) == "b'abc'\n''\n"


def test_a_graph_runs_after_every_reference_to_its_inputs_is_gone(gpu, stream):
    result, seen = culvert.empty(stream, 2, culvert.u32, memory="pinned"), []
    view = result.host()

    def build():
        source = culvert.array(stream, [11, 22], culvert.u32)
        store = culvert.Module(gpu, STORE_PTX).kernel("store")

        def report():
            seen.append(view.tolist())

        with culvert.capture(stream) as graph:
            culvert.launch(stream, store, source[1:], culvert.u32(33), items=1)
            culvert.copy(stream, result, source)
            stream.launch_host(report)
        return graph.instantiate(), [weakref.ref(one) for one in (report, source, store, graph)]

    executable, (function, *inputs) = build()
    gc.collect()
    assert [alive() for alive in inputs] == [None] * 3
    churn = [culvert.array(stream, b"\xff" * 8) for _ in range(100)]
    with held(stream):
        for _ in range(3):
            executable.launch(stream)
        del executable, churn
        gc.collect()
    stream.wait()
    assert seen == [[11, 22 if ON_FAKE else 33]] * 3
    settle(gpu)
    assert function() is None


@pytest.mark.parametrize("thread", ["this", "another"])
def test_collecting_during_a_capture(gpu, stream, no_collector, thread):
    out = culvert.array(stream, b"..")
    garbage(gpu)
    garbage(culvert.Device())
    with culvert.capture(stream) as graph, ThreadPoolExecutor(1) as pool:
        culvert.memset(stream, out[:1], ord("a"))
        collected = gc.collect() if thread == "this" else pool.submit(gc.collect).result()
        culvert.memset(stream, out[1:], ord("b"))
    graph.instantiate().launch(stream)
    assert collected > 0 and bytes(culvert.tolist(stream, out)) == b"ab"


def test_collecting_inside_a_host_function_and_a_callback(gpu, stream, no_collector):
    collected = []
    for queue in (stream.launch_host, stream.callback):
        garbage(gpu)
        garbage(culvert.Device())
        queue(lambda *_: collected.append(gc.collect()))
        settle(gpu)
    assert len(collected) == 2 and all(collected)
    stream.close()
    settle(gpu)
    assert culvert.leak_report(gpu) == ""
    culvert.Device().close()
    assert "executable" not in culvert.leak_report()
    assert culvert.leak_report().count("device") == 2


def test_a_lender_outlasts_its_borrower_in_a_cycle(gpu, no_collector):
    reports = []

    class Lender(culvert.Stream):
        def close(self):
            reports.append(culvert.leak_report(gpu).count("stream"))
            super().close()

    cycle = [culvert.Stream.borrow(gpu, Lender(gpu))]
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert reports == [1]


def test_a_dropped_device_does_not_wait_for_python(driver):
    lock, ran = threading.Lock(), threading.Event()
    with lock:
        culvert.Stream(culvert.Device()).launch_host(lambda: (lock.acquire(), ran.set()))
    assert ran.wait(10)


def test_host_functions_run_on_the_threads_of_successive_contexts(driver):
    contexts = 20 if ON_FAKE else 2
    source = f"""
import culvert, faulthandler, os
calls = []
for _ in range({contexts}):
    with culvert.Device() as gpu:
        stream = culvert.Stream(gpu)
        for _ in range(3):
            stream.launch_host(lambda: calls.append(1))
faulthandler.dump_traceback(open(os.devnull, "w"))
print(len(calls))
"""
    assert script(source) == f"{3 * contexts}\n"


def test_collecting_across_a_reset(driver):
    source = """
import gc, culvert, pytest
from culvert.raw import cuda
from test_lifetime import garbage
gc.disable()
old = culvert.Device()
stale = culvert.array(culvert.Stream(old), b"old!")
garbage(old)
garbage(culvert.Device())
old.wait()
cuda.cuDevicePrimaryCtxReset(cuda.cuDeviceGet(0))
with pytest.raises(culvert.DeviceLostError):
    culvert.Stream(old)
stream = culvert.Stream(culvert.Device())
fresh = [culvert.array(stream, b"new!", memory=m) for m in ("device", "pinned", "managed")]
del old, stale
assert gc.collect()
print({bytes(culvert.tolist(stream, span)) for span in fresh})
del stream, fresh
print(repr(culvert.leak_report()))
"""
    assert in_this_folder(source) == "{b'new!'}\n''\n"


def test_pressure_runs_the_collector(gpu, stream, no_collector):
    gpu.set_pool_limit(64 * MIB)
    for _ in range(20):
        cycle = [culvert.Buffer(stream, 24 * MIB)]
        cycle.append(cycle)
        del cycle
    kept = [culvert.Buffer(stream, 24 * MIB) for _ in range(2)]
    with pytest.raises(MemoryError, match="limit"):
        culvert.Buffer(stream, 24 * MIB)
    asked = []
    gpu.on_pressure(lambda nbytes: (asked.append(nbytes), kept.pop(), True))
    assert culvert.Buffer(stream, 48 * MIB).nbytes == 48 * MIB and asked == [48 * MIB] * 2


def test_threads_share_a_device(gpu):
    def work(seed):
        stream = culvert.Stream(gpu)
        for round in range(100):
            data = bytes([seed, round]) * 50
            cycle = [span := culvert.array(stream, data)]
            cycle.append(cycle)
            stream.callback(lambda _: None)
            assert bytes(culvert.tolist(stream, culvert.from_dlpack(stream, span))) == data

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_a_child_of_fork_is_refused_and_exits_cleanly(driver):
    source = """
import os, sys, warnings, culvert
warnings.simplefilter("ignore", DeprecationWarning)
stream = culvert.Stream(culvert.Device())
span = culvert.array(stream, b"abc")
if os.fork() == 0:
    try:
        stream.wait()
    except culvert.Error as error:
        print(error.name)
    del span, stream
    sys.exit()
print(os.wait()[1], bytes(culvert.tolist(stream, span)))
"""
    assert script(source) == "CUL_ERROR_FORKED\n0 b'abc'\n"


EXIT = """
import atexit, random, sys, threading, time
atexit.register(lambda: print(bytes(culvert.tolist(quiet, span))))
import culvert
from culvert.raw import cuda
random.seed({seed})
gpu = culvert.Device()
quiet, stream = culvert.Stream(gpu), culvert.Stream(gpu)
span = culvert.array(quiet, b"alive")
view, capsule = culvert.empty(quiet, 8, culvert.u8, memory="pinned").host(), span.__dlpack__()
imported = culvert.from_dlpack(quiet, span)
registered = culvert.Buffer.register(gpu, bytearray(9999))
with culvert.capture(stream) as graph:
    stream.launch_host(lambda: time.sleep(0.0005))
executable = graph.instantiate()

def queue():
    executable.launch(stream)
    stream.callback(lambda error: [0] * 1000)

def forever():
    while True:
        queue()
        time.sleep(0.001)

for _ in range(random.randrange(200)):
    queue()
if {seed} % 3 == 0:
    cuda.cuLaunchHostFunc(stream.native, lambda: time.sleep(0.01))
if {seed} % 3 == 1:
    threading.Thread(target=forever, daemon=True).start()
time.sleep(random.random() / 100)
"""


def test_exit_with_live_objects_and_queued_callbacks(driver):
    sources = [EXIT.format(seed=seed) for seed in range(100 if ON_FAKE else 9)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        assert set(pool.map(script, sources)) == {"b'alive'\n"}
