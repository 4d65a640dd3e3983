"""One dot for each case, in a line for each feature."""

import random
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.lines import Line2D

from .results import LEVEL, Family, Row

# These hold up on a white page and on a black one, and for readers who confuse red with green.
INK = "#767d86"
FASTER = "#2a84d8"
SLOWER = "#dd6b14"

TICKS = {1 / 16: "1/16", 1 / 4: "1/4", 1: "1", 4: "4", 16: "16", 64: "64"}
LEAST, MOST = 1 / 20, 80

STYLE = {
    "font.size": 9,
    "svg.hashsalt": "culvert",
    "text.parse_math": False,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
}


def look(row: Row) -> tuple[str, str]:
    """The case's colour and marker. A triangle stands for a ratio that is off the scale."""
    colour = SLOWER if row.slower else FASTER if row.faster else INK
    return colour, "<" if row.ratio < LEAST else ">" if row.ratio > MOST else "o"


def draw(families: list[Family], path: Path) -> None:
    plt.switch_backend("svg")
    plt.rcParams.update(STYLE)
    shown = [family for family in families if not family.against_floor]
    figure, axes = plt.subplots(figsize=(8.5, 1.4 + 0.2 * len(shown)), layout="constrained")

    spread = random.Random(0)
    dots: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for level, family in enumerate(shown):
        for row in family.rows:
            place = min(max(row.ratio, LEAST), MOST), level + spread.uniform(-0.22, 0.22)
            dots.setdefault(look(row), []).append(place)
    for (colour, marker), places in dots.items():
        axes.plot(*zip(*places, strict=True), marker, color=colour, ms=4, mew=0, alpha=0.8)
    medians = [min(max(family.median, LEAST), MOST) for family in shown]
    axes.plot(medians, range(len(shown)), "|", color=INK, ms=12, mew=1.6)

    axes.axvline(1, color=INK, lw=1, zorder=1)
    axes.set(xscale="log", xlim=(LEAST / 1.1, MOST * 1.1), ylim=(len(shown) - 0.4, -0.6))
    axes.set_xlabel("the peer's time over Culvert's; a triangle is off the scale")
    axes.set_xticks(list(TICKS), list(TICKS.values()))
    axes.set_yticks(range(len(shown)), [f"{each.name} ({len(each.rows)})" for each in shown])
    axes.minorticks_off()
    axes.tick_params(length=0, labeltop=True)
    axes.grid(color=INK, alpha=0.2, lw=0.6)
    keys = [(SLOWER, "o", "Culvert is slower"), (INK, "o", f"within {LEVEL - 1:.0%}")]
    keys += [(FASTER, "o", "Culvert is faster"), (INK, "|", "median")]
    handles = [Line2D([], [], color=c, marker=m, ls="", mew=1.6, label=text) for c, m, text in keys]
    figure.legend(handles=handles, loc="outside upper center", ncols=len(keys), frameon=False)
    figure.savefig(path, transparent=True, metadata={"Date": None, "Creator": None})
