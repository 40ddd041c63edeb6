"""What became of each chain's language."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from innately.datasets.phonology.trials import TrialTable
from innately.datasets.phonology.words import spelled
from innately.illustrated import Illustrated
from innately.rnn.chains.languages import distinct
from innately.rnn.experiment.config import ExperimentConfig
from innately.rnn.experiment.result import learner_names
from innately.statistics import Estimate, describe, proportion

ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class ChainsResult(Illustrated, report="innately.reports.chains.sections"):
    """Every generation of every chain. `chains`, `survival` and `languages` are its tables.

    A later learner hears its teacher's nth word wherever the first list has its nth different word. A
    predictor draws a word a segment at a time, from the segments that the template allows there. So only the
    end of a template can be optional, as in `CV(C)` or `XX(X)(X)`. Test rows and OUT words are passed over.

    A transducer is asked about words drawn afresh from the template. An output may be one segment longer than
    any word of the template or any output of the `rules`. A word fits an alternation if its output is what
    the rules give. Only words that the rules change are counted; to follow copying itself, set
    `rules.faithful = []`.

    A chain's draws follow from the seed, the subject's name, the restart and the generation. On another
    engine or machine, rounding can change one word and then the rest of that chain. The interval of `present`
    is Wilson's.

    A run has at most 100 patterns, 10,000,000 chains × (generations + 1) × patterns, and 200,000,000 segments
    in all its languages at one time.

    Attributes:
        config: The settings, with every default resolved.
        table: The trial table. `lists` is its data frame.
        learners: A row for each learner, with its settings.
        factors: Those of its columns that are swept.
        patterns: The names of the patterns, or of the rules.
        starts: The names of the groups that chains begin in.
        start: `(subjects,)` each one's place among those.
        sizes: `(subjects,)` the words in each language of their chains.
        share: `(learners, subjects, restarts, generations + 1, patterns)` the share of words that fit.
            Generation 0 is the first list. A chain has NaN from where a learner diverged.
        shuffled: The same, with each position's segments shuffled among the words. NaN for alternations.
        different_words: `(learners, subjects, restarts, generations + 1)`.
        chance: `(patterns,)` the share from a learner that knows nothing.
        last: `(learners, subjects, restarts, words, forms, length)` the last languages, as rows of the
            feature table. The forms are a word and any output.
        notes: How the trials were read, and what was passed over.
    """

    config: ExperimentConfig
    table: TrialTable
    learners: pd.DataFrame
    factors: tuple[str, ...]
    patterns: tuple[str, ...]
    starts: tuple[str, ...]
    start: np.ndarray
    sizes: np.ndarray
    share: np.ndarray
    shuffled: np.ndarray
    different_words: np.ndarray
    chance: np.ndarray
    last: np.ndarray
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return (
            f"ChainsResult({self.share[..., 0, 0].size:,} chains of {self.config.generations:,} generations)"
        )

    @cached_property
    def names(self) -> list[str]:
        """What the column `model` calls each row of `learners`."""
        return learner_names(self.learners, self.factors)

    @property
    def lists(self) -> pd.DataFrame:
        """Every subject's first list, which `trials=` takes back."""
        return self.table.frame

    def has_pattern(self, share: np.ndarray) -> np.ndarray:
        """Whether languages with these shares meet the setting `criterion`."""
        return share >= self.config.criterion - ROUNDING

    @cached_property
    def chains(self) -> pd.DataFrame:
        """A row for each chain, generation and pattern, up to any learner that diverged."""
        sound = np.broadcast_to(np.isfinite(self.different_words)[..., None], self.share.shape)
        *chain, generation, pattern = places = sound.nonzero()
        columns = self._named(*chain) | {
            "generation": generation,
            "pattern": pd.Categorical.from_codes(pattern, self.patterns),
            "share": self.share[places],
            "present": self.has_pattern(self.share[places]).astype(np.int8),
            "share_shuffled": self.shuffled[places],
            "different_words": self.different_words[places[:-1]].astype(np.int32),
        }
        return pd.DataFrame(columns)

    @cached_property
    def languages(self) -> pd.DataFrame:
        """A row for each word that a chain's last learner said."""
        said = np.arange(self.last.shape[3]) < self.sizes[:, None, None]
        places = (said & np.isfinite(self.different_words[..., -1:])).nonzero()
        columns = self._named(*places[:-1])
        for name, forms in zip(("word", "output"), self.last[places].swapaxes(0, 1), strict=False):
            codes, words = distinct(forms)
            columns[name] = pd.Categorical.from_codes(codes, spelled(words, self.table.items.table))
        return pd.DataFrame(columns)

    @cached_property
    def survival(self) -> pd.DataFrame:
        """A row for each model, start, pattern and generation, with 95% intervals over chains.

        `present` is the share of chains that have the pattern, and `share` the mean share of words that fit.
        `began` says whether most chains of that start had it in their first list, and `unbroken` how many
        have had it ever since.
        """
        rows = []
        for learner, start, pattern in np.ndindex(len(self.names), len(self.starts), len(self.patterns)):
            own, chance = self.start == start, self.chance[pattern]
            share, shuffled, words = (
                each[learner, own].reshape(-1, self.share.shape[3]).T
                for each in (self.share[..., pattern], self.shuffled[..., pattern], self.different_words)
            )
            needed = np.ceil((self.config.criterion - ROUNDING) * self.sizes[own]).clip(1).astype(int)
            by_luck = special.bdtrc(needed - 1, self.sizes[own], chance).mean()
            names = {
                "model": self.names[learner],
                "start": self.starts[start],
                "pattern": self.patterns[pattern],
            }
            names["began"] = self.has_pattern(share[0]).mean() > 0.5
            unbroken = self.has_pattern(np.fmin.accumulate(share))
            rows += [
                names | {"generation": number} | self._row(*each, by_luck, chance)
                for number, each in enumerate(zip(share, shuffled, words, unbroken, strict=True))
            ]
        return pd.DataFrame(rows)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its CSV file."""
        return {name: getattr(self, name) for name in ("survival", "chains", "languages", "lists")}

    def _row(
        self,
        share: np.ndarray,
        shuffled: np.ndarray,
        words: np.ndarray,
        unbroken: np.ndarray,
        by_luck: float,
        chance: float,
    ) -> dict[str, Any]:
        mean, mixed = describe(share), shuffled[np.isfinite(shuffled)]
        return {
            "chains": mean.n,
            **proportion(int(self.has_pattern(share).sum()), mean.n).columns("present"),
            "present_chance": by_luck,
            "present_shuffled": _mean(self.has_pattern(mixed)),
            "unbroken": _mean(unbroken[np.isfinite(share)]),
            **Estimate(mean.mean, *np.clip([mean.low, mean.high], 0, 1)).columns("share"),
            "share_chance": chance,
            "share_shuffled": _mean(mixed),
            "different_words": _mean(words[np.isfinite(words)]),
        }

    def _named(self, learner: np.ndarray, subject: np.ndarray, restart: np.ndarray) -> dict[str, Any]:
        """The columns that say which chain a row is of."""
        return {
            "model": pd.Categorical.from_codes(learner, self.names),
            "start": pd.Categorical.from_codes(self.start[subject], self.starts),
            "subject": pd.Categorical.from_codes(subject, self.table.names),
            "restart": restart,
        }


def _mean(values: np.ndarray) -> float:
    return float(values.mean(dtype=float)) if len(values) else np.nan
