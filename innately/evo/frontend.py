"""Fixed processing: what lies between a recording and the input units, and never learns."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

import numpy as np
from pydantic import Field

from innately.datasets.speech import spectra
from innately.datasets.speech.spectra import BANDS, RANGE_DECIBELS, RATE
from innately.settings import Settings

ADAPTATION_FRAMES = 200
RELEASE_DECIBELS = 0.01  # in each frame
FLOOR_BELOW_TYPICAL = 10.0  # decibels
ERASES = (
    "This network centres each recording on its own mean, so a short one loses its sound: a lone vowel gets "
    "the code of silence. Keep sounds within longer speech, or evolve with frontend.normalise = running."
)

_DEVIATIONS_IN_RANGE = 6
_BAND_HERTZ = (np.arange(BANDS) + 0.5) * RATE / 2 / BANDS
_LOWEST_HERTZ, _HIGHEST_HERTZ = 100, 7500
_REACH_MELS = 170


class Frontend(Settings):
    """The fixed processing of each recording, in this order. By default there is only the spectrum."""

    level: Literal["file", "running"] = "file"
    """The loudness that the spectrum maps to 1. `file`: the recording's 99.9th percentile. `running`: the
    highest peak so far, which falls by 1 dB a second, but never below `lowest_level`."""
    lowest_level: float | None = Field(default=None, ge=-200, le=200)
    """In decibels. A run fills it in: 10 dB below the median level of its training recordings."""
    rescale: bool | None = None
    """Whether to map each band's `low` and `high` to 0 and 1. If unset, only precomputed features are."""
    low: tuple[float, ...] = Field(default=(), max_length=10_000)
    """A run fills in each band's mean in training speech, less three standard deviations."""
    high: tuple[float, ...] = Field(default=(), max_length=10_000)
    """The same, plus three standard deviations."""
    scale: Literal["linear", "mel"] = "linear"
    """`mel` spaces the 64 inputs evenly in mels from 100 to 7,500 Hz. Each is a triangular mean of the bands
    within 170 mels."""
    smoothing: int = Field(default=0, ge=0, le=50)
    """Each frame becomes a triangular mean with this many frames on either side."""
    lead: int = Field(default=0, ge=0, le=50)
    """Each frame gives way to the one this many later, so a network answers that much after a sound."""
    normalise: Literal["none", "running", "centre", "standardise"] = "none"
    """`running` moves each band's running mean to 0.5; that mean starts from `mean`, with a time constant of
    2 s. `centre` moves the band's mean over the whole recording to 0.5, which erases a lone steady sound.
    `standardise` also scales the band so that three standard deviations on either side fill 0…1."""
    mean: tuple[float, ...] = Field(default=(), max_length=10_000)
    """The spectrum from which the running mean starts. A run fills in the mean of its training speech."""

    @property
    def erases_steady_sounds(self) -> bool:
        """Whether a recording that holds one steady sound becomes the same input, whatever the sound."""
        return self.normalise in ("centre", "standardise")

    def with_level_of(self, recordings: Sequence[np.ndarray]) -> "Frontend":
        """These settings with `lowest_level` taken from some training samples, if it is needed and unset."""
        if self.level != "running" or self.lowest_level is not None or not recordings:
            return self
        typical = float(np.median([spectra.level(samples) for samples in recordings]))
        return self.model_copy(update={"lowest_level": round(typical - FLOOR_BELOW_TYPICAL, 1)})

    def with_mean_of(self, heard: Sequence[np.ndarray]) -> "Frontend":
        """These settings with `mean` taken from some training spectra, if it is needed and unset."""
        if self.normalise != "running" or self.mean or not any(map(len, heard)):
            return self
        mean = sum(np.sum(each, axis=0, dtype=float) for each in heard) / sum(map(len, heard))
        return self.model_copy(update={"mean": tuple(np.round(mean, 3).tolist())})


def spectrum(samples: np.ndarray, frontend: Frontend, level: float | None = None) -> np.ndarray:
    """The `(frames, 64)` spectrum of 16 kHz samples. `level` stands in for the file's, where that is used."""
    if frontend.level == "file":
        return spectra.spectrum(samples, level)
    bands = spectra.decibels(samples)
    fallen = RELEASE_DECIBELS * np.arange(len(bands))
    peaks = np.maximum.accumulate(bands.max(axis=1) + fallen) - fallen
    lowest = spectra.level(np.zeros(0)) if frontend.lowest_level is None else frontend.lowest_level
    return np.clip(1 + (bands - np.maximum(peaks, lowest).astype(np.float32)[:, None]) / RANGE_DECIBELS, 0, 1)


def rescaled(spectrum: np.ndarray, frontend: Frontend) -> np.ndarray:
    """A spectrum in float32, with `low` at 0 and `high` at 1 if the front end has those."""
    bands, low, high = (np.asarray(each, np.float32) for each in (spectrum, frontend.low, frontend.high))
    return (bands - low) / (high - low) if frontend.rescale and len(low) else bands


def network_input(spectrum: np.ndarray, frontend: Frontend) -> np.ndarray:
    """What the input units receive for one recording's `(frames, bands)` spectrum, in the same shape."""
    bands = rescaled(spectrum, frontend)
    if not len(bands):
        return bands
    start = np.array([frontend.mean or (0.5,) * bands.shape[1]], np.float32)
    if frontend.scale == "mel":
        bands, start = _warped(bands), _warped(start)
    if frontend.smoothing:
        bands = _smoothed(bands, frontend.smoothing)
    if frontend.lead:
        bands = np.pad(bands, ((0, frontend.lead), (0, 0)), mode="edge")[frontend.lead :]
    if frontend.normalise == "running":
        return np.clip(0.5 + bands - _running_mean(bands, start), 0, 1)
    return bands if frontend.normalise == "none" else _normalised(bands, frontend.normalise == "standardise")


def input_hertz(frontend: Frontend) -> np.ndarray:
    """`(64,)`: the frequency at the centre of each input."""
    return _BAND_HERTZ.copy() if frontend.scale == "linear" else 700 * np.expm1(_centre_mels() / 1127)


def _mels(hertz: np.ndarray | float) -> np.ndarray:
    return 1127 * np.log1p(hertz / 700)


def _centre_mels() -> np.ndarray:
    return np.linspace(_mels(_LOWEST_HERTZ), _mels(_HIGHEST_HERTZ), BANDS)


@cache
def _mel_filters() -> np.ndarray:
    """`(bands, inputs)`: weights that add up to 1 for each input."""
    filters = np.maximum(0, 1 - np.abs(_mels(_BAND_HERTZ)[:, None] - _centre_mels()) / _REACH_MELS)
    return (filters / filters.sum(axis=0)).astype(np.float32)


def _warped(bands: np.ndarray) -> np.ndarray:
    return np.einsum("fb,bi->fi", bands, _mel_filters())  # not BLAS, whose rounding depends on its threads


def _smoothed(bands: np.ndarray, reach: int) -> np.ndarray:
    weights = (np.bartlett(2 * reach + 3)[1:-1] / (reach + 1)).astype(np.float32)
    padded = np.pad(bands, ((reach, reach), (0, 0)), mode="edge")
    return sum(
        (weight * padded[k : k + len(bands)] for k, weight in enumerate(weights)), np.zeros_like(bands)
    )


def _running_mean(bands: np.ndarray, start: np.ndarray) -> np.ndarray:
    """An exponential mean, by doubling its reach. Importing SciPy's filters takes longer than encoding."""
    moved, reach = (bands - start) / ADAPTATION_FRAMES, 1
    while reach < min(len(bands), 20 * ADAPTATION_FRAMES):
        moved[reach:] += (1 - 1 / ADAPTATION_FRAMES) ** reach * moved[:-reach]
        reach *= 2
    return start + moved


def _normalised(bands: np.ndarray, scaled: bool) -> np.ndarray:
    bands = bands - bands.mean(axis=0)
    if scaled:
        bands = bands / (_DEVIATIONS_IN_RANGE * np.maximum(bands.std(axis=0), 1e-3))
    return np.clip(0.5 + bands, 0, 1)
