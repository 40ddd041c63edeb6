"""Standard codes of speech, against which an evolved one is measured."""

import numpy as np
import scipy.fft

from innately.datasets.speech import HOP, RATE
from innately.evo.probes.linear import discriminants, principal_components
from innately.evo.probes.scoring import Code
from innately.evo.probes.speech import Speech

DIMENSIONS = 8
CEPSTRA = 13
MEL_BANDS = 26
WINDOW = 400
POINTS = 512
PRE_EMPHASIS = 0.97


def yardsticks(train: Speech, test: Speech) -> dict[str, Code]:
    """Each yardstick as it is, then centred: less each recording's mean. They are fitted to `train` alone."""
    halves = (train, test)
    spectra = [half.spectra for half in halves]
    cepstra = [
        [mfccs(audio) for audio in half.audio] for half in halves if train.has_audio and test.has_audio
    ]
    codes: dict[str, Code] = {}
    for suffix, process in {"": _plain, ", centred": _centred}.items():
        bands, coefficients = (
            [half.tokens(map(process, frames)) for half, frames in zip(halves, kind, strict=False)]
            for kind in (spectra, cepstra)
        )
        codes |= {name + suffix: code for name, code in _codes(bands, coefficients, train.phones).items()}
    return codes


def mfccs(audio: np.ndarray) -> np.ndarray:
    """`(frames, 13)` cepstra of 25 ms windows centred on the 10 ms frames. The first is the log energy."""
    emphasised = np.append(audio[:1], audio[1:] - PRE_EMPHASIS * audio[:-1])
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(emphasised, (WINDOW - HOP) // 2), WINDOW)[::HOP]
    power = np.abs(scipy.fft.rfft(windows * np.hamming(WINDOW).astype(np.float32), POINTS)) ** 2 / POINTS
    floor = np.finfo(float).eps
    cepstra = scipy.fft.dct(np.log(np.maximum(power @ _mel_filters(), floor)), norm="ortho")[:, :CEPSTRA]
    cepstra[:, 0] = np.log(np.maximum(power.sum(axis=1), floor))
    return cepstra


def _codes(bands: list[np.ndarray], cepstra: list[np.ndarray], phones: np.ndarray) -> dict[str, Code]:
    """From the training and test tokens of the spectrum, and of the MFCCs if there are any."""
    components, axes = principal_components(bands[0], DIMENSIONS), discriminants(bands[0], phones, DIMENSIONS)
    codes = {
        "spectrum": bands,
        f"{DIMENSIONS} principal components": [tokens @ components for tokens in bands],
        f"{CEPSTRA} MFCCs": cepstra,
        f"{DIMENSIONS} supervised discriminants": [tokens @ axes for tokens in bands],
    }
    return {name: Code(*(tokens[None] for tokens in halves)) for name, halves in codes.items() if halves}


def _plain(frames: np.ndarray) -> np.ndarray:
    return frames


def _centred(frames: np.ndarray) -> np.ndarray:
    return frames - frames.mean(axis=0)


def _mel_filters() -> np.ndarray:
    """`(bins, bands)`: triangles, evenly spaced on the mel scale up to 8 kHz."""
    edges = 700 * np.expm1(np.linspace(0, np.log1p(RATE / 2 / 700), MEL_BANDS + 2))
    hertz = np.fft.rfftfreq(POINTS, 1 / RATE)
    triangles = [np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(MEL_BANDS)]
    return np.stack(triangles, axis=1).astype(np.float32)
