"""Precomputed features in place of audio: any width, any range and any frame rate."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from innately.datasets.speech.audio import MOST_HOURS, check_unchanged, stamp_of
from innately.datasets.speech.npy import SLACK_SECONDS, finite, open_array
from innately.datasets.speech.sounds import NO_AUDIO, digest_of
from innately.datasets.speech.spectra import BANDS, HOP, RATE
from innately.errors import InputError

FRAME_RATE = RATE // HOP
_LEAST_COVERED = 0.9  # of the best-labelled recording


@dataclass(frozen=True, eq=False)
class FeatureFile:
    """A `Sound` whose spectrum is a file's features, read on demand."""

    path: Path
    rate: float
    stamp: tuple[int, int]
    digest: str
    samples: int
    has_audio = False

    @classmethod
    def checked(cls, path: Path, rate: float) -> "FeatureFile":
        """Read the file once, so that a fault is found before any work starts."""
        array = open_array(path)
        if len(array) > MOST_HOURS * 3600 * rate:
            raise InputError(f"{path} is longer than the limit of {MOST_HOURS} hours for one file")
        content = hashlib.sha256(np.ascontiguousarray(finite(array, str(path)), "<f4").data).hexdigest()
        digest = digest_of(content, repr((array.shape, float(rate))))
        return cls(path.absolute(), rate, stamp_of(path), digest, _frames(len(array), rate) * HOP)

    def audio(self) -> np.ndarray:
        raise InputError(NO_AUDIO)

    def spectrum(self) -> np.ndarray:
        array = open_array(self.path)
        check_unchanged(self.path, self.stamp)
        return in_frames(array, self.rate)


def in_frames(features: np.ndarray, rate: float) -> np.ndarray:
    """Features of `rate` frames a second as float32 at 100: slower ones are held, faster ones averaged."""
    features, steps = np.array(features, np.float32), np.arange(_frames(len(features), rate) + 1)
    if rate <= FRAME_RATE:
        middles = ((steps[:-1] + 0.5) * rate / FRAME_RATE).astype(int)
        return features if rate == FRAME_RATE else features[middles]
    edges = np.ceil(steps * rate / FRAME_RATE - 0.5).astype(int)
    return np.add.reduceat(features[: edges[-1]], edges[:-1]) / np.diff(edges)[:, None].astype(np.float32)


def _frames(count: int, rate: float) -> int:
    return int(count * FRAME_RATE / rate)


def is_like_spectrum(features: np.ndarray) -> bool:
    """Whether they have the width and the range of the built-in spectrum."""
    return features.shape[1] == BANDS and bool(((features >= 0) & (features <= 1)).all())


class Timing(NamedTuple):
    """An array of features, and how long its recording is known to be."""

    source: str
    shape: tuple[int, ...]
    labelled: float
    """Where its labels end, in seconds."""
    audio: float | None = None
    """The length of its audio, if there is any."""


def check_timing(timings: Sequence[Timing], rate: float, *, partial: bool = False) -> None:
    """Refuse features that do not last as long as their recordings: a wrong rate would shift every phone.

    Without audio, labels may leave out a silent end, so unless they are `partial` one recording must be
    labelled nearly to its end.
    """
    slack = max(SLACK_SECONDS, 2 / rate)
    for each in timings:
        seconds = each.shape[0] / rate
        if each.audio is not None and abs(seconds - each.audio) > slack + 0.005 * each.audio:
            raise _misfit(each, rate, each.audio, "audio ends")
        if each.labelled > seconds + slack:
            raise _misfit(each, rate, each.labelled, "labels end")
    best = max(timings, key=lambda each: each.labelled / each.shape[0])
    if (
        best.audio is None
        and not partial
        and 0 < best.labelled < _LEAST_COVERED * best.shape[0] / rate - slack
    ):
        raise _misfit(best, rate, best.labelled, "labels end")


def _misfit(timing: Timing, rate: float, seconds: float, what: str) -> InputError:
    frames, width = timing.shape
    remedy = (
        "it seems to be (dimensions, frames), so transpose it"
        if abs(width / rate - seconds) < SLACK_SECONDS
        else "if they belong together, give the frames in a second as `feature_rate` (for `evolve`, "
        f"`labels.feature_rate`), which seems to be about {frames / max(seconds, 0.01):.0f}"
    )
    return InputError(
        f"{timing.source} has {frames:,} frames, or {frames / rate:.2f} s at {rate:g} a second, but its "
        f"{what} at {seconds:.2f} s; {remedy}"
    )
