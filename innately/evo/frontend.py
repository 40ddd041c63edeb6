"""Fixed processing: what lies between a recording's spectrum and the input units, and never learns."""

from typing import Literal

import numpy as np

from innately.settings import Settings

_DEVIATIONS_IN_RANGE = 6


class Frontend(Settings):
    """The fixed processing of each recording's spectrum. By default there is none."""

    normalise: Literal["none", "centre", "standardise"] = "none"
    """`centre` moves each band's mean over the recording to 0.5. `standardise` also scales the band so that
    three standard deviations on either side fill 0…1."""


def network_input(spectrum: np.ndarray, frontend: Frontend) -> np.ndarray:
    """What the input units receive for one recording's `(frames, 64)` spectrum, in the same shape."""
    bands = np.asarray(spectrum, np.float32)
    if frontend.normalise == "none" or not len(bands):
        return bands
    bands = bands - bands.mean(axis=0)
    if frontend.normalise == "standardise":
        bands = bands / (_DEVIATIONS_IN_RANGE * np.maximum(bands.std(axis=0), 1e-3))
    return np.clip(0.5 + bands, 0, 1)
