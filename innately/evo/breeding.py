"""New genomes: drawn at random, or made from two parents by crossover and mutation."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from innately import draws
from innately.draws import Key, branch
from innately.engine import ordered_sum
from innately.evo.batching import rounded
from innately.evo.coding import for_every_rule, gene_count
from innately.evo.config import EvolveConfig, Pathway
from innately.evo.genome import ABSENT, HIDDEN, ROLES, Array, Genome, pair_counters, take
from innately.evo.params import Params
from innately.evo.strategy import Strategy


class Genetics(NamedTuple):
    """The static choices about which genes there can be."""

    pathways: tuple[Pathway, ...]
    real: bool
    largest_hidden: int
    strategy: Strategy

    @classmethod
    def of(cls, config: EvolveConfig) -> "Genetics":
        return cls(config.pathways, config.coefficients == "real", config.largest_hidden, config.strategy)


def allowed_blocks(pathways: tuple[Pathway, ...], roles: Array) -> Array:
    """`(receiver, sender)`: where the pathways let a genome with these roles have connections."""
    diagonal = np.eye(len(roles), dtype=bool)
    allowed = np.zeros_like(diagonal)
    for sender, receiver in (pathway.split("-") for pathway in pathways):
        reached = diagonal if receiver == "self" else (roles == ROLES.index(receiver))[:, None] & ~diagonal
        allowed = allowed | reached & (roles == ROLES.index(sender))
    return allowed


def founder(genetics: Genetics, params: Params, key: Key, shape: Genome) -> Genome:
    """A random genome of the first population, with the subnetworks and the number of rules of `shape`."""
    subnetworks, blocks, _ = _counters(shape)
    spread = params.first_longest_ms - params.first_shortest_ms
    times = params.first_shortest_ms + rounded(spread * draws.uniform(branch(key, "times"), subnetworks))
    drawn = shape._replace(
        time_constants=times,
        connections=_new_connections(genetics, params, branch(key, "connections"), blocks, shape),
        rules=_new_coefficients(genetics, params, branch(key, "rules"), shape),
    )
    return _choose(free_genes(genetics, shape), drawn, shape)


def crossover(key: Key, father: Genome, mother: Genome) -> Genome:
    """Each chromosome from the father up to a random point, and from the mother after it.

    The first chromosome lists, for each subnetwork in turn, its size, its time constant and its column of the
    connectivity matrix. The second lists the rules' coefficients.
    """
    count, places = (father.roles != ABSENT).sum(), np.arange(len(father.roles))
    starts, coefficients = places * (count + 2), _counters(father)[2]
    cut = 1 + draws.below(key, 0, count * (count + 2) - 1)
    rule_cut = 1 + draws.below(key, 1, father.rule_count.astype(jnp.int32) * father.rules.shape[1] - 1)
    columns = starts + 2 + places[:, None]
    paternal = Genome(True, starts < cut, starts + 1 < cut, columns < cut, coefficients < rule_cut, True)
    return _choose(paternal, father, mother)


def average(genomes: Genome, fitness: jax.Array, count: int) -> Genome:
    """The fittest of a population, with the mean time constants and rules of the `count` fittest."""
    order = jnp.argsort(-fitness, stable=True)[:count]

    def mean(genes: jax.Array) -> jax.Array:
        return rounded(ordered_sum(jnp.moveaxis(genes[order], 0, -1)) / count)

    return take(genomes, order[0])._replace(
        time_constants=mean(genomes.time_constants), rules=mean(genomes.rules)
    )


def cooled(genetics: Genetics, params: Params, generation: jax.Array) -> Params:
    """The params with the steps of mutation that a generation takes."""
    if (half := genetics.strategy.steps_halve_after) is None:
        return params
    share = half / (half + jnp.asarray(generation, jnp.float32))
    return params._replace(
        coefficient_step=share * params.coefficient_step, time_constant_step=share * params.time_constant_step
    )


def mutate(genetics: Genetics, params: Params, key: Key, genome: Genome) -> Genome:
    """Give each gene its chance of a new value."""
    subnetworks, blocks, coefficients = _counters(genome)
    free = free_genes(genetics, genome)

    def hit(name: str, counters: np.ndarray, rate: jax.Array) -> jax.Array:
        return getattr(free, name) & (draws.uniform(branch(key, f"which {name}"), counters) < rate)

    along = bool(genetics.strategy.directions)  # then all coefficients move together, or none does
    hits = free._replace(
        sizes=hit("sizes", subnetworks, params.size_mutation_rate),
        time_constants=hit("time_constants", subnetworks, params.time_constant_mutation_rate),
        connections=hit("connections", blocks, params.mutation_rate),
        rules=hit("rules", coefficients * (not along), params.coefficient_mutation_rate),
    )
    changed = genome._replace(
        sizes=1 + draws.below(branch(key, "sizes"), subnetworks, genetics.largest_hidden),
        time_constants=_mutant_times(params, branch(key, "times"), subnetworks, genome.time_constants),
        connections=_new_connections(genetics, params, branch(key, "connections"), blocks, genome),
        rules=_mutant_coefficients(genetics, params, branch(key, "rules"), genome),
    )
    return _choose(hits, changed, genome)


def _counters(genome: Genome) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A number for each subnetwork, each block and each coefficient, which padding does not change."""
    subnetworks = np.arange(len(genome.roles))
    blocks = pair_counters(subnetworks[:, None], subnetworks)
    return subnetworks, blocks, np.arange(genome.rules.size).reshape(genome.rules.shape)


def free_genes(genetics: Genetics, genome: Genome) -> Genome:
    """Which genes chance may set."""
    rules = np.arange(len(genome.rules))[:, None] < genome.rule_count
    blocks = allowed_blocks(genetics.pathways, genome.roles)
    return Genome(False, genome.roles == HIDDEN, genome.roles != ABSENT, blocks, rules, False)


def _choose(which: Genome, chosen: Genome, otherwise: Genome) -> Genome:
    return jax.tree.map(lambda which, a, b: jnp.where(which, a, b).astype(b.dtype), which, chosen, otherwise)


def _new_connections(
    genetics: Genetics, params: Params, key: Key, blocks: np.ndarray, genome: Genome
) -> jax.Array:
    connected = draws.uniform(key, 2 * blocks) < params.connection_probability
    if genetics.strategy.own_rules:
        own = jnp.cumsum(allowed_blocks(genetics.pathways, genome.roles)).reshape(blocks.shape)
        return jnp.where(connected, own, 0)
    return jnp.where(connected, 1 + draws.below(key, 2 * blocks + 1, genome.rule_count), 0)


def _moves(strategy: Strategy, sizes: list[float], key: Key, genome: Genome) -> jax.Array:
    """`(rules, coefficients)`: a normal move of these standard deviations along each direction."""
    moves = []
    for number, (direction, size) in enumerate(zip(strategy.directions, sizes, strict=True)):
        drawn = draws.normal(branch(key, number), np.arange(gene_count(direction, genome)))
        move = rounded(drawn[:, None] * np.float32(size) * np.array(direction.coefficients, np.float32))
        moves.append(for_every_rule(direction, move, genome))
    return sum(moves, jnp.zeros((len(genome.rules), 1), jnp.float32))


def _new_coefficients(genetics: Genetics, params: Params, key: Key, genome: Genome) -> jax.Array:
    counters = _counters(genome)[2]
    if (strategy := genetics.strategy).directions:
        first = _moves(strategy, [each.first for each in strategy.directions], key, genome)
        drawn = np.array(strategy.base_rule or 0, np.float32) + first
        return jnp.clip(drawn, -params.coefficient_limit, params.coefficient_limit)
    if genetics.real:
        return params.coefficient_limit * draws.symmetric(key, counters)
    limit = params.coefficient_limit.astype(jnp.int32)
    return (draws.below(key, counters, 2 * limit + 1) - limit).astype(jnp.float32)


def _mutant_coefficients(genetics: Genetics, params: Params, key: Key, genome: Genome) -> jax.Array:
    anew = _new_coefficients(genetics, params, key, genome)
    if not genetics.real:
        return anew
    steps = [direction.step for direction in genetics.strategy.directions]
    move = _moves(genetics.strategy, steps, key, genome) if steps else draws.normal(key, _counters(genome)[2])
    moved = genome.rules + rounded(params.coefficient_step * move)
    return jnp.where(
        params.coefficient_step > 0,
        jnp.clip(moved, -params.coefficient_limit, params.coefficient_limit),
        anew,
    )


def _mutant_times(params: Params, key: Key, counters: np.ndarray, old: jax.Array) -> jax.Array:
    anew = params.shortest_ms * jnp.exp(rounded(params.log_range * draws.uniform(key, counters)))
    moved = old * jnp.exp(rounded(params.time_constant_step * draws.normal(key, counters)))
    return jnp.clip(
        jnp.where(params.time_constant_step > 0, moved, anew), params.shortest_ms, params.longest_ms
    )
