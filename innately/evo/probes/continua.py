"""Identification and discrimination along synthetic continua, such as /ba/ to /da/.

A response is a code's whole course over the syllable, so no choice of a moment favours a fast or a slow code.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from innately.datasets.speech import CONTINUA, HOP, continuum, spectrum
from innately.evo.probes.learner import Learner

STEPS = 11
VOICES = 6
CONSONANTAL = np.array([vowel is not None for _, _, vowel in CONTINUA.values()])
UNMOVED = 1e-6


class Perception(NamedTuple):
    """How a code follows each continuum. Every field leads with `(lives, voices, continua)`.

    A code that moves evenly has a `rise` and a `share` of 0.2, and one that jumps at a boundary has 1.
    """

    position: np.ndarray
    """`(steps,)`: where each response lies on the line from the first, 0, to the last, 1."""
    distance: np.ndarray
    """`(steps - 1,)`: the distance between neighbouring responses, as a share of the sum."""
    rise: np.ndarray
    """How much `position` rises over the two steps across the boundary."""
    share: np.ndarray
    """The share of `distance` that lies in those two steps."""


class Stimuli:
    """Every syllable of every continuum. Each voice's syllables count as one recording, with one level."""

    def __init__(self, voices: int = VOICES):
        spoken = [
            [continuum(*ends, steps=STEPS, voice=v) for ends in CONTINUA.values()] for v in range(voices)
        ]
        syllables = [[syllable for steps in voice for syllable in steps] for voice in spoken]
        self._spectra = [
            spectrum(np.concatenate([s.audio()[: s.frames * HOP] for s in v])) for v in syllables
        ]
        lengths = np.array([syllable.frames for syllable in syllables[0]])
        self._rows = (lengths.cumsum() - lengths)[:, None] + np.arange(lengths.min())
        self._listened = np.arange(syllables[0][0].spans[0, 0] // HOP, lengths.min())

    def fixed(self, process: Callable[[np.ndarray], np.ndarray] = np.asarray) -> Perception:
        """The perception of the spectrum itself, or of a fixed function of it."""
        return self._perceived(self._sounds(process)[None, :, self._listened])

    def learned(self, learner: Learner, learned: Any) -> Perception:
        """The perception of each life."""
        return self._perceived(learner.respond(learned, self._sounds(learner.hear), self._listened))

    def _sounds(self, process: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return np.concatenate([process(voice)[self._rows] for voice in self._spectra])

    def _perceived(self, responses: np.ndarray) -> Perception:
        return perceive(responses.reshape(len(responses), len(self._spectra), len(CONTINUA), STEPS, -1))


def perceive(responses: np.ndarray) -> Perception:
    """Measure `(..., steps, dimensions)`. A code that does not move is given no boundary: all are zero."""
    moved = np.nan_to_num(responses.astype(np.float64) - responses[..., :1, :])
    position = _divided((moved * moved[..., -1:, :]).sum(-1), (moved[..., -1:, :] ** 2).sum(-1), UNMOVED**2)
    distance = np.linalg.norm(np.diff(moved, axis=-2), axis=-1)
    distance = _divided(distance, distance.sum(-1, keepdims=True), UNMOVED)
    before = _boundary(position) - 1
    rise = _pick(position.clip(0, 1), before + 2) - _pick(position.clip(0, 1), before)
    return Perception(position, distance, rise, _pick(distance, before) + _pick(distance, before + 1))


def _boundary(position: np.ndarray) -> np.ndarray:
    """The step nearest to where the position first passes one half.

    It keeps two steps from each end, since a jump beside an end leaves a category with one member.
    """
    past = np.maximum((position >= 0.5).argmax(axis=-1), 1)
    nearer_before = 0.5 - _pick(position, past - 1) < _pick(position, past) - 0.5
    return np.clip(past - nearer_before, 2, position.shape[-1] - 3)


def _pick(values: np.ndarray, step: np.ndarray) -> np.ndarray:
    return np.take_along_axis(values, step[..., None], axis=-1)[..., 0]


def _divided(values: np.ndarray, by: np.ndarray, least: float) -> np.ndarray:
    return np.divide(values, by, out=np.zeros_like(values), where=by > least)
