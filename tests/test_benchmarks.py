"""`python -m benchmarks --tiny` runs only a few features, so here each one's command is at least read."""

from types import SimpleNamespace

import pytest

from benchmarks.jobs import SIZES, jobs
from innately.launch.arguments import parser
from innately.launch.configure import configure, parse_assignments
from innately.launch.kinds import KINDS

NAMES_ALONE = SimpleNamespace(
    **dict.fromkeys(("speech", "little_speech", "other_speech"), "speech"),
    **dict.fromkeys(("evolved", "trained", "codes"), lambda _: "folder"),
    **dict.fromkeys(("lexicon", "devoicing"), lambda _: {"words": "words.csv"}),
)


@pytest.mark.parametrize("size", SIZES)
def test_each_feature_has_the_same_settings_as_a_command_and_as_a_call(size):
    for name, make in jobs(NAMES_ALONE, size).items():
        job = make()
        given = parser(job.words[0]).parse_args(job.words + ["--out=out"] * job.writes)
        if job.is_study:
            kind, keywords = KINDS[given.command], job.call.keywords | {"progress": None}
            typed = configure(kind, given.config, parse_assignments(given.set))
            assert typed == configure(kind, *job.call.args, keywords), name
