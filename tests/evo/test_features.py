"""Evolution on front ends of other widths and ranges."""

import logging
from contextlib import nullcontext

import numpy as np
import pytest

import innately
from innately import EvolveConfig, InputError
from innately.datasets.speech import Corpus, Recording
from innately.datasets.speech.sounds import MemorySound
from innately.evo.equations import equations_of
from innately.evo.frontend import network_input
from innately.evo.genome import blank
from innately.evo.hearing import Ear, calibrated
from innately.evo.models import MODELS
from innately.evo.width import fitted
from tests.evo.reference import toy_corpus

SCALES = np.geomspace(1e3, 1e-3, 39)


def corpus_of(width):
    return Corpus.from_arrays([np.full((10, width), 2.0)], [[(0, 0.1, "a")]], ["s"])


@pytest.mark.parametrize("inputs", [(4,) * 16, (64,), (1,) * 64, (8, 56)])
@pytest.mark.parametrize("width", [1, 13, 39, 64, 80, 768, 1024])
def test_inputs_are_scaled_to_any_width(inputs, width):
    config = fitted(EvolveConfig(inputs=inputs, variants=[{"inputs": [32, 32]}]), corpus_of(width))
    assert [sum(shape[0]) for shape in config.shapes()] == [width] * 2
    assert fitted(EvolveConfig(**config.model_dump()), corpus_of(width)) == config  # valid, and settled
    if width % 64 == 0 and max(inputs) * width <= 256 * 64:
        assert config.inputs == tuple(size * width // 64 for size in inputs)


@pytest.mark.parametrize(
    ("inputs", "corpus", "message"),
    [
        ([4] * 15, toy_corpus(), "64 bands, not to 60"),
        ([40, 40], corpus_of(39), "39 bands, not to 80"),
        ([64], corpus_of(1025), "limit is 1,024"),
    ],
)
def test_inputs_that_cannot_fit_are_refused(inputs, corpus, message):
    with pytest.raises(InputError, match=message):
        innately.evolve(corpus=corpus, inputs=inputs, progress=False)


def heard(corpus, **settings):
    config = fitted(EvolveConfig(**settings), corpus)
    equations = equations_of(config, learning=False)
    ear = Ear(equations, calibrated(config, equations, corpus).frontend)
    return np.concatenate([ear.input(each) for each in corpus.recordings])


def test_features_of_any_range_fill_the_inputs_range():
    features = np.random.default_rng(0).normal(-3 * SCALES, SCALES, (2000, 39))
    features[:, 5] = 7.0
    corpus = Corpus.from_arrays([features], [[(0, 20, "a")]], ["s"])
    found = heard(corpus, frontend={"scale": "mel"})
    np.testing.assert_allclose(found.mean(0), 0.5, atol=1e-4)
    np.testing.assert_allclose(found.std(0), (np.arange(39) != 5) / 6, atol=1e-4)
    assert np.abs(heard(corpus, frontend={"normalise": "running"}) - found.clip(0, 1)).max() < 0.05
    assert np.array_equal(heard(corpus, frontend={"rescale": False}), np.float32(features))
    assert np.array_equal(heard(toy_corpus())[:150], toy_corpus().recordings[0].spectrum)


@pytest.mark.parametrize(
    ("factor", "shift", "fits"), [(1.5, 1, True), (1, 3, False), (0.2, 0, False), (5, 0, False)]
)
def test_a_range_that_was_found_for_other_features_is_refused(factor, shift, fits):
    features = np.random.default_rng(0).normal(shift, factor, (2000, 39))
    corpus = Corpus.from_arrays([features], [[(0, 20, "a")]], ["s"])
    with nullcontext() if fits else pytest.raises(InputError, match="other features"):
        found = heard(corpus, frontend={"rescale": True, "low": [-3] * 39, "high": [3] * 39})
        np.testing.assert_allclose(found, (features + 3) / 6, atol=1e-6)


def test_settings_with_features_refuse_audio():
    with pytest.raises(InputError, match="holds audio"):
        innately.scorer(
            EvolveConfig(corpus="speech", features="mfcc"), innately.synthetic_corpus(voices=2, sentences=1)
        )


def test_a_models_own_spectrum_is_rescaled_on_request(monkeypatch, caplog):
    class Decibels(innately.Listener):
        def spectrum(self, samples):
            return 70 * super().spectrum(samples) - 70

    monkeypatch.setitem(MODELS, "decibels", Decibels())
    corpus = innately.synthetic_corpus(voices=2, sentences=1)
    monkeypatch.setattr(logging.getLogger("innately"), "propagate", True)
    assert heard(corpus, model="decibels").min() < -50 and "frontend.rescale" in caplog.text
    found = heard(corpus, model="decibels", frontend={"rescale": True})
    np.testing.assert_allclose(found.std(0), 1 / 6, atol=1e-4)


def test_a_run_on_a_folder_of_features_keeps_its_rate_and_range(tmp_path):
    (labels := tmp_path / "labels").mkdir()
    (features := tmp_path / "features").mkdir()
    for each in toy_corpus().recordings:
        rows = (f"{2 * a} {2 * b} {label}\n" for (a, b), label in zip(each.spans, each.labels, strict=True))
        (labels / f"{each.speaker}.phn").write_text("".join(rows))
        np.save(features / each.speaker, (each.spectrum[:, :39] - 3) * SCALES)
    settings = {"train_seconds": 1, "test_seconds": 1, "generations": 1, "population": 2, "lives": 1}
    settings |= {"finalists": 1, "final_trials": 1, "labels": {"feature_rate": 50, "speakers": "file"}}
    result = innately.evolve(corpus=labels, features=features, engine="xla", progress=False, **settings)
    assert sum(result.config.inputs) == 39 and result.abx.set_index("code").abx_error["own input"] < 5
    raw = np.repeat(np.load(features / "s0.npy"), 2, axis=0)
    assert abs(network_input(raw, result.config.frontend).mean() - 0.5) < 0.05
    assert np.array_equal(innately.encode(result, features / "s0.npy")["s0"], result.network.encode(raw))
    np.save(tmp_path / "turned", raw.T)
    with pytest.raises(InputError, match="transpose"):
        innately.encode(result, tmp_path / "turned.npy")


def test_a_network_that_hears_audio_refuses_other_features():
    genome = blank([64], [], [1], 1)
    network = innately.Network(genome, np.zeros((65, 65)), EvolveConfig())
    with pytest.raises(InputError, match="evolved on audio"):
        network.spectrum(Recording("a", "s", MemorySound(np.full((10, 64), -3, np.float32))))
