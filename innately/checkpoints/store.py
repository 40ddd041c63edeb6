"""Numbered orbax checkpoints, each holding a study's state and a mark in the journal.

The state is saved as NumPy arrays, by one process, so a checkpoint is the same whatever the devices. A
checkpoint takes its number only when it is whole, and gives it up before it is deleted.
"""

import hashlib
import importlib
import logging
import shutil
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np

from innately.checkpoints.journal import Journal, Mark
from innately.errors import InputError
from innately.files import PARTIAL, write_whole

KEPT = 2
SEAL = "checksum"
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
            self._sweep()
            return state
        if found and int(found[0].name) > 1:
            raise InputError(
                f"no checkpoint in {self.folder} is sound; restore the run from a copy, or remove that "
                "folder to compute the run again from its start"
            )
        self.journal.rewind(Mark())
        self._sweep()
        return fresh

    def save(self, state: Any, then: Callable[[], None]) -> None:
        """Begin to save `state` and the journal's mark, once the last save is over, and call `then` after."""
        self.wait()
        importlib.import_module("orbax.checkpoint")  # imports are safest on one thread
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
            reason = getattr(error.__cause__ or error, "strerror", None) or _last_clause(error)
            raise InputError(f"cannot write a checkpoint in {self.folder}: {reason}") from error

    def _write(
        self, leaves: list[np.ndarray], mark: Mark, layout: list[str], then: Callable[[], None]
    ) -> None:
        self.journal.sync()
        self.folder.mkdir(exist_ok=True)
        path = self.folder / f"{max((int(old.name) for old in self._numbered()), default=0) + 1:06}"
        partial = self._partial()
        notes = {"journal": list(mark), "layout": layout}
        try:
            with _checkpointer() as orbax:
                orbax.save(partial, {str(n): leaf for n, leaf in enumerate(leaves)}, custom_metadata=notes)
            write_whole(partial / SEAL, _checksum(partial))
            partial.rename(path)
            self.sound = [*self.sound, path][-KEPT:]
            for old in set(self._numbered()) - set(self.sound):
                old.rename(self._partial())
        finally:
            self._sweep()
        then()

    def _sweep(self) -> None:
        """Remove what was half written or half deleted."""
        for leftover in self.folder.glob(f"*{PARTIAL}*"):
            shutil.rmtree(leftover, ignore_errors=True)

    def _read(self, path: Path, fresh: Any) -> tuple[Any, Mark]:
        """The files are checked first, since orbax can read a damaged one without noticing."""
        seal = path / SEAL
        if not (seal.is_file() and seal.read_bytes() == _checksum(path)):
            raise _DamagedError("its checksum is wrong")
        with _checkpointer() as orbax:
            notes = orbax.metadata(path).custom_metadata
            if not self.journal.holds(mark := Mark(*notes["journal"])):
                raise _DamagedError(f"{self.journal.path.name} does not match it")
            if notes["layout"] != self._layout(fresh):
                raise _DamagedError("its arrays are not those of this study")
            saved = orbax.restore(path)
        leaves = [np.asarray(saved[str(n)]) for n in range(len(saved))]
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


def _last_clause(error: BaseException) -> str:
    """tensorstore says `CODE: where: where: why [details]`."""
    return str(error).split(" [", 1)[0].rpartition(": ")[2] or repr(error)


def _checksum(checkpoint: Path) -> bytes:
    """Of every file but the seal, and the hidden ones that a desktop adds."""
    digest = hashlib.sha256()
    for path in sorted(checkpoint.rglob("[!.]*"), key=Path.as_posix):
        if path.is_file() and path.name != SEAL:
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest().encode()


def _checkpointer() -> Any:
    """orbax, told not to wait for other processes, which its `v1` interface would do all the same."""
    import orbax.checkpoint as orbax

    here = jax.process_index()
    alone = orbax.options.MultiprocessingOptions(primary_host=here, active_processes={here})
    return orbax.Checkpointer(
        orbax.PyTreeCheckpointHandler(multiprocessing_options=alone), multiprocessing_options=alone
    )
