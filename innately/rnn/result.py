"""What a study of pattern learning finds."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from innately.datasets.phonology import FeatureTable, WordList
from innately.errors import InputError
from innately.illustrated import Illustrated
from innately.rnn.config import RnnConfig

if TYPE_CHECKING:
    from innately.rnn.trained import TrainedNetwork


@dataclass(frozen=True)
class RnnResult(Illustrated, report="innately.reports.rnn.sections"):
    """Tidy tables, each of which leads with the columns in `factors`.

    The curves hold a network that has stopped at its last values. They leave out a mean loss of over 16
    million. A network whose loss or scores cease to be finite has `diverged`: it has not learned, and has no
    measures.

    Attributes:
        config: The settings, with every default resolved.
        factors: The columns that tell cells apart: `condition`, `pattern`, and whichever of `learner`,
            `hidden`, `activation`, `init_scale`, `learning_rate`, `train_size` and `max_epochs` are swept.
        cells: A row per cell, with all nine of those columns, the `in_words` that each network trains on,
            and the pattern's `expression`. A learner with no hidden layer of ours has 0 and `none`.
        runs: A row per network: `restart`, `epochs`, `learned`, `diverged`, and `accuracy` on all the words.
            A network that did not learn has the cell's `max_epochs`. Other measures appear where they apply:
            `accuracy` and `forced_choice`, each also with `_withheld`, `_new_segments` and `_test`;
            `correlation` with the test words' ratings; and for a list with no OUT words, `log_probability`
            per segment, also with `_withheld` and `_new_segments`. With `weights`, `start` is the saved
            network that it began from.
        curves: A row per cell and `epoch`: how many networks are still `training`, and the mean `accuracy`
            and `loss` on words as they were met, each with the `_low` and `_high` of a 95% interval.
        scores: A row per cell and test word, in the file's order: `word`, its mean log-probability `score`
            and that score's `sd` over restarts, with `label` and `rating` if given. None without test words.
        features: The feature table.
        words: The word list, or None if the words came from a template.
        test: The test words, or None.
        weights: Trained weights by `cell number/parameter name`, each `(kept restarts, ...)`.
        chance: What guessing scores, for each measure in `runs` on which that is known and the same in every
            cell. Accuracy is not among them: it follows the share of IN words.
        tasks: The name of each learner's task, such as `classification` or `prediction`.
        fingerprints: For each row of `cells` whose learner is a user's, a digest of what it computes.
        modules: The user's modules by name, which a run folder does not hold.
    """

    config: RnnConfig
    factors: tuple[str, ...]
    cells: pd.DataFrame
    runs: pd.DataFrame
    curves: pd.DataFrame
    scores: pd.DataFrame | None
    features: FeatureTable
    words: WordList | None
    test: WordList | None
    weights: dict[str, np.ndarray]
    chance: dict[str, float] = field(default_factory=dict)
    tasks: dict[str, str] = field(default_factory=dict)
    fingerprints: dict[int, str] = field(default_factory=dict)
    modules: dict[str, Any] = field(default_factory=dict, compare=False, metadata={"saved": False})

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its CSV file: those above, and their summaries and comparisons.

        Every interval is a 95% one, in columns that end in `low` and `high`. A figure that the sample cannot
        give is empty.

        `epochs` has a row per cell:
        - `runs`, `not_learned` and `diverged` count its networks.
        - `mean`, `se`, `sd`, `low` and `high` are of the networks that learned, as in the paper.
        - `median` ranks the others last, and is empty if most did not learn.
        - `restricted_mean` counts each of the others as the most epochs allowed.

        `measures` has a row per cell and measure:
        - `runs` says whether it covers `all` networks, or those that `learned`.
        - `chance` is given if all cells share one.
        - The interval is Student's, cut off at the values that the measure can take.
        - If restarts go round several saved networks, means, intervals and tests take one mean for each of
          those.

        `comparisons` has a row per pair of cells, measure and method:
        - The cells differ in one `factor`, whose levels are `first` and `second`. The paper's patterns get
          the paper's eleven pairs. Other patterns, learners and activations get every pair or, past twelve
          levels, each against the first. A numeric sweep gets each level against the next.
        - The method `welch` is Welch's t-test; for epochs, on the networks that learned. Its `difference` is
          the first mean less the second. Its `effect` is Cohen's d on the mean of the two variances, with
          Bonett's interval.
        - The method `censored` is Gehan's test. Its `difference` is of restricted means. Its `effect` is the
          chance that a network of the first cell learns sooner, with DeLong's interval.
        - `p` is two-sided. It is empty where the criterion is unequal, and for accuracy unless about half of
          both patterns' words are IN.
        - `p_holm` is corrected over the rows with the same factor, condition, measure and method, and
          `p_study` over all the rows that could give a finding.
        - `finding` is the level that learned sooner or scored higher, if `p_study` is below 0.05.

        `kinds` has a row per measure and kind of pattern, in a survey:
        - The `relation` is `agree`, `differ` or `both hold`. The `span` says where the two values are.
        - `mean` is over the kind's `patterns`, whose own means run from `least` to `most`. Epochs are
          restricted means. The interval is over restarts.
        - `behind` is the distance from the best kind of that relation, with Bonferroni's interval.

        `baselines` has a row per cell, measure and model:
        - `bigram` has add-one smoothing over the whole feature table. The other n-gram models have
          Witten–Bell smoothing.
        - They count as many IN words as a network trains on. Where each network draws its own, they get the
          mean of up to eight draws.
        - Their forced choice is between words of equal length, or the test list's own trials.
        - The vowel and consonant bigrams give no probability to a whole word, and so have no
          `log_probability`.
        - Accuracy's baseline is the `commoner answer` or, for alternations, a learner that changes no word.

        `test` has a row per cell, model and measure:
        - A word's score is its log-probability, averaged over the cell's networks. The n-gram models count
          all the IN words that are not withheld. `length alone` prefers the shorter word.
        - `auc` is the chance that an IN word outscores an OUT word, with DeLong's interval. Without labels,
          it sets the groups whose names mean IN against those whose names mean OUT.
        - `pearson` and `spearman` are correlations with the ratings, with Fisher's interval and an
          uncorrected `p`.
        - Intervals are over the different `words`. A word that is listed several times counts once, with its
          mean rating and its commoner label.

        `groups` has each model's mean score for each `group` of test words.
        """
        from innately.rnn import summary

        own = {"runs": self.runs, "cells": self.cells, "curves": self.curves, "scores": self.scores}
        return {name: table for name, table in own.items() if table is not None} | summary.tables(self)

    def parameters(self, cell: int = 0) -> dict[str, Any]:
        """The kept weights of one row of `cells`, nested as Flax takes them, each `(kept restarts, ...)`."""
        from flax.traverse_util import unflatten_dict

        if not self.weights or not 0 <= cell < len(self.cells):
            raise InputError(f"cell {cell} has no kept weights; there are {len(self.cells)} cells")
        return unflatten_dict(self.weights, sep="/")[str(cell)]

    def network(self, cell: int = 0, restart: int | None = None, *, module: Any = None) -> "TrainedNetwork":
        """A kept network, which can `score` words, `sample` them, `produce` outputs, and give its `states`.

        Args:
            cell: Its row of `cells`.
            restart: Its number in `runs`; by default the first.
            module: For a result from a folder, the module that was trained, if it was your own.
        """
        from innately.rnn.design import Architecture
        from innately.rnn.materials import gather
        from innately.rnn.trained import restored

        self.parameters(cell)
        config, row = self.config, self.cells.iloc[cell]
        kept = range(
            config.first_restart, config.first_restart + min(config.keep_weights, config.restarts or 0)
        )
        if (restart := kept[0] if restart is None else restart) not in kept:
            raise InputError(f"only restarts {kept[0]} to {kept[-1]} were kept; `keep_weights` keeps more")
        if self.runs["diverged"].iloc[cell * (config.restarts or 0) + kept.index(restart)]:
            raise InputError(f"restart {restart} of cell {cell} diverged, so its weights mean nothing")
        return restored(
            config,
            gather(config, self.features, self.words, self.test),
            Architecture(row["learner"], int(row["hidden"]), row["activation"]),
            self.weights,
            cell,
            kept.index(restart),
            self.modules.get(row["learner"]) if module is None else module,
            self.fingerprints.get(cell, ""),
        )
