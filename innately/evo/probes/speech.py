"""Recordings held in memory for probing, and the treatments that a network can be reared on."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from innately.datasets.speech import RATE, Corpus, level, spectrum

MOST_SECONDS = 1200.0
NOISY_DECIBELS = 10.0
CUTOFF_HERTZ = 400.0
FILTER_ORDER = 8

Treatment = Callable[[np.ndarray, np.random.Generator], np.ndarray]


class Speech:
    """At most about twenty minutes of a corpus, spread over its speakers. A token is one phone of it."""

    def __init__(self, corpus: Corpus, seed: int = 0):
        self.recordings = [each for each in corpus.sample(MOST_SECONDS, seed).recordings if each.frames]
        self.spectra = [recording.spectrum for recording in self.recordings]
        self.midpoints = [recording.midpoints for recording in self.recordings]
        self.phones = np.array([label for recording in self.recordings for label in recording.labels])
        self.speakers = self._for_each_token([recording.speaker for recording in self.recordings])
        self.has_audio = all(recording.has_audio for recording in self.recordings)

    @cached_property
    def audio(self) -> list[np.ndarray]:
        return [recording.audio() for recording in self.recordings]

    @property
    def groups(self) -> np.ndarray:
        """`(tokens,)`: what an interval treats as independent. Speakers, or a lone speaker's recordings."""
        if self.speakers.any():
            return self.speakers
        return self._for_each_token([recording.name for recording in self.recordings])

    def tokens(self, codes: Iterable[np.ndarray]) -> np.ndarray:
        """`(tokens, dimensions)`, from each recording's `(frames, dimensions)`."""
        return np.concatenate([code[at] for code, at in zip(codes, self.midpoints, strict=True)])

    def treated(self, treatment: Treatment, seed: int) -> list[np.ndarray]:
        """Each recording's spectrum after a treatment of its samples, at the clean recording's level."""
        random, pairs = np.random.default_rng(seed), zip(self.audio, self._levels, strict=True)
        return [spectrum(treatment(audio, random), clean) for audio, clean in pairs]

    @cached_property
    def _levels(self) -> list[float]:
        return [level(audio) for audio in self.audio]

    def _for_each_token(self, names: list[str]) -> np.ndarray:
        counts = [len(recording.labels) for recording in self.recordings]
        return np.unique(np.repeat(names, counts), return_inverse=True)[1]


def white_noise(audio: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Noise with the power of the speech, in its place."""
    return audio.std() * random.standard_normal(len(audio), np.float32)


def with_noise(audio: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The speech, `NOISY_DECIBELS` above white noise."""
    return audio + 10 ** (-NOISY_DECIBELS / 20) * white_noise(audio, random)


def low_passed(audio: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The speech through a Butterworth filter that leaves its rhythm and pitch."""
    from scipy import signal

    return signal.sosfilt(signal.butter(FILTER_ORDER, CUTOFF_HERTZ, fs=RATE, output="sos"), audio)
