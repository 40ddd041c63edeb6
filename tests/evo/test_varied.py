import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import innately
from innately.evo.genome import blank, stack
from innately.evo.network import Network, hear, newborn
from innately.launch.configure import configure
from innately.launch.kinds import KINDS
from tests.evo.reference import toy_corpus

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "evolve_when_learning_pays.py"))


def test_the_tuning_model_follows_its_equations():
    random, genome = np.random.default_rng(0), blank([4] * 16, [], [1] * 8, 184, 6)
    genome.connections[16:] = np.where(np.eye(24)[16:], 0, random.integers(1, 185, (8, 24)))
    genome.rules[:] = [0, -2, -20, 2, 0.5, 1]
    genome.rules[:, 0], genome.time_constants[:] = random.normal(0, 0.1, 184), 8
    config = innately.EvolveConfig(model="tuning", coefficient_count=6, learning_rate=0.02, birth_scale=0.1)
    speech, (born,) = random.uniform(0.2, 0.8, (200, 64)), newborn([genome], config, [0])
    (grown,) = hear([born], [[speech]])

    owner = np.repeat(np.arange(24), genome.sizes)
    number = genome.connections[np.ix_(owner[64:], owner)]
    w, gain, pace, y = born.weights[64:].astype(float), np.ones(72), 1.0, np.zeros(8)
    hebb, control = np.repeat([-2, -20], [64, 8]), np.repeat([2, 0.5], [64, 8])
    for frame in speech:
        x = gain[:64] * (frame - 0.5)
        y = np.clip(y + (1 - np.exp(-10 / 8)) * (gain[64:] * (w @ np.append(x, y)) - y), -1, 1)
        a, rate = np.append(x, y), 0.02 * pace
        w += rate * (number > 0) * (genome.rules[number - 1, 0] + hebb * np.outer(y, a) - w)
        gain += rate * (1 - gain + control * gain * (1 - np.minimum(np.abs(a) / 0.15, 5)))
        pace *= 1 - rate / (1 + np.exp(-1))
    np.testing.assert_allclose(grown.weights[64:], w, atol=1e-4)
    np.testing.assert_allclose(grown.learned["gain"], gain, atol=1e-4)


def test_the_rival_differs_only_in_that_it_cannot_learn():
    innate, tuning = (configure(KINDS["evolve"], name, {}).model_dump() for name in ("innate", "tuning"))
    assert {name for name in innate if innate[name] != tuning[name]} == {
        "strategy", "train_seconds", "birth_scale"
    }  # fmt: skip
    assert innate["strategy"]["directions"] == tuning["strategy"]["directions"][:1]
    assert not any(innate["strategy"]["base_rule"])


def test_gain_control_is_found_to_undo_its_own_ear_and_no_other():
    corpus, genome = (
        toy_corpus(speakers=6, tokens=60, phones="abcdefgh"),
        blank([4] * 16, [], [1] * 8, 128, 6),
    )
    genome.connections[16:, :16], genome.time_constants[:] = np.arange(1, 129).reshape(8, 16), 8
    genome.rules[:, 0], genome.rules[:, 3] = np.random.default_rng(0).normal(0, 0.03, 128), 10
    settings = {"model": "tuning", "coefficient_count": 6, "birth_scale": 0, "train_seconds": 10}
    config = innately.EvolveConfig(vary={"ear_gain": [1, 8]}, frontend={"normalise": "centre"}, **settings)
    result = innately.EvolveResult(
        **dict.fromkeys(["history", "runs", "best_run", "birth_weights", "abx", "held_out", "synthetic"]),
        config=config,
        finalists=pd.DataFrame({"rank": [1, 1]}),
        finalist_genomes=stack([genome] * 2),
        network=Network(genome, np.zeros((72, 72)), config, hears_audio=False),
    )
    conditions = ["speech", "swapped", "input", "components"]
    usual, varied = innately.varied_lives(result, corpus, conditions=conditions, trials=2000).iloc
    assert usual.speech == usual.swapped and varied["vary.ear_gain"] == 8
    assert varied.speech < usual.speech + 1 and varied.swapped > varied.speech + 2
    assert usual.components < usual.speech and usual.input < usual.speech
    with pytest.raises(innately.InputError, match="pulsed noise"):
        innately.varied_lives(result, corpus)


def test_the_example_pairs_replicates_at_each_dose():
    keys = {"vary.ear_shift": [0, 0, 0, 8, 8, 8], "replicate": [0, 1, 2] * 2}
    innate = pd.DataFrame(keys | {"innate": [20, 30, 40, 21, 32, 43]})
    tuning = pd.DataFrame(keys | {"tuning": [21, 30, 39, 20, 30, 40]})[::-1]
    longer = innate.assign(longer=innate.innate - 1).drop(columns="innate")
    table = EXAMPLE["summary"](innate, longer, tuning)
    assert list(table.loc[8]) == [32, 31, 30, 2, 2.48, 1, 2.48] and table["over innate"][0] == 0
