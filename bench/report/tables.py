"""Rewrites what stands between `<!-- figures: KIND -->` and `<!-- /figures -->` in a page.

The kinds:
  cells     a table whose first column names cells; its heading stays, and its rows are refilled
  families  a summary of each feature
  losses    the cases that are furthest behind a peer
"""

import re
from collections.abc import Iterable

from .results import LEVEL, ReportError, Row, families

BLOCK = re.compile(r"(<!-- figures: (\w+) -->\n)(.*?)(<!-- /figures -->)", re.DOTALL)

MOST_LOSSES = 30
MOST_LOSSES_OF_A_FAMILY = 2


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 99.95 else f"{value:.3g}"


def ratio(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"


def line(*columns: object) -> str:
    return "| " + " | ".join(str(column).replace("|", r"\|") for column in columns) + " |"


def cell_lines(rows: Iterable[Row]) -> list[str]:
    return [
        line(
            f"`{row.cell}`",
            number(row.ours),
            number(row.theirs),
            ratio(row.ratio),
            f"`{row.reference}`" if "<" in row.reference else row.reference,
        )
        for row in rows
    ]


def cells(rows: dict[str, Row], old: list[str]) -> list[str]:
    names = [text.strip("| ").partition("|")[0].strip("` ") for text in old[2:]]
    if missing := [name for name in names if name not in rows]:
        raise ReportError("the page shows cells that were not measured: " + ", ".join(missing))
    return old[:2] + cell_lines(rows[name] for name in names)


def summary(rows: dict[str, Row], old: list[str]) -> list[str]:
    found = families(rows.values())
    peered = [row for family in found if not family.against_floor for row in family.rows]
    faster = sum(row.faster for row in peered)
    slower = sum(row.slower for row in peered)
    return [
        f"Of {len(peered)} cases with a peer, Culvert is faster in {faster}, within "
        f"{LEVEL - 1:.0%} in {len(peered) - faster - slower}, and slower in {slower}.",
        "",
        line("feature", "cases", "slower", "worst", "median", "best"),
        line("---", *["---:"] * 5),
        *(
            line(
                f"`{family.name}`" + ", against a floor" * family.against_floor,
                len(family.rows),
                "" if family.against_floor else sum(row.slower for row in family.rows),
                *map(ratio, (family.rows[0].ratio, family.median, family.rows[-1].ratio)),
            )
            for family in found
        ),
    ]


def losses(rows: dict[str, Row], old: list[str]) -> list[str]:
    worst = [
        row
        for family in families(rows.values())
        for row in family.rows[:MOST_LOSSES_OF_A_FAMILY]
        if row.slower and not row.against_floor
    ]
    worst = sorted(worst, key=lambda row: row.ratio)[:MOST_LOSSES]
    return [
        f"These are the {len(worst)} worst, at most {MOST_LOSSES_OF_A_FAMILY} of each feature.",
        "",
        line("cell", "Culvert, µs", "peer, µs", "ratio", "peer"),
        line("---", "---:", "---:", "---:", "---"),
        *cell_lines(worst),
    ]


KINDS = {"cells": cells, "families": summary, "losses": losses}


def rewrite(page: str, rows: dict[str, Row]) -> str:
    def fill(block: re.Match[str]) -> str:
        start, kind, old, end = block.groups()
        if kind not in KINDS or "<!-- figures" in old:
            raise ReportError(f"{start.strip()} needs an end, and one of {', '.join(KINDS)}")
        return "\n".join([start, *KINDS[kind](rows, old.strip().splitlines()), "", end])

    return BLOCK.sub(fill, page)
