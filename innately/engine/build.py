"""Makes the kernel for a step, or finds it among those that were already made and checked."""

import concurrent.futures
import contextlib
import functools
import hashlib
import uuid
from pathlib import Path
from typing import Any

import jax
import llvmlite

from innately.cache import cache_folder
from innately.engine import cpu, gpu
from innately.engine.check import check, launch
from innately.engine.devices import default_device
from innately.engine.forms import choose
from innately.engine.fused import Kernel
from innately.engine.graph import LANES, Unsupported
from innately.engine.job import Job, Step
from innately.engine.loops.program import Loops
from innately.engine.plan import Plan
from innately.engine.program import Program, interleaved, paired
from innately.identity import jaxpr_digest

RECENT = 8  # programs that are remembered
MOST_PAIRED = 700  # larger steps have work enough of their own, and two would overflow the nearest cache


def build(step: Step, job: Job) -> Kernel:
    """A checked kernel for the default device. Raises `Unsupported` if there can be none."""
    device = default_device()

    def make() -> Kernel:
        program = _program(step, (len(job.state), len(job.fixed), len(job.table)), device)
        if (
            isinstance(program, Program)
            and device.platform == "cpu"
            and _gains_by_pairs(program, job.members, device)
        ):
            program = paired(program)
        chosen_steps = job.at is not None and bool(program.leaves["output"])
        return _kernel(Plan(program, job.rows.ndim == 1, chosen_steps), step, device)

    # JAX's tracing belongs to a thread, so a new one can compute even while the caller is being traced.
    with concurrent.futures.ThreadPoolExecutor(1) as outside_any_trace:
        return outside_any_trace.submit(make).result()


_recent: dict[Any, Program | Loops] = {}


def _program(step: Step, counts: tuple[int, int, int], device: Any) -> Program | Loops:
    """A study traces one step in several places, and need not wait for it each time."""
    if device.platform not in ("cpu", "gpu"):
        raise Unsupported(f"it has no code for a {device.platform}")
    if step.jaxpr.effects:
        raise Unsupported("it has side effects, such as printing")
    width = _backend(device).target(device).width
    key = jaxpr_digest(step.jaxpr), str(step.jaxpr.in_avals), step.wide, counts, width
    if (program := _recent.pop(key, None)) is None:
        program = choose(step, counts, on_gpu=width == 1)
        program = interleaved(program, width) if isinstance(program, Program) else program
    _recent[key] = program
    for old in list(_recent)[:-RECENT]:
        _recent.pop(old, None)
    return program


def _backend(device: Any) -> Any:
    return cpu if device.platform == "cpu" else gpu


def _gains_by_pairs(program: Program, members: int, device: Any) -> bool:
    """Whether sums across lanes leave a CPU idle, with registers and members to spare. No bit changes."""
    waits = len(program.each) <= MOST_PAIRED and any(program.nodes[n].op == "permute" for n in program.each)
    return waits and members > cpu.threads() and cpu.target(device).width == LANES


_checked: dict[str, bytes] = {}


def _kernel(plan: Plan, step: Step, device: Any) -> Kernel:
    backend = _backend(device)
    target = backend.target(device)
    identity = plan, target, device.device_kind, device.client.platform_version, _versions()
    name = "innately_" + hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
    known = _checked.get(name) or _read(name)
    code = known or backend.generate(plan, target)
    kernel = Kernel(plan, backend.launcher(name, code, plan), backend.threads())
    if not known:
        check(kernel, step, device)
        _write(name, code)
    elif name not in _checked and target.triple.startswith("nvptx"):
        launch(kernel, step, device)  # a driver refuses code only when it runs, too late to take `xla`
    _checked[name] = code
    return kernel


@functools.cache
def _versions() -> tuple[str, ...]:
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(source).hexdigest(), jax.__version__, llvmlite.__version__


def _seal(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


def _read(name: str) -> bytes | None:
    """A cached kernel, unless it is absent, damaged or another kernel."""
    with contextlib.suppress(OSError):
        stored = (cache_folder("kernels") / name).read_bytes()
        if _seal(name, stored[32:]) == stored[:32]:
            return stored[32:]
    return None


def _write(name: str, code: bytes) -> None:
    with contextlib.suppress(OSError):  # without a cache, the next process merely builds it again
        (folder := cache_folder("kernels")).mkdir(parents=True, exist_ok=True)
        (partial := folder / uuid.uuid4().hex).write_bytes(_seal(name, code) + code)
        partial.replace(folder / name)
