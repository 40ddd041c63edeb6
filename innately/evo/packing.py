"""How a population's networks lie in padded arrays, and how equations for one unit are applied to them.

Senders lie along a last axis of 16, which the fused engine computes as one vector. The bands are
`(depth, 16)`, with neighbours sharing a lane, and the other units (outputs, then hidden ones) are padded to
`(rows, 16)`. Weights are a tuple of blocks, `(receivers, rows, 16)`: one from the bands and, unless every
network runs straight from inputs to outputs, one from the other units. Where networks run from inputs
to hidden units to outputs, the first block has rows only for hidden units, and the second for outputs.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from innately.engine import LANES
from innately.evo.genome import INPUT, OUTPUT, Array, Genome, input_count, output_count

Blocks = tuple[jax.Array, ...]


class Units(NamedTuple):
    """Something for each unit of a network: an array, or a dictionary of them."""

    inputs: Any
    """`(depth, 16)`, or `(1, 16)` where a lane's bands share it."""
    others: Any
    """`(rows, 16)`: outputs, then hidden units, then padding."""


def in_lanes(bands: np.ndarray, padding: int = 0) -> np.ndarray:
    """`(..., bands)` as `(..., depth, 16)`."""
    if spare := -bands.shape[-1] % LANES:
        bands = np.pad(bands, [(0, 0)] * (bands.ndim - 1) + [(0, spare)], constant_values=padding)
    return bands.reshape(*bands.shape[:-1], LANES, bands.shape[-1] // LANES).swapaxes(-1, -2)


class Packing(NamedTuple):
    """The room that a population needs. It is static: a new packing is a new compilation."""

    bands: int
    units: int
    """Hidden and output units."""
    outputs: int
    direct: bool
    """Whether every connection runs from an input to another kind of unit."""
    feedback: bool
    """Whether input units receive connections."""
    aligned: bool
    """Whether the bands in each lane always belong to one subnetwork, and can share its genes."""
    layered: bool = False
    """Whether all have equally many outputs, which hear only hidden units, which hear only inputs."""

    @classmethod
    def of(cls, population: Genome) -> "Packing":
        """The smallest packing that holds these genomes."""
        needs = _needs(Genome(*map(np.asarray, population)))
        sizes = int(needs.bands.max()), int(needs.units.max()), int(needs.outputs.max())
        direct, feedback, aligned = needs.direct.all(), needs.feedback.any(), needs.aligned.all()
        layered = not direct and needs.layered.all() and (needs.outputs == sizes[2]).all()
        return cls(*sizes, *map(bool, (direct, feedback, aligned, layered)))

    def holds(self, population: Genome) -> jax.Array:
        """For each genome, whether it fits."""
        needs = _needs(population)
        fits = (needs.bands == self.bands) & (needs.units <= self.units) & (needs.outputs <= self.outputs)
        return (
            fits
            & (needs.direct >= self.direct)
            & (needs.feedback <= self.feedback)
            & (needs.aligned >= self.aligned)
            & ((needs.layered & (needs.outputs == self.outputs)) >= self.layered)
        )

    @property
    def _nowhere(self) -> int:
        """A number that no unit has."""
        return self.bands + self.units + LANES

    def numbers(self) -> Units:
        """The number of the unit at each place."""
        others = self.bands + np.arange(self.units + -self.units % LANES).reshape(-1, LANES)
        return Units(in_lanes(np.arange(self.bands), self._nowhere), others)

    def gene_numbers(self) -> Units:
        """`numbers`, with one row to stand for all where a lane's bands share their genes."""
        inputs, others = self.numbers()
        return Units(inputs[:1] if self.aligned else inputs, others)

    def senders(self, units: Units) -> tuple[Any, ...]:
        """For each block, the part of `units` that sends to it."""
        return units[: 1 if self.direct else 2]

    def receivers(self, units: Units, block: int) -> Array:
        """`(receivers, 1, 1)`: the element of `units` that belongs to each row of a block."""
        module, shape = jnp if isinstance(units.others, jax.Array) else np, self.numbers().inputs.shape
        rows = units.others.ravel()[: self.units]
        if self.layered:
            rows = rows[: self.outputs] if block else rows[self.outputs :]
        if self.feedback:
            rows = module.concatenate([module.broadcast_to(units.inputs, shape).ravel(), rows])
        return rows[:, None, None]

    def weighted_sums(self, terms: Blocks) -> Units:
        """The sum of each row of these blocks, laid out as the units are. Adding −0 costs nothing."""
        inputs, others = self.numbers()
        if self.layered:
            sums = jnp.concatenate([block.sum((-2, -1)) for block in reversed(terms)])
        else:
            sums = jnp.concatenate(terms, -2).sum((-2, -1))
        to_inputs = sums[: inputs.size].reshape(inputs.shape) if self.feedback else np.float32(-0.0)
        rest = sums[inputs.size * self.feedback :]
        return Units(to_inputs, jnp.pad(rest, (0, others.size - len(rest))).reshape(others.shape))

    def pairs(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each block, the numbers of its receivers and of its senders."""
        numbers = self.numbers()
        return [(self.receivers(numbers, n), senders) for n, senders in enumerate(self.senders(numbers))]

    def pack(self, values: np.ndarray) -> tuple[np.ndarray, ...]:
        """One network's `(units,)` values as `Units`, or its `(receiver, sender)` values as blocks."""
        padded = np.pad(np.asarray(values, np.float32), (0, self._nowhere + 1 - len(values)))
        if padded.ndim == 2:
            return tuple(padded[pair] for pair in self.pairs())
        # Padding copies a real unit, so that the equations are as finite for it as for that one.
        return Units(*(np.where(each < len(values), padded[each], padded[0]) for each in self.numbers()))

    def unpack(self, packed: tuple[np.ndarray, ...], size: int) -> np.ndarray:
        """The inverse of `pack`, for a network of so many units."""
        places, rank = (self.numbers(), 1) if isinstance(packed, Units) else (self.pairs(), 2)
        padded = np.zeros((self._nowhere + 1,) * rank, np.float32)
        for place, part in zip(places, packed, strict=True):
            padded[place] = part
        return padded[(slice(size),) * rank].copy()


def _needs(population: Genome) -> Any:
    """A `Packing` of arrays: what each genome needs."""
    is_input, linked = population.roles == INPUT, population.connections > 0
    feedback = (linked & is_input[..., :, None]).any((-1, -2))
    onward = (linked & ~is_input[..., None, :]).any((-1, -2))
    bands, units = input_count(population), (population.sizes * ~is_input).sum(-1)
    aligned = (population.sizes * is_input % -(-bands[..., None] // LANES) == 0).all(-1)
    layered = ~(linked & (population.roles[..., :, None] != population.roles[..., None, :] + 1)).any((-1, -2))
    return Packing(bands, units, output_count(population), ~(feedback | onward), feedback, aligned, layered)


def subnetworks_of(genome: Genome, units: np.ndarray) -> jax.Array:
    """The subnetwork that holds each unit. For a unit that the genome lacks, an index past the end."""
    count = len(genome.roles)
    rank = jnp.where(genome.roles == INPUT, 0, jnp.where(genome.roles == OUTPUT, 1, 2))
    place = rank * count + np.arange(count)
    starts = jnp.where(place < place[:, None], genome.sizes.astype(jnp.int32), 0).sum(1)
    inside = (starts <= units[..., None]) & (units[..., None] < starts + genome.sizes)
    return jnp.where(inside, np.arange(count), count).min(-1)


def rule_numbers(genome: Genome, packing: Packing) -> Blocks:
    """For each block of weights, the connectivity matrix's entries, in a shape that broadcasts to it."""
    matrix = jnp.pad(genome.connections, (0, 1)).astype(jnp.int32)
    return tuple(
        matrix[subnetworks_of(genome, receivers), subnetworks_of(genome, senders)]
        for (receivers, _), senders in zip(packing.pairs(), packing.gene_numbers(), strict=False)
    )


def elementwise(function: Callable[..., Any], rank: int, *arguments: Any) -> Any:
    """Apply a function of scalars to pytrees of arrays whose last `rank` axes broadcast together.

    An axis of length 1 is not mapped, so what the weights of a row share is worked out once. An array with
    more axes keeps its first ones, as a rule's coefficients do.
    """
    leaves, structure = jax.tree.flatten(arguments)
    shapes = [(1,) * (rank - jnp.ndim(leaf)) + jnp.shape(leaf) for leaf in leaves]
    whole = np.broadcast_shapes(*(shape[-rank:] for shape in shapes))

    def mapped(*leaves: Any) -> Any:
        return function(*jax.tree.unflatten(structure, leaves))

    for axis in range(-1, -rank - 1, -1):
        axes = [None if shape[axis] == 1 else len(shape) - rank for shape in shapes]
        mapped = jax.vmap(mapped, tuple(axes), axis_size=whole[axis])
    kept = [shape[:-rank] + tuple(size for size in shape[-rank:] if size > 1) for shape in shapes]
    return mapped(*map(jnp.reshape, leaves, kept))
