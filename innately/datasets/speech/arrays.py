"""Recordings from arrays in memory."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from innately.datasets.speech.alignment import Alignment, check_fit
from innately.datasets.speech.audio import to_mono_16k
from innately.datasets.speech.features import FRAME_RATE, Timing, check_timing, in_frames, is_like_spectrum
from innately.datasets.speech.npy import common_width, finite
from innately.datasets.speech.recording import Recording, spans_of
from innately.datasets.speech.sounds import MemorySound
from innately.datasets.speech.spectra import HOP, RATE, spectrum
from innately.datasets.speech.tags import unbracketed, without_tags
from innately.errors import InputError, suggestion

_MOST_CHANNELS = 64


def recordings_from_arrays(
    arrays: Sequence[np.ndarray],
    phones: Sequence[Iterable[tuple[float, float, str]]],
    speakers: Sequence[str],
    rate: float | None,
    test_speakers: Collection[str],
    feature_rate: float | None,
) -> tuple[Recording, ...]:
    """The checked recordings of `Corpus.from_arrays`, named by their numbers."""
    if not len(arrays) == len(phones) == len(speakers) > 0:
        counts = f"{len(arrays)} arrays, {len(phones)} lists of phones and {len(speakers)} speakers"
        raise InputError(
            f"each recording needs an array, a list of phones and a speaker, but there are {counts}"
        )
    names = [str(speaker) for speaker in speakers]
    tested = _tested(test_speakers, set(names))
    alignments = [_alignment(intervals, f"recording {number}") for number, intervals in enumerate(phones)]
    labels = {label for alignment in alignments for label in alignment.labels}
    speech = without_tags({unbracketed(label) for label in labels})
    kept = {label: label for label in labels if unbracketed(label) in speech}
    if feature_rate is not None and (rate is not None or not 1 <= feature_rate <= RATE):
        raise InputError(f"feature_rate is for arrays without `rate`, and lies from 1 to {RATE:,}")
    sounds = (
        _from_features(arrays, alignments, feature_rate) if rate is None else _heard(arrays, alignments, rate)
    )
    recordings = []
    for number, (sound, alignment, speaker) in enumerate(zip(sounds, alignments, names, strict=True)):
        spoken = alignment.relabelled(kept)
        part = None if not tested else "test" if speaker in tested else "train"
        recordings.append(
            Recording.labelled(str(number), speaker, sound, spoken.labels, spans_of(spoken.times), part)
        )
    return tuple(recordings)


def _tested(test_speakers: Collection[str], known: set[str]) -> set[str]:
    tested = {test_speakers} if isinstance(test_speakers, str) else {str(name) for name in test_speakers}
    for name in sorted(tested - known):
        raise InputError(f"the test speaker {name!r} has no recording{suggestion(name, known)}")
    if tested == known:
        raise InputError("every speaker is a test speaker, so none is left to train on")
    return tested


def _alignment(intervals: Iterable[tuple[float, float, str]], source: str) -> Alignment:
    try:
        rows = [(float(start), float(end), str(label)) for start, end, label in intervals]
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{source}: each phone must be (start, end, label), with times in seconds"
        ) from error
    return Alignment.checked(rows, source)


def _from_features(
    arrays: Sequence[np.ndarray], alignments: list[Alignment], rate: float | None
) -> list[MemorySound]:
    named = {f"recording {n}": _numbers(array, f"recording {n}") for n, array in enumerate(arrays)}
    for source, array in named.items():
        if array.ndim != 2 or not array.size:
            raise InputError(
                f"{source} has shape {array.shape}, not (frames, dimensions); for waveforms, give `rate`"
            )
        finite(array, source)
    common_width({source: array.shape for source, array in named.items()})
    pairs = zip(named.items(), alignments, strict=True)
    timings = [Timing(source, array.shape, alignment.end) for (source, array), alignment in pairs]
    sure = rate is not None or all(map(is_like_spectrum, named.values()))
    check_timing(timings, rate or FRAME_RATE, partial=sure)
    return [MemorySound(in_frames(array, rate or FRAME_RATE)) for array in named.values()]


def _heard(arrays: Sequence[np.ndarray], alignments: list[Alignment], rate: float) -> list[MemorySound]:
    sounds = [from_waveform(array, rate, f"recording {n}") for n, array in enumerate(arrays)]
    for n, (sound, alignment) in enumerate(zip(sounds, alignments, strict=True)):
        check_fit(alignment.end, sound, f"recording {n}", "times must be in seconds", partial=True)
    return sounds


def from_waveform(array: np.ndarray, rate: float, source: str) -> MemorySound:
    """The sound of a user's (samples,) or (samples, channels) array. `source` names it in a message."""
    samples = _numbers(array, source)
    if samples.ndim not in (1, 2) or (samples.ndim == 2 and not 0 < samples.shape[1] < _MOST_CHANNELS):
        raise InputError(f"{source} has shape {samples.shape}, not (samples,) or (samples, channels)")
    waveform = to_mono_16k(samples, rate, source)
    if len(waveform) < HOP:
        raise InputError(f"{source} is shorter than one 10 ms frame")
    return MemorySound(spectrum(waveform), waveform)


def _numbers(array: np.ndarray, source: str) -> np.ndarray:
    try:
        return np.array(array, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"{source} must be an array of numbers, not a {type(array).__name__}") from error
