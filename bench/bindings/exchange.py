"""Copies from and to NumPy, and DLPack. It uses the names that classes.py has set up."""

from timing import Bench


def copies(bench: Bench, count: int) -> None:
    cells = [f"numpy/{way}.{count}" for way in ("upload", "download", "array")]
    if not any(map(bench.wanted, cells)):
        return
    bench.run(f"host = numpy.ones({count}, 'f'); span = culvert.empty(stream, {count}, f32)")
    bench.run("at, nbytes = host.ctypes.data, host.nbytes")
    bench.run_for(
        bindings="b_span = driver.CUdeviceptr(span.address)",
        cupy=f"c_span = cupy.empty({count}, 'f')",
        torch=f"t_span, t_host = torch.empty({count}, device='cuda'), torch.from_numpy(host)",
    )
    # Ours returns once the data has landed, so each peer waits too.
    wait = "driver.cuStreamSynchronize(b_stream)"
    bench.cell(
        cells[0],
        "culvert.upload(stream, span, host)",
        bindings=f"driver.cuMemcpyHtoDAsync(b_span, host, nbytes, b_stream); {wait}",
        cupy="c_span.set(host, c_stream); c_stream.synchronize()",
        torch="t_span.copy_(t_host)",
    )
    bench.cell(
        cells[1],
        "culvert.download(stream, host, span)",
        bindings=f"driver.cuMemcpyDtoHAsync(host, b_span, nbytes, b_stream); {wait}",
        cupy="c_span.get(out=host)",
        torch="t_host.copy_(t_span)",
    )
    bench.cell(
        cells[2],
        "culvert.array(stream, host)",
        cupy="cupy.asarray(host, blocking=True)",
        torch="torch.from_numpy(host).cuda()",
    )


def dlpack(bench: Bench) -> None:
    if not {"cupy", "torch"} <= bench.peers:
        return
    bench.run("lent = culvert.Stream.borrow(gpu, t_stream)")
    bench.cell(
        "dlpack/from_torch", "culvert.from_dlpack(stream, t_x)", cupy="cupy.from_dlpack(t_x)"
    )
    bench.cell(
        "dlpack/from_cupy", "culvert.from_dlpack(stream, c_x)", torch="torch.from_dlpack(c_x)"
    )
    bench.cell("dlpack/to_torch", "torch.from_dlpack(x)", cupy="torch.from_dlpack(c_x)")
    bench.cell("dlpack/to_cupy", "cupy.from_dlpack(x)", torch="cupy.from_dlpack(t_x)")
    bench.run("t_total, t_order = t_x.new_zeros(()), torch.empty_like(t_x, dtype=torch.int64)")
    bench.run("t_x.normal_()")
    # A borrowed stream, and tensors that each call imports anew.
    bench.cell(
        "dlpack/reduce_in_place",
        "culvert.reduce(lent, t_total, t_x)",
        torch="torch.sum(t_x, 0, out=t_total)",
    )
    bench.cell(
        "dlpack/sort_in_place",
        "culvert.sort(lent, t_y, t_x)",
        torch="torch.sort(t_x, out=(t_y, t_order))",
    )


def measure(bench: Bench) -> None:
    for count in (3, 4001, 300007, 10000019):
        copies(bench, count)
    bench.cell(
        "numpy/tolist.1001", "culvert.tolist(stream, x)", cupy="c_x.tolist()", torch="t_x.tolist()"
    )
    dlpack(bench)
