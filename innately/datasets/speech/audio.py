"""Audio files: anything that soundfile reads, as one channel at 16 kHz."""

import hashlib
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from innately.datasets.speech.sounds import CachedSound
from innately.datasets.speech.spectra import RATE
from innately.errors import InputError

AUDIO_SUFFIXES = (  # best first, for a recording that is held in several formats
    *(".wav", ".flac", ".sph", ".nist", ".aiff", ".aif", ".aifc", ".au", ".snd", ".caf", ".w64", ".rf64"),
    *(".wave", ".bwf", ".voc", ".sf", ".ircam", ".paf", ".pvf", ".avr", ".svx", ".8svx", ".sds", ".wve"),
    *(".wv1", ".wv2", ".ogg", ".oga", ".opus", ".mp3", ".mp2"),
)
OTHER_AUDIO_SUFFIXES = (".m4a", ".aac", ".mp4", ".wma", ".webm", ".amr", ".mov", ".mkv", ".3gp")
LOWEST_RATE, HIGHEST_RATE = 1_000, 1_000_000
MOST_HOURS = 6
_CANCELLED = 0.01  # a mix with less than this share of the loudest channel's power


def open_sound(path: Path) -> tuple[CachedSound, int]:
    """A file's sound, not yet decoded, and its own sampling rate."""
    length, rate = length_and_rate(path)
    with path.open("rb") as raw:
        digest = hashlib.file_digest(raw, "sha256").hexdigest()[:24]
    samples = length * RATE // rate
    return CachedSound(digest, samples, partial(_read, path.absolute(), stamp_of(path), samples)), rate


def length_and_rate(path: Path) -> tuple[int, int]:
    """A file's number of samples and its sampling rate, from its header."""
    with _opened(path) as file:
        rate, length = file.samplerate, file.frames
    _check_rate(rate, str(path))
    if length > MOST_HOURS * 3600 * rate:
        raise InputError(f"{path} is damaged, or longer than the limit of {MOST_HOURS} hours for one file")
    return length, rate


def to_mono_16k(samples: np.ndarray, rate: float, source: str) -> np.ndarray:
    """(samples,) or (samples, channels) float32 at any rate, as one channel at 16 kHz."""
    _check_rate(rate, source)
    if not np.isfinite(samples).all():
        raise InputError(f"{source} holds samples that are not finite numbers")
    mono = samples if samples.ndim == 1 else _mixed(samples)
    if rate == RATE:
        return mono
    import soxr

    return soxr.resample(np.ascontiguousarray(mono), rate, RATE)


def _mixed(channels: np.ndarray) -> np.ndarray:
    """The channels' mean, or the loudest of them if they are wired in opposite phase and cancel."""
    mix, powers = channels.mean(axis=1), np.einsum("sc,sc->c", channels, channels)
    cancelled = np.einsum("s,s", mix, mix) < _CANCELLED * powers.max()
    return channels[:, powers.argmax()] if cancelled else mix


def _check_rate(rate: float, source: str) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise InputError(
            f"{source} has a sampling rate of {rate} Hz, not {LOWEST_RATE:,} to {HIGHEST_RATE:,}"
        )


def stamp_of(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def check_unchanged(path: Path, stamp: tuple[int, int]) -> None:
    if stamp_of(path) != stamp:
        raise InputError(f"{path} has changed since the corpus was loaded")


def _read(path: Path, stamp: tuple[int, int], samples: int) -> np.ndarray:
    with _opened(path) as file:
        check_unchanged(path, stamp)
        audio = to_mono_16k(file.read(dtype="float32"), file.samplerate, str(path))
    if len(audio) < samples - RATE // 5:  # an MP3's header gives its length only roughly
        raise InputError(f"{path} is cut short: it holds {len(audio) / RATE:.2f} of {samples / RATE:.2f} s")
    return np.pad(audio[:samples], (0, max(0, samples - len(audio))))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import soundfile

    try:
        with path.open("rb") as raw:
            _refuse_shorten(path, raw.read(1024))
        with soundfile.SoundFile(bytes(path) if path.drive == "" else path) as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except soundfile.LibsndfileError as error:
        raise InputError(f"cannot read {path} as audio: {error.error_string}") from error


def _refuse_shorten(path: Path, header: bytes) -> None:
    if header.startswith(b"NIST_1A") and b"shorten" in header:
        converted = path.with_suffix(".converted.wav" if path.suffix.lower() == ".wav" else ".wav")
        command = shlex.join(["sph2pipe", "-f", "wav", str(path), str(converted)])
        raise InputError(
            f"{path} is SPHERE compressed with shorten, which cannot be read. "
            f"Convert it, and put the result in its place: {command}"
        )
