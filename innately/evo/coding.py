"""Genomes as vectors of real numbers, for searches that know nothing of wiring.

A vector says how far a genome's time constants and rules lie from those of an origin, whose wiring it keeps.
Its unit is one step of mutation, so that a search may start with a standard deviation of 1.
"""

import jax
import jax.numpy as jnp
import numpy as np

from innately.evo.genome import Genome
from innately.evo.params import Params
from innately.evo.strategy import Direction

USUAL_STEP = 0.3
"""Stands in for a step of 0, which to the genetic algorithm means that a gene is drawn anew."""

Directions = tuple[Direction, ...]


def vector_size(directions: Directions, origin: Genome) -> int:
    """A number for each time constant, and then for each coefficient or each move along a direction."""
    moves = sum(gene_count(each, origin) for each in directions)
    return len(origin.roles) + (moves or origin.rules.size)


def decode(directions: Directions, params: Params, origin: Genome, vector: jax.Array) -> Genome:
    """The genome that a vector stands for."""
    times, rest = jnp.split(vector, [len(origin.roles)])
    time_step, step = (
        jnp.where(x > 0, x, USUAL_STEP) for x in (params.time_constant_step, params.coefficient_step)
    )
    times = jnp.clip(
        origin.time_constants * jnp.exp(time_step * times), params.shortest_ms, params.longest_ms
    )
    rules = origin.rules + step * _moves(directions, rest, origin)
    return origin._replace(
        time_constants=times, rules=jnp.clip(rules, -params.coefficient_limit, params.coefficient_limit)
    )


def gene_count(direction: Direction, genome: Genome) -> int:
    """How many separate moves a genome's rules make along a direction."""
    return 1 if direction.shared else _movers(direction, genome)


def for_every_rule(direction: Direction, moves: jax.Array, genome: Genome) -> jax.Array:
    """Those `(moves, coefficients)` with a row for each rule, which is zero for one that stays."""
    movers = _movers(direction, genome)
    return jnp.pad(
        jnp.broadcast_to(moves, (movers, moves.shape[1])), ((0, len(genome.rules) - movers), (0, 0))
    )


def _movers(direction: Direction, genome: Genome) -> int:
    return min(len(genome.roles), len(genome.rules)) if direction.of_units else len(genome.rules)


def _moves(directions: Directions, genes: jax.Array, origin: Genome) -> jax.Array:
    if not directions:
        return genes.reshape(len(origin.rules), -1)
    parts = jnp.split(genes, np.cumsum([gene_count(each, origin) for each in directions])[:-1])
    moves = jnp.zeros(origin.rules.shape, jnp.float32)
    for part, each in zip(parts, directions, strict=True):
        moves += for_every_rule(each, part[:, None] * each.step * jnp.array(each.coefficients), origin)
    return moves
