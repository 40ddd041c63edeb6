"""A search as a study, with replicates and sweeps, which the runner can slice, save and resume."""

import logging
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from innately import draws, engine
from innately.search import loop
from innately.search.base import Population
from innately.search.loop import Metrics, Score, Setup
from innately.settings import EngineChoice
from innately.study import Study

Result = TypeVar("Result")
logger = logging.getLogger("innately.search")

MOST_CHUNKS = 16
"""A generation of more chunks than this is scored over several steps, so that a run can stop within it."""
MOST_ROWS = 200_000  # of the history, in one call of the device


class SearchState(NamedTuple):
    """All that a search needs to carry on."""

    generation: Any
    """The last generation made. It is −1 until the founders have been scored."""
    runs: Any
    """The search's own state. Every leaf leads with the run."""
    scored: Any
    """How many of the next generation's candidates have been scored."""
    fitness: Any
    """Their fitness, and then room for the rest."""


class Objective(NamedTuple):
    """How some generations are scored."""

    score: Score
    chunk: int
    """The most candidates that one device scores at a time."""
    last: int
    """The last generation for which it holds."""


@dataclass(frozen=True)
class Budget:
    """The size of a search."""

    runs: int
    founders: int
    candidates: int
    """Those of each run in each later generation."""
    generations: int
    genes: int
    """The number of genes in which two candidates could differ."""


class SearchStudy(Study[SearchState, Result]):
    """The generations of a study. A subclass supplies the founders, the objective and the result.

    Args:
        params: The search's numeric settings, as a pytree with a row for each run.
        solution: One candidate's genes, for their shapes and types.
    """

    unit = "generations"
    record_type = np.dtype(
        [(name, np.int32) for name in ("run", "replicate", "generation")]
        + [(name, np.float32) for name in Metrics._fields]
    )

    def __init__(self, setup: Setup, budget: Budget, params: Any, solution: Any, seed: int):
        self.setup, self.budget, self.solution = setup, budget, solution
        self._shared = setup, params, draws.seed_key(seed, "generations")
        self._choices: dict[Any, list[EngineChoice]] = {}
        self._asked: tuple[Any, Any] = None, None

    @abstractmethod
    def founders(self) -> tuple[Any, draws.Key]:
        """The `(runs, founders)` genes of generation 0, and the keys to score them with."""

    @abstractmethod
    def objective(self, generation: int) -> Objective:
        """How this generation is scored."""

    def next_pause(self, done: int) -> int:
        """The first generation after `done` at which the devices must hand the state to `paused`."""
        return self.budget.generations + 1

    def paused(self, state: SearchState) -> None:
        """Look at the state of such a generation."""

    def init(self) -> SearchState:
        budget, shape = self.budget, (self.budget.runs, self.budget.founders)
        genes = jax.tree.map(lambda x: jax.ShapeDtypeStruct((*shape, *x.shape), x.dtype), self.solution)
        states = loop.start.eval_shape(*self._shared, genes, jax.ShapeDtypeStruct(shape, np.float32))[0]
        room = np.zeros(budget.runs * max(budget.founders, budget.candidates), np.float32)
        zeros = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), states)
        return SearchState(np.array(-1, np.int32), zeros, np.array(0, np.int32), room)

    def progress(self, state: SearchState) -> tuple[int, int]:
        return max(int(state.generation), 0), self.budget.generations

    def advance(self, state: SearchState, steps: int) -> tuple[SearchState, np.ndarray]:
        """A step scores a chunk of candidates, or a smaller generation. A record is a run's generation."""
        records = [np.zeros(0, self.record_type)]
        while steps > 0 and (done := int(state.generation)) < self.budget.generations:
            objective, pause = self.objective(done + 1), self.next_pause(done)
            chunks = -(-self.budget.runs * self.budget.candidates // self._part(objective))
            if done < 0 or chunks > MOST_CHUNKS:
                state, metrics = self._score_part(state, objective)
                steps -= 1
            else:
                state, metrics = self._generations(state, objective, min(-(-steps // chunks), pause - done))
                steps -= chunks * len(metrics.best)
            records += [self._records(done + 1, metrics)] if metrics else []
            if state.generation == pause:
                self.paused(state)
        return state, np.concatenate(records)

    def engines(self) -> list[EngineChoice]:
        return list(dict.fromkeys(choice for some in self._choices.values() for choice in some))

    def at_once(self, objective: Objective) -> int:
        """How many candidates are scored together."""
        return min(self.budget.runs * self.budget.candidates, self._part(objective))

    def population(self, state: SearchState) -> Population:
        """Each run's population. Every leaf leads with `(runs, population)`."""
        return jax.tree.map(np.asarray, jax.vmap(self.setup.search.population)(state.runs))

    def estimates(self, state: SearchState) -> Any:
        """Each run's `Search.estimate`, or None."""
        return jax.tree.map(np.asarray, jax.vmap(self.setup.search.estimate)(state.runs))

    def score(
        self, objective: Objective, runs: np.ndarray, genes: Any, keys: np.ndarray, who: np.ndarray
    ) -> np.ndarray:
        """The fitness of `genes[who]` in these runs, in batches of one size so as to compile once."""
        size, parts = self._part(objective), []
        for batch in np.minimum(np.arange(len(runs) + -len(runs) % size), len(runs) - 1).reshape(-1, size):
            chosen = jax.tree.map(lambda x, rows=who[batch]: x[rows], genes)
            given = objective.chunk, objective.score, runs[batch].astype(np.int32), chosen, keys[batch]
            parts.append(self._call(loop.score_all, *given))
        return np.concatenate(parts)[: len(runs)]

    def _part(self, objective: Objective) -> int:
        budget = self.budget
        return min(
            budget.runs * max(budget.founders, budget.candidates), objective.chunk * jax.device_count()
        )

    def _generations(self, state: SearchState, objective: Objective, count: int) -> tuple[SearchState, Any]:
        (setup, params, key), done = self._shared, int(state.generation)
        most = max(min(MOST_ROWS // self.budget.runs, 2000), 1)
        count = min(count, most, min(self.budget.generations, objective.last) - done)
        given = setup, objective.chunk, most, objective.score, params, key, state.runs, done, count
        runs, metrics = self._call(loop.generations, *given)
        return _after(state, count, runs), Metrics(*(column[:count] for column in metrics))

    def _score_part(self, state: SearchState, objective: Objective) -> tuple[SearchState, Any]:
        """Score some more of the next generation, and complete it if they are the last."""
        generation, (genes, keys, waiting) = int(state.generation) + 1, self._candidates(state)
        shape, fitness = keys.shape[:2], state.fitness.copy()
        part = np.arange(state.scored, min(state.scored + self._part(objective), np.prod(shape)))
        fitness[part] = self.score(objective, part // shape[1], loop.flat(genes), loop.flat(keys)[part], part)
        if part[-1] + 1 < np.prod(shape):
            return state._replace(scored=np.array(part[-1] + 1, np.int32), fitness=fitness), None
        scored, self._asked = (genes, fitness[: part[-1] + 1].reshape(shape)), (None, None)
        if generation == 0 and not np.isfinite(scored[1]).any():
            logger.warning("Every founder diverged, or its fitness is not a number, so selection is blind.")
        made = (
            loop.tell(*self._shared, waiting, generation, *scored)
            if generation
            else loop.start(*self._shared, *scored)
        )
        runs, metrics = jax.tree.map(np.asarray, made)
        return _after(state, 1, runs), Metrics(*(column[None] for column in metrics))

    def _candidates(self, state: SearchState) -> Any:
        """The next generation's genes and keys, and the waiting states. They follow from the state alone."""
        if self._asked[0] is not state.runs:
            generation = int(state.generation) + 1
            asked = (
                loop.ask(*self._shared, state.runs, generation) if generation else (*self.founders(), None)
            )
            self._asked = state.runs, jax.tree.map(np.asarray, asked)
        return self._asked[1]

    def _call(self, jitted: Any, *arguments: Any) -> Any:
        result = jitted(*arguments)
        if jitted not in self._choices:
            self._choices[jitted] = engine.choices(jitted, *arguments)
        return jax.tree.map(np.asarray, result)

    def _records(self, first: int, metrics: Metrics) -> np.ndarray:
        records = np.zeros(metrics.best.shape, self.record_type)
        offsets, records["run"] = np.indices(records.shape)
        records["generation"], records["replicate"] = first + offsets, records["run"] % self.setup.replicates
        for name, column in metrics._asdict().items():
            records[name] = column
        records["diversity"] /= self.budget.genes * (self.budget.founders - 1)
        return records.ravel()


def _after(state: SearchState, count: int, runs: Any) -> SearchState:
    generation = np.array(state.generation + count, np.int32)
    return SearchState(generation, runs, np.array(0, np.int32), np.zeros_like(state.fitness))
