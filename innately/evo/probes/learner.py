"""What the experiments need of the thing under test."""

from typing import Any, Protocol

import numpy as np


class Learner(Protocol):
    """Something that is born at random, learns from what it hears, and then responds with its learning frozen."""

    def hear(self, spectrum: np.ndarray) -> np.ndarray:
        """A recording's `(frames, 64)` spectrum after all fixed processing: `(frames, inputs)`."""

    def learn(self, frames: np.ndarray, rows: np.ndarray) -> Any:
        """What each life knows after hearing its `(lives, steps)` rows of `(rows, inputs)` frames.

        Life `n` has the same birth in every call.
        """

    def respond(self, learned: Any, sounds: np.ndarray, at: np.ndarray) -> np.ndarray:
        """`(lives, sounds, kept, outputs)` at the `(kept,)` steps of `(sounds, steps, inputs)`, each from rest."""
