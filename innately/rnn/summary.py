"""A study's runs, boiled down to tidy tables: epochs, other measures, comparisons, baselines, test words."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from innately import statistics
from innately.rnn.baselines import baselines
from innately.rnn.comparisons import comparisons
from innately.rnn.kinds import kind_table
from innately.rnn.outcomes import CellOutcome, Outcomes, Result
from innately.rnn.word_scores import word_tables

Tables = dict[str, pd.DataFrame]
RANGES = {
    "accuracy": (0, 1),
    "forced_choice": (0, 1),
    "correlation": (-1, 1),
    "log_probability": (-np.inf, 0),
}
"""The values that a measure can take, which the t interval of a few networks may overshoot."""


def tables(result: Result) -> Tables:
    """Those of `epochs`, `measures`, `comparisons`, `kinds`, `baselines`, `test` and `groups` with rows."""
    return tabulate(Outcomes(result))


def tabulate(outcomes: Outcomes) -> Tables:
    """`tables`, for a caller that has more to ask of the same outcomes."""
    frames = {
        "epochs": pd.DataFrame(_epochs(cell) for cell in outcomes.cells if outcomes.timed),
        "measures": pd.DataFrame(row for cell in outcomes.cells for row in _measures(cell, outcomes)),
        "comparisons": comparisons(outcomes),
        "kinds": kind_table(outcomes),
        "baselines": outcomes.remembered(baselines).copy(),
        **word_tables(outcomes),
    }
    return {name: frame for name, frame in frames.items() if len(frame)}


def _epochs(cell: CellOutcome) -> dict[str, Any]:
    """The paper's way, which drops the runs that did not learn, and then with those runs censored."""
    times, cap = cell.times(), cell.settings["max_epochs"]
    learned, restricted = (statistics.describe(cell.independent(t)) for t in (times, np.minimum(times, cap)))
    median = np.quantile(times, 0.5, method="inverted_cdf")
    return cell.levels | {
        "runs": len(times),
        "not_learned": int(np.isinf(times).sum()),
        "diverged": int(cell.runs["diverged"].sum()),
        **{name: value for name, value in learned._asdict().items() if name != "n"},
        "median": median if np.isfinite(median) else np.nan,
        **statistics.Estimate(restricted.mean, restricted.low, restricted.high).columns("restricted_mean"),
    }


def _measures(cell: CellOutcome, outcomes: Outcomes) -> Iterator[dict[str, Any]]:
    groups = {"all": True} | ({"learned": cell.runs["learned"]} if outcomes.timed else {})
    taken = [name for name in outcomes.measures if cell.runs[name].notna().any()]
    for measure, (name, counted) in itertools.product(taken, groups.items()):
        found = statistics.describe(cell.independent(np.where(counted, cell.runs[measure], np.nan)))
        limits = next((RANGES[kind] for kind in RANGES if measure.startswith(kind)), (-np.inf, np.inf))
        low, high = np.clip([found.low, found.high], *limits)
        yield (
            cell.levels
            | {"measure": measure, "runs": name}
            | found._replace(low=low, high=high)._asdict()
            | {"chance": outcomes.result.chance.get(measure, np.nan)}
        )
