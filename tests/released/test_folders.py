"""Every run folder that an earlier release wrote opens whole, and a stopped one carries on."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import innately
from innately.checkpoints.folder import FORMAT
from innately.launch.cli import main
from tests.released import code, folders

OBJECTS = {"module": {"module": code.Net()}, "rule": {"rule": code.oja}}
EVERY_RUN = [(version, name) for version, names in folders.RUNS.items() for name in names]


@pytest.fixture
def runs(tmp_path, version):
    return folders.unpack(tmp_path, version)


def assert_holds(tables, folder, names, **tolerance):
    """Each table still has every column that its CSV file has, with the same values."""
    for name in names:
        old = pd.read_csv(folder / f"{name}.csv")
        new = pd.read_csv(io.StringIO(tables[name].to_csv(index=False)))
        pd.testing.assert_frame_equal(new[list(old)], old, check_dtype=False, obj=name, **tolerance)


def own_tables(version, folder):
    """The tables that must be as they were: all, but in format 1 only those that the study recorded."""
    if version > 1:
        return [path.stem for path in folder.glob("*.csv")]
    return ("runs", "curves") if (folder / "curves.csv").exists() else ("history", "finalists")


@pytest.mark.parametrize(("version", "name"), EVERY_RUN)
def test_a_finished_run_opens_and_is_left_as_it_was(runs, version, name):
    before = {path: path.read_bytes() for path in runs.rglob("*") if path.is_file()}
    assert innately.status(runs / name)["state"] == "finished"
    for result in (innately.load(runs / name), innately.resume(runs / name)):
        assert_holds(result.tables(), runs / name, own_tables(version, runs / name))
    assert {path: path.read_bytes() for path in runs.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(
    ("version", "name"), [(1, "lexicon"), (1, "evolve"), *[(2, name) for name in folders.RUNS[2]]]
)
def test_its_reports_are_drawn_again(runs, version, name):
    pages = list((runs / name).rglob("report.html"))
    for page in pages:
        page.unlink()
    assert main(["report", str(runs / name)]) == 0
    assert [page.exists() for page in pages] == [True] * (2 if name == "evolve" else 1)


@pytest.mark.parametrize(
    ("version", "name"), [run for run in EVERY_RUN if run[1] in ("evolve", "strong", "rule")]
)
def test_an_evolved_network_encodes_as_it_did(runs, version, name):
    time = np.arange(4000) / 16000
    chirp = np.sin(2 * np.pi * (300 * time + 4000 * time**2)) * np.hanning(4000)
    pinned = json.loads(Path(__file__).with_name("codes.json").read_text())[f"{version}/{name}"]
    np.testing.assert_allclose(innately.load(runs / name).encode(chirp)[::4], pinned, atol=1e-5)


@pytest.mark.parametrize(("version", "name"), EVERY_RUN)
def test_a_stopped_run_carries_on_to_the_same_end(runs, version, name, monkeypatch):
    monkeypatch.setattr("innately.launch.outputs.write_page", lambda *_, **__: None)
    if name in OBJECTS and sys.version_info[:2] != (3, 11):
        pytest.skip("format 1 knew users' code by its bytecode, which was Python 3.11's")
    files = (
        {"words": runs.parent / "words.txt", "test": runs.parent / "test.csv"} if name == "lexicon" else {}
    )
    stopped, given = runs / f"{name}-stopped", OBJECTS.get(name, files)
    saved, logged = innately.status(stopped)["saved"], len((stopped / "log.txt").read_text())
    if version == 1:  # its state is migrated, and must then be saved and read in today's format
        with pytest.raises(innately.Stopped):
            innately.resume(stopped, time_limit=0, progress=False, **given)
    result = innately.resume(stopped, progress=False, **given)
    assert json.loads((stopped / "run.json").read_text())["format"] == FORMAT
    assert version == 1 or f"Carrying on from {saved} of" in (stopped / "log.txt").read_text()[logged:]
    assert_holds(result.tables(), runs / name, own_tables(version, runs / name), rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("version", [1])
def test_a_finished_evolution_is_extended_from_where_it_ended(runs):
    old = innately.load(runs / "evolve").history
    seen = []
    new = innately.resume(runs / "evolve", generations=42, progress=False, callback=seen.append).history
    pd.testing.assert_frame_equal(new[new.generation <= 40].reset_index(drop=True)[list(old)], old)
    assert {record["generation"] for record in seen} == {41, 42}


@pytest.mark.parametrize("version", [1])
def test_other_code_is_still_refused(runs):
    with pytest.raises(innately.InputError, match="`rule` has changed"):
        innately.resume(runs / "rule-stopped", rule=lambda k, post, pre, w: k[0] * post)
