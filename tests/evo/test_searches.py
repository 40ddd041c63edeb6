"""Searches other than the paper's have its checkpoints, replicates, finalists and report."""

import runpy
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import innately
from innately.evo.coding import decode, vector_size
from innately.evo.genome import take
from innately.evo.params import params_of
from innately.launch.configure import configure
from innately.launch.kinds import KINDS
from tests.evo.reference import toy_corpus


def nearness(outputs, phones):
    return -jnp.mean((outputs - 0.3) ** 2, where=phones[:, None] >= 0)


SMALL = {"train_seconds": 1, "test_seconds": 1, "lives": 1, "birth_scale": 0, "fitness": nearness}
SMALL |= {"coefficients": "real", "rules": 1, "first_shortest_ms": 10, "first_longest_ms": 10}
SMALL |= {"population": 8, "finalists": 2, "final_trials": 2, "shared_lives": True}
SMALL |= {"corpus": toy_corpus(), "progress": False}


def test_an_evosax_search_stops_resumes_and_reports(tmp_path):
    settings = SMALL | {
        "search": "Sep_CMA_ES",
        "search_params": {"std_init": 2},
        "generations": 30,
        "replicates": 2,
    }
    with pytest.raises(innately.Stopped):
        innately.evolve(out=tmp_path, time_limit=0, **settings)
    result = innately.resume(tmp_path, corpus=SMALL["corpus"], fitness=SMALL["fitness"], progress=False)
    assert result.history.equals(innately.evolve(**settings).history) and (tmp_path / "report.html").exists()
    for _, history in result.history.groupby("run"):
        assert history["mean"].tail(5).mean() > 0.6 * history["mean"].head(5).mean()
    assert result.finalists.fitness.isna().groupby(result.finalists.run).sum().tolist() == [1, 1]  # the mean
    wirings = [{genome.connections.tobytes() for genome in result.genomes(run)} for run in range(2)]
    assert list(map(len, wirings)) == [1, 1] and wirings[0] != wirings[1]


def test_the_manuals_search_runs_and_is_known_again(tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "evolve_own_search.py"))
    settings = SMALL | {"search": "cross-entropy", "generations": 60, "replicates": 2, "out": tmp_path}
    history = innately.evolve(**settings).history.groupby("generation")["mean"].mean()
    assert history.tail(5).mean() > 0.6 * history.head(5).mean()

    class Edited(example["CrossEntropy"]):
        def tell(self, key, population, fitness, state, params):
            return super().tell(key, population, -fitness, state, params)

    innately.register_search("cross-entropy", Edited)
    with pytest.raises(innately.InputError, match="`search` has changed"):
        innately.evolve(**settings)


def test_a_vector_moves_a_genome_along_its_directions():
    config = configure(KINDS["evolve"], "covariance", {})
    origin, directions = take(innately.random_genomes(config, 1), 0), config.strategy.directions
    params, vector = (
        jax.tree.map(lambda x: x[0], params_of(config)),
        np.zeros(vector_size(directions, origin)),
    )
    assert len(vector) == 156
    np.testing.assert_array_equal(decode(directions, params, origin, vector).rules, origin.rules)
    vector[[3, 24 + 5, 24 + 129]] = 1, 2, -1
    moved, expected = decode(directions, params, origin, vector), origin.rules.copy()
    expected[5] += 0.2 * np.array([0.25, -0.5, -0.5, 1, 0, 0, 0])
    expected[:, 4] -= 0.01
    np.testing.assert_allclose(moved.rules, expected, atol=1e-6)
    np.testing.assert_allclose(
        moved.time_constants / origin.time_constants, np.exp(0.1 * vector[:24]), rtol=1e-6
    )
