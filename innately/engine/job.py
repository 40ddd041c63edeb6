"""A scan with its pytrees flattened and its step traced: what both engines take."""

from typing import Any, NamedTuple

import jax

Leaves = list[jax.Array]


class Step(NamedTuple):
    """`jaxpr` maps one member's state, fixed and input leaves to its new state and output leaves."""

    name: str
    jaxpr: Any
    wide: bool


class Job(NamedTuple):
    """The arrays of `innately.engine.scan`."""

    state: Leaves
    fixed: Leaves
    table: Leaves
    rows: jax.Array
    lengths: jax.Array | None
    at: jax.Array | None

    @property
    def members(self) -> int:
        return len([*self.state, *self.fixed, self.rows][0])

    @property
    def steps(self) -> int:
        return self.rows.shape[-1]
