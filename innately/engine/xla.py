"""The plain engine: `vmap` over `lax.scan`. It runs anything anywhere, and defines the right answer."""

import functools
import operator

import jax
import jax.numpy as jnp
from jax.extend import core

from innately.engine.job import Job, Leaves, Step

Results = tuple[Leaves, Leaves]
MOST_GATHERED = 1 << 22  # numbers; short streams are faster read from the table before the loop than in it


def run(step: Step, job: Job) -> Results:
    """The last states and the kept outputs."""
    function, carried = core.jaxpr_as_fun(step.jaxpr), len(job.state)
    # With lengths, the scan becomes a loop that ends with the longest stream.
    longest = job.steps if job.lengths is None else job.lengths.max(initial=0)
    unroll = 2 if step.wide else 1  # the fastest, by measurement
    gather_first = job.rows.size * sum(x.size // len(x) for x in job.table) <= MOST_GATHERED

    def member(state: Leaves, fixed: Leaves, rows: jax.Array, length: jax.Array | None) -> Results:
        streams = [jax.vmap(_item, (None, 0))(x, rows) for x in job.table] if gather_first else []

        def advance(t: jax.Array, carry: Results) -> Results:
            inputs = [_item(x, t) for x in streams] or [_item(x, _item(rows, t)) for x in job.table]
            results = function(*carry[0], *fixed, *inputs)
            if length is not None:
                idle = [*carry[0], *map(jnp.zeros_like, results[carried:])]
                results = [jnp.where(t < length, new, old) for new, old in zip(results, idle, strict=True)]
            outputs = zip(carry[1], results[carried:], strict=True)
            return results[:carried], [jax.lax.dynamic_update_index_in_dim(ys, y, t, 0) for ys, y in outputs]

        def advance_several(turn: jax.Array, carry: Results) -> Results:
            return functools.reduce(lambda carry, k: advance(unroll * turn + k, carry), range(unroll), carry)

        # One more row of outputs stays zero, and stands for any step that was not taken.
        start = state, [jnp.zeros((job.steps + 1, *y.shape), y.dtype) for y in step.jaxpr.out_avals[carried:]]
        if not job.steps:
            return start
        if length is None:
            return jax.lax.fori_loop(0, longest, advance, start, unroll=unroll)
        return jax.lax.fori_loop(0, (longest + unroll - 1) // unroll, advance_several, start)

    population = jax.vmap(member, (0, 0, 0 if job.rows.ndim == 2 else None, 0), axis_size=job.members)
    state, outputs = population(job.state, job.fixed, job.rows, job.lengths)
    if job.at is None:
        return state, [y[:, :-1] for y in outputs]
    places = jnp.where((job.at >= 0) & (job.at < job.steps), job.at, job.steps)
    return state, [jax.vmap(operator.getitem)(y, places) for y in outputs]


def _item(x: jax.Array, index: jax.Array) -> jax.Array:
    """`x[index]`, or the nearest item."""
    return jax.lax.dynamic_index_in_dim(x, index, keepdims=False, allow_negative_indices=False)
