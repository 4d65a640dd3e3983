"""Calls every public function with bad handles, NULL pointers and extreme sizes.

The calls come from the API description, so a new function is covered with no edit here. They run in
a child process, whose last line names the call if one crashes.
"""

import ctypes
import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

API = json.loads((Path(__file__).parents[2] / "generated/api/culvert.json").read_text())
TABLES = {
    table: {name: entries[-1] for name, entries in declared.items()}
    for table, declared in API["tables"].items()
}
PTX = b".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry x() { ret; }\n"
KINDS = ("device", "stream", "event", "buffer", "module", "kernel", "graph", "node", "executable")
HANDLES = {f"cul_{kind}" for kind in (*KINDS, "image", "device_scope")}
SCALARS = {
    "_Bool": ctypes.c_bool,
    "char": ctypes.c_char,
    "unsigned char": ctypes.c_uint8,
    "unsigned short": ctypes.c_uint16,
    "int": ctypes.c_int32,
    "unsigned int": ctypes.c_uint32,
    "long": ctypes.c_int64,
    "unsigned long": ctypes.c_uint64,
    "double": ctypes.c_double,
}
NOTHING = ctypes.CFUNCTYPE(ctypes.c_bool)(lambda: False)


def resolve(described):
    while "typedef" in described:
        described = TABLES["typedefs"][described["typedef"]]["type"]
    return described


@cache
def record(name):
    fields = [(field["name"], c_type(field["type"])) for field in TABLES["records"][name]["fields"]]
    return type(name, (ctypes.Structure,), {"_fields_": fields})


def c_type(described):
    described = resolve(described)
    if "record" in described:
        return record(described["record"])
    if "array" in described:
        return c_type(described["array"]) * described["length"]
    if "builtin" in described:
        return SCALARS[described["builtin"]]
    return ctypes.c_int32 if "enum" in described else ctypes.c_void_p


class World:
    """A live handle of each kind, made anew for each call since the call may end them."""

    def __init__(self, library):
        self.library = library
        self.ids = {"cul_device_scope": 1}
        device = self.make("device", "device_open", ctypes.c_int32(0))
        stream = self.make("stream", "stream_create", device, None)
        self.make("event", "event_create", device, None)
        self.make("buffer", "buffer_create", stream, ctypes.c_size_t(4096), None)
        self.make("image", "image_create", PTX, ctypes.c_size_t(len(PTX)))
        module = self.make("module", "module_load", device, PTX, ctypes.c_size_t(len(PTX)), None)
        self.make("kernel", "module_get_kernel", module, b"x")
        graph = self.make("graph", "graph_create", device, None)
        self.make("node", "graph_add_empty", graph, None, ctypes.c_size_t(0))
        self.make("executable", "graph_instantiate", graph)

    def make(self, kind, function, *arguments):
        made = ctypes.c_uint64()
        assert self.library[f"cul_{function}"](*arguments, ctypes.byref(made)) == 0, function
        self.ids[f"cul_{kind}"] = made.value
        return made

    def close(self):
        self.library.cul_image_release(ctypes.c_uint64(self.ids["cul_image"]))
        self.library.cul_device_close(ctypes.c_uint64(self.ids["cul_device"]))


def stale(handle):
    return handle ^ 1 << 40


def spans(world, make):
    buffer = world.ids["cul_buffer"]
    u32 = TABLES["enumerators"]["CUL_U32"]["value"]

    def span(handle=buffer, offset=0, count=0, kind=u32):
        return make((handle,), None, offset, count, kind, 4)

    yield span(), False
    yield span(handle=0, count=1), True
    yield span(handle=stale(buffer)), True
    yield span(handle=world.ids["cul_stream"]), True
    yield span(count=2**64 - 1), True
    yield span(count=2**62), True
    yield span(offset=2**63), True
    yield span(kind=999), True


def pointers(parameter, target):
    use = parameter.get("use", {})
    room = (ctypes.c_uint64 * 1024)()
    sized = TABLES["records"].get(target.get("record"), {}).get("sized")
    if use.get("form") == "text" and use["direction"] == "in":
        room[0] = ord("x")
    elif sized:
        room[0] = ctypes.sizeof(record(target["record"]))
    # What is not described is a handle of another library's, which only that could check.
    opaque = not use or use["form"] == "data"
    yield None if opaque else room, False
    yield None, not opaque and not use["nullable"] and use["form"] == "one"
    for size in (0, 2**64 - 1) if sized else ():
        yield (ctypes.c_uint64 * 1024)(size), use["direction"] != "out"


def values(world, parameter):
    """A harmless value and then the others, each with whether it must be refused."""
    name = parameter["type"].get("typedef")
    described = resolve(parameter["type"])
    make = c_type(described)
    if name in HANDLES:
        handle = world.ids[name]
        other = world.ids["cul_buffer" if name == "cul_stream" else "cul_stream"]
        return [(make(handle), False), (make(0), None)] + [
            (make(bad), True) for bad in (stale(handle), other, 2**64 - 1)
        ]
    if name == "cul_span":
        return list(spans(world, make))
    if "record" in described:
        return [(make(), False), (make.from_buffer_copy(b"\xff" * ctypes.sizeof(make)), False)]
    if "callback" in parameter:
        return [(NOTHING, False), (None, not parameter["callback"]["nullable"])]
    if "pointer" in described:
        return list(pointers(parameter, resolve(described["pointer"])))
    top = 8 * ctypes.sizeof(make) - 1
    return [(make(number), False) for number in (0, -1, 2**top, 2**top - 1)]


def sweep():
    library = ctypes.CDLL(os.environ["CULVERT_LIBRARY"])
    message = ctypes.create_string_buffer(4096)
    keeper = World(library)
    for name, function in TABLES["functions"].items():
        if function["returns"].get("typedef") != "cul_status":
            continue
        # A pure function makes a view or a status, which the call that uses it checks.
        checks = "Pure." not in function.get("doc", "") and name != "cul_status_report"
        parameters = function["parameters"]
        for index, parameter in enumerate(parameters):
            for choice in range(1, len(values(keeper, parameter))):
                print(f"{name}: value {choice} for {parameter['name']}", flush=True)
                world = World(library)
                arguments = [values(world, each)[0][0] for each in parameters]
                arguments[index], refused = values(world, parameter)[choice]
                # A zero handle is an error wherever it is not given a meaning.
                refused = refused or (
                    refused is None and "zero handle" not in parameter.get("doc", "")
                )
                status = library[name](*arguments)
                library.cul_last_message(message, ctypes.c_size_t(len(message)))
                if (
                    checks
                    and refused
                    and (status == 0 or not message.value.startswith(name.encode()))
                ):
                    print(f"WRONG {name}, value {choice} for {parameter['name']}: {status:#x}")
                world.close()
    keeper.close()
    library.cul_callbacks_stop(ctypes.c_int64(-1))


def test_no_bad_input_crashes_or_passes(driver, tmp_path):
    done = subprocess.run(
        [sys.executable, __file__],
        env={**os.environ, "CULVERT_CACHE_DIR": str(tmp_path)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    lines = done.stdout.splitlines()
    assert done.returncode == 0, f"{lines[-1:]}\n{done.stderr}"
    assert [line for line in lines if line.startswith("WRONG")] == []
    assert len(lines) > 10 * len(TABLES["functions"])


if __name__ == "__main__":
    sweep()
