"""An evolution strategy for hundreds of genes and a noisy fitness, after Salimans et al. (2017)."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree

from innately import draws
from innately.errors import InputError
from innately.search.base import Search

MOST_RANKS = 2048  # so that their sum over a million pairs fits in 32 bits
RECENCY = 8
"""The estimate weighs generation t by t to this power less one, so it is mostly of the last quarter."""


class MirroredState(NamedTuple):
    generation: jax.Array
    centre: jax.Array
    average: jax.Array
    """A running mean of the centre, in which its jitter cancels."""
    adam: Any


class Mirrored(Search):
    """Mutants come in opposite pairs around a centre, which Adam moves towards the fitter of each pair.

    The centre starts at the first founder. `std` is the size of a mutation, and `rate` that of the centre's
    step, which falls to a half after `halves_after` generations, a third after twice as many, and so on.
    """

    default_params: Mapping[str, float] = {"std": 1.0, "rate": 0.3, "halves_after": 500.0}

    def __init__(self, population_size: int, solution: Any):
        if population_size % 2:
            raise InputError(f"a mirrored search needs an even population, and not {population_size}")
        super().__init__(population_size, solution)
        self._unravel = ravel_pytree(solution)[1]

    def init(self, key: jax.Array, population: Any, fitness: jax.Array, params: Any) -> MirroredState:
        if not (params["std"] > 0 and params["rate"] >= 0 and params["halves_after"] > 0):
            raise InputError("search_params: std and halves_after must be above 0, and rate not below it")
        first = _vectors(population)[0]
        return MirroredState(jnp.float32(0), first, first, optax.scale_by_adam().init(first))

    def ask(self, key: jax.Array, state: MirroredState, params: Any) -> tuple[Any, MirroredState]:
        shape = self.population_size // 2, len(state.centre)
        heads = draws.uniform(key, jnp.arange(shape[0] * shape[1]).reshape(shape)) < 0.5
        moves = jnp.where(jnp.concatenate([heads, ~heads]), params["std"], -params["std"])
        return jax.vmap(self._unravel)(state.centre + moves), state

    def tell(
        self, key: jax.Array, population: Any, fitness: jax.Array, state: MirroredState, params: Any
    ) -> MirroredState:
        ranks = jnp.searchsorted(jnp.sort(fitness), fitness) // (1 + len(fitness) // MOST_RANKS)
        ahead, behind = jnp.split(_vectors(population), 2)
        gains = jnp.subtract(*jnp.split(ranks, 2))
        slope = (gains[:, None] * jnp.where(ahead > behind, 1, -1)).sum(0)  # whole numbers, so it is exact
        step, adam = optax.scale_by_adam(b2=0.99).update(jnp.float32(slope), state.adam)
        centre = state.centre + params["rate"] / (1 + state.generation / params["halves_after"]) * step
        average = state.average + RECENCY / (state.generation + RECENCY) * (centre - state.average)
        return MirroredState(state.generation + 1, centre, average, adam)

    def estimate(self, state: MirroredState) -> Any:
        return self._unravel(state.average)


def _vectors(population: Any) -> jax.Array:
    return jax.vmap(lambda genes: ravel_pytree(genes)[0])(population)
