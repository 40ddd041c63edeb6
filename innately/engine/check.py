"""Tries a new kernel against the `xla` engine before anything relies on it."""

import functools
from typing import Any

import jax
import numpy as np

from innately.engine import fused, xla
from innately.engine.graph import Unsupported
from innately.engine.job import Job, Step

MEMBERS, STEPS, TABLE_ROWS = 19, 3, 7  # more than one block of members, and not a whole number of them
TOLERANCE = 1e-3


def small_job(step: Step, kernel: fused.Kernel) -> Job:
    """Random arrays. Every other member's are positive, so that no logarithm spoils them all."""
    random, avals, plan = np.random.default_rng(0), iter(step.jaxpr.in_avals), kernel.plan

    def draw(role: str, count: int) -> list[Any]:
        arrays = []
        for _, aval in zip(plan.program.leaves[role], avals, strict=False):
            x = random.uniform(0.05, 0.5, (count, *aval.shape))
            x[::2] *= random.choice([-1, 1], x[::2].shape)
            arrays.append((x if aval.dtype == np.float32 else (6 * abs(x)).astype(int)).astype(aval.dtype))
        return arrays

    def whole(limit: int, *shape: int) -> Any:
        return random.integers(limit, size=shape, dtype=np.int32)

    return Job(
        *(draw("state", MEMBERS), draw("fixed", MEMBERS), draw("input", TABLE_ROWS)),
        rows=whole(TABLE_ROWS, *[MEMBERS] * (not plan.shared_rows), STEPS),
        lengths=whole(STEPS + 1, MEMBERS),
        at=whole(STEPS, MEMBERS, 2) if plan.chosen_steps else None,
    )


def check(kernel: fused.Kernel, step: Step, device: Any) -> None:
    """Raise `Unsupported` unless both engines give the same results, to within rounding."""
    job = jax.device_put(small_job(step, kernel), device)
    quickly = {"xla_backend_optimization_level": 0} if device.platform == "cpu" else {}
    expected = jax.jit(functools.partial(xla.run, step), compiler_options=quickly)(job)
    try:
        found = jax.device_get(
            jax.jit(functools.partial(fused.run, kernel, step), compiler_options=quickly)(job)
        )
    except RuntimeError as error:
        raise Unsupported(f"its kernel did not launch: {str(error).strip().splitlines()[-1]}") from error
    for a, b in zip(jax.tree.leaves(found), jax.tree.leaves(jax.device_get(expected)), strict=True):
        if not _close(a, b):
            raise Unsupported("its kernel disagreed with xla on a small case")


def _close(found: np.ndarray, expected: np.ndarray) -> bool:
    if expected.dtype != np.float32:
        return np.array_equal(found, expected)
    sizes = abs(expected[np.isfinite(expected)])
    typical = max(np.median(sizes) if sizes.size else 0, 1e-2)  # terms that cancel leave their rounding
    return np.allclose(found, expected, rtol=TOLERANCE, atol=TOLERANCE * typical, equal_nan=True)
