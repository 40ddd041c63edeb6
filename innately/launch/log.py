"""What a run says as it goes: to standard error, and to its folder's log."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from innately.launch.progress import say
from innately.reports.page import printable

_lock = threading.Lock()


class RunLog(logging.Handler):
    """Takes the messages that the logger `innately` gets from one run's thread, each of them once."""

    def __init__(self, least_shown: int, restored: tuple[int, bool]) -> None:
        super().__init__()
        self.least_shown, self.restored = least_shown, restored
        self._thread = threading.get_ident()
        self._said: set[str] = set()
        self._path: Path | None = None
        self._unwritten: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        from innately.settings import EngineChoice  # it brings pydantic, which --help does without

        message = printable(record.getMessage())
        if record.thread != self._thread or message in self._said:
            return
        self._said.add(message)
        routine = isinstance(record.msg, EngineChoice) and record.levelno < logging.WARNING
        if record.levelno >= self.least_shown and not routine:  # a kernel's size is for the file alone
            say(message)
        self.write(message)

    def open(self, path: Path) -> None:
        """Write to `path` from now on, beginning with what has been said so far."""
        self._path = path

    def write(self, message: str) -> None:
        """A line for the file alone. A full disk is reported by whatever cannot be saved, not by the log."""
        self._unwritten.append(f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {message}\n")
        if self._path:
            with suppress(OSError), self._path.open("a", encoding="utf-8") as file:
                file.writelines(self._unwritten)
            self._unwritten.clear()


@contextmanager
def run_log(least_shown: int) -> Iterator[RunLog]:
    """The log of a run on this thread. The last run to end puts the logger back as the first found it."""
    logger = logging.getLogger("innately")

    def running() -> list[RunLog]:
        return [handler for handler in logger.handlers if isinstance(handler, RunLog)]

    with _lock:
        log = RunLog(least_shown, running()[0].restored if running() else (logger.level, logger.propagate))
        logger.propagate = False  # orbax gives the root logger a handler, which would say everything again
        logger.setLevel(min(logger.getEffectiveLevel(), logging.INFO))
        logger.addHandler(log)
    try:
        yield log
    finally:
        with _lock:
            logger.removeHandler(log)
            if not running():
                logger.setLevel(log.restored[0])
                logger.propagate = log.restored[1]
