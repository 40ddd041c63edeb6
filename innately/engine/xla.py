"""The plain engine: `vmap` over `lax.scan`. It runs anything anywhere, and defines the right answer."""

from typing import Any

import jax
import jax.numpy as jnp
from jax.extend import core

from innately.engine.job import Job, Leaves, Step

UNROLL = 2


def run(step: Step, job: Job) -> tuple[Leaves, Leaves]:
    """The last states and the kept outputs."""
    function = core.jaxpr_as_fun(step.jaxpr)
    longest = job.steps if job.lengths is None else job.lengths.max(initial=0)

    def member(state: Leaves, fixed: Leaves, rows: jax.Array, length: Any, at: Any) -> tuple[Leaves, Leaves]:
        def advance(state: Leaves, t: jax.Array) -> tuple[Leaves, Leaves]:
            results = function(*state, *fixed, *(x[jnp.clip(rows[t], 0, len(x) - 1)] for x in job.table))
            if length is not None:
                idle = [*state, *map(jnp.zeros_like, results[len(state) :])]
                results = [jnp.where(t < length, new, old) for new, old in zip(results, idle, strict=True)]
            return results[: len(state)], results[len(state) :]

        def advance_and_keep(t: jax.Array, carry: tuple[Leaves, Leaves]) -> tuple[Leaves, Leaves]:
            state, outputs = advance(carry[0], t)
            return state, [
                jax.lax.dynamic_update_index_in_dim(a, y, t, 0)
                for a, y in zip(carry[1], outputs, strict=True)
            ]

        if length is None and job.steps:
            state, outputs = jax.lax.scan(advance, state, jnp.arange(job.steps), unroll=UNROLL)
        else:  # a scan that stops with the longest stream; it needs a step to trace
            outputs = [jnp.zeros((job.steps, *y.shape), y.dtype) for y in step.jaxpr.out_avals[len(state) :]]
            if job.steps:
                state, outputs = jax.lax.fori_loop(0, longest, advance_and_keep, (state, outputs))
        if at is not None:
            places = jnp.where((at >= 0) & (at < job.steps), at, job.steps)
            outputs = [jnp.concatenate([y, jnp.zeros((1, *y.shape[1:]), y.dtype)])[places] for y in outputs]
        return state, outputs

    axes = 0, 0, 0 if job.rows.ndim == 2 else None, 0, 0
    return jax.vmap(member, axes, axis_size=job.members)(job.state, job.fixed, job.rows, job.lengths, job.at)
