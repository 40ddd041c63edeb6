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
from innately.rnn.experiment.likeness import likeness_table

ADDED = "restart", "score", "probability", "untrained_score", "untrained_probability"
UNTRAINED = ", untrained"


class Responses(NamedTuple):
    """Arrays whose last two axes are restarts and test rows."""

    score: np.ndarray
    probability: np.ndarray


@dataclass(frozen=True, eq=False)
class ExperimentResult(Illustrated, report="innately.reports.experiment.sections"):
    """Every response of an experiment. `trials`, `means`, `effects`, `fit` and `likeness` are its tables.

    A sitting is a run of one subject's test rows with no exposure between them. A `pair` holds within one
    sitting, and alternatives that come twice in a sitting are two choices. A yes-or-no trial that is alone in
    its sitting is compared with the subject's other such trials.

    Initial weights follow from the seed, the subject's name and the restart, so a subject scores the same
    alone and among others. Rounding can change with the engine, the machine or the length of the table's
    longest word. Long exposure at a high rate can amplify that in single subjects.

    The n-gram models have Witten–Bell smoothing, and count only what their subject has heard so far: the
    outputs, if there are any. Past 50,000,000 words over all sittings, they are left out. A run has at most
    5,000,000 drawn rows, 500 segments to choose among, and 10,000,000 scores.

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
        """Each model's differences in `score` and `probability`, and `p` for the one `tested`.

        The t-test is paired where subjects have both kinds of trial, and Welch's where none has. It tests
        `probability`, or `score` if a side is made of whole yes-or-no sittings. `p` has Holm's correction.
        """
        return analysis.effect_table(self.cells, contrasts(self.config, self.cells), self.models, self.people)

    @cached_property
    def fit(self) -> pd.DataFrame | None:
        """Each model's `r` with people over the cells, and the `ceiling`. None without people's results.

        Yes-or-no tests set mean scores against people's means, after centring both within each group of
        subjects. Choices compare probabilities as they are, and count only one side of a two-way choice.
        `lead` is as in `likeness`, with Zou's interval over the cells.
        """
        if self.people is not None:
            return analysis.fit_table(Cells(self.table, list(self.people.cells)), self.models, self.people)
        return None if self.answers is None else analysis.fit_table(self.cells, self.models, self.answers)

    @cached_property
    def likeness(self) -> pd.DataFrame | None:
        """Each model's `r` with the participants' single answers. None without `answers`.

        `lead` is the closest learner's r less the model's. Intervals treat both participants and words as
        samples. Those of `lead` allow for picking the closest learner, by Bonferroni's correction.
        """
        return None if self.answers is None else likeness_table(self.table, self.models, self.answers)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its CSV file."""
        found = {"trials": self.trials, "lists": self.lists, "means": self._means, "effects": self.effects}
        return found | {name: own for name in ("fit", "likeness") if (own := getattr(self, name)) is not None}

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
