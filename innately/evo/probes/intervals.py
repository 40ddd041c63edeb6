"""Figures with 95% intervals that allow for the luck of the speakers and the luck of a life.

Tokens of one speaker are not independent, so the speakers' share of the variance comes from a jackknife that
leaves out one speaker at a time. The lives' share is the variance of their mean.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A figure in each life, `(lives,)`, and its mean over lives without each speaker, `(speakers,)`.

    A figure that does not vary over one of the two has a single entry there.
    """

    lives: np.ndarray
    without: np.ndarray

    @classmethod
    def of_table(cls, values: np.ndarray) -> "Estimate":
        """The mean of `(lives, speakers)`."""
        speakers = values.mean(axis=0)
        without = (speakers.sum() - speakers) / (len(speakers) - 1) if len(speakers) > 1 else speakers
        return cls(values.mean(axis=1), without)

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The paired difference: life by life, and speaker by speaker."""
        return Estimate(self.lives - other.lives, self.without - other.without)

    @property
    def value(self) -> float:
        return float(self.lives.mean())

    def bounds(self) -> tuple[float, float, float]:
        """The value, and the lower and upper ends of its interval; NaN if nothing was repeated."""
        lives, speakers = len(self.lives), len(self.without)
        repeats = [count for count in (lives, speakers) if count > 1]
        if not repeats:
            return self.value, np.nan, np.nan
        variance = self.lives.var() / max(lives - 1, 1) + self.without.var() * (speakers - 1)
        reach = float(stdtrit(min(repeats) - 1, (1 + CONFIDENCE) / 2) * np.sqrt(variance))
        return self.value, self.value - reach, self.value + reach

    def columns(self, name: str) -> dict[str, float]:
        """The bounds as cells of a table's row."""
        return dict(zip((name, f"{name}_low", f"{name}_high"), self.bounds(), strict=True))


class Jackknife:
    """Averages outcomes of trials, each of which involves one or more speakers.

    Args:
        involved: `(roles, trials)` speaker numbers, below `speakers`.
    """

    def __init__(self, involved: np.ndarray, speakers: int):
        involved = np.sort(involved, axis=0)
        first_mention = np.diff(involved, axis=0, prepend=-1) != 0
        self._trial, self._speaker = np.nonzero(first_mention)[1], involved[first_mention]
        self._trials = involved.shape[1]
        self._left = self._trials - np.bincount(self._speaker, minlength=speakers)

    def percent(self, outcomes: np.ndarray) -> Estimate:
        """The mean of `(lives, trials)` outcomes in 0…1, as a percentage; NaN where no trial is left."""
        mean = outcomes.mean(axis=0, dtype=np.float64)
        removed = np.bincount(self._speaker, mean[self._trial], minlength=len(self._left))
        with np.errstate(invalid="ignore"):
            lives = outcomes.sum(axis=1, dtype=np.float64) / self._trials
        without = (mean.sum() - removed) / np.where(self._left > 0, self._left, np.nan)
        return Estimate(100 * lives, 100 * without)
