"""How a run is watched and saved. None of it changes the result."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

from innately.errors import InputError

SAVE_EVERY = 60.0  # seconds
Callback = Callable[[dict[str, Any]], object]


@dataclass(frozen=True)
class Controls:
    """`innately.train` says what each of these is."""

    callback: Callback | None
    progress: bool
    save_every: float
    time_limit: float | None

    def __post_init__(self) -> None:
        for name, seconds in (("save_every", self.save_every), ("time_limit", self.time_limit or 0)):
            if not (isinstance(seconds, Real) and seconds >= 0):
                raise InputError(f"{name} must be a number of seconds, 0 or more, and not {seconds!r}")
