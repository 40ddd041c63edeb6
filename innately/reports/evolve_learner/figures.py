"""The figures of an evolution of learners."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from innately.reports.page import COLOURS, Plot, figure
from innately.reports.rnn.figures import models_figure
from innately.rnn.evolution.result import (
    BEFORE,
    EVOLVED,
    IDEAL,
    NO_LEARNING,
    RANDOM,
    TEMPLATE,
    TOGETHER,
    EvolveLearnerResult,
)

LABELS = {
    EVOLVED: "evolved",
    BEFORE: "before evolution",
    RANDOM: "random search",
    NO_LEARNING: "evolved, learning off",
    TEMPLATE: "guess from the shape",
    IDEAL: "told the language",
}
TOLD = {TEMPLATE: "--", IDEAL: ":"}
MOST_PANELS, MOST_RUNS, MOST_POINTS = 12, 24, 300


def curves_plot(result: EvolveLearnerResult, curves: pd.DataFrame, languages: pd.DataFrame) -> Plot:
    """The families that evolution met, together, and those that it did not."""
    counts, met = languages["family"].value_counts(), curves[curves["met"]]
    shares = met["family"].map(counts) / counts[met["family"].unique()].sum()
    together = met[list(LABELS)].mul(shares, axis=0).groupby(met["words_heard"]).sum().reset_index()
    panels = {"New languages of the families that it met": together}
    panels |= {
        f"Never met: {name}": own for name, own in curves[~curves["met"]].groupby("family", sort=False)
    }
    caption = (
        "How well each learner predicts the next new word of a language. Fitness counts the words to the "
        "right of the grey line."
    )
    return Plot(_panels(panels, result.config.exposure, 2), caption, "learning")


def fit_plot(fit: pd.DataFrame) -> Plot:
    """The experiments left out in turn, together."""
    rows = fit[fit["left_out"] == TOGETHER]
    rows = rows.assign(
        model=rows["model"].map(LABELS), value=rows["r"], low=rows["r_low"], high=rows["r_high"]
    )
    drawing = models_figure(rows.assign(measure="r with people's means", chance=0.0), LABELS[EVOLVED])
    return Plot(
        drawing, "The fit to experiments that evolution never met, with 95% intervals over cells.", "fit"
    )


def families_plot(result: EvolveLearnerResult, curves: pd.DataFrame) -> Plot:
    panels = {str(name): own for name, own in curves[curves["met"]].groupby("family", sort=False)}
    caption = "New languages of each family that evolution met."
    caption += " Only the first are drawn; curves.csv has them all." * (len(panels) > MOST_PANELS)
    return Plot(_panels(panels, result.config.exposure, 3), caption, "families")


def _panels(panels: dict[str, pd.DataFrame], exposure: int, across: int) -> Figure:
    count = min(len(panels), MOST_PANELS)
    rows, columns = -(-count // across), min(count, across)
    drawing, grid = figure(rows, columns, size=(8.5, 0.9 + 2.5 * rows), sharey=True, squeeze=False)
    for axes, (title, own) in zip(grid.flat, panels.items(), strict=False):
        for model, label in LABELS.items():
            style = {"color": "black", "lw": 1, "ls": TOLD[model]} if model in TOLD else {}
            axes.plot(own["words_heard"], own[model], label=label, **style)
        axes.axvline(exposure - 0.5, color="lightgrey", lw=0.8, zorder=0)
        axes.set(title=title[:50], xlabel="words heard")
    for axes in grid.flat[count:]:
        axes.set_visible(False)
    for axes in grid[:, 0]:
        axes.set(ylabel="log-probability of the word")
    drawing.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return drawing


def history_plot(result: EvolveLearnerResult) -> Plot:
    drawing, axes = figure(size=(8.5, 3))
    history, width = result.history, result.config.generations // MOST_POINTS + 1
    runs = history.groupby([name for name in ("left_out", "replicate") if name in history], sort=False)
    for number, (_, own) in zip(range(MOST_RUNS), runs, strict=False):
        means = own[["generation", "mean"]].groupby(np.arange(len(own)) // width).mean()
        fold, replicate = divmod(number, result.config.replicates)
        left_out = own["left_out"].iloc[0] if result.config.people else ""
        label = (f"without {left_out}" if left_out else "all experiments") if replicate == 0 else None
        axes.plot(means["generation"], means["mean"], lw=1, color=COLOURS[fold % len(COLOURS)], label=label)
    axes.set(xlabel="generation", ylabel="the population's mean fitness")
    if result.config.people:
        axes.legend()
    caption = "Fitness as selection saw it, with a line for each replicate. Each generation has other lives."
    return Plot(drawing, caption, "history")
