"""Sums whose bits do not depend on the shape of the batch."""

import jax
import jax.numpy as jnp


def ordered_sum(x: jax.Array, axis: int = -1) -> jax.Array:
    """Sum along `axis` by repeated halving, where `jnp.sum` would let XLA choose the order."""
    x = jnp.moveaxis(x, axis, 0)
    padding = (1 << max(len(x) - 1, 0).bit_length()) - len(x)
    x = jnp.concatenate([x, jnp.zeros((padding, *x.shape[1:]), x.dtype)])
    while len(x) > 1:
        x = x[: len(x) // 2] + x[len(x) // 2 :]
    return x[0]
