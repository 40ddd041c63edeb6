"""What the experiments need of the thing under test, and how a genome provides it."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, Protocol

import numpy as np

from innately.evo import network
from innately.evo.genome import Genome

Spectra = Sequence[np.ndarray]


class Learner(Protocol):
    """Something that is born at random, learns from what it hears, and then responds without learning."""

    def learn(self, speech: Sequence[Spectra], seconds: float) -> Any:
        """What each life knows after `seconds` of its own recordings. Life `n` always has the same birth."""

    def respond(self, learned: Any, spectra: Spectra, at: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each recording, heard from rest, the `(lives, kept, outputs)` at its frames `at`."""


class GenomeLearner:
    """Newborns with the genome, the model and the rule of a network.

    Given `genomes` in place of its own, it puts each through the same lives.
    """

    def __init__(self, parent: network.Network, genomes: Sequence[Genome] = ()):
        self.parent, self.genomes = parent, genomes or [parent.genome]

    def learn(self, speech: Sequence[Spectra], seconds: float) -> list[network.Network]:
        return self.learn_each([(speech, seconds)])[0]

    def learn_each(
        self, conditions: Sequence[tuple[Sequence[Spectra], float]]
    ) -> list[list[network.Network]]:
        """`learn` for each speech and duration, from the same births and as one batch."""
        lives = range(len(conditions[0][0]))
        # Births count down from the largest seed, to differ from the life that `evolve` stores.
        seeds = [2**32 - 1 - life for life in lives] * len(self.genomes)
        newborn = self.parent.newborn([genome for genome in self.genomes for _ in lives], seeds)
        lived = [(speech, seconds) for speech, seconds in conditions if seconds]
        heard = [own for speech, _ in lived for own in [*speech] * len(self.genomes)]
        durations = [seconds for _, seconds in lived for _ in newborn]
        grown = iter(network.hear(newborn * len(lived), heard, durations) if lived else ())
        return [list(islice(grown, len(newborn))) if seconds else newborn for _, seconds in conditions]

    def respond(
        self, learned: list[network.Network], spectra: Spectra, at: Sequence[np.ndarray]
    ) -> list[np.ndarray]:
        return network.encode(learned, spectra, at)
