"""Times the Python package beside the fastest of cuda.bindings, cuda.core, CuPy and PyTorch.

Run `python bench/bindings [CELL...]` on a GPU, with whichever of the peers are installed. A filter
is a shell pattern that may match any part of a cell's name.
"""

import sys

import algorithms
import calls
import classes
import exchange
import imports
from timing import Bench

import culvert
from culvert.raw import cuda

# Each side has a stream of its own.
OURS = """
import ctypes, culvert, numpy
from culvert import raw, u8, i32, u32, i64, f32
from culvert.raw import cuda
stream = culvert.Stream(gpu)
"""
BINDINGS = """
from cuda.bindings import driver
b_stream = driver.cuStreamCreate(1)[1]
cuda.cuMemPoolSetAttribute(
    cuda.cuDeviceGetDefaultMemPool(0),
    cuda.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
    ctypes.c_uint64(2**64 - 1),
)
"""
CORE = """
from cuda import core
if not hasattr(core, "Device"):
    from cuda.core import experimental as core
k_device = core.Device(0)
k_device.set_current()
k_stream = k_device.create_stream()
"""
CUPY = """
import cupy
c_stream = cupy.cuda.Stream(non_blocking=True)
c_stream.use()
"""
TORCH = """
import torch
t_stream = torch.cuda.Stream()
torch.cuda.set_stream(t_stream)
"""


def main() -> int:
    print("cell,ours_us,reference_us,ratio,reference", flush=True)
    bench = Bench(sys.argv[1:], cuda.cuCtxSynchronize)
    gpu = bench.names["gpu"] = culvert.Device()
    with gpu.current():
        bench.run(OURS)
        bench.add_peer("bindings", "cuda.bindings.driver", BINDINGS)
        bench.add_peer("core", "cuda.core", CORE)
        bench.add_peer("cupy", "cupy", CUPY)
        bench.add_peer("torch", "torch", TORCH)
        # The algorithms come first, so that their first calls are the first of all.
        for part in (algorithms, calls, classes, exchange, imports):
            part.measure(bench)
    return bench.failed


sys.exit(main())
