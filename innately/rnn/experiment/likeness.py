"""Which model is most like the participants, trial by trial, and by how much.

Participants share words, so neither their trials nor their own correlations are independent. Intervals
therefore cluster by participant and by word at once (Cameron, Gelbach and Miller 2011).
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from innately.datasets.phonology.trials import TrialTable
from innately.rnn.experiment.analysis import PEOPLE, Model, closest, comparison_count, group_means
from innately.statistics import Estimate, t_interval

FEWEST = 3
"""Of participants, and of words, for an interval."""


class Clusters:
    """Which answered rows depend on each other: those of one participant, and those that share a word.

    The rows of a choice make one trial, which depends on every trial that has any of its words.
    """

    def __init__(self, trials: TrialTable, answered: np.ndarray) -> None:
        rows = np.flatnonzero(trials.test)[answered]
        choice, item = trials.choice[rows], trials.item[rows]
        self.subject, self.word = pd.factorize(trials.subject[rows])[0], pd.factorize(item)[0]
        self.trial = pd.factorize(np.where(choice >= 0, choice, -1 - rows))[0]
        self.size = np.bincount(self.trial)[self.trial]
        sums = np.zeros(self.trial.max() + 1, np.uint64)
        np.add.at(sums, self.trial, pd.util.hash_array(item))
        self.words = pd.factorize(sums)[0][self.trial]
        self.own_word, self.own_words = (
            pd.factorize(self.subject * (codes.max() + 1) + codes)[0] for codes in (self.word, self.words)
        )
        self.counts = int(self.subject.max()) + 1, int(min(self.word.max(), self.words.max())) + 1

    def interval(self, value: float, influence: np.ndarray, comparisons: int = 1) -> Estimate:
        """An estimate's interval, from each row's part in its error."""
        if (fewer := min(self.counts)) < FEWEST:
            return Estimate(value)
        whole = np.bincount(self.trial, influence)[self.trial]

        def sharing(word: np.ndarray, words: np.ndarray) -> float:
            """Trials with all their words in common would count once for each word."""
            repeated = np.bincount(words, whole * np.sqrt(self.size - 1) / self.size)
            return (np.bincount(word, whole) ** 2).sum() - (repeated**2).sum()

        subjects, words = (np.bincount(self.subject, influence) ** 2).sum(), sharing(self.word, self.words)
        variance = max(subjects + words - sharing(self.own_word, self.own_words), subjects, words)
        return t_interval(value, np.sqrt(variance * fewer / (fewer - 1)), fewer - 1, comparisons)


def likeness_table(trials: TrialTable, models: Sequence[Model], answers: np.ndarray) -> pd.DataFrame:
    """Each model's r between its probabilities and the answers, and the closest learner's `lead` over it.

    Both are centred on each participant's own mean, so that a readiness to say yes counts for nothing.
    """
    answered = np.isfinite(answers)
    clusters, models = Clusters(trials, answered), [model for model in models if model.kind != PEOPLE]

    def standard(values: np.ndarray) -> np.ndarray:
        """A network that diverged predicts no difference between words."""
        own = values[answered]
        own = np.nan_to_num(own - group_means(clusters.subject, own, clusters.counts[0])[clusters.subject])
        return own / size if (size := np.linalg.norm(own.round(6))) > 0 else own * np.nan

    said = standard(answers)

    def fitted(model: Model) -> tuple[float, np.ndarray]:
        """Its r, and each row's influence on that."""
        own = standard(model.probability)
        r = float(np.clip(own @ said, -1, 1))
        return r, own * said - r / 2 * (own**2 + said**2)

    best = closest(models, [fitted(model)[0] for model in models])
    top, top_influence = (np.nan, said * np.nan) if best is None else fitted(models[best])
    rows = []
    for number, model in enumerate(models):
        r, influence = fitted(model)
        own = Estimate(*np.clip(clusters.interval(r, influence), -1, 1))
        lead = clusters.interval(top - r, top_influence - influence, comparison_count(models, model))
        lead = Estimate() if number == best else lead
        rows.append({"model": model.name} | own.columns("r") | lead.columns("lead"))
    words = int(clusters.word.max()) + 1
    return pd.DataFrame(rows).assign(
        subjects=clusters.counts[0], words=words, answers=clusters.trial.max() + 1
    )
