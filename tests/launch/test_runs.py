"""Beginning, stopping, resuming and refusing, with the toy study."""

import json
import logging
import re
import shutil
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas as pd
import pytest

import innately
from innately.checkpoints.folder import RunFolder
from innately.launch import progress, slices
from innately.launch.kinds import KINDS
from innately.launch.status import describe
from innately.settings import EngineChoice

pytestmark = pytest.mark.usefixtures("toy")


def history(folder):
    return (folder / "history.csv").read_bytes()


def test_the_history_is_that_of_a_plain_loop(cli, tmp_path):
    assert cli("evolve", "--out", tmp_path, "--seed", 3, "--set", "walk.step_size=0.5")[0] == 0
    place, expected = np.full(3, 3.5), []
    for generation in range(40):
        place = np.sin(7 * place + generation) * 0.5
        expected.append(place.sum())
    assert np.loadtxt(tmp_path / "history.csv", delimiter=",", skiprows=1)[:, 1].tolist() == expected


def test_the_layout_of_format_3(cli, tmp_path):
    cli("evolve", "--out", tmp_path, "--save-every", 0)
    names = {path.name for path in tmp_path.iterdir()} - {".lock"}
    assert names == {
        *("run.json", "config.toml", "status.json", "log.txt", "records.bin", "checkpoints"),
        *("result.zip", "history.csv", "report.html"),
    }
    assert sorted(path.name for path in (tmp_path / "checkpoints").iterdir()) == ["000003", "000004"]
    manifest = json.loads((tmp_path / "run.json").read_text())
    assert list(manifest) == ["format", "study", "settings", "inputs", "finished", "machines", "engine"]
    assert (manifest["format"], manifest["study"], manifest["finished"]) == (3, "evolve", True)
    assert manifest["machines"][0]["innately"] == innately.__version__
    settings = {"seed": 0, "engine": "auto", "generations": 40, "pause": 0.0}
    settings["walk"] = {"step_size": 1.0, "gait": "plain"}
    assert manifest["settings"] == tomllib.loads((tmp_path / "config.toml").read_text()) == settings
    records = np.fromfile(tmp_path / "records.bin", [("generation", "<i8"), ("best", "<f8")])
    assert records["generation"].tolist() == list(range(40))


def test_a_run_stopped_after_every_slice_ends_as_an_undisturbed_one(cli, toy, tmp_path):
    cli("evolve", "--out", tmp_path / "whole")
    for done in (10, 20, 30):
        code, said = cli("evolve", "--out", tmp_path / "parts", "--time-limit", 0)
        assert code == 0
        assert f"Stopped by the time limit at {done} of 40 generations" in said
        assert not (tmp_path / "parts" / "history.csv").exists()
    assert cli("resume", tmp_path / "parts")[0] == 0
    assert history(tmp_path / "parts") == history(tmp_path / "whole")
    assert toy.slices == 8


def test_a_finished_run_says_so_and_is_left_alone(cli, toy, tmp_path, contents):
    cli("evolve", "--out", tmp_path)
    before = contents(tmp_path)
    for command in (["evolve", "--out"], ["resume"]):
        code, said = cli(*command, tmp_path)
        assert (code, "already finished" in said, "It wandered." in said) == (0, True, True)
    assert (contents(tmp_path), toy.slices) == (before, 4)


def test_resume_extends_a_finished_run(cli, toy, tmp_path):
    cli("evolve", "--out", tmp_path / "long", "--generations", 65)
    cli("evolve", "--out", tmp_path / "extended", "--generations", 25)
    (tmp_path / "extended" / "probe").mkdir()
    toy.slices = 0
    assert cli("resume", tmp_path / "extended", "--generations", 65)[0] == 0
    assert (history(tmp_path / "extended"), toy.slices) == (history(tmp_path / "long"), 4)
    assert innately.load(tmp_path / "extended").config.generations == 65
    assert [path.name for path in (tmp_path / "extended").glob("*probe*")] == ["earlier-probe-1"]


def test_resume_can_end_a_run_early_but_not_undo_it(cli, tmp_path):
    cli("evolve", "--out", tmp_path, "--time-limit", 0)
    code, said = cli("resume", tmp_path, "--generations", 5)
    assert (code, "already has 10 generations" in said) == (1, True)
    assert cli("resume", tmp_path, "--generations", 10)[0] == 0
    assert len(pd.read_csv(tmp_path / "history.csv")) == 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (["--seed", 1], "seed was 0, and is now 1"),
        (["--set", "walk.step_size=2"], "walk.step_size was 1.0, and is now 2.0"),
        (["--generations", 50], "innately resume DIR --generations 50"),
    ],
)
def test_changed_settings_are_named_and_nothing_is_touched(cli, tmp_path, contents, change, message):
    cli("evolve", "--out", tmp_path, "--time-limit", 0)
    before = contents(tmp_path)
    code, said = cli("evolve", "--out", tmp_path, *change)
    assert (code, message in said, contents(tmp_path)) == (1, True, before)


def test_an_edited_config_is_refused(cli, tmp_path):
    cli("evolve", "--out", tmp_path, "--time-limit", 0)
    config = tmp_path / "config.toml"
    config.write_text(config.read_text().replace("seed = 0", "seed = 9"))
    code, said = cli("resume", tmp_path)
    assert (code, "seed was 0, and is now 9" in said) == (1, True)


def test_inputs_are_compared_by_content_and_not_by_path(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("one")
    (tmp_path / "b.txt").write_text("two")
    cli("evolve", "--out", "run", "--corpus", "a.txt", "--time-limit", 0)
    code, said = cli("evolve", "--out", "run", "--corpus", "b.txt")
    assert (code, "has changed" in said) == (1, True)
    (tmp_path / "a.txt").rename("moved.txt")
    assert "if it has moved" in cli("resume", "run")[1]
    assert cli("resume", "run", "--corpus", "moved.txt", "--time-limit", 0)[0] == 0
    monkeypatch.chdir(tmp_path / "run")
    assert cli("resume", ".")[0] == 0


def test_a_moved_run_opens_without_its_inputs(cli, toy, tmp_path):
    (tmp_path / "a.txt").write_text("one")
    cli("evolve", "--out", tmp_path / "run", "--corpus", tmp_path / "a.txt")
    expected, moved = history(tmp_path / "run"), shutil.move(tmp_path / "run", tmp_path / "moved")
    for path in (tmp_path / "a.txt", moved / "history.csv", moved / "report.html"):
        path.unlink()
    assert [cli(command, moved)[0] for command in ("report", "status", "resume")] == [0, 0, 0]
    assert (history(moved), len(innately.load(moved).history), toy.slices) == (expected, 40, 4)


def test_a_folder_with_other_files_or_another_study_is_refused(cli, tmp_path, contents):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "history.csv").write_text("precious")
    cli("evolve", "--out", tmp_path / "toy")
    before = contents(tmp_path)
    assert "already holds files, such as history.csv" in cli("evolve", "--out", tmp_path / "mine")[1]
    assert "Not a directory" in cli("evolve", "--out", tmp_path / "mine" / "history.csv")[1]
    assert "holds a run of `innately evolve`" in cli("rnn", "--out", tmp_path / "toy")[1]
    assert contents(tmp_path) == before


def test_a_run_refused_at_its_first_step_is_not_in_the_way(cli, tmp_path):
    assert cli("evolve", "--out", tmp_path, "--engine", "fused")[0] == 1
    assert cli("evolve", "--out", tmp_path, "--engine", "xla")[0] == 0


@pytest.mark.parametrize("command", ["status", "resume", "report"])
def test_a_folder_without_a_run_is_named(cli, tmp_path, command):
    code, said = cli(command, tmp_path / "nowhere")
    assert (code, "it does not exist" in said, list(tmp_path.iterdir())) == (1, True, [])


def test_status_while_running_and_after(cli, tmp_path):
    seen = []

    def look(record):
        if record["generation"] == 39:
            seen.append(innately.status(tmp_path))

    cli("evolve", "--out", tmp_path, "--time-limit", 0)
    said = cli("status", tmp_path)[1]
    assert all(part in said for part in ("stopped", "10 of 40 generations", "Last saved", "generation 9"))
    innately.resume(tmp_path, callback=look, progress=False)
    assert (seen[0]["state"], seen[0]["done"], seen[0]["saved"], seen[0]["rate"] > 0) == (
        "running",
        40,
        10,
        True,
    )
    assert json.loads(cli("status", tmp_path, "--json")[1])["state"] == "finished"


def test_the_callback_gets_every_record_and_its_error_loses_nothing(tmp_path, toy):
    seen = []

    def fail_once(record):
        seen.append(record)
        if len(seen) == 20:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        innately.evolve(out=tmp_path, callback=fail_once)
    result = innately.evolve(out=tmp_path, callback=fail_once)
    assert (seen, toy.slices) == (result.tables()["history"].to_dict("records"), 4)


def test_without_a_folder_nothing_is_written_or_said(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    result = innately.evolve({"walk": {"step_size": 2}}, generations=15, progress=False)
    assert (len(result.history), result.config.walk.step_size) == (15, 2)
    assert (list(tmp_path.iterdir()), *capsys.readouterr()) == ([], "", "")


def test_a_resume_needs_the_same_python_function(cli, tmp_path):
    def scaled(factor):
        return lambda x: np.cos(factor * x)

    with pytest.raises(innately.Stopped):
        innately.evolve(out=tmp_path, rule=scaled(2), time_limit=0)
    assert "innately.resume(folder, rule=...)" in cli("resume", tmp_path)[1]
    for other in (scaled(3), lambda x: np.sin(2 * x)):
        with pytest.raises(innately.InputError, match="`rule` has changed"):
            innately.resume(tmp_path, rule=other)
    resumed = innately.resume(tmp_path, rule=scaled(2))
    assert np.array_equal(resumed.history, innately.evolve(rule=scaled(2)).history)


def test_the_engines_choice_is_kept_once(cli, toy, tmp_path, monkeypatch):
    monkeypatch.setattr(toy, "engines", lambda self: [EngineChoice("walk", "xla", "<it sorts>")])
    assert cli("evolve", "--out", tmp_path, "--quiet")[1].count("it sorts") == 1
    assert RunFolder(tmp_path).read_manifest().engine == ["walk runs on xla, because <it sorts>"]
    assert "&lt;it sorts&gt;" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "log.txt").read_text().count("it sorts") == 1


def test_resume_uses_the_copy_of_a_file_that_the_folder_keeps(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "evolve", replace(KINDS["evolve"], copied=(("corpus", "copy.txt"),)))
    (tmp_path / "a.txt").write_text("one")
    cli("evolve", "--out", tmp_path / "run", "--corpus", tmp_path / "a.txt", "--time-limit", 0)
    (tmp_path / "a.txt").write_text("another")
    assert cli("resume", shutil.move(tmp_path / "run", tmp_path / "moved"))[0] == 0


@pytest.mark.parametrize("extended", [False, True])
def test_a_result_is_never_replaced_by_a_shorter_one(cli, tmp_path, contents, extended):
    cli("evolve", "--out", tmp_path)
    if extended:
        cli("resume", tmp_path, "--generations", 100, "--time-limit", 0)
    shutil.rmtree(tmp_path / "checkpoints")
    before = contents(tmp_path)
    code, said = cli("resume", tmp_path, "--generations", 10)
    assert (code, "already has 40 generations" in said, contents(tmp_path)) == (1, True, before)


def test_an_emptied_config_changes_nothing(cli, tmp_path):
    cli("evolve", "--out", tmp_path, "--generations", 25, "--seed", 4, "--time-limit", 0)
    (tmp_path / "config.toml").write_text("")
    assert np.array_equal(innately.resume(tmp_path).history, innately.evolve(generations=25, seed=4).history)


@pytest.mark.parametrize(
    "twice", [["--corpus", "a", "--corpus", "b"], ["--out", "other"], ["--set", "seed=1", "--set", "seed=2"]]
)
def test_a_second_value_does_not_replace_the_first(cli, tmp_path, twice):
    code, said = cli("evolve", "--out", tmp_path, *twice)
    assert (code > 0, "twice" in said, list(tmp_path.iterdir())) == (True, True, [])


def test_an_unused_setting_is_refused_unless_a_run_or_a_preset_had_it(cli, toy, tmp_path, monkeypatch):
    silly = ("--set", "walk.gait=silly")
    code, said = cli("evolve", "--out", tmp_path / "old", *silly)
    assert (code, "walk.gait would have no effect, because nobody is watching" in said) == (1, True)
    with monkeypatch.context() as patch:
        patch.setattr(toy, "unused_settings", lambda self: {})
        cli("evolve", "--out", tmp_path / "old", *silly, "--time-limit", 0)
    saved = tmp_path / "old" / "config.toml"
    assert cli("resume", tmp_path / "old")[0] == cli("evolve", saved, "--out", tmp_path / "new")[0] == 0
    assert cli("evolve", saved, "--out", tmp_path / "other", "--set", "walk.gait=sillier")[0] == 1
    monkeypatch.setattr(type(KINDS["evolve"]), "presets", lambda self: {"silly": saved})
    assert cli("evolve", "silly", "--out", tmp_path / "preset")[0] == 0


def test_true_is_not_a_number(cli, tmp_path):
    code, said = cli("evolve", "--out", tmp_path, "--set", "generations=true")
    assert (code, "generations: it cannot be true or false" in said) == (1, True)


def test_runs_on_two_threads_keep_their_logs_apart(toy, tmp_path, monkeypatch):
    both, advance, logger = threading.Barrier(2), toy.advance, logging.getLogger("innately")

    def meeting(self, state, steps):
        both.wait(30)
        logger.info(f"This is seed {self.config.seed}.")
        return advance(self, state, steps)

    monkeypatch.setattr(toy, "advance", meeting)
    before = logger.level, logger.propagate, dict(matplotlib.rcParams)["font.size"]
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda seed: innately.evolve(out=tmp_path / str(seed), seed=seed), (1, 2)))
    logs = [(tmp_path / seed / "log.txt").read_text() for seed in "12"]
    assert [re.findall(r"This is seed (.)", log) for log in logs] == [["1"], ["2"]]
    assert (logger.level, logger.propagate, matplotlib.rcParams["font.size"]) == before


@pytest.mark.parametrize("step", [1e-5, 0.03, 4.0])
def test_slices_come_to_last_a_second(monkeypatch, step):
    clock, plan = [0.0], slices.Slices()
    monkeypatch.setattr(slices, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    for _ in range(8):
        with plan.timed() as steps:
            clock[0] += steps * step + 20 * (plan.count == 0)
        assert steps * step < max(1.1, 1.1 * step)
    assert steps * step > 0.9


def test_only_a_fall_back_to_the_slower_engine_is_shown(cli, toy, tmp_path, monkeypatch):
    choices = [EngineChoice("walk", "xla", "it sorts"), EngineChoice("hop", "fused", "9 operations")]
    monkeypatch.setattr(toy, "engines", lambda self: choices)
    for said in (cli("evolve", "--out", tmp_path)[1], describe(innately.status(tmp_path))):
        assert "it sorts" in said and "9 operations" not in said
    assert "9 operations" in (tmp_path / "log.txt").read_text()


def test_a_run_with_no_result_yet_is_not_to_be_resumed_while_it_goes(tmp_path):
    def look(record):
        with pytest.raises(innately.InputError, match=r"is still going.*try again later$"):
            innately.load(tmp_path)
        looked.append(record)

    looked = []
    innately.evolve(out=tmp_path, callback=look)
    assert looked


def test_the_pace_leaves_out_the_compiling_that_follows_a_report_of_nothing(monkeypatch):
    pace = progress.Pace("generations", 1000)
    for now, done in ((0, 0), (10, 1), (12, 101)):
        monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda now=now: now))
        pace.report(done)
    assert pace.rate == 50
