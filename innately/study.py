"""The contract between a study, which only computes, and the loop that runs, saves and resumes it."""

from typing import Any, Protocol, TypeVar

import numpy as np

State = TypeVar("State")
Result_co = TypeVar("Result_co", covariant=True)


class Study(Protocol[State, Result_co]):
    """A long computation, cut into slices.

    The state is a pytree of plain, non-empty arrays whose shapes and types follow from the settings alone,
    so that it costs the same to save at any time and on any number of devices. What accumulates leaves
    the study as records, which the loop keeps in order.
    """

    unit: str
    """What `progress` counts, in the plural."""

    record_type: np.dtype[Any]
    """The structured type of a record."""

    def init(self) -> State:
        """The state before any work. Cheap, since a resume calls it to learn the state's layout."""

    def advance(self, state: State) -> tuple[State, np.ndarray]:
        """Do about a second's work, and return the records that it completed.

        Where a slice ends depends on the settings and the state, never on the clock.
        """

    def progress(self, state: State) -> tuple[int, int]:
        """Units done, and units in all. The study is over when they are equal."""

    def finish(self, state: State, records: np.ndarray) -> Result_co:
        """The result, from the last state and every record."""
