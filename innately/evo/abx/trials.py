"""Draws ABX trials. They depend on the labels alone, so that codes can be compared trial by trial.

The mean over drawn trials estimates the field's nested mean: over pairs of phones, of the mean over speakers,
of that over contexts and X's speakers, of that over tokens. So the work does not grow with the corpus.
"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from innately.errors import InputError

Speakers = Literal["across", "within", "any"]

FEWEST_TOKENS = 8
TRIALS = 400_000
MOST_CELLS = 20_000_000


class Triplets(NamedTuple):
    """The token numbers of trials, each `(trials,)`. `a` and `x` share a phone, and `b` has another."""

    a: np.ndarray
    b: np.ndarray
    x: np.ndarray


def draw_trials(
    phones: ArrayLike,
    speakers: ArrayLike = 0,
    kind: Speakers = "any",
    count: int = TRIALS,
    *,
    contexts: ArrayLike = 0,
    fewest: int = FEWEST_TOKENS,
) -> Triplets:
    """Draw an ordered pair of phones, then speakers, then tokens, each uniformly from those possible.

    `within` takes all three tokens from one speaker, `across` takes A and B from one speaker and X from
    another, and `any` ignores speakers. The three always share their entry of `contexts`. Phones with less
    than `fewest` tokens are left out. There are no trials if the labels allow none.
    """
    groups = _TokenGroups(phones, contexts, 0 if kind == "any" else speakers, fewest)
    x_groups = groups.siblings - 1 if kind == "across" else np.minimum(groups.size - 1, 1)
    same, other = _cells(groups, x_groups > 0)
    if not len(same):
        return Triplets(*np.zeros((3, 0), np.intp))
    random = np.random.default_rng(0)
    cell = _draw_cells(groups, same, other, x_groups[same], count, random)
    same, other = same[cell], other[cell]
    place = random.integers(groups.size[same])
    a, b = groups.token(same, place), groups.draw(other, random)
    if kind != "across":
        return Triplets(a, b, groups.token(same, _another(place, groups.size[same], random)))
    eldest = groups.eldest[same]
    return Triplets(
        a, b, groups.draw(eldest + _another(same - eldest, groups.siblings[same], random), random)
    )


def errors_of(to_a: np.ndarray, to_b: np.ndarray) -> np.ndarray:
    """Each trial's error, from X's distances: 0, 1, or 0.5 for a tie or a distance that is NaN."""
    return np.float32(0.5) * (1 + (to_a > to_b).view(np.int8) - (to_a < to_b).view(np.int8))


class _TokenGroups:
    """Groups of tokens of one phone, context and speaker. Siblings differ in the speaker alone."""

    def __init__(self, phones: ArrayLike, contexts: ArrayLike, speakers: ArrayLike, fewest: int):
        numbers = (
            np.unique(np.asarray(each), return_inverse=True)[1] for each in (phones, contexts, speakers)
        )
        labels = np.stack(np.broadcast_arrays(*numbers))
        order = np.lexsort(labels[::-1])
        self._order = order[np.bincount(labels[0])[labels[0, order]] >= fewest]
        self._start, self.size = _runs(*labels[:, self._order])
        self.phone, self.context, self.speaker = labels[:, self._order[self._start]]
        starts, sizes = _runs(self.phone, self.context)
        self.eldest, self.siblings = starts.repeat(sizes), sizes.repeat(sizes)

    def token(self, group: np.ndarray, place: np.ndarray) -> np.ndarray:
        return self._order[self._start[group] + place]

    def draw(self, group: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return self.token(group, random.integers(self.size[group]))


def _cells(groups: _TokenGroups, has_x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of groups that can give A and B, in the order of A's phone, B's phone and their speaker."""
    order = np.lexsort((groups.speaker, groups.context)).astype(np.int32)
    starts, sizes = _runs(groups.context[order], groups.speaker[order])
    if (sizes**2).sum() > MOST_CELLS:
        raise InputError(
            f"there are more than the limit of {MOST_CELLS:,} combinations of two phones and a speaker; "
            "score fewer speakers or fewer labels"
        )
    partners = sizes.repeat(sizes)
    same, other = order.repeat(partners), order[ranges(starts.repeat(sizes), partners)]
    possible = has_x[same] & (same != other)
    same, other = same[possible], other[possible]
    ranked = np.lexsort((groups.speaker[same], groups.phone[other], groups.phone[same]))
    return same[ranked], other[ranked]


def _draw_cells(
    groups: _TokenGroups,
    same: np.ndarray,
    other: np.ndarray,
    weights: np.ndarray,
    count: int,
    random: np.random.Generator,
) -> np.ndarray:
    """A pair of phones, then a speaker, then one of that speaker's cells in proportion to its weight."""
    phones = groups.phone[same], groups.phone[other]
    first_cell, cells = _runs(*phones, groups.speaker[same])
    first_speaker, speakers = _runs(*(each[first_cell] for each in phones))
    if not groups.context.any():
        pair = np.sort(random.integers(len(speakers), size=count))
        return first_speaker[pair] + random.integers(speakers[pair])
    # Contexts make cells of few trials, whose errors differ widely, so each gets exactly its share.
    totals = np.add.reduceat(weights, first_cell) * speakers.repeat(speakers) * len(speakers)
    edges = (weights / totals.repeat(cells)).cumsum()
    return np.searchsorted(edges[:-1], (np.arange(count) + 0.5) / count)


def ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """`arange(start, start + size)` for each, end to end."""
    return np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes)


def grouped(keys: np.ndarray) -> list[np.ndarray]:
    """The places of each distinct key, in the keys' order."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def _runs(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and the length of each run of rows that are equal in every column."""
    starts = np.flatnonzero(np.any([np.diff(column, prepend=-1) != 0 for column in columns], axis=0))
    return starts, np.diff(starts, append=len(columns[0]))


def _another(place: np.ndarray, size: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return (place + random.integers(1, size)) % size
