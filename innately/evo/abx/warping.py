"""The distance between whole phones: the mean angle between frames, along the cheapest warping path."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial import Chebyshev, Polynomial

from innately.evo.abx.trials import Triplets, ranges

LONGEST = 1000
"""Of a token with more frames, only so many from its middle are compared."""
CELLS_PER_BLOCK, NUMBERS_PER_BLOCK = 1 << 18, 1 << 19
MOST_THREADS = 8

# A path is one integer: its summed angle in fixed point, above its number of steps. So one `minimum` finds
# the cheapest path, and the shortest of equals, and equal paths tie exactly.
STEP_BITS, ANGLE_UNIT = 11, 2.0**-26
NO_PATH = 1 << 62

_FIT = Chebyshev.interpolate(lambda versine: np.arccos(1 - versine) / np.sqrt(versine), 5, domain=[0, 1])
_SERIES = _FIT.convert(kind=Polynomial).coef.astype(np.float32)


class Pairs(NamedTuple):
    """Distinct pairs of tokens, the shorter first; each trial's two `place`s among them; and their blocks."""

    first: np.ndarray
    second: np.ndarray
    place: np.ndarray
    blocks: list[np.ndarray]


class WholeTokens:
    """The direction of every frame of every token.

    Args:
        codes: Each recording's `(frames, dimensions)`. One is held at a time.
        spans: For each recording, `(tokens, 2)`: the first frame of each token, and the one after its last.
    """

    def __init__(self, codes: Iterable[np.ndarray], spans: Sequence[np.ndarray]):
        kept = [_middle(each) for each in spans]
        self._lengths = np.concatenate([lengths for _, lengths in kept])
        self._starts = self._lengths.cumsum() - self._lengths
        filled = 0
        for code, (starts, lengths) in zip(codes, kept, strict=True):
            if not len(starts):
                continue
            directions = _directions(code[np.minimum(ranges(starts, lengths), len(code) - 1)])
            if not filled:  # measured from a typical frame, small angles survive in single precision
                origin = np.median(directions, axis=0)
                self._frames = np.zeros((self._lengths.sum() + LONGEST, len(origin)), np.float32)
            self._frames[filled : filled + len(directions)] = directions - origin
            filled += len(directions)
        self._half_squares = np.einsum("fd,fd->f", self._frames, self._frames) / 2

    def distances(self, trials: Triplets) -> np.ndarray:
        """`(2, trials)`: the distance of X from A, and from B, in radians."""
        return self.measure(self.pairs(trials))

    def pairs(self, trials: Triplets) -> Pairs:
        """The work that trials need. It serves any code with these tokens and dimensions."""
        ends = np.concatenate([trials.a, trials.b]), np.tile(trials.x, 2)
        count = len(self._lengths)
        pairs, place = np.unique(np.minimum(*ends) * count + np.maximum(*ends), return_inverse=True)
        first, second = np.divmod(pairs, count)
        swapped = self._lengths[first] > self._lengths[second]
        first, second = np.where(swapped, second, first), np.where(swapped, first, second)
        return Pairs(first, second, place, list(self._blocks(first, second)))

    def measure(self, pairs: Pairs) -> np.ndarray:
        """The `distances` of the trials from which these pairs came."""
        first, second, place, blocks = pairs
        distances = np.empty(len(first))

        def measure(block: np.ndarray) -> None:
            distances[block] = self._warp(first[block], second[block])

        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
            list(pool.map(measure, blocks))
        return distances[place].reshape(2, -1)

    def _blocks(self, first: np.ndarray, second: np.ndarray) -> Iterator[np.ndarray]:
        """Pairs of like lengths, as many together as fit in a processor's cache."""
        step = 1 << np.maximum(np.log2(self._lengths).astype(int) - 2, 0)
        rounded = -(-self._lengths // step) * step
        sizes, size = np.unique(rounded, return_inverse=True)
        shapes = (size[first] * len(sizes) + size[second]).astype(np.uint16)
        order = np.argsort(shapes, kind="stable")
        for alike in np.split(order, np.flatnonzero(np.diff(shapes[order])) + 1):
            rows, columns = rounded[first[alike[0]]], rounded[second[alike[0]]]
            most = min(
                CELLS_PER_BLOCK // (rows * columns),
                NUMBERS_PER_BLOCK // ((rows + columns) * self._frames.shape[1]),
            )
            yield from np.array_split(alike, -(-len(alike) // max(most, 1)))

    def _warp(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        rows, columns = self._lengths[first], self._lengths[second]
        paths = _cheapest_paths(self._angles(first, second))[rows, columns, np.arange(len(first))]
        return (paths >> STEP_BITS) / (paths & (1 << STEP_BITS) - 1) * ANGLE_UNIT

    def _angles(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """`(rows, columns, pairs)`. A short token is padded with frames that its paths never reach."""
        (a, a_squares), (b, b_squares) = self._windows(first), self._windows(second)
        versines = np.add(a_squares[:, None], b_squares)  # 1 - cos, as half of the squared chord
        versines -= (a @ b.transpose(0, 2, 1)).transpose(1, 2, 0)
        return _arcversine(versines)

    def _windows(self, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`(tokens, frames, dimensions)`, and half of each frame's squared length as `(frames, tokens)`."""
        starts, length = self._starts[tokens], self._lengths[tokens].max()
        frames = sliding_window_view(self._frames, length, axis=0).transpose(0, 2, 1)[starts]
        return frames, self._half_squares[np.arange(length)[:, None] + starts]


def _middle(spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths = spans[:, 1] - spans[:, 0]
    return spans[:, 0] + np.maximum(lengths - LONGEST, 0) // 2, np.minimum(lengths, LONGEST)


def _directions(frames: np.ndarray) -> np.ndarray:
    """Unit vectors. A frame of zeros, or one that has diverged, points along an extra axis of its own."""
    frames = frames.astype(np.float64)
    norms = np.sqrt(np.einsum("fd,fd->f", frames, frames))[:, None]
    usable, directions = np.isfinite(norms) & (norms > 0), np.zeros((len(frames), frames.shape[1] + 1))
    np.divide(frames, norms, out=directions[:, :-1], where=usable)
    directions[:, -1:] = ~usable
    return directions


def _arcversine(versines: np.ndarray) -> np.ndarray:
    """`arccos(1 - versines)` to two parts in a million. NumPy's own would take half of all the time."""
    acute = np.minimum(versines, 2 - versines).clip(0, 1)
    angles = np.full_like(acute, _SERIES[-1])
    for coefficient in _SERIES[-2::-1]:
        angles *= acute
        angles += coefficient
    angles *= np.sqrt(acute, out=acute)
    angles -= (versines > 1) * np.float32(np.pi)
    return np.abs(angles, out=angles)


def _cheapest_paths(angles: np.ndarray) -> np.ndarray:
    """`(rows + 1, columns + 1, pairs)`: the cheapest path through the first so many frames of each token."""
    rows, columns, pairs = angles.shape
    paths = np.empty((rows + 1, columns + 1, pairs), np.int64)
    paths[0], paths[:, 0] = NO_PATH, NO_PATH
    paths[0, 0] = 0
    steps = paths[1:, 1:]
    steps[...] = (angles * np.float32(1 / ANGLE_UNIT)).astype(np.int32)
    steps <<= STEP_BITS
    steps += 1
    cells = paths.reshape(-1, pairs)
    for diagonal in range(2, rows + columns + 1):  # its cells depend only on the two diagonals before it
        start = max(diagonal - columns, 1) * columns + diagonal
        stop = min(diagonal - 1, rows) * columns + diagonal + 1
        here, left, above, corner = (
            cells[start - back : stop - back : columns] for back in (0, 1, columns + 1, columns + 2)
        )
        cheapest = np.minimum(left, above)
        here += np.minimum(cheapest, corner, out=cheapest)
    return paths
