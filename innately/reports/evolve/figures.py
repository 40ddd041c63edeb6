"""The figures of an evolution's outcome and history. A function gives none if it has nothing to show."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from innately.evo.result import BEST, OWN_INPUT, PLAIN, EvolveResult
from innately.reports.evolve.finding import WHERE
from innately.reports.page import COLOURS, Plot, figure

WIDTH = 5.6  # inches: the text stays legible on a phone
WINDOWS = 30
MOST_POINTS, MOST_ROWS, MOST_FINALISTS = len(COLOURS), 24, 60
FLAT = 0.25  # of its greatest value: a curve that moves less has nothing to show
GREY = "#8a9099"


def abx_plot(result: EvolveResult) -> list[Plot]:
    codes = named_codes(result)
    names, errors = codes.code, codes[result.measure]
    if errors.isna().all():
        return []
    groups = list(_points(result, result.runs, MOST_ROWS)) if len(result.runs) > 1 else []
    labels = [
        *names.str.replace(" (", "\n("),
        *(label.replace(", ", ",\n") or "each replicate" for label, _ in groups),
    ]
    lines = max(len(result.config.sweep), 1.6)
    drawing, axes = figure(size=(WIDTH, 0.7 + 0.19 * lines * len(labels)))
    bars = axes.barh(range(len(names)), errors, 0.65, color=np.where(names == BEST, COLOURS[0], GREY))
    axes.bar_label(bars, fmt="%.1f", padding=-26, color="white", fontweight="bold")
    for bar, label in zip(bars, axes.texts, strict=True):
        if bar.get_width() < 8:  # too short to hold its number
            label.set(position=(3, 0), color="black")
    for place, (_, runs) in enumerate(groups, len(names)):
        axes.plot(runs[result.measure], np.full(len(runs), place), "o", color=COLOURS[0], alpha=0.5)
        axes.axhline(place, color="#e4e4e4", lw=0.8, zorder=0)
    axes.axvline(50, color="black", lw=0.8, ls="--")
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel=f"ABX error {WHERE[result.measure]} (%)", xlim=(0, None), ylim=(len(labels) - 0.5, -0.5))
    dots = " A dot is one evolution's best genome." * bool(groups) + _first_points(result, MOST_ROWS)
    return [Plot(drawing, f"Lower is better, and the dashed line is chance.{dots}", "abx")]


def validation_plot(result: EvolveResult) -> list[Plot]:
    if (scores := result.validation) is None or scores.empty or (len(scores) == 1 and not result.so_far):
        return []
    drawing, axes = figure(size=(WIDTH, 2.9))
    axes.plot(scores.generation, scores.validation_error, "o-", ms=3, lw=1.2, label=BEST)
    axes.axhline(scores.input_error.iloc[0], color=GREY, ls="--", label="own input")
    axes.set(ylabel="validation error (%)")
    _along_generations(axes, result)
    drawing.legend(loc="outside upper left", ncols=2)
    of_all = " of all the evolutions" if len(result.runs) > 1 else ""
    caption = (
        f"ABX error on whole phones of the best genome{of_all} at each archived generation, for "
        f"{len(result.validation_speakers)} speakers whom selection never hears. Lower is better."
    )
    return [Plot(drawing, caption, "validation")]


def history_plot(result: EvolveResult) -> Plot:
    drawing, axes = figure(size=(WIDTH, 2.9))
    if result.config.sweep:
        what, key = "Mean fitness", _by_point(drawing, axes, result, "mean")
    else:
        _curve(axes, smoothed(result, "best"), COLOURS[0], "the fittest genome")
        _curve(axes, smoothed(result, "mean"), COLOURS[1], "the population's mean")
        drawing.legend(loc="outside upper left", ncols=2)
        what, key = "Fitness", _bands(result)
    axes.set(ylabel="fitness")
    _along_generations(axes, result)
    return Plot(
        drawing, f"{what} on training speech, as selection saw it.{_smoothing(result)}{key}", "history"
    )


def diversity_plot(result: EvolveResult) -> list[Plot]:
    """Where every gene mutates in every child, the share that differ never changes."""
    later = smoothed(result, "diversity").median(axis=1).iloc[1:]
    if not later.max() - later.min() > FLAT * later.max():
        return []
    drawing, axes = figure(size=(WIDTH, 2.3))
    key = _by_point(drawing, axes, result, "diversity")
    axes.set(ylabel="diversity", ylim=(0, None))
    _along_generations(axes, result)
    caption = (
        "The share of genes in which a genome differs from the fittest. Near zero, the population has "
        "converged, and only mutation brings anything new."
    )
    return [Plot(drawing, caption + key, "diversity")]


def finalists_plot(result: EvolveResult) -> list[Plot]:
    ranked = ranked_finalists(result)
    shown = ranked[np.isfinite(ranked.rescored)].head(MOST_FINALISTS)
    if len(shown) < 2:
        return []
    drawing, axes = figure(size=(WIDTH, 2.5))
    places = np.arange(len(shown)) + 1
    for part, colour in ((slice(1), COLOURS[0]), (slice(1, None), GREY)):
        errors = shown.standard_error.fillna(0).iloc[part]
        axes.errorbar(places[part], shown.rescored.iloc[part], errors, fmt="o", ms=4, lw=0.8, color=colour)
    axes.set(xlabel="place", ylabel="rescored fitness")
    axes.locator_params(axis="x", integer=True)
    caption = f"The best {len(shown)} finalists. The first was kept. Bars are one standard error."
    return [Plot(drawing, caption, "finalists")]


def named_codes(result: EvolveResult) -> pd.DataFrame:
    """The table `abx` as it is shown, with the network's own input straight after it."""
    codes = result.abx.sort_values("code", key=lambda code: ~code.isin([BEST, OWN_INPUT]), kind="stable")
    plain = PLAIN if result.network.hears_audio else "plain features"
    return codes.replace({"code": {PLAIN: plain if OWN_INPUT in set(codes.code) else f"own input ({plain})"}})


def ranked_finalists(result: EvolveResult) -> pd.DataFrame:
    return result.finalists.sort_values("rescored", ascending=False, kind="stable")


def smoothed(result: EvolveResult, column: str) -> pd.DataFrame:
    """A column of the history, with a column for each run and a row for each window of generations.

    A row is the window's mean, under its middle. Early windows are short, since change is fastest there.
    """
    history = result.history
    window = np.searchsorted(_window_ends(result), history.generation)
    values = history[column].where(np.isfinite(history[column])).groupby([window, history.run]).mean()
    return values.unstack().set_axis(history.generation.groupby(window).mean())


def _window_ends(result: EvolveResult) -> np.ndarray:
    if result.generation <= WINDOWS:
        return np.arange(result.generation + 1)
    return np.unique(np.rint(np.linspace(0, 1, WINDOWS) ** 2 * result.generation))


def _smoothing(result: EvolveResult) -> str:
    longest = np.diff(_window_ends(result)).max(initial=1)
    return f" Curves are means over up to {longest:,.0f} generations." if longest > 1 else ""


def _curve(axes: Any, runs: pd.DataFrame, colour: str, label: str) -> None:
    """The replicates' median and their middle half."""
    low, median, high = runs.quantile([0.25, 0.5, 0.75], axis=1).to_numpy()
    axes.plot(runs.index, median, color=colour, lw=1.4, label=label, marker="o" * (len(runs) == 1))
    if runs.shape[1] > 1:
        axes.fill_between(runs.index, low, high, color=colour, alpha=0.18, lw=0)


def _by_point(drawing: Any, axes: Any, result: EvolveResult, column: str) -> str:
    """Draw a curve for each point of the sweep, with a legend, and return the words that explain them."""
    curves = smoothed(result, column)
    for colour, (label, runs) in zip(COLOURS, _points(result, result.runs, MOST_POINTS), strict=False):
        _curve(axes, curves[runs.run], colour, label)
    if result.config.sweep:
        columns = 2 if len(result.config.sweep) < 3 else 1
        drawing.legend(loc="outside lower center", ncols=columns, fontsize=8)
        drawing.set_figheight(drawing.get_figheight() + 0.17 * len(axes.lines) / columns)
    return _bands(result) + _first_points(result, MOST_POINTS)


def _along_generations(axes: Any, result: EvolveResult) -> None:
    last = max(result.generation, 1)
    axes.set(xlabel="generation", xlim=(-0.02 * last, 1.02 * last))
    axes.locator_params(axis="x", integer=True, nbins=6)


def _points(result: EvolveResult, table: pd.DataFrame, most: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """The rows of each of the first points of the sweep, with its label."""
    swept = sorted(result.config.sweep)
    if not swept:
        yield "", table
        return
    for _, (values, rows) in zip(range(most), table.groupby(swept, sort=False), strict=False):
        yield ", ".join(f"{name} {value:g}" for name, value in zip(swept, values, strict=True)), rows


def _bands(result: EvolveResult) -> str:
    count = result.config.replicates
    return f" A line is the median of {count:,} replicates, and a band their middle half." * (count > 1)


def _first_points(result: EvolveResult, most: int) -> str:
    points = result.config.runs // result.config.replicates
    return f" The first {most} of the sweep's {points:,} points are drawn." * (points > most)
