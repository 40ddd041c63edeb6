from dataclasses import replace

import jax
import numpy as np
import pytest

from innately import draws
from innately.datasets.speech import Corpus, synthetic_corpus
from innately.errors import InputError
from innately.evo import tape as tapes
from innately.evo.config import EvolveConfig
from innately.evo.ears import Ears
from innately.evo.equations import equations_of
from innately.evo.founders import Founders, random_genomes
from innately.evo.genome import blank, stack, take
from innately.evo.life import Simulator
from innately.evo.packing import in_lanes
from innately.evo.params import params_of
from innately.evo.scoring import Evaluation, scorer
from innately.evo.unused import unused_settings, without_unused
from innately.evo.validation import split
from innately.evo.world import World
from tests.evo.reference import live, toy_corpus
from tests.evo.test_tape import EAR, KEYS, lives, numbered

EARS = {"ear_shift": 9.5, "ear_stretch": 1.1, "ear_gain": 2, "ear_offset": 0.1}


def through(key, frames, vary, rest):
    """An ear by `np.interp`, in float64."""
    bands = np.arange(frames.shape[1])
    drawn = np.array(draws.symmetric(key, np.arange(2 + 2 * len(bands))), float)
    places = bands.mean() + (bands - bands.mean()) * vary.ear_stretch ** drawn[1] + vary.ear_shift * drawn[0]
    heard = [np.interp(places, np.arange(-1, len(bands) + 1), np.pad(frame - rest, 1)) for frame in frames]
    return rest + vary.ear_gain ** drawn[2::2] * np.array(heard) + vary.ear_offset * drawn[3::2]


@pytest.mark.parametrize(
    ("bands", "vary"),
    [(64, EARS), (13, {"ear_shift": 20}), (80, {"ear_stretch": 1.2}), (64, {"ear_gain": 3})],
)
def test_an_ear_interpolates_the_bands(bands, vary):
    config = EvolveConfig(vary=vary, frontend={"normalise": "centre"})
    ears, frame = Ears.of(config, bands), np.random.default_rng(0).random((1, bands), np.float32)
    hear = jax.jit(jax.vmap(lambda key: ears.draw((key, params_of(config).at(0)))(in_lanes(frame[0]))))
    for key, heard in zip(KEYS, hear(KEYS[:20]), strict=False):
        np.testing.assert_allclose(heard, in_lanes(through(key, frame, config.vary, 0.5)[0]), atol=2e-5)


def test_a_life_learns_and_is_tested_through_one_ear():
    config = EvolveConfig(vary=EARS, train_seconds=1, test_seconds=1, lives=1, birth_scale=0, engine="fused")
    corpus, genome = toy_corpus(), blank([4] * 16, [], [1] * 8, 1)
    genome.connections[16:, :16] = np.random.default_rng(0).random((8, 16)) < 0.3
    genome.rules[0] = [0, 0, 0.1, 0.2, -1, 0, 0]
    score = scorer(config, corpus, fitness=lambda outputs, phones: outputs.sum())
    found = score(stack([genome]), jax.random.key(0))[0]

    key = draws.branch(draws.branch(jax.random.bits(jax.random.key(0), (2,), "uint32"), 0), 0)
    tape, extent = tapes.record(corpus.split(0)[0], config, EAR, 0)
    heard = tapes.exposure(jax.device_put(tape), extent, draws.branch(key, "speech"), params_of(config).at(0))
    frames = through(draws.branch(key, "ear"), tape.frames.swapaxes(1, 2).reshape(-1, 64), config.vary, 0)
    weights, _ = live(genome, np.zeros((72, 72)), frames[heard.train_rows], config.learning_rate)
    _, code = live(genome, weights, frames[heard.test_rows], 0)
    assert found == pytest.approx(code[heard.at[heard.phones >= 0]].sum(), rel=1e-4) and found > 10


def test_a_life_stays_in_one_corpus_and_is_tested_on_its_phones():
    first, second = numbered([40, 55, 31, 47] * 2), numbered([20, 24, 17] * 4, 100, "xyz")
    config = EvolveConfig(train_seconds=1, test_seconds=0.7)
    frames, heard = lives(first, config, World(config, first, [second]))
    foreign = frames[heard.test_rows[:, 0], 0] >= 100
    assert 0.4 < foreign.mean() < 0.6
    held_out = {int(each.speaker) for each in second.split(0)[1].recordings}
    assert set(frames[:, 0]) == {*range(8), *range(100, 112)} - held_out
    for abroad, train, test, count, at, phones, _ in zip(foreign, *heard, strict=True):
        assert count == ((frames[:, 0] >= 100).sum() // 3 if abroad else 70)
        test = test[:count]
        assert ((frames[[*train, *test], 0] >= 100) == abroad).all()
        assert not set(frames[train, 0]) & set(frames[test, 0])
        assert np.array_equal(at[phones >= 0], np.flatnonzero(frames[test, 1] % 3 == 0))
        assert np.array_equal(phones[phones >= 0], frames[test, 1][at[phones >= 0]] // 3 % (2 + abroad))


def test_another_corpus_cannot_bring_back_held_out_speech():
    corpus = toy_corpus(speakers=12)
    again = Corpus(tuple(replace(each, part=None) for each in corpus.recordings))
    config = EvolveConfig(validation={"speakers": 2}, split_seed=1)
    train = split(corpus, config.validation, 1).train
    assert set(World(config, corpus, [again]).corpora[0].speakers) < set(train.speakers)


def test_held_out_speakers_come_back_neither_in_other_words_nor_as_noise():
    larger = synthetic_corpus(voices=8, sentences=2)
    firsts = {each.speaker: replace(each, part=None) for each in larger.recordings}
    main = Corpus(tuple(firsts.values()))
    further = Corpus(tuple(replace(each, part="train") for each in larger.recordings))
    config = EvolveConfig(vary={"snr": 0}, split_seed=1)
    train, test = main.split(1)
    more = Corpus((*further.recordings, replace(further.recordings[0], name="t", speaker="t", part="test")))
    assert not set(World(config, main, [more]).corpora[0].speakers) & set(test.speakers)
    speech = train.recordings[0]
    worlds = (World(config, main, noise=sounds.recordings) for sounds in (main, train))
    np.testing.assert_array_equal(*(world.noisy(speech, speech.audio()) for world in worlds))
    with pytest.raises(InputError, match="holds out"):
        World(config, main, noise=test.recordings)


@pytest.mark.parametrize("hum", [False, True])
def test_a_life_hears_one_level_of_noise(hum):
    time = np.arange(8000) / 16000
    tones = [np.sin(2 * np.pi * 1000 * time) * size for size in (0.1, 0.2, 0.3, 0.4)]
    corpus = Corpus.from_arrays(tones, [[(0, 0.2, "a"), (0.2, 0.4, "b")]] * 4, "pqrs", rate=16000)
    sounds = Corpus.from_arrays([np.sin(2 * np.pi * 5000 * time[:3200])], [[]], "n", rate=16000).recordings
    config = EvolveConfig(vary={"snr": 10, "snr_spread": 5}, train_seconds=1, test_seconds=0.5)
    world = World(config, corpus, noise=sounds * hum)
    added = world.noisy(corpus.recordings[1], tones[1])[1] - tones[1]
    assert 20 * np.log10(tones[1].std() / added.std()) == pytest.approx(10, abs=0.1)
    power = np.abs(np.fft.rfft(added)) ** 2
    assert (power[2500] > 0.99 * power.sum()) == hum

    tape, _ = tapes.record(corpus, config, EAR, 0, world)
    _, heard = lives(corpus, config, world)
    at_5_khz = 70 * tape.frames.swapaxes(1, 2).reshape(-1, 64)[:, 39]
    train, test = at_5_khz[heard.train_rows].mean(1), at_5_khz[heard.test_rows].mean(1)
    steps, counts = np.unique(np.rint((train - np.median(train)) / 5), return_counts=True)
    assert list(steps) == [-1, 0, 1] and counts.min() > 70 and np.abs(train - test).max() < 2.5


def test_fitness_pays_for_connections_and_genes():
    config = EvolveConfig(train_seconds=1, test_seconds=1, lives=1, rules=3)
    genome = blank([4] * 16, [], [1] * 8, 3)
    genome.connections[16, :2], genome.connections[17, 5] = 1, 3
    genome.rules[0, :2], genome.rules[1], genome.rules[2, 4] = 1, 1, -1
    costly = config.model_copy(update={"cost": type(config.cost)(connections=0.5, genes=0.125)})
    free, paid = (scorer(c, toy_corpus())(stack([genome]), jax.random.key(0))[0] for c in (config, costly))
    assert free - paid == pytest.approx(12 * 0.5 + 3 * 0.125)


def test_a_sweep_takes_these_settings_in_every_spelling():
    spellings = (
        {"vary": {"ear_shift": [0, 4], "ear_gain": 2}},
        {"vary": {"ear_gain": 2}, "sweep": {"vary": {"ear_shift": [0, 4]}}},
        {"vary": {"ear_gain": 2}, "sweep": {"vary.ear_shift": [0, 4]}},
    )
    for settings in spellings:
        points = EvolveConfig(**settings).points()
        assert [(each.vary.ear_shift, each.vary.ear_gain) for each in points] == [(0, 2), (4, 2)]
    assert spellings[0]["vary"]["ear_shift"] == [0, 4]
    with pytest.raises(ValueError, match=r"cannot vary vary\.noise"):
        EvolveConfig(sweep={"vary.noise": [1]})
    idle = EvolveConfig(vary={"snr_spread": [5, 10]})
    assert unused_settings(idle) == {"sweep.vary.snr_spread": "vary.snr is not set"}
    assert without_unused(idle) == EvolveConfig()


def test_what_cannot_vary_is_refused():
    features, speech = toy_corpus(), synthetic_corpus()
    for settings, corpus, corpora, noise, words in (
        ({"snr": 0}, features, (), (), "holds features"),
        ({}, features, [speech], (), "all hold audio"),
        ({}, speech, (), speech.recordings, "set vary.snr"),
        ({"corpora": ["elsewhere"]}, features, (), (), "give it as corpora="),
        ({}, features, [numbered([200])], (), "corpus 1 of vary.corpora: .* two recordings"),
    ):
        with pytest.raises(InputError, match=words):
            World(EvolveConfig(vary=settings), corpus, corpora, noise)


def test_the_rest_of_a_sweep_changes_no_bit():
    corpus, small = toy_corpus(), {"train_seconds": 1, "test_seconds": 1, "lives": 2, "engine": "fused"}
    alone = EvolveConfig(vary={"ear_shift": 3}, **small)
    swept = EvolveConfig(vary={"ear_shift": [0, 3], "ear_stretch": [1, 1.1]}, cost={"genes": [0, 1]}, **small)
    genomes, simulator = random_genomes(alone, 3), Simulator(equations_of(alone), Founders.of(alone).packing)

    def fitness(config, *runs):
        tape, extent = tapes.record(corpus, config, EAR, 0)
        score = jax.jit(Evaluation.of(config, simulator, extent, None).__call__)
        genes = take(genomes, np.tile(np.arange(3), len(runs)))
        return score(
            tape, params_of(config), None, np.repeat(runs, 3), genes, np.tile(KEYS[:3], (len(runs), 1))
        )

    standard, shifted = np.split(fitness(swept, 0, 2), 2)
    assert np.array_equal(shifted, fitness(alone, 0)) and (shifted != standard).all()
