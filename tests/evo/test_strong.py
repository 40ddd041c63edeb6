"""`strong` follows its equations, learns from what it hears, and keeps what a lone sound says."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

import innately
from innately.evo.abx import abx_error
from innately.evo.frontend import Frontend, network_input, spectrum
from innately.evo.genome import unit_subnetworks
from innately.evo.network import encode

SHORT = {
    "train_seconds": 10,
    "test_seconds": 10,
    "population": 32,
    "finalists": 2,
    "final_trials": 4,
    "progress": False,
}


@pytest.fixture(scope="module")
def corpus():
    return innately.synthetic_corpus(voices=8)


@pytest.fixture(scope="module")
def evolved(corpus):
    return innately.evolve("strong", corpus=corpus, generations=40, **SHORT)


def held(recording, phone):
    """The middle 40 ms of a phone's longest token, kept up for 300 ms."""
    spans = recording.spans[np.array(recording.labels) == phone]
    middle = spans[np.diff(spans).argmax()].sum() // 2
    return np.resize(recording.audio()[middle - 320 : middle + 320], 4800)


def live(network, frames, rate):
    """The model in float64, with matrices. Returns the weights, the means and the code."""
    genome, w, mean = network.genome, np.float64(network.weights), np.float64(network.learned["mean"])
    owner, rules = unit_subnetworks(genome), np.float64(genome.rules)
    number, (bias, fatigue, recovery) = genome.connections[np.ix_(owner, owner)], rules[owner, 2:].T
    g, h, gain = rules[number - 1, 0], rules[number - 1, 1], 1 - np.exp(-10 / genome.time_constants[owner])
    fast, slow, code = np.zeros(len(w)), np.zeros(len(w)), []
    for age, x in enumerate(network_input(frames, network.config.frontend)):
        fast[:64] += gain[:64] * (x - 0.5 - fast[:64])
        a = np.r_[fast[:64], np.maximum(fast - fatigue * slow + bias, 0)[64:]] - mean
        drive, now = w @ a, rate / (1 + rate * age / 2)
        fast[64:] += (gain * (drive - fast))[64:]
        slow += (fast - slow) / (1 + np.exp(-recovery))
        w = np.clip(w + now * (number > 0) * (g - h * np.outer(drive, a) - w), -1, 1)
        mean = mean + now * a
        code.append((fast - fatigue * slow + bias)[64:72])
    return w, mean, np.array(code)


def test_it_agrees_with_a_float64_loop(evolved, corpus):
    (born,), speech = (
        evolved.network.newborn([evolved.best_genome], [1]),
        evolved.network.spectrum(corpus.recordings[0]),
    )
    (grown,), (w, mean, _) = innately.hear([born], [[speech]]), live(born, speech, 0.02)
    np.testing.assert_allclose(grown.weights, w, atol=1e-4)
    np.testing.assert_allclose(grown.learned["mean"], mean, atol=1e-4)
    np.testing.assert_allclose(grown.encode(speech), live(grown, speech, 0)[2], atol=1e-4)


def test_weights_settle_at_the_template_less_what_varies_most_in_the_sound(evolved):
    random, genome = np.random.default_rng(0), evolved.best_genome
    genome = genome._replace(time_constants=np.full_like(genome.time_constants, 3.7))
    plain = replace(evolved.network, config=evolved.config.model_copy(update={"frontend": Frontend()}))
    sound = 0.5 + random.normal(size=(8000, 3)) @ random.normal(0, 0.1, (3, 64))
    (grown,), gain = innately.hear(plain.newborn([genome], [0]), [[sound]]), 1 - np.exp(-10 / 3.7)
    covariance = np.cov(signal.lfilter([gain], [1, gain - 1], sound, axis=0).T)
    template = np.repeat(genome.rules[:256, 0].reshape(16, 16), 4, axis=1)
    expected = np.linalg.solve(np.eye(64) + 3 * covariance, template.T).T
    assert np.abs(grown.weights[72:, :64] - expected).max() < 0.1 * np.abs(template - expected).max()


def test_lone_vowels_differ_by_at_least_half_of_what_they_do_in_speech(evolved, corpus):
    spoken = [each for each in corpus.split()[1].recordings if {"iy", "aa"} <= set(each.labels)]
    assert len(spoken) >= 2
    for each in spoken:
        tokens, labels = evolved.encode(each.audio())[each.midpoints], np.array(each.labels)
        in_speech = np.linalg.norm(tokens[labels == "iy"].mean(0) - tokens[labels == "aa"].mean(0))
        hiss = np.random.default_rng(0).normal(0, 1e-3 * each.audio().std(), 4800)
        i, a, quiet = (evolved.encode(x)[15] for x in (held(each, "iy"), held(each, "aa"), hiss))
        assert min(map(np.linalg.norm, (i - a, i - quiet, a - quiet))) > in_speech / 2


def test_the_code_hears_no_more_than_20_ms_ahead(evolved, corpus):
    samples = corpus.recordings[0].audio()
    louder_later = np.concatenate([samples[:16000], 30 * samples[16000:]])
    assert np.array_equal(evolved.encode(samples)[:98], evolved.encode(louder_later)[:98])


def test_the_stored_mean_is_that_of_the_training_speakers(evolved, corpus):
    frontend = evolved.network.config.frontend
    frames = np.concatenate([spectrum(each.audio(), frontend) for each in corpus.split()[0].recordings])
    np.testing.assert_allclose(frontend.mean, frames.mean(axis=0), atol=6e-4)


def test_the_running_mean_is_exponential():
    bands, start = np.random.default_rng(0).uniform(0.3, 0.7, (5000, 64)), np.linspace(0.4, 0.6, 64)
    mean = start + signal.lfilter([1 / 200], [1, 1 / 200 - 1], bands - start, axis=0)
    heard = network_input(bands, Frontend(normalise="running", mean=start.tolist()))
    np.testing.assert_allclose(heard, 0.5 + bands - mean, atol=1e-5)


def test_a_search_carries_on_from_a_seed_genome(evolved, corpus):
    seeded = innately.evolve("strong", corpus=corpus, generations=2, seeds=[evolved.best_genome], **SHORT)
    first, seed, after = evolved.history["mean"][0], evolved.runs.rescored[0], seeded.runs.rescored[0]
    assert after >= seed > first
    assert seeded.finalists.dropna().rescored.max() > seed - 0.25 * (seed - first)  # so do its descendants


def test_it_evolves_networks_that_learn_from_speech(evolved, corpus):
    (train, test), network = corpus.split(), evolved.network
    speech, unevolved = (
        list(map(network.spectrum, train.recordings)),
        innately.random_genomes(evolved.config, 1),
    )
    born = network.newborn([network.genome, network.genome, *innately.unstack(unevolved)], [0] * 3)
    grown = innately.hear(born, [speech, [np.zeros((100, 64))], speech], 30)
    heard = list(map(network.spectrum, test.recordings)), [each.midpoints for each in test.recordings]
    tokens = np.concatenate(encode([*grown, born[0]], *heard), axis=1)
    learned, *others = abx_error(tokens, np.concatenate([each.labels for each in test.recordings]))
    assert learned < 0.8 * min(others)  # than in silence, than unevolved, and than at birth


def test_a_run_is_the_same_beside_another(evolved, corpus):
    both = innately.evolve("strong", corpus=corpus, generations=3, replicates=2, **SHORT).history
    assert both.best[:4].tolist() == evolved.history.best[:4].tolist() != both.best[4:].tolist()


def test_a_network_that_centres_each_file_says_what_that_does(evolved, caplog):
    centring = evolved.config.model_copy(update={"frontend": Frontend(normalise="centre")})
    old = replace(evolved.network, config=centring)
    old.encode(np.zeros((256, 64)))
    assert not caplog.text
    old.encode(np.zeros((30, 64)))
    assert "lone vowel" in caplog.text
