"""The script that fills the tables of docs/performance.md."""

import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "bench"))

from report import results, tables  # noqa: E402

CSV = """\ufeffcell,ours_us,reference_us,ratio,reference\r
sort.small,9,1,0.111,"CUB"\r
a message, with, as many, commas as, a row\r
cell,ours_us,reference_us,ratio,reference\r
sort.small,2,5,2.500,"CUB, at its best"\r
sort.skewed,400,100,0.250,"CUB"\r
sort.level,1,1.01,1.010,"CUB"\r
sort.large,10,5,0.500,"floor"\r
alloc.churn.reserved_MiB,390,300,0.769,"a bound"\r
python/raw/launch.8,1,20,20.000,"<<<>>>"
"""

PAGE = """Before.
<!-- figures: cells -->
| job | ours | theirs | ratio | peer |
| --- | --- | --- | --- | --- |
| `python/raw/launch.8` |
| `sort.small` | 7 | 7 | 7 | old |
<!-- /figures -->
<!-- figures: families -->
<!-- /figures -->
<!-- figures: losses -->
<!-- /figures -->
After.
"""


def read(folder, text):
    (folder / "bench.csv").write_text(text, encoding="utf-8", newline="")
    return results.read([folder / "bench.csv"])


def test_the_tables_follow_the_rows(tmp_path):
    rows = read(tmp_path, CSV)
    page = tables.rewrite(PAGE, rows)
    assert page.startswith("Before.\n") and page.endswith("\nAfter.\n")
    assert "| job | ours |" in page
    assert "| `python/raw/launch.8` | 1 | 20 | 20 | `<<<>>>` |" in page
    assert "| `sort.small` | 2 | 5 | 2.50 | CUB, at its best |" in page
    assert "Of 4 cases with a peer, Culvert is faster in 2, within 3% in 1, and slower in 1" in page
    assert "| `sort` | 3 | 1 | 0.25 | 1.01 | 2.50 |" in page
    assert "| `python/raw` | 1 | 0 |" in page
    assert "| `sort`, against a floor | 1 |" in page
    losses = page.partition("figures: losses")[2]
    assert losses.count("| `") == 1 and "| `sort.skewed` | 400 | 100 | 0.25 | CUB |" in losses
    assert tables.rewrite(page, rows) == page


def test_a_cell_that_was_not_measured_is_named(tmp_path):
    with pytest.raises(results.ReportError, match=r"sort\.gone"):
        tables.rewrite(PAGE.replace("sort.small", "sort.gone"), read(tmp_path, CSV))


@pytest.mark.parametrize("time", ["0", "nan", "fast"])
def test_a_bad_time_is_refused_with_its_line(tmp_path, time):
    with pytest.raises(results.ReportError, match=r"bench\.csv:2"):
        read(tmp_path, f"\nsort.small,{time},1,1,CUB\n")
