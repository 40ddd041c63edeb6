"""A bar for a terminal, and plain lines for anything else, each with a rate and the time left."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

FIRST_LINE, LONGEST_SILENCE = 5.0, 300.0  # seconds


@dataclass
class Pace:
    """How fast work goes. It is timed from the first report of work done, which leaves compilation out."""

    unit: str
    total: int
    done: int = 0
    rate: float | None = None
    validation: Mapping[str, Any] | None = None
    """The `generation` and the `error` of the latest validation."""
    _first: tuple[float, int] | None = None

    def report(self, done: int, total: int | None = None) -> None:
        self.done, self.total = done, self.total if total is None else total
        if self._first is None or self._first[1] == 0:
            self._first = time.monotonic(), done
        seconds, units = time.monotonic() - self._first[0], done - self._first[1]
        self.rate = units / seconds if units > 0 and seconds > 0 else None

    def __str__(self) -> str:
        text = f"{self.done:,} of {self.total:,} {self.unit}"
        if self.rate:
            text += f", {self.rate:,.0f} a second" if self.rate >= 100 else f", {self.rate:.3g} a second"
        if self.rate and self.done < self.total:
            text += f", {duration((self.total - self.done) / self.rate)} left"
        if self.validation:
            text += f"; validation error {self.validation['error']:.1f}% at {self.validation['generation']:,}"
        return text


class Reminder:
    """Says when another plain line is due: soon at first, and seldom in a long run."""

    def __init__(self) -> None:
        self._start = self._last = time.monotonic()

    def due(self) -> bool:
        now = time.monotonic()
        if now - self._last < min(max(FIRST_LINE, (now - self._start) / 5), LONGEST_SILENCE):
            return False
        self._last = now
        return True


def validation_line(validation: Mapping[str, Any]) -> str:
    return "Validation error on whole phones: {error:.1f}% at generation {generation:,}.".format(**validation)


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} s"


def say(message: str) -> None:
    """A line on standard error. A closed pipe or a full disk there is no reason to lose a run."""
    with suppress(OSError):
        print(message, file=sys.stderr, flush=True)


@contextmanager
def progress_bar(unit: str, total: int, *, shown: bool = True) -> Iterator[Callable[..., None]]:
    """Show progress on standard error. Call what it yields with the units done, and a new total if any."""
    pace = Pace(unit, total)
    with _bar(pace) if shown and sys.stderr.isatty() else _lines(pace, shown) as show:

        def update(done: int, total: int | None = None, validation: Mapping[str, Any] | None = None) -> None:
            pace.report(done, total)
            pace.validation = validation
            show()

        yield update


@contextmanager
def _lines(pace: Pace, shown: bool) -> Iterator[Callable[[], None]]:
    reminder = Reminder()
    yield lambda: say(str(pace)) if shown and reminder.due() else None


@contextmanager
def _bar(pace: Pace) -> Iterator[Callable[[], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

    columns = SpinnerColumn(), BarColumn(20), TextColumn("{task.description}", markup=False)
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4
    ) as bar:
        task = bar.add_task(f"{pace.unit}: starting", total=None)
        yield lambda: bar.update(task, completed=pace.done, total=pace.total, description=str(pace))
