"""Keeps the processes of one run in step. With one process, each function here does the obvious thing."""

import pickle
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np

from innately.errors import InputError

Value = TypeVar("Value")


def join(coordinator: str, count: int, number: int, bind: str | None) -> None:
    """Connect to the other processes. Process 0 listens only at `bind`, or else at `coordinator`."""
    jax.distributed.initialize(
        coordinator,
        num_processes=count,
        process_id=number,
        coordinator_bind_address=bind or coordinator,
        cluster_detection_method="deactivate",
    )


def is_first() -> bool:
    """Whether this is the process that reads and writes the run folder, and prints."""
    return jax.process_index() == 0


def on_first(function: Callable[..., Value], *arguments: Any, **keywords: Any) -> Value:
    """Call `function` in the first process. Every process gets its value, or its `InputError`."""
    if jax.process_count() == 1:
        return function(*arguments, **keywords)
    outcome: Any = None
    if is_first():
        try:
            outcome = function(*arguments, **keywords)
        except InputError as error:
            outcome = error
    outcome = _broadcast(outcome)
    if isinstance(outcome, InputError):
        raise outcome
    return outcome


def on_all(function: Callable[..., Value], *arguments: Any) -> Value:
    """Call `function` in every process. If one refuses, they all do, so that none waits for it for ever."""
    try:
        value = function(*arguments)
    except InputError:
        greatest(jax.process_index() + 1)
        raise
    if refused := greatest(0):
        raise InputError(f"process {refused - 1} could not start; its own output says why")
    return value


def greatest(number: int) -> int:
    """The greatest of the numbers that the processes give."""
    if jax.process_count() == 1:
        return number
    from jax.experimental import multihost_utils

    return int(np.max(multihost_utils.process_allgather(np.int32(number))))


def _broadcast(value: Any) -> Any:
    """The first process's value, as bytes, since JAX would round 64-bit arrays and lose the sign of zero."""
    from jax.experimental import multihost_utils

    content = pickle.dumps(value) if is_first() and value is not None else b""
    size = np.array([len(content)], np.int64).view(np.uint8)
    length = int(np.asarray(multihost_utils.broadcast_one_to_all(size), np.uint8).view(np.int64)[0])
    if not length:
        return None
    padded = np.frombuffer(content.ljust(length, b"\0"), np.uint8)
    return pickle.loads(np.asarray(multihost_utils.broadcast_one_to_all(padded), np.uint8).tobytes())
