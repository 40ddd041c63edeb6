"""The figures of a study of pattern learning: means, curves, and networks beside their baselines."""

from __future__ import annotations

import math
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from innately.reports.page import COLOURS, figure
from innately.reports.rnn.layout import MOST_SERIES, Layout, add_legend
from innately.reports.rnn.names import factor_name, is_survey, level_name
from innately.rnn.comparisons import ORDERED_FACTORS
from innately.rnn.outcomes import Outcomes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Style = dict[str, Any]
MOST_TICKS, MOST_NAMED_ROWS, EXTREMES = 24, 36, 3
_MARKERS, _DASHES = "osD^vP<X", ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)))
_CHANCE: Style = {"color": "0.35", "linestyle": ":", "linewidth": 1.2}
_OTHERS: Style = {"color": "0.8", "linewidth": 0.6, "zorder": 1}
_MARKS: dict[str, tuple[str, Style]] = {
    "guess": ("chance: the commoner answer", {"marker": "+", "markersize": 7}),
    "ngram": ("best baseline", {"marker": "x", "markersize": 4.5}),
}
_MARK: Style = {"color": "0.35", "linestyle": "none", "markeredgewidth": 0.9, "zorder": 1.5}


def means_figure(
    outcomes: Outcomes, frame: pd.DataFrame, label: str, *, sooner: bool = False, empty: str = ""
) -> Figure:
    """Each cell's `mean` as a point, in a bar from `low` to `high`, by any `chance`, `guess` and `ngram`.

    The patterns of a survey are rows, best first. `sooner` says that the means are times.
    """
    layout, ranked = Layout.of(outcomes, across=True), is_survey(outcomes)
    assert layout.across is not None
    if ranked:
        levels = _ranking(frame, ascending=sooner)
        drawing, panels = layout.draw(frame, label, "", height=0.3 + 0.17 * min(len(levels), MOST_NAMED_ROWS))
    else:
        levels = layout.levels(layout.across)
        drawing, panels = layout.draw(frame, factor_name(layout.across), label)
    series = layout.levels(layout.series)[:MOST_SERIES]
    marks = [name for name in _MARKS if name in frame and frame[name].notna().any()]
    chance = frame["chance"].max() if "chance" in frame else np.nan
    for axes, rows in panels:
        _draw_points(axes, layout, rows, levels, series, marks)
        if np.isfinite(chance):
            (axes.axvline if ranked else axes.axhline)(chance, **_CHANCE)
        if ranked:
            _name_rows(axes, layout, levels)
        else:
            _name_ticks(axes, layout, levels, crowded=len(panels) > 1)
        shared = (rows if "condition" in layout.panels else frame)["mean"]
        if sooner and shared.max() > 8 * shared.min() > 0:
            _use_log_scale(axes, "x" if ranked else "y", shared)
        if rows["mean"].isna().all():
            axes.text(0.5, 0.5, empty, ha="center", color="0.4", transform=axes.transAxes)
    entries = _series_entries(layout, series, markers=True)
    entries += [(_MARKS[name][0], _MARK | _MARKS[name][1]) for name in marks]
    add_legend(drawing, entries + [("chance", _CHANCE)] * int(np.isfinite(chance)))
    return drawing


def curves_figure(outcomes: Outcomes, frame: pd.DataFrame, label: str, *, steps: bool = False) -> Figure:
    """Each cell's `mean` against `epoch`, in a band from `low` to `high`, up to the panel's last `end`.

    A dotted line shows its `guess`, if it has one. In a survey only the extremes get colours, and no bands.
    """
    layout = Layout.of(outcomes, across=False)
    drawing, panels = layout.draw(frame, "epoch", label)
    series, few = layout.levels(layout.series)[:MOST_SERIES], frame["epoch"].nunique() <= 6
    if survey := is_survey(outcomes):
        times = outcomes.result.runs[["pattern", "epochs"]].rename(columns={"epochs": "mean"})
        ranking = _ranking(times if outcomes.timed else frame, ascending=True)
        series = ranking[:EXTREMES] + ranking[EXTREMES:][-EXTREMES:]
    for axes, all_rows in panels:
        rows = all_rows[all_rows["epoch"] <= max(all_rows["end"].max(), 1)]
        step = "post" if steps and rows["epoch"].max() <= 30 else None
        drawstyle = "steps-post" if step else "default"
        for _, line in (
            rows[~rows["pattern"].isin(series)].groupby("pattern", observed=True) if survey else ()
        ):
            axes.plot(line["epoch"], line["mean"], drawstyle=drawstyle, **_OTHERS)
        for index, level in enumerate(series):
            line, style = _rows_of(layout, rows, level), _style(index, markers=few)
            axes.plot(line["epoch"], line["mean"], drawstyle=drawstyle, **style)
            band = {"color": style["color"], "alpha": 0.18, "linewidth": 0, "step": step}
            if not survey:
                axes.fill_between(line["epoch"], line["low"], line["high"], **band)
            if "guess" in line and line["guess"].notna().any():
                own = {"color": style["color"]} if rows["guess"].nunique() > 1 else {}
                axes.axhline(line["guess"].max(), **_CHANCE | own)
        axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    entries = _series_entries(layout, series, markers=few) + [("the other patterns", _OTHERS)] * survey
    add_legend(drawing, entries + [(_MARKS["guess"][0], _CHANCE)] * ("guess" in frame))
    return drawing


def models_figure(frame: pd.DataFrame, own: str = "networks") -> Figure:
    """A panel for each `measure`, and a row for each `model`: its `value`, `low`, `high` and `chance`."""
    models, panels = list(frame["model"].unique()), list(frame.groupby("measure", sort=False))
    size = (3.5 + 2.5 * len(panels), 0.9 + 0.28 * len(models))
    drawing, grid = figure(1, len(panels), size=size, squeeze=False, sharey=True)
    for axes, (measure, rows) in zip(grid.flat, panels, strict=True):
        places = rows["model"].map(models.index)
        colours = np.where(rows["model"] == own, COLOURS[0], "#555555")
        axes.hlines(places, rows["low"], rows["high"], color=colours, linewidth=1.2)
        axes.scatter(rows["value"], places, c=colours, s=24)
        axes.set(
            xlabel=measure, yticks=range(len(models)), yticklabels=models, ylim=(len(models) - 0.5, -0.5)
        )
        axes.grid(axis="y", color="0.92")
        axes.set_axisbelow(True)
        if rows["chance"].notna().any():
            axes.axvline(rows["chance"].max(), **_CHANCE)
    add_legend(drawing, [("chance", _CHANCE)] * int(frame["chance"].notna().any()))
    return drawing


def scores_figure(scores: pd.DataFrame, given: pd.DataFrame) -> Figure:
    """For each model, the test words' scores against their ratings or, without any, as histograms."""
    drawing, grid = figure(
        1, scores.shape[1], size=(2.5 + 3 * scores.shape[1], 3.4), squeeze=False, sharey=True
    )
    rated = given["rating"].notna().any()
    kinds = given["label"].map({1: "IN (grammatical)", 0: "OUT (ungrammatical)"}).fillna("unlabelled")
    groups = {name: kinds == name for name in sorted(kinds.unique())}
    for axes, (model, values) in zip(grid.flat, scores.items(), strict=True):
        finite = np.isfinite(values)
        if rated:
            dots = {"s": 24, "alpha": 0.7, "linewidths": 0, "rasterized": len(values) > 2000}
            for marker, (name, chosen) in zip(_MARKERS, groups.items(), strict=False):
                axes.scatter(values[chosen], given["rating"][chosen], marker=marker, label=name, **dots)
        else:
            samples = [values[chosen & finite] for chosen in groups.values()]
            axes.hist(samples, np.histogram_bin_edges(values[finite], "sturges"), label=list(groups))
            axes.yaxis.get_major_locator().set_params(integer=True)
        axes.set(title=model, xlabel="score (log-probability)")
    grid[0, 0].set_ylabel("mean human rating" if rated else "words")
    if len(groups) > 1:
        drawing.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return drawing


def _ranking(frame: pd.DataFrame, ascending: bool) -> list[Any]:
    means = frame.groupby("pattern", sort=False, observed=True)["mean"].mean()
    return list(means.sort_values(ascending=ascending, kind="stable").index)


def _rows_of(layout: Layout, rows: pd.DataFrame, level: Any) -> pd.DataFrame:
    return rows if layout.series is None else rows[rows[layout.series] == level]


def _series_entries(layout: Layout, series: list[Any], markers: bool) -> list[tuple[str, Style]]:
    if layout.series is None:
        return []
    name = layout.label if layout.series == "pattern" else level_name
    return [(name(layout.series, level), _style(index, markers)) for index, level in enumerate(series)]


def _style(index: int, markers: bool) -> Style:
    """Series differ in marker or dash as well as in colour, so that they survive being printed in grey."""
    colour, turn = COLOURS[index % len(COLOURS)], index // len(COLOURS)
    if markers:
        marker, fill = _MARKERS[index % len(_MARKERS)], "white" if turn else colour
        return {"color": colour, "marker": marker, "markersize": 4.5, "markerfacecolor": fill, "linewidth": 1}
    return {"color": colour, "linestyle": _DASHES[(index + turn) % len(_DASHES)], "linewidth": 1.4}


def _draw_points(
    axes: Any, layout: Layout, rows: pd.DataFrame, levels: list[Any], series: list[Any], marks: list[str]
) -> None:
    ranked, joined = is_survey(layout.outcomes), layout.across in ORDERED_FACTORS
    places = {level: place for place, level in enumerate(levels)}
    small = {"markersize": 2.5} if len(levels) > MOST_NAMED_ROWS else {}

    def plot(at: np.ndarray, values: pd.Series, style: Style) -> None:
        axes.plot(*((values, at) if ranked else (at, values)), **style | small)

    for index, level in enumerate(series):
        line, style = _rows_of(layout, rows, level), _style(index, markers=True)
        shift = (index - (len(series) - 1) / 2) / len(series) * (0.3 if joined else 0.65)
        at = np.array([places[level] for level in line[layout.across]]) + shift
        bars = {"color": style["color"], "linewidth": 0.6 if small else 1.2}
        (axes.hlines if ranked else axes.vlines)(at, line["low"], line["high"], **bars)
        plot(at, line["mean"], style | {"linestyle": "none"})
        if joined:  # `fan-in` has no place on the scale
            plot(at, line["mean"].where(line[layout.across] != "fan-in"), style | {"marker": ""})
        for name in marks:
            plot(at, line[name], _MARK | _MARKS[name][1])
    axes.grid(axis="y", color="0.92")
    axes.set_axisbelow(True)


def _name_rows(axes: Any, layout: Layout, patterns: list[Any]) -> None:
    step = math.ceil(len(patterns) / MOST_NAMED_ROWS)
    places = np.linspace(0, len(patterns) - 1, math.ceil(len(patterns) / step)).round().astype(int)
    axes.set_yticks(places, [layout.label("pattern", patterns[place]) for place in places], fontsize="small")
    axes.set_ylim(len(patterns) - 1 + step / 2, -step / 2)
    if step > 1 and axes.get_subplotspec().is_first_col():
        axes.set_ylabel(f"{len(patterns):,} patterns, best first; {len(places)} are named")


def _name_ticks(axes: Any, layout: Layout, levels: list[Any], crowded: bool) -> None:
    places = range(0, len(levels), math.ceil(len(levels) / MOST_TICKS))
    labels = [layout.label(layout.across, levels[place]) for place in places]
    if layout.across == "pattern":
        room = (44 if crowded else 72) // len(labels)
        labels = [_stacked(label, room) if room >= 7 else label for label in labels]
    widest = max(len(part) for label in labels for part in label.split("\n"))
    slanted = widest * len(labels) > (50 if crowded else 80)
    axes.set_xticks(places, labels, **({"rotation": 35, "ha": "right"} if slanted else {}))
    axes.set_xlim(-0.5, len(levels) - 0.5)
    axes.tick_params(axis="x", labelsize="small" if layout.across == "pattern" else "medium")


def _stacked(label: str, room: int) -> str:
    """A pattern's name above its expression."""
    return "\n".join(textwrap.fill(part, room + 1, break_long_words=False) for part in label.split(": ", 1))


def _use_log_scale(axes: Any, name: str, means: pd.Series) -> None:
    from matplotlib import ticker

    axes.set(**{f"{name}scale": "log", f"{name}lim": (means.min() / 1.5, means.max() * 1.5)})
    axis = getattr(axes, f"{name}axis")
    axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axis.set_minor_formatter(ticker.NullFormatter())
