"""Each layer in the table of docs/architecture.md uses only those below it."""

import os
import re
from pathlib import Path

from pages import ROOT
from rig import run

BUILD = Path(os.environ["CULVERT_PREFIX"])
TABLE = re.search(r"^\| layer .*?\n\n", (ROOT / "docs/architecture.md").read_text(), re.M | re.S)
ROWS = [row.split("|")[2] for row in TABLE[0].strip().splitlines()[2:]]
HEIGHTS = {path: -index for index, row in enumerate(ROWS) for path in re.findall("`(.+?)`", row)}
# Folders that share a row are independent of each other, except these.
TOGETHER = {"src/algorithms/", "kernels/"}
# The base declares these tables, and the generator fills them in.
TABLES = {"culi_libraries", "culi_statuses", "culi_status_count"}


def layer_of(path):
    """The longest path in the table that this one begins with."""
    name = str(path.relative_to(ROOT))
    return max((each for each in HEIGHTS if name.startswith(each)), key=len)


def may_use(user, used):
    user, used = layer_of(user), layer_of(used)
    return user == used or HEIGHTS[user] > HEIGHTS[used] or {user, used} <= TOGETHER


def test_the_table_has_every_folder():
    folders = {f"src/{path.name}/" for path in (ROOT / "src").iterdir() if path.is_dir()}
    assert folders - HEIGHTS.keys() == {"src/cmake/"}


def test_includes_point_down():
    sources = [path for path in ROOT.glob("src/**/*.[ch]") if "bindings" not in path.parts]
    sources += [*ROOT.glob("generated/src/*.c"), *ROOT.glob("kernels/**/*.*h")]
    included = [
        (source, ROOT / folder / name)
        for source in sources
        for name in re.findall(r'^#include "(.+)"', source.read_text(), re.M)
        for folder in ("src", "kernels")
        if (ROOT / folder / name).exists()
    ]
    assert len(included) > 100
    assert [pair for pair in included if not may_use(*pair)] == []


def test_the_device_toolkit_stands_alone():
    for header in ROOT.glob("include/culvert/device/*.cuh"):
        for name in re.findall(r'^#include [<"](.+)[">]', header.read_text(), re.M):
            assert (header.parent / name.removeprefix("culvert/device/")).exists(), header


def test_symbols_point_down():
    """This also sees calls through the public headers."""
    objects = BUILD / "CMakeFiles/culvert_objects.dir"
    defined, used = {}, []
    for file in objects.rglob("*.c.o"):
        source = ROOT / file.relative_to(objects).with_suffix("")
        if not source.exists():
            continue
        for line in run("readelf", "--syms", "--wide", file).stdout.splitlines():
            if found := re.search(r"GLOBAL +\w+ +(\w+) (culi?_\w+)$", line):
                if found[1] == "UND":
                    used.append((source, found[2]))
                else:
                    defined[found[2]] = source
    assert len(used) > 1000
    upward = [
        f"{source.relative_to(ROOT)} uses {name}"
        for source, name in used
        if name in defined and name not in TABLES and not may_use(source, defined[name])
    ]
    assert not upward, "\n".join(upward)
