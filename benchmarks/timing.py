"""Clocks, and tables of what they show."""

import functools
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax

from innately.engine import cpu

LAPS, PATIENCE = 7, 1.0  # laps stop at whichever comes first, the second being seconds

clock = time.perf_counter  # `--cpu-time` changes it

# A child's peak memory starts at its parent's, so commands are started by a small process.
WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
try:
    subprocess.run(sys.argv[2:], stdout=sys.stderr, check=True, timeout=float(sys.argv[1]))
except subprocess.TimeoutExpired:
    sys.exit()
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Timing(NamedTuple):
    compiling: float
    running: float


def fastest(function: Callable[[], Any]) -> float:
    """The seconds of the best of several calls. Other work on the machine only ever adds time."""
    laps: list[float] = []
    while len(laps) < 2 or (len(laps) < LAPS and sum(laps) < PATIENCE):
        start = clock()
        jax.block_until_ready(function())
        laps.append(clock() - start)
    return min(laps)


def copies() -> int:
    """How many copies of a plain program it takes to be sure that the device is full."""
    return cpu.threads() if jax.default_backend() == "cpu" else 1


def time_jitted(function: Callable[..., Any], *arguments: Any, copies: int = 1) -> Timing:
    """Several `copies` run at once, each from a thread of its own."""
    arguments, start = jax.device_put(arguments), time.perf_counter()
    compiled = jax.jit(function).lower(*arguments).compile()
    compiling = time.perf_counter() - start
    if copies == 1:
        return Timing(compiling, fastest(lambda: compiled(*arguments)))
    with ThreadPoolExecutor(copies) as pool:
        run = functools.partial(
            pool.map, lambda _: jax.block_until_ready(compiled(*arguments)), range(copies)
        )
        return Timing(compiling, fastest(lambda: list(run())))


def time_process(command: Sequence[str], patience: float) -> tuple[float, float]:
    """A command's seconds, and its peak memory in megabytes. After `patience` seconds it is killed."""
    watched = [sys.executable, "-c", WATCHER, str(patience), *command]
    done = subprocess.run(watched, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
    if not done.stdout:
        raise subprocess.TimeoutExpired(command, patience)
    seconds, kilobytes = map(float, done.stdout.split())
    return seconds, kilobytes / 1e3


def heading(title: str, *columns: str) -> None:
    """Begin a Markdown table."""
    print(f"\n## {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def rate(per_second: float) -> str:
    return f"{per_second:.1e}".replace("e+0", "e").replace("e+", "e")
