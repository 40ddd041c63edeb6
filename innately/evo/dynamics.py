"""One frame of activity: τ da_i/dt = Σ_j w_ij a_j + x_i − a_i, by one RK4 step, and then clipped to 0…1.

Time is counted in frames, so a unit's speed is 10 ms over its time constant.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from innately.engine import LANES
from innately.evo.config import BANDS, FRAME_MS
from innately.evo.genome import Genome
from innately.evo.layout import DEPTH, Blocks, Layout, each_block, subnetworks_of


class Units(NamedTuple):
    """A number for each unit of a network."""

    inputs: jax.Array
    """`(4, 16)`, or `(1, 16)` where a lane's bands share it."""
    others: jax.Array
    """`(rows, 16)`: outputs, then hidden units, then padding."""


class LinearMap(NamedTuple):
    """RK4's step for a network that runs straight from inputs to outputs."""

    gain: Units
    """The share of the way to a steady drive that a unit goes in one frame."""
    lag: jax.Array
    """For each weight, how much of the sender's distance from its input the receiver still feels."""


def rk4(slope: Callable[[Any], Any], y: Any) -> Any:
    """One classical Runge–Kutta step of length 1, for a pytree."""

    def ahead(k: Any, h: float) -> Any:
        return jax.tree.map(lambda y, k: y + h * k, y, k)

    k1 = slope(y)
    k2 = slope(ahead(k1, 0.5))
    k3 = slope(ahead(k2, 0.5))
    k4 = slope(ahead(k3, 1.0))
    return ahead(jax.tree.map(lambda p, q, r, s: p + 2 * (q + r) + s, k1, k2, k3, k4), 1 / 6)


def speeds(genome: Genome, layout: Layout) -> Units:
    """Each unit's speed."""
    by_subnetwork = FRAME_MS / jnp.pad(genome.time_constants, (0, 1), constant_values=FRAME_MS)
    return Units(
        *(
            by_subnetwork[subnetworks_of(genome, units)]
            for units in (layout.gene_senders()[0], layout.others())
        )
    )


def at_rest(layout: Layout, members: int) -> Units:
    """No activity, for so many networks."""
    shapes = (DEPTH, LANES), layout.others().shape
    return Units(*(jnp.zeros((members, *shape), np.float32) for shape in shapes))


def integrate(a: Units, weights: Blocks, speed: Units, x: jax.Array) -> Units:
    """The next activities of any network."""

    def slope(a: Units) -> Units:
        net = jnp.concatenate(each_block(jnp.multiply, weights, a), -2).sum((-2, -1))
        to_inputs, to_others = _by_kind(net, a)
        return Units((to_inputs + x - a.inputs) * speed.inputs, (to_others - a.others) * speed.others)

    return _clipped(rk4(slope, a))


def _by_kind(net: jax.Array, a: Units) -> tuple[Any, jax.Array]:
    """A number for each row of the weights, laid out as the activities are."""
    feedback = len(net) > a.others.size
    to_inputs, rest = (net[:BANDS].reshape(DEPTH, LANES), net[BANDS:]) if feedback else (0.0, net)
    return to_inputs, jnp.pad(rest, (0, a.others.size - len(rest))).reshape(a.others.shape)


def linear_map(speed: Units, units: int) -> LinearMap:
    """Without feedback, RK4 is linear in the activities and the input: read its coefficients off `rk4`."""
    gain = jax.tree.map(lambda speed: rk4(lambda a: (1 - a) * speed, jnp.zeros_like(speed)), speed)
    sender, receiver = jnp.broadcast_arrays(speed.inputs, speed.others.reshape(-1, 1, 1)[:units])
    start = jnp.ones_like(sender), jnp.zeros_like(receiver)
    _, echo = rk4(lambda a: (-a[0] * sender, (a[0] - a[1]) * receiver), start)
    return LinearMap(gain, echo / gain.others.reshape(-1, 1, 1)[:units])


def integrate_direct(a: Units, weights: Blocks, step: LinearMap, x: jax.Array) -> Units:
    """`integrate`, for a network that runs straight from inputs to outputs, in one pass over its weights."""
    gap = a.inputs - x
    _, net = _by_kind((weights[0] * (x + step.lag * gap)).sum((-2, -1)), a)
    return _clipped(Units(a.inputs - step.gain.inputs * gap, a.others + step.gain.others * (net - a.others)))


def _clipped(a: Units) -> Units:
    return jax.tree.map(lambda a: jnp.clip(a, 0.0, 1.0), a)
