"""Where the loop puts a study's records and state: in memory, or in a run folder."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Protocol

import numpy as np

from innately.checkpoints import milestones
from innately.checkpoints.folder import RunFolder
from innately.checkpoints.format1 import Migration
from innately.checkpoints.journal import Journal
from innately.checkpoints.status import Status, StatusFile
from innately.checkpoints.store import Checkpoints
from innately.launch.outputs import write_so_far
from innately.launch.progress import Pace, Reminder, validation_line
from innately.study import Study

STATUS_EVERY = 0.5  # seconds
VALIDATION = "validation_error"
logger = logging.getLogger(__name__)


class Keeper(Protocol):
    def restore(self, fresh: Any) -> Any:
        """The state to go on from."""

    def validation(self) -> dict[str, Any] | None:
        """The last validation before that state."""

    def keep(self, state: Any, records: np.ndarray, pace: Pace) -> None:
        """Take the outcome of a slice."""

    def stop(self, state: Any) -> str:
        """Save what can be saved, and say what became of the work."""

    def end(self, state: Any) -> np.ndarray:
        """Take the last state, and return every record."""


class MemoryKeeper:
    """For a run without a folder."""

    def __init__(self, study: Study[Any, Any]) -> None:
        self.record_type, self.content = study.record_type, bytearray()

    def restore(self, fresh: Any) -> Any:
        return fresh

    def validation(self) -> None:
        return None

    def keep(self, state: Any, records: np.ndarray, pace: Pace) -> None:
        self.content += np.asarray(records, self.record_type).tobytes()

    def stop(self, state: Any) -> str:
        return "Nothing was saved, since the run has no folder."

    def end(self, state: Any) -> np.ndarray:
        return np.frombuffer(self.content, self.record_type)


class FolderKeeper:
    """Appends to the journal after every slice, and saves by the clock.

    Args:
        extensible: Whether the last state is worth a checkpoint of its own, because a resume can go past it.
        describe: Brings the folder's description of the run up to date. It is given the restored progress.
        write_line: Adds a line to the log file.
    """

    def __init__(
        self,
        study: Study[Any, Any],
        folder: RunFolder,
        *,
        save_every: float,
        extensible: bool,
        migration: Migration | None,
        describe: Callable[[Pace], None],
        after_first_slice: Callable[[], None],
        write_line: Callable[[str], None],
    ) -> None:
        self.study, self.folder, self.save_every, self.extensible = study, folder, save_every, extensible
        self.describe, self.after_first_slice, self.write_line = describe, after_first_slice, write_line
        self.journal = Journal(folder.records, study.record_type)
        upgrade = partial(migration.state, study) if migration else None
        self.checkpoints = Checkpoints(folder.checkpoints, self.journal, upgrade)
        self.status = StatusFile(folder.status)
        self.slices = self._saved_slices = 0
        self._saved_at, self._told_at, self._reminder = time.monotonic(), -math.inf, Reminder()

    def restore(self, fresh: Any) -> Any:
        state = self.checkpoints.restore(fresh)
        done, total = map(int, self.study.progress(state))
        pace = Pace(self.study.unit, total, done)
        self.describe(pace)
        milestones.rewind(self.folder, done)
        if not self.checkpoints.sound:
            self.status.status = Status()
        if VALIDATION in (self.study.record_type.names or ()):
            self.status.status.validation = [None, *validations(self.journal.read())][-1]
        saved = done if self.checkpoints.sound else None
        self.status.update(unit=pace.unit, done=done, total=total, rate=None, saved=saved)
        if self.checkpoints.sound:
            logger.info(f"Carrying on from {pace}.")
        return state

    def validation(self) -> dict[str, Any] | None:
        return self.status.status.validation

    def keep(self, state: Any, records: np.ndarray, pace: Pace) -> None:
        self.journal.append(records)
        self.slices += 1
        if self.slices == 1:
            self.after_first_slice()
        self.describe(pace)
        self._archive(pace)
        self._tell(pace, records)
        if not self.checkpoints.busy():
            self.checkpoints.wait()
        if time.monotonic() - self._saved_at >= self.save_every:
            self._save(state)

    def stop(self, state: Any) -> str:
        self._save(state)
        self.checkpoints.wait()
        self._show(state)
        return "The run is saved; the same command carries on."

    def end(self, state: Any) -> np.ndarray:
        if self.extensible or self._saved_slices or self.checkpoints.sound:
            self._save(state)
        return self.journal.read()

    def _archive(self, pace: Pace) -> None:
        if texts := self.study.archived():
            milestones.add(self.folder, texts)
            if pace.done < pace.total:
                self._show()

    def _show(self, stopped: Any = None) -> None:
        if (result := self.study.result_so_far(self.journal.read(), stopped)) is not None:
            write_so_far(self.folder, result)

    def _save(self, state: Any) -> None:
        if self._saved_slices < self.slices:
            done = int(self.study.progress(state)[0])
            self.checkpoints.save(state, lambda: self._note_saved(done))
            self._saved_slices, self._saved_at = self.slices, time.monotonic()

    def _note_saved(self, done: int) -> None:
        self.status.update(saved=done, saved_at=time.time(), done=max(done, self.status.status.done))

    def _tell(self, pace: Pace, records: np.ndarray) -> None:
        last, scores = pace.done == pace.total, validations(records)
        for score in scores:
            self.write_line(validation_line(score))
        if last or scores or time.monotonic() - self._told_at >= STATUS_EVERY:
            latest = next(as_dicts(records[-1:]), self.status.status.latest)
            numbers = {k: v for k, v in latest.items() if isinstance(v, int | float) and math.isfinite(v)}
            numbers.pop(VALIDATION, None)
            done, total = int(pace.done), int(pace.total)
            self.status.update(
                done=done, total=total, rate=pace.rate, latest=numbers, validation=pace.validation
            )
            self._told_at = time.monotonic()
        if last or self._reminder.due():
            self.write_line(str(pace))


def validations(records: np.ndarray) -> list[dict[str, Any]]:
    """The `generation` and `error` of each record that has a validation error."""
    if VALIDATION not in (records.dtype.names or ()):
        return []
    scored = records[np.isfinite(records[VALIDATION])]
    return [{"generation": row["generation"], "error": row[VALIDATION]} for row in as_dicts(scored)]


def as_dicts(records: np.ndarray) -> Iterator[dict[str, Any]]:
    """Each record as Python numbers, by name."""
    return (dict(zip(records.dtype.names or (), values, strict=True)) for values in records.tolist())
