"""Importing, in a new process. PyTorch and CuPy take many times as long as either side here."""

import statistics
import subprocess
import sys

from timing import Bench

SOURCE = "import time; t = time.perf_counter(); import {}; print(time.perf_counter() - t)"


def seconds(module: str) -> float:
    runs = [subprocess.check_output([sys.executable, "-c", SOURCE.format(module)]) for _ in "abc"]
    return statistics.median(map(float, runs))


def measure(bench: Bench) -> None:
    modules = [one for one in ("culvert", "culvert.raw.cuda") if bench.wanted(f"import/{one}")]
    if modules and "bindings" in bench.peers:
        theirs = seconds("cuda.bindings.driver")
        for module in modules:
            bench.report(f"import/{module}", seconds(module), {"bindings": theirs})
