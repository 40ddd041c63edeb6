"""One frame of learning, with i the receiver and j the sender. The weights are then clipped to −1…1.

Δw_ij = l (k0 + k1 a_i + k2 a_j + k3 a_i a_j + k4 w_ij + k5 a_i w_ij + k6 a_j w_ij)
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from innately.errors import InputError
from innately.evo.genome import Array, Genome

Rule = Callable[[jax.Array, jax.Array, jax.Array, jax.Array], jax.Array]
"""`rule(k, post, pre, w)`: one weight's change, before the learning rate. `k` is `(coefficients,)`, and the
receiver's activity, the sender's and the weight are scalars."""

TERMS = ("", "a_i", "a_j", "a_i a_j", "w", "a_i w", "a_j w")


class Plasticity(NamedTuple):
    """How the weights of one block learn. Both fields broadcast to the block."""

    k: jax.Array
    """`(coefficients, ...)`. For the paper's rule they hold the rate too."""
    rate: Array
    """For a user's rule, the learning rate: zero where there is no connection. Else `None`."""


def express(genome: Genome, numbers: jax.Array, rate: jax.Array, rule: Rule | None) -> Plasticity:
    """The plasticity of a block in which each weight has these rule numbers."""
    k = jnp.pad(genome.rules, ((1, 0), (0, 0))).T
    if rule is None:
        return Plasticity((rate * k)[:, numbers], None)
    return Plasticity(k[:, numbers], jnp.where(numbers > 0, rate, 0.0))


def learn(w: jax.Array, genes: Plasticity, post: jax.Array, pre: jax.Array, rule: Rule | None) -> jax.Array:
    """The next `(receivers, rows, 16)` weights, for `(receivers,)` and `(rows, 16)` activities."""
    k, post = genes.k, post[:, None, None]
    if rule is None:
        # The terms are grouped so that what a block's weights share is worked out once.
        drive = (k[0] + k[1] * post) + (k[2] + k[3] * post) * pre
        keep = (1 + k[4] + k[5] * post) + k[6] * pre
        return jnp.clip(w * keep + drive, -1.0, 1.0)
    for _ in w.shape:
        rule = jax.vmap(rule, in_axes=(1, 0, 0, 0))
    change = rule(jnp.broadcast_to(k, (len(k), *w.shape)), *jnp.broadcast_arrays(post, pre, w))
    return jnp.where(genes.rate > 0, jnp.clip(w + genes.rate * change, -1.0, 1.0), w)


def check_rule(rule: Rule | None, coefficients: int) -> None:
    """Refuse a rule that does not give one number, or genomes that do not suit the paper's rule."""
    if rule is None:
        if coefficients != len(TERMS):
            raise InputError(
                f"the paper's rule has 7 coefficients; for {coefficients}, pass a rule of your own"
            )
        return
    scalar, k = jax.ShapeDtypeStruct((), jnp.float32), jax.ShapeDtypeStruct((coefficients,), jnp.float32)
    if getattr(jax.eval_shape(rule, k, scalar, scalar, scalar), "shape", None) != ():
        raise InputError("rule(k, post, pre, w) must return one number: the change of one weight")
    if _reads_past_its_coefficients(rule, coefficients):
        raise InputError(f"the rule reads more than {coefficients} coefficients; raise coefficient_count")


def _reads_past_its_coefficients(rule: Rule, count: int) -> bool:
    """JAX would quietly give the last coefficient in place of any beyond it."""
    from jax.experimental import checkify

    watched = checkify.checkify(rule, checkify.index_checks)
    return watched(jnp.zeros(count, jnp.float32), *jnp.zeros(3, jnp.float32))[0].get() is not None
