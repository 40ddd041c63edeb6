"""Means, effects and the fit to people. Intervals are over subjects, with restarts averaged first."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr, stdtrit

from innately import statistics
from innately.datasets.phonology.cell_means import CellMeans
from innately.datasets.phonology.trials import TrialTable
from innately.rnn.experiment.cells import Cells, Contrast
from innately.statistics import Estimate

PEOPLE = "people"
MEASURES = "score", "probability"


class Model(NamedTuple):
    """Whatever answers the test rows."""

    name: str
    kind: str
    """`learner`, `untrained`, `baseline` or `people`."""
    score: np.ndarray
    """`(test rows,)`, NaN where there is none."""
    probability: np.ndarray


class Averager:
    """Takes the mean in each cell of each subject's mean there."""

    def __init__(self, cells: Cells) -> None:
        self.count = len(cells.frame)
        self.unit, units = pd.factorize(cells.subject * self.count + cells.of_row)
        self.cell = units % self.count

    def __call__(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`(cells,)` means, their standard errors, and how many subjects have a value."""
        own = group_means(self.unit, values, len(self.cell))
        mean, count = (
            group_means(self.cell, own, self.count),
            np.bincount(self.cell, np.isfinite(own)).astype(int),
        )
        variance = group_means(self.cell, (own - mean[self.cell]) ** 2, self.count)
        return mean, np.sqrt(variance / np.where(count > 1, count - 1, np.nan)), count


def group_means(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """`(count,)` the mean of each group's finite values, or NaN."""
    known = np.isfinite(values)
    sums, sizes = (np.bincount(groups[known], weights, count) for weights in (values[known], None))
    return sums / np.where(sizes > 0, sizes, np.nan)


def _given(cells: Cells, people: CellMeans) -> tuple[np.ndarray, np.ndarray]:
    """`(cells,)` people's means and standard errors, with NaN where their file has none."""
    columns = np.full((2, len(cells.frame)), np.nan)
    columns[:, cells.locate(people)] = people.mean, people.sem
    return columns[0], columns[1]


def mean_table(
    cells: Cells, models: Sequence[Model], chance: np.ndarray, people: CellMeans | None
) -> pd.DataFrame:
    average, parts = Averager(cells), []
    base = cells.frame.assign(chance=average(chance)[0].round(6))
    for model in models:
        columns = {}
        for name in MEASURES:
            mean, se, columns["subjects"] = average(getattr(model, name))
            columns |= _interval(name, mean, se * stdtrit(np.maximum(columns["subjects"] - 1, 1), 0.975))
        parts.append(base.assign(model=model.name, **columns))
    if people is not None and set(people.cells) == set(cells.by):
        mean, se = _given(cells, people)
        given = base.assign(model=PEOPLE, **_interval("probability", mean, statistics.NORMAL_95 * se))
        parts.append(given[np.isfinite(mean)])
    table = pd.concat(parts, ignore_index=True).astype({"subjects": "Int64"})
    return table[["model", *table.columns.drop("model")]]


def _interval(name: str, mean: np.ndarray, margin: np.ndarray) -> dict[str, np.ndarray]:
    return {name: mean, f"{name}_low": mean - margin, f"{name}_high": mean + margin}


def effect_table(
    cells: Cells, contrasts: Sequence[Contrast], models: Sequence[Model], people: CellMeans | None
) -> pd.DataFrame:
    """Each model's p-values are corrected, by Holm's method, for its number of effects.

    They test the probability, unless a side is made of whole sittings of yes-or-no trials. Its probability is
    then near 1/2 whatever was learned, so the score is tested.
    """
    rows, own_cells = [], None if people is None else Cells(cells.trials, list(people.cells))
    for contrast in contrasts:
        sides = [np.flatnonzero(mask) for mask in contrast[1:]]
        by_score = any(_is_whole_sittings(cells.trials, mask) for mask in contrast[1:])
        for model in models:
            found = {name: _difference(cells, sides, getattr(model, name)) for name in MEASURES}
            tested = "score" if by_score and model.kind != PEOPLE else "probability"
            rows.append(_effect_row(contrast.name, model.name, tested, found))
        if people is not None and own_cells is not None:
            found = {"probability": _difference_of_means(own_cells, sides, people)}
            rows.append(_effect_row(contrast.name, PEOPLE, "probability", found))
    estimates = [column for name in MEASURES for column in Estimate().columns(name)]
    table = pd.DataFrame(rows, columns=["effect", "model", "tested", "p", *estimates])
    table = table.astype(dict.fromkeys(["p", *estimates], float))
    return table.assign(p=table.groupby("model")["p"].transform(statistics.holm))


def _effect_row(
    effect: str, model: str, tested: str, found: dict[str, tuple[Estimate, float]]
) -> dict[str, Any]:
    row = {"effect": effect, "model": model, "tested": tested, "p": found[tested][1]}
    for name, (estimate, _) in found.items():
        row |= estimate.columns(name)
    return row


def _is_whole_sittings(trials: TrialTable, rows: np.ndarray) -> bool:
    asked, sitting = trials.choice[trials.test] < 0, trials.sitting[trials.test]
    return bool(asked[rows].all() and np.isin(sitting[asked], sitting[rows]).sum() == rows.sum())


def _difference(cells: Cells, sides: list[np.ndarray], values: np.ndarray) -> tuple[Estimate, float]:
    """Paired, over the subjects who have both sides; if none has, between subjects."""
    first, second = (
        group_means(cells.subject[rows], values[rows], len(cells.trials.names)) for rows in sides
    )
    if not np.isfinite(first - second).any():
        between = statistics.welch(first, second)
        return between.difference, between.p
    n, mean, se, low, high, _ = statistics.describe((first - second).round(6))  # so that ties stay ties
    return Estimate(mean, low, high), _p(mean, se, max(n - 1, 1))


def _p(value: float, se: float, degrees: float) -> float:
    return float(value == 0) if se == 0 else float(2 * stdtr(degrees, -abs(value) / se))


def _difference_of_means(cells: Cells, sides: list[np.ndarray], people: CellMeans) -> tuple[Estimate, float]:
    """It takes the cells for independent, and is known only if each side is made of whole cells."""
    (mean, se), sizes = _given(cells, people), np.bincount(cells.of_row)
    counts = np.array([np.bincount(cells.of_row[rows], minlength=len(sizes)) for rows in sides])
    if ((counts > 0) & (counts < sizes)).any():
        return Estimate(), np.nan
    weights, used = np.subtract(*counts / counts.sum(axis=1, keepdims=True)), counts.any(axis=0)
    value, error = float((weights * mean)[used].sum()), float(np.linalg.norm((weights * se)[used]))
    return statistics.t_interval(value, error, np.inf), _p(value, error, np.inf)


def fit_table(cells: Cells, models: Sequence[Model], people: CellMeans | np.ndarray) -> pd.DataFrame:
    """Pearson's r over the cells, between each model's means and people's.

    Yes-or-no tests compare mean scores, and centre both within each group of subjects, since a group sets its
    own criterion. With choices, or with one cell to a group, probabilities are compared as they are. The
    ceiling is the r that people's true means would reach, given the standard errors.
    """
    average = Averager(cells)
    mean, se = _given(cells, people) if isinstance(people, CellMeans) else average(people)[:2]
    used = np.isfinite(mean) & (cells.shown if np.isfinite(mean[cells.shown]).any() else True)
    groups = np.unique(cells.group[used], return_inverse=True)[1]
    by_score = cells.trials.choice.max() < 0 and len(groups) > len(set(groups))
    groups = groups if by_score else np.zeros_like(groups)
    sizes = np.bincount(groups)

    def centred(values: np.ndarray) -> np.ndarray:
        return values[used] - (np.bincount(groups, values[used]) / sizes)[groups]

    spread, noise = (centred(mean) ** 2).sum(), (se[used] ** 2 * (1 - 1 / sizes[groups])).sum()
    shared = {
        "ceiling": np.sqrt(np.maximum(1 - noise / spread, 0)) if spread > 0 else np.nan,
        "cells": int(used.sum()),
        "measure": "score" if by_score else "probability",
    }
    models, degrees = [model for model in models if model.kind != PEOPLE], len(groups) - len(sizes) - 2
    means = [centred(average(each.score if by_score else each.probability)[0]).round(6) for each in models]
    fits = [_correlation(own, centred(mean), degrees) for own in means]
    best, rows = closest(models, [fit.value for fit in fits]), []
    for number, (model, own, fit) in enumerate(zip(models, means, fits, strict=True)):
        lead = Estimate()
        if best is not None and best != number:
            lead = _lead(means[best], own, centred(mean), degrees, comparison_count(models, model))
        rows.append({"model": model.name} | fit.columns("r") | shared | lead.columns("lead"))
    return pd.DataFrame(rows)


def closest(models: Sequence[Model], fits: Sequence[float]) -> int | None:
    """The place among the models of the learner with the best fit, if any has one."""
    learners = [n for n, model in enumerate(models) if model.kind == "learner" and np.isfinite(fits[n])]
    return max(learners, key=fits.__getitem__, default=None)


def comparison_count(models: Sequence[Model], other: Model) -> int:
    """For Bonferroni's correction of a lead. Any learner might have been the closest, so all count.

    Over a learner, that is every pair of learners. Over a control, it is each learner with each baseline, and
    with itself untrained.
    """
    learners, baselines = (sum(model.kind == kind for model in models) for kind in ("learner", "baseline"))
    return max(learners * (learners - 1) // 2, 1) if other.kind == "learner" else learners * (baselines + 1)


def _lead(first: np.ndarray, second: np.ndarray, people: np.ndarray, degrees: int, count: int) -> Estimate:
    """The difference of two correlations with the same people, with Zou's (2007) interval."""
    one, other = (_correlation(own, people, degrees, count) for own in (first, second))
    a, b, between = one.value, other.value, _correlation(first, second, degrees).value
    shared = (between - a * b / 2) * (1 - a**2 - b**2 - between**2) + between**3
    linked = np.clip(shared / max((1 - a**2) * (1 - b**2), 1e-12), -1, 1)
    sides = (a - one.low, other.high - b), (one.high - a, b - other.low)
    below, above = (np.sqrt(np.maximum(x**2 + y**2 - 2 * linked * x * y, 0)) for x, y in sides)
    return Estimate(a - b, a - b - below, a - b + above)


def _correlation(first: np.ndarray, second: np.ndarray, degrees: int, count: int = 1) -> Estimate:
    """Of centred values, with Fisher's interval. Centring has spent a degree of freedom on each group."""
    size = np.linalg.norm(first) * np.linalg.norm(second)
    if not size > 0 or degrees < 0:
        return Estimate()
    r = float(np.clip(first @ second / size, -1, 1))
    margin = np.tanh(ndtri(1 - 0.025 / count) / np.sqrt(degrees)) if degrees else np.nan
    return Estimate(r, (r - margin) / (1 - r * margin), (r + margin) / (1 + r * margin))
