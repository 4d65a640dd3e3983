"""Draws the chart and rewrites the tables of a page, from the benchmarks' CSV."""

import argparse
import sys
from pathlib import Path

from . import chart, results, tables


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev report", description=__doc__)
    parser.add_argument("csv", type=Path, nargs="+", help="a cell's last row counts")
    parser.add_argument("--page", type=Path, required=True, help="its chart is the .svg beside it")
    arguments = parser.parse_args()
    page: Path = arguments.page
    try:
        rows = results.read(arguments.csv)
        text = tables.rewrite(page.read_text(encoding="utf-8"), rows)
        chart.draw(results.families(rows.values()), page.with_suffix(".svg"))
        page.write_text(text, encoding="utf-8")
    except (results.ReportError, OSError, UnicodeError) as error:
        sys.exit(f"report: {error}")


main()
