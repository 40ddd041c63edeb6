import jax
import numpy as np
import pytest

from innately.datasets.speech import Corpus
from innately.errors import InputError
from innately.evo import tape as tapes
from innately.evo.config import EvolveConfig
from innately.evo.equations import equations_of
from innately.evo.hearing import Ear
from innately.evo.params import params_of
from innately.evo.world import check_corpus

EAR = Ear(equations_of(EvolveConfig()), EvolveConfig().frontend)
KEYS = np.random.default_rng(0).integers(2**32, size=(300, 2), dtype=np.uint32)


def numbered(lengths, first=0, labels="ab"):
    """Each frame's first two bands give its recording and its place. Every third frame is a phone."""
    spectra = [np.zeros((length, 64)) for length in lengths]
    for number, spectrum in enumerate(spectra, first):
        spectrum[:, 0], spectrum[:, 1] = number / 1024, np.arange(len(spectrum)) / 1024
    phones = [
        [((t + 0.1) / 100, (t + 0.9) / 100, labels[t // 3 % len(labels)]) for t in range(0, length, 3)]
        for length in lengths
    ]
    return Corpus.from_arrays(spectra, phones, [str(first + number) for number in range(len(lengths))])


def lives(corpus, config, world=None):
    tape, extent = tapes.record(corpus, config, EAR, 0, world)
    params = params_of(config).at(0)
    draw = jax.jit(jax.vmap(lambda key, tape: tapes.exposure(tape, extent, key, params), (0, None)))
    heard = jax.tree.map(np.asarray, draw(KEYS, tape))
    return np.rint(1024 * tape.frames[:, :2, 0]).astype(int), heard


def test_a_life_is_tested_on_other_recordings_at_every_midpoint():
    frames, heard = lives(
        numbered([40, 55, 31, 60, 47, 52, 38, 44]), EvolveConfig(train_seconds=1, test_seconds=0.7)
    )
    for train, test, _, at, phones, durations in zip(*heard, strict=True):
        assert (durations == 1).all()
        assert len(set(train)) == 100 and len(set(test)) == 70
        assert not set(frames[train, 0]) & set(frames[test, 0])
        places = frames[test, 1]
        assert np.array_equal(at[phones >= 0], np.flatnonzero(places % 3 == 0))
        assert np.array_equal(phones[phones >= 0], places[at[phones >= 0]] % 2)
    assert len(np.unique(heard.train_rows)) == len(np.unique(heard.test_rows)) == len(frames)


def test_one_short_recording_is_heard_again_in_training_but_never_in_both_phases():
    frames, heard = lives(numbered([200]), EvolveConfig())
    assert heard.train_rows.shape[1] == 9000 and heard.test_rows.shape[1] == 200 // 3
    assert heard.train_rows.min() == 0 and heard.train_rows.max() == len(frames) - 1
    for train, test in zip(heard.train_rows, heard.test_rows, strict=True):
        assert len(set(train)) >= 200 // 3 and not set(train) & set(test)


def test_a_long_corpus_gives_each_tape_a_new_sample_of_one_size(monkeypatch):
    monkeypatch.setattr(tapes, "LONGEST_TAPE", 310)
    corpus = numbered([50] * 20)
    recorded = [tapes.record(corpus, EvolveConfig(), EAR, number)[0].frames for number in range(20)]
    assert {len(frames) for frames in recorded} == {310}
    assert len(np.unique(np.concatenate(recorded)[:, 0, 0])) == 20


def test_speech_that_cannot_rank_genomes_is_refused():
    with pytest.raises(InputError, match=r"only 0\.20 s"):
        check_corpus(numbered([20]))
    with pytest.raises(InputError, match="two phones"):
        check_corpus(Corpus.from_arrays([np.zeros((99, 64))], [[(0, 0.5, "a")]], ["one"]))
