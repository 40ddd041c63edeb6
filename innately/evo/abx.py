"""Phone ABX error: how often a token lies nearer to a token of another phone than to one of its own.

A token is a code's vector at a phone's midpoint. A trial takes tokens A and X of one phone and B of another,
and is an error if X is nearer to B than to A. Trials depend on the labels alone, so codes that are scored on
the same trials can be compared trial by trial.
"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Kind = Literal["pooled", "within", "across"]

FEWEST_TOKENS = 8
TRIALS = 400_000
NUMBERS_PER_BLOCK = 32_768


class Trials(NamedTuple):
    """Token numbers, each `(trials,)`. `a` and `x` share a phone, and `b` has another."""

    a: np.ndarray
    b: np.ndarray
    x: np.ndarray


def abx_error(tokens: ArrayLike, phones: ArrayLike) -> np.ndarray:
    """The percentage of trials that go wrong, whoever speaks. Chance is 50.

    Args:
        tokens: `(..., tokens, dimensions)`. Leading axes hold codes to score on the same trials.
        phones: `(tokens,)` labels. Phones with fewer than `FEWEST_TOKENS` tokens are left out.

    Returns:
        `(...)` percentages; NaN if fewer than two phones are common enough.
    """
    codes, trials = np.asarray(tokens), draw_trials(phones)
    errors = np.full(codes.shape[:-2], np.nan)
    if len(trials.x):
        for code in np.ndindex(errors.shape):
            errors[code] = 100 * trial_errors(codes[code], trials).mean(dtype=np.float64)
    return errors[()]


def trial_errors(tokens: ArrayLike, trials: Trials) -> np.ndarray:
    """For `(tokens, dimensions)`, each trial's error: 0, 1, or 0.5 for a tie or a distance that is NaN."""
    points, errors = np.ascontiguousarray(tokens, np.float64), np.empty(len(trials.x), np.float32)
    size = max(NUMBERS_PER_BLOCK // points.shape[1], 1)
    with np.errstate(invalid="ignore", over="ignore"):
        for start in range(0, len(errors), size):
            a, b, x = (points.take(numbers[start : start + size], axis=0) for numbers in trials)
            to_a, to_b = _squared_distance(a, x), _squared_distance(b, x)
            errors[start : start + size] = 0.5 + 0.5 * (to_a > to_b) - 0.5 * (to_a < to_b)
    return errors


def draw_trials(
    phones: ArrayLike, speakers: ArrayLike = 0, kind: Kind = "pooled", count: int = TRIALS
) -> Trials:
    """Draw an ordered pair of phones, then speakers, then tokens, each uniformly from those possible.

    `within` takes all three tokens from one speaker, `across` takes A and B from one speaker and X from
    another, and `pooled` ignores speakers. There are no trials if the labels allow none.
    """
    random = np.random.default_rng(0)
    shelves = _Shelves(np.asarray(phones), np.asarray(0 if kind == "pooled" else speakers))
    possible = _possible_cells(shelves.sizes, kind)
    if not possible.any():
        return Trials(*np.zeros((3, 0), np.intp))
    pair = np.sort(random.choice(np.flatnonzero(possible.any(axis=2)), count))
    same, other = np.divmod(pair, len(possible))
    speaker = _draw_true(possible.reshape(-1, possible.shape[2]), pair, random)
    first = random.integers(shelves.sizes[same, speaker])
    a, b = shelves.token(same, speaker, first), shelves.draw(other, speaker, random)
    if kind == "across":
        return Trials(
            a, b, shelves.draw(same, _another_speaker(shelves.sizes, same, speaker, random), random)
        )
    return Trials(a, b, shelves.token(same, speaker, _another(first, shelves.sizes[same, speaker], random)))


class _Shelves:
    """The tokens, sorted by phone and speaker. `sizes` is `(phones, speakers)`, and zero for rare phones."""

    def __init__(self, phones: np.ndarray, speakers: np.ndarray):
        phone_names, phone = np.unique(phones, return_inverse=True)
        speaker_names, speaker = np.unique(speakers, return_inverse=True)
        shape, shelf = (len(phone_names), len(speaker_names)), phone * len(speaker_names) + speaker
        sizes = np.bincount(shelf, minlength=shape[0] * shape[1]).reshape(shape)
        self.order, self.starts = np.argsort(shelf, kind="stable"), sizes.cumsum().reshape(shape) - sizes
        self.sizes = sizes * (sizes.sum(axis=1, keepdims=True) >= FEWEST_TOKENS)

    def token(self, phone: np.ndarray, speaker: np.ndarray, place: np.ndarray) -> np.ndarray:
        return self.order[self.starts[phone, speaker] + place]

    def draw(self, phone: np.ndarray, speaker: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return self.token(phone, speaker, random.integers(self.sizes[phone, speaker]))


def _possible_cells(sizes: np.ndarray, kind: Kind) -> np.ndarray:
    """`(A's phone, B's phone, their speaker)`: whether such a trial can be made."""
    has = sizes > 0
    has_x = has & (has.sum(axis=1, keepdims=True) > 1) if kind == "across" else sizes > 1
    return has_x[:, None] & has[None, :] & ~np.eye(len(sizes), dtype=bool)[:, :, None]


def _draw_true(allowed: np.ndarray, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each of `rows`, a column in which that row of `allowed` is true."""
    return _nth_true(allowed, rows, random.integers(allowed.sum(axis=1)[rows]))


def _another_speaker(
    sizes: np.ndarray, phone: np.ndarray, speaker: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    has = sizes > 0
    place = has.cumsum(axis=1)[phone, speaker] - 1
    return _nth_true(has, phone, _another(place, has.sum(axis=1)[phone], random))


def _nth_true(allowed: np.ndarray, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    counts = allowed.sum(axis=1)
    return np.nonzero(allowed)[1][(counts.cumsum() - counts)[rows] + places]


def _another(place: np.ndarray, size: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return (place + random.integers(1, size)) % size


def _squared_distance(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    difference = points - others
    return np.einsum("ij,ij->i", difference, difference)
