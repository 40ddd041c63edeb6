"""What an experiment finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from innately.datasets.phonology.cell_means import CellMeans
from innately.datasets.phonology.trials import TrialTable
from innately.illustrated import Illustrated
from innately.rnn.design import ABSENT
from innately.rnn.experiment import analysis
from innately.rnn.experiment.analysis import PEOPLE, Model
from innately.rnn.experiment.cells import Cells, contrasts, usual_columns
from innately.rnn.experiment.config import ExperimentConfig

ADDED = "restart", "score", "probability", "untrained_score", "untrained_probability"
UNTRAINED = ", untrained"


class Responses(NamedTuple):
    """Arrays whose last two axes are restarts and test rows."""

    score: np.ndarray
    probability: np.ndarray


@dataclass(frozen=True, eq=False)
class ExperimentResult(Illustrated, report="innately.reports.experiment.sections"):
    """Every response of an experiment. `trials`, `means`, `effects` and `fit` are its tables.

    Attributes:
        config: The settings, with every default resolved.
        table: The trial table. `lists` is its data frame.
        learners: A row for each learner, with its settings.
        factors: Those of its columns that are swept.
        trained: `(learners, restarts, test rows)` responses. A network that diverged has NaN.
        untrained: The same, from each network's initial weights.
        baselines: Each n-gram model's `(1, test rows)` responses.
        chance: `(test rows,)` the probability from a learner that knows nothing.
        people: People's mean answers, if given.
        answers: `(test rows,)` each participant's own answers, if given.
        notes: How the trials were read, and what was left out.
    """

    config: ExperimentConfig
    table: TrialTable
    learners: pd.DataFrame
    factors: tuple[str, ...]
    trained: Responses
    untrained: Responses
    baselines: dict[str, Responses]
    chance: np.ndarray
    people: CellMeans | None = None
    answers: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"ExperimentResult({len(self.table.names):,} subjects; {'; '.join(self.names[:5])})"

    @property
    def lists(self) -> pd.DataFrame:
        """Every subject's trials, which `trials=` takes back."""
        return self.table.frame

    @cached_property
    def trials(self) -> pd.DataFrame:
        """The test rows for each learner and restart, with the `factors` and the columns in `ADDED`."""
        learner, restart, row = np.indices(self.trained.score.shape, np.int32).reshape(3, -1)
        values = restart, *(each.ravel() for each in (*self.trained, *self.untrained))
        swept = self.learners[list(self.factors)]
        swept = swept.astype(dict.fromkeys(swept.select_dtypes(exclude="number"), "category"))
        parts = self.lists.take(np.flatnonzero(self.table.test)[row]), swept.take(learner)
        added = pd.DataFrame(dict(zip(ADDED, values, strict=True)))
        return pd.concat([part.reset_index(drop=True) for part in (*parts, added)], axis=1)

    def means(self, by: str | Sequence[str] | None = None) -> pd.DataFrame:
        """Each model's mean `score` and `probability`, with 95% intervals over subjects.

        Args:
            by: Any columns of the trial table. By default, the setting `by`.
        """
        if by is None:
            return self._means.copy()
        cells = Cells(self.table, [by] if isinstance(by, str) else by)
        return analysis.mean_table(cells, self.models, self.chance, self.people)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """Each model's differences in `score` and `probability`, and `p` for the one `tested`."""
        return analysis.effect_table(self.cells, contrasts(self.config, self.cells), self.models, self.people)

    @cached_property
    def fit(self) -> pd.DataFrame | None:
        """Each model's `r` with people over the cells, and the `ceiling`. None without people's results."""
        if self.people is not None:
            return analysis.fit_table(Cells(self.table, list(self.people.cells)), self.models, self.people)
        return None if self.answers is None else analysis.fit_table(self.cells, self.models, self.answers)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its CSV file."""
        found = {"trials": self.trials, "lists": self.lists, "means": self._means, "effects": self.effects}
        return found | ({} if self.fit is None else {"fit": self.fit})

    @cached_property
    def names(self) -> list[str]:
        """What the column `model` calls each row of `learners`."""
        return learner_names(self.learners, self.factors)

    @cached_property
    def models(self) -> list[Model]:
        """The learners, the same untrained, the baselines and any people, each averaged over restarts."""
        found = [
            Model(name + suffix, kind, *(_over_restarts(values[number]) for values in responses))
            for kind, suffix, responses in (
                ("learner", "", self.trained),
                ("untrained", UNTRAINED, self.untrained),
            )
            for number, name in enumerate(self.names)
        ]
        found += [Model(name, "baseline", *map(_over_restarts, own)) for name, own in self.baselines.items()]
        if self.answers is not None:
            found.append(Model(PEOPLE, PEOPLE, np.full(len(self.answers), np.nan), self.answers))
        return found

    @cached_property
    def cells(self) -> Cells:
        """The cells of the setting `by`."""
        return Cells(self.table, usual_columns(self.config, self.table, self.people))

    @cached_property
    def _means(self) -> pd.DataFrame:
        return analysis.mean_table(self.cells, self.models, self.chance, self.people)


def learner_names(learners: pd.DataFrame, factors: Sequence[str]) -> list[str]:
    """Each learner, with the settings that are swept and that it reads."""
    swept = [name for name in factors if name != "learner"]
    return [
        ", ".join(
            [row["learner"], *(f"{name} {row[name]}" for name in swept if row[name] != ABSENT.get(name))]
        )
        for row in learners.to_dict("records")
    ]


def _over_restarts(values: np.ndarray) -> np.ndarray:
    counts = np.isfinite(values).sum(axis=0)
    return np.nansum(values, axis=0, dtype=float) / np.where(counts > 0, counts, np.nan)
