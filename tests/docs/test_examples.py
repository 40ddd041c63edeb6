"""Each page's examples run, in order, in a folder of their own.

Compiling every study would take minutes. So one whose folder the page never uses again is only set up, and
the commands of the `SLOW` pages are only parsed. `INNATELY_TEST_ALL_DOCS=1` runs them all.
"""

import os
import re
from pathlib import Path

import pytest

from innately.launch import outputs
from innately.launch import run as runner
from innately.launch.arguments import parser
from innately.launch.cli import main
from innately.launch.configure import configure, parse_assignments
from innately.launch.kinds import KINDS
from tests.docs.pages import PAGES, blocks, commands, prose, text
from tests.docs.small import Ready, set_up

EVERYTHING = bool(os.environ.get("INNATELY_TEST_ALL_DOCS"))
MEASURED = [page for page in PAGES if page.stem.startswith(("findings", "speed"))]
"""Their commands need other people's data, or repeat those of other pages at full size."""
NOT_RUN = ("corpus download", "doctor")
"""One needs the network, and the other starts processes. Both have tests of their own."""
SLOW = ("probe", "strong")
SMALL_OPTIONS = {
    "probe": ["--lives", "4"],
    "abx": ["--trials", "1000"],
    "rear": ["--ages", "1", "2", "--lives", "4", "--trials", "16"],
}


def parse(words):
    arguments = parser(words[0]).parse_args(words)
    if words[0] in KINDS:
        configure(KINDS[words[0]], arguments.config, parse_assignments(arguments.set))


def is_last_use(words, page):
    folder = re.escape(words[words.index("--out") + 1])
    return len(re.findall(rf"{folder}(?![\w-])", text(page))) == 1


def perform(words, page):
    if " ".join(words).startswith(NOT_RUN) or (page.stem in SLOW and not EVERYTHING):
        parse(words)
    elif words[0] in KINDS and is_last_use(words, page) and not EVERYTHING:
        with pytest.MonkeyPatch.context() as patch, pytest.raises(Ready):
            patch.setattr(runner, "run", set_up)
            main(words)
    else:
        assert main(words + SMALL_OPTIONS.get(words[0], [])) == 0, words


@pytest.mark.parametrize("page", [p for p in PAGES if p not in MEASURED], ids=lambda page: page.stem)
def test_a_page_runs_and_writes_the_files_that_it_names(page, desk, monkeypatch):
    promised = re.findall(r"`(runs/\S+\.\w+)`", prose(page))
    if not (promised or EVERYTHING):  # drawing takes longer than the studies do
        monkeypatch.setattr(outputs, "write_page", lambda *arguments, **options: None)
    names = {}
    for block in blocks(page):
        if block.file:
            Path(block.file).write_text(block.code, encoding="utf-8")
        elif block.language == "python":
            exec(compile(block.code, page.name, "exec"), names)
        elif block.language == "sh":
            for words in commands(block.code):
                perform(words, page)
    assert [path for path in promised if not Path(path).is_file()] == []


@pytest.mark.parametrize("page", MEASURED, ids=lambda page: page.stem)
def test_the_commands_behind_measurements_are_valid(page):
    found = [words for block in blocks(page) if block.language == "sh" for words in commands(block.code)]
    assert found or page.stem == "speed"
    for words in found:
        parse(words)
