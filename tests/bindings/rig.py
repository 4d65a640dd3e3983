"""What the tests share. They run on the driver that Culvert finds: a GPU's, or the fake."""

import ctypes
import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

import culvert

ROOT = Path(__file__).parents[2]
ON_FAKE = "fake" in os.path.basename(os.environ.get("CULVERT_CUDA_LIBRARY", ""))
MIB = 1 << 20

needs_gpu = pytest.mark.skipif(ON_FAKE, reason="it needs a GPU, and this is the fake driver")
needs_fake = pytest.mark.skipif(not ON_FAKE, reason="it steers the fake driver")

STORE_PTX = b""".version 7.0
.target sm_75
.address_size 64
.visible .global .align 4 .b8 table[16];
.visible .entry store(.param .u64 out, .param .u32 value) {
    .reg .b64 %a;
    .reg .b32 %v;
    ld.param.u64 %a, [out];
    ld.param.u32 %v, [value];
    st.u32 [%a], %v;
    ret;
}
"""


def fake(name, returns, *arguments):
    """Calls a member of fake.h's fake_control."""
    names = re.findall(r"\(\*(\w+)\)\(", (ROOT / "tests/fake/fake.h").read_text())
    driver = ctypes.CDLL(os.environ["CULVERT_CUDA_LIBRARY"])
    control = (ctypes.c_void_p * len(names)).in_dll(driver, "culvert_fake_control")
    return ctypes.CFUNCTYPE(returns, *map(type, arguments))(control[names.index(name)])(*arguments)


class Launch(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char * 256),
        ("grid", ctypes.c_uint * 3),
        ("block", ctypes.c_uint * 3),
        ("cluster", ctypes.c_uint * 3),
        ("shared_bytes", ctypes.c_uint),
        ("cooperative", ctypes.c_bool),
        ("argument_bytes", ctypes.c_size_t),
        ("arguments", ctypes.c_ubyte * 4096),
    )


def launches():
    """How many kernels the fake has run, and the last."""
    last = Launch()
    return fake("launches", ctypes.c_uint64, ctypes.pointer(last)), last


def stored(stream, span):
    """What the last launch of `store` put in the span."""
    if not ON_FAKE:
        return culvert.tolist(stream, span)[0]
    stream.wait()
    arguments = bytes(launches()[1].arguments)
    assert int.from_bytes(arguments[:8], "little") == span.address
    return int.from_bytes(arguments[8:12], "little")


@contextmanager
def held(stream):
    """Stops the stream until the block ends."""
    gate = threading.Event()
    stream.launch_host(gate.wait)
    try:
        yield
    finally:
        gate.set()


def settle(gpu):
    """Lets the release functions run that are waiting for the device's work."""
    gpu.wait()
    assert culvert.wait_for_callbacks(10)


def run(*command, env=None, ok=True, **options):
    done = subprocess.run(
        command,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )
    assert (done.returncode == 0) == ok, f"{done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def script(source, **options):
    """Runs Python in a process of its own, which must end well and complain of nothing."""
    done = run(sys.executable, "-X", "faulthandler", "-c", source, **options)
    assert done.stderr == ""
    return done.stdout
