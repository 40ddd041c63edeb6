"""Whole features, through the command line and through the API."""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import jax

import innately
from benchmarks.inputs import Inputs
from benchmarks.jobs import SIZES, Job, jobs
from benchmarks.timing import heading, row, time_process
from innately.engine import build

WAYS = {
    "command": "with no compiled code in the cache",
    "again": "the command, with the cache that it left",
    "first-step": "the same, until a study's first step is done",
    "saving": "the same, with a checkpoint every second, which is 60 times the default",
    "xla": "the command with `--engine xla`, and no cache",
    "api": "a first call in this process, which writes no run folder",
    "api-again": "a second call",
    "api-xla": "a first call with `engine='xla'`",
}
OF_STUDIES = "first-step", "saving", "xla", "api-xla"
RIVALS = {"xla": "command", "api-xla": "api"}
TINY = {"rnn": ["command"], "evolve": ["api"], "encode": ["api"]}
FIRST_STEP = """
import os
from innately.launch import cli, progress
progress.Pace.report = lambda *_: os._exit(0)
cli.main()
raise SystemExit("no step was taken")
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, names = parser.add_argument_group("features").add_argument, list(jobs(Inputs(Path()), SIZES[0]))
    add("--rows", nargs="+", choices=names, default=names, metavar="ROW", help=f"of: {' '.join(names)}")
    add(
        "--sizes",
        nargs="+",
        choices=SIZES,
        default=SIZES[:2],
        help="huge is for a GPU (default: small large)",
    )
    ways = "; ".join(f"{way}: {meaning}" for way, meaning in WAYS.items())
    add("--ways", nargs="+", choices=WAYS, default=["command", "xla", "api"], metavar="WAY", help=ways)
    add(
        "--patience",
        type=float,
        default=120,
        metavar="SECONDS",
        help="for one command or study (%(default)s)",
    )
    add("--minutes", type=float, default=float("inf"), help="begin no row after so long")


def features(options: argparse.Namespace, scratch: Path) -> None:
    inputs, end = Inputs(scratch, options.corpus, options.lexicon), time.monotonic() + 60 * options.minutes
    ways = [way for way in WAYS if way in options.ways]
    os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)
    jax.config.update("jax_enable_compilation_cache", False)
    for size in SIZES[:1] if options.tiny else options.sizes:
        heading(f"Features, {size}, in seconds", "feature", *ways, "peak memory")
        for name in TINY if options.tiny else options.rows:
            if time.monotonic() > end:
                return
            chosen = TINY[name] if options.tiny else ways
            cells, memory = _measure(jobs(inputs, size)[name](), chosen, scratch / "out", options.patience)
            row(name, *(cells.get(way, "") for way in ways), f"{memory:,.0f} MB" if memory else "")


def _measure(job: Job, ways: list[str], out: Path, patience: float) -> tuple[dict[str, str], float]:
    """What to show for each way that the job has, and the peak megabytes of its first command."""
    seconds: dict[str, float] = {}
    cells, memory = {}, 0.0
    for way in (way for way in ways if job.is_study or way not in OF_STUDIES):
        try:
            if way.startswith("api"):
                seconds[way] = _call(job, way, patience)
            else:
                seconds[way], peak = _command(job, way, out, patience)
                memory = memory or peak
            cells[way] = f"{seconds[way]:.{1 if seconds[way] > 1 else 2}f}"
            cells[way] += (
                f" ({seconds[way] / seconds[RIVALS[way]]:.1f}×)" if RIVALS.get(way) in seconds else ""
            )
        except (subprocess.TimeoutExpired, innately.Stopped):
            cells[way] = f"over {patience:g}"
    return cells, memory


def _command(job: Job, way: str, out: Path, patience: float) -> tuple[float, float]:
    shutil.rmtree(out, ignore_errors=True)
    if way in ("command", "xla"):
        _forget_compiled_code()
    program = ["-c", FIRST_STEP] if way == "first-step" else ["-m", "innately"]
    more = [f"--out={out}"] * job.writes + {"xla": ["--engine=xla"], "saving": ["--save-every=1"]}.get(
        way, []
    )
    return time_process([sys.executable, *program, *job.words, *more], patience)


def _call(job: Job, way: str, patience: float) -> float:
    if way != "api-again":
        _forget_compiled_code()
        jax.clear_caches()
        build._checked.clear()
    keywords = (
        {"time_limit": patience, "engine": "xla" if way == "api-xla" else "auto"} if job.is_study else {}
    )
    start = time.perf_counter()
    job.call(**keywords)
    return time.perf_counter() - start


def _forget_compiled_code() -> None:
    for name in ("kernels", "xla"):
        shutil.rmtree(Path(os.environ["INNATELY_CACHE"], name), ignore_errors=True)
