"""The listener of the preset `strong`: units that adapt, and synapses that discount what is common."""

from collections.abc import Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from innately.evo.listener import Listener


class Strong(Listener):
    """Leaky, rectifying units that tire, with anti-Hebbian synapses whose learning slows with age.

    A unit's weights settle at (I + hC)⁻¹ g. The genes `g` are a template, and C is the covariance of what the
    unit has been sent, so it learns to discount the directions in which its input varies most.
    """

    rest: ClassVar[Mapping[str, float]] = {"a": 0.0, "drive": 0.0, "fast": 0.0, "slow": 0.0}
    learned: ClassVar[Mapping[str, float]] = {"mean": 0.0, "youth": 1.0}
    genes = ("bias", "fatigue", "recovery")

    def activity(self, unit: Any, w: Any, x: jax.Array) -> dict[str, Any]:
        """An input sends its band at once, and any other unit sends what it reached a frame ago."""
        gain = -jnp.expm1(-unit.speed)
        heard = unit.fast + gain * (x - 0.5 - unit.fast)
        a = jnp.where(unit.is_input, heard, jnp.maximum(self.output(unit), 0.0)) - unit.mean
        drive = w @ a
        fast = jnp.where(unit.is_input, heard, unit.fast + gain * (drive - unit.fast))
        slow = jnp.where(unit.is_input, 0.0, unit.slow + jax.nn.sigmoid(unit.recovery) * (fast - unit.slow))
        return {"a": a, "drive": drive, "fast": fast, "slow": slow}

    def plasticity(self, k: jax.Array, post: Any, pre: Any, synapse: Any, rate: jax.Array) -> dict[str, Any]:
        """Δw_ij = l′ (g − h drive_i a_j − w_ij), where a rule's first two numbers are g and h."""
        rate = rate * post.youth
        w = (rate * k[0] - rate * k[1] * post.drive * pre.a) + (1 - rate) * synapse.w
        return {"w": jnp.clip(w, -1.0, 1.0)}

    def adaptation(self, unit: Any, rate: jax.Array) -> dict[str, Any]:
        """A unit learns its mean. The rate falls as 2/t, which forgets birth and averages all the rest."""
        rate = rate * unit.youth
        return {"mean": unit.mean + rate * unit.a, "youth": unit.youth / (1 + rate / 2)}

    def output(self, unit: Any) -> jax.Array:
        """The signed potential, before it is rectified."""
        return unit.fast - unit.fatigue * unit.slow + unit.bias
