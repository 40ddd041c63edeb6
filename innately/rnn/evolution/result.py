"""What an evolution of learners finds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from innately import statistics
from innately.datasets.phonology import FeatureTable
from innately.errors import InputError
from innately.illustrated import Illustrated
from innately.rnn.evolution.config import EvolveLearnerConfig
from innately.rnn.evolution.learner import EvolvedLearner

EVOLVED, BEFORE, RANDOM, NO_LEARNING = "evolved", "before", "random_search", "learning_off"
TEMPLATE, IDEAL = "template", "ideal"
CONTROLS = BEFORE, RANDOM, NO_LEARNING, TEMPLATE
NEW, TOGETHER = "(all that it met)", "(each in turn)"


@dataclass(frozen=True, eq=False)
class EvolveLearnerResult(Illustrated, report="innately.reports.evolve_learner.sections"):
    """Each replicate's learner, and how it and the controls do on what evolution never met.

    The models are `evolved`; `before` evolution; the best of a `random_search`; and the evolved with
    `learning_off`. Two more find words equally likely: all of the `template`'s, or if `ideal` the language's.

    All learners of a generation get the same lives, and no word comes twice in a life. The learner that is
    kept is the fittest, on more lives, of the search's mean and its last eight best. It is tested on 1,024
    languages that are drawn afresh, and on 256 of each family that was held out. A family with few patterns
    repeats them there, with other words. Fitness ignores the exposure, so a newborn may guess badly, and a
    lead over `learning_off` overstates what is learned.

    Attributes:
        config: The settings, with every default resolved.
        features, outputs, weights, rates: As in `EvolvedLearner`, with a first axis for the replicate.
        fitness: `(replicates,)` each learner's fitness, in more lives of the kind that selected it.
        history: The best and mean fitness of each generation.
        languages: For each replicate and new language, each model's mean log-probability of a test word.
        curves: For each replicate and family, each model's mean log-probability of the next word.
        fit: With `people`, in place of those two: each model's r on the experiments left out.
    """

    config: EvolveLearnerConfig
    features: FeatureTable
    outputs: tuple[str, ...]
    weights: dict[str, np.ndarray]
    rates: dict[str, np.ndarray]
    fitness: np.ndarray
    history: pd.DataFrame
    languages: pd.DataFrame | None = None
    curves: pd.DataFrame | None = None
    fit: pd.DataFrame | None = None

    def __repr__(self) -> str:
        return f"EvolveLearnerResult({self.config.learner}; fitness {self.fitness.max():.3f})"

    @property
    def best(self) -> int:
        """The fittest replicate, which `--from` takes. No test had a part in choosing it."""
        return int(self.fitness.argmax())

    def learner(self, replicate: int | None = None) -> EvolvedLearner:
        """The learner of one replicate, by default the `best`."""
        config, number = self.config, self.best if replicate is None else replicate
        if number not in range(config.replicates):
            raise InputError(f"the replicates are numbered from 0 to {config.replicates - 1}, not {number!r}")
        weights, rates = ({name: x[number] for name, x in own.items()} for own in (self.weights, self.rates))
        architecture = config.learner, config.hidden, config.activation
        return EvolvedLearner(*architecture, self.features, self.outputs, weights, rates, config.people)

    @cached_property
    def gains(self) -> pd.DataFrame | None:
        """The evolved learner's lead over each control, in nats a word, with 95% intervals over languages."""
        if self.languages is None:
            return None
        rows, together = [], self.languages[self.languages["met"]].assign(family=NEW)
        by = ["replicate", "family", "met"]
        for names, own in pd.concat([together, self.languages]).groupby(by, sort=False):
            rows.append(dict(zip(by, names, strict=True)) | own[[EVOLVED, IDEAL]].mean().to_dict())
            for control in CONTROLS:
                lead = statistics.describe((own[EVOLVED] - own[control]).to_numpy())
                rows[-1] |= statistics.Estimate(lead.mean, lead.low, lead.high).columns(f"over_{control}")
        return pd.DataFrame(rows).sort_values("replicate", kind="stable", ignore_index=True)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its CSV file."""
        names = "history", "gains", "curves", "languages", "fit"
        return {name: table for name in names if (table := getattr(self, name)) is not None}
