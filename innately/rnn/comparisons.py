"""Pairs of cells that differ in one factor: the tests between them, and which of those are findings."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from innately import statistics
from innately.rnn.outcomes import CellOutcome, Outcomes

PAPER_COMPARISONS = (("1", "2"), ("5", "6"), ("4", "3"), *((a, b) for b in "34" for a in "1256"))
ORDERED_FACTORS = ("hidden", "init_scale", "learning_rate", "train_size", "max_epochs")
MOST_FOR_ALL_PAIRS = 12
"""With more patterns or learners than this, each is compared with the first alone."""
SIGNIFICANCE = 0.05
MOST_FAILURES = 0.05
"""Past this share of a cell, dropping the networks that did not learn could mislead."""
LIKE_SHARES = 0.02
"""Shares of IN words that differ by less are taken as equal, as those of a sampled template never are."""


def comparisons(outcomes: Outcomes) -> pd.DataFrame:
    """A row per pair of cells, measure and method."""
    censored = {cell.levels["condition"] for cell in outcomes.cells if many_failed(cell)}
    rows = pd.DataFrame(
        first.levels | {factor: None} | _names(factor, first, second) | row
        for factor, first, second in pairs(outcomes)
        for row in _tests(outcomes, first, second, first.levels["condition"] in censored)
    )
    if rows.empty:
        return rows
    counts = rows.pop("counts")
    families = rows.groupby(["factor", "condition", "measure", "method"], sort=False)
    rows["p_holm"] = families["p"].transform(statistics.holm)
    rows["p_study"] = statistics.holm(rows["p"].where(counts))
    higher = (rows["difference"] > 0) != (rows["measure"] == "epochs")
    first_wins = higher.where(rows["method"] == "welch", rows["effect"] > 0.5)
    rows["finding"] = rows["first"].where(first_wins, rows["second"]).where(rows["p_study"] < SIGNIFICANCE)
    return rows


def pairs(outcomes: Outcomes) -> Iterator[tuple[str, CellOutcome, CellOutcome]]:
    """Each factor but the condition, with two cells that differ in it alone.

    Cells that differ only in `max_epochs` hold the same networks at two ages, so these tests do not fit them.
    """
    for factor in (name for name in outcomes.result.factors if name not in ("condition", "max_epochs")):
        groups: dict[tuple[Any, ...], dict[Any, CellOutcome]] = {}
        for cell in outcomes.cells:
            others = tuple(level for name, level in cell.levels.items() if name != factor)
            groups.setdefault(others, {})[cell.levels[factor]] = cell
        levels = list(dict.fromkeys(cell.levels[factor] for cell in outcomes.cells))
        for group, (first, second) in itertools.product(groups.values(), _levels(factor, levels, outcomes)):
            if first in group and second in group:
                yield factor, group[first], group[second]


def many_failed(cell: CellOutcome) -> bool:
    """Whether the networks that learned are too few to speak for the cell."""
    return bool((~cell.runs["learned"]).mean() > MOST_FAILURES)


def stop_alike(outcomes: Outcomes, first: CellOutcome, second: CellOutcome) -> bool:
    """Whether the criterion asks as much of both cells. If not, it decides their epochs and all they learn.

    A criterion short of every word is nearer to guessing where one answer is commoner.
    """
    if outcomes.passes_by_guessing(first) or outcomes.passes_by_guessing(second):
        return False
    lenient = outcomes.timed and outcomes.config.criterion < 1
    return not (lenient and abs(first.base_rate - second.base_rate) > LIKE_SHARES)


def _levels(factor: str, levels: list[Any], outcomes: Outcomes) -> list[tuple[Any, Any]]:
    if factor == "pattern" and outcomes.config.comparisons is not None:
        return list(outcomes.config.comparisons)
    if factor == "pattern" and outcomes.config.survey:
        return []  # its kinds are compared instead
    if factor == "pattern" and outcomes.has_paper_patterns:
        return list(PAPER_COMPARISONS)
    if factor in ORDERED_FACTORS:
        return list(itertools.pairwise(levels))
    every = itertools.combinations(levels, 2)
    return list(every if len(levels) <= MOST_FOR_ALL_PAIRS else itertools.islice(every, len(levels) - 1))


def _names(factor: str, first: CellOutcome, second: CellOutcome) -> dict[str, str]:
    return {"factor": factor, "first": str(first.levels[factor]), "second": str(second.levels[factor])}


def _tests(
    outcomes: Outcomes, first: CellOutcome, second: CellOutcome, censored: bool
) -> Iterator[dict[str, Any]]:
    """A test that is not `fair` gets no p-value, and one that `counts` can give a finding."""
    cells, alike = (first, second), stop_alike(outcomes, first, second)
    if outcomes.timed and (cap := first.settings["max_epochs"]):
        learned = statistics.welch(*(cell.independent(cell.times()) for cell in cells))
        one, other = (cell.independent(np.minimum(cell.times(), cap + 1)) for cell in cells)
        yield _row("epochs", "welch", learned, fair=alike, counts=not censored)
        yield _row("epochs", "censored", statistics.gehan(one, other, cap), fair=alike, counts=censored)
    balanced = all(abs(cell.share_in - 0.5) <= LIKE_SHARES for cell in cells)
    for measure in outcomes.measures:
        if all(cell.runs[measure].notna().any() for cell in cells):
            found = statistics.welch(*(cell.independent(cell.runs[measure]) for cell in cells))
            level = outcomes.has_one_chance_level(measure)
            asked = first.levels["condition"] in outcomes.informative.get(measure, ())
            yield _row(measure, "welch", found, fair=alike and (level or balanced), counts=level and asked)


def _row(measure: str, method: str, found: statistics.Comparison, fair: bool, counts: bool) -> dict[str, Any]:
    sizes = found.difference.columns("difference") | found.effect.columns("effect")
    return {"measure": measure, "method": method, **sizes, "p": found.p if fair else np.nan, "counts": counts}
