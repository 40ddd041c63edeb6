"""What is probed, and whether the test speech is new to it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from innately.datasets.speech import Corpus, describe_changes
from innately.evo import validation
from innately.evo.config import EvolveConfig
from innately.evo.examination import Upbringing
from innately.evo.genome import Genome
from innately.evo.hearing import calibrated
from innately.evo.network import Network, check_coefficients, newborn
from innately.evo.plasticity import Rule
from innately.evo.result import EvolveResult
from innately.evo.width import fitted


@dataclass(frozen=True, eq=False)
class Subject:
    """A trained network, and as much of its past as is known."""

    network: Network
    birth_weights: np.ndarray | None = None
    evolved_on: Mapping[str, str] | None = None
    """The fingerprint of the corpus that selected its genome."""
    synthetic: bool = False
    caveat: str = ""
    """Which generation it is from, if its run has not finished."""
    also_heard: tuple[str, ...] = ()
    """The fingerprints of the further speech and sounds that selection heard."""

    @classmethod
    def evolved(cls, result: EvolveResult) -> "Subject":
        """The network that a run stored."""
        past = result.birth_weights, result.corpus_fingerprint, result.synthetic, result.caveat
        return cls(result.network, *past, result.also_heard)

    @classmethod
    def grown(cls, genome: Genome, config: EvolveConfig, corpus: Corpus, rule: Rule | None) -> "Subject":
        """A genome after one life on the corpus's training half: the life that an evolution would store."""
        config = fitted(config, corpus)
        check_coefficients(genome, config.coefficient_count)
        train = validation.split(corpus, config.validation, config.split_seed).train
        equations = newborn([genome], config, [config.seed])[0].with_rule(rule).equations()
        config = calibrated(config, equations, train)
        (born,), (grown,) = Upbringing(config, equations, train).lives([genome], [config])
        return cls(grown, born.weights)

    def changes(self, corpus: Corpus) -> str:
        """How a corpus differs from the one that the genome is known to have evolved on."""
        return describe_changes(self.evolved_on, corpus.fingerprint) if self.evolved_on else ""

    def held_out(self, corpus: Corpus) -> tuple[str, list[str]]:
        """A phrase for the corpus's test half, and what else must be said of it."""
        doubtful = "speech that selection may have heard"
        if not self.evolved_on:
            return doubtful, ["Nothing records which speech this genome evolved on."]
        if not self.changes(corpus):
            return corpus.held_out, []
        sounds = {hashes.partition(":")[0] for hashes in (*self.evolved_on.values(), *self.also_heard)}
        test = corpus.split(self.network.config.split_seed)[1]
        shared = sum(hashes.partition(":")[0] in sounds for hashes in test.fingerprint.values())
        note = f"The genome evolved on other speech, which held {shared} of these test recordings."
        return doubtful if shared else corpus.held_out, [note]
