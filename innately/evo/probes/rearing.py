"""Rears the same newborns on different sounds, and tests them all on the same speech."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from innately.evo.abx.resampling import Resampled
from innately.evo.probes.learner import Learner, Spectra
from innately.evo.probes.scoring import Code, Scorer
from innately.evo.probes.speech import (
    Speech,
    enveloped_noise,
    low_passed,
    pulsed_noise,
    white_noise,
    with_noise,
)

MINUTE = 60.0
LONG_SECONDS = 300.0
MOST_WHOLE_LIVES = 32
SHORT_SECONDS = (5.0, 15.0, 30.0)

NOTHING, SPEECH, SILENCE = "nothing", "speech", "silence"
WHITE_NOISE, RANDOM_SPECTRA = "white noise", "random spectra"
PULSED, ENVELOPED, LOUDNESS = "pulsed noise", "noise with speech's envelope", "speech's loudness alone"
NOISY, FILTERED = "speech in noise", "low-pass speech"
SWELLING = (PULSED, ENVELOPED, LOUDNESS)
RECORDED = "recorded sounds"
NOISES = (WHITE_NOISE, RANDOM_SPECTRA, *SWELLING, RECORDED)
"""The controls, none of which holds the spectrum of any phone."""
TREATMENTS = {
    WHITE_NOISE: white_noise,
    PULSED: pulsed_noise,
    ENVELOPED: enveloped_noise,
    NOISY: with_noise,
    FILTERED: low_passed,
}


class Condition(NamedTuple):
    """What a network hears while it learns. Another language is `foreign`."""

    sound: str
    seconds: float
    foreign: bool = False


class Reared(NamedTuple):
    """The lives of one condition: what they learned, their `(lives, tokens, outputs)` and their ABX error."""

    learned: Any
    tokens: np.ndarray
    abx: Resampled


def in_each_order(spectra: Spectra, lives: int, seed: int) -> list[Spectra]:
    """The recordings in the order that each life hears them."""
    random = np.random.default_rng([seed, 1])
    return [[spectra[k] for k in random.permutation(len(spectra))] for _ in range(lives)]


class Nursery:
    """Rears `lives` networks at a time. Life `n` hears the same recordings under every treatment."""

    def __init__(self, learner: Learner, scorer: Scorer, seconds: float, lives: int, seed: int = 0):
        self.learner, self.scorer, self.seconds, self.lives, self.seed = learner, scorer, seconds, lives, seed

    def conditions(
        self, exposures: Mapping[str, Speech], sounds: Speech | None = None
    ) -> Iterator[tuple[Condition, Reared]]:
        """No training, speech for several durations, then each other sound for the length of a life."""
        speech = self.scorer.train.spectra
        yield Condition(NOTHING, 0.0), self.rear(speech, 0)
        for seconds in sorted({*SHORT_SECONDS, MINUTE, LONG_SECONDS, self.seconds}):
            yield Condition(SPEECH, seconds), self.rear(speech, seconds)
        for sound, spectra in self._other_sounds():
            yield Condition(sound, self.seconds), self.rear(spectra, self.seconds)
        if sounds:
            yield Condition(RECORDED, self.seconds), self.rear(sounds.spectra, self.seconds)
        for name, exposure in exposures.items():
            yield Condition(name, self.seconds, foreign=True), self.rear(exposure.spectra, self.seconds)

    def rear(self, spectra: Spectra, seconds: float) -> Reared:
        return self.test(self.learn(spectra, seconds))

    def learn(self, spectra: Spectra, seconds: float) -> Any:
        """Lives that hear these recordings, each in its own order, repeated if they are too short."""
        return self.learner.learn(in_each_order(spectra, self.lives, self.seed), seconds)

    def test(self, learned: Any) -> Reared:
        tokens = self.tokens(learned)
        return Reared(learned, tokens, self.scorer.abx(tokens))

    def tokens(self, learned: Any, speech: Speech | None = None) -> np.ndarray:
        """`(lives, tokens, outputs)`, by default on the test speech."""
        speech = speech or self.scorer.test
        return np.concatenate(self.learner.respond(learned, speech.spectra, speech.midpoints), axis=1)

    def code(self, reared: Reared) -> Code:
        """The code of these lives: on the training speech too, and on whole phones."""
        spectra = self.scorer.test.spectra
        everywhere = [np.arange(len(spectrum)) for spectrum in spectra]
        frames = self.learner.respond(reared.learned[:MOST_WHOLE_LIVES], spectra, everywhere)
        return Code(self.tokens(reared.learned, self.scorer.train), reared.tokens, self.scorer.whole(frames))

    def _other_sounds(self) -> Iterator[tuple[str, list[np.ndarray]]]:
        speech = self.scorer.train
        yield SILENCE, [speech.silence(self.seconds)]
        yield RANDOM_SPECTRA, speech.random_spectra(self.seed)
        yield LOUDNESS, speech.loudness_alone()
        if speech.has_audio:
            yield from ((sound, speech.treated(each, self.seed)) for sound, each in TREATMENTS.items())
