"""BCM, Földiák's network and the manual's own BCM, against float64 loops written from their equations."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

import innately
from innately.evo.genome import INPUT, blank, unit_subnetworks
from innately.evo.models import MODELS

RATE = 0.05
FRAMES = np.repeat(np.random.default_rng(0).random((30, 80), np.float32), 4, axis=0)


def bcm(x, a, w, t, k, genes, leak, rate):
    (gain, bias, target, tracking), n = genes, len(x)
    a[:n] += leak[:n] * (x - a[:n])
    a[n:] += (leak * (expit(np.exp(gain) * (w @ (a - 0.5)) + bias) - a))[n:]
    change = abs(k[0]) * np.outer(a * (a - t), a - 0.5) - abs(k[1]) * w / 10
    return np.clip(w + rate * change, -1, 1), t + rate * np.exp(tracking) * (a**2 / expit(target) - t)


def foldiak(x, a, w, t, k, genes, leak, rate):
    (gain, sparseness, tracking), n = genes, len(x)
    q, lateral, p = w[:, :n], w[:, n:], expit(-sparseness)
    a[:n] += leak[:n] * (x - a[:n])
    a[n:] += (leak * (expit(np.exp(gain) * (q @ (a[:n] - 0.5) + lateral @ a[n:] - t)) - a))[n:]
    y, step = 1.0 * (a > 0.5), rate * abs(k[0])
    q = q + step[:, :n] * y[:, None] * (a[:n] - 0.5 - q)
    lateral = np.minimum(lateral - step[:, n:] * (np.outer(y, y) - np.outer(p, p))[:, n:], 0)
    return np.hstack([q, lateral]), t + rate * np.exp(tracking) * (y - p) * (np.arange(len(a)) >= n)


def mine(x, a, w, t, k, genes, leak, rate):
    a += leak * (np.concatenate([x, expit(w @ a + genes[0])[len(x) :]]) - a)
    change = k[0] * np.outer(a * (a - t), a) - 0.01 * k[1] * w
    return np.clip(w + rate * change, -1, 1), t + rate * (2 * a**2 - t)


def live(frame, genome, frames, w, t, rate):
    """The last weights and thresholds, and the code."""
    owner, rules = unit_subnetworks(genome), genome.rules.astype(float)
    number, leak = genome.connections[np.ix_(owner, owner)], -np.expm1(-10 / genome.time_constants[owner])
    k, genes = np.moveaxis(rules[number - 1], -1, 0), rules[owner % len(rules), 1 + (frame != foldiak) :].T
    a, code = np.zeros(len(w)), []
    for x in frames:
        learned, t = frame(x, a, w, t, k, genes, leak, rate)
        w = np.where((number > 0) & (rate > 0), learned, w)
        code.append(a[genome.roles[owner] == 2])
    return w, t, np.array(code)


@pytest.fixture
def _example():
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "evolve_own_model.py"))
    yield
    del MODELS["mine"]


def newborn(model, rules, *, bands=64, lateral=False, **settings):
    """Four outputs. With several rules, blocks draw theirs, and some are not connected."""
    random = np.random.default_rng(2)
    genome = blank([bands // 16] * 16, [], [1] * 4, *np.shape(rules))
    genome.rules[:] = rules
    genome.time_constants[:] = random.uniform(4, 30 if len(rules) > 1 else 4, 20)
    genome.connections[16:] = random.integers(int(len(rules) == 1), len(rules) + 1, (4, 20))
    genome.connections[:, 16:] *= lateral
    np.fill_diagonal(genome.connections, 0)
    settings |= {"model": model, "coefficient_count": len(rules[0]), "birth_scale": 0.1}
    return innately.newborn([genome], innately.EvolveConfig(**settings), [0])[0]


@pytest.mark.usefixtures("_example")
@pytest.mark.parametrize(
    ("frame", "count", "bands", "first"), [(bcm, 6, 64, 0.5), (foldiak, 4, 64, 0.0), (mine, 3, 80, 0.5)]
)
def test_a_model_agrees_with_a_float64_loop(frame, count, bands, first):
    rules, frames = np.random.default_rng(3).uniform(-1, 1, (3, count)), FRAMES[:, :bands]
    born = newborn(
        frame.__name__, rules, bands=bands, lateral=frame == foldiak, engine="fused", learning_rate=RATE
    )
    grown = innately.hear([born], [[frames]])[0]
    w, t, _ = live(frame, born.genome, frames, born.weights.astype(float), np.full(bands + 4, first), RATE)
    assert np.abs(w - born.weights).max() > 0.02 and np.abs(t - first).max() > 0.02
    np.testing.assert_allclose(grown.weights, w, atol=1e-5)
    np.testing.assert_allclose(grown.learned["threshold"], t, atol=1e-5)
    np.testing.assert_allclose(grown.encode(frames), live(frame, born.genome, frames, w, t, 0)[2], atol=1e-5)


PATTERNS = 0.5 + 0.5 * np.repeat(np.eye(4, dtype=np.float32), 16, axis=1)


def responses(born):
    """`(patterns, outputs)` after a life among the patterns, once each response has settled."""
    life = np.repeat(PATTERNS[np.random.default_rng(1).integers(4, size=4000)], 8, axis=0)
    return innately.hear([born], [[life]])[0].encode(np.repeat(PATTERNS, 20, axis=0))[19::20]


def test_a_bcm_neuron_comes_to_prefer_one_pattern():
    second, best = np.sort(responses(newborn("bcm", [[1, 0, 0, -2, -1, 0]], engine="xla")), axis=0)[-2:]
    assert (best > 0.6).all() and (second < 0.1).all()


def test_foldiaks_lateral_weights_give_each_pattern_a_unit_of_its_own():
    def is_shared_out(born):
        fired = responses(born) > 0.5
        return (fired.sum(0) == 1).all() and (fired.sum(1) == 1).all()

    born = newborn("foldiak", [[1, 1, np.log(3), 0]], lateral=True, engine="xla")
    apart = born.genome.connections * (born.genome.roles == INPUT)
    assert is_shared_out(born)
    assert not is_shared_out(born.newborn([born.genome._replace(connections=apart)], [0])[0])
