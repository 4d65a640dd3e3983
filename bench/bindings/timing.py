"""Times statements in turns, and prints rows of the CSV that the C benchmarks do."""

import importlib
import statistics
import sys
import time
import timeit
from collections.abc import Callable, Sequence
from fnmatch import fnmatch
from typing import Any

PEERS = {"bindings": "cuda.bindings", "core": "cuda.core", "cupy": "CuPy", "torch": "PyTorch"}
TURNS = 9
TURN_SECONDS = 0.0005
# Few enough that queued work never fills the driver's queue.
MOST_CALLS = 500


def note(text: str) -> None:
    print(text, file=sys.stderr)


class Bench:
    """Statements are text, so that a loop adds no call of its own. They share `names`."""

    def __init__(self, filters: Sequence[str], wait: Callable[[], object]):
        self.filters, self.wait = filters, wait
        self.names: dict[str, Any] = {}
        self.peers: set[str] = set()
        self.failed = False

    def run(self, source: str) -> None:
        exec(source, self.names)

    def add_peer(self, peer: str, module: str, source: str) -> None:
        """Runs `source` if the peer's module is installed."""
        try:
            importlib.import_module(module)
        except ImportError as error:
            note(f"{PEERS[peer]} is left out: {error}")
        else:
            self.peers.add(peer)
            self.run(source)

    def run_for(self, **sources: str) -> None:
        for peer in self.peers & sources.keys():
            self.run(sources[peer])

    def wanted(self, cell: str) -> bool:
        return any(fnmatch(f"python/{cell}", f"*{one}*") for one in self.filters or [""])

    def report(self, cell: str, ours: float, theirs: dict[str, float]) -> None:
        """Holds our seconds against the fastest peer's."""
        peer = min(theirs, key=theirs.__getitem__)
        times = f"{ours * 1e6:.3f},{theirs[peer] * 1e6:.3f},{theirs[peer] / ours:.2f}"
        print(f"python/{cell},{times},{PEERS[peer]}", flush=True)

    def _turn(self, timer: timeit.Timer, calls: int) -> float:
        start = time.perf_counter()
        timer.timeit(calls)
        self.wait()
        return (time.perf_counter() - start) / calls

    def _first_call(self, peer: str, statement: str) -> float:
        start = time.perf_counter()
        self.run(f"_result = {statement}")
        self.wait()
        seconds, result = time.perf_counter() - start, self.names.pop("_result")
        # cuda.bindings raises nothing. It is given its best case, in which nobody looks.
        if peer == "bindings" and isinstance(result, tuple) and result[0] != 0:
            raise RuntimeError(repr(result[0]))
        return seconds

    def cell(self, cell: str, ours: str, *, first_call: str = "", **theirs: str) -> None:
        """The median over batches of calls that each end with a wait for the GPU. `first_call`
        names a further row, for the calls that warm each side up."""
        sides = {peer: text for peer, text in theirs.items() if text and peer in self.peers}
        if not sides or not (self.wanted(cell) or (first_call and self.wanted(first_call))):
            return
        timers, firsts = {}, {}
        for side, statement in {"": ours, **sides}.items():
            try:
                firsts[side] = self._first_call(side, statement)
                timers[side] = timeit.Timer(statement, globals=self.names)
            except Exception as error:
                note(f"{cell}: {statement}: {error!r}")
                self.failed = True
        if "" not in timers or len(timers) == 1:
            return
        calls = dict.fromkeys(timers, 1)
        times: dict[str, list[float]] = {side: [] for side in timers}
        for turn in range(-2, TURNS):
            for side, timer in timers.items():
                seconds = self._turn(timer, calls[side])
                if turn < 0:
                    calls[side] = max(1, min(MOST_CALLS, round(TURN_SECONDS / seconds)))
                else:
                    times[side].append(seconds)
        medians = {side: statistics.median(turns) for side, turns in times.items()}
        self.report(cell, medians.pop(""), medians)
        if first_call:
            self.report(first_call, firsts.pop(""), firsts)
