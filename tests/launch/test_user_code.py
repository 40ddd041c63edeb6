"""`--code FILE`."""

import sys

import pytest

import innately
from innately.evo import models
from innately.launch.arguments import parser
from innately.launch.user_code import registered, user_code
from innately.rnn import catalogue
from innately.search import registry

SMALL = ["population=4", "train_seconds=2", "test_seconds=2", "lives=1", "finalists=1", "final_trials=2"]
OWN = """
import innately
from neighbour import RATE

class Quiet(innately.Listener):
    def output(self, unit):
        return 0.5 * unit.a

innately.register_model("quiet", Quiet)

def rule(k, post, pre, w):
    return RATE * k[0] * post * (pre - post * w)

if __name__ == "__main__":
    raise AssertionError
"""


@pytest.fixture(autouse=True)
def forget(monkeypatch):
    """Each command begins as a new process would, with nothing registered."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    owners = [(models, models.MODELS), (catalogue, catalogue.LEARNERS), (registry, registry.SEARCHES)]
    before = [dict(table) for _, table in owners]

    def run():
        for module, table in owners:
            for name in set(table) - set(getattr(module, "BUILT_IN", ())):
                del table[name]

    run()
    yield run
    run()
    for (_, table), entries in zip(owners, before, strict=True):
        table.update(entries)


def test_a_model_and_a_rule_run_and_their_folder_asks_for_them(cli, tmp_path, forget):
    (tmp_path / "own.py").write_text(OWN)
    (tmp_path / "neighbour.py").write_text("RATE = 2")
    run, code = tmp_path / "run", ["--code", tmp_path / "own.py"]
    settings = [word for each in [*SMALL, "model=quiet", "engine=xla"] for word in ("--set", each)]
    status, said = cli("evolve", "--out", run, "--generations", 1, *settings, *code)
    assert status == 0 and "The rule is the function" in said
    assert innately.load(run).own_rule and innately.load(run).config.model == "quiet"

    (run / "own.py").write_text(OWN)
    forget()
    for command in (["resume", run, "--generations", 2], ["probe", run]):
        status, said = cli(*command)
        assert status == 1 and "add --code FILE" in said
    assert "quiet" not in models.MODELS

    (tmp_path / "own.py").write_text(OWN.replace("RATE *", "3 *"))
    assert "`rule` has changed" in cli("resume", run, "--generations", 2, *code)[1]
    (tmp_path / "own.py").write_text(OWN)
    assert cli("resume", run, "--generations", 2, *code)[0] == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\ndef rule(:\n", "own.py, line 2: def rule(:\nSyntaxError"),
        ("import nowhere_to_be_found", "line 1: import nowhere_to_be_found\nModuleNotFoundError: No module"),
        ("import sys\nsys.exit(0)", "line 2: sys.exit(0)\nSystemExit"),
        ("import innately\ninnately.register_model('x', 3)", "a model must be a subclass"),
        ("def rule(k, post, pre, w):\n    return k[0] * psot", "line 2: return k[0] * psot\nNameError"),
        ("def oja(k, post, pre, w):\n    return w", "has no function called rule"),
        (None, "there is none at"),
    ],
)
def test_a_fault_in_the_file_is_named(cli, tmp_path, text, message):
    if text:
        (tmp_path / "own.py").write_text(text)
    status, said = cli("evolve", "--out", tmp_path / "run", "--code", tmp_path / "own.py")
    assert status == 1 and message in said and "Traceback" not in said
    assert not (tmp_path / "run/run.json").exists()


def test_an_unknown_learner_is_told_of_the_option(cli, tmp_path):
    assert "add --code FILE" in cli("rnn", "--out", tmp_path / "run", "--set", "learner=mine")[1]


@pytest.mark.parametrize(
    "line",
    ["status a", "report a", "resume a", "probe a", "abx a b", "corpus info a", "doctor", "rnn --out a"],
)
def test_every_command_takes_it(line):
    words = [*line.split(), "--code", "a.py", "--code", "b.py"]
    assert parser(words[0]).parse_args(words).code == ["a.py", "b.py"]


def test_a_model_may_take_the_name_of_a_built_in_one(tmp_path):
    (tmp_path / "own.py").write_text("import innately\ninnately.register_model('bcm', innately.Listener)")
    with user_code([str(tmp_path / "own.py")]):
        assert registered() == ["the model 'bcm'"]
