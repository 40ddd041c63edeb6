"""Folders of `.npy` files, each a recording's `(frames, dimensions)`. Nothing here unpickles a file."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from tokenize import TokenError

import numpy as np

from innately.datasets.speech.audio import AUDIO_SUFFIXES
from innately.datasets.speech.names import first_few
from innately.errors import InputError

SLACK_SECONDS = 0.1
"""An array may be this much shorter or longer than its recording, as windows and padding make it."""


def open_array(path: Path) -> np.ndarray:
    """A file's `(frames, dimensions)` numbers, not yet read. A batch of one, as encoders give, is its own."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, SyntaxError, TokenError) as error:
        raise InputError(
            f"cannot read {path} as a NumPy array of numbers: it is cut short, pickled, or of another "
            "format. Write it with numpy.save, from one array of floats"
        ) from error
    frames = array[0] if array.ndim == 3 and len(array) == 1 else array
    if frames.ndim != 2 or not frames.size or frames.dtype.kind not in "fiub":
        raise InputError(
            f"{path} holds {array.dtype} of shape {array.shape}, and not (frames, dimensions) numbers"
        )
    return frames


def finite(array: np.ndarray, source: str) -> np.ndarray:
    """The array, unless a frame holds what float32 cannot."""
    with np.errstate(over="ignore"):
        sound = np.isfinite(array.astype(np.float32, copy=False)).all(axis=1)
    if not sound.all():
        raise InputError(f"{source} holds NaN or infinity, first in frame {sound.argmin()}")
    return np.asarray(array)


def check_width(shape: tuple[int, ...], width: int, source: str) -> None:
    """Refuse an array that a network of so many inputs cannot hear."""
    if shape[1:] != (width,):
        remedy = "; transpose it" if len(shape) == 2 and shape[0] == width else ""
        raise InputError(f"this network hears the shape (frames, {width}), but {source} has {shape}{remedy}")


def common_width(shapes: Mapping[str, tuple[int, ...]]) -> int:
    """The number of dimensions that arrays of these shapes share."""
    width = Counter(shape[1] for shape in shapes.values()).most_common(1)[0][0]
    usual = next(name for name, shape in shapes.items() if shape[1] == width)
    if odd := next((name for name, shape in shapes.items() if shape[1] != width), None):
        remedy = "every array must be (frames, dimensions)"
        if len({shape[0] for shape in shapes.values()}) == 1 or shapes[odd][0] == width:
            remedy += ", so transpose any that is (dimensions, frames)"
        raise InputError(f"{odd} has {shapes[odd][1]} dimensions and {usual} has {width}; {remedy}")
    return width


def find_arrays(folder: Path, names: Sequence[str]) -> list[Path]:
    """Each name's file. Of several with its stem, it is the one whose path ends most like the name."""
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}")
    by_stem: dict[str, dict[tuple[str, ...], Path]] = defaultdict(dict)
    for path in folder.rglob("*.npy"):
        parts = _parts(path.relative_to(folder).as_posix())
        by_stem[parts[-1]][parts] = path
    found = {name: _nearest(_parts(name), by_stem[_parts(name)[-1]]) for name in names}
    if missing := [name for name, paths in found.items() if not paths]:
        raise InputError(
            f"{folder} has no .npy file for {len(missing):,} of the {len(found):,} recordings: "
            + first_few(missing)
        )
    owners: dict[Path, str] = {}
    for name, (path, *others) in found.items():
        if others:
            raise InputError(f"both {path} and {others[0]} could be the array of {name}")
        if _parts(owners.setdefault(path, name)) != _parts(name):
            raise InputError(f"{path} could be the array of both {owners[path]} and {name}")
    return [found[name][0] for name in names]


def _parts(name: str) -> tuple[str, ...]:
    name = unicodedata.normalize("NFC", name).replace("\\", "/").removesuffix(".npy")
    stem, dot, suffix = name.rpartition(".")
    return tuple((stem if dot + suffix.lower() in AUDIO_SUFFIXES else name).split("/"))


def _nearest(wanted: tuple[str, ...], namesakes: dict[tuple[str, ...], Path]) -> list[Path]:
    if wanted in namesakes:
        return [namesakes[wanted]]
    for depth in range(len(wanted), 0, -1):
        if alike := [path for parts, path in namesakes.items() if parts[-depth:] == wanted[-depth:]]:
            return sorted(alike)
    return []
