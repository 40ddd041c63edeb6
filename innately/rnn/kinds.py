"""A survey's results, by kind of pattern."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from innately import statistics
from innately.datasets.phonology.survey import RELATIONS, SPANS, PatternKind, kind_of
from innately.rnn.comparisons import MOST_FOR_ALL_PAIRS, stop_alike
from innately.rnn.outcomes import CellOutcome, Outcomes


def pattern_kinds(outcomes: Outcomes) -> dict[str, PatternKind]:
    """Each pattern's kind, if `survey` is set, or if the patterns are many and all have one."""
    patterns = outcomes.config.patterns or {}
    kinds = {name: kind for name, text in patterns.items() if (kind := kind_of(text))}
    is_survey = outcomes.config.survey or len(patterns) > MOST_FOR_ALL_PAIRS
    return kinds if is_survey and len(kinds) == len(patterns) else {}


def kind_table(outcomes: Outcomes) -> pd.DataFrame:
    """A row for each measure, `relation` and `span`, at each combination of the other factors.

    A survey has all the patterns of a kind, so only the networks are a sample. Restarts of one number share
    their random draws, so each is averaged over the patterns first. `behind` compares a kind with the best
    of its relation, with Bonferroni's correction for every pair of kinds that share a relation.
    """
    kinds, groups = pattern_kinds(outcomes), dict[tuple[Any, ...], list[CellOutcome]]()
    for cell in outcomes.cells if kinds else ():
        groups.setdefault(tuple(item for item in cell.levels.items() if item[0] != "pattern"), []).append(
            cell
        )
    measures = ["epochs"] * outcomes.timed + list(filter(outcomes.has_one_chance_level, outcomes.informative))
    return pd.DataFrame(
        dict(levels) | {"measure": measure} | row
        for measure in measures
        for levels, cells in groups.items()
        if measure == "epochs" or dict(levels)["condition"] in outcomes.informative[measure]
        for row in _rows(outcomes, cells, kinds, measure)
    )


def _rows(
    outcomes: Outcomes, cells: Sequence[CellOutcome], kinds: dict[str, PatternKind], measure: str
) -> Iterator[dict[str, Any]]:
    """Epochs are restricted means: a network that did not learn counts as the most epochs allowed."""
    sign, found = 1 if measure == "epochs" else -1, dict[PatternKind, list[CellOutcome]]()
    for cell in cells:
        found.setdefault(kinds[cell.levels["pattern"]], []).append(cell)
    values = {
        kind: pd.DataFrame([_values(cell, measure) for cell in found[kind]])
        for kind in (PatternKind(relation, span) for relation in RELATIONS for span in SPANS)
        if kind in found
    }
    restarts = {kind: own.mean() for kind, own in values.items()}
    pairs = sum(one.relation == other.relation for one in values for other in values if one < other)
    for relation in RELATIONS:
        ranked = [kind for kind in values if kind.relation == relation and restarts[kind].notna().any()]
        ranked.sort(key=lambda kind: sign * restarts[kind].mean())
        for kind in ranked:
            own, means = statistics.describe(restarts[kind].to_numpy()), values[kind].mean(axis=1)
            rivals = found[ranked[0]] + found[kind]
            fair = kind != ranked[0] and all(stop_alike(outcomes, rivals[0], cell) for cell in rivals)
            behind = (
                _behind(sign * (restarts[kind] - restarts[ranked[0]]), pairs)
                if fair
                else statistics.Estimate()
            )
            yield (
                kind._asdict()
                | {"patterns": len(means), "share_in": np.mean([cell.share_in for cell in found[kind]])}
                | {
                    "mean": own.mean,
                    "low": own.low,
                    "high": own.high,
                    "least": means.min(),
                    "most": means.max(),
                }
                | behind.columns("behind")
            )


def _values(cell: CellOutcome, measure: str) -> np.ndarray:
    own = np.minimum(cell.times(), cell.settings["max_epochs"]) if measure == "epochs" else cell.runs[measure]
    return cell.independent(own)


def _behind(differences: pd.Series, pairs: int) -> statistics.Estimate:
    own = statistics.describe(differences.to_numpy())
    return statistics.t_interval(own.mean, own.se, own.n - 1, comparisons=pairs)
