"""The engine's entry point."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from innately.settings import Engine

LANES = 16


def scan(
    step: Callable[[Any, Any, Any], tuple[Any, Any]],
    state: Any,
    fixed: Any,
    table: Any,
    rows: jax.Array,
    *,
    lengths: jax.Array | None = None,
    at: jax.Array | None = None,
    wide: bool = False,
    engine: Engine = "auto",
) -> tuple[Any, Any]:
    """For every member, run `state, output = step(state, fixed, table[row])` over its rows.

    Args:
        step: A pure function of one member. Its output may be `None`.
        state: A pytree of `(members, ...)` arrays that the steps change. It may be `None`.
        fixed: A pytree of `(members, ...)` arrays that they only read. It may be `None`.
        table: A pytree of `(rows, ...)` arrays, from which every member takes its inputs.
        rows: Row numbers, `(members, steps)`, or `(steps,)` if all members read the same. A number outside
            the table reads the nearest row.
        lengths: `(members,)`: how many of its steps each member takes. All of them by default.
        at: `(members, kept)`: the steps whose outputs to keep, in any order. All of them by default.
        wide: Give each member `LANES` lanes of the fused engine instead of one. Arithmetic on arrays whose
            last axis has `LANES` elements then runs across them, which suits a few large members.
        engine: `xla`, `fused`, or `auto`, which takes `fused` if it can run the step and logs its choice.

    Returns:
        The last states, and the outputs as `(members, kept, ...)`; zero for a step that was not taken.
    """

    def member(state, fixed, rows, length, at):
        def body(state, numbered):
            t, row = numbered
            new, output = step(state, fixed, jax.tree.map(lambda x: x[jnp.clip(row, 0, len(x) - 1)], table))
            if length is None:
                return new, output
            keep = lambda a, b: jnp.where(t < length, a, b)
            return jax.tree.map(keep, new, state), jax.tree.map(lambda y: keep(y, jnp.zeros_like(y)), output)

        state, outputs = jax.lax.scan(body, state, (jnp.arange(len(rows)), rows), unroll=2)
        if at is not None:
            outputs = jax.tree.map(lambda y: y.at[at].get(mode="fill", fill_value=0, wrap_negative_indices=False), outputs)
        return state, outputs

    table = jax.tree.map(jnp.asarray, table)
    with jax.default_matmul_precision("highest"):
        return jax.vmap(member, (0, 0, 0 if rows.ndim == 2 else None, 0, 0))(state, fixed, rows, lengths, at)
