"""The stages of a life, for a batch of networks that each have their own genome and their own speech."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from innately import draws, engine
from innately.evo import dynamics
from innately.evo.batching import once
from innately.evo.config import FRAME_MS
from innately.evo.dynamics import LinearMap, Plasticity, merged
from innately.evo.ears import Warp
from innately.evo.equations import Equations, Variables
from innately.evo.genome import Array, Genome, output_count, pair_counters
from innately.evo.packing import Blocks, Packing, Units, rule_numbers, subnetworks_of
from innately.settings import Engine


class Simulator(NamedTuple):
    """What every network of a batch shares. Each one is a compilation."""

    equations: Equations
    packing: Packing
    engine: Engine = "auto"


class Phenotype(NamedTuple):
    """What genomes build: all of a network that it does not learn. Every leaf leads with the batch."""

    timing: Units | LinearMap
    genes: Units
    """The model's own, by name."""
    plasticity: tuple[Plasticity, ...]
    rate: Array
    """The learning rate, if units learn as well as weights."""
    connected: Blocks
    outputs: jax.Array
    ear: Warp | None = None
    """What lies between the front end and the input units, if ears vary."""


class PlasticState(NamedTuple):
    """What a network learns, by name."""

    synapses: tuple[dict[str, jax.Array], ...]
    """For each block, `w` and the model's traces."""
    units: Units


def develop(simulator: Simulator, genomes: Genome, learning_rates: Array) -> Phenotype:
    """The phenotypes of a population."""
    equations, packing, choice = simulator

    def one(genome: Genome, rate: jax.Array) -> Phenotype:
        numbers, count = rule_numbers(genome, packing), genome.rules.shape[1] - len(equations.genes)
        k = jnp.pad(genome.rules[:, :count], ((1, 0), (0, 0))).T
        rules = tuple(
            Plasticity((rate * k)[:, block], None)
            if equations.papers_plasticity
            else Plasticity(k[:, block], jnp.where(block > 0, rate, 0.0))
            for block in numbers
        )
        owners = [subnetworks_of(genome, units) for units in packing.gene_numbers()]
        speeds = FRAME_MS / jnp.pad(genome.time_constants, (0, 1), constant_values=FRAME_MS)
        genes = (
            {name: genome.rules[each % genome.rule_count, n] for n, name in enumerate(equations.genes, count)}
            for each in owners
        )
        return Phenotype(
            timing=Units(*(speeds[each] for each in owners)),
            genes=Units(*genes),
            plasticity=rules,
            rate=rate if equations.learned else None,
            connected=tuple(block > 0 for block in numbers),
            outputs=output_count(genome),
        )

    def linear_map(speed: Units) -> LinearMap:
        return dynamics.linear_map(speed, packing.units)

    phenotype = jax.vmap(one)(genomes, learning_rates)
    if packing.direct and equations.papers_activity:
        phenotype = phenotype._replace(timing=once(linear_map, phenotype.timing, choice))
    return phenotype


def birth(simulator: Simulator, connected: Blocks, key: draws.Key, scale: jax.Array) -> PlasticState:
    """One network's first memory. Each weight depends on the key and on the two units that it joins."""
    equations, packing, _ = simulator
    synapses = []
    for pair, present in zip(packing.pairs(), connected, strict=True):
        w = jnp.where(present, scale * draws.symmetric(key, pair_counters(*pair)), 0.0)
        synapses.append({"w": w} | {name: jnp.full_like(w, value) for name, value in equations.traces})
    return PlasticState(tuple(synapses), _filled(packing, equations.learned))


def train(
    simulator: Simulator,
    phenotype: Phenotype,
    memory: PlasticState,
    frames: jax.Array,
    rows: jax.Array,
    lengths: jax.Array | None,
) -> PlasticState:
    """The memory after the first `lengths` of `rows` of the `(frames, depth, 16)` table, from rest."""
    equations, packing, choice = simulator

    def learning_frame(state: tuple[Units, PlasticState], fixed: Any, x: jax.Array) -> tuple[Any, None]:
        (active, memory), (timing, genes, rules, rate, ear) = state, fixed
        active, units = _activity(simulator, active, memory, timing, genes, ear(x) if ear else x)
        synapses = dynamics.plasticity(equations, packing, units, memory.synapses, rules)
        adapted = [dynamics.adaptation(equations, units, rate)] if equations.learned else []
        return (active, PlasticState(synapses, merged(memory.units, *adapted))), None

    state = _filled(packing, equations.rest, len(phenotype.outputs)), memory
    fixed = phenotype.timing, phenotype.genes, phenotype.plasticity, phenotype.rate, phenotype.ear
    (_, memory), _ = engine.scan(
        learning_frame, state, fixed, frames, rows, lengths=lengths, wide=True, engine=choice
    )
    return memory


def respond(
    simulator: Simulator,
    phenotype: Phenotype,
    memory: PlasticState,
    frames: jax.Array,
    rows: jax.Array,
    lengths: jax.Array | None,
    at: jax.Array | None,
) -> jax.Array:
    """The `(members, kept, outputs)` read-out at steps `at`, from rest and with the memory frozen.

    An output that a genome lacks is zero, as is a step that was not taken.
    """
    equations, packing, choice = simulator

    def frozen_frame(active: Units, fixed: Any, x: jax.Array) -> tuple[Units, jax.Array]:
        memory, timing, genes, ear = fixed
        active, units = _activity(simulator, active, memory, timing, genes, ear(x) if ear else x)
        return active, dynamics.output(equations, packing, units)

    rest = _filled(packing, equations.rest, len(phenotype.outputs))
    fixed = memory, phenotype.timing, phenotype.genes, phenotype.ear
    _, outputs = engine.scan(
        frozen_frame, rest, fixed, frames, rows, lengths=lengths, at=at, wide=True, engine=choice
    )
    return jnp.where(np.arange(packing.outputs) < phenotype.outputs[:, None, None], outputs, 0.0)


def _activity(
    simulator: Simulator, active: Units, memory: PlasticState, timing: Any, genes: Units, x: jax.Array
) -> tuple[Units, Units]:
    """After one more frame: the variables of activity, and those with all else that a unit has."""
    equations, packing, _ = simulator
    units, weights = merged(active, memory.units, genes), tuple(block["w"] for block in memory.synapses)
    changed = dynamics.activity(equations, packing, units, weights, timing, x)
    return merged(active, changed), merged(units, changed)


def _filled(packing: Packing, variables: Variables, *batch: int) -> Units:
    return Units(
        *(
            {name: jnp.full((*batch, *places.shape), value, jnp.float32) for name, value in variables}
            for places in packing.numbers()
        )
    )
