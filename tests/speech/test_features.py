"""Folders of precomputed features, in place of audio."""

import json
import pickle
import shutil

import numpy as np
import pytest
import soundfile

from innately import InputError
from innately.datasets.speech import Corpus, CorpusSettings, load_corpus, load_features
from innately.datasets.speech.features import in_frames
from innately.launch.corpus_command import info

NAMES = {"train/ann/a": 2.0, "train/bo/b": 2.4, "test/cy/c": 3.0}
AT_50 = CorpusSettings(feature_rate=50)


def values(name, rate=50, width=39):
    """One frame short, as a window of 25 ms leaves them."""
    shape = round(NAMES[name] * rate) - 1, width
    return np.random.default_rng(len(name)).normal(-40, 300, shape).astype(np.float16)


def write(root, *, labels=True, arrays=True, audio=False, flat=False, rate=50):
    for name, seconds in NAMES.items():
        path = root / (name.rpartition("/")[2] if flat else name)
        path.parent.mkdir(parents=True, exist_ok=True)
        unit = 8000 if audio else 16000
        if labels:
            path.with_suffix(".phn").write_text(f"0 {unit} aa\n{unit} {round(seconds * unit)} s\n")
        if arrays:
            np.save(path, values(name, rate))
        if audio:
            soundfile.write(path.with_suffix(".wav"), np.sin(np.arange(seconds * unit)), unit)
    return root


@pytest.mark.parametrize("labels", ["beside", "alone", "with audio"])
@pytest.mark.parametrize("kind", [np.float16, np.float64])
def test_features_get_their_labels_speakers_and_parts(tmp_path, labels, kind):
    folder = write(tmp_path / "corpus", arrays=labels == "beside", audio=labels == "with audio")
    features = None if labels == "beside" else write(tmp_path / "features", labels=False, flat=True)
    for path in tmp_path.rglob("*.npy"):
        np.save(path, np.load(path).astype(kind)[None])
    corpus = load_corpus(folder, AT_50, features=features)
    assert (corpus.bands, corpus.has_audio, corpus.skipped, corpus.unused_settings) == (39, False, (), {})
    assert [half.speakers for half in corpus.split()] == [("ann", "bo"), ("cy",)]
    for recording in corpus.recordings:
        assert recording.midpoints.tolist() == [50, round(50 + 50 * NAMES[recording.name])]
        assert recording.spectrum.dtype == np.float32
        assert np.array_equal(recording.spectrum, np.repeat(values(recording.name), 2, axis=0))
    assert corpus.fingerprint == load_corpus(write(tmp_path / "plain"), AT_50).fingerprint


def test_audio_is_read_unless_features_are_asked_for(tmp_path):
    folder = write(tmp_path, audio=True)
    corpus = load_corpus(folder, AT_50)
    assert corpus.has_audio and corpus.bands == 64 and "feature_rate" in corpus.unused_settings
    assert load_corpus(folder, AT_50, features=folder).bands == load_features(folder).bands == 39


@pytest.mark.parametrize("rate", [12.5, 50, 75, 22050 / 256, 100, 125, 200, 333.3])
def test_a_frame_holds_the_features_of_its_own_time(rate):
    times = (np.arange(int(20 * rate)) + 0.5) / rate
    found = in_frames(times[:, None], rate)[:, 0]
    error = found - (np.arange(len(found)) + 0.5) / 100
    assert 1998 <= len(found) <= 2000 and np.abs(error).max() <= 0.5 / rate + 1e-5
    assert abs(error.mean()) < 0.002


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a file was unpickled",)


def with_value(value):
    array = values("train/bo/b").astype(float)
    array[7, 3] = value
    return array


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: np.save(path, np.load(path).T), "b.npy has 119 dimensions.*transpose"),
        (lambda path: np.save(path, np.load(path)[:, 1:]), r"b.npy has 38 dimensions.*dimensions\)$"),
        (lambda path: np.save(path, with_value(np.nan)), "b.npy holds NaN or infinity, first in frame 7"),
        (lambda path: np.save(path, with_value(1e300)), "b.npy holds NaN or infinity"),
        (lambda path: np.save(path, np.array([Trap()], object)), "b.npy.*pickled"),
        (lambda path: path.write_bytes(pickle.dumps(Trap())), "b.npy.*pickled"),
        (lambda path: path.write_bytes(path.read_bytes()[:500]), "b.npy.*cut short"),
        (lambda path: path.write_bytes(b""), "b.npy.*cut short"),
        (lambda path: np.save(path, np.arange(119)), r"shape \(119,\), and not \(frames, dimensions\)"),
        (lambda path: np.save(path, np.load(path)[:50]), "b.npy has 50 frames.* ends? at 2.40 s"),
        (lambda path: path.unlink(), "no .npy file for .*train/bo/b"),
    ],
)
@pytest.mark.parametrize("audio", [False, True])
def test_a_bad_file_is_named_with_its_fault(tmp_path, damage, message, audio):
    damage(write(tmp_path, audio=audio) / "train/bo/b.npy")
    with pytest.raises(InputError, match=message):
        load_corpus(tmp_path, AT_50, features=tmp_path if audio else None)


@pytest.mark.parametrize(("rate", "given"), [(50, None), (200, None), (100, 50), (125, None)])
@pytest.mark.parametrize("audio", [False, True])
def test_a_wrong_frame_rate_is_refused_with_the_right_one(tmp_path, rate, given, audio):
    write(tmp_path, rate=rate, audio=audio)
    with pytest.raises(InputError, match=rf"feature_rate.*about ({rate}|{rate - 1})$"):
        load_corpus(tmp_path, CorpusSettings(feature_rate=given), features=tmp_path)


def test_transposed_clips_of_one_length_are_found_out(tmp_path):
    for path in [*write(tmp_path).rglob("*.npy")]:
        np.save(path, np.ones((768, 99)))
        shutil.copy(tmp_path / "train/ann/a.phn", tmp_path / "labels")
        shutil.move(tmp_path / "labels", path.with_suffix(".phn"))
    with pytest.raises(InputError, match="transpose it"):
        load_corpus(tmp_path, AT_50)


def test_a_file_that_changes_is_noticed(tmp_path):
    corpus = load_corpus(write(tmp_path), AT_50)
    np.save(tmp_path / "test/cy/c.npy", values("test/cy/c").astype(float) + 1)
    with pytest.raises(InputError, match="has changed"):
        _ = corpus.split()[1].recordings[0].spectrum
    assert load_corpus(tmp_path, AT_50).digest != corpus.digest


def test_features_in_memory_are_like_those_in_files():
    arrays, phones = [*map(values, NAMES)], [[(0, 1, "aa"), (1, end, "s")] for end in NAMES.values()]
    corpus = Corpus.from_arrays(arrays, phones, "abc", feature_rate=50)
    assert np.array_equal(corpus.recordings[0].spectrum, np.repeat(arrays[0], 2, axis=0))
    with pytest.raises(InputError, match="16,000 frames"):  # a stereo waveform, without its rate
        Corpus.from_arrays([np.zeros((16000, 2))], [[(0, 1, "aa")]], "a")


def test_corpus_info_describes_features_with_labels_and_without(tmp_path, capsys):
    info(write(tmp_path / "labelled"), settings=AT_50)
    assert "features, not audio: 39 a frame, from -1." in capsys.readouterr().out
    info(write(tmp_path / "bare", labels=False), True, AT_50)
    facts = json.loads(capsys.readouterr().out)
    assert (facts["features"], facts["seconds"], facts["phones"]) == (39, 7.34, {})
