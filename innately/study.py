"""The contract between a study, which only computes, and the runner that saves and resumes it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import numpy as np

from innately.settings import EngineChoice

State = TypeVar("State")
Result = TypeVar("Result")


class Study(ABC, Generic[State, Result]):
    """A long computation, which the runner cuts into slices.

    The state is a pytree of non-empty arrays whose names, shapes and types follow from the settings alone, so
    that it costs the same to save at any time and on any number of devices. What accumulates leaves the
    study as records, which the runner keeps in order.
    """

    config: Any
    """The settings, with every default filled in."""

    unit: str
    """What `progress` counts, in the plural."""

    record_type: np.dtype[Any]
    """The structured type of a record. If it has a `validation_error`, the runner shows the latest."""

    @abstractmethod
    def init(self) -> State:
        """The state before any work. Cheap, since a resume calls it to learn the state's layout."""

    @abstractmethod
    def advance(self, state: State, steps: int) -> tuple[State, np.ndarray]:
        """Take up to `steps` steps, such as generations, and return the records that they completed.

        The runner chooses `steps` by the clock, so where a slice ends must change no result, and a new
        number of steps must compile nothing.
        """

    @abstractmethod
    def progress(self, state: State) -> tuple[int, int]:
        """Units done, and units in all. The study is over when they are equal."""

    @abstractmethod
    def finish(self, state: State, records: np.ndarray) -> Result:
        """The result, from the last state and every record."""

    def archived(self) -> Mapping[int, str]:
        """JSON texts that the last `advance` gave off for the folder to keep, by the progress at each."""
        return {}

    def result_so_far(self, records: np.ndarray, stopped: State | None = None) -> Result | None:
        """A result for others to read: for the last of those texts, or for the state at which a run stops."""
        return None

    def unused_settings(self) -> Mapping[str, str]:
        """Settings that differ from their defaults although nothing in this run reads them.

        Each dotted name comes with a clause that says why, such as "selection is by rank".
        """
        return {}

    def width(self) -> tuple[int, str] | None:
        """How many of the engine's lanes are at work at once, and the setting that would raise that."""
        return None

    def code_fingerprints(self) -> Mapping[str, str]:
        """For each keyword that took the user's own code, a digest of what that code computes here."""
        return {}

    def engines(self) -> list[EngineChoice]:
        """Which engine has run each of the study's steps so far, as `engine.choices` gives it."""
        return []
