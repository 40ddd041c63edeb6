"""Next-segment learners of the sizes that real lexicons need."""

import itertools
from pathlib import Path

import numpy as np

from benchmarks import plain_words, workloads
from benchmarks.timing import copies, heading, rate, row, time_jitted
from innately.datasets.phonology import WordList, read_features, read_words

TARGETS = {32: 8, 64: 5, 128: 2.5}  # for each number of hidden units, times the best plain JAX
RESTARTS = 8, 1000
WORK = 4e8  # updates, times gates, times hidden units squared: a few tenths of a second for us


def random_words() -> WordList:
    """As long as Turkish words are."""
    table, random = read_features("hayes2009-english"), np.random.default_rng(0)
    lengths = np.clip(random.poisson(7.6, 20_000), 1, 22)
    return WordList.from_words(table, [" ".join(random.choice(table.segments, n)) for n in (22, *lengths)])


def next_segment(files: list[Path] | None, tiny: bool) -> None:
    words = read_words(files[1], read_features(files[0])) if files else random_words()
    columns = "learner", "units", "restarts", "default", "best plain JAX", "ratio", "target"
    heading("Updates a second on a lexicon", *columns)
    cases = itertools.product(plain_words.CELLS.items(), TARGETS.items(), RESTARTS)
    for (learner, (_, gates)), (hidden, target), members in itertools.islice(cases, 1 if tiny else None):
        steps = 2 if tiny else max(int(WORK / (members * gates * hidden**2) / 4), 32)
        workload, fewer = workloads.updates(members, steps, learner, hidden, words), max(steps // 8, 2)
        default = members * steps / time_jitted(workload.on("auto"), *workload.arguments).running
        del workload
        plain = plain_words.seconds(learner, hidden, words, members, fewer, 1 if tiny else 4)
        workload = workloads.updates(max(members // copies(), 1), fewer, learner, hidden, words)
        on_xla = time_jitted(workload.on("xla"), *workload.arguments, copies=copies()).running
        best = max(members / min(plain), len(workload.arguments[1]) * copies() / on_xla) * fewer
        row(
            learner, hidden, f"{members:,}", rate(default), rate(best), f"{default / best:.1f}×", f"{target}×"
        )
