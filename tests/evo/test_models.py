"""A model from outside the package, and results that carry their model, rule and fitness."""

import pickle
import runpy
from dataclasses import replace
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

import innately
from innately import InputError
from innately.evo.genome import unit_subnetworks
from innately.evo.listener import Listener
from innately.evo.models import MODELS, register_model
from innately.evo.network import encode
from tests.evo.reference import toy_corpus

TINY = {"train_seconds": 1, "test_seconds": 1, "generations": 2, "population": 4, "lives": 1}
TINY |= {"finalists": 1, "final_trials": 4, "coefficients": "real", "progress": False}
SPEECH = np.random.default_rng(0).random((40, 70), np.float32)


@pytest.fixture(autouse=True)
def _own_registry():
    before = dict(MODELS)
    yield
    MODELS.clear()
    MODELS.update(before)


class Everything(Listener):
    """Each kind of variable, on bands that do not fill their lanes."""

    bands, genes = 70, ("bias",)
    rest, learned, traces = {"a": 0.1, "fatigue": 0.0}, {"threshold": 0.2}, {"eligibility": 0.5}

    def activity(self, unit, w, x):
        drive = jnp.tanh(w @ unit.a - 0.1 * (w @ unit.fatigue) + x + 0.2 * unit.bias - unit.threshold)
        return {"a": unit.a + unit.speed * (drive - unit.a), "fatigue": 0.9 * unit.fatigue + 0.1 * unit.a}

    def plasticity(self, k, post, pre, synapse, rate):
        eligibility = 0.8 * synapse.eligibility + post.a * pre.a
        change = k[0] * eligibility + k[1] * post.threshold * pre.fatigue
        return {"w": synapse.w + rate * change, "eligibility": eligibility}

    def adaptation(self, unit, rate):
        return {"threshold": unit.threshold + rate * (unit.a - 0.3)}

    def output(self, unit):
        return unit.a - unit.fatigue


def live(genome, w, threshold, rate):
    """`Everything` in float64, with matrices. Returns the weights, the thresholds and the code."""
    owner = unit_subnetworks(genome)
    number, rules = genome.connections[np.ix_(owner, owner)], genome.rules.astype(float)
    k, bias, speed = (
        rules[number - 1].T.swapaxes(1, 2),
        rules[owner % len(rules), 2],
        10 / genome.time_constants[owner],
    )
    a, fatigue, eligibility, code = np.full(len(w), 0.1), np.zeros(len(w)), 0.5, []
    for frame in SPEECH:
        drive = np.tanh(w @ a - 0.1 * w @ fatigue + np.pad(frame, (0, len(w) - 70)) + 0.2 * bias - threshold)
        a, fatigue = a + speed * (drive - a), 0.9 * fatigue + 0.1 * a
        eligibility = 0.8 * eligibility + np.outer(a, a)
        w = w + rate * (number > 0) * (k[0] * eligibility + k[1] * np.outer(threshold, fatigue))
        threshold = threshold + rate * (a - 0.3)
        code.append((a - fatigue)[genome.roles[owner] == 2])
    return w, threshold, np.array(code)


@pytest.mark.parametrize(
    ("engine", "more"), [("fused", ["output-self"]), ("xla", ["output-input", "input-self"])]
)
def test_a_model_with_every_kind_of_state_agrees_with_a_float64_loop(engine, more):
    register_model("everything", Everything)
    config = innately.EvolveConfig(
        model="everything", engine=engine, inputs=[30, 33, 7], hidden=[1], outputs=[1, 1], rules=4,
        coefficient_count=3, coefficients="real", connection_probability=0.7, birth_scale=0.2,
        first_shortest_ms=20, first_longest_ms=60,
        pathways=["input-output", "input-hidden", "hidden-output", *more],
    )  # fmt: skip
    born = innately.newborn(innately.unstack(innately.random_genomes(config, 3)), config, range(3))
    grown = innately.hear(born, [[SPEECH]] * 3)
    for before, after, code in zip(born, grown, encode(grown, [SPEECH])[0], strict=True):
        w, threshold, _ = live(before.genome, before.weights.astype(float), np.full(73, 0.2), 0.01)
        assert np.abs(w - before.weights).max() > 0.05
        np.testing.assert_allclose(after.weights, w, atol=1e-4)
        np.testing.assert_allclose(after.learned["threshold"], threshold, atol=1e-4)
        np.testing.assert_allclose(code, live(before.genome, w, threshold, 0.0)[2], atol=1e-3)


def test_the_manuals_model_evolves_is_saved_and_is_known_again(tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "evolve_own_model.py"))
    corpus, settings = innately.synthetic_corpus(voices=4, sentences=1), example["SETTINGS"] | TINY
    result = innately.evolve(corpus=corpus, out=tmp_path, engine="fused", **settings)
    assert "own input" in set(result.abx.code) and (tmp_path / "report.html").exists()
    samples, loaded = corpus.recordings[0].audio()[:16000], innately.load(tmp_path)
    assert result.network.spectrum(samples).shape == (100, 80) and result.encode(samples).std() > 0
    assert np.array_equal(loaded.encode(samples), result.encode(samples))

    class Edited(type(MODELS["mine"])):
        def spectrum(self, samples):
            return super().spectrum(samples) ** 2

    register_model("mine", Edited)
    with pytest.raises(InputError, match="has changed"):
        loaded.encode(samples)
    with pytest.raises(InputError, match="`model` has changed"):
        innately.evolve(corpus=corpus, out=tmp_path, engine="fused", **settings)
    assert result.encode(samples).std() > 0  # it carries the model that it had
    del MODELS["mine"]
    with pytest.raises(InputError, match="import the file"):
        loaded.encode(samples)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"bands": 80}, "80 bands, so it cannot hear features of 64"),
        ({"bands": 0.5}, "whole number"),
        ({"spectrum": lambda self, samples: np.zeros((3, 64))}, r"shape \(50, 64\)"),
        ({"activity": lambda self, unit, w, x: {"b": x}}, r"names among \['a'\]"),
        ({"output": lambda self, unit: jnp.ones(2)}, "one number"),
        ({"genes": ("bias",)}, "coefficient_count must be 8"),
        ({"learned": {"a": 0}}, "must differ"),
        ({"plasticity": lambda self, k, post, pre, synapse, rate: {"w": k[7]}}, "more than 7"),
    ],
)
def test_a_faulty_model_is_explained(members, message):
    register_model("faulty", type("Faulty", (Listener,), members))
    with pytest.raises(InputError, match=message):
        innately.evolve(model="faulty", corpus=toy_corpus(), **TINY)


CONSTANTS = {"decay": 0.0, "weight": 1.0}


def rule(k, post, pre, w):
    return k[0] * post * pre - CONSTANTS["decay"] * w


def fitness(outputs, phones):
    return CONSTANTS["weight"] * outputs.var()


def evolve(**more):
    return innately.evolve(
        corpus=toy_corpus(), rule=rule, fitness=fitness, coefficient_count=1, **TINY, **more
    )


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    return evolve(out=folder), folder


@pytest.mark.parametrize(("name", "keyword"), [("decay", "rule"), ("weight", "fitness")])
def test_code_that_reads_a_changed_global_is_other_code(own, monkeypatch, name, keyword):
    result, folder = own
    monkeypatch.setitem(CONSTANTS, name, 50.0)
    with pytest.raises(InputError, match=f"`{keyword}` has changed"):
        evolve(out=folder)
    with pytest.raises(InputError, match=f"that {keyword} is not the one"):
        innately.load(folder).with_code(rule, fitness)
    score = innately.scorer(result.config, toy_corpus(), rule=rule, fitness=fitness)
    genomes, key = innately.stack([result.best_genome]), np.zeros(2, np.uint32)
    changed = score(genomes, key)[0]
    monkeypatch.undo()
    usual = innately.scorer(result.config, toy_corpus(), rule=rule, fitness=fitness)(genomes, key)[0]
    assert changed == pytest.approx(50 * usual) if name == "weight" else changed < usual / 2


def test_a_network_learns_by_its_own_rule_or_not_at_all(own, monkeypatch):
    (result, folder), speech = own, [[SPEECH[:, :64]]]
    loaded = innately.load(folder)
    expected = innately.hear([loaded.network], speech, rule=rule)[0].weights
    assert not np.array_equal(expected, loaded.network.weights)
    reborn = innately.newborn([result.best_genome], result.config, [0])[0]
    for lost in (loaded.network, reborn, pickle.loads(pickle.dumps(result)).network):
        with pytest.raises(InputError, match="give it again"):
            innately.hear([lost], speech)
    with pytest.raises(InputError, match="fitness of your own"):
        loaded.with_code(rule).code()
    assert loaded.with_code(rule, fitness).code().keys() == {"rule", "fitness"}
    monkeypatch.setitem(CONSTANTS, "decay", 50.0)
    assert np.array_equal(innately.hear([result.network], speech)[0].weights, expected)
    with pytest.raises(InputError, match="the paper's plasticity rule"):
        innately.hear([replace(loaded.network, digests={"rule": ""})], speech, rule=rule)


def test_a_run_on_features_does_not_encode_audio(own):
    for result in (own[0], innately.load(own[1])):
        assert result.corpus_fingerprint == toy_corpus().fingerprint
        assert result.network.encode(SPEECH[:, :64]).shape == (40, 8)
        with pytest.raises(InputError, match="features of your own"):
            result.encode(np.ones(1600))
