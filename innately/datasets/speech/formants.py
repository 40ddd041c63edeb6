"""A source-filter synthesiser: pulses and breath through four formants, and hiss through one resonance."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from innately.datasets.speech.spectra import RATE

_STEP = 80  # samples between updates of the filters
_POINTS = 4 * _STEP
_FREQUENCIES = np.fft.rfftfreq(_POINTS, 1 / RATE).astype(np.float32)
_BANDWIDTHS = (90, 110, 160, 250)
_FOURTH_FORMANT = 3500


class Target(NamedTuple):
    """The synthesiser's controls at one moment. Frequencies are in hertz, for a man's voice."""

    first: float = 500
    second: float = 1500
    third: float = 2500
    voicing: float = 0
    breath: float = 0
    hiss: float = 0
    hiss_centre: float = 4000
    hiss_width: float = 2000
    muffling: float = 0
    """0 for an open mouth; towards 1, a nasal or a closure passes only the low frequencies."""


@dataclass(frozen=True)
class Voice:
    pitch: float
    """In hertz."""
    scale: float
    """What a shorter vocal tract multiplies each formant by."""
    tilt: float
    """The frequency, in hertz, above which the source falls away."""
    room: float
    """The amplitude of the noise in the speaker's room."""


def render(times: np.ndarray, targets: np.ndarray, voice: Voice, seed: int) -> np.ndarray:
    """16 kHz float32 samples that pass through (moments, controls) `targets` at `times`, in seconds."""
    samples = round(times[-1] * RATE)
    moments = np.arange(samples // _STEP + 2) * _STEP / RATE
    track = Target(*(np.interp(moments, times, column)[:, None].astype(np.float32) for column in targets.T))
    random = np.random.default_rng(seed)
    pulses = _spectra(_pulses(len(moments) * _STEP, voice.pitch, random))
    noise = _spectra(random.standard_normal(len(moments) * _STEP, np.float32))
    source = track.voicing * pulses / (1 + 1j * _FREQUENCIES / voice.tilt) + 0.05 * track.breath * noise
    hiss = 0.3 * track.hiss * noise * _band(track.hiss_centre * voice.scale**0.5, track.hiss_width)
    audio = _overlap_add(source * _tract(track, voice.scale) + hiss)[_STEP : _STEP + samples]
    return 0.1 * audio + np.float32(voice.room) * random.standard_normal(samples, np.float32)


def _pulses(samples: int, pitch: float, random: np.random.Generator) -> np.ndarray:
    """A glottal pulse train whose pitch wanders about the voice's own."""
    seconds = np.arange(samples) / RATE
    contour = pitch * (1 + 0.08 * np.sin(2 * np.pi * (0.7 * seconds + random.random())))
    cycles = np.floor(np.cumsum(contour) / RATE)
    return (np.diff(cycles, prepend=0) * np.sqrt(RATE / pitch) - np.sqrt(pitch / RATE)).astype(np.float32)


def _tract(track: Target, scale: float) -> np.ndarray:
    """(moments, frequencies): the response of the formants in cascade."""
    inverse = 1 + 1j * track.muffling * (_FREQUENCIES / 250)
    centres = (track.first, track.second, track.third, _FOURTH_FORMANT)
    for centre, bandwidth in zip(centres, _BANDWIDTHS, strict=True):
        ratio = _FREQUENCIES / (centre * scale)
        inverse = inverse * (1 - ratio**2 + 1j * ratio * (bandwidth / (centre * scale)))
    higher_formants = 1 + (_FREQUENCIES / (3000 * scale)) ** 2 + (_FREQUENCIES / (3000 * scale)) ** 6
    return higher_formants / inverse


def _band(centre: float, width: float) -> np.ndarray:
    return 1 / (1 + ((_FREQUENCIES - centre) / (width / 2)) ** 2)


def _spectra(signal: np.ndarray) -> np.ndarray:
    """Half-overlapping Hann windows, padded so that a formant can ring on."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(signal, (_STEP, 0)), 2 * _STEP)[::_STEP]
    return np.fft.rfft(windows * np.hanning(2 * _STEP + 1)[:-1].astype(np.float32), _POINTS)


def _overlap_add(spectra: np.ndarray) -> np.ndarray:
    pieces = np.fft.irfft(spectra, _POINTS).reshape(len(spectra), -1, _STEP)
    audio = np.zeros((len(spectra) + pieces.shape[1], _STEP), np.float32)
    for offset in range(pieces.shape[1]):
        audio[offset : offset + len(spectra)] += pieces[:, offset]
    return audio.ravel()
