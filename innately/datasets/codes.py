"""A folder of speech codes, as `encode` writes it: each recording's `(frames, dimensions)` in `NAME.npy`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from innately.datasets.items import Items
from innately.datasets.speech.npy import SLACK_SECONDS, common_width, find_arrays, finite, open_array
from innately.errors import InputError


class CodeFolder:
    """The code of each of the items' files, read one at a time. There are `rate` frames to a second."""

    def __init__(self, folder: Path, items: Items, rate: float):
        self._paths = find_arrays(folder, items.files)
        shapes = [open_array(path).shape for path in self._paths]
        self.seconds = np.array([frames for frames, _ in shapes]) / rate
        self.dimensions = common_width(dict(zip(map(str, self._paths), shapes, strict=True)))
        self._check_lengths(items, rate)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (finite(open_array(path), str(path)) for path in self._paths)

    def _check_lengths(self, items: Items, rate: float) -> None:
        slack = max(SLACK_SECONDS, 2 / rate)
        parts = zip(self._paths, items.files, self.seconds, items.by_file(items.times), strict=True)
        for path, name, seconds, times in parts:
            length = f"{path} has {seconds * rate:.0f} frames, or {seconds:.2f} s at {rate:g} a second"
            whole, latest = items.seconds.get(name), times.max(initial=0, where=np.isfinite(times))
            if whole and abs(seconds - whole) > slack + 0.005 * whole:
                raise InputError(
                    f"{length}, but its recording lasts {whole:.2f} s; if it is the right code, give "
                    f"--frame-rate, which seems to be {rate * seconds / whole:.3g}"
                )
            if not whole and latest > seconds + slack:
                raise InputError(f"{length}, but an item ends at {latest:.2f} s; is --frame-rate right?")
