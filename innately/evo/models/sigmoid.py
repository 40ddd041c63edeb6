"""What the BCM neuron and Földiák's share: a leaky sigmoid, and genes that scale a positive number."""

from typing import Any

import jax
import jax.numpy as jnp

MIDDLE = 0.5
"""The value about which the fixed processing centres each band."""


def sent(unit: Any, x: jax.Array) -> jax.Array:
    """What others hear of a unit: an input's activity in this frame, and another unit's in the last."""
    return jnp.where(unit.is_input, _towards(x, unit), unit.a)


def relaxed(unit: Any, x: jax.Array, drive: jax.Array) -> jax.Array:
    """The next activity. An input's tends to its band, and another unit's to σ(drive)."""
    return _towards(jnp.where(unit.is_input, x, jax.nn.sigmoid(drive)), unit)


def _towards(goal: jax.Array, unit: Any) -> jax.Array:
    """One exact frame of τ da/dt = goal − a."""
    return goal + (unit.a - goal) * jnp.exp(-unit.speed)


def usual(value: float, gene: jax.Array) -> jax.Array:
    """`value` for a gene of 0, and e times as much for each 1 that the gene has more."""
    return value * jnp.exp(gene)
