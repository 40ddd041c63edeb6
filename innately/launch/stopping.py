"""Ctrl-C, SIGTERM and the time limit, noted so that the loop can stop between two slices."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

TIME_LIMIT = 1  # beside the numbers of the signals; no signal that we catch has it
REASONS = {TIME_LIMIT: "the time limit", signal.SIGINT: "Ctrl-C", signal.SIGTERM: "SIGTERM"}
ECHO = 0.5  # seconds within which a second Ctrl-C is the first again, passed on by a parent process


class Stopped(Exception):
    """A run was stopped before its end, and saved if it has a folder. The same call carries on."""

    def __init__(self, message: str, reason: int = TIME_LIMIT) -> None:
        super().__init__(message)
        self.exit_code = 0 if reason == TIME_LIMIT else 128 + reason


class Stopper:
    """Knows why a run should stop, if it should."""

    def __init__(self, time_limit: float | None) -> None:
        self._deadline = None if time_limit is None else time.monotonic() + time_limit
        self._signal, self._signalled_at = 0, 0.0

    def reason(self) -> int:
        """A key of `REASONS`, or 0."""
        late = self._deadline is not None and time.monotonic() >= self._deadline
        return self._signal or (TIME_LIMIT if late else 0)

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Catch the signals meanwhile. A second Ctrl-C interrupts at once."""
        on_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
        before = {number: signal.signal(number, self._note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def _note(self, number: int, _frame: Any) -> None:
        if not self._signal:
            self._signal, self._signalled_at = number, time.monotonic()
        elif number == signal.SIGINT and time.monotonic() - self._signalled_at > ECHO:
            raise KeyboardInterrupt
