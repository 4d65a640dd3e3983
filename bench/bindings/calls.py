"""The raw layer, beside the same driver call through cuda.bindings."""

from timing import Bench

PTX = b""".version 7.0
.target sm_75
.address_size 64
.visible .entry two(.param .u64 a, .param .u32 n) { ret; }
.visible .entry eight(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 d, .param .f32 x,
                      .param .f32 y, .param .u32 m, .param .u32 n) { ret; }
"""

OURS = """
native, event = cuda.cuStreamCreate(1), cuda.cuEventCreate(2)
function = cuda.cuModuleGetFunction(cuda.cuModuleLoadData(PTX), "two")
address = cuda.cuMemAlloc(8192)
other = address + 4096
values = [ctypes.c_void_p(address), ctypes.c_uint(7)]
packed = (ctypes.c_void_p * 2)(*map(ctypes.addressof, values))
pointers = ctypes.addressof(packed)
attribute, data, room = cuda.CU_DEVICE_ATTRIBUTE_WARP_SIZE, bytes(12), ctypes.c_uint64()
graph = cuda.cuGraphCreate(0)
for _ in range(5):
    cuda.cuGraphAddEmptyNode(graph, [], 0)
box = cuda.CUDA_MEMCPY2D(
    srcMemoryType=2, srcDevice=address, srcPitch=512, WidthInBytes=100, Height=3,
    dstMemoryType=2, dstDevice=other, dstPitch=512,
)
"""
THEIRS = """
b_native, b_event = driver.CUstream(native), driver.CUevent(event)
b_function, b_graph = driver.CUfunction(function), driver.CUgraph(graph)
b_device = driver.CUdevice(0)
b_address, b_other = driver.CUdeviceptr(address), driver.CUdeviceptr(other)
b_attribute = driver.CUdevice_attribute(attribute)
b_ordinal = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
types = (ctypes.c_void_p, ctypes.c_uint)
b_box = driver.CUDA_MEMCPY2D(_ptr=ctypes.addressof(box))
"""

SHAPE = "1, 1, 1, 32, 1, 1, 0"
# Each cell, our arguments, and the peer's.
ARGUMENTS = [
    ("cuCtxGetDevice", "", ""),
    ("cuCtxGetCurrent", "", ""),
    ("cuDeviceGetAttribute", "attribute, 0", "b_attribute, b_device"),
    ("cuDeviceGetName", "256, 0", "256, b_device"),
    ("cuStreamGetFlags", "native", "b_native"),
    ("cuStreamIsCapturing", "native", "b_native"),
    ("cuStreamQuery", "native", "b_native"),
    ("cuEventRecord", "event, native", "b_event, b_native"),
    ("cuEventQuery", "event", "b_event"),
    ("cuPointerGetAttribute", "room, 9, address", "b_ordinal, b_address"),
    ("cuMemGetAddressRange", "address", "b_address"),
    ("cuGraphGetNodes", "graph, 5", "b_graph, 5"),
    ("cuMemsetD32Async", "address, 0, 1001, native", "b_address, 0, 1001, b_native"),
    ("cuMemcpyDtoDAsync", "other, address, 1001, native", "b_other, b_address, 1001, b_native"),
    ("cuMemcpy2DAsync", "box, native", "b_box, b_native"),
    ("cuMemcpyHtoD", "address, data, 12", "b_address, data, 12"),
    (
        "cuLaunchKernel.packed",
        f"function, {SHAPE}, native, pointers, None",
        f"b_function, {SHAPE}, b_native, pointers, 0",
    ),
    (
        "cuLaunchKernel.values",
        f"function, {SHAPE}, native, values, None",
        f"b_function, {SHAPE}, b_native, ((address, 7), types), 0",
    ),
]


def measure(bench: Bench) -> None:
    bench.names["PTX"] = PTX
    bench.run(OURS)
    bench.run_for(bindings=THEIRS)
    for cell, ours, theirs in ARGUMENTS:
        name = cell.partition(".")[0]
        bench.cell(f"raw/{cell}", f"cuda.{name}({ours})", bindings=f"driver.{name}({theirs})")
    bench.cell(
        "raw/cuEventCreate_Destroy",
        "cuda.cuEventDestroy(cuda.cuEventCreate(2))",
        bindings="driver.cuEventDestroy(driver.cuEventCreate(2)[1])",
    )
    bench.cell(
        "raw/cuMemAllocAsync_Free",
        "cuda.cuMemFreeAsync(cuda.cuMemAllocAsync(1000003, native), native)",
        bindings="driver.cuMemFreeAsync(driver.cuMemAllocAsync(1000003, b_native)[1], b_native)",
    )
