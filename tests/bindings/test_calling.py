"""The extension module: random signatures against the C compiler, and what it holds on to."""

import ctypes
import gc
import random
import sys

import pytest
from rig import STORE_PTX, run

import culvert
from culvert import _ffi, _library, raw
from culvert import _parameters as p

NUMBERS = {
    "int8_t": (ctypes.c_int8, p.i8, -100),
    "uint16_t": (ctypes.c_uint16, p.u16, 60000),
    "int32_t": (ctypes.c_int32, p.i32, -(2**31)),
    "uint64_t": (ctypes.c_uint64, p.u64, 2**63),
    "float": (ctypes.c_float, p.f32, 0.5),
    "double": (ctypes.c_double, p.f64, 0.25),
}


def signatures(seed):
    """Functions whose parameters are numbers and structs, each a list of its members' types."""
    seeded = random.Random(seed)
    for _ in range(60):
        pools = [*([list(NUMBERS)] * 2), ["float"], ["double"]]
        yield [
            seeded.choices(seeded.choice(pools), k=seeded.choice([1, 1, 1, 2, 3, 4, 5]))
            for _ in range(seeded.randrange(20))
        ]


def source_of(index, parameters):
    """It returns how many members differ from their samples: in a struct, if its index is odd."""
    lines, declared, tests = [], [], ["0"]
    for at, members in enumerate(parameters):
        fields = "".join(f"{member} m{k};" for k, member in enumerate(members))
        lines.append(f"struct s{index}_{at} {{{fields}}};")
        declared.append(f"struct s{index}_{at} a{at}" if members[1:] else f"{members[0]} a{at}")
        for k, member in enumerate(members):
            value = f"a{at}.m{k}" if members[1:] else f"a{at}"
            sample = f"{NUMBERS[member][2] + at + k}{'u' * (member == 'uint64_t')}"
            tests.append(f"({value} != {sample})")
    returns = "struct three" if index % 2 else "int32_t"
    body = f"return ({returns}){{{'+'.join(tests)}{', 7, 8' * (index % 2)}}};"
    return "\n".join(
        [*lines, f"{returns} cul_f{index}({', '.join(declared) or 'void'}) {{{body}}}"]
    )


def struct_of(members):
    fields = [(f"m{k}", NUMBERS[member][0]) for k, member in enumerate(members)]
    return type("Struct", (ctypes.Structure,), {"_fields_": fields})


def test_arguments_arrive_where_the_compiler_expects_them(tmp_path, monkeypatch):
    functions = list(signatures(1))
    head = "#include <stdint.h>\nstruct three { uint64_t a, b, c; };\n"
    (tmp_path / "f.c").write_text(head + "\n".join(map(source_of, range(60), functions)))
    run("cc", "-shared", "-fPIC", "-o", "f.so", "f.c", cwd=tmp_path)
    monkeypatch.setattr(_library, "library", ctypes.CDLL(str(tmp_path / "f.so")))
    for index, parameters in enumerate(functions):
        words, arguments = [], []
        for at, members in enumerate(parameters):
            values = [NUMBERS[member][2] + at + k for k, member in enumerate(members)]
            struct = struct_of(members)
            words.append(p.struct(struct) if members[1:] else NUMBERS[members[0]][1])
            arguments.append(struct(*values) if members[1:] else values[0])
        stub = eval(f"lambda {', '.join(f'a{at}' for at in range(len(words)))}: None")
        stub.__name__ = f"f{index}"
        returns = p.struct(struct_of(["uint64_t"] * 3)) if index % 2 else p.i32
        result = _ffi.calls(words.copy, returns)(stub)(*arguments)
        assert ((result.m0, result.m2) == (0, 8)) if index % 2 else (result == 0), parameters


def test_a_function_that_takes_too_much_is_refused():
    def cul_version(huge): ...

    huge = struct_of(["double"] * 100)
    with pytest.raises(NotImplementedError, match="cul_version takes more"):
        _ffi.calls(lambda: [p.struct(huge)])(cul_version)(huge())


def test_calls_keep_no_reference(gpu, stream):
    kernel, event = culvert.Module(gpu, STORE_PTX).kernel("store"), culvert.Event(gpu)
    span, host, value = culvert.empty(stream, 2, culvert.u32), bytearray(8), culvert.u32(5)
    image, label = culvert.Pitched(stream, culvert.u8, 4, 2), "".join("a label")
    calls = [
        lambda: culvert.launch(stream, kernel, span, value, items=1),
        lambda: culvert.launch(stream, kernel, span, value, 5, items=1),
        lambda: culvert.launch(stream, kernel, *[span] * 40, items=1),
        lambda: culvert.Graph(gpu).add_kernel(kernel, span.buffer, value, grid=(1, 1), block=1),
        lambda: culvert.Graph(gpu).add_kernel(kernel, span, 5, items=1),
        lambda: (culvert.upload(stream, span, host), culvert.download(stream, host, image)),
        lambda: culvert.download(stream, host, span[1:]),
        lambda: culvert.copy(stream, span, image),
        lambda: culvert.memset(stream, span.reshape(2, 1)),
        lambda: culvert.empty(stream, 1, culvert.u32, memory="pinned", label=label).view(
            culvert.u8
        ),
        lambda: (event.record(stream), culvert.Stream(gpu, label=label).after(event)),
        lambda: culvert.Event(gpu, label=label).wait(1),
        lambda: culvert.from_dlpack(stream, span).flat(),
        lambda: culvert.Tensor(span, (2, 2)).flat(),
        lambda: culvert.u32(label),
        lambda: raw.cul_upload(stream.handle, span, host),
        lambda: raw.cul_upload(0, span.raw, host),
        lambda: raw.cul_graph_add_empty(0, [1, label], 2),
        lambda: raw.cul_leak_report(gpu.handle, 100),
        lambda: raw.cul_module_get_kernel(0, label),
    ]
    watched = gpu, stream, event, span, span.buffer, image.buffer, host, value, label, culvert.u32

    def counts():
        for call in calls * 100:
            try:
                call()
            except (culvert.Error, TypeError, ValueError):
                continue
        gpu.wait()
        gc.collect()
        return list(map(sys.getrefcount, (*watched, culvert.Span, culvert.Buffer)))

    before, blocks = counts(), sys.getallocatedblocks()
    assert counts() == before and sys.getallocatedblocks() - blocks < 100
    host.clear()


def test_objects_of_the_wrong_class_are_named(gpu, stream):
    span, event = culvert.empty(stream, 1, culvert.u8), culvert.Event(gpu)
    for call, complaint in [
        (lambda: culvert.memset(gpu, span), "a Stream, not Device"),
        (lambda: culvert.empty(stream, 1, int), "a Type, not type"),
        (lambda: culvert.Buffer(event, 1), "a Stream, not Event"),
        (lambda: culvert.Stream(0), "a Device, not int"),
        (lambda: culvert.Span(span, culvert.u8, 0, 1), "a Buffer, not Span"),
        (lambda: culvert.launch(stream, "store", items=1), "a Kernel, not str"),
        (lambda: culvert.launch(stream), "missing the argument 'kernel'"),
        (lambda: stream.after(span), "a Stream or an Event, not Span"),
        (lambda: event.record(None), "a Stream, not NoneType"),
    ]:
        with pytest.raises(TypeError, match=complaint):
            call()
    with pytest.raises(OverflowError):
        culvert.empty(stream, 2**62, culvert.f64)
    with pytest.raises(ValueError, match="reach past"):
        culvert.Span.at(4096, culvert.f64, 2**62)[-1:]
