"""What an evolution leaves behind."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from innately.datasets.speech.arrays import from_waveform
from innately.errors import InputError
from innately.evo.config import EvolveConfig
from innately.evo.fitness import Fitness, frozen_fitness
from innately.evo.genome import Genome, take, trim
from innately.evo.genome_json import genomes_to_json
from innately.evo.network import Network
from innately.evo.plasticity import Rule
from innately.illustrated import Illustrated

BEST, PLAIN, OWN_INPUT, UNEVOLVED = "best genome", "plain spectrum", "own input", "unevolved genomes"
WHOLE, MIDPOINTS = "abx_whole", "abx_error"


@dataclass(frozen=True, eq=False, repr=False)
class EvolveResult(Illustrated, report="innately.reports.evolve.sections"):
    """The history and the best genomes of every run, and one network to use.

    A run is one evolution: a replicate at one point of the sweep. Every table but `abx` has the columns `run`
    and `replicate`, and one for each swept setting.
    """

    config: EvolveConfig
    history: pd.DataFrame
    """A row per run and `generation` (0 is the first population): the `best` and `mean` fitness, and the
    `diversity`, which is the mean share of genes in which a genome differs from the fittest."""
    finalists: pd.DataFrame
    """A row per run and finalist: its `rank` (1 is the run's best), the `fitness` that selection saw, its
    mean fitness when `rescored` on fresh lives, and that mean's `standard_error`. A seed or a search's
    mean that was entered as well has no `fitness`."""
    finalist_genomes: Genome
    """A population with a genome for each row of `finalists`."""
    runs: pd.DataFrame
    """A row per run: its best genome's `rescored` fitness, and its two errors on test speech, as in `abx`.
    With over ten runs, all but the best take fewer whole-phone trials, down to 4,000."""
    best_run: int
    """The run whose best genome has the highest rescored fitness. Test speech plays no part in the choice."""
    network: Network
    """That genome, after one seeded life on training speech."""
    birth_weights: np.ndarray
    """The weights with which that life began."""
    abx: pd.DataFrame
    """Each `code`'s ABX error on the test speech, in percent: `abx_whole` on whole phones across speakers,
    and `abx_error` at midpoints. It is NaN if phones or speakers are too few. A result that was saved in
    format 1 or 2 has only `abx_error`."""
    held_out: str
    """What the test speech is, such as "unheard speakers"."""
    synthetic: bool
    """Whether the speech came from the synthesiser."""
    corpus_fingerprint: dict[str, str] = field(default_factory=dict)
    """The `fingerprint` of the corpus. It is empty for a run in format 1, whose folder has it."""
    also_heard: tuple[str, ...] = ()
    """The `fingerprint` of each recording that `vary` added to it."""
    fitness_digest: str = ""
    """The digest of the user's fitness, if there was one. A run in format 1 did not keep it."""
    fitness_outputs: int = 0
    """The number of outputs for which that digest was taken."""
    fitness: Fitness | None = field(default=None, metadata={"saved": False})
    """That function. No file holds code, so a result from disk has none."""
    validation: pd.DataFrame | None = None
    """If there were validation speakers, a row for each archived genome: its `generation`, its whole-phone
    `validation_error` in percent, and the `input_error` of what its input units receive."""
    validation_speakers: tuple[str, ...] = ()
    so_far: bool = False
    """Whether the run had not finished. The one finalist is then the best genome so far, nothing has been
    rescored, and `abx` is on the validation speakers, if any."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"fitness": None}

    def __repr__(self) -> str:
        speech = "synthetic speech" if self.synthetic else "speech"
        size = f"{len(self.runs)} × {self.generation} generations{' so far' * self.so_far} on {speech}"
        error = self.abx[self.measure][0]
        where = "on whole phones" if self.measure == WHOLE else "at midpoints"
        return f"<EvolveResult: {size}{f', ABX error {error:.1f}% {where}' * bool(np.isfinite(error))}>"

    @property
    def generation(self) -> int:
        """The generation that the best genome comes from."""
        return int(self.history.generation.max())

    @property
    def measure(self) -> str:
        """The column of `abx` and `runs` to judge by: whole phones, if the result has them."""
        return WHOLE if WHOLE in self.abx and self.abx[WHOLE].notna().any() else MIDPOINTS

    @property
    def caveat(self) -> str:
        """A sentence for whatever is made from a run that had not finished, and otherwise nothing."""
        place = f"generation {self.generation:,} of {self.config.generations:,}"
        return f"The run has not finished; this is its best genome at {place}." if self.so_far else ""

    @property
    def own_rule(self) -> bool:
        """Whether the genomes evolved with a user's plasticity rule, which is needed to train them again."""
        return bool(self.network.digests.get("rule"))

    @property
    def own_fitness(self) -> bool:
        return bool(self.fitness_digest)

    def with_code(self, rule: Rule | None = None, fitness: Fitness | None = None) -> "EvolveResult":
        """This result, with a network that is ready to learn. Code that is not the run's own is refused.

        The rule is needed if it was the user's and the result was read from disk. The fitness is optional.
        """
        if fitness is not None and self.corpus_fingerprint:  # format 1 kept neither
            if not self.own_fitness:
                raise InputError(f"this run had the fitness {self.config.fitness!r}, and not one of your own")
            if frozen_fitness(fitness, self.fitness_outputs).digest != self.fitness_digest:
                raise InputError("that fitness is not the one that this run had: it computes something else")
        return replace(self, network=self.network.with_rule(rule), fitness=fitness or self.fitness)

    def code(self) -> dict[str, Any]:
        """The keywords that give `evolve` this run's own rule and fitness."""
        if self.own_fitness and self.fitness is None:
            raise InputError("this run had a fitness of your own; give it again, as fitness=...")
        code = {
            "rule": self.with_code(fitness=self.fitness).network.equations().rule,
            "fitness": self.fitness,
        }
        return {name: function for name, function in code.items() if function is not None}

    @property
    def best_genome(self) -> Genome:
        return self.network.genome

    def genomes(self, run: int | None = None) -> list[Genome]:
        """The finalists of one run, or of all, with the highest rescored fitness first."""
        rows = self.finalists if run is None else self.finalists[self.finalists.run == run]
        order = rows.sort_values("rescored", ascending=False, kind="stable").index
        return [trim(take(self.finalist_genomes, row)) for row in order]

    def encode(self, samples: np.ndarray, rate: float = 16_000) -> np.ndarray:
        """The `(frames, outputs)` evolved code of `(samples,)` or `(samples, channels)`, at 100 a second."""
        sound = from_waveform(samples, rate, "the waveform")
        return self.network.encode(self.network.spectrum(sound.audio()))

    def tables(self) -> dict[str, pd.DataFrame]:
        """Each table, by the stem of its file."""
        tables = {"history": self.history, "finalists": self.finalists, "runs": self.runs, "abx": self.abx}
        if self.so_far:
            del tables["finalists"], tables["runs"], tables["abx"]
        if self.validation is not None:
            tables["validation"] = self.validation
        return {
            name: table.assign(synthetic=True) if self.synthetic else table for name, table in tables.items()
        }

    def documents(self) -> dict[str, str]:
        """The best genome and all the finalists as JSON, by the names of their files."""
        note = f"{self.caveat} {'Evolved on synthetic speech.' * self.synthetic}".strip()
        return {
            "best-genome.json": genomes_to_json([self.best_genome], note, self.config.model),
            "genomes.json": genomes_to_json(self.genomes(), note, self.config.model),
        }
