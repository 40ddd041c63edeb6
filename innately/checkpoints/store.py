"""Numbered orbax checkpoints, each holding a study's state and a mark in the journal.

The state is saved as NumPy arrays, by one process, so a checkpoint is the same whatever the devices. A
checkpoint takes its number only when it is whole, and gives it up before it is deleted.
"""

import logging
import shutil
import uuid
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import jax
import numpy as np

from innately.checkpoints.files import PARTIAL
from innately.checkpoints.journal import Journal, Mark
from innately.errors import InputError

KEPT = 2
logger = logging.getLogger(__name__)


class Checkpoints:
    """Saves in the background, keeps the newest `KEPT`, and restores the newest that is sound."""

    def __init__(self, folder: Path, journal: Journal) -> None:
        self.folder, self.journal = folder, journal
        self.sound: list[Path] = []
        self._saving: Future[None] | None = None

    def restore(self, fresh: Any) -> Any:
        """The newest sound state, or `fresh` at the start of a run. The journal is rewound to match."""
        found = self._numbered()
        for path in reversed(found):
            try:
                state, mark = self._read(path, fresh)
            except _DamagedError as damage:
                logger.warning(
                    f"Checkpoint {path.name} is damaged ({damage}); falling back to the one before."
                )
                continue
            self.sound = [path]
            self.journal.rewind(mark)
            return state
        if found and int(found[0].name) > 1:
            raise InputError(
                f"no checkpoint in {self.folder} is sound; restore the run from a copy, or remove that "
                "folder to compute the run again from its start"
            )
        self.journal.rewind(Mark())
        return fresh

    def save(self, state: Any, then: Callable[[], None]) -> None:
        """Begin to save `state` and the journal's mark, once the last save is over, and call `then` after."""
        self.wait()
        _orbax()  # imports are safest on one thread
        leaves = [np.array(leaf) for leaf in jax.tree.leaves(state)]
        writer = ThreadPoolExecutor(1, "checkpoint")
        self._saving = writer.submit(self._write, leaves, self.journal.mark, self._layout(state), then)
        writer.shutdown(wait=False)

    def busy(self) -> bool:
        """Whether a save is under way."""
        return self._saving is not None and not self._saving.done()

    def wait(self) -> None:
        """Return when the last save is whole, or raise why it failed."""
        saving, self._saving = self._saving, None
        if saving and (error := saving.exception()):
            reason = getattr(error, "strerror", None) or str(error).split(" [", 1)[0]
            raise InputError(f"cannot write a checkpoint in {self.folder}: {reason}") from error

    def _write(
        self, leaves: list[np.ndarray], mark: Mark, layout: list[str], then: Callable[[], None]
    ) -> None:
        self.journal.sync()
        self.folder.mkdir(exist_ok=True)
        path = self.folder / f"{max((int(old.name) for old in self._numbered()), default=0) + 1:06}"
        partial = self._partial()
        notes = {"journal": list(mark), "layout": layout, "checksum": _checksum(leaves)}
        try:
            with _alone() as orbax:
                orbax.save(partial, {str(n): leaf for n, leaf in enumerate(leaves)}, custom_metadata=notes)
            partial.rename(path)
            self.sound = [*self.sound, path][-KEPT:]
            for old in set(self._numbered()) - set(self.sound):
                old.rename(self._partial())
        finally:
            for leftover in self.folder.glob(f"*{PARTIAL}*"):
                shutil.rmtree(leftover, ignore_errors=True)
        then()

    def _read(self, path: Path, fresh: Any) -> tuple[Any, Mark]:
        with _alone() as orbax:
            try:
                notes, saved = orbax.metadata(path).custom_metadata, orbax.load(path)
                leaves = [np.asarray(saved[str(n)]) for n in range(len(saved))]
                mark, layout, checksum = Mark(*notes["journal"]), notes["layout"], notes["checksum"]
                records_are_sound = self.journal.holds(mark)
            except Exception as error:  # orbax has no one error for an unreadable checkpoint
                raise _DamagedError("it cannot be read") from error
        if _checksum(leaves) != checksum:
            raise _DamagedError("its checksum is wrong")
        if not records_are_sound:
            raise _DamagedError(f"{self.journal.path.name} does not match it")
        if layout != self._layout(fresh):
            raise _DamagedError("its arrays are not those of this study")
        return jax.tree.unflatten(jax.tree.structure(fresh), leaves), mark

    def _layout(self, state: Any) -> list[str]:
        """The type of a record, and the name, type and shape of each array."""
        arrays = [
            f"{jax.tree_util.keystr(keys)}: {np.result_type(getattr(leaf, 'dtype', leaf))}{np.shape(leaf)}"
            for keys, leaf in jax.tree.leaves_with_path(state)
        ]
        return [str(self.journal.record_type.descr), *arrays]

    def _numbered(self) -> list[Path]:
        return sorted((p for p in self.folder.glob("*") if p.name.isdecimal()), key=lambda p: int(p.name))

    def _partial(self) -> Path:
        return self.folder / f"{uuid.uuid4().hex}{PARTIAL}"


class _DamagedError(Exception):
    """A checkpoint cannot be trusted."""


def _checksum(leaves: list[np.ndarray]) -> int:
    checksum = 0
    for leaf in leaves:
        checksum = zlib.crc32(f"{leaf.dtype}{leaf.shape}".encode() + leaf.tobytes(), checksum)
    return checksum


def _orbax() -> ModuleType:
    from orbax.checkpoint.experimental import v1

    return v1


@contextmanager
def _alone() -> Iterator[ModuleType]:
    """orbax, told not to wait for other processes."""
    context = _orbax().Context()
    context.multiprocessing.primary_host = jax.process_index()
    context.multiprocessing.active_processes = {jax.process_index()}
    with context:
        yield _orbax()
