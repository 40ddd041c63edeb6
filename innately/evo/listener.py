"""The model of a listener: the paper's equations, for one unit and one weight. Subclass it for another."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from innately.datasets.speech import spectra


class Listener:
    """Nakisa and Plunkett's network. A subclass overrides what it changes, and `register_model` names it.

    Every method but `spectrum` is plain JAX on scalars. A `unit` has its variables and its genes as
    attributes, and a method returns a dictionary of the variables that it changes. In all but `output`,
    `unit.is_input` says whether it is an input unit, so `pre.is_input` tells a feed-forward synapse from a
    lateral one. Choose by it with `jnp.where`.
    """

    bands: ClassVar[int] = spectra.BANDS
    """The width of `spectrum`. A model that keeps the built-in one also hears features of any width."""
    rest: ClassVar[Mapping[str, float]] = {"a": 0.0}
    """A unit's variables that `activity` changes, with the values from which each recording starts."""
    learned: ClassVar[Mapping[str, float]] = {}
    """A unit's variables that `adaptation` changes, with their values at birth. A network keeps them."""
    traces: ClassVar[Mapping[str, float]] = {}
    """A synapse's variables other than `w`, with their values at birth. A network keeps them."""
    genes: ClassVar[tuple[str, ...]] = ()
    """A unit's own genes. They are the last of each rule's `coefficient_count` numbers, and subnetwork `s`
    reads those of rule `s`, going round again if there are fewer rules."""

    def spectrum(self, samples: np.ndarray) -> np.ndarray:
        """The front end, in NumPy: `(len(samples) // 160, bands)` from `(samples,)` at 16 kHz."""
        return spectra.spectrum(samples)

    def activity(self, unit: Any, w: Any, x: jax.Array) -> dict[str, Any]:
        """One frame of τ da_i/dt = Σ_j w_ij a_j + x_i − a_i.

        `w @ a` is the weighted sum of the senders' `a`, `x` is the unit's band or else 0, and `unit.speed` is
        a frame's 10 ms over τ.
        """
        a = rk4(lambda a: (w @ a + x - a) * unit.speed, unit.a)
        return {"a": jnp.clip(a, 0.0, 1.0)}

    def plasticity(self, k: jax.Array, post: Any, pre: Any, synapse: Any, rate: jax.Array) -> dict[str, Any]:
        """One frame of Δw_ij = l (k0 + k1 a_i + k2 a_j + k3 a_i a_j + k4 w_ij + k5 a_i w_ij + k6 a_j w_ij).

        The unit `post` is the receiver i, `pre` is the sender j, and `rate` is l.
        """
        k = rate * k
        drive = (k[0] + k[1] * post.a) + (k[2] + k[3] * post.a) * pre.a
        keep = (1 + k[4] + k[5] * post.a) + k[6] * pre.a
        return {"w": jnp.clip(synapse.w * keep + drive, -1.0, 1.0)}

    def adaptation(self, unit: Any, rate: jax.Array) -> dict[str, Any]:
        """One frame's change of a unit's `learned` variables, while the network learns."""
        return {}

    def output(self, unit: Any) -> jax.Array:
        """What is read out of an output unit."""
        return unit.a


def rk4(slope: Callable[[Any], Any], y: Any) -> Any:
    """One classical Runge–Kutta step of one frame, for a number or a pytree."""

    def ahead(k: Any, h: float) -> Any:
        return jax.tree.map(lambda y, k: y + h * k, y, k)

    k1 = slope(y)
    k2 = slope(ahead(k1, 0.5))
    k3 = slope(ahead(k2, 0.5))
    k4 = slope(ahead(k3, 1.0))
    return ahead(jax.tree.map(lambda p, q, r, s: p + 2 * (q + r) + s, k1, k2, k3, k4), 1 / 6)
