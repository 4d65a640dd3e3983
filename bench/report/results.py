"""The benchmarks' CSV, and its rows grouped by feature."""

import csv
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

HEADER = ["cell", "ours_us", "reference_us", "ratio", "reference"]

# Ratios within this factor of 1 count as level: a rerun moves them by as much.
LEVEL = 1.03


class ReportError(Exception):
    """Input that cannot be used."""


@dataclass(frozen=True)
class Row:
    cell: str
    ours: float
    theirs: float
    reference: str

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    @property
    def against_floor(self) -> bool:
        return "floor" in self.reference

    @property
    def slower(self) -> bool:
        return self.ratio < 1 / LEVEL

    @property
    def faster(self) -> bool:
        return self.ratio > LEVEL

    @property
    def family(self) -> str:
        # First calls stand apart, so that they hide no feature's worst case.
        if self.cell.endswith(".first_call"):
            return "first_call"
        return self.cell.rpartition("/")[0] or self.cell.partition(".")[0]


@dataclass(frozen=True)
class Family:
    name: str
    against_floor: bool
    # From the worst ratio to the best.
    rows: list[Row]

    @property
    def median(self) -> float:
        return statistics.median(row.ratio for row in self.rows)


def parse(fields: list[str]) -> Row:
    cell, ours, theirs, _, reference = fields
    row = Row(cell, float(ours), float(theirs), reference)
    if not (row.ours > 0 and row.theirs > 0):
        raise ValueError("a time is not above zero")
    return row


def read(paths: Iterable[Path]) -> dict[str, Row]:
    """A cell's last row counts. Lines that are no rows, such as a program's messages, do not."""
    rows: dict[str, Row] = {}
    for path in paths:
        for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
            fields = next(csv.reader([line]), [])
            if len(fields) == len(HEADER) and fields != HEADER and " " not in fields[0]:
                try:
                    rows[fields[0]] = parse(fields)
                except ValueError as error:
                    raise ReportError(f"{path}:{number}: {error}") from None
    if not rows:
        raise ReportError("there are no rows of " + ",".join(HEADER))
    return rows


def families(rows: Iterable[Row]) -> list[Family]:
    """The timed rows by feature, best median first, with those held against a floor at the end."""
    groups: defaultdict[tuple[str, bool], list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row.ratio, row.cell)):
        if not row.cell.endswith(".reserved_MiB"):
            groups[row.family, row.against_floor].append(row)
    found = [Family(name, floor, members) for (name, floor), members in groups.items()]
    return sorted(found, key=lambda family: (family.against_floor, -family.median, family.name))
