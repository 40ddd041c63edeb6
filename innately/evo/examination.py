"""One seeded life for some genomes, and their ABX error afterwards on speech that selection never heard."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from innately.datasets.speech import Corpus
from innately.evo.abx import abx_error
from innately.evo.abx.whole_phones import WholePhoneTest
from innately.evo.config import EvolveConfig
from innately.evo.equations import Equations
from innately.evo.frontend import network_input
from innately.evo.genome import Genome
from innately.evo.hearing import Ear
from innately.evo.network import Network, encode, hear


class Upbringing:
    """A life on training speech, with the same seed and the same recordings for every genome."""

    def __init__(self, config: EvolveConfig, equations: Equations, train: Corpus):
        self.config, self.equations, self.train = config, equations, train

    @cached_property
    def _speech(self) -> list[np.ndarray]:
        longest = max(point.train_seconds for point in self.config.points())
        sample = self.train.sample(longest, self.config.seed)
        return list(map(Ear(self.equations, self.config.frontend).spectrum, sample.recordings))

    def lives(
        self, genomes: Sequence[Genome], settings: Sequence[EvolveConfig]
    ) -> tuple[list[Network], list[Network]]:
        """Each genome's network at birth and after training, under its own point of the sweep."""
        unscaled = self.config.model_copy(update={"birth_scale": 1.0})
        has_audio = all(recording.has_audio for recording in self.train.recordings)
        parent = Network(genomes[0], np.zeros((0, 0)), unscaled, hears_audio=has_audio)
        newborns = parent.bound_to(self.equations).newborn(genomes, [self.config.seed] * len(genomes))
        born = [
            replace(network, weights=network.weights * np.float32(config.birth_scale), config=config)
            for network, config in zip(newborns, settings, strict=True)
        ]
        return born, hear(born, [self._speech] * len(born), [config.train_seconds for config in settings])


class Examination:
    """ABX error on some speech, in percent. A code is a `(frames, dimensions)` array for each recording."""

    def __init__(self, speech: Corpus, ear: Ear):
        self.recordings, self._ear = speech.recordings, ear
        self.spectra = list(map(ear.spectrum, self.recordings))
        self._test = cache(partial(WholePhoneTest, self.recordings))

    def codes(self, networks: Sequence[Network]) -> list[list[np.ndarray]]:
        """Each network's code."""
        return [list(code) for code in zip(*encode(networks, self.spectra), strict=True)]

    def own_input(self) -> list[np.ndarray]:
        """The code that the input units receive."""
        return [network_input(spectrum, self._ear.settings) for spectrum in self.spectra]

    def on_whole_phones(self, code: Sequence[np.ndarray], trials: int) -> float:
        """Across speakers, by angle and time warping. It is NaN if the speech allows no such trial."""
        errors = self._test(trials).errors([frames[None] for frames in code])
        return 100 * float(errors.mean(dtype=np.float64)) if len(errors) else np.nan

    def at_midpoints(self, code: Sequence[np.ndarray]) -> float:
        """Whoever speaks, by distance. It is NaN if phones are too few."""
        tokens = [frames[each.midpoints] for frames, each in zip(code, self.recordings, strict=True)]
        phones = np.array([label for each in self.recordings for label in each.labels], str)
        return float(abx_error(np.concatenate(tokens), phones))
