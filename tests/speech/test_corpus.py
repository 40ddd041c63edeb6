import numpy as np
import pytest
from scipy import signal

from innately.datasets.speech import CONTINUA, Corpus, continuum, level, spectrum, synthetic_corpus
from innately.errors import InputError
from tests.speech.files import MAP, noise


def test_the_spectrum_agrees_with_scipys():
    audio = signal.lfilter([1], [1, -0.99], noise(25.003))
    window = signal.get_window("hamming", 160, fftbins=False)
    power = signal.spectrogram(
        audio, window=window, noverlap=0, nfft=256, detrend=False, return_onesided=False
    )[2]
    decibels = 10 * np.log10(power[1:129].T.reshape(2500, 64, 2).sum(axis=2))
    expected = np.clip(1 + (decibels - np.percentile(decibels, 99.9)) / 70, 0, 1)
    np.testing.assert_allclose(spectrum(audio), expected, atol=1e-5)


def test_a_given_level_keeps_a_treatment_and_silence_is_zero():
    audio = noise(1)
    np.testing.assert_allclose(spectrum(audio / 10), spectrum(audio), atol=1e-5)
    np.testing.assert_allclose(
        spectrum(audio / 10, level(audio)).mean(), spectrum(audio).mean() - 2 / 7, atol=1e-3
    )
    assert not spectrum(np.zeros(1600)).any()


def corpus_of(speakers, **options):
    spectra = np.random.default_rng(0).random((len(speakers), 50, 64))
    return Corpus.from_arrays(list(spectra), [MAP] * len(speakers), speakers, **options)


def test_a_seeded_split_keeps_speakers_apart():
    corpus = corpus_of(list("abcdefgh") * 2)
    splits = [tuple(part.speakers for part in corpus.split(seed)) for seed in (0, 0, 1, 2, 3)]
    assert splits[0] == splits[1] and len(set(splits)) > 2
    assert all(sorted(train + test) == list("abcdefgh") and len(test) == 2 for train, test in splits)
    assert corpus_of(list("abc"), test_speakers=["b"]).split(5)[1].speakers == ("b",)


def test_one_speaker_is_split_by_recording_and_says_so():
    corpus = corpus_of(["a"] * 4)
    assert [len(part.recordings) for part in corpus.split()] == [3, 1]
    assert "same speaker" in corpus.held_out
    with pytest.raises(InputError, match="two recordings"):
        corpus_of(["a"]).split()


def test_a_sample_takes_speakers_in_turn():
    assert corpus_of(list("aaaaaaaabc")).sample(1.5).speakers == ("a", "b", "c")


def test_waveforms_at_any_rate():
    [recording] = Corpus.from_arrays([noise(0.5, 8000)], [MAP], ["a"], rate=8000).recordings
    assert (recording.labels, recording.midpoints.tolist()) == (("m", "aa", "p"), [15, 27, 42])
    assert recording.spectrum[:, :28].mean() > recording.spectrum[:, 36:].mean() + 0.4


@pytest.mark.parametrize(
    ("array", "phones", "options", "message"),
    [
        (noise(0.5), MAP, {}, "give `rate`"),
        (np.full((50, 64), np.nan), MAP, {}, "NaN"),
        (np.zeros((2, 8000)), MAP, {"rate": 16000}, "channels"),
        (noise(0.5), [(0, 8000, "m")], {"rate": 16000}, "in seconds"),
        (noise(0.5), ["m"], {"rate": 16000}, "start, end, label"),
        (noise(0.5), MAP, {"rate": 16000, "test_speakers": ["an"]}, "did you mean 'ann'"),
    ],
)
def test_bad_arrays_are_named(array, phones, options, message):
    with pytest.raises(InputError, match=message):
        Corpus.from_arrays([array], [phones], ["ann"], **options)


def test_the_synthesiser_is_seeded_and_marked():
    first, again, other = (synthetic_corpus(seed, voices=2, sentences=1) for seed in (0, 0, 1))
    assert first.digest == again.digest != other.digest
    np.testing.assert_array_equal(first.recordings[0].audio(), again.recordings[0].audio())
    assert all(part.synthetic for part in first.split())


def test_synthetic_labels_carry_over_to_unheard_voices():
    (train, labels), (test, truth) = (
        (np.concatenate([r.spectrum[r.midpoints] for r in part]), np.concatenate([r.labels for r in part]))
        for part in (half.recordings for half in synthetic_corpus(voices=8).split())
    )
    nearest = ((test[:, None] - train[None]) ** 2).sum(axis=2).argmin(axis=1)
    assert len(set(labels)) == 21
    assert np.mean(labels[nearest] == truth) > 0.5


@pytest.mark.parametrize("name", CONTINUA)
def test_a_continuum_moves_steadily_from_one_phone_to_the_other(name):
    steps = continuum(*CONTINUA[name], steps=5)
    assert (steps[0].labels[0], steps[-1].labels[0]) == CONTINUA[name][:2]
    distances = [np.linalg.norm(step.spectrum - steps[0].spectrum) for step in steps]
    assert (np.diff(distances) > 0).all()


def test_a_continuum_needs_like_phones():
    with pytest.raises(InputError, match="between two"):
        continuum("b", "aa")
