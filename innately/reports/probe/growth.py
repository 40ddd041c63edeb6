"""The figures of a rearing: each measure against age."""

from itertools import cycle
from typing import Any

import pandas as pd

from innately.evo.probes.claims import MARGIN
from innately.evo.probes.rear_result import RearResult
from innately.reports.page import COLOURS, Plot, figure

MOST_ROWS, MOST_TICKS = 8, 8
NEAR_CHANCE = 45
"""An ABX error above this, in percent, says that a contrast is hardly heard at all."""
MARKERS, LINE = "os^Dv", {"lw": 1.3, "ms": 3.5}


def development_plot(found: RearResult) -> Plot:
    named = found.contrasts[found.contrasts.named]
    tests = [
        (f"/{'/ and /'.join(str(contrast).split())}/ in {language}", rows)
        for (language, contrast), rows in named.groupby(["language", "contrast"], sort=False)
    ][:MOST_ROWS]
    tests += [
        (f"all contrasts of {name}", rows) for name, rows in found.errors.groupby("language", sort=False)
    ]
    rearings = found.errors.rearing.unique()
    styles: dict[str, dict[str, Any]] = {
        name: {"color": colour, "marker": marker, "ls": "--" if name in found.switches else "-"}
        for name, colour, marker in zip(rearings, cycle(COLOURS), cycle(MARKERS))
    }
    columns = 1 + (len(rearings) > 1)
    size = 6.6, 0.9 + 2.0 * len(tests) + 0.1 * len(rearings)
    drawing, panels = figure(len(tests), columns, size=size, squeeze=False)
    for (title, rows), (left, *right) in zip(tests, panels, strict=True):
        by_rearing = dict(list(rows.groupby("rearing", sort=False)))
        for rearing, own in by_rearing.items():
            left.plot(own.age, own.error, label=f"reared on {rearing}", **LINE, **styles[str(rearing)])
        others = [name for name in rearings if name != rows.language.iloc[0]]
        for place, name in enumerate(others):
            _intervals(right[0], by_rearing[name], "advantage", place, len(others), **styles[name])
        if rows.error.max() > NEAR_CHANCE:
            left.axhline(50, color="grey", lw=0.8, ls="--")
            left.annotate("chance", (0.02, 50), xycoords=left.get_yaxis_transform(), va="top", color="grey")
        left.set(ylabel="ABX error (%)")
        left.set_title(title, loc="left", fontweight="bold")
        for axes in right:
            axes.axhline(0, color=styles[rows.language.iloc[0]]["color"], lw=1)
            axes.set(ylabel="native advantage (points)")
        for axes in (left, *right):
            _age_axis(axes, found)
            for age in found.switches.values():
                axes.axvline(age, color="grey", lw=0.6, ls=":")
    for axes in panels[-1]:
        axes.set_xlabel("age (seconds of sound heard)")
    lines = panels[0, 0].get_lines()[: len(rearings)]
    drawing.legend(lines, [line.get_label() for line in lines], loc="outside upper left", ncols=2)
    caption = f"The ABX error on whole phones, as the mean of {found.lives} lives. Chance is 50."
    caption += " A dotted line marks a change of language." * bool(found.switches)
    right_hand = (
        " On the right is each rearing's error less that of the lives reared on the test language, with its "
        "95% interval. If it attunes, those lines rise above zero in every language."
    )
    return Plot(
        drawing, f"{caption}{right_hand * (columns > 1)} Each panel has its own scale.", "development"
    )


def interaction_plot(found: RearResult) -> Plot:
    pairs = found.interactions.groupby(["language", "other"], sort=False)
    drawing, axes = figure(size=(6.6, 3 + 0.1 * len(pairs)))
    for place, ((first, second), rows) in enumerate(pairs):
        style = {"color": COLOURS[place % len(COLOURS)], "marker": MARKERS[place % len(MARKERS)]}
        _intervals(axes, rows, "interaction", place, len(pairs), label=f"pair: {first} and {second}", **style)
    axes.axhline(0, color="grey", lw=0.8)
    axes.axhline(MARGIN, color="grey", lw=0.8, ls="--")
    axes.set(xlabel="age (seconds of sound heard)", ylabel="interaction (points of ABX error)")
    _age_axis(axes, found)
    drawing.legend(loc="outside lower center", ncols=2)
    caption = (
        "The interaction at each age, with its 95% interval. To attune, it must end above the dashed line."
    )
    return Plot(drawing, caption, "interaction")


def _intervals(axes: Any, rows: pd.DataFrame, name: str, place: int, count: int, **style: Any) -> None:
    """One of `count` lines, with a bar at each age. They stand a little apart, so that all bars show."""
    ages = rows.age * 1.6 ** ((place - (count - 1) / 2) / max(count, 4))
    axes.plot(ages, rows[name], **LINE, **style)
    axes.vlines(ages, rows[f"{name}_low"], rows[f"{name}_high"], color=style["color"], lw=0.8)


def _age_axis(axes: Any, found: RearResult) -> None:
    """Logarithmic after the first snapshot, so that birth has a place."""
    ages = sorted(set(found.errors.age))
    axes.set_xscale("symlog", linthresh=ages[1], linscale=0.45)
    axes.set_xlim(-0.2 * ages[1], 1.35 * ages[-1])
    shown = ages[:: -(-len(ages) // MOST_TICKS)]
    axes.set_xticks(shown, [f"{age:g}" for age in shown])
    axes.set_xticks([], minor=True)
