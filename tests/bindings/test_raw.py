"""The generated layer: outputs, statuses, checks of arguments, callbacks and layouts."""

import array
import ctypes
import inspect
import json
import pickle
import weakref

import numpy
import pytest
from rig import ROOT, STORE_PTX, fake, needs_fake, script, settle, stored

import culvert
from culvert import _ffi, errors, raw
from culvert.raw import cuda

DESCRIPTIONS = {
    path.stem: json.loads(path.read_text())
    for path in sorted((ROOT / "generated/api").glob("*.json"))
    if path.stem != "schema"
}


@pytest.fixture
def context(gpu):
    with gpu.current():
        yield


def test_outputs_are_returned(gpu, context):
    assert cuda.cuCtxGetCurrent() == gpu.native
    assert cuda.cuDeviceGetName(256, cuda.cuDeviceGet(0)) == gpu.properties.name
    free, total = cuda.cuMemGetInfo()
    assert 0 < free <= total == gpu.memory()[1]
    assert cuda.cuDeviceGetAttribute(numpy.int8(cuda.CU_DEVICE_ATTRIBUTE_WARP_SIZE), 0) == 32
    assert raw.cul_device_describe(0).warp_size == 32
    assert raw.cul_type_name(raw.CUL_BF16) == "bf16"
    assert raw.cul_span_part(raw.cul_span_at(4096, raw.CUL_F32, 8), 2, 3).offset == 8


def test_arrays_come_back_as_lists_and_go_in_as_lists(context):
    graph = cuda.cuGraphCreate(0)
    first = cuda.cuGraphAddEmptyNode(graph, [], 0)
    second = cuda.cuGraphAddEmptyNode(graph, [first], 1)
    assert cuda.cuGraphGetNodes(graph, 0) == ([], 2)
    assert sorted(cuda.cuGraphGetNodes(graph, 5)[0]) == sorted([first, second])
    with pytest.raises(ValueError, match="takes 2 items, but 1"):
        cuda.cuGraphAddEmptyNode(graph, [first], 2)
    cuda.cuGraphDestroy(graph)


def test_host_memory_is_checked_against_its_length(context):
    address, out = cuda.cuMemAlloc(8), bytearray(8)
    for source in (b"abcdefgh", memoryview(b"--abcdefgh")[2:], array.array("i", b"abcdefgh")):
        out[:] = bytes(8)
        cuda.cuMemcpyHtoD(address, source, 8)
        cuda.cuMemcpyDtoH(out, address, 8)
        assert out == b"abcdefgh"
    with pytest.raises(ValueError, match="takes 8 bytes, but this memory has 7"):
        cuda.cuMemcpyDtoH(bytearray(7), address, 8)
    with pytest.raises(TypeError, match="read-only"):
        cuda.cuMemcpyDtoH(bytes(8), address, 8)
    with pytest.raises(ValueError, match="contiguous"):
        cuda.cuMemcpyHtoD(address, memoryview(bytes(16))[::2], 8)
    with pytest.raises(TypeError, match="after the call returns"):
        cuda.cuMemcpyHtoDAsync(address, b"a temporary", 8, 0)
    cuda.cuMemFree(address)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: cuda.cuDeviceGet(2**32), OverflowError),
        (lambda: cuda.cuDeviceGetAttribute(1, 2**31), OverflowError),
        (lambda: cuda.cuDeviceGetAttribute(-1, 0), OverflowError),
        (lambda: cuda.cuDeviceGetAttribute(1, 0.5), TypeError),
        (lambda: cuda.cuMemAlloc(-1), OverflowError),
        (lambda: cuda.cuMemAlloc(2**64 + 1), OverflowError),
        (lambda: cuda.cuGraphGetNodes(0, -1), (OverflowError, ValueError)),
        (lambda: cuda.cuDeviceGet(0.0), TypeError),
        (lambda: cuda.cuModuleGetFunction(0, "a\0b"), ValueError),
        (lambda: raw.cul_span_address(raw.cul_extent()), TypeError),
        (lambda: raw.cul_stream_create(0, raw.cul_event_options()), TypeError),
        (lambda: raw.cul_stream_options(lable=b"typo"), AttributeError),
        (lambda: raw.cul_stream_callback(0, 5), TypeError),
    ],
)
def test_bad_arguments_never_reach_c(call, error):
    with pytest.raises(error):
        call()


def test_a_failure_is_raised_by_kind_with_its_message(context):
    with pytest.raises(culvert.OutOfMemoryError, match=r"cuMemAlloc\(.*1125899906842624") as caught:
        cuda.cuMemAlloc(1 << 50)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert isinstance(error, MemoryError) and not error.needs_restart
        assert (error.name, error.code) == ("CUDA_ERROR_OUT_OF_MEMORY", 2)


def test_each_kind_has_its_exception():
    special = {"OK": "", "OTHER": "", "SYSTEM": "SystemCall"}
    kinds = {name[9:]: kind for name, kind in vars(raw).items() if name.startswith("CUL_KIND_")}
    assert len(kinds) == len(errors._BY_KIND)
    for name, kind in kinds.items():
        expected = special.get(name, name.title().replace("_", "")) + "Error"
        assert errors._BY_KIND[kind] is getattr(culvert, expected)
    assert str(errors.from_status(raw.CUL_TIMED_OUT)) == "CUL_TIMED_OUT"


@needs_fake
def test_an_answer_is_a_bool(stream, context):
    hold = fake("hold", ctypes.c_uint64, ctypes.c_void_p(stream.native))
    assert cuda.cuStreamQuery(stream.native) is False
    fake("let_go", None, ctypes.c_uint64(hold))
    cuda.cuStreamSynchronize(stream.native)
    assert cuda.cuStreamQuery(stream.native) is True


def test_a_kernel_is_launched_through_the_driver(stream, context):
    out = culvert.empty(stream, 1, culvert.u32)
    module = cuda.cuModuleLoadData(STORE_PTX)
    arguments = [ctypes.c_void_p(out.address), ctypes.c_uint(77)]
    store = cuda.cuModuleGetFunction(module, "store")
    cuda.cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, stream.native, arguments, None)
    assert stored(stream, out) == 77
    values = culvert.u64(out.address), culvert.u32(78)
    cuda.cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, stream.native, values, None)
    assert stored(stream, out) == 78
    cuda.cuModuleUnload(module)


def test_the_driver_calls_back(stream, context):
    calls = []
    cuda.cuLaunchHostFunc(stream.native, lambda: calls.append("host"))
    cuda.cuStreamAddCallback(stream.native, lambda *given: calls.append(given), 0)
    graph = cuda.cuGraphCreate(0)
    node = cuda.CUDA_HOST_NODE_PARAMS(fn=cuda.CUhostFn(calls.append), userData=7)
    cuda.cuGraphAddHostNode(graph, [], 0, node)
    del node
    executable = cuda.cuGraphInstantiateWithFlags(graph, 0)
    cuda.cuGraphLaunch(executable, stream.native)
    cuda.cuStreamSynchronize(stream.native)
    assert calls == ["host", (stream.native, 0), 7]
    cuda.cuGraphExecDestroy(executable)
    cuda.cuGraphDestroy(graph)


def test_a_callback_is_let_go_when_it_is_over_or_refused(gpu, stream):
    def function(status):
        pass

    alive = weakref.ref(function)
    raw.cul_stream_callback(stream.handle, function)
    with pytest.raises(culvert.InvalidHandleError):
        raw.cul_stream_callback(0, function)
    del function
    settle(gpu)
    assert alive() is None


def test_calls_that_keep_the_interpreter_s_lock_wait_for_no_other_thread(driver):
    source = """
import faulthandler, threading, time, culvert, rig
from culvert.raw import cuda
faulthandler.dump_traceback_later(20, exit=True)
stream = culvert.Stream(gpu := culvert.Device())

def ask():
    cuda.cuCtxGetCurrent(), cuda.cuCtxGetDevice(), cuda.cuDriverGetVersion()
    cuda.cuDeviceGetCount(), cuda.cuDeviceGet(0)
    for attribute in range(1, 1 if rig.ON_FAKE else 130):
        cuda.cuDeviceGetAttribute(attribute, 0)

def wait(call):
    with gpu.current():
        call()

with gpu.current():
    ask()
    for call in (
        cuda.cuCtxSynchronize,
        lambda: cuda.cuMemFree(cuda.cuMemAlloc(1 << 22)),
        lambda: cuda.cuMemFreeHost(cuda.cuMemAllocHost(1 << 22)),
        lambda: cuda.cuModuleUnload(cuda.cuModuleLoadData(rig.STORE_PTX)),
    ):
        with rig.held(stream):
            (waiter := threading.Thread(target=wait, args=[call])).start()
            time.sleep(0.05)
            ask()
        waiter.join()
"""
    script(source, cwd=ROOT / "tests/bindings")


def test_a_per_thread_variant_calls_its_own_entry():
    for name in ("cuStreamQuery", "cuStreamQuery_ptsz"):
        address = getattr(cuda, name).__self__.declaration.describe()[0]
        assert address == culvert._library.address_of(f"cul_{name}")
    assert cuda.cuStreamQuery_ptsz.__name__ == "cuStreamQuery_ptsz"


def test_an_overaligned_output_is_aligned():
    *_, parameters = cuda.cuTensorMapEncodeTiled.__self__.declaration.describe()
    assert all(ctypes.addressof(parameters[0].helper()) % 64 == 0 for _ in range(9))


def test_a_function_behaves_as_one_written_in_python(gpu):
    attribute = cuda.CU_DEVICE_ATTRIBUTE_WARP_SIZE
    assert cuda.cuDeviceGetAttribute(dev=0, attrib=attribute) == 32
    assert cuda.cuDeviceGetAttribute(attribute, **{"".join("dev"): 0}) == 32
    for arguments, keywords, complaint in [
        ((1,), {}, "missing the argument 'dev'"),
        ((1, 0, 0), {}, "takes 2 positional arguments, but 3"),
        ((1, 0), {"dev": 0}, "multiple values for argument 'dev'"),
        ((1,), {"device": 0}, "unexpected keyword argument 'device'"),
    ]:
        with pytest.raises(TypeError, match=complaint):
            cuda.cuDeviceGetAttribute(*arguments, **keywords)
    assert str(inspect.signature(cuda.cuDeviceGetAttribute)) == "(attrib, dev)"
    assert raw.cul_stream_wait.__doc__.startswith("Waits until")
    assert pickle.loads(pickle.dumps(cuda.cuDeviceGet)) is cuda.cuDeviceGet


def _entries(description, table, release):
    order = description["releases"]
    for name, entries in description["tables"][table].items():
        for entry in entries:
            end = order.index(entry["until"]) if "until" in entry else len(order)
            if order.index(entry["since"]) <= order.index(release) < end:
                yield name, entry


@pytest.mark.parametrize("name", DESCRIPTIONS)
def test_every_release_is_declared_as_described(name, monkeypatch):
    description = DESCRIPTIONS[name]
    path = ROOT / f"generated/python/{'__init__' if name == 'culvert' else name}.py"
    code = compile(path.read_text(), path, "exec")
    for release in description["releases"]:
        major, minor = map(int, release.split("."))
        monkeypatch.setattr(_ffi, "release_of", lambda _, n=major * 1000 + minor * 10: n)
        exec(code, module := {"__name__": name})
        for key, record in _entries(description, "records", release):
            if "size" not in record:
                continue
            struct = module[key.split()[-1].replace(".", "_").replace("@", "")]
            assert ctypes.sizeof(struct) == record["size"], (release, key)
            for field in record["fields"] if struct is not ctypes.c_uint64 else ():
                if member := field["name"]:
                    found = getattr(struct, member, None) or getattr(struct, member + "_")
                    assert found.offset == field["offset"], (release, key, member)
        for table in ("enumerators", "constants"):
            for key, entry in _entries(description, table, release):
                assert module[key] == entry["value"], (release, key)
        functions = dict(_entries(description, "functions", release))
        expected = {key for key, function in functions.items() if not function.get("variadic")}
        declared = {
            key.removesuffix("_ptsz"): value.__self__.declaration
            for key, value in module.items()
            if inspect.isbuiltin(value) and value.__module__ == name
        }
        assert declared.keys() == expected
        for key, declaration in declared.items():
            taken = sum(parameter.taken for parameter in declaration.parameters())
            assert taken == declaration.stub.__code__.co_argcount, (release, key)


EVERY_FUNCTION = """
import ctypes, importlib, inspect, sys, culvert
try:
    module = importlib.import_module("culvert.raw." + {name!r})
except ImportError as error:
    assert "built without" in str(error)
    sys.exit()

def sample(annotation):
    kind = annotation.removesuffix(" | None")
    if kind.startswith(("_f.Items", "_f.Memory", "_f.Kept")):
        return (ctypes.c_char * 65536)()
    if kind.startswith("Callable"):
        return print
    plain = {{"int": 1, "float": 1.0, "bool": True, "_f.Text": "text"}}
    return plain[kind] if kind in plain else getattr(module, kind)()

count = 0
for name, function in vars(module).items():
    if inspect.isbuiltin(function) and function.__module__ == module.__name__:
        original = function.__self__.declaration.stub
        takes = [kind for key, kind in original.__annotations__.items() if key != "return"]
        try:
            function(*map(sample, takes))
        except culvert.UnavailableError as error:
            assert original.__name__ in str(error), error
            count += 1
        else:
            assert False, name
print(count)
"""


@pytest.mark.parametrize("name", sorted(DESCRIPTIONS.keys() - {"culvert"}))
def test_every_function_reaches_its_wrapper(name):
    absent = {f"CULVERT_{other.upper()}_LIBRARY": "/absent.so" for other in DESCRIPTIONS}
    called = script(EVERY_FUNCTION.format(name=name), env=absent)
    if not called:
        pytest.skip(f"this build does not wrap {name}")
    assert int(called) > len(DESCRIPTIONS[name]["tables"]["functions"]) / 2
