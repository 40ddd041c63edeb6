"""Training speech as one table of frames, and the stretches of it that a life hears.

A tape holds a loop of recordings, in a seeded order, for each corpus. A life is tested on a stretch that
starts anywhere in one loop, and trains on a stretch of its recordings that the test does not touch. So its
rows are two runs of consecutive numbers, which cost almost nothing to make and stream well from memory. With
noise, the frames of all the loops come once for each level.
"""

from collections import defaultdict
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from innately import draws
from innately.datasets.speech import HOP, Corpus
from innately.evo.config import EvolveConfig
from innately.evo.fitness import BLOCK
from innately.evo.genome import Array
from innately.evo.hearing import Ear
from innately.evo.packing import in_lanes
from innately.evo.params import Params, params_of
from innately.evo.variation import SNR_STEP
from innately.evo.world import World

LONGEST_TAPE = 4 * 3600 * 100  # frames; a longer corpus gives a new sample to each tape
WIDEST = 128  # bands; a wider front end has a shorter tape
NOISY_SHARE = 8  # with noise a tape is so many times shorter, however many levels it has
LONGEST_PASSAGE = 2000  # frames; a longer recording counts as several


class Tape(NamedTuple):
    """The arrays of a tape."""

    frames: Array
    """`(levels × frames, depth, 16)`: the input, after the fixed processing."""
    levels: Array
    """`(levels,)`: the signal-to-noise ratios."""
    loops: Array
    """`(corpora, 2)`: each loop's first frame and its length."""
    starts: Array
    """`(frames,)`: where in its loop the passage that holds each frame starts."""
    ends: Array
    """`(frames,)`: where it ends."""
    passed: Array
    """`(frames,)`: how many of the tokens below lie before each frame."""
    midpoints: Array
    """`(tokens,)`: each phone token's frame, in order, on two turns of each loop; and then padding."""
    phones: Array
    """`(tokens,)`: each token's phone, numbered from 0 in each corpus."""
    durations: Array
    """`(tokens,)`: each token's length in frames."""


class Extent(NamedTuple):
    """The most that a life needs of a tape: the static sizes of its arrays."""

    train: int
    test: int
    tokens: int
    rounds: int
    """More than the times that training goes round what the test leaves free."""


class Exposure(NamedTuple):
    """What one life hears."""

    train_rows: jax.Array
    test_rows: jax.Array
    test_frames: jax.Array
    """How many of `test_rows` count."""
    at: jax.Array
    """`(tokens,)`: the test steps at phones' midpoints, and then padding."""
    phones: jax.Array
    """`(tokens,)`: their phones; −1 for padding."""
    durations: jax.Array


def record(
    corpus: Corpus, config: EvolveConfig, ear: Ear, number: int, world: World | None = None
) -> tuple[Tape, Extent]:
    """The tape of this number, and the room that lives need at any point of the sweep.

    A short corpus gives no more than a third of itself to the test.
    """
    world = world or World(config, corpus)
    corpora, params = [corpus, *world.corpora], params_of(config)
    most = (
        LONGEST_TAPE
        * WIDEST
        // max(ear.bands, WIDEST)
        // len(corpora)
        // (NOISY_SHARE if world.levels else 1)
    )
    lengths = np.array([min(sum(each.frames for each in part.recordings), most) for part in corpora])
    firsts, shape = np.cumsum(lengths) - lengths, in_lanes(np.zeros(ear.bands)).shape
    frames = np.empty((len(world.levels) or 1, lengths.sum(), *shape), np.float32)
    passages, tokens = [], []
    for part, first, length in zip(corpora, firsts, lengths, strict=True):
        cuts, found = _fill(frames[:, first : first + length], part, world, ear, [config.seed, number])
        passages.append(np.repeat([cuts[:-1], cuts[1:]], np.diff(cuts), axis=1))
        tokens += [found + np.array([[2 * first + turn * length], [0], [0]]) for turn in range(2)]
    midpoints, phones, durations = _padded(np.hstack(tokens), 2 * lengths.sum())
    places = np.arange(lengths.sum()) + np.repeat(firsts, lengths)
    passed, tests = np.searchsorted(midpoints, places), np.minimum(params.test_frames.max(), lengths // 3)
    indexes = np.stack([firsts, lengths], 1), *np.hstack(passages), passed, midpoints, phones, durations
    levels = np.array(world.levels or [0], np.float32)
    tape = Tape(frames.reshape(-1, *shape), levels, *(index.astype(np.int32) for index in indexes))
    train = max(int(params.train_frames.max()), 1)
    room = int((np.searchsorted(midpoints, places + np.repeat(tests, lengths)) - passed).max())
    rounds = 2 + 3 * train // int(lengths.min())  # a third of a loop is always free
    return tape, Extent(train, int(tests.max()), max(room + -room % BLOCK, BLOCK), rounds)


def _fill(
    frames: np.ndarray, corpus: Corpus, world: World, ear: Ear, seed: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Write one loop. Returns its passages' bounds, and its tokens' midpoints, phones and durations."""
    length, numbers = frames.shape[1], {phone: k for k, phone in enumerate(corpus.phones)}
    cuts, tokens = [length], []
    for index, passages in _passages(corpus, length, seed).items():
        recording = corpus.recordings[index]
        bands, midpoints = in_lanes(world.inputs(recording, ear)), recording.midpoints
        labels = np.array([numbers[label] for label in recording.labels], int)
        durations = np.maximum(np.diff(recording.spans)[:, 0] // HOP, 1)
        for start, end, place in passages:
            frames[:, place : place + end - start] = bands[:, start:end]
            inside = (start <= midpoints) & (midpoints < end)
            tokens.append(np.stack([midpoints - start + place, labels, durations])[:, inside])
            cuts.append(place)
    found = np.hstack(tokens)
    return np.sort(cuts), found[:, np.argsort(found[0], kind="stable")]


def _passages(corpus: Corpus, length: int, seed: list[int]) -> dict[int, list[tuple[int, int, int]]]:
    """For each recording in a loop, the start and end of its passages, and their places in the loop."""
    most, passages = min(LONGEST_PASSAGE, length // 6), []
    for index, recording in enumerate(corpus.recordings):
        parts = max(-(-recording.frames // most), 1)
        passages += [
            (index, k * recording.frames // parts, (k + 1) * recording.frames // parts) for k in range(parts)
        ]
    placed, place = defaultdict(list), 0
    for turn in np.argsort(np.random.PCG64(seed).random_raw(len(passages)), kind="stable"):
        index, start, end = passages[turn]
        if size := min(end - start, length - place):
            placed[index].append((start, start + size, place))
            place += size
    return placed


def _padded(tokens: np.ndarray, never: int) -> np.ndarray:
    """A power of two of tokens, so that tapes share a compilation. No life reaches those that are added."""
    count = tokens.shape[1]
    return np.hstack([tokens, np.tile([[never], [0], [1]], (1 << count.bit_length()) - count)])


def exposure(tape: Tape, extent: Extent, key: draws.Key, params: Params) -> Exposure:
    """Draw the speech of one life. If too little is left for training, the life hears it again."""
    origin, length = tape.loops[draws.below(key, 2, len(tape.loops)) if len(tape.loops) > 1 else 0]
    test_frames = jnp.minimum(jnp.minimum(params.test_frames, extent.test), length // 3)
    first = draws.below(key, 0, length)
    last = first + test_frames - 1
    after = tape.ends[origin + _wrapped(last, length, 2)] + length * (last >= length)
    free = tape.starts[origin + first] + length - after
    heard = _wrapped(draws.below(key, 1, free) + jnp.arange(extent.train), free, extent.rounds)
    tokens = jnp.minimum(tape.passed[origin + first] + jnp.arange(extent.tokens), len(tape.midpoints) - 1)
    at = tape.midpoints[tokens] - 2 * origin - first
    if len(tape.levels) > 1:
        origin += len(tape.starts) * drawn_level(tape.levels, key, params)
    return Exposure(
        train_rows=origin + _wrapped(after + heard, length, 2),
        test_rows=origin + _wrapped(first + jnp.arange(extent.test), length, 2),
        test_frames=test_frames,
        at=jnp.minimum(at, test_frames - 1),
        phones=jnp.where(at < test_frames, tape.phones[tokens], -1),
        durations=tape.durations[tokens],
    )


def drawn_level(levels: jax.Array, key: draws.Key, params: Params) -> jax.Array:
    """Which of the signal-to-noise ratios belongs to the life whose speech has this key."""
    steps = draws.below(key, 3, 2 * params.snr_steps + 1) - params.snr_steps
    return jnp.abs(levels - (params.snr + SNR_STEP * steps)).argmin()


def _wrapped(x: jax.Array, period: Array, rounds: int) -> jax.Array:
    """`x % period` for `x < rounds * period`, without a division, which CPUs do not vectorise."""
    for bit in reversed(range((rounds - 1).bit_length())):
        x = jnp.where(x >= period << bit, x - (period << bit), x)
    return x
