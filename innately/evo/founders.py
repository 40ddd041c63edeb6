"""The first population: its shapes, the user's seeds among it, and the room that its descendants can need."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from innately import draws
from innately.errors import InputError
from innately.evo.breeding import Genetics, allowed_blocks, founder, free_genes
from innately.evo.config import EvolveConfig
from innately.evo.genome import (
    HIDDEN,
    INPUT,
    OUTPUT,
    Genome,
    blank,
    check_bands,
    species,
    stack,
    take,
    unstack,
)
from innately.evo.genome_json import checked
from innately.evo.packing import Packing
from innately.evo.params import Params, params_of
from innately.evo.width import fitted


class Founders(NamedTuple):
    """The seeds, followed by a blank genome of each shape."""

    kinds: Genome
    species: np.ndarray
    seeds: int
    packing: Packing
    genes: int
    """The number of genes in which two genomes could differ."""

    @classmethod
    def of(cls, config: EvolveConfig, seeds: Genome | Sequence[Genome] = ()) -> "Founders":
        config, seeds = fitted(config), checked(seeds, "the seeds")
        if any(np.shape(seed.rules)[1:] != (config.coefficient_count,) for seed in seeds):
            count = config.coefficient_count
            raise InputError(f"the seeds' rules must have {count} coefficients, as coefficient_count says")
        genomes = [*seeds, *(blank(*shape, config.coefficient_count) for shape in config.shapes())]
        kinds, numbers = stack(genomes), species(genomes)
        _check_genomes(config, genomes)
        fullest = _fullest(config, kinds, numbers)
        if not any(map(_can_hear, unstack(fullest))):
            raise InputError("no route leads from an input to an output; check pathways and hidden")
        return cls(kinds, numbers, len(seeds), Packing.of(fullest), _genes(config, kinds))


def kind_of(places: np.ndarray, seeds: int, kinds: int) -> np.ndarray:
    """The row of `Founders.kinds` for each place in a first population."""
    return np.where(places < seeds, places, seeds + (places - seeds) % (kinds - seeds))


def _check_genomes(config: EvolveConfig, genomes: list[Genome]) -> None:
    for genome in genomes:
        check_bands(genome, sum(config.inputs))
    for genome in genomes if config.strategy.own_rules else []:
        if (blocks := allowed_blocks(config.pathways, genome.roles).sum()) > len(genome.rules):
            raise InputError(f"strategy.own_rules needs rules = {blocks} or more: one for each block")


def _fullest(config: EvolveConfig, kinds: Genome, numbers: np.ndarray) -> Genome:
    """Each kind with every connection, and the largest hidden subnetworks, that a descendant could have."""
    largest = np.zeros_like(kinds.sizes)
    np.maximum.at(largest, numbers, kinds.sizes)
    grown = config.largest_hidden * any(point.size_mutation_rate for point in config.points())
    allowed = np.stack([allowed_blocks(config.pathways, roles) for roles in kinds.roles])
    sizes = np.maximum(largest[numbers], grown * (kinds.roles == HIDDEN))
    return kinds._replace(sizes=sizes, connections=kinds.connections + allowed)


def _can_hear(genome: Genome) -> bool:
    reached = genome.roles == INPUT
    for _ in genome.roles:
        reached |= genome.connections[:, reached].any(axis=1)
    return bool(reached[genome.roles == OUTPUT].any())


def _genes(config: EvolveConfig, kinds: Genome) -> int:
    free = [free_genes(Genetics.of(config), take(kinds, row)) for row in range(len(kinds.roles))]
    varying = jax.tree.map(
        lambda genes, *free: reduce(np.logical_or, free, (genes != genes[0]).any(0)), kinds, *free
    )
    return int(
        sum(
            part.sum() for part in (varying.sizes, varying.time_constants, varying.connections, varying.rules)
        )
    )


def draw(config: EvolveConfig, founders: Founders, runs: np.ndarray, places: np.ndarray) -> Genome:
    """The founders at these places of these runs' first populations."""
    params = params_of(config).at(runs // config.replicates)
    kinds, keys = kind_of(places, founders.seeds, len(founders.species)), _keys(config, "genes", runs, places)
    drawn = _draw(Genetics.of(config), params, take(founders.kinds, kinds), kinds < founders.seeds, keys)
    return jax.tree.map(np.asarray, drawn)


def vectors(config: EvolveConfig, size: int, runs: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The founders of a search over vectors: zeros at the first place, and standard normal elsewhere."""
    keys = draws.branch(_keys(config, "genes", runs, places), "vector")
    return (
        np.asarray(jax.jit(jax.vmap(draws.normal, (0, None)))(keys, np.arange(size))) * (places > 0)[:, None]
    )


def life_keys(config: EvolveConfig, runs: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The keys of those founders' lives."""
    return _keys(config, "lives", runs, places * (not config.shared_lives))


def _keys(config: EvolveConfig, use: str, runs: np.ndarray, places: np.ndarray) -> np.ndarray:
    own = _branches(
        np.tile(draws.seed_key(config.seed, "founders"), (len(runs), 1)), runs % config.replicates
    )
    return np.asarray(_branches(draws.branch(np.asarray(own), use), places))


_branches = jax.jit(jax.vmap(draws.branch))


@partial(jax.jit, static_argnums=0)
def _draw(genetics: Genetics, params: Params, kinds: Genome, seeded: jax.Array, keys: draws.Key) -> Genome:
    def one(params: Params, kind: Genome, seeded: jax.Array, key: draws.Key) -> Genome:
        return jax.tree.map(partial(jnp.where, seeded), kind, founder(genetics, params, key, kind))

    return jax.vmap(one)(params, kinds, seeded, keys)


def random_genomes(config: EvolveConfig, count: int, seed: int | None = None) -> Genome:
    """A population of so many genomes, drawn as a first population is. `seed` stands in for the config's."""
    config = config.model_copy(update={"sweep": {}, "seed": config.seed if seed is None else seed})
    return draw(config, Founders.of(config), np.zeros(count, np.int32), np.arange(count))
