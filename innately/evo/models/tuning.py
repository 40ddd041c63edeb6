"""A linear listener with local rules that could tune it to its own ear. With none of them it is innate."""

from collections.abc import Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from innately.evo.listener import Listener

USUAL = 0.15  # about the mean size of an input that is centred on 0.5


class Tuning(Listener):
    """Each weight drifts to a value that its genes state, plus a Hebbian term. Each unit learns its gain.

    A rule's first numbers are that value, the Hebbian factor for a weight from an input, and the factor for
    any other. Its last three are the units' genes.
    """

    learned: ClassVar[Mapping[str, float]] = {"gain": 1.0, "pace": 1.0}
    genes = ("input_control", "output_control", "slowing")

    def activity(self, unit: Any, w: Any, x: jax.Array) -> dict[str, Any]:
        """An input sends its band at once. Any other unit leaks towards its weighted sum."""
        sent = jnp.where(unit.is_input, unit.gain * (x - 0.5), unit.a)
        moved = unit.a - jnp.expm1(-unit.speed) * (unit.gain * (w @ sent) - unit.a)
        return {"a": jnp.where(unit.is_input, sent, jnp.clip(moved, -1.0, 1.0))}

    def plasticity(self, k: jax.Array, post: Any, pre: Any, synapse: Any, rate: jax.Array) -> dict[str, Any]:
        """Δw_ij = l′ (g + h a_i a_j − w_ij), where l′ falls with age."""
        change = k[0] + jnp.where(pre.is_input, k[1], k[2]) * post.a * pre.a - synapse.w
        return {"w": synapse.w + rate * post.pace * change}

    def adaptation(self, unit: Any, rate: jax.Array) -> dict[str, Any]:
        """The gain drifts to 1, and to whatever gives the unit its usual size, as far as its gene says."""
        control = jnp.abs(jnp.where(unit.is_input, unit.input_control, unit.output_control))
        change = 1 - unit.gain + control * unit.gain * (1 - jnp.minimum(jnp.abs(unit.a) * (1 / USUAL), 5.0))
        rate = rate * unit.pace
        return {
            "gain": unit.gain + rate * change,
            "pace": unit.pace * (1 - rate * jax.nn.sigmoid(unit.slowing)),
        }
