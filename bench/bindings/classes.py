"""Devices, streams, events, memory, kernels and graphs. It uses the names that calls.py sets up."""

from timing import Bench

SOURCE = 'extern "C" __global__ void two(char *a, unsigned n) {}'

OURS = """
side, mark = culvert.Stream(gpu), culvert.Event(gpu)
start, end = culvert.Event(gpu, timing=True), culvert.Event(gpu, timing=True)
for one in (mark, start, end):
    one.record(stream)
x, y = culvert.empty(stream, 1001, f32), culvert.empty(stream, 1001, f32)
module = culvert.Module(gpu, PTX)
two, eight = module.kernel("two"), module.kernel("eight")
nothing = lambda *_: None
"""
BINDINGS = """
b_side, b_mark = driver.cuStreamCreate(1)[1], driver.cuEventCreate(2)[1]
b_start, b_end = driver.cuEventCreate(0)[1], driver.cuEventCreate(0)[1]
for one in (b_mark, b_start, b_end):
    driver.cuEventRecord(one, b_stream)
b_module = driver.cuModuleLoadData(PTX)[1]
b_two, b_eight = (driver.cuModuleGetFunction(b_module, name)[1] for name in (b"two", b"eight"))
eight_types = (ctypes.c_void_p,) * 4 + (ctypes.c_float,) * 2 + (ctypes.c_uint,) * 2
"""
CORE = """
k_side, k_mark = k_device.create_stream(), k_stream.record()
k_x = k_device.allocate(4004, stream=k_stream)
k_y = k_device.allocate(4004, stream=k_stream)
k_code = core.ObjectCode.from_ptx(PTX)
k_two, k_eight = k_code.get_kernel("two"), k_code.get_kernel("eight")
k_shape = core.LaunchConfig(grid=1, block=32)
"""
CUPY = """
c_side, c_mark = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Event(disable_timing=True)
c_start, c_end = cupy.cuda.Event(), cupy.cuda.Event()
for one in (c_mark, c_start, c_end):
    one.record()
c_x, c_y = cupy.empty(1001, "f"), cupy.empty(1001, "f")
c_module = cupy.cuda.Module()
c_module.load(PTX)
c_two, c_eight = c_module.get_function("two"), c_module.get_function("eight")
"""
TORCH = """
t_side, t_mark = torch.cuda.Stream(), torch.cuda.Event()
t_start, t_end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
for one in (t_mark, t_start, t_end):
    one.record()
t_x, t_y = torch.empty(1001, device="cuda"), torch.empty(1001, device="cuda")
t_device = t_x.device
"""

OUR_LAUNCH = "culvert.launch(stream, two, x, u32(7), grid=1, block=32)"
THEIR_LAUNCH = (
    "driver.cuLaunchKernel(b_two, 1, 1, 1, 32, 1, 1, 0, b_stream, ((address, 7), types), 0)"
)

OUR_GRAPHS = f"""
def captured(nodes):
    with culvert.capture(stream) as graph:
        for _ in range(nodes):
            {OUR_LAUNCH}
    return graph

def built(nodes):
    graph, after = culvert.Graph(gpu), []
    for _ in range(nodes):
        after = [graph.add_kernel(two, x, u32(7), grid=1, block=32, after=after)]
    return graph

graph1, graph101 = captured(1), captured(101)
replay1, replay101, node = graph1.instantiate(), graph101.instantiate(), graph1.nodes()[0]
"""
THEIR_GRAPHS = f"""
def b_captured(nodes):
    driver.cuStreamBeginCapture(b_stream, driver.CUstreamCaptureMode(2))
    for _ in range(nodes):
        {THEIR_LAUNCH}
    return driver.cuStreamEndCapture(b_stream)[1]

def b_launch():
    made = driver.CUDA_KERNEL_NODE_PARAMS()
    made.func, made.kernelParams = b_two, ((address, 7), types)
    made.gridDimX = made.gridDimY = made.gridDimZ = made.blockDimY = made.blockDimZ = 1
    made.blockDimX = 32
    return made

def b_built(nodes):
    graph, after = driver.cuGraphCreate(0)[1], []
    for _ in range(nodes):
        after = [driver.cuGraphAddKernelNode(graph, after, len(after), b_launch())[1]]
    return graph

b_graph1, b_graph101 = b_captured(1), b_captured(101)
b_replay1, b_replay101 = (driver.cuGraphInstantiate(one, 0)[1] for one in (b_graph1, b_graph101))
b_node = driver.cuGraphGetNodes(b_graph1, 1)[1][0]
"""


def devices(bench: Bench) -> None:
    bench.cell(
        "devices/properties",
        "gpu.properties.multiprocessors",
        core="k_device.properties.multiprocessor_count",
        cupy="cupy.cuda.runtime.deviceGetAttribute(16, 0)",
        torch="torch.cuda.get_device_properties(0).multi_processor_count",
    )
    bench.cell(
        "devices/memory",
        "gpu.memory()",
        bindings="driver.cuMemGetInfo()",
        cupy="cupy.cuda.runtime.memGetInfo()",
    )


def streams(bench: Bench) -> None:
    bench.cell(
        "streams/create",
        "culvert.Stream(gpu)",
        bindings="driver.cuStreamDestroy(driver.cuStreamCreate(1)[1])",
        core="k_device.create_stream()",
        cupy="cupy.cuda.Stream(non_blocking=True)",
        torch="torch.cuda.Stream()",
    )
    bench.cell(
        "streams/query",
        "stream.query()",
        bindings="driver.cuStreamQuery(b_stream)",
        cupy="c_stream.done",
        torch="t_stream.query()",
    )
    bench.cell(
        "streams/wait",
        "stream.wait()",
        bindings="driver.cuStreamSynchronize(b_stream)",
        core="k_stream.sync()",
        cupy="c_stream.synchronize()",
        torch="t_stream.synchronize()",
    )
    bench.cell(
        "streams/after_event",
        "side.after(mark)",
        bindings="driver.cuStreamWaitEvent(b_side, b_mark, 0)",
        core="k_side.wait(k_mark)",
        cupy="c_side.wait_event(c_mark)",
        torch="t_side.wait_event(t_mark)",
    )
    bench.cell(
        "streams/after_stream",
        "side.after(stream)",
        bindings="driver.cuEventRecord(b_mark, b_stream); "
        "driver.cuStreamWaitEvent(b_side, b_mark, 0)",
        core="k_side.wait(k_stream)",
        torch="t_side.wait_stream(t_stream)",
    )
    bench.cell(
        "streams/host_function",
        "stream.launch_host(nothing)",
        cupy="c_stream.launch_host_func(nothing, None)",
    )
    bench.cell(
        "streams/callback",
        "stream.callback(nothing); stream.wait(); culvert.wait_for_callbacks()",
        cupy="c_stream.add_callback(nothing, None); c_stream.synchronize()",
    )


def events(bench: Bench) -> None:
    bench.cell(
        "events/create",
        "culvert.Event(gpu)",
        bindings="driver.cuEventDestroy(driver.cuEventCreate(2)[1])",
        core="k_device.create_event()",
        cupy="cupy.cuda.Event(disable_timing=True)",
    )
    bench.cell(
        "events/record",
        "mark.record(stream)",
        bindings="driver.cuEventRecord(b_mark, b_stream)",
        core="k_stream.record(k_mark)",
        cupy="c_mark.record(c_stream)",
        torch="t_mark.record(t_stream)",
    )
    bench.cell(
        "events/query",
        "mark.query()",
        bindings="driver.cuEventQuery(b_mark)",
        core="k_mark.is_done",
        cupy="c_mark.done",
        torch="t_mark.query()",
    )
    bench.cell(
        "events/wait",
        "mark.wait()",
        bindings="driver.cuEventSynchronize(b_mark)",
        core="k_mark.sync()",
        cupy="c_mark.synchronize()",
        torch="t_mark.synchronize()",
    )
    bench.cell(
        "events/elapsed",
        "end.seconds_since(start)",
        bindings="driver.cuEventElapsedTime(b_start, b_end)",
        cupy="cupy.cuda.get_elapsed_time(c_start, c_end)",
        torch="t_start.elapsed_time(t_end)",
    )


def memory(bench: Bench) -> None:
    for size in (13, 1000003, 300000007):
        bench.cell(
            f"memory/buffer.{size}",
            f"culvert.Buffer(stream, {size})",
            bindings="driver.cuMemFreeAsync("
            f"driver.cuMemAllocAsync({size}, b_stream)[1], b_stream)",
            core=f"k_device.allocate({size}, stream=k_stream).close(k_stream)",
            cupy=f"cupy.cuda.alloc({size})",
            torch=f"torch.UntypedStorage({size}, device=t_device)",
        )
    bench.cell(
        "memory/empty",
        "culvert.empty(stream, 100003, f32)",
        cupy="cupy.empty(100003, numpy.float32)",
        torch="torch.empty(100003, device=t_device)",
    )
    bench.cell(
        "memory/empty_pinned",
        "culvert.empty(stream, 100003, f32, memory='pinned')",
        cupy="cupy.cuda.alloc_pinned_memory(400012)",
        torch="torch.empty(100003, pin_memory=True)",
    )
    bench.cell(
        "memory/empty_managed",
        "culvert.empty(stream, 100003, f32, memory='managed')",
        bindings="driver.cuMemFree(driver.cuMemAllocManaged(400012, 1)[1])",
    )
    bench.run("managed = culvert.empty(stream, 100003, f32, memory='managed')")
    bench.run_for(cupy="c_managed = cupy.cuda.malloc_managed(400012)")
    bench.cell(
        "memory/prefetch",
        "culvert.prefetch(stream, managed)",
        cupy="c_managed.mem.prefetch(c_stream)",
    )
    bench.cell("memory/slice", "x[3:-5]", cupy="c_x[3:-5]", torch="t_x[3:-5]")
    bench.cell(
        "memory/view", "x.view(i32)", cupy="c_x.view(numpy.int32)", torch="t_x.view(torch.int32)"
    )
    bench.cell(
        "memory/memset",
        "culvert.memset(stream, x)",
        bindings="driver.cuMemsetD8Async(b_address, 0, 4004, b_stream)",
        cupy="c_x.data.memset_async(0, 4004)",
        torch="t_x.zero_()",
    )
    bench.cell(
        "memory/copy",
        "culvert.copy(stream, y, x)",
        bindings="driver.cuMemcpyDtoDAsync(b_other, b_address, 4004, b_stream)",
        core="k_y.copy_from(k_x, stream=k_stream)",
        cupy="c_y.data.copy_from_device_async(c_x.data, 4004)",
        torch="t_y.copy_(t_x)",
    )
    bench.run("image, copied = (culvert.Pitched(stream, u8, 100, 3) for _ in 'ab')")
    bench.cell(
        "memory/copy_pitched",
        "culvert.copy(stream, copied, image)",
        bindings="driver.cuMemcpy2DAsync(b_box, b_stream)",
    )


def kernels(bench: Bench) -> None:
    bench.cell(
        "kernels/launch.2_arguments",
        OUR_LAUNCH,
        bindings=THEIR_LAUNCH,
        core="core.launch(k_stream, k_shape, k_two, k_x, numpy.uint32(7))",
        cupy="c_two((1,), (32,), (c_x, numpy.uint32(7)))",
    )
    numbers = "numpy.float32(0.5), numpy.float32(2), numpy.uint32(3), numpy.uint32(7)"
    bench.cell(
        "kernels/launch.8_arguments",
        "culvert.launch(stream, eight, x, y, x, y, f32(0.5), f32(2), u32(3), u32(7), items=1001)",
        bindings="driver.cuLaunchKernel(b_eight, 4, 1, 1, 256, 1, 1, 0, b_stream, "
        "((address, other, address, other, 0.5, 2.0, 3, 7), eight_types), 0)",
        core=f"core.launch(k_stream, k_shape, k_eight, k_x, k_y, k_x, k_y, {numbers})",
        cupy=f"c_eight((4,), (256,), (c_x, c_y, c_x, c_y, {numbers}))",
    )
    bench.cell(
        "kernels/get",
        "module.kernel('two')",
        bindings="driver.cuModuleGetFunction(b_module, b'two')",
        cupy="c_module.get_function('two')",
    )
    bench.cell(
        "kernels/load",
        "culvert.Module(gpu, PTX).kernel('two')",
        bindings="m = driver.cuModuleLoadData(PTX)[1]; driver.cuModuleGetFunction(m, b'two'); "
        "driver.cuModuleUnload(m)",
    )
    bench.names["SOURCE"] = SOURCE
    bench.cell(
        "kernels/compile_again",
        "culvert.Module.compile(gpu, SOURCE).kernel('two')",
        core="core.Program(SOURCE, 'c++').compile('cubin').get_kernel('two')",
        cupy="cupy._core.core.compile_with_cache(SOURCE).get_function('two')",
    )


def graphs(bench: Bench) -> None:
    bench.run(OUR_GRAPHS)
    bench.run_for(bindings=THEIR_GRAPHS)
    for nodes in (1, 101):
        bench.cell(
            f"graphs/replay.{nodes}",
            f"replay{nodes}.launch(stream)",
            bindings=f"driver.cuGraphLaunch(b_replay{nodes}, b_stream)",
        )
    for way in ("captured", "built"):
        bench.cell(f"graphs/{way}.11", f"{way}(11)", bindings=f"driver.cuGraphDestroy(b_{way}(11))")
    bench.cell(
        "graphs/instantiate.101",
        "graph101.instantiate()",
        bindings="driver.cuGraphExecDestroy(driver.cuGraphInstantiate(b_graph101, 0)[1])",
    )
    bench.cell(
        "graphs/set_arguments",
        "replay1.set_arguments(node, y, u32(8))",
        bindings="driver.cuGraphExecKernelNodeSetParams(b_replay1, b_node, b_launch())",
    )


def measure(bench: Bench) -> None:
    bench.run(OURS)
    bench.run_for(bindings=BINDINGS, core=CORE, cupy=CUPY, torch=TORCH)
    for part in (devices, streams, events, memory, kernels, graphs):
        part(bench)
