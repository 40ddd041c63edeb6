"""The figures of the report of chains."""

from __future__ import annotations

import math
import textwrap
from typing import TYPE_CHECKING, Any

import pandas as pd

from innately.reports.experiment.figures import CHANCE, CONTROL, LEARNER
from innately.reports.page import COLOURS, figure
from innately.reports.rnn.layout import add_legend

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PANELS, MOST_BANDS, MOST_ROWS, MOST_MODELS = 9, 4, 30, 3
AT_CHANCE: dict[str, Any] = {"color": "#777777", "marker": "|", "markersize": 9, "linestyle": "none"}
SHUFFLED: dict[str, Any] = {"linestyle": ":", "linewidth": 1}


def is_whole(rows: pd.DataFrame, panel: str, series: str) -> bool:
    """Whether `curves` draws them all."""
    return rows[panel].nunique() <= MOST_PANELS and rows[series].nunique() <= len(COLOURS)


def has_bands(rows: pd.DataFrame, series: str) -> bool:
    """More intervals than a few would hide the lines."""
    return rows[series].nunique() <= MOST_BANDS


def survivors(last: pd.DataFrame) -> Figure:
    """The last generation: a panel for each `model`, and a row for each `label`, in the first's order."""
    panels = list(last.groupby("model", sort=False))[:MOST_MODELS]
    labels = list(panels[0][1].sort_values("present", ascending=False, kind="stable")["label"][:MOST_ROWS])
    size = 4 + 1.5 * len(panels), 1 + 0.26 * len(labels)
    drawing, grid = figure(1, len(panels), size=size, squeeze=False, sharey=True)
    marks = {"present": ("survives", LEARNER), "present_chance": ("chance", AT_CHANCE)}
    if last["present_shuffled"].notna().any():
        marks["present_shuffled"] = "with segments shuffled", CONTROL | {"markersize": 7, "zorder": 1.5}
    for axes, (model, own) in zip(grid.flat, panels, strict=True):
        own, places = own.set_index("label").reindex(labels), range(len(labels))
        axes.hlines(places, own["present_low"], own["present_high"], LEARNER["color"], linewidth=1.2)
        for column, (_, style) in marks.items():
            axes.plot(own[column], places, **style)
        axes.set(xlim=(-0.04, 1.04), xlabel="share of chains", ylim=(len(labels) - 0.5, -0.5))
        axes.set_title(textwrap.fill(str(model)[:100], 30), fontsize="medium")
        axes.set_yticks(places, [label[:40] for label in labels])
        axes.grid(axis="y", color="0.92")
        axes.set_axisbelow(True)
    add_legend(drawing, list(marks.values()))
    return drawing


def curves(rows: pd.DataFrame, measure: str, panel: str, series: str, title: str) -> Figure:
    """A measure of `survival` over the generations, with its interval, chance, and any shuffled control."""
    panels = list(rows.groupby(panel, sort=False))[:MOST_PANELS]
    colours = dict(zip(rows[series].unique(), COLOURS, strict=False))
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    lines = math.ceil(len(panels) / columns)
    size = 8.5 if columns > 1 else 6.5, 0.6 + 2.4 * lines
    drawing, grid = figure(lines, columns, size=size, squeeze=False, sharey=True)
    for axes in grid.flat[len(panels) :]:
        axes.set_visible(False)
    for axes, (name, own) in zip(grid.flat, panels, strict=False):
        for level, colour in colours.items():
            line = own[own[series] == level].set_index("generation")
            low, high = line[f"{measure}_low"], line[f"{measure}_high"]
            if has_bands(rows, series):
                axes.fill_between(line.index, low, high, color=colour, alpha=0.2, linewidth=0)
            axes.plot(line[measure], color=colour, linewidth=1.4)
            axes.plot(line[f"{measure}_shuffled"], color=colour, **SHUFFLED)
        for chance in own.loc[own[series].isin(colours), f"{measure}_chance"].round(3).unique():
            axes.axhline(chance, **CHANCE, zorder=0)
        axes.set(xlabel="generation", ylim=(-0.02, 1.02))
        axes.set_title(textwrap.fill(str(name)[:100], 100 // columns), fontsize="medium")
        axes.locator_params("x", integer=True, nbins=6)
    for axes in grid[:, 0]:
        axes.set_ylabel(title)
    entries = [(level[:40], {"color": colour}) for level, colour in colours.items()]
    if rows[f"{measure}_shuffled"].notna().any():
        entries.append(("shuffled", SHUFFLED | {"color": "#333333"}))
    add_legend(drawing, [*entries, ("chance", CHANCE)])
    return drawing
