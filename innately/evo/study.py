"""An evolution of listeners as a study: its speech, its founders, and the search that improves on them."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from innately import draws
from innately.datasets.speech import Corpus, Recording
from innately.datasets.speech.names import first_few
from innately.engine import LANES
from innately.errors import InputError
from innately.evo import coding, founders, validation, watch
from innately.evo.abx import FEWEST_TOKENS
from innately.evo.batching import on_every_device
from innately.evo.config import LONGEST_TEST_SECONDS, EvolveConfig
from innately.evo.equations import equations_of, with_digest_of
from innately.evo.examination import Upbringing
from innately.evo.fitness import Fitness, frozen_fitness
from innately.evo.genetic import GeneticAlgorithm, heritable
from innately.evo.genome import HIDDEN, Genome, take, trim
from innately.evo.hearing import Ear, calibrated
from innately.evo.life import Simulator
from innately.evo.params import params_of
from innately.evo.plasticity import Rule
from innately.evo.scoring import Evaluation
from innately.evo.tape import Extent, Tape, record
from innately.evo.unused import unused_settings
from innately.evo.width import fitted
from innately.evo.world import World, check_corpus
from innately.search.loop import Setup
from innately.search.registry import SEARCHES, make_search
from innately.search.study import Budget, Objective, SearchState, SearchStudy

if TYPE_CHECKING:
    from innately.evo.result import EvolveResult

logger = logging.getLogger("innately.evo")

MOST_BYTES = 16 << 30
CHILDREN_PER_TAPE = 20_000
GENERATIONS_PER_TAPE = 50  # at least


class Evolution(SearchStudy["EvolveResult"]):
    """Nakisa and Plunkett's study, for every replicate and every point of a sweep at once.

    Args:
        config: The settings.
        corpus: Labelled speech. Its test speakers are heard only after the best genome has been chosen.
        seeds: Genomes that take the first places in each first population.
        rule: A plasticity rule to use in place of the model's.
        fitness: A measure to use in place of `config.fitness`.
        search: A search to use in place of `config.search`: its class, or one of evosax's algorithms.
        corpora: Further corpora, as `vary.corpora` names them.
        noise: Sounds, as `vary.noise` names them.
    """

    def __init__(
        self,
        config: EvolveConfig,
        corpus: Corpus,
        *,
        seeds: Genome | Sequence[Genome] = (),
        rule: Rule | None = None,
        fitness: Fitness | None = None,
        search: Any = None,
        corpora: Sequence[Corpus] = (),
        noise: Sequence[Recording] = (),
    ):
        config = fitted(config, corpus)
        config = with_digest_of(
            config if search is None else config.model_copy(update={"search": "custom"}), rule
        )
        self.corpus, self.fitness, self.kinds = corpus, fitness, founders.Founders.of(config, seeds)
        self.simulator = Simulator(equations_of(config, rule), self.kinds.packing, config.engine)
        self.fitness_digest = (
            "" if fitness is None else frozen_fitness(fitness, self.kinds.packing.outputs).digest
        )
        _check_sizes(config, self.kinds)
        self.train, self.validation, self.test = validation.split(
            corpus, config.validation, config.split_seed
        )
        check_corpus(self.train)
        _announce(self.test, self.validation, config.validation.speakers)
        self.config = config = calibrated(config, self.simulator.equations, self.train)
        self.world = World(config, corpus, corpora, noise)
        further = [*(each for part in self.world.corpora for each in part.recordings), *noise]
        self._also_heard = tuple(each.fingerprint for each in further)
        self.ear = Ear(self.simulator.equations, config.frontend)
        self.params = params_of(config).at(np.arange(config.runs) // config.replicates)
        self._choose_search(config.search if search is None else search)
        self._tape_period = max(GENERATIONS_PER_TAPE, CHILDREN_PER_TAPE // self.budget.candidates)
        self._tape: tuple[int, Evaluation, Tape] | None = None
        self._next_tape: dict[int, Future[tuple[Tape, Extent]]] = {}
        upbringing = Upbringing(config, self.simulator.equations, self.train)
        self.watch, self._leaders = watch.Watch(upbringing, self.validation, self.ear), list[watch.Leader]()
        self._first_gap = watch.first_gap(config, self.budget.candidates)
        if self.validation:
            self.record_type = np.dtype([*self.record_type.descr, ("validation_error", np.float32)])

    def _choose_search(self, choice: Any) -> None:
        config = self.config
        solution: Any = take(self.kinds.kinds, 0)
        if config.search == "genetic":
            setup = Setup(
                GeneticAlgorithm.of(config, self.kinds), config.replicates, config.shared_lives, heritable
            )
            candidates, genes = config.children, self.kinds.genes
        else:
            if config.coefficients != "real":
                raise InputError('every search but the genetic one needs coefficients = "real"')
            candidates, genes = config.population, coding.vector_size(config.strategy.directions, solution)
            solution = np.zeros(genes, np.float32)
            search = make_search(choice, candidates, solution, config.search_params)
            setup = Setup(search, config.replicates, config.shared_lives)
        budget = Budget(config.runs, config.population, candidates, config.generations, genes)
        super().__init__(setup, budget, self.params, solution, config.seed)

    @cached_property
    def origins(self) -> Genome | None:
        """For a search over vectors, the genome that they are measured from: each run's first founder."""
        runs = np.arange(self.config.runs)
        return (
            None
            if self.config.search == "genetic"
            else founders.draw(self.config, self.kinds, runs, 0 * runs)
        )

    def founders(self) -> tuple[Any, draws.Key]:
        config, shape = self.config, (self.config.runs, self.config.population)
        runs, places = np.indices(shape).reshape(2, -1)
        if self.origins is None:
            genes: Any = founders.draw(config, self.kinds, runs, places)
        else:
            genes = founders.vectors(config, self.budget.genes, runs, places)
        drawn = genes, founders.life_keys(config, runs, places)
        return jax.tree.map(lambda x: x.reshape(*shape, *x.shape[1:]), drawn)

    def genomes(self, genes: Any) -> Genome:
        """The genomes that `(runs, candidates)` genes stand for."""
        if self.origins is None:
            return genes
        return jax.tree.map(np.asarray, self._decode(self.params, self.origins, genes))

    @cached_property
    def _decode(self) -> Any:
        one = partial(coding.decode, self.config.strategy.directions)
        return jax.jit(jax.vmap(jax.vmap(one, (None, None, 0))))

    def objective(self, generation: int, *, of_genomes: bool = False) -> Objective:
        number = max(generation - 1, 0) // self._tape_period
        if self._tape is None or self._tape[0] != number:
            self._tape = number, *self._load_tape(number)
        _, evaluation, tape = self._tape
        score = jax.tree_util.Partial(evaluation, tape, self.params, None if of_genomes else self.origins)
        return Objective(score, evaluation.chunk, (number + 1) * self._tape_period)

    def _load_tape(self, number: int) -> tuple[Evaluation, Tape]:
        """A tape on the devices. The next is made on another thread, while they work on this one."""
        make = partial(record, self.train, self.config, self.ear, world=self.world)
        ahead = self._next_tape.pop(number, None)
        tape, extent = ahead.result() if ahead else make(number)
        if (number + 1) * self._tape_period < self.config.generations:
            maker = ThreadPoolExecutor(1, "tape")
            self._next_tape = {number + 1: maker.submit(make, number + 1)}
            maker.shutdown(wait=False)
        if self._tape and extent.tokens <= self._tape[1].extent.tokens:  # never less room, to compile seldom
            return self._tape[1], on_every_device(tape)
        return Evaluation.of(self.config, self.simulator, extent, self.fitness), on_every_device(tape)

    def advance(self, state: SearchState, steps: int) -> tuple[SearchState, np.ndarray]:
        self._leaders = []
        state, records = super().advance(state, steps)
        return state, watch.with_errors(records, self._leaders) if self.validation else records

    def next_pause(self, done: int) -> int:
        every = self.config.validation.every
        return (done // every + 1) * every if every else watch.next_archived(done, self._first_gap)

    def paused(self, state: SearchState) -> None:
        self._leaders.append(self._leader(state))

    def _leader(self, state: SearchState) -> watch.Leader:
        """The fittest genome of all or, if the search has one, its estimate in that genome's run."""
        (genes, fitness), estimates = self.population(state), self.estimates(state)
        runs, places, run = np.arange(len(fitness)), fitness.argmax(axis=1), int(fitness.max(axis=1).argmax())
        best = jax.tree.map(lambda x: x[runs, places], genes) if estimates is None else estimates
        genome = trim(take(self.genomes(jax.tree.map(lambda x: x[:, None], best)), (run, 0)))
        seen = float(fitness.max()) if estimates is None else np.nan
        leader = watch.Leader(int(state.generation), run, genome, seen)
        self.watch.validate(leader)
        return leader

    def archived(self) -> Mapping[int, str]:
        return {
            leader.generation: leader.as_json(self.config.model, self.corpus.synthetic)
            for leader in self._leaders
        }

    def result_so_far(self, records: np.ndarray, stopped: SearchState | None = None) -> "EvolveResult | None":
        from innately.evo import conclusion  # it needs pandas, which the first step should not wait for

        if not len(records):
            return None
        leader = self._leaders[-1] if stopped is None else self._leader(stopped)
        return self._with_inputs(conclusion.so_far(self.watch, self.corpus, leader, records))

    def finish(self, state: SearchState, records: np.ndarray) -> "EvolveResult":
        """Score the finalists again, bring up the best, and test it on the held-out speech."""
        from innately.evo import conclusion

        genes, genomes, fitness = self._finalists(state)
        objective = self.objective(self.config.generations, of_genomes=isinstance(genes, Genome))
        finalists = conclusion.rescored(self.config, genes, genomes, fitness, partial(self.score, objective))
        return self._with_inputs(conclusion.conclude(self.watch, self.corpus, self.test, finalists, records))

    def _with_inputs(self, result: "EvolveResult") -> "EvolveResult":
        return replace(
            result,
            also_heard=self._also_heard,
            fitness_digest=self.fitness_digest,
            fitness_outputs=self.simulator.packing.outputs,
            fitness=self.fitness,
        )

    def _finalists(self, state: SearchState) -> tuple[Any, Genome, np.ndarray]:
        """`(runs, finalists)` genes, genomes and fitness, which is NaN for those that selection did not see.

        Those are the search's own estimate, and the seeds if the search is one that cannot keep them. The
        genes are the search's own unless there are such seeds, so that scoring them compiles nothing.
        """
        config, (genes, fitness) = self.config, self.population(state)
        runs, places = (
            np.arange(config.runs)[:, None],
            np.argsort(-fitness, 1, kind="stable")[:, : config.finalists],
        )
        genes = jax.tree.map(lambda x: x[runs, places], genes)
        if (estimates := self.estimates(state)) is not None:
            genes = _side_by_side(genes, estimates[:, None])
        genomes = self.genomes(genes)
        if self.kinds.seeds and (config.search != "genetic" or config.strategy.averaged):
            seeds = take(self.kinds.kinds, 0 * runs + np.arange(min(self.kinds.seeds, config.finalists)))
            genes = genomes = _side_by_side(genomes, seeds)
        unseen = genomes.roles.shape[1] - places.shape[1]
        return genes, genomes, np.pad(fitness[runs, places], ((0, 0), (0, unseen)), constant_values=np.nan)

    def unused_settings(self) -> Mapping[str, str]:
        found = unused_settings(
            self.config,
            own_fitness=self.fitness is not None,
            has_hidden=bool((self.kinds.kinds.roles == HIDDEN).any()),
        )
        if self.config.corpus:
            found |= {
                f"labels.{name}": why
                for name, why in self.corpus.unused_settings.items()
                if all(name in each.unused_settings for each in self.world.corpora)
            }
        drawn = self.validation or self.world.corpora or self.test.seconds > LONGEST_TEST_SECONDS
        if self.config.split_seed and self.corpus.has_own_split and not drawn:
            found["split_seed"] = "the corpus names its own test speakers"
        if self.config.frontend.level != "file" and not self.train.recordings[0].has_audio:
            found["frontend.level"] = "the corpus holds features, and no audio"
        return found

    def code_fingerprints(self) -> Mapping[str, str]:
        digests = self.simulator.equations.digests | {"fitness": self.fitness_digest}
        if self.config.search == "custom" or self.config.search in SEARCHES:
            digests["search"] = self.setup.search.digest  # type: ignore[attr-defined]
        return {name: digest for name, digest in digests.items() if digest}

    def width(self) -> tuple[int, str]:
        objective = self.objective(self._tape[0] * self._tape_period + 1 if self._tape else 0)
        lives = max(point.lives for point in self.config.points())
        setting = "replicates" if self.config.search == "genetic" else "population"
        return self.at_once(objective) * lives * LANES, setting


def _side_by_side(*candidates: Any) -> Any:
    return jax.tree.map(lambda *each: np.concatenate(each, axis=1), *candidates)


def _check_sizes(config: EvolveConfig, kinds: founders.Founders) -> None:
    if kinds.seeds > config.population:
        logger.warning("Only the first %d seed genomes fit in the population.", config.population)
    size = config.runs * (config.population + config.children) * sum(field[0].nbytes for field in kinds.kinds)
    if size > MOST_BYTES:
        raise InputError(
            f"these genomes would take {size >> 30} GB, and the limit is {MOST_BYTES >> 30}; "
            "lower population, children or replicates"
        )


def _announce(test: Corpus, set_aside: Corpus | None, wanted: int) -> None:
    """Show a wrong guess at the speakers, or too small a test, before a long run and not after it."""
    logger.info(f"Test speakers: {first_few(test.speakers)}.")
    if set_aside:
        logger.info(f"Validation speakers: {first_few(set_aside.speakers)}.")
    elif wanted:
        fewest = validation.FEWEST_SPEAKERS
        logger.warning(
            f"There will be no validation error: it needs {fewest} validation speakers, "
            f"and so {fewest * validation.ONE_IN} training speakers to draw them from."
        )
    if sum(count >= FEWEST_TOKENS for count in test.phones.values()) < 2:
        logger.warning(f"There will be no ABX error: under two test phones have {FEWEST_TOKENS} tokens each.")
