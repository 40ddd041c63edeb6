import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from innately.datasets.speech import Corpus
from innately.errors import InputError
from innately.evo import genetic, scoring
from innately.evo.abx import abx_error
from innately.evo.config import EvolveConfig
from innately.evo.genome import blank, take
from innately.evo.genome_json import genomes_from_json
from innately.evo.study import Evolution
from innately.reports.evolve.sections import summary
from tests.evo.reference import run, toy_corpus

SMALL = {
    "engine": "fused",
    "generations": 40,
    "population": 9,
    "train_seconds": 1,
    "test_seconds": 1,
    "lives": 3,
}
MIXED = {"variants": [{"inputs": [32, 32], "outputs": [2, 3], "rules": 2}], "coefficients": "real"}
SETTINGS = SMALL | MIXED | {"mutation_rate": 0.1, "time_constant_mutation_rate": 0.2, "finalists": 4}
BATCH = {"replicates": 3, "sweep": {"learning_rate": [0.0, 0.01], "lives": [2, 3]}}


def study(corpus=None, **changes):
    return Evolution(EvolveConfig(**SETTINGS | changes), corpus or toy_corpus())


@pytest.fixture(scope="module")
def alone():
    return run(study())


@pytest.fixture(scope="module")
def batch():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(scoring.BYTES_PER_CHUNK, "cpu", 500_000)
        evolution = study(**BATCH)
        assert 1 < evolution.objective(0).chunk < 12
        state, records = run(evolution)
        return evolution, state, evolution.finish(state, records)


def test_fitness_rises_and_the_best_is_never_lost(alone):
    _, records = alone
    assert records["generation"].tolist() == list(range(41))
    assert (np.diff(records["best"]) >= 0).all() and records["mean"][-1] > 1.3 * records["mean"][0]


def test_the_metrics_describe_the_population(alone):
    population, records = study().population(alone[0]), alone[1]
    fitness, genomes = population.fitness[0], take(population.genes, 0)
    differing = sum((genes != genes[fitness.argmax()]).sum() for genes in genomes[1:5])
    assert records["best"][-1] == fitness.max() and records["mean"][-1] == pytest.approx(fitness.mean())
    assert records["diversity"][-1] == pytest.approx(differing / 8 / study().budget.genes)
    assert 0 < records["diversity"][-1] < records["diversity"][0] < 1


def test_a_run_is_the_same_alone_and_in_a_swept_batch_that_is_split(alone, batch):
    history = batch[2].history
    assert history.groupby("run")["mean"].last().nunique() == 12
    same = history.query("replicate == 0 and learning_rate == 0.01 and lives == 3")
    for name in ("best", "mean", "diversity"):
        assert np.array_equal(same[name], alone[1][name])


def test_a_run_can_be_extended_and_other_numbers_need_no_compilation(alone, monkeypatch):
    monkeypatch.setattr(genetic, "mutate", chex.assert_max_traces(genetic.mutate, n=0))
    state, first = run(study(generations=17))
    state, rest = run(study(), state)
    assert np.concatenate([first, rest]).tobytes() == alone[1].tobytes()
    chex.assert_trees_all_equal_shapes_and_dtypes(state, study().init())
    assert run(study(seed=1, mutation_rate=0.2))[1]["mean"][-1] != alone[1]["mean"][-1]


def test_a_resumed_run_meets_the_same_tapes(alone, monkeypatch):
    monkeypatch.setattr("innately.evo.study.CHILDREN_PER_TAPE", 0)
    monkeypatch.setattr("innately.evo.study.GENERATIONS_PER_TAPE", 10)
    _, whole = run(study())
    state, first = run(study(generations=23))
    assert np.concatenate([first, run(study(), state)[1]]).tobytes() == whole.tobytes()
    assert whole[:11].tobytes() == alone[1][:11].tobytes() and whole.tobytes() != alone[1].tobytes()


def test_a_generation_scored_over_several_steps_is_the_same(alone, monkeypatch):
    monkeypatch.setattr("innately.search.study.MOST_CHUNKS", 0)
    assert run(study(generations=5))[1].tobytes() == alone[1][:6].tobytes()


def test_it_tells_its_engines_and_its_width(batch):
    evolution = batch[0]
    assert {choice.step: choice.engine for choice in evolution.engines()}["learning_frame"] == "fused"
    assert study(replicates=2).width() == (2 * 3 * 16, "replicates")


@pytest.mark.parametrize(
    ("error", "words", "hint"),
    [(20, "better than", False), (26.5, "as well as", True), (36, "worse than", True)],
)
def test_the_summary_opens_with_the_network_against_its_input(batch, error, words, hint):
    result = replace(batch[2], abx=batch[2].abx.assign(abx_whole=[error, 26, 50]))
    opening = summary(result)[0].parts[0]
    assert words in opening and ("strong" in opening) == hint
    medians = result.runs.groupby(["learning_rate", "lives"]).abx_whole.median()
    assert "from {:.1f}% (learning_rate {:g}, lives {:g})".format(medians.min(), *medians.idxmin()) in opening


def test_test_speakers_never_touch_selection(alone):
    assert run(study(toy_corpus(test_seed=5)))[1].tobytes() == alone[1].tobytes()


def test_four_devices_give_the_same_history(alone):
    script = (
        "import jax; from tests.evo.test_study import run, study; assert jax.device_count() == 4;"
        "print(run(study())[1].tobytes().hex())"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    if jax.default_backend() == "cpu":
        assert done.stdout.strip() == alone[1].tobytes().hex()


def test_the_best_is_chosen_by_fresh_lives_and_tested_as_it_is_stored(batch):
    evolution, state, result = batch
    finalists, tested = result.finalists, evolution.test.recordings
    for number, rows in finalists.groupby("run"):
        assert sorted(rows.fitness) == sorted(state.runs.fitness[number])[-4:]
        assert rows.rescored.is_monotonic_decreasing and rows["rank"].tolist() == [1, 2, 3, 4]
    assert not finalists.groupby("run").fitness.is_monotonic_decreasing.all()
    assert result.best_run == finalists.run[finalists.rescored.idxmax()]
    assert result.network.config.learning_rate == result.runs.learning_rate[result.best_run]
    tokens = np.concatenate([result.network.encode(each.spectrum)[each.midpoints] for each in tested])
    error = abx_error(tokens, [label for each in tested for label in each.labels])
    assert error == result.runs.abx_error[result.best_run] == result.abx.abx_error[0]
    saved = genomes_from_json(result.documents()["genomes.json"])
    chex.assert_trees_all_equal(saved[0], result.best_genome)
    assert len(saved) == 48


def test_seeds_take_the_first_places(alone):
    seed = take(alone[0].runs.genomes, (0, 0))
    evolution = Evolution(EvolveConfig(**SETTINGS), toy_corpus(), seeds=seed)
    state, _ = evolution.advance(evolution.init(), 1)
    chex.assert_trees_all_equal(take(state.runs.genomes, (0, 0)), seed)
    assert sorted(state.runs.genomes.rule_count[0, 1:]) == [2] * 4 + [10] * 4
    with pytest.raises(InputError, match=r"the seeds.*time_constant_ms"):
        Evolution(
            EvolveConfig(**SETTINGS),
            toy_corpus(),
            seeds=[seed._replace(time_constants=0 * seed.time_constants)],
        )


def test_the_public_score_is_jittable_and_marks_divergence_and_misfits():
    def rule(k, post, pre, w):
        return jnp.sqrt(k[0]) * pre

    config = EvolveConfig(**SMALL, inputs=[64], outputs=[1], rules=1, coefficient_count=1, birth_scale=0)
    score = scoring.scorer(config, toy_corpus(), rule=rule, fitness=lambda outputs, phones: outputs.max())
    genomes = jax.tree.map(lambda x: np.stack([x] * 4), blank([64], [], [1], 1, 1))
    genomes.connections[:, 1, 0], genomes.rules[:, 0, 0], genomes.connections[3, 1, 1] = 1, [0, 1, -1, 1], 1
    scores = jax.jit(lambda score, genomes: score(genomes, jax.random.key(0)))(score, genomes)
    np.testing.assert_array_equal(scores, [0, 1, -np.inf, np.nan])
    with pytest.raises(InputError, match="7 coefficients"):
        scoring.scorer(config, toy_corpus())


def test_pathways_that_never_reach_an_output_are_refused():
    indirect = {"pathways": ["input-hidden", "hidden-output"], "variants": []}
    with pytest.raises(InputError, match="no route"):
        study(**indirect)
    assert study(**indirect, hidden=[2]).simulator.packing.outputs == 8


def test_a_rule_cannot_read_past_its_coefficients():
    config = EvolveConfig(**SMALL, coefficient_count=2)
    with pytest.raises(InputError, match="more than 2 coefficients"):
        Evolution(config, toy_corpus(), rule=lambda k, post, pre, w: k[0] * post + k[2] * pre)


def test_silent_training_audio_is_refused():
    silent = Corpus.from_arrays(
        [np.zeros((99, 64)), np.zeros((98, 64))], [[(0, 0.4, "a"), (0.4, 0.8, "i")]] * 2, ["ann", "bo"]
    )
    with pytest.raises(InputError, match="all silence"):
        study(silent)


def test_a_run_that_can_show_nothing_says_so_at_its_start(caplog, monkeypatch):
    evolution = study(toy_corpus(tokens=8, speakers=5))
    assert "no ABX error" in caplog.text
    monkeypatch.setattr(evolution, "score", lambda _, runs, *rest: np.full(len(runs), -np.inf, np.float32))
    evolution.advance(evolution.init(), 1)
    assert "diverged" in caplog.text


@pytest.mark.parametrize("samples", [np.ones((2, 16000)), np.ones((16000, 2, 2)), np.ones(100), "speech.wav"])
def test_encode_refuses_what_is_no_waveform(batch, samples):
    with pytest.raises(InputError, match="the waveform"):
        batch[2].encode(samples)
