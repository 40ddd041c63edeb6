import functools
import typing
from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest

from innately.errors import InputError
from innately.evo.config import EvolveConfig, Pathway
from innately.evo.founders import random_genomes
from innately.evo.frontend import network_input
from innately.evo.genome import blank, unit_subnetworks, unstack
from innately.evo.listener import rk4
from innately.evo.network import Network, encode, hear, newborn
from tests.evo.reference import live

SPEECH = np.random.default_rng(0).random((4, 40, 64), np.float32)
EVERY_PATHWAY = typing.get_args(Pathway)
POPULATIONS = {
    "paper": {},
    "recurrent": {
        "hidden": [3, 2],
        "outputs": [2, 1],
        "pathways": [
            pathway
            for pathway in EVERY_PATHWAY
            if pathway.split("-")[1] != "input" and pathway != "input-self"
        ],
        "connection_probability": 0.6,
        "coefficients": "real",
    },
    "mixed": {
        "inputs": [1, 30, 33],
        "outputs": [2],
        "variants": [{"hidden": [9, 6], "rules": 2}, {"inputs": [64], "outputs": [1, 1], "hidden": [1]}],
        "pathways": EVERY_PATHWAY,
        "connection_probability": 0.7,
    },
}


@functools.cache
def born(name):
    config = EvolveConfig(**POPULATIONS[name], first_shortest_ms=5, first_longest_ms=60, birth_scale=0.3)
    return newborn(unstack(random_genomes(config, 4)), config, range(4))


def on(engine, networks):
    return [replace(each, config=each.config.model_copy(update={"engine": engine})) for each in networks]


def test_rk4_has_order_four():
    def error(steps):
        y = np.array([1.0, 0.0])
        for _ in range(steps):
            y = rk4(lambda y: np.array([-y[1], y[0]]) / steps, y)
        return np.hypot(y[0] - np.cos(1), y[1] - np.sin(1))

    assert np.log2(error(8) / error(16)) == pytest.approx(4, abs=0.05)


@pytest.mark.parametrize("engine", ["fused", "xla"])
@pytest.mark.parametrize("name", POPULATIONS)
def test_a_life_agrees_with_the_float64_loop(name, engine):
    networks = on(engine, born(name))
    grown = hear(networks, [[speech[:25], speech[25:]] for speech in SPEECH])
    (codes,) = encode(grown, SPEECH[:1])
    for before, after, speech, code in zip(networks, grown, SPEECH, codes, strict=True):
        weights, _ = live(before.genome, before.weights, speech, 0.01)
        assert np.abs(weights - before.weights).max() > 0.1
        np.testing.assert_allclose(after.weights, weights, atol=2e-5)
        _, expected = live(before.genome, after.weights, SPEECH[0], 0.0)
        np.testing.assert_allclose(code[:, : after.outputs], expected, atol=2e-5)
        assert not code[:, after.outputs :].any()
    assert ((codes > 0.01) & (codes < 0.99)).mean() > 0.05


def test_padding_changes_no_bit_of_a_life():
    small, other = born("recurrent")[0], born("mixed")[1]
    alone, together = born("recurrent"), newborn([small.genome, other.genome] * 2, small.config, [0] * 4)
    assert np.array_equal(alone[0].weights, together[0].weights)
    grown = [hear(on("fused", batch), [[SPEECH[0]]] * 4) for batch in (alone, together)]
    assert np.array_equal(grown[0][0].weights, grown[1][0].weights)
    codes = [encode(batch, SPEECH[:1])[0][0] for batch in grown]
    assert np.array_equal(*codes) and codes[0].any()


def test_a_users_rule_runs_on_fused():
    def oja(k, post, pre, w, module=jnp):
        return k[0] * post * (pre - post * w) + k[1] * module.tanh(pre - 0.5)

    networks = on("fused", born("paper"))
    for before, after in zip(networks, hear(networks, [[SPEECH[0]]] * 4, rule=oja), strict=True):
        weights, _ = live(before.genome, before.weights, SPEECH[0], 0.01, functools.partial(oja, module=np))
        np.testing.assert_allclose(after.weights, weights, atol=1e-5)
    with pytest.raises(InputError, match="one number"):
        hear(networks, [[SPEECH[0]]] * 4, rule=lambda k, post, pre, w: k * w)


def test_weights_are_born_uniform_on_connected_blocks_only():
    drawn = []
    for network in born("mixed"):
        units = unit_subnetworks(network.genome)
        connected = network.genome.connections[np.ix_(units, units)] > 0
        assert np.array_equal(network.weights != 0, connected)
        drawn.extend(network.weights[connected] / 0.3)
    np.testing.assert_allclose(np.quantile(drawn, [0, 0.25, 0.5, 0.75, 1]), [-1, -0.5, 0, 0.5, 1], atol=0.04)


def test_short_speech_is_heard_again_and_no_speech_teaches_nothing():
    networks, short = on("fused", born("paper")), SPEECH[0, :10]
    looped = hear(networks, [[short]] * 3 + [[]], seconds=0.3)
    assert np.array_equal(looped[0].weights, hear(networks, [[short] * 3] * 4)[0].weights)
    assert np.array_equal(looped[3].weights, networks[3].weights)


def test_each_recording_is_encoded_from_rest_after_the_fixed_processing():
    plain = on("fused", born("paper"))
    config = EvolveConfig(frontend={"normalise": "standardise"}, engine="fused")
    spectra, at = [SPEECH[0], SPEECH[1, :7], SPEECH[2, :0]], [np.array([30, 2]), np.array([6]), np.arange(0)]
    codes = encode([replace(network, config=config) for network in plain], spectra, at)
    for spectrum, frames, code in zip(spectra, at, codes, strict=True):
        assert np.array_equal(code, encode(plain, [network_input(spectrum, config.frontend)])[0][:, frames])
    with pytest.raises(InputError, match=r"\(frames, 64\)"):
        plain[0].encode(SPEECH[0].T)


@pytest.mark.parametrize(("model", "wanted", "count"), [("strong", 5, 7), ("paper", 7, 5)])
def test_another_models_genome_is_refused(model, wanted, count):
    genome = blank([64], [], [1], 1, count)
    network = Network(genome, np.zeros((65, 65)), EvolveConfig(model=model, coefficient_count=wanted))
    with pytest.raises(InputError, match=f"have {count} coefficients"):
        hear([network], [SPEECH])
