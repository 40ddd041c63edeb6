"""Two made-up languages, and genomes whose development in them is known."""

import numpy as np

import innately
from innately.datasets.speech import Corpus
from innately.evo.genome import blank

CONFIG = innately.EvolveConfig(learning_rate=0.005, birth_scale=0.01)
PHONES = ["r", "l", "iy", "sh", "aa"]
PATTERNS = 0.4 + 0.25 * (np.eye(4)[[0, 1, 2, 3, 0]] + np.eye(4)[[0, 1, 2, 3, 2]] - 0.5)


def language(high, seed, speakers=16, loudness=1.0, noise=0.1):
    """Its phones differ in one half of the spectrum. The other half is quiet, and flickers at random."""
    random, arrays, labels = np.random.default_rng(seed), [], []
    for _ in range(2 * speakers):
        phones = random.permutation(np.arange(20) % len(PHONES))
        own = PATTERNS[phones] + noise * random.standard_normal((20, 4))
        halves = [own, 0.6 * random.random((20, 4)) ** 5]
        spectrum = np.hstack(halves[::-1] if high else halves).repeat(4, axis=0).repeat(8, axis=1)
        arrays.append((loudness * spectrum).clip(0, 1))
        labels.append([(0.04 * n, 0.04 * (n + 1), PHONES[phone]) for n, phone in enumerate(phones)])
    return Corpus.from_arrays(arrays, labels, [f"s{n // 2}" for n in range(2 * speakers)])


def network(rule):
    """Each output listens to an eighth of the spectrum, through weights that learn by this rule."""
    genome = blank([8] * 8, [], [1] * 8, 1)
    genome.time_constants[:], genome.rules[0] = 8, rule
    genome.connections[8 + np.arange(8), np.arange(8)] = 1
    return innately.newborn([genome], CONFIG, [0])[0]


def attuner():
    """Δw = l (0.3 a_j − w): it comes to listen to the bands that have been loud."""
    return network([0, 0, 0.3, 0, -1, 0, 0])


def maturer():
    """Δw = l (0.1 − w): it improves with age, whatever it hears."""
    return network([0.1, 0, 0, 0, -1, 0, 0])
