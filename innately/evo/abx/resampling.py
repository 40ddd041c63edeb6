"""Figures with 95% intervals that allow for the luck of the speakers and the luck of a life.

Tokens of one speaker are not independent, so the speakers' share of the variance comes from a jackknife that
leaves out one speaker at a time. The lives' share is the variance of their mean.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from innately.statistics import Estimate


@dataclass(frozen=True)
class Resampled:
    """A figure in each life, `(lives,)`, and its mean over lives without each speaker, `(speakers,)`.

    A figure that does not vary over one of the two has a single entry there. Leading axes hold many figures,
    which can be indexed and subtracted, and have their intervals from `Spread`.
    """

    lives: np.ndarray
    without: np.ndarray

    @classmethod
    def of_table(cls, values: np.ndarray) -> "Resampled":
        """The mean of `(lives, speakers)`."""
        speakers = values.mean(axis=0)
        without = (speakers.sum() - speakers) / (len(speakers) - 1) if len(speakers) > 1 else speakers
        return cls(values.mean(axis=1), without)

    @classmethod
    def stacked(cls, figures: Sequence["Resampled"]) -> "Resampled":
        return cls(np.stack([each.lives for each in figures]), np.stack([each.without for each in figures]))

    def __getitem__(self, index: Any) -> "Resampled":
        return Resampled(self.lives[index], self.without[index])

    def __iter__(self) -> Iterator["Resampled"]:
        return map(Resampled, self.lives, self.without)

    def __sub__(self, other: "Resampled") -> "Resampled":
        """The paired difference: life by life, and speaker by speaker."""
        return Resampled(self.lives - other.lives, self.without - other.without)

    def __truediv__(self, other: "Resampled") -> "Resampled":
        """The ratio of the means. Each life stands for its pull on that, since its own ratio may be wild."""
        ratio = self.value / other.value
        with np.errstate(divide="ignore", invalid="ignore"):
            return Resampled(
                ratio + (self.lives - ratio * other.lives) / other.value, self.without / other.without
            )

    @property
    def value(self) -> float:
        return float(self.lives.mean())

    def estimate(self) -> Estimate:
        """The value and its Student interval, which is NaN if nothing was repeated."""
        return Estimate(*map(float, Spread.of_sum(self).columns("").values()))

    def columns(self, name: str) -> dict[str, float]:
        """The estimate as cells of a table's row."""
        return self.estimate().columns(name)


class Spread(NamedTuple):
    """Any number of figures, with their standard errors and degrees of freedom."""

    value: np.ndarray
    error: np.ndarray
    degrees: float

    @classmethod
    def of_sum(cls, *parts: Resampled) -> "Spread":
        """The sum of figures from the same lives, each on speakers of its own."""
        lives, withouts = np.sum([part.lives for part in parts], axis=0), [part.without for part in parts]
        variance = lives.var(axis=-1) / max(lives.shape[-1] - 1, 1)
        variance += sum(each.var(axis=-1) * (each.shape[-1] - 1) for each in withouts)
        repeats = [each.shape[-1] - 1 for each in (lives, *withouts) if each.shape[-1] > 1]
        return cls(lives.mean(axis=-1), np.sqrt(variance), min(repeats, default=np.nan))

    def columns(self, name: str) -> dict[str, np.ndarray]:
        """The figures and their 95% intervals, as `Estimate` names them."""
        reach = self.error * special.stdtrit(self.degrees, 0.975)
        return {name: self.value, f"{name}_low": self.value - reach, f"{name}_high": self.value + reach}

    def p_above(self, least: float) -> np.ndarray:
        """The one-sided p-value of each figure's being no more than `least`."""
        return special.stdtr(self.degrees, (least - self.value) / np.maximum(self.error, 1e-9))


class Jackknife:
    """Averages outcomes of trials, each of which involves one or more speakers.

    Args:
        involved: `(roles, trials)` speaker numbers, below `speakers`.
    """

    def __init__(self, involved: np.ndarray, speakers: int):
        self._roles = involved.copy()
        for earlier, later in combinations(range(len(involved)), 2):  # a second mention counts for nobody
            self._roles[later, involved[later] == involved[earlier]] = speakers
        self._speakers, self._trials = speakers, involved.shape[1]
        self._left = self._trials - self._by_speaker(None)

    def percent(self, outcomes: np.ndarray) -> Resampled:
        """The mean of `(lives, trials)` outcomes in 0…1, as a percentage; NaN where no trial is left."""
        mean = outcomes.mean(axis=0, dtype=np.float64)
        removed = self._by_speaker(mean)
        with np.errstate(invalid="ignore"):
            lives = outcomes.sum(axis=1, dtype=np.float64) / self._trials
        without = (mean.sum() - removed) / np.where(self._left > 0, self._left, np.nan)
        return Resampled(100 * lives, 100 * without)

    def percent_in_turns(self, outcomes: np.ndarray, lives: int) -> Resampled:
        """The same for `(trials,)` outcomes, if that many lives took the trials in turn."""
        shares = [outcomes[life::lives] for life in range(lives)]
        whole = self.percent(outcomes[None])
        if not len(shares[-1]):
            return whole
        return Resampled(100 * np.array([share.mean(dtype=np.float64) for share in shares]), whole.without)

    def percent_by_life(self, outcomes: np.ndarray, life: np.ndarray, lives: int) -> Resampled:
        """The same for `(..., trials)` outcomes of many snapshots, where `life` says who took each trial.

        A life stands for its pull on the mean of all trials, so that their shares need not be equal.
        """
        from scipy.sparse import csc_array

        members = np.vstack([life, lives + self._roles]).T
        entries = np.ones(members.size), members.ravel(), np.arange(self._trials + 1) * members.shape[1]
        taking_part = csc_array(entries, shape=(lives + self._speakers + 1, self._trials))
        sums = (taking_part @ outcomes.reshape(-1, self._trials).T).T
        total = sums[:, :lives].sum(axis=1, keepdims=True)
        mean, taken = total / self._trials, np.bincount(life, minlength=lives)
        each = mean + (sums[:, :lives] - mean * taken) * lives / self._trials
        without = (total - sums[:, lives:-1]) / np.where(self._left > 0, self._left, np.nan)
        return Resampled(*(100 * part.reshape(*outcomes.shape[:-1], -1) for part in (each, without)))

    def _by_speaker(self, values: np.ndarray | None) -> np.ndarray:
        return np.sum([np.bincount(role, values, self._speakers + 1)[:-1] for role in self._roles], axis=0)
