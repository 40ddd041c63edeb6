"""One speaker's recording, with its phones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from innately.datasets.speech.sounds import Sound, digest_of
from innately.datasets.speech.spectra import HOP, RATE


@dataclass(frozen=True, eq=False)
class Recording:
    """A sound and its phones. Silence and noise are not phones, and plain audio has none."""

    name: str
    """The path from the corpus's root, with forward slashes and no suffix."""
    speaker: str
    sound: Sound = field(repr=False)
    labels: tuple[str, ...] = field(default=(), repr=False)
    """The phones, in order."""
    spans: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.int64), repr=False)
    """(phones, 2): where each starts and ends, in samples at 16 kHz."""
    part: str | None = None
    """`train` or `test`, if the corpus itself says which."""

    @classmethod
    def labelled(
        cls,
        name: str,
        speaker: str,
        sound: Sound,
        labels: Sequence[str],
        spans: np.ndarray,
        part: str | None = None,
    ) -> "Recording":
        """A recording with those of the phones whose midpoint lies in one of its frames."""
        frames = midpoints_of(spans)
        inside = (frames >= 0) & (frames < sound.samples // HOP)
        kept = tuple(label for label, keep in zip(labels, inside.tolist(), strict=True) if keep)
        return cls(name, speaker, sound, kept, spans[inside], part)

    @property
    def frames(self) -> int:
        """The number of whole 10 ms frames."""
        return self.sound.samples // HOP

    @property
    def seconds(self) -> float:
        return self.sound.samples / RATE

    @property
    def midpoints(self) -> np.ndarray:
        """(phones,): the frame that holds each phone's midpoint."""
        return midpoints_of(self.spans)

    @property
    def spectrum(self) -> np.ndarray:
        """(frames, 64) float32 in 0…1, or else precomputed features at 100 frames a second.

        Each use reads it anew, so that a corpus need not fit in memory.
        """
        return self.sound.spectrum()

    @property
    def has_audio(self) -> bool:
        return self.sound.has_audio

    def audio(self) -> np.ndarray:
        """(samples,) float32: one channel at 16 kHz."""
        return self.sound.audio()

    @cached_property
    def fingerprint(self) -> str:
        """Three hashes, joined by colons: of the sound, of the phones, and of the speaker and part."""
        phones = digest_of("\0".join(self.labels), self.spans.astype("<i8"))
        return f"{self.sound.digest[:12]}:{phones[:12]}:{digest_of(self.speaker, self.part or '')[:6]}"


def midpoints_of(spans: np.ndarray) -> np.ndarray:
    """The frames that hold the midpoints of (phones, 2) spans in samples."""
    return spans.sum(axis=1) // (2 * HOP)


def spans_of(seconds: np.ndarray) -> np.ndarray:
    """(phones, 2) times in seconds, as samples at 16 kHz."""
    return np.rint(np.reshape(seconds, (-1, 2)) * RATE).astype(np.int64)
