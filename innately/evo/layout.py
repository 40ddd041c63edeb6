"""How a population's networks lie in padded arrays.

Senders lie along a last axis of 16, which the fused engine computes as one vector. The bands are `(4, 16)`,
four neighbours to a lane, and the other units (outputs, then hidden ones) are padded to `(rows, 16)`. Weights
are a tuple of blocks, `(receivers, rows, 16)`: one from the bands and, unless every network runs straight
from inputs to outputs, one from the other units.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from innately.engine import LANES
from innately.evo.config import BANDS
from innately.evo.genome import INPUT, OUTPUT, Array, Genome, output_count

DEPTH = BANDS // LANES

Blocks = tuple[jax.Array, ...]


def in_lanes(bands: Array) -> Array:
    """`(..., 64)` as `(..., 4, 16)`."""
    return bands.reshape(*bands.shape[:-1], LANES, DEPTH).swapaxes(-1, -2)


class Layout(NamedTuple):
    """The room that a population needs. It is static: a new layout is a new compilation."""

    units: int
    """Hidden and output units."""
    outputs: int
    direct: bool
    """Whether every connection runs from an input to another kind of unit."""
    feedback: bool
    """Whether input units receive connections."""
    aligned: bool
    """Whether the four bands in each lane always belong to one subnetwork, and can share its genes."""

    @classmethod
    def of(cls, population: Genome) -> "Layout":
        """The smallest layout that holds these genomes."""
        needs = _needs(Genome(*map(np.asarray, population)))
        units, outputs = int(needs.units.max()), int(needs.outputs.max())
        return cls(
            units, outputs, bool(needs.direct.all()), bool(needs.feedback.any()), bool(needs.aligned.all())
        )

    def holds(self, population: Genome) -> jax.Array:
        """For each genome, whether it fits."""
        needs = _needs(population)
        fits = (needs.units <= self.units) & (needs.outputs <= self.outputs)
        return (
            fits
            & (needs.direct >= self.direct)
            & (needs.feedback <= self.feedback)
            & (needs.aligned >= self.aligned)
        )

    def receivers(self) -> np.ndarray:
        """The number of the unit in each row of the weights."""
        others = BANDS + np.arange(self.units)
        return np.concatenate([in_lanes(np.arange(BANDS)).ravel(), others]) if self.feedback else others

    def senders(self) -> tuple[np.ndarray, ...]:
        """For each block, the number of the unit at each of its `(rows, 16)` places."""
        bands = in_lanes(np.arange(BANDS))
        return (bands,) if self.direct else (bands, self.others())

    def others(self) -> np.ndarray:
        """The numbers of the output and hidden units, padded to `(rows, 16)`."""
        return BANDS + np.arange(self.units + -self.units % LANES).reshape(-1, LANES)

    def gene_senders(self) -> tuple[np.ndarray, ...]:
        """`senders`, with one row to stand for all four where the bands share their genes."""
        bands, *others = self.senders()
        return (bands[:1] if self.aligned else bands, *others)

    def to_blocks(self, matrix: np.ndarray) -> tuple[np.ndarray, ...]:
        """One network's `(receiver, sender)` weights, as blocks."""
        padded = np.pad(matrix, (0, BANDS + self.units + LANES - len(matrix)))
        return tuple(padded[self.receivers()[:, None, None], senders] for senders in self.senders())

    def to_matrix(self, blocks: tuple[np.ndarray, ...], size: int) -> np.ndarray:
        """One network's blocks, as a `(size, size)` matrix."""
        padded = np.zeros((BANDS + self.units + LANES,) * 2, np.float32)
        for senders, block in zip(self.senders(), blocks, strict=True):
            padded[self.receivers()[:, None, None], senders] = block
        return padded[:size, :size].copy()


def _needs(population: Genome) -> Any:
    """A `Layout` of arrays: what each genome needs."""
    is_input, linked = population.roles == INPUT, population.connections > 0
    feedback = (linked & is_input[..., :, None]).any((-1, -2))
    onward = (linked & ~is_input[..., None, :]).any((-1, -2))
    aligned = (population.sizes * is_input % DEPTH == 0).all(-1)
    units = (population.sizes * ~is_input).sum(-1)
    return Layout(units, output_count(population), ~(feedback | onward), feedback, aligned)


def subnetworks_of(genome: Genome, units: np.ndarray) -> jax.Array:
    """The subnetwork that holds each unit. For a unit that the genome lacks, an index past the end."""
    count = len(genome.roles)
    rank = jnp.where(genome.roles == INPUT, 0, jnp.where(genome.roles == OUTPUT, 1, 2))
    place = rank * count + np.arange(count)
    starts = jnp.where(place < place[:, None], genome.sizes.astype(jnp.int32), 0).sum(1)
    inside = (starts <= units[..., None]) & (units[..., None] < starts + genome.sizes)
    return jnp.where(inside, np.arange(count), count).min(-1)


def rule_numbers(genome: Genome, layout: Layout) -> Blocks:
    """For each block of weights, the connectivity matrix's entries, in a shape that broadcasts to it."""
    matrix = jnp.pad(genome.connections, (0, 1)).astype(jnp.int32)
    rows = subnetworks_of(genome, layout.receivers())[:, None, None]
    return tuple(matrix[rows, subnetworks_of(genome, senders)] for senders in layout.gene_senders())


def each_block(function: Callable[..., Any], *blocks: tuple[Any, ...]) -> tuple[Any, ...]:
    """Apply a function to corresponding blocks."""
    return tuple(function(*parts) for parts in zip(*blocks, strict=True))
