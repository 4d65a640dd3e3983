import random

import pytest

from culvert_generator.merge import merge, snapshot_at, snapshots_of
from culvert_generator.model import TABLES


def _snapshot(**constants):
    entries = {name: {"value": value} for name, value in constants.items() if value}
    return {table: {} for table in TABLES} | {"constants": entries}


@pytest.mark.parametrize("seed", range(5))
def test_merging_loses_nothing_in_any_order(seed):
    rng = random.Random(seed)
    for _ in range(50):
        releases = rng.sample(["9.2", "12.0", "12.2", "12.10", "13.0", "13.1"], rng.randint(1, 6))
        snapshots = {r: _snapshot(**{name: rng.randrange(3) for name in "abc"}) for r in releases}
        history = merge({})
        for release in rng.sample(releases, len(releases)):
            history = merge({**snapshots_of(history), release: snapshots[release]})
        assert snapshots_of(history) == snapshots
        assert history == merge(snapshots)


def test_an_entry_stands_once_for_each_run_of_releases():
    values = {"12.0": 1, "12.2": 1, "12.10": None, "13.0": 1}
    history = merge({release: _snapshot(a=value) for release, value in values.items()})
    assert history["tables"]["constants"]["a"] == [
        {"since": "12.0", "until": "12.10", "value": 1},
        {"since": "13.0", "value": 1},
    ]
    assert snapshot_at(history, "12.3") == _snapshot(a=1)
