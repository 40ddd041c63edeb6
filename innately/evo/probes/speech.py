"""Recordings held in memory for probing, and the treatments that a network can be reared on."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from innately.datasets.speech import HOP, RATE, Corpus, Recording, level, spectrum

MOST_SECONDS = 1200.0
NOISY_DECIBELS = 10.0
CUTOFF_HERTZ = 400.0
FILTER_ORDER = 8
PULSE_HERTZ = 4.0

Treatment = Callable[[np.ndarray, np.random.Generator], np.ndarray]
FrontEnd = Callable[[Recording | np.ndarray, float | None], np.ndarray]
"""From a recording, or from samples and the level at which to hear them, to a spectrum."""


def plain_spectrum(sound: Recording | np.ndarray, level: float | None = None) -> np.ndarray:
    """The paper's front end."""
    return sound.spectrum if isinstance(sound, Recording) else spectrum(sound, level)


class Speech:
    """At most about twenty minutes of a corpus, spread over its speakers. A token is one phone of it."""

    def __init__(self, corpus: Corpus, seed: int = 0, front_end: FrontEnd = plain_spectrum):
        self.recordings = [each for each in corpus.sample(MOST_SECONDS, seed).recordings if each.frames]
        self.front_end = front_end
        self.spectra = [front_end(recording, None) for recording in self.recordings]
        self.midpoints = [recording.midpoints for recording in self.recordings]
        self.phones = np.array([label for recording in self.recordings for label in recording.labels])
        self.speakers = self._for_each_token([recording.speaker for recording in self.recordings])
        self.speaker_names = sorted({each.speaker for each in self.recordings if each.labels})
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
        return [self.front_end(treatment(audio, random), clean) for audio, clean in pairs]

    def silence(self, seconds: float) -> np.ndarray:
        """The spectrum of so much silence. Features that have no audio are held at their lowest value.

        It is one recording, since a running mean starts afresh with each, which a network hears as a sound.
        """
        if self.has_audio:
            frame = self.front_end(np.zeros(RATE, np.float32), None)[-1]
        else:
            frame = np.full_like(self.spectra[0][0], self._range[0])
        return np.tile(frame, (int(seconds * RATE / HOP) + 1, 1))

    def random_spectra(self, seed: int) -> list[np.ndarray]:
        """Every band of every frame drawn uniformly from the range of the speech."""
        random, (low, high) = np.random.default_rng(seed), self._range
        return [low + (high - low) * random.random(each.shape, np.float32) for each in self.spectra]

    def loudness_alone(self) -> list[np.ndarray]:
        """The mean spectrum of all the speech, rising and falling as a whole with each frame's mean."""
        shape = np.concatenate(self.spectra).mean(axis=0, dtype=np.float64)
        shape = (shape - shape.mean()).astype(np.float32)
        return [(shape + each.mean(axis=1, keepdims=True)).clip(*self._range) for each in self.spectra]

    @cached_property
    def _range(self) -> tuple[np.ndarray, np.ndarray]:
        """Of all bands together, or of each if they are features, which may differ in scale."""
        frames, axis = np.concatenate(self.spectra), None if self.has_audio else 0
        return frames.min(axis=axis), frames.max(axis=axis)

    @cached_property
    def _levels(self) -> list[float]:
        return [level(audio) for audio in self.audio]

    def _for_each_token(self, names: list[str]) -> np.ndarray:
        counts = [len(recording.labels) for recording in self.recordings]
        return np.unique(np.repeat(names, counts), return_inverse=True)[1]


def white_noise(audio: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Noise with the power of the speech, in its place."""
    return audio.std() * random.standard_normal(len(audio), np.float32)


def pulsed_noise(audio: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """White noise with the power of the speech, which swells and dies away at about the rate of syllables."""
    swell = np.sin(np.pi * PULSE_HERTZ / RATE * np.arange(len(audio), dtype=np.float32)) ** 2
    return white_noise(audio, random) * swell * (8 / 3) ** 0.5


def enveloped_noise(audio: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """White noise with the power that the speech has in each frame."""
    frames = audio[: len(audio) // HOP * HOP].reshape(-1, HOP)
    return (frames.std(axis=1, keepdims=True) * random.standard_normal(frames.shape, np.float32)).ravel()


def with_noise(audio: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The speech, `NOISY_DECIBELS` above white noise."""
    return audio + 10 ** (-NOISY_DECIBELS / 20) * white_noise(audio, random)


def low_passed(audio: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The speech through a Butterworth filter that leaves its rhythm and pitch."""
    from scipy import signal

    return signal.sosfilt(signal.butter(FILTER_ORDER, CUTOFF_HERTZ, fs=RATE, output="sos"), audio)
