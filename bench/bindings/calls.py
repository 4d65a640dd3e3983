"""What a call costs from Python, beside the same driver call through NVIDIA's cuda.bindings.

Prints CSV as the C benchmarks do. Needs a GPU, the culvert package and cuda-bindings.
"""

import ctypes
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable
from typing import Any

from cuda.bindings import driver

import culvert
from culvert.raw import cuda

PTX = b""".version 7.0
.target sm_75
.address_size 64
.visible .entry nothing(.param .u64 address, .param .u32 count) { ret; }
"""
# Short enough that queued launches never fill the driver's queue.
BATCH = 500
ROUNDS = 41

# Each cell's name, our statement, and the peer's. Ours raise on failure; the peer's are given
# their best case, in which nobody looks at the status that they return.
CELLS = [
    ("raw/cuCtxGetDevice", "cuda.cuCtxGetDevice()", "driver.cuCtxGetDevice()"),
    ("raw/cuCtxGetCurrent", "cuda.cuCtxGetCurrent()", "driver.cuCtxGetCurrent()"),
    (
        "raw/cuDeviceGetAttribute",
        "cuda.cuDeviceGetAttribute(attribute, 0)",
        "driver.cuDeviceGetAttribute(their_attribute, their_device)",
    ),
    ("raw/cuStreamQuery", "cuda.cuStreamQuery(native)", "driver.cuStreamQuery(their_stream)"),
    (
        "raw/cuEventRecord",
        "cuda.cuEventRecord(native_event, native)",
        "driver.cuEventRecord(their_event, their_stream)",
    ),
    (
        "raw/cuLaunchKernel",
        "cuda.cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, native, pointers, None)",
        "driver.cuLaunchKernel(their_function, 1, 1, 1, 32, 1, 1, 0, their_stream, pointers, 0)",
    ),
    ("classes/record", "event.record(stream)", "driver.cuEventRecord(their_event, their_stream)"),
    (
        "classes/launch",
        "culvert.launch(stream, kernel, span, culvert.u32(7), grid=1, block=32)",
        "driver.cuLaunchKernel(their_function, 1, 1, 1, 32, 1, 1, 0, their_stream,"
        " ((address, 7), types), 0)",
    ),
    (
        "classes/allocate_and_free",
        "culvert.Buffer(stream, 1 << 20).close()",
        "driver.cuMemFreeAsync(driver.cuMemAllocAsync(1 << 20, their_stream)[1], their_stream)",
    ),
    (
        "classes/memset",
        "culvert.memset(stream, span)",
        "driver.cuMemsetD8Async(their_address, 0, 1024, their_stream)",
    ),
]


def report(cell: str, ours: float, theirs: float) -> None:
    print(f"python/{cell},{ours:.3f},{theirs:.3f},{theirs / ours:.2f},cuda.bindings")


def compare(
    statements: list[str], names: dict[str, Any], wait: Callable[[], object]
) -> list[float]:
    """Median microseconds for each statement, which take turns."""
    timers = [timeit.Timer(statement, globals=names) for statement in statements]
    rounds = []
    for _ in range(ROUNDS):
        rounds.append([(timer.timeit(BATCH) / BATCH * 1e6, wait())[0] for timer in timers])
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def import_us(module: str) -> float:
    source = (
        f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    )
    runs = [subprocess.check_output([sys.executable, "-c", source]) for _ in range(5)]
    return statistics.median(map(float, runs)) * 1e6


def names_for(gpu: culvert.Device, stream: culvert.Stream) -> dict[str, Any]:
    event, kernel = culvert.Event(gpu), culvert.Module(gpu, PTX).kernel("nothing")
    span = culvert.empty(stream, 1024, culvert.u8)
    values = ctypes.c_void_p(span.address), ctypes.c_uint(7)
    pointers = (ctypes.c_void_p * 2)(*map(ctypes.addressof, values))
    attribute = cuda.CU_DEVICE_ATTRIBUTE_WARP_SIZE
    return {
        "culvert": culvert,
        "cuda": cuda,
        "driver": driver,
        "stream": stream,
        "event": event,
        "kernel": kernel,
        "span": span,
        "address": span.address,
        "native": stream.native,
        "native_event": event.native,
        "function": kernel.native,
        "attribute": attribute,
        "held": (values, pointers),
        "pointers": ctypes.addressof(pointers),
        "types": (ctypes.c_void_p, ctypes.c_uint),
        "their_address": driver.CUdeviceptr(span.address),
        "their_stream": driver.CUstream(stream.native),
        "their_event": driver.CUevent(event.native),
        "their_function": driver.CUfunction(kernel.native),
        "their_attribute": driver.CUdevice_attribute(attribute),
        "their_device": driver.CUdevice(0),
    }


def main() -> None:
    print("cell,ours_us,reference_us,ratio,reference")
    with culvert.Device() as gpu, gpu.current():
        stream = culvert.Stream(gpu)
        names = names_for(gpu, stream)
        pool = cuda.cuDeviceGetDefaultMemPool(0)
        keep_all = ctypes.c_uint64(2**64 - 1)
        cuda.cuMemPoolSetAttribute(pool, cuda.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, keep_all)
        for cell, ours, theirs in CELLS:
            status = eval(theirs, names)[0]
            if status != driver.CUresult.CUDA_SUCCESS:
                sys.exit(f"{theirs}: {status!r}")
            report(cell, *compare([ours, theirs], names, stream.wait))
    report("import", import_us("culvert"), import_us("cuda.bindings.driver"))
    report("import_driver", import_us("culvert.raw.cuda"), import_us("cuda.bindings.driver"))


if __name__ == "__main__":
    main()
