"""One frame of a model's equations, for all the units and weights of one packed network."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from innately.evo.equations import Equations
from innately.evo.genome import Array
from innately.evo.listener import rk4
from innately.evo.packing import Blocks, Packing, Units, elementwise

IS_INPUT = Units(np.True_, np.False_)


class Plasticity(NamedTuple):
    """How the weights of one block learn. Both fields broadcast to the block."""

    k: jax.Array
    """`(coefficients, ...)`."""
    rate: Array
    """The learning rate, which is zero where there is no connection. The paper's rule is linear in `k`, so
    there `k` holds the rate, and this is None."""


class LinearMap(NamedTuple):
    """RK4's step of the paper's dynamics, for a network that runs straight from inputs to outputs."""

    gain: Units
    """The share of the way to a steady drive that a unit goes in one frame."""
    lag: jax.Array
    """For each weight, how much of the sender's distance from its input the receiver still feels."""


def merged(*parts: Units) -> Units:
    """Dictionaries of variables as one. Later ones win."""
    return Units(
        *({name: v for each in kind for name, v in each.items()} for kind in zip(*parts, strict=True))
    )


def activity(
    equations: Equations, packing: Packing, units: Units, weights: Blocks, timing: Any, x: jax.Array
) -> Units:
    """The variables that a frame of activity changes. `timing` is each unit's speed, or a `LinearMap`."""
    if isinstance(timing, LinearMap):
        return _linear_activity(packing, Units(units.inputs["a"], units.others["a"]), weights, timing, x)
    nothing = np.float32(-0.0)
    sums = [Units(nothing, nothing)] * len(equations.activity.result[1])

    def step() -> Units:
        totals = [[each[kind] for each in sums] for kind in range(2)]
        given = zip(units, timing, (x, nothing), totals, IS_INPUT, strict=True)
        return Units(
            *(elementwise(equations.activity, 2, unit | {"speed": s}, *rest) for unit, s, *rest in given)
        )

    # What goes into each `w @ a` depends only on the earlier ones. The compiler drops what is repeated.
    for number in range(len(sums)):
        sent = packing.senders(Units(*(each[1][number] for each in step())))
        sums[number] = packing.weighted_sums(tuple(map(jnp.multiply, weights, sent)))
    return Units(*(each[0] for each in step()))


def plasticity(
    equations: Equations,
    packing: Packing,
    units: Units,
    synapses: tuple[dict, ...],
    rules: tuple[Plasticity, ...],
) -> tuple[dict, ...]:
    """The variables of each block's synapses after a frame of learning."""
    assert equations.plasticity
    to_input = packing.receivers(packing.numbers(), 0) < packing.bands if packing.feedback else np.False_
    blocks = []
    for n, (pre, synapse, (k, rate)) in enumerate(zip(packing.senders(units), synapses, rules, strict=True)):
        post = {name: packing.receivers(Units(*(kind[name] for kind in units)), n) for name in units.others}
        given = k, post, pre, synapse, np.float32(1) if rate is None else rate, (to_input, IS_INPUT[n])
        changed = synapse | elementwise(equations.plasticity, 3, *given)
        if rate is not None:
            changed["w"] = jnp.where(rate > 0, changed["w"], synapse["w"])
        blocks.append(changed)
    return tuple(blocks)


def adaptation(equations: Equations, units: Units, rate: jax.Array) -> Units:
    """The learned variables of the units that a frame of learning changes."""
    return Units(*(elementwise(equations.adaptation, 2, units[n], rate, IS_INPUT[n]) for n in range(2)))


def output(equations: Equations, packing: Packing, units: Units) -> jax.Array:
    """`(outputs,)`."""
    return elementwise(equations.output, 2, units.others).ravel()[: packing.outputs]


def linear_map(speed: Units, units: int) -> LinearMap:
    """Without feedback, RK4 is linear in the activities and the input: read its coefficients off `rk4`."""
    gain = jax.tree.map(lambda speed: rk4(lambda a: (1 - a) * speed, jnp.zeros_like(speed)), speed)
    sender, receiver = jnp.broadcast_arrays(speed.inputs, speed.others.reshape(-1, 1, 1)[:units])
    start = jnp.ones_like(sender), jnp.zeros_like(receiver)
    _, echo = rk4(lambda a: (-a[0] * sender, (a[0] - a[1]) * receiver), start)
    return LinearMap(gain, echo / gain.others.reshape(-1, 1, 1)[:units])


def _linear_activity(packing: Packing, a: Units, weights: Blocks, step: LinearMap, x: jax.Array) -> Units:
    """`Listener.activity` in one pass over the weights, where RK4 takes four."""
    gap = a.inputs - x
    net = packing.weighted_sums((weights[0] * (x + step.lag * gap),)).others
    moved = a.inputs - step.gain.inputs * gap, a.others + step.gain.others * (net - a.others)
    return Units(*({"a": jnp.clip(each, 0.0, 1.0)} for each in moved))
