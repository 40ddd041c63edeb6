"""Run folders as earlier releases wrote them, in each format.

Each of `RUNS` is there finished, and as `NAME-stopped`: the same run, stopped part of the way. `evolve` was
probed. `lexicon` read `words.txt` and `test.csv`, and `module` and `rule` were given what is in `code.py`.
"""

import functools
import io
import lzma
import tarfile
from pathlib import Path

RUNS = {
    1: ("rnn", "lexicon", "module", "evolve", "strong", "rule"),
    2: ("rnn", "experiment", "chains", "evolve", "strong", "evolve-learner"),
}


@functools.cache
def _archive(version):
    return lzma.decompress(Path(__file__).with_name(f"format{version}.tar.xz").read_bytes())


def unpack(place, version=1):
    """Put the folders of a format in `place / "runs"`, and return that."""
    with tarfile.open(fileobj=io.BytesIO(_archive(version))) as archive:
        archive.extractall(place, filter="data")
    return place / "runs"
