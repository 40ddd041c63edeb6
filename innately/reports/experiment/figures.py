"""The figures of an experiment's report."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from innately.reports.page import COLOURS, figure
from innately.reports.rnn.layout import add_legend
from innately.rnn.experiment.analysis import PEOPLE
from innately.rnn.experiment.cells import Cells
from innately.rnn.experiment.result import UNTRAINED

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PANELS, MOST_LEVELS = 6, 40
MARKERS = "osD^vP*X"
CHANCE: dict[str, Any] = {"color": "#777777", "linestyle": "--", "linewidth": 0.8}
LEARNER: dict[str, Any] = {"color": COLOURS[0], "marker": "o", "markersize": 5, "linestyle": "none"}
CONTROL = LEARNER | {"color": "#555555", "marker": "s", "markersize": 4, "markerfacecolor": "white"}
HOLLOW: dict[str, Any] = {"linestyle": "none", "markerfacecolor": "none", "alpha": 0.55, "markersize": 4}


class Panels:
    """Which of the cells' columns gets the colours, which runs along the axis, and which get panels."""

    def __init__(self, cells: Cells) -> None:
        self.frame = frame = cells.frame[cells.shown]
        free = [name for name in cells.by if frame[name].nunique() > 1]
        colourable = [name for name in free if frame[name].nunique() <= len(COLOURS)]
        within = [name for name in colourable if name not in cells.between] or colourable
        self.series = within[-1] if within and len(free) > 1 else None
        free = [name for name in free if name != self.series]
        self.across = free.pop() if free else None
        self.order = {name: names for name, (_, names) in cells.levels.items()}
        panels = frame.groupby(free, sort=False) if free else [((), frame)]
        self.panels = [
            (", ".join(f"{name} {level}" for name, level in zip(free, key, strict=True)), rows)
            for key, rows in panels
        ]
        self.label = "probability of yes" if cells.trials.choice.max() < 0 else "probability"
        if cells.sides:
            self.label = f"probability of “{frame[cells.sides].iloc[0]}”"

    def levels(self, rows: pd.DataFrame, column: str | None) -> list[str]:
        if column is None:
            return [""]
        held = set(rows[column])
        return [level for level in self.order[column] if level in held][:MOST_LEVELS]

    @property
    def is_whole(self) -> bool:
        """Whether every cell is drawn."""
        longest = max(rows[self.across].nunique() for _, rows in self.panels) if self.across else 1
        return len(self.panels) <= MOST_PANELS and longest <= MOST_LEVELS


def means_figure(layout: Panels, means: pd.DataFrame, models: Sequence[str]) -> Figure:
    """A row of panels for each model, with chance, and with the untrained learner where there is one."""
    panels, series = layout.panels[:MOST_PANELS], layout.levels(layout.frame, layout.series)
    widths = [len(layout.levels(rows, layout.across)) + 0.8 for _, rows in panels]
    size = min(9, max(5.5, 1.2 + 0.65 * sum(widths))), 0.7 + 2.0 * len(models)
    drawing, grid = figure(len(models), len(panels), size=size, squeeze=False, width_ratios=widths)
    rated = not means["probability"].dropna().between(0, 1).all()
    for model, row in zip(models, grid, strict=True):
        is_rating = rated and model == PEOPLE
        for axes, (title, cells) in zip(row, panels, strict=True):
            own, before = (_in(cells, means[means["model"] == name]) for name in (model, model + UNTRAINED))
            _panel(axes, layout, series, own, before, chance=not is_rating)
            if is_rating:
                axes.sharey(row[0])
            else:
                axes.set_ylim(-0.02, 1.02)
            axes.tick_params(labelleft=axes is row[0])
            axes.set_title(textwrap.fill(title, 30) * (model == models[0]), fontsize="medium")
            axes.set_xlabel((layout.across or "") * (model == models[-1]))
        row[0].set_ylabel(
            f"{textwrap.fill(model, 24)}\n{'mean answer' if is_rating else textwrap.fill(layout.label, 22)}"
        )
    entries = [
        (level[:40], _style(n) | {"linestyle": "none"}) for n, level in enumerate(series) if layout.series
    ]
    if means["model"].isin([model + UNTRAINED for model in models]).any():
        entries.append(("untrained", HOLLOW | {"marker": "o", "color": "#333333"}))
    add_legend(drawing, [*entries, ("chance", CHANCE)])
    return drawing


def _in(cells: pd.DataFrame, means: pd.DataFrame) -> pd.DataFrame:
    return cells.merge(means, how="left", on=list(cells)) if len(cells.columns) else means


def _style(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number], "marker": MARKERS[number], "markersize": 4.5}


def _panel(
    axes: Any, layout: Panels, series: list[str], own: pd.DataFrame, before: pd.DataFrame, chance: bool
) -> None:
    levels, present = layout.levels(own, layout.across), layout.levels(own, layout.series)
    ordered = len(levels) > 2 and all(level.isdecimal() for level in levels) and layout.series is not None
    for place, level in enumerate(present):
        shift, style = 0.5 * (place + 0.5) / len(present) - 0.25, _style(series.index(level))
        for frame in (own, before):
            rows = frame[frame[layout.series] == level] if layout.series else frame
            rows = rows[rows[layout.across].isin(levels)] if layout.across else rows
            x = shift + (
                rows[layout.across].map(levels.index).to_numpy(float)
                if layout.across
                else np.zeros(len(rows))
            )
            mean, low, high = (rows[f"probability{end}"].to_numpy(float) for end in ("", "_low", "_high"))
            if frame is before:
                axes.plot(x, mean, **style | HOLLOW)
                continue
            axes.errorbar(
                x, mean, [mean - low, high - mean], linewidth=1, linestyle="-" if ordered else "none", **style
            )
            if chance and own["chance"].nunique() > 1:
                axes.hlines(rows["chance"], x - 0.3, x + 0.3, **CHANCE)
    if chance and own["chance"].nunique() == 1:
        axes.axhline(own["chance"].max(), **CHANCE, zorder=0)
    crowded = len(levels) > 8
    labels = [level[:20] if crowded else textwrap.fill(level[:60], 12) for level in levels]
    axes.set_xticks(range(len(levels)), labels, rotation=90 * crowded)
    axes.set_xlim(-0.6, len(levels) - 0.4)


def fit_figure(fit: pd.DataFrame, learners: Sequence[str], label: str) -> Figure:
    """Each model's r, under any ceiling, and beside it the closest learner's lead. That learner is first."""
    names = [textwrap.fill(name, 32, max_lines=2, placeholder="…") for name in fit["model"]]
    height = 0.34 if any("\n" in name for name in names) else 0.24
    drawing, panels = figure(
        1, 2, size=(7, 0.8 + height * len(fit)), sharey=True, gridspec_kw={"wspace": 0.06}
    )
    places, is_learner = np.arange(len(fit)), fit["model"].isin(learners).to_numpy()
    for axes, name in zip(panels, ("r", "lead"), strict=True):
        for chosen, style in ((is_learner, LEARNER), (~is_learner, CONTROL)):
            rows = fit[chosen]
            axes.hlines(places[chosen], rows[f"{name}_low"], rows[f"{name}_high"], style["color"], lw=1.2)
            axes.plot(rows[name], places[chosen], **style)
        axes.axvline(0, **CHANCE, zorder=0)
        axes.grid(axis="y", color="0.92")
        axes.set_axisbelow(True)
        axes.locator_params("x", nbins=5)
    entries = [("learner", LEARNER), ("control", CONTROL)]
    if "ceiling" in fit and np.isfinite(ceiling := fit["ceiling"].iloc[0]):
        entries.append(("ceiling", {"color": COLOURS[1], "linewidth": 1}))
        panels[0].axvline(ceiling, **entries[-1][1])
    add_legend(drawing, entries)
    panels[0].set_yticks(places, names)
    panels[0].set(xlabel=label, ylim=(len(fit) - 0.5, -0.5))
    panels[1].set_xlabel("closest learner's lead, in r")
    panels[1].tick_params(left=False)
    return drawing
