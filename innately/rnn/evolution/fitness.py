"""What makes a learner fit: predicting a world's languages, or answering as people did.

Either has the `words` that learners meet, a table of `lives`, the `strata` to draw them from, what each of
its `folds` leaves out, and a pure `fitness` of the log-probabilities in some of those lives.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from innately.datasets.phonology import FeatureTable
from innately.datasets.phonology.cell_means import CellMeans
from innately.datasets.phonology.trial_columns import find_column
from innately.datasets.phonology.trials import TrialTable
from innately.datasets.phonology.worlds import World
from innately.errors import InputError
from innately.rnn.evolution.config import EvolveLearnerConfig
from innately.rnn.evolution.lives import Strata
from innately.rnn.evolution.result import BEFORE, EVOLVED, IDEAL, NO_LEARNING, RANDOM, TEMPLATE, TOGETHER
from innately.rnn.experiment.analysis import Averager, Model, fit_table
from innately.rnn.experiment.cells import Cells
from innately.rnn.simulate import Sequences

Live = Callable[[str, int, int, Sequences], np.ndarray]
"""`(lives, steps)` log-probabilities from a model of some fold and replicate."""


class InWorld:
    """Fitness is the mean log-probability of the words that follow the exposure."""

    folds: tuple[str, ...] = ("",)

    def __init__(self, config: EvolveLearnerConfig, table: FeatureTable) -> None:
        self.config, length = config, config.exposure + config.tests
        self.world = World(config.families or {}, table, config.most_words, config.seed)
        self.words, self.new = self.world.words, self.world.for_testing(length)
        heard = self.world.for_evolution(config.languages, length).heard
        self.lives = Sequences(heard, np.ones(heard.shape, bool))
        self.strata = Strata.of([config.languages], config.lives)

    def fitness(self, scores: jax.Array, chosen: jax.Array, folds: jax.Array) -> jax.Array:
        return scores[:, :, self.config.exposure :].mean(axis=(1, 2))

    def test(self, live: Live) -> dict[str, pd.DataFrame]:
        """The result's `languages` and `curves`."""
        new, languages, curves = self.new, [], []
        about = pd.DataFrame(
            {"family": np.array(self.world.names)[new.family], "met": self.world.shares[new.family] > 0}
        )
        on, off = (Sequences(new.heard, np.full(new.heard.shape, learns)) for learns in (True, False))
        for replicate in range(self.config.replicates):
            scores = {model: live(model, 0, replicate, on) for model in (EVOLVED, BEFORE, RANDOM)}
            scores[NO_LEARNING] = live(EVOLVED, 0, replicate, off)
            for model, words in ((TEMPLATE, new.possible), (IDEAL, new.size)):
                scores[model] = np.broadcast_to(-np.log(words)[:, None], new.heard.shape)
            means = {model: own[:, self.config.exposure :].mean(axis=1) for model, own in scores.items()}
            languages.append(about.assign(replicate=replicate, **means))
            steps = about.loc[about.index.repeat(new.heard.shape[1])].assign(
                replicate=replicate,
                words_heard=np.indices(new.heard.shape)[1].ravel(),
                **{model: own.ravel() for model, own in scores.items()},
            )
            by = ["replicate", "family", "met", "words_heard"]
            curves.append(steps.groupby(by, sort=False, as_index=False).mean())
        return {
            "languages": pd.concat(languages, ignore_index=True),
            "curves": pd.concat(curves, ignore_index=True),
        }


class LikePeople:
    """Fitness is the fit of `innately experiment`, in a sample of subjects.

    The first fold has every experiment, and gives the learner. Each other is tested on one that it lacks.
    """

    def __init__(self, config: EvolveLearnerConfig, trials: TrialTable, people: CellMeans) -> None:
        self.config, self.trials, self.people, self.words = config, trials, people, trials.items
        self.cells = cells = Cells(trials, list(people.cells))
        column = find_column(cells.frame, "experiment")
        if column not in cells.between or cells.frame[column].nunique() < 2:
            raise InputError(
                "`people` needs means from two experiments or more, each with its own subjects and named in "
                "a column `experiment`, so that each can be left out in turn"
            )
        if trials.choice.max() >= 0 or trials.items.outputs is not None:
            raise InputError("`people` takes only yes-or-no tests of words, with no choices and no outputs")
        self.experiment = cells.frame[column].to_numpy(str)
        self.folds = ("", *map(str, dict.fromkeys(self.experiment)))
        self.mean = np.full(len(cells.frame), np.nan, np.float32)
        self.mean[cells.locate(people)] = people.mean
        self.seen = np.isfinite(self.mean) & (self.experiment != np.array(self.folds)[:, None])
        self.members = np.eye(cells.group.max() + 1, dtype=np.float32)[cells.group]
        self._lay_out()

    def _lay_out(self) -> None:
        """A life for each subject who is tested, group by group."""
        trials, cells = self.trials, self.cells
        group, cell = np.full(len(trials.names), -1), np.full(len(trials.test), -1, np.int32)
        group[cells.subject], cell[trials.test] = cells.group[cells.of_row], cells.of_row
        subjects = np.argsort(group, kind="stable")[(group < 0).sum() :]
        lengths = np.diff(trials.starts)[subjects].astype(np.int32)
        steps = np.arange(lengths.max())
        self.rows = rows = trials.order[(trials.starts[subjects, None] + steps).clip(max=len(cell) - 1)]
        self.cell = np.where(steps < lengths[:, None], cell[rows], -1)
        self.lives = Sequences(np.int32(trials.item[rows]), (trials.label & ~trials.test)[rows], lengths)
        self.strata = Strata.of(np.bincount(group[subjects]), self.config.lives)

    def fitness(self, scores: jax.Array, chosen: jax.Array, folds: jax.Array) -> jax.Array:
        def one(scores: jax.Array, cell: jax.Array, seen: jax.Array) -> jax.Array:
            sums, counts = (
                jax.ops.segment_sum(x.ravel(), cell.ravel(), len(self.mean))
                for x in (scores, jnp.ones_like(scores))
            )
            own, theirs = self._centred(sums / counts.clip(min=1), seen & (counts > 0))
            return own @ theirs / jnp.sqrt((own @ own) * (theirs @ theirs))

        return jax.vmap(one)(scores, jnp.asarray(self.cell)[chosen], jnp.asarray(self.seen)[folds])

    def _centred(self, means: Any, used: Any) -> list[Any]:
        """A learner's means and people's, each less its group's mean, and 0 in a cell that is not used."""
        sizes = (used @ self.members).clip(min=1)
        return [
            used * (x - self.members @ ((used * x) @ self.members / sizes))
            for x in (means, np.nan_to_num(self.mean))
        ]

    def test(self, live: Live) -> dict[str, pd.DataFrame]:
        """The result's `fit`. To be taken together, each fold's scores are scaled to the people it saw."""
        parts, average = [], Averager(self.cells)
        for replicate in range(self.config.replicates):
            models, lives = [], self.lives
            off = lives._replace(learning=np.zeros_like(lives.learning))
            for name in (EVOLVED, BEFORE, RANDOM, NO_LEARNING):
                left_out = np.zeros(len(self.cells.of_row))
                for fold, experiment in list(enumerate(self.folds))[1:]:
                    source, met = (EVOLVED, off) if name == NO_LEARNING else (name, lives)
                    scores = self._of_tests(live(source, fold, replicate, met))
                    own, theirs = self._centred(average(scores)[0], self.seen[fold])
                    rows = self.experiment[self.cells.of_row] == experiment
                    left_out[rows] = scores[rows] * np.sqrt((theirs @ theirs) / max(own @ own, 1e-12))
                models.append(Model(name, "learner", left_out, left_out))
            for experiment in (TOGETHER, *self.folds[1:]):
                kept = (self.experiment[self.cells.locate(self.people)] == experiment) | (
                    experiment == TOGETHER
                )
                people = replace(self.people, mean=np.where(kept, self.people.mean, np.nan))
                fit = fit_table(self.cells, models, people).drop(columns="measure")
                parts.append(pd.DataFrame({"replicate": replicate, "left_out": experiment, **fit}))
        return {"fit": pd.concat(parts, ignore_index=True)}

    def _of_tests(self, scores: np.ndarray) -> np.ndarray:
        by_row = np.zeros(len(self.trials.test))
        by_row[self.rows[self.cell >= 0]] = scores[self.cell >= 0]
        return by_row[self.trials.test]
