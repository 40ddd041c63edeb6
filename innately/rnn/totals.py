"""Running totals over restarts, which keep a study's memory flat however many there are."""

from typing import NamedTuple

import numpy as np

from innately.errors import InputError

GRID = 2.0**24
"""Terms are rounded to multiples of 1 / GRID. Their sums are then exact, so their order does not matter."""
MOST_ENTRIES = 5_000_000


class Totals(NamedTuple):
    """Each leads with an axis of three: the count, sum and sum of squares of its finite terms."""

    accuracy: np.ndarray
    """`(3, 2, cells, epochs + 1)`: during each epoch, and on stopping after it."""
    loss: np.ndarray
    scores: np.ndarray
    """`(3, cells, test words)`, with one unused column if there are none."""


def no_totals(cells: int, epochs: int, test_words: int) -> Totals:
    if cells * (4 * epochs + test_words) > 4 * MOST_ENTRIES:
        raise InputError(
            f"{cells:,} cells of {epochs:,} epochs and {test_words:,} test words are too many "
            "to keep curves and scores for; split the sweep"
        )
    curve = 3, 2, cells, epochs + 1
    return Totals(np.zeros(curve), np.zeros(curve), np.zeros((3, cells, max(test_words, 1))))


def add(total: np.ndarray, index: tuple[np.ndarray | int, ...], terms: np.ndarray) -> None:
    """Add terms in place, each at its index."""
    finite = np.isfinite(terms)
    places, terms = np.ravel_multi_index(index, total.shape[1:])[finite], terms[finite].astype(float)
    for moment, values in zip(total, (1.0, terms, terms * terms), strict=True):
        np.add.at(moment.reshape(-1), places, np.rint(values * GRID) / GRID)


def mean_and_sd(total: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """NaN where there are too few terms."""
    count, first, second = total
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = np.maximum(second - first**2 / count, 0) / np.where(count > 1, count - 1, np.nan)
        return first / count, np.sqrt(variance)


def curve(total: np.ndarray) -> np.ndarray:
    """`(3, cells, epochs)` from epoch 1, with each network that has stopped held at its last value."""
    during, stopped = total[:, 0], total[:, 1]
    return during[..., 1:] + stopped.cumsum(axis=-1)[..., :-1]
