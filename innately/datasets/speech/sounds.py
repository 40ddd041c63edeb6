"""Where a recording's samples and spectrum come from: memory, or a source with a cache on disk."""

import contextlib
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from innately.cache import cache_folder
from innately.datasets.speech.spectra import BANDS, HOP, spectrum
from innately.errors import InputError
from innately.files import write_whole

NO_AUDIO = "this corpus was made from spectra or features, so it has no audio; make it from waveforms"
_CACHE = "spectra-1"  # a change to the spectrum needs a new name


class Sound(Protocol):
    """A stretch of sound, which need not be in memory."""

    @property
    def digest(self) -> str:
        """A hash of the content."""

    @property
    def samples(self) -> int:
        """The length at 16 kHz."""

    @property
    def has_audio(self) -> bool:
        """Whether there are samples as well as a spectrum."""

    def audio(self) -> np.ndarray:
        """The float32 samples at 16 kHz."""

    def spectrum(self) -> np.ndarray:
        """The (frames, 64) float32 spectrum, or features of any width in its place."""


def digest_of(*parts: str | np.ndarray) -> str:
    """A short hash of some texts and arrays."""
    state = hashlib.sha256()
    for part in parts:
        state.update(part.encode(errors="surrogatepass") if isinstance(part, str) else part.tobytes())
        state.update(b"\0")
    return state.hexdigest()[:24]


@dataclass(frozen=True, eq=False)
class MemorySound:
    """A spectrum in memory, with its samples if they are known."""

    bands: np.ndarray
    waveform: np.ndarray | None = None

    def __post_init__(self) -> None:
        self.bands.setflags(write=False)

    @cached_property
    def digest(self) -> str:
        return digest_of(self.bands)

    @property
    def samples(self) -> int:
        return len(self.bands) * HOP if self.waveform is None else len(self.waveform)

    @property
    def has_audio(self) -> bool:
        return self.waveform is not None

    def audio(self) -> np.ndarray:
        if self.waveform is None:
            raise InputError(NO_AUDIO)
        return self.waveform.copy()

    def spectrum(self) -> np.ndarray:
        return self.bands


@dataclass(frozen=True, eq=False)
class CachedSound:
    """Samples that are read or made on demand. The spectrum is cached under the digest of the content."""

    digest: str
    samples: int
    read: Callable[[], np.ndarray]
    has_audio = True

    def audio(self) -> np.ndarray:
        return self.read()

    def spectrum(self) -> np.ndarray:
        with contextlib.suppress(OSError, ValueError):
            return np.fromfile(self._entry(), "<f4").reshape(self.samples // HOP, BANDS)
        bands = spectrum(self.audio())
        with contextlib.suppress(OSError, InputError):  # without a cache, work is only slower
            write_whole(self._entry(), bands.astype("<f4", copy=False).data, durable=False)
        return bands

    def prepare(self) -> None:
        """Fill the cache now, so that unreadable audio is found before any work starts."""
        with contextlib.suppress(OSError):
            if self._entry().exists():
                return
        self.spectrum()

    def _entry(self) -> Path:
        return cache_folder(_CACHE) / self.digest[:2] / f"{self.digest}.f32"


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Some frames of another sound, joined: one speaker's turns in a conversation."""

    whole: Sound
    kept: np.ndarray

    @property
    def digest(self) -> str:
        return digest_of(self.whole.digest, self.kept)

    @property
    def samples(self) -> int:
        return int(self.kept.sum()) * HOP

    @property
    def has_audio(self) -> bool:
        return self.whole.has_audio

    def audio(self) -> np.ndarray:
        return self.whole.audio()[: len(self.kept) * HOP].reshape(-1, HOP)[self.kept].ravel()

    def spectrum(self) -> np.ndarray:
        return self.whole.spectrum()[self.kept]
