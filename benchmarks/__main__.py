"""Prints every benchmark as Markdown tables."""

import argparse
import os
import tempfile
import time
from pathlib import Path

from benchmarks import features, kernels, lexicons, timing
from innately.engine import cpu
from innately.launch.machine import describe_machine

PARTS = "papers", "lexicons", "models", "features"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    parser.add_argument("--corpus", type=Path, help="labelled speech (default: the synthesiser's)")
    parser.add_argument(
        "--lexicon",
        nargs=2,
        type=Path,
        metavar=("FEATURES", "WORDS"),
        help="a word list (default: random words)",
    )
    parser.add_argument(
        "--cpu-time", action="store_true", help="time inner loops by the processor, on a busy machine"
    )
    parser.add_argument("--brief", action="store_true", help="the papers' loops at one size each")
    parser.add_argument("--tiny", action="store_true", help="only see that the benchmarks still work")
    features.add_arguments(parser)
    options = parser.parse_args()
    os.environ.setdefault(
        "XLA_PYTHON_CLIENT_PREALLOCATE", "false"
    )  # commands share the GPU with this process
    print(", ".join(f"{name} {value}" for name, value in describe_machine().items()))
    if options.cpu_time:
        timing.clock = lambda: time.process_time() / cpu.threads()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["INNATELY_CACHE"] = str(scratch / "cache")
        if "papers" in options.only:
            kernels.papers(options.tiny, options.brief)
        if "lexicons" in options.only:
            lexicons.next_segment(options.lexicon, options.tiny)
        if "models" in options.only:
            kernels.other_models(options.tiny)
        if "features" in options.only:
            features.features(options, scratch)


if __name__ == "__main__":
    main()
