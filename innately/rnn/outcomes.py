"""A finished study as its statistics see it: cell by cell, with what makes two cells comparable."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np
import pandas as pd

from innately.datasets.phonology import FeatureTable, WordList
from innately.rnn.config import PAPER_PATTERNS, RnnConfig
from innately.rnn.materials import gather

T = TypeVar("T")
BOOKKEEPING = ("restart", "start", "epochs", "learned", "diverged")
"""The columns of `runs`, after the factors, that are not measures."""
WORD_SETS = ("_test", "_new_segments", "_withheld", "")
"""How a measure's name ends, from the words least like the training words to those most like them."""


class Result(Protocol):
    """What the statistics read of an `RnnResult`."""

    @property
    def config(self) -> RnnConfig: ...
    @property
    def factors(self) -> tuple[str, ...]: ...
    @property
    def cells(self) -> pd.DataFrame: ...
    @property
    def runs(self) -> pd.DataFrame: ...
    @property
    def curves(self) -> pd.DataFrame: ...
    @property
    def scores(self) -> pd.DataFrame | None: ...
    @property
    def features(self) -> FeatureTable: ...
    @property
    def words(self) -> WordList | None: ...
    @property
    def test(self) -> WordList | None: ...
    @property
    def chance(self) -> dict[str, float]: ...


@dataclass(frozen=True)
class CellOutcome:
    """One combination of the factors, all its settings, and its networks."""

    levels: dict[str, Any]
    settings: dict[str, Any]
    runs: pd.DataFrame
    share_in: float
    """The share of IN words among those that its pattern has to train on."""

    @property
    def base_rate(self) -> float:
        """The accuracy in training of always giving the commoner answer; NaN if there are no OUT words."""
        if self.share_in == 1:
            return np.nan
        return 0.5 if self.levels["condition"] == "subset" else max(self.share_in, 1 - self.share_in)

    @cached_property
    def shares_starts(self) -> bool:
        """Whether the restarts go round several saved networks more than once, and so are not independent."""
        return "start" in self.runs and 1 < self.runs["start"].nunique() < len(self.runs)

    def times(self) -> np.ndarray:
        """(restarts,) epochs to learn, infinite for a network that did not."""
        return np.where(self.runs["learned"], self.runs["epochs"], np.inf)

    def independent(self, values: np.ndarray | pd.Series) -> np.ndarray:
        """The networks' values, or the mean of those that are finite for each start that they share."""
        values = np.asarray(values, float)
        if not self.shares_starts:
            return values
        finite = pd.Series(np.where(np.isfinite(values), values, np.nan))
        return finite.groupby(self.runs["start"].to_numpy()).mean().to_numpy()


class Outcomes:
    """A result's cells, words and measures, each worked out once."""

    def __init__(self, result: Result) -> None:
        self.result, self.config = result, result.config
        self.materials = gather(result.config, result.features, result.words, result.test)
        self.timed = result.config.stop == "criterion" and bool(result.cells["max_epochs"].any())
        names = [name for name in result.runs if name not in (*result.factors, *BOOKKEEPING)]
        self.measures: list[str] = [name for name in names if result.runs[name].notna().any()]

    @cached_property
    def cells(self) -> list[CellOutcome]:
        """The cells, in the study's order."""
        factors, table = list(self.result.factors), self.result.cells
        runs = dict(iter(self.result.runs.groupby(factors, sort=False, observed=True, dropna=False)))
        shares = {name: ins[self.materials.trainable].mean() for name, ins in self.materials.labels.items()}
        return [
            CellOutcome(levels, settings, runs[tuple(levels.values())], shares[levels["pattern"]])
            for levels, settings in zip(
                table[factors].to_dict("records"), table.to_dict("records"), strict=True
            )
        ]

    @cached_property
    def has_paper_patterns(self) -> bool:
        """Whether the patterns divide the paper's words as its six do, however they were typed."""
        if self.result.words is not None or list(self.config.patterns or ()) != list(PAPER_PATTERNS):
            return False
        ours, paper = self.materials, gather(RnnConfig(seed=0), None, None, None)
        return np.array_equal(ours.words.inputs(), paper.words.inputs()) and all(
            np.array_equal(ours.labels[name], labels) for name, labels in paper.labels.items()
        )

    @cached_property
    def informative(self) -> dict[str, list[str]]:
        """For each measure that the study asks about, the conditions in which it can tell cells apart.

        One that is the same for every network that learned only repeats the criterion.
        """
        found: dict[str, list[str]] = {}
        withholds = self.config.withhold_words or self.config.train_size
        for measure in sorted(self.measures, key=lambda name: WORD_SETS.index(word_set(name))):
            for condition, runs in self.result.runs.groupby("condition", sort=False, observed=True):
                learned = runs[measure][runs["learned"]]
                settled = self.timed and not word_set(measure) and learned.min() == learned.max() == 1
                asked = withholds or word_set(measure) != "_withheld"
                if asked and not settled and runs[measure].notna().any():
                    found.setdefault(measure, []).append(str(condition))
        return found

    def remembered(self, work: Callable[[Outcomes], T]) -> T:
        """`work`, done once for a result, whose tables, page and summary each ask for it."""
        memory = vars(self.result).setdefault("_remembered", {})
        if work.__name__ not in memory:
            memory[work.__name__] = work(self)
        return memory[work.__name__]

    def has_one_chance_level(self, measure: str) -> bool:
        """Whether a measure means the same in every cell, as all do where no word is OUT."""
        return measure in self.result.chance or self.materials.positive_only

    def passes_by_guessing(self, cell: CellOutcome) -> bool:
        """Whether always giving the commoner answer meets the criterion."""
        return self.timed and self.config.criterion <= cell.base_rate


def word_set(measure: str) -> str:
    """The ending of a measure's name that says which words it was taken on."""
    return next(ending for ending in WORD_SETS if measure.endswith(ending))
