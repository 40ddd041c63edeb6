"""Watching an evolution: its best genome at set generations, and how validation speakers score it."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from innately.datasets.speech import Corpus
from innately.evo.config import EvolveConfig
from innately.evo.examination import Examination, Upbringing
from innately.evo.genome import Genome
from innately.evo.genome_json import genomes_to_json
from innately.evo.hearing import Ear
from innately.evo.network import Network

LONGEST_SECONDS = 180
TRIALS = 20_000
FRAMES_BETWEEN = 35_000_000  # the lives of so many frames cost about 30 times as much as one validation
LONGEST_FIRST_GAP = 1000
ROUND_NUMBERS = [digit * 10**power for power in range(10) for digit in (1, 2, 5)]


def first_gap(config: EvolveConfig, candidates: int) -> int:
    """The generations between archived genomes, early in a run that has so many candidates in each."""
    frames = max(100 * (p.train_seconds + p.test_seconds) * p.lives for p in config.points())
    wanted = min(FRAMES_BETWEEN / (frames * candidates * config.runs), LONGEST_FIRST_GAP)
    return min(number for number in ROUND_NUMBERS if number >= wanted)


def next_archived(done: int, gap: int) -> int:
    """The first generation after `done` on a schedule from 0, whose gaps grow to a fifth of the run so far.

    So the cost of watching falls as a run goes on, however fast its device is. Two more generations come
    within the first gap, where a code changes most.
    """
    early = [0, *[number for number in ROUND_NUMBERS if number < gap][-2:]]
    if done < early[-1]:
        return min(generation for generation in early if generation > done)
    generation = 0
    while generation <= done:
        gap = max([gap, *(number for number in ROUND_NUMBERS if number <= generation / 5)])
        generation += gap - generation % gap
    return generation


@dataclass(eq=False)
class Leader:
    """The best genome of all the runs at one generation."""

    generation: int
    run: int
    genome: Genome
    fitness: float
    """As selection saw it. It is NaN for a search's own estimate."""
    life: tuple[Network, Network] | None = None
    error: Future[float] | None = None

    def as_json(self, model: str, synthetic: bool) -> str:
        note = f"The best genome of generation {self.generation}, from run {self.run}."
        note += f" Validation error {self.error.result():.2f}%." if self.error else ""
        return genomes_to_json([self.genome], note + " Evolved on synthetic speech." * synthetic, model)


class Watch:
    """Brings up leaders and, if there are validation speakers, scores them on whole phones."""

    def __init__(self, upbringing: Upbringing, validation: Corpus | None, ear: Ear):
        self.upbringing, self.validation, self.ear = upbringing, validation, ear

    @cached_property
    def examination(self) -> Examination:
        assert self.validation is not None
        return Examination(self.validation.sample(LONGEST_SECONDS), self.ear)

    @cached_property
    def input_error(self) -> float:
        """The error of what the input units receive."""
        return self.examination.on_whole_phones(self.examination.own_input(), TRIALS)

    def life(self, leader: Leader) -> tuple[Network, Network]:
        """Its network at birth, and after training."""
        if leader.life is None:
            config = self.upbringing.config
            settings = config.points()[leader.run // config.replicates]
            (born,), (grown,) = self.upbringing.lives([leader.genome], [settings])
            leader.life = born, grown
        return leader.life

    def validate(self, leader: Leader) -> None:
        """Begin to find its error. The warping runs on another thread, while the devices carry on."""
        if self.validation is not None:
            (code,), scorer = (
                self.examination.codes([self.life(leader)[1]]),
                ThreadPoolExecutor(1, "validation"),
            )
            leader.error = scorer.submit(self.examination.on_whole_phones, code, TRIALS)
            scorer.shutdown(wait=False)


def with_errors(records: np.ndarray, leaders: list[Leader]) -> np.ndarray:
    """The records, with each leader's validation error in the row of its run and generation."""
    records["validation_error"] = np.nan
    for leader in leaders:
        row = (records["generation"] == leader.generation) & (records["run"] == leader.run)
        records["validation_error"][row] = leader.error.result() if leader.error else np.nan
    return records
