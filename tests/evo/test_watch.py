"""Validation speakers, the archive, and looking in on a run that has not finished."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import chex
import numpy as np
import pandas as pd
import pytest

import innately
from innately.datasets.speech import Corpus
from innately.evo import validation, watch
from innately.evo.abx.whole_phones import WholePhoneTest
from innately.evo.config import EvolveConfig
from innately.evo.genome import take
from innately.evo.genome_json import genomes_from_json
from innately.evo.study import Evolution
from innately.launch import slices
from innately.launch.status import describe
from innately.reports.evolve import figures
from innately.reports.evolve.sections import sections, summary
from innately.reports.page import plain_text
from tests.evo.reference import live, run, toy_corpus
from tests.released import folders

SETTINGS = {
    "generations": 12,
    "replicates": 2,
    "population": 6,
    "train_seconds": 1,
    "test_seconds": 1,
    "lives": 1,
    "finalists": 2,
    "final_trials": 3,
    "mutation_rate": 0.2,
    "validation": {"speakers": 2, "every": 3},
}
CORPUS = toy_corpus(speakers=10)
PARTS = validation.split(CORPUS, validation.Validation(speakers=2), 0)


def files(folder):
    return {
        path.relative_to(folder): (path.read_bytes(), path.stat().st_mtime_ns)
        for path in folder.rglob("*")
        if path.is_file()
    }


def archive(folder):
    return {path.name: path.read_text() for path in (folder / "archive").iterdir()}


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """A run that stops at generation 4 and goes on. At 7 it is read, and copied as a kill would leave it."""
    place, seen = tmp_path_factory.mktemp("watched"), {}
    folder = place / "run"

    def read():
        seen["status"], before = innately.status(folder), files(folder)
        np.save(place / "heard.npy", CORPUS.recordings[0].spectrum)
        seen["result"], seen["codes"] = innately.report(folder), innately.encode(folder, place / "heard.npy")
        seen["untouched"] = files(folder) == before
        shutil.copytree(folder, place / "killed")

    def look_in(record):
        if (record["generation"], record["run"]) == (4, 0):
            raise KeyboardInterrupt
        if (record["generation"], record["run"]) == (7, 0):
            with ThreadPoolExecutor(1) as reader:  # what this thread says goes into the run's log
                reader.submit(read).result()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(slices, "MOST_STEPS", 1)
        patch.setattr("innately.reports.page.FORMATS", ("svg",))
        with pytest.raises(KeyboardInterrupt):
            innately.evolve(SETTINGS, folder, corpus=CORPUS, callback=look_in, progress=False)
        seen["stopped"] = innately.load(folder)
        final = innately.resume(folder, corpus=CORPUS, callback=look_in, progress=False, save_every=1e6)
    return place, seen, final


@pytest.fixture
def no_pages(monkeypatch):
    monkeypatch.setattr("innately.launch.outputs.write_page", lambda *_, **__: None)


def test_a_run_that_is_going_can_be_read_and_is_left_as_it_was(watched):
    place, seen, final = watched
    result = seen["result"]
    assert seen["status"]["state"] == "running" and seen["untouched"]
    assert result.so_far and (seen["stopped"].generation, result.generation) == (4, 6) and not final.so_far
    assert "generation 6 of 12" in (place / "run-so-far" / "report.html").read_text()
    pd.testing.assert_frame_equal(result.validation, final.validation[:3])
    pd.testing.assert_frame_equal(
        result.history, final.history.query("generation <= 6").reset_index(drop=True)
    )
    assert f"{result.validation.validation_error[2]:.1f}% at generation 6" in describe(seen["status"])
    assert (place / "run" / "log.txt").read_text().count("Validation error") == 5
    assert not (place / "run" / "so-far.zip").exists()


def test_the_archived_genome_is_the_fittest_and_is_scored_and_encoded_after_one_life(watched):
    place, seen, _ = watched
    (genome,), result = genomes_from_json(archive(place / "run")["000006.json"]), seen["result"]
    evolution = Evolution(EvolveConfig(**SETTINGS | {"generations": 6}), CORPUS)
    genes, fitness = evolution.population(run(evolution)[0])
    chex.assert_trees_all_equal(genome, take(genes, np.unravel_index(fitness.argmax(), fitness.shape)))
    heard = np.concatenate([each.spectrum for each in PARTS.train.sample(1).recordings])[:100]
    weights = live(genome, result.birth_weights, heard, 0.01)[0]
    codes = [live(genome, weights, each.spectrum, 0)[1][None] for each in PARTS.validation.recordings]
    error = 100 * WholePhoneTest(PARTS.validation.recordings, watch.TRIALS).errors(codes).mean()
    assert result.validation.validation_error[2] == pytest.approx(error, abs=0.3)
    wanted = live(genome, weights, CORPUS.recordings[0].spectrum, 0)[1]
    np.testing.assert_allclose(seen["codes"]["heard"], wanted, atol=1e-4)


def test_a_killed_run_ends_with_the_archive_of_an_unbroken_one(watched, tmp_path, no_pages):
    killed = shutil.copytree(watched[0] / "killed", tmp_path / "killed")
    assert innately.status(killed)["saved"] == 4 and innately.load(killed).generation == 6
    innately.resume(killed, corpus=CORPUS, generations=5, progress=False)
    assert sorted(archive(killed)) == ["000000.json", "000003.json"]
    assert innately.status(killed)["validation"]["generation"] == 3
    innately.resume(killed, corpus=CORPUS, generations=12, progress=False)
    innately.evolve(SETTINGS, tmp_path / "unbroken", corpus=CORPUS, progress=False)
    assert archive(killed) == archive(tmp_path / "unbroken") and len(archive(killed)) == 5
    assert (killed / "validation.csv").read_text() == (tmp_path / "unbroken" / "validation.csv").read_text()


def test_a_report_so_far_overwrites_nothing_of_the_users(watched, tmp_path):
    killed = shutil.copytree(watched[0] / "killed", tmp_path / "run")
    (tmp_path / "run-so-far").mkdir()
    (tmp_path / "run-so-far" / "history.csv").write_text("mine")
    for out in (None, killed):
        with pytest.raises(innately.InputError, match="already holds files"):
            innately.report(killed, out)
    assert (tmp_path / "run-so-far" / "history.csv").read_text() == "mine"


def test_a_run_with_no_result_so_far_says_where_it_is(tmp_path):
    runs = folders.unpack(tmp_path, 2)
    before = files(runs)
    with pytest.raises(innately.InputError, match=r"at 17 of 40 networks.*completes it$"):
        innately.report(runs / "rnn-stopped")
    with pytest.raises(innately.InputError, match="--generations 3 ends it there"):
        innately.load(runs / "evolve-learner-stopped")
    assert files(runs) == before


def test_validation_speakers_have_no_say_in_selection_calibration_or_the_finalists():
    others = toy_corpus(seed=1, speakers=10).recordings
    swapped = [
        other if each.speaker in PARTS.validation.speakers else each
        for each, other in zip(CORPUS.recordings, others, strict=True)
    ]
    settings = SETTINGS | {"frontend": {"normalise": "running"}}
    one, two = (innately.evolve(settings, corpus=c, progress=False) for c in (CORPUS, Corpus(tuple(swapped))))
    assert one.config == two.config and one.config.frontend.mean
    for name in ("history", "finalists", "abx"):
        pd.testing.assert_frame_equal(getattr(one, name), getattr(two, name), check_exact=True)
    assert (one.validation.validation_error != two.validation.validation_error).any()


def test_how_often_a_run_is_watched_changes_nothing_in_it(watched):
    records = run(Evolution(EvolveConfig(**SETTINGS | {"validation": {"speakers": 2}}), CORPUS))[1]
    assert np.array_equal(records["mean"], watched[2].history.sort_values(["generation", "run"])["mean"])


@pytest.mark.parametrize(("speakers", "wanted", "drawn"), [(22, 3, 3), (22, 12, 5), (9, 12, 0), (22, 1, 0)])
def test_a_quarter_at_most_of_the_training_speakers_are_set_aside(speakers, wanted, drawn):
    corpus = toy_corpus(speakers=speakers, tokens=2)
    train, aside, test = validation.split(corpus, validation.Validation(speakers=wanted), 0)
    assert len(aside.speakers if aside else ()) == drawn and test.speakers == corpus.split()[1].speakers
    assert sorted([*train.speakers, *(aside.speakers if aside else ())]) == [*corpus.split()[0].speakers]


@pytest.mark.parametrize("gap", [1, 20, 500])
def test_the_schedule_thins_out_and_is_the_same_from_wherever_a_slice_begins(gap):
    schedule = [0]
    while schedule[-1] < 10**6:
        schedule.append(watch.next_archived(schedule[-1], gap))
    assert watch.next_archived(-1, gap) == 0 and gap in schedule[:4] and len(schedule) < 110
    for before, after in pairwise(schedule):
        assert after - before <= max(gap, before / 5) and watch.next_archived(after - 1, gap) == after


def test_the_end_is_judged_on_whole_phones_and_an_older_result_says_midpoints(watched):
    result = watched[2]
    codes = [result.network.encode(each.spectrum)[None] for each in PARTS.test.recordings]
    error = 100 * WholePhoneTest(PARTS.test.recordings).errors(codes).mean()
    assert result.abx.abx_whole[0] == result.runs.abx_whole[result.best_run] == pytest.approx(error)
    assert f"on whole phones, for unheard speakers, is {error:.1f}%" in summary(result)[0].parts[0]
    older = replace(result, **{n: getattr(result, n).drop(columns="abx_whole") for n in ("abx", "runs")})
    text = " ".join(plain_text(sections(replace(older, validation=None))).split())
    assert f"midpoints, for unheard speakers, is {result.abx.abx_error[0]:.1f}%" in text
    assert "whole phones" not in text.lower()


def test_noisy_generations_are_smoothed_and_a_flat_diversity_is_not_drawn(watched):
    generation = np.arange(3001)
    noisy = generation / 3000 + np.random.default_rng(0).normal(0, 0.1, 3001)
    history = pd.DataFrame({"run": 0, "generation": generation, "mean": noisy, "diversity": 0.9})
    result = replace(watched[2], history=history, runs=watched[2].runs[:1])
    curve = figures.smoothed(result, "mean")[0]
    assert curve.iloc[0] == noisy[0] and np.abs(curve - curve.index / 3000).loc[500:].max() < 0.04
    assert not figures.diversity_plot(result)
    assert figures.diversity_plot(replace(result, history=history.assign(diversity=1 - generation / 3000)))
