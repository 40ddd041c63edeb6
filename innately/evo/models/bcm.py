"""Bienenstock, Cooper and Munro's (1982) neuron, whose threshold for learning follows its own activity."""

from collections.abc import Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from innately.evo.listener import Listener
from innately.evo.models.sigmoid import MIDDLE, relaxed, sent, usual


class BCM(Listener):
    """Δw_ij = l |k0| a_i (a_i − θ_i) x_j − l |k1| w_ij / 10, where θ_i tends to a_i² / `target`.

    The threshold is Intrator and Cooper's (1992). A unit relaxes towards a sigmoid of `gain` times the
    weighted sum of the senders' x = a − ½, plus `bias`. Its threshold moves at `tracking` times l. A gene of
    0 gives a gain of 1, a bias of 0, a target of 0.5 and a tracking of 1.
    """

    learned: ClassVar[Mapping[str, float]] = {"threshold": 0.5}
    genes = ("gain", "bias", "target", "tracking")

    def activity(self, unit: Any, w: Any, x: jax.Array) -> dict[str, Any]:
        return {"a": relaxed(unit, x, usual(1.0, unit.gain) * (w @ (sent(unit, x) - MIDDLE)) + unit.bias)}

    def plasticity(self, k: jax.Array, post: Any, pre: Any, synapse: Any, rate: jax.Array) -> dict[str, Any]:
        step, decay = rate * jnp.abs(k[0]), rate * jnp.abs(k[1]) / 10
        change = step * (pre.a - MIDDLE) * (post.a * (post.a - post.threshold))
        return {"w": jnp.clip((1 - decay) * synapse.w + change, -1.0, 1.0)}

    def adaptation(self, unit: Any, rate: jax.Array) -> dict[str, Any]:
        share, goal = jnp.minimum(rate * usual(1.0, unit.tracking), 1.0), jax.nn.sigmoid(unit.target)
        return {"threshold": unit.threshold + share * (unit.a**2 * (1 / goal) - unit.threshold)}
