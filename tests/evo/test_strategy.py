"""The evolution strategy, the fixed processing, and the preset `covariance` that joins them."""

import functools
import tomllib
from importlib import resources

import jax
import numpy as np
import pytest
from pydantic import ValidationError
from scipy import ndimage

from innately.datasets.speech import spectrum
from innately.errors import InputError
from innately.evo.breeding import Genetics, average, cooled, mutate
from innately.evo.coding import decode, vector_size
from innately.evo.config import EvolveConfig
from innately.evo.founders import Founders, random_genomes
from innately.evo.frontend import Frontend, input_hertz, network_input
from innately.evo.genetic import GeneticAlgorithm
from innately.evo.genome import take
from innately.evo.params import params_of
from innately.evo.study import Evolution
from innately.search.registry import make_search
from tests.evo.reference import toy_corpus

PRESET = tomllib.loads(
    (resources.files("innately.launch") / "presets/evolve/covariance.toml").read_text("utf-8")
)


def covariance(**changes):
    return EvolveConfig(**PRESET | changes)


def about_one_half(rules):
    """The same rules' coefficients, for activities measured from 1/2."""
    k0, k1, k2, k3, k4, k5, k6 = np.moveaxis(np.float64(rules), -1, 0)
    return np.stack(
        [k0 + (k1 + k2) / 2 + k3 / 4, k1 + k3 / 2, k2 + k3 / 2, k3, k4 + (k5 + k6) / 2, k5, k6], -1
    )


def test_rules_vary_and_mutate_along_their_directions_alone():
    config = covariance(strategy=PRESET["strategy"] | {"steps_halve_after": 10})
    founders, genetics = random_genomes(config, 50), Genetics.of(config)
    assert (founders.connections[:, 16:, :16].reshape(50, -1) == np.arange(1, 129)).all()
    assert founders.rules[..., 3].std() == pytest.approx(config.strategy.directions[0].first, rel=0.05)
    params = cooled(genetics, jax.tree.map(lambda x: x[0], params_of(config)), 30)
    keys = np.random.default_rng(0).integers(2**32, size=(1000, 2), dtype=np.uint32)
    parent = take(founders, 0)
    children = jax.jit(jax.vmap(functools.partial(mutate, genetics, params), (0, None)))(keys, parent)
    k = about_one_half(children.rules)
    np.testing.assert_allclose(k[..., [0, 2]], 0, atol=1e-6)
    np.testing.assert_allclose(np.ptp(k[..., [1, 4, 5, 6]], axis=1), 0, atol=1e-6)
    moves = k - about_one_half(parent.rules)
    steps = [direction.step * config.coefficient_step / 4 for direction in config.strategy.directions]
    np.testing.assert_allclose(moves.std(axis=(0, 1))[[3, 1, 4, 5, 6]], steps, rtol=0.1)
    assert abs(np.corrcoef(moves[:, 0, 3], moves[:, 1, 3])[0, 1]) < 0.1


def test_the_average_is_of_the_fittest():
    genomes = random_genomes(EvolveConfig(coefficients="real"), 5)
    mean = jax.jit(average, static_argnums=2)(genomes, np.float32([2, -np.inf, 5, 1, 3]), 3)
    np.testing.assert_allclose(mean.rules, genomes.rules[[0, 2, 4]].mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(mean.time_constants, genomes.time_constants[[0, 2, 4]].mean(axis=0), rtol=1e-6)
    np.testing.assert_array_equal(mean.connections, genomes.connections[2])


def test_a_seed_genome_is_not_averaged_away():
    config = covariance(population=16, children=16)
    genomes, params = random_genomes(config, 16), jax.tree.map(lambda x: x[0], params_of(config))
    search, key = GeneticAlgorithm.of(config, Founders.of(config, take(genomes, 0))), np.uint32([1, 2])
    state = search.init(key, genomes, -np.arange(16, dtype=np.float32), params)
    children, _ = jax.jit(search.ask)(key, state, params)
    assert np.abs(children.rules.mean(0) - genomes.rules[0]).max() < 0.15


def test_a_direction_of_units_moves_only_the_rules_that_subnetworks_read():
    directions = [
        {"coefficients": np.eye(7)[n].tolist(), "first": 1, "of_units": n > 0, "shared": n == 2}
        for n in range(3)
    ]
    config = covariance(strategy={"directions": directions})
    origin, params = take(random_genomes(config, 1), 0), jax.tree.map(lambda x: x[0], params_of(config))
    assert vector_size(config.strategy.directions, origin) == 24 + 128 + 24 + 1
    moves = decode(config.strategy.directions, params, origin, np.linspace(1, 2, 177)).rules - origin.rules
    for rules in (origin.rules, np.asarray(moves)):
        assert rules[:, 0].all() and rules[:24, :3].all() and not rules[24:, 1:].any()
        assert rules[:24, 1].std() > 1e-3 and np.ptp(rules[:24, 2]) < 1e-6


def test_the_mirrored_search_finds_a_planted_optimum_through_noise_and_failures():
    best, random = np.linspace(-8, 8, 30, dtype=np.float32), np.random.default_rng(0)
    search = make_search("mirrored", 20, 0 * best, {"halves_after": 100})
    ask, tell, key = jax.jit(search.ask), jax.jit(search.tell), np.uint32([0, 0])
    state, errors = search.init(key, np.zeros((20, 30), np.float32), np.zeros(20, np.float32), None), []
    for generation in range(1, 1001):
        genes = np.asarray(ask(np.uint32([generation, 0]), state, None)[0])
        fitness = np.float32(random.normal(0, 10, 20) - np.square(genes - best).sum(1))
        state = tell(key, genes, np.where(random.random(20) < 0.05, -np.inf, fitness), state, None)
        errors += [np.abs(search.estimate(state) - best).mean()] if generation in (100, 1000) else []
    np.testing.assert_allclose(np.abs(genes[:10] - genes[10:]), 2, atol=1e-5)
    assert np.ptp(genes[:10] + genes[10:], axis=0).max() < 1e-5
    assert errors[1] < min(errors[0] / 2, 0.15)


@pytest.mark.parametrize(("size", "params", "message"), [(5, {}, "even"), (4, {"std": 0}, "above 0")])
def test_impossible_mirrored_searches_are_named(size, params, message):
    with pytest.raises(InputError, match=message):
        make_search("mirrored", size, np.zeros(3, np.float32), params)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rules": 10}, "rules = 128"),
        ({"coefficients": "integer"}, "real"),
        ({"strategy": PRESET["strategy"] | {"averaged": 0}}, "crossover_rate = 0"),
        ({"population": 8}, "exceed population"),
        ({"variants": [{"outputs": [1]}]}, "one shape"),
        ({"strategy": {"directions": [{"coefficients": [1]}]}}, "7 numbers"),
        ({"strategy": {"base_rule": [0] * 7}}, "needs strategy.directions"),
    ],
)
def test_impossible_strategies_are_named(changes, message):
    with pytest.raises((InputError, ValidationError), match=message):
        Evolution(covariance(**changes), toy_corpus())


def test_a_tone_drives_the_input_of_its_frequency():
    mel = Frontend(scale="mel")
    for hertz in (440, 1560, 4060):
        bands = network_input(spectrum(np.sin(2 * np.pi * hertz * np.arange(1600) / 16000)), mel)
        assert input_hertz(mel)[bands.mean(axis=0).argmax()] == pytest.approx(hertz, abs=125)  # one band
    np.testing.assert_allclose(network_input(np.full((3, 64), 0.3), mel), 0.3, atol=1e-6)


@pytest.mark.parametrize("frames", [1, 30])
def test_smoothing_is_a_triangular_mean(frames):
    bands = np.random.default_rng(0).random((frames, 64))
    expected = ndimage.convolve1d(bands, np.array([1, 2, 3, 2, 1]) / 9, axis=0, mode="nearest")
    np.testing.assert_allclose(network_input(bands, Frontend(smoothing=2)), expected, atol=1e-6)


@pytest.mark.parametrize("frames", [1, 30])
def test_a_lead_brings_later_frames_forward(frames):
    bands = np.random.default_rng(0).random((frames, 64), np.float32)
    later = np.minimum(np.arange(frames) + 2, frames - 1)
    assert np.array_equal(network_input(bands, Frontend(lead=2)), bands[later])
