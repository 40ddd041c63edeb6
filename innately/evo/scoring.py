"""The fitness of a population: each genome's mean over several lives."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np

from innately import draws, engine
from innately.datasets.speech import Corpus
from innately.evo import life, validation
from innately.evo.batching import on_every_device, once, rounded
from innately.evo.coding import Directions, decode
from innately.evo.config import EvolveConfig
from innately.evo.ears import Ears
from innately.evo.equations import equations_of, with_digest_of
from innately.evo.fitness import BLOCK, MEASURES, Fitness, frozen_fitness, moments
from innately.evo.founders import Founders
from innately.evo.genome import Array, Genome, take
from innately.evo.hearing import Ear, calibrated
from innately.evo.life import Simulator
from innately.evo.network import check_coefficients
from innately.evo.params import Params, params_of
from innately.evo.plasticity import Rule
from innately.evo.tape import Extent, Tape, exposure, record
from innately.evo.width import fitted
from innately.evo.world import World, check_corpus
from innately.identity import Traced
from innately.search.loop import score_all

BYTES_PER_CHUNK = {"cpu": 1 << 26, "accelerator": 1 << 32}


class Evaluation(NamedTuple):
    """How genomes are scored. Each one is a compilation."""

    simulator: Simulator
    extent: Extent
    lives: int
    fitness: str | Traced
    directions: Directions = ()
    ears: Ears | None = None
    charges: bool = False

    @classmethod
    def of(
        cls, config: EvolveConfig, simulator: Simulator, extent: Extent, fitness: Fitness | None
    ) -> "Evaluation":
        lives, outputs = max(point.lives for point in config.points()), simulator.packing.outputs
        measure = config.fitness if fitness is None else frozen_fitness(fitness, outputs, extent.tokens)
        ears = Ears.of(config, simulator.packing.bands)
        charges = any(point.cost.connections or point.cost.genes for point in config.points())
        return cls(simulator, extent, lives, measure, config.strategy.directions, ears, charges)

    @property
    def chunk(self) -> int:
        """How many genomes to score at a time."""
        packing, (train, test, tokens, _) = self.simulator.packing, self.extent
        weights = sum(len(receivers) * senders.size for receivers, senders in packing.pairs())
        numbers = train + test * (1 + packing.outputs) + tokens * tokens // BLOCK + 12 * weights
        budget = BYTES_PER_CHUNK["cpu" if jax.default_backend() == "cpu" else "accelerator"]
        return max(budget // (4 * numbers * self.lives), 1)

    def __call__(
        self,
        tape: Tape,
        params: Params,
        origins: Genome | None,
        runs: jax.Array,
        genes: Array,
        keys: draws.Key,
    ) -> jax.Array:
        """The fitness of genomes or, given each run's origin, of vectors. `params` has a row for each run."""
        params = params.at(runs)
        if origins is not None:
            genes = jax.vmap(partial(decode, self.directions))(params, take(origins, runs), genes)
        return evaluate(self, tape, params, genes, keys)


def evaluate(
    evaluation: Evaluation, tape: Tape, params: Params, genomes: Genome, keys: draws.Key
) -> jax.Array:
    """The fitness of genomes that each have their own params and key; NaN for one whose network diverges."""
    simulator, extent, count = evaluation.simulator, evaluation.extent, len(keys)
    genome, number = np.divmod(np.arange(count * evaluation.lives), evaluation.lives)
    phenotype, own = jax.tree.map(
        lambda x: jnp.repeat(x, evaluation.lives, axis=0),
        (life.develop(simulator, genomes, params.learning_rate), params),
    )
    lived, keys = number < own.lives, jax.vmap(draws.branch)(keys[genome], number)
    if evaluation.ears:
        ears = once(evaluation.ears.draw, (draws.branch(keys, "ear"), own), simulator.engine)
        phenotype = phenotype._replace(ear=ears)

    def begin(key: draws.Key, connected: life.Blocks, params: Params) -> tuple:
        memory = life.birth(simulator, connected, draws.branch(key, "birth"), params.birth_scale)
        return memory, exposure(tape, extent, draws.branch(key, "speech"), params)

    memory, heard = jax.vmap(begin)(keys, phenotype.connected, own)
    memory = life.train(simulator, phenotype, memory, tape.frames, heard.train_rows, own.train_frames * lived)
    at = moments(evaluation.fitness, heard.at, heard.durations, heard.test_frames)
    test = tape.frames, heard.test_rows, heard.test_frames * lived, at
    outputs = life.respond(simulator, phenotype, memory, *test)
    scores = jnp.where(
        jnp.isfinite(outputs).all((1, 2)), _measure(evaluation, outputs, heard.phones), jnp.nan
    )
    scores = jnp.where(lived, scores, 0.0).reshape(count, -1)
    fitness = once(mean_of_lives, (scores, params.lives), simulator.engine)
    return fitness - jax.vmap(charge)(genomes, params) if evaluation.charges else fitness


def charge(genome: Genome, params: Params) -> jax.Array:
    """What a genome pays for its connections and its genes."""
    sizes = genome.sizes.astype(jnp.int32)
    connections = (sizes[:, None] * sizes * (genome.connections > 0)).sum()
    used = jnp.zeros(len(genome.rules) + 1, bool).at[genome.connections].set(True)[1:]
    genes = (used[:, None] & (genome.rules != 0)).sum()
    return rounded(params.connection_cost * connections) + rounded(params.gene_cost * genes)


def mean_of_lives(scores_and_count: tuple[jax.Array, jax.Array]) -> jax.Array:
    """For the engine: XLA would multiply by a reciprocal, but only when a whole batch shares the count."""
    scores, count = scores_and_count
    return engine.ordered_sum(scores) / count


def _measure(evaluation: Evaluation, outputs: jax.Array, phones: jax.Array) -> jax.Array:
    if isinstance(evaluation.fitness, str):
        return MEASURES[evaluation.fitness](outputs, phones, evaluation.simulator.engine)
    outputs = jnp.where(phones[..., None] >= 0, outputs, 0.0)
    return jax.vmap(evaluation.fitness)(outputs, phones).astype(jnp.float32)


def scorer(
    config: EvolveConfig,
    corpus: Corpus,
    *,
    like: Sequence[Genome] = (),
    rule: Rule | None = None,
    fitness: Fitness | None = None,
    corpora: Sequence[Corpus] = (),
    noise: Corpus | None = None,
) -> Callable[[Genome, jax.Array], jax.Array]:
    """A jittable `score(genomes, key)` that gives the `(genomes,)` fitness of a population.

    It hears the corpus's training speakers only. It is a pytree that holds their speech, so a jitted function
    compiles sooner if it takes `score` as an argument than if it closes over it.

    Args:
        config: The settings of a life and of fitness, and the shapes and pathways that genomes may have.
            A genome that needs more room than those give scores NaN, and one that diverges scores −∞.
        corpus: Labelled speech.
        like: Further genomes to make room for.
        rule: A plasticity rule to use in place of the model's.
        fitness: A measure to use in place of `config.fitness`.
        corpora: The further corpora that `vary.corpora` stands for.
        noise: The sounds of `vary.noise`, as `load_audio` reads them.
    """
    config = fitted(config, corpus).model_copy(update={"sweep": {}})
    train = validation.split(corpus, config.validation, config.split_seed).train
    check_corpus(train)
    config, equations = with_digest_of(config, rule), equations_of(config, rule)
    config = calibrated(config, equations, train)
    simulator = Simulator(equations, Founders.of(config, like).packing, config.engine)
    world = World(config, corpus, corpora, noise.recordings if noise else ())
    tape, extent = record(train, config, Ear(equations, config.frontend), 0, world)
    evaluation = Evaluation.of(config, simulator, extent, fitness)
    score = _PopulationScore(evaluation, config.shared_lives, config.coefficient_count)
    return jax.tree_util.Partial(score, on_every_device(tape), params_of(config))


class _PopulationScore(NamedTuple):
    evaluation: Evaluation
    shared_lives: bool
    coefficients: int

    def __call__(self, tape: Tape, params: Params, genomes: Genome, key: jax.Array) -> jax.Array:
        chex.assert_rank(list(genomes), [2, 2, 2, 3, 3, 1])
        chex.assert_equal_shape_prefix(list(genomes), 1)
        check_coefficients(genomes, self.coefficients)
        return _score(self, tape, params, genomes, key)


@partial(jax.jit, static_argnums=0)
def _score(how: _PopulationScore, tape: Tape, params: Params, genomes: Genome, key: jax.Array) -> jax.Array:
    numbers = jnp.arange(len(genomes.roles)) * (not how.shared_lives)
    keys = jax.vmap(draws.branch, (None, 0))(jax.random.bits(key, (2,), jnp.uint32), numbers)
    genomes = genomes._replace(
        time_constants=jnp.float32(genomes.time_constants), rules=jnp.float32(genomes.rules)
    )
    score = jax.tree_util.Partial(how.evaluation, tape, params, None)
    fitness = score_all(how.evaluation.chunk, score, 0 * numbers, genomes, keys)
    return jnp.where(how.evaluation.simulator.packing.holds(genomes), fitness, jnp.nan)
