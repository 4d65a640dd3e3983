"""Each algorithm beside PyTorch's, and CuPy's where that is one call. PyTorch makes the inputs."""

from timing import Bench

COUNTS = (1001, 1000003, 30000001)
ROW = 91

# Each t_NAME is also NAME, for Culvert. The first are made on the host, so as to load no kernel.
INPUTS = f"""
torch.manual_seed(1)
place = "cpu" if n == {COUNTS[0]} else "cuda"
t_keys, t_more = torch.randn(n, device=place), torch.randn(n, device=place)
t_out, t_spare = torch.empty_like(t_keys), torch.empty_like(t_keys)
t_both, t_both_values = t_keys.new_empty(2 * n), t_keys.new_empty(2 * n)
t_places = torch.randint(n, (n,), device=place)
t_indices = torch.empty_like(t_places)
t_runs = (torch.rand(n, device=place) < 0.1).cumsum(0).int()
t_kept, t_lengths = torch.empty_like(t_runs), torch.empty_like(t_runs)
t_first = torch.arange(n, device=place).double().float()
t_second, t_edges = t_first + 0.5, torch.linspace(-3, 3, 102, device=place) ** 3
t_needles = torch.rand(n, device=place) * n
t_offsets = torch.arange(0, n + 1, {ROW}, device=place)
t_rows = t_keys[: n - n % {ROW}].view(-1, {ROW})
t_sorted_rows, t_row_order = torch.empty_like(t_rows), torch.empty_like(t_rows, dtype=torch.int64)
t_sums = t_keys.new_empty(len(t_rows))
t_total, t_count = t_keys.new_empty(()), t_places.new_empty(())
t_bins, t_best, t_best_at = t_runs.new_empty(101), t_keys.new_empty(101), t_places.new_empty(101)
tensors = {{name[2:]: one for name, one in globals().items() if name[:2] == "t_"}}
tensors = {{name: one.cuda() for name, one in tensors.items() if isinstance(one, torch.Tensor)}}
globals().update({{"t_" + name: one for name, one in tensors.items()}})
globals().update({{name: culvert.from_dlpack(stream, one).flat() for name, one in tensors.items()}})
wave = culvert.Operator("wave", "__device__ float wave(long long i) {{ return i * i % 7; }}")
"""
CUPY = """
c_keys, c_out = cupy.from_dlpack(t_keys), cupy.from_dlpack(t_out)
c_wave = cupy.ElementwiseKernel("", "float32 y", "y = (long long)i * i % 7", "wave")
"""

# A peer whose result has a length has waited for it, so we fetch ours too.
COUNT = "; culvert.tolist(stream, count)"

# Each cell, our call, PyTorch's, and perhaps CuPy's.
CELLS = [
    ("fill", "fill(stream, out, 1.5)", "t_out.fill_(1.5)"),
    ("sequence", "sequence(stream, indices)", "torch.arange(n, out=t_indices)"),
    (
        "transform",
        "transform(stream, out, (keys, more), 'sum')",
        "torch.add(t_keys, t_more, out=t_out)",
    ),
    ("tabulate", "tabulate(stream, out, wave)", "", "c_wave(c_out)"),
    (
        "gather",
        "gather(stream, out, keys, places)",
        "torch.index_select(t_keys, 0, t_places, out=t_out)",
    ),
    ("scatter", "scatter(stream, out, keys, places)", "t_out.scatter_(0, t_places, t_keys)"),
    ("reduce", "reduce(stream, total, keys)", "torch.sum(t_keys, 0, out=t_total)", "c_keys.sum()"),
    (
        "reduce_max",
        "reduce(stream, total, keys, 'max')",
        "torch.amax(t_keys, 0, out=t_total)",
        "c_keys.max()",
    ),
    (
        "segmented_reduce",
        "reduce(stream, sums, rows, offsets=offsets)",
        "torch.sum(t_rows, 1, out=t_sums)",
    ),
    ("argmin", "argmin(stream, count, keys)", "torch.argmin(t_keys, out=t_count)"),
    ("argmax", "argmax(stream, count, keys)", "torch.argmax(t_keys, out=t_count)"),
    ("inclusive_scan", "inclusive_scan(stream, out, keys)", "torch.cumsum(t_keys, 0, out=t_out)"),
    ("exclusive_scan", "exclusive_scan(stream, out, keys)", "torch.cumsum(t_keys, 0, out=t_out)"),
    (
        "segmented_scan",
        "inclusive_scan(stream, sorted_rows, rows, offsets=offsets)",
        "torch.cumsum(t_rows, 1, out=t_sorted_rows)",
    ),
    (
        "histogram_even",
        "histogram_even(stream, bins, keys, -3, 3)",
        "torch.histc(t_keys, 101, -3, 3, out=t_best)",
    ),
    (
        "histogram_edges",
        "histogram_edges(stream, bins, keys, edges)",
        "torch.histc(torch.bucketize(t_keys, t_edges, out_int32=True), 101, 1, 101)",
    ),
    ("select", f"select(stream, out, count, keys, ('>', 0.3)){COUNT}", "t_keys[t_keys > 0.3]"),
    (
        "select_indices",
        f"select_indices(stream, indices, count, keys, ('>', 0.3)){COUNT}",
        "(t_keys > 0.3).nonzero()",
    ),
    (
        "partition",
        f"partition(stream, out, spare, count, keys, ('>', 0.3)){COUNT}",
        "t_keys[t_keys > 0.3], t_keys[t_keys <= 0.3]",
    ),
    ("unique", f"unique(stream, kept, count, runs){COUNT}", "t_runs.unique_consecutive()"),
    (
        "run_length_encode",
        f"run_length_encode(stream, kept, lengths, count, runs){COUNT}",
        "t_runs.unique_consecutive(return_counts=True)",
    ),
    (
        "reduce_by_key",
        f"reduce_by_key(stream, kept, out, count, runs, keys){COUNT}",
        "t_keys.new_zeros(len(t_runs.unique_consecutive()) + 1).index_add_(0, t_runs, t_keys)",
    ),
    (
        "lower_bound",
        "lower_bound(stream, indices, first, needles)",
        "torch.searchsorted(t_first, t_needles, out=t_indices)",
    ),
    (
        "upper_bound",
        "upper_bound(stream, indices, first, needles)",
        "torch.searchsorted(t_first, t_needles, right=True, out=t_indices)",
    ),
    (
        "sort",
        "sort(stream, out, keys)",
        "torch.sort(t_keys, out=(t_out, t_indices))",
        "cupy.sort(c_keys)",
    ),
    (
        "sort_pairs",
        "sort_pairs(stream, out, spare, keys, more)",
        "torch.sort(t_keys, stable=True, out=(t_out, t_indices)); "
        "torch.index_select(t_more, 0, t_indices, out=t_spare)",
    ),
    (
        "argsort",
        "argsort(stream, indices, keys)",
        "torch.sort(t_keys, stable=True, out=(t_out, t_indices))",
        "c_keys.argsort()",
    ),
    (
        "segmented_sort",
        "sort(stream, sorted_rows, rows, offsets=offsets)",
        "torch.sort(t_rows, out=(t_sorted_rows, t_row_order))",
    ),
    ("merge", "merge(stream, both, first, second)", "torch.cat((t_first, t_second)).sort()"),
    (
        "merge_pairs",
        "merge_pairs(stream, both, both_values, first, keys, second, more)",
        "torch.cat((t_keys, t_more))[torch.cat((t_first, t_second)).sort(stable=True)[1]]",
    ),
    (
        "top_k",
        "top_k(stream, best, best_at, keys)",
        "torch.topk(t_keys, 101, out=(t_best, t_best_at))",
    ),
]


def measure(bench: Bench) -> None:
    for count in COUNTS if "torch" in bench.peers else ():
        cells = {f"algorithms/{name}.{count}": (name, *calls) for name, *calls in CELLS}
        first = count == COUNTS[0]
        if not first and not any(map(bench.wanted, cells)):
            continue
        bench.names["n"] = count
        bench.run(INPUTS)
        bench.run_for(cupy=CUPY)
        bench.wait()
        for cell, (name, ours, *theirs) in cells.items():
            bench.cell(
                cell,
                f"culvert.{ours}",
                first_call=f"first_call/{name}" if first else "",
                **dict(zip(("torch", "cupy"), theirs, strict=False)),
            )
