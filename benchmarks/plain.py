"""Both of the paper's inner loops in plain JAX, written by hand for speed alone: `vmap` over `lax.scan`.

Each is tried in several forms, and the fastest at each size is the figure to beat.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.timing import Timing, time_jitted
from benchmarks.workloads import FRAMES

ELMAN_SHAPES = (4, 10), (10, 10), (10,), (10, 2), (2,)


def elman_step(dot: Callable[..., jax.Array], weights: Any, _: None, row: jax.Array) -> Any:
    def loss(weights: Any) -> jax.Array:
        inputs, recurrent, bias, output, output_bias = weights
        h = jnp.tanh(dot(row[:4], inputs) + bias)
        for t in range(4, 16, 4):
            h = jnp.tanh(dot(row[t : t + 4], inputs) + dot(h, recurrent) + bias)
        return -(jax.nn.log_softmax(dot(h, output) + output_bias) * row[16:]).sum()

    return jax.tree.map(lambda w, g: w - 0.01 * g, weights, jax.grad(loss)(weights))


def plastic_step(state: Any, genes: Any, x: jax.Array) -> Any:
    """Only the 8 × 64 weights that may exist, with RK4 as one linear map."""
    (w, inputs, outputs), (k, keep, lag, gain) = state, genes
    gap = inputs - x
    outputs = jnp.clip(outputs + gain * ((w * (x + lag * gap)).sum((1, 2)) - outputs), 0, 1)
    inputs, post = x + keep * gap, outputs[:, None, None]
    w = w * (k[4] + k[5] * post + k[6] * inputs) + k[0] + k[1] * post + (k[2] + k[3] * post) * inputs
    return jnp.clip(w, -1, 1), inputs, outputs


def _time(
    step: Any, unroll: int, axis: int, state: Any, fixed: Any, table: np.ndarray, rows: np.ndarray
) -> Timing:
    """With the members along the first axis, or along the last."""

    def population(state: Any, fixed: Any, table: jax.Array, rows: jax.Array) -> Any:
        batched = jax.vmap(step, (axis, axis, 0), axis)
        return jax.lax.scan(lambda s, row: (batched(s, fixed, table[row]), None), state, rows, unroll=unroll)[
            0
        ]

    state, fixed = jax.tree.map(lambda x: np.moveaxis(x, 0, axis), (state, fixed))
    with jax.default_matmul_precision("highest"):
        return time_jitted(population, state, fixed, table, rows.T)


def _uniform(*shape: int, low: float = 0, high: float = 1) -> np.ndarray:
    return np.random.default_rng(shape).uniform(low, high, shape).astype("f4")


def updates(members: int, steps: int, forms: int) -> Timing:
    weights = [_uniform(members, *shape, low=-0.3, high=0.3) for shape in ELMAN_SHAPES]
    arrays = (
        weights,
        None,
        _uniform(512, 18).round(),
        np.random.default_rng(0).integers(512, size=(members, steps)),
    )
    dots = jnp.dot, lambda x, w: (x[:, None] * w).sum(0), lambda x, w: sum(x[i] * w[i] for i in range(len(x)))
    choices = itertools.islice(itertools.product((1, 2), dots, (0, -1)), forms)
    timings = [
        _time(functools.partial(elman_step, dot), unroll, axis, *arrays) for unroll, dot, axis in choices
    ]
    return min(timings, key=lambda timing: timing.running)


def frames(members: int, steps: int, forms: int) -> Timing:
    rows, timings = (
        np.random.default_rng(0).integers(FRAMES - steps, size=(members, 1)) + np.arange(steps),
        [],
    )
    choices = itertools.product((0, -1), (2, 1, 4), (((16, 4), (16, 1)), ((4, 16), (1, 16))))
    for axis, unroll, (bands, blocks) in itertools.islice(choices, forms):
        state = _uniform(members, 8, *bands, low=-1), _uniform(members, *bands), _uniform(members, 8)
        k = (
            _uniform(members, 7, 8, *blocks, low=-0.02, high=0.02)
            + np.eye(7, dtype="f4")[4, :, None, None, None]
        )
        genes = k, _uniform(members, *blocks), _uniform(members, 8, *blocks), _uniform(members, 8)
        timings.append(_time(plastic_step, unroll, axis, state, genes, _uniform(FRAMES, *bands), rows))
    return min(timings, key=lambda timing: timing.running)
