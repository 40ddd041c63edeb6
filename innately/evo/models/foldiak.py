"""Földiák's (1990) network, which forms a sparse code by local anti-Hebbian learning."""

from collections.abc import Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from innately.evo.listener import Listener
from innately.evo.models.sigmoid import MIDDLE, relaxed, sent, usual


class Foldiak(Listener):
    """Hebbian weights from the inputs, anti-Hebbian ones between the other units, and adapting thresholds.

    A unit relaxes towards σ(λ (Σ q_ij x_j + Σ w_ij a_j − t_i)), where x = a − ½. It learns by whether it
    fires, which is y = 1 if a > ½ and else 0:

        Δq_ij = l |k0| y_i (x_j − q_ij)
        Δw_ij = −l |k0| (y_i y_j − p_i p_j), with w_ij never above 0
        Δt_i = l γ (y_i − p_i)

    Genes of 0 give the `gain` λ = 1, the `sparseness` p = ½ and the `tracking` γ = 1. Földiák let his network
    settle on each pattern, and read out y. Speech does not wait, so this takes one step of his equation in
    each frame, and reads out a.
    """

    learned: ClassVar[Mapping[str, float]] = {"threshold": 0.0}
    genes = ("gain", "sparseness", "tracking")

    def activity(self, unit: Any, w: Any, x: jax.Array) -> dict[str, Any]:
        net = w @ (sent(unit, x) - jnp.where(unit.is_input, MIDDLE, 0.0))
        return {"a": relaxed(unit, x, usual(1.0, unit.gain) * (net - unit.threshold))}

    def plasticity(self, k: jax.Array, post: Any, pre: Any, synapse: Any, rate: jax.Array) -> dict[str, Any]:
        w, step = synapse.w, jnp.minimum(rate * jnp.abs(k[0]), 1.0)
        hebbian = w + step * _fires(post) * (pre.a - MIDDLE - w)
        lateral = w - step * (_fires(post) * _fires(pre) - _share(post) * _share(pre))
        return {"w": jnp.where(pre.is_input, hebbian, jnp.minimum(lateral, 0.0))}

    def adaptation(self, unit: Any, rate: jax.Array) -> dict[str, Any]:
        change = rate * usual(1.0, unit.tracking) * (_fires(unit) - _share(unit))
        return {"threshold": jnp.where(unit.is_input, unit.threshold, unit.threshold + change)}


def _fires(unit: Any) -> jax.Array:
    return jnp.where(unit.a > 0.5, 1.0, 0.0)


def _share(unit: Any) -> jax.Array:
    """p: the share of the time for which a unit is to fire."""
    return jax.nn.sigmoid(-unit.sparseness)
