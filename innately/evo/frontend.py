"""Fixed processing: what lies between a recording's spectrum and the input units, and never learns."""

from functools import cache
from typing import Literal

import numpy as np
from pydantic import Field

from innately.datasets.speech.spectra import BANDS, RATE
from innately.settings import Settings

_DEVIATIONS_IN_RANGE = 6
_BAND_HERTZ = (np.arange(BANDS) + 0.5) * RATE / 2 / BANDS
_LOWEST_HERTZ, _HIGHEST_HERTZ = 100, 7500
_REACH_MELS = 170


class Frontend(Settings):
    """The fixed processing of each recording's spectrum, in this order. By default there is none."""

    scale: Literal["linear", "mel"] = "linear"
    """`mel` spaces the 64 inputs evenly in mels from 100 to 7,500 Hz. Each is a triangular mean of the bands
    within 170 mels."""
    smoothing: int = Field(default=0, ge=0, le=50)
    """Each frame becomes a triangular mean with this many frames on either side."""
    normalise: Literal["none", "centre", "standardise"] = "none"
    """`centre` moves each band's mean over the recording to 0.5. `standardise` also scales the band so that
    three standard deviations on either side fill 0…1."""


def network_input(spectrum: np.ndarray, frontend: Frontend) -> np.ndarray:
    """What the input units receive for one recording's `(frames, 64)` spectrum, in the same shape."""
    bands = np.asarray(spectrum, np.float32)
    if not len(bands):
        return bands
    if frontend.scale == "mel":
        bands = _warped(bands)
    if frontend.smoothing:
        bands = _smoothed(bands, frontend.smoothing)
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


def _normalised(bands: np.ndarray, scaled: bool) -> np.ndarray:
    bands = bands - bands.mean(axis=0)
    if scaled:
        bands = bands / (_DEVIATIONS_IN_RANGE * np.maximum(bands.std(axis=0), 1e-3))
    return np.clip(0.5 + bands, 0, 1)
