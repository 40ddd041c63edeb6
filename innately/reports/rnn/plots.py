"""Which figures a study's report has, with their data and captions."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd

from innately import statistics
from innately.reports.page import Plot
from innately.reports.rnn import names
from innately.reports.rnn.figures import curves_figure, means_figure, models_figure, scores_figure
from innately.reports.rnn.tables import baseline_rows, measure_rows
from innately.rnn.comparisons import many_failed
from innately.rnn.outcomes import Outcomes
from innately.rnn.summary import Tables
from innately.rnn.word_scores import word_scores

MOST_SCORE_FIGURES = 4


def is_sweep(outcomes: Outcomes) -> bool:
    """Whether a few patterns are compared at each of several settings."""
    return (
        len(outcomes.result.factors) > 2
        and len(outcomes.materials.labels) > 1
        and not names.is_survey(outcomes)
    )


def epoch_plots(outcomes: Outcomes, epochs: pd.DataFrame) -> list[Plot]:
    """The figure that shows the time to learn most fairly comes first."""
    means, curves = list(_mean_epochs(outcomes, epochs)), _share_learned(outcomes)
    failures = any(map(many_failed, outcomes.cells))
    caption = (
        f"The share of all networks that had learned by each epoch{_bands(outcomes)}. Further left is sooner."
    )
    survival = Plot(
        curves_figure(outcomes, curves, "share that has learned", steps=True), caption, "survival"
    )
    if failures:
        shares = [
            statistics.proportion(n - lost, n) for n, lost in epochs[["runs", "not_learned"]].to_numpy()
        ]
        frame = epochs.assign(**dict(zip(("mean", "low", "high"), np.transpose(shares), strict=True)))
        caption = (
            "The share that learned at all, with 95% intervals. Where it is low, mean epochs flatter a cell."
        )
        means.append(Plot(means_figure(outcomes, frame, "share that learned"), caption, "learned"))
    if len(epochs) == 1 or (failures and len(outcomes.result.factors) == 2 and not names.is_survey(outcomes)):
        return [survival, *means]
    return [*means, survival]


def measure_plots(outcomes: Outcomes, tables: Tables, measure: str) -> Iterator[Plot]:
    rows, name = measure_rows(outcomes, tables, measure), names.measure_name(outcomes, measure)
    if len(outcomes.cells) > 1:
        drawing = means_figure(outcomes, rows, name)
    else:
        networks = rows.assign(model="networks", value=rows["mean"])[
            ["model", "value", "low", "high", "chance"]
        ]
        others = baseline_rows(outcomes, tables, measure)[["model", "value"]].astype({"value": float})
        drawing = models_figure(pd.concat([networks, others]).assign(measure=name))
    caption = f"The mean over networks at the end, with 95% intervals. {names.meaning(outcomes, measure)}"
    yield Plot(drawing, caption, measure)


def learning_curves(outcomes: Outcomes) -> Iterator[Plot]:
    curves = _with_ends(outcomes, outcomes.result.curves)
    rates = pd.DataFrame(cell.levels | {"guess": cell.base_rate} for cell in outcomes.cells)
    for measure, label in (("accuracy", "accuracy in training"), ("loss", "loss (negative log-likelihood)")):
        if measure not in curves or curves["epoch"][curves[measure].notna()].nunique() < 2:
            continue
        frame = curves.rename(columns={measure: "mean", f"{measure}_low": "low", f"{measure}_high": "high"})
        frame = frame.dropna(subset="mean")
        if measure == "accuracy" and rates["guess"].notna().any():
            frame = frame.merge(rates)
        caption = f"Mean {measure} on the training words, as each was met in the epoch{_bands(outcomes)}."
        if outcomes.timed:
            caption += " A network that has stopped keeps its last value."
        if rates["guess"].nunique() > 1:
            caption += " The cells differ in their share of IN words, which alone can set their curves apart."
        yield Plot(curves_figure(outcomes, frame, label), caption, f"curves_{measure}")


def word_plots(outcomes: Outcomes, tables: Tables) -> Iterator[Plot]:
    """For one cell, its networks beside every baseline; and for the first cells, the words' own scores."""
    tested, count = tables.get("test"), len(outcomes.cells)
    if tested is not None and count == 1:
        rows = tested[tested["measure"] != "spearman"]
        rows = rows.assign(
            measure=rows["measure"].map(names.TEST_MEASURES), chance=rows["measure"].map(names.TEST_CHANCE)
        )
        yield Plot(models_figure(rows), "The test words, with 95% intervals over the words.", "test")
    shown = itertools.islice(word_scores(outcomes), MOST_SCORE_FIGURES)
    for number, (cell, given, scores) in enumerate(shown, 1):
        caption = "The test words' scores. Further right is more acceptable to the model."
        if count > 1:
            about = ", ".join(map(names.level_name, cell.levels, cell.levels.values()))
            caption += f" Cell {number} of {count}: {about}."
        models = ["networks", *_best_baseline(tested, cell.levels["pattern"])]
        yield Plot(scores_figure(scores.filter(models), given), caption, f"scores_{number}")


def _bands(outcomes: Outcomes) -> str:
    return "; the most extreme patterns are in colour" if names.is_survey(outcomes) else ", with 95% bands"


def _best_baseline(tested: pd.DataFrame | None, pattern: str) -> list[str]:
    if tested is None:
        return ["bigram"]
    rows = tested[(tested["pattern"] == pattern) & (tested["model"] != "networks")]
    return list(rows.groupby("model", sort=False)["value"].sum().nlargest(1).index)


def _mean_epochs(outcomes: Outcomes, epochs: pd.DataFrame) -> Iterator[Plot]:
    """A cell in which most networks failed is left out, since its mean describes only the lucky few."""
    shown = epochs["median"].notna()
    if not shown.any():
        return
    means, empty = epochs[["mean", "low", "high"]].where(shown), "most did not learn"
    drawing = means_figure(outcomes, epochs.assign(**means), "epochs to learn", sooner=True, empty=empty)
    caption = "Mean epochs of the networks that learned, with 95% intervals. Fewer is sooner. "
    caption += "The axis need not begin at 0, so read its numbers."
    yield Plot(drawing, caption + ("" if shown.all() else f" There is no point where {empty}."), "epochs")
    if is_sweep(outcomes):
        others = [epochs[name] for name in outcomes.result.factors if name != "pattern"]
        typical = means["mean"].groupby(others, sort=False, observed=True).transform(np.average)
        ratios = epochs.assign(**means.div(typical, axis=0))
        caption = "Mean epochs, divided by that of all patterns where each has a point. Below 1 is favoured."
        yield Plot(
            means_figure(outcomes, ratios, "epochs, relative to all patterns", empty=empty), caption, "bias"
        )


def _share_learned(outcomes: Outcomes) -> pd.DataFrame:
    """Kaplan–Meier curves. With censoring only at the cap, they are plain cumulative shares."""
    curves = []
    for cell in outcomes.cells:
        epochs = np.unique(np.append(0, np.geomspace(1, max(1, cell.settings["max_epochs"]), 300).round()))
        counts = np.searchsorted(np.sort(cell.times()), epochs, "right").tolist()
        shares = np.array([statistics.proportion(count, len(cell.runs)) for count in counts])
        if cell.shares_starts:
            shares[:, 1:] = np.nan  # Wilson's interval would take the networks for independent
        curves.append(
            pd.DataFrame(shares, columns=["mean", "low", "high"]).assign(epoch=epochs, **cell.levels)
        )
    return _with_ends(outcomes, pd.concat(curves))


def _with_ends(outcomes: Outcomes, curves: pd.DataFrame) -> pd.DataFrame:
    """Add each cell's `end`, the epoch by which 98% of its networks have stopped."""
    by_cell = outcomes.result.runs.groupby(list(outcomes.result.factors), sort=False, observed=True)["epochs"]
    return curves.merge(by_cell.quantile(0.98, interpolation="higher").rename("end").reset_index())
