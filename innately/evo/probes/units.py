"""Which output units carry anything, and whether two networks have the same ones."""

import numpy as np
from scipy.optimize import linear_sum_assignment

DEAD_DEVIATION = 1e-3
DUPLICATE_CORRELATION = 0.95


def alive(tokens: np.ndarray) -> np.ndarray:
    """For `(tokens, units)`, whether each unit's activity varies. One that has diverged is dead too."""
    with np.errstate(invalid="ignore"):
        return tokens.std(axis=0, dtype=np.float64) > DEAD_DEVIATION


def correlations(tokens: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`(units, other units)` correlations over the same tokens; zero for a dead unit."""
    return _standardised(tokens).T @ _standardised(others) / len(tokens)


def originals(tokens: np.ndarray) -> np.ndarray:
    """For each unit, the first earlier unit that it repeats or mirrors, or -1."""
    repeats = np.tril(np.abs(correlations(tokens, tokens)) > DUPLICATE_CORRELATION, -1)
    return np.where(repeats.any(axis=1), repeats.argmax(axis=1), -1)


def feature_match(tokens: np.ndarray, others: np.ndarray) -> float:
    """The mean absolute correlation of two networks' live units, paired one to one as well as they can be.

    It is 1 for the same features in any order, sign or scale. A unit left without a partner counts as 0.
    """
    strength = np.abs(correlations(tokens, others))
    paired = strength[linear_sum_assignment(strength, maximize=True)]
    return float(paired.sum() / max(alive(tokens).sum(), alive(others).sum(), 1))


def _standardised(tokens: np.ndarray) -> np.ndarray:
    live, scores = alive(tokens), np.zeros(tokens.shape)
    varying = tokens[:, live].astype(np.float64)
    scores[:, live] = (varying - varying.mean(axis=0)) / varying.std(axis=0)
    return scores
