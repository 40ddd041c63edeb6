import os
import shutil

import numpy as np
import pytest
import soundfile

from innately.datasets.speech import CorpusSettings, describe_changes, load_audio, load_corpus, spectrum
from innately.errors import InputError
from tests.speech.files import MAP, noise, phn, textgrid, write_audio, write_pair


def test_midpoints_and_spectrum(tmp_path):
    write_pair(tmp_path, "ann/one")
    [recording] = load_corpus(tmp_path).recordings
    assert (recording.name, recording.speaker, recording.labels) == ("ann/one", "ann", ("m", "aa", "p"))
    assert recording.midpoints.tolist() == [15, 27, 42]
    np.testing.assert_array_equal(recording.spectrum, spectrum(soundfile.read(tmp_path / "ann/one.wav")[0]))


@pytest.mark.parametrize(
    ("name", "rate", "gains"),
    [
        ("a.flac", 44100, [1]),
        ("a.ogg", 48000, [1, 1]),
        ("a.nist", 8000, [1]),
        ("a.mp3", 22050, [1]),
        ("a.AIFF", 11025, [0, 1, 0, 0, 1]),
        ("opposite.wav", 16000, [1, -1]),
    ],
)
def test_any_format_rate_and_channels(tmp_path, name, rate, gains):
    tone = 0.3 * np.sin(2 * np.pi * 1060 * np.arange(rate) / rate)
    soundfile.write(tmp_path / name, np.outer(tone, gains), rate)
    [recording] = load_audio(tmp_path / name).recordings
    assert len(recording.audio()) == 16000
    assert (recording.spectrum[5:95].argmax(axis=1) == 1060 // 125).all()


def test_shorten_is_refused_with_the_remedy(tmp_path):
    header = b"NIST_1A\n   1024\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n"
    (tmp_path / "a b.sph").write_bytes(header.ljust(2048))
    with pytest.raises(InputError, match=r"sph2pipe -f wav '.*a b.sph' '.*a b.wav'"):
        load_audio(tmp_path)


def test_damaged_audio_is_refused(tmp_path):
    path = write_audio(tmp_path / "cut/a.flac", 3)
    path.write_bytes(path.read_bytes()[:30000])
    with pytest.raises(InputError, match=r"a\.flac"):
        load_audio(path)
    soundfile.write(tmp_path / "b.wav", np.full(1000, np.nan), 16000, "FLOAT")
    with pytest.raises(InputError, match="not finite"):
        load_audio(tmp_path / "b.wav")


@pytest.mark.parametrize(
    ("name", "audio_rate", "label_rate"),
    [("a.phn", 16000, r) for r in (1000, 8000, 22050, 1e7)]
    + [("a.phn", 48000, 44100), ("a.lab", 16000, 16000)],
)
def test_labels_in_another_unit_are_refused_until_it_is_given(tmp_path, name, audio_rate, label_rate):
    write_audio(tmp_path / "a.wav", 2, audio_rate)
    (tmp_path / name).write_text(phn([(0, 1, "m"), (1, 2, "aa")], label_rate))
    with pytest.raises(InputError, match=f"{name} does not fit.*label_rate"):
        load_corpus(tmp_path)
    corpus = load_corpus(tmp_path, CorpusSettings(label_rate=label_rate))
    assert corpus.recordings[0].midpoints.tolist() == [50, 150]


def test_unlabelled_silence_may_follow_the_labels(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.concatenate([noise(0.5), 0.01 * noise(2)]), 16000)
    (tmp_path / "a.phn").write_text(phn())
    assert load_corpus(tmp_path).phones == {"aa": 1, "m": 1, "p": 1}


def test_timit_as_kaggle_has_it(tmp_path):
    for name in ["TRAIN/DR1/FA0/SA1", "TRAIN/DR1/FA0/SX5", "TEST/DR1/MB0/SX5", "TEST/DR2/MC0/SX5"]:
        write_audio(tmp_path / f"{name}.WAV", seed=len(name), format="NIST")
        write_audio(tmp_path / f"{name}.WAV.wav", seed=len(name))
        (tmp_path / f"{name}.PHN").write_text(phn([(0, 0.1, "h#"), (0.1, 0.5, "ao")]))
    corpus = load_corpus(tmp_path)
    assert corpus.phones == {"aa": 3}
    assert [part.speakers for part in corpus.split(0)] == [("FA0",), ("MB0", "MC0")]
    assert sum("SA sentences" in why for _, why in corpus.skipped) == 1
    assert load_corpus(tmp_path, CorpusSettings(fold=False, sa_sentences=True)).phones == {"ao": 4}


@pytest.mark.parametrize(
    ("names", "speakers"),
    [
        (["ann/1", "ann/2", "bo/1"], "ann bo"),
        (["ann/wav/1", "bo/wav/1"], "ann bo"),
        (["ann/story/1", "ann/words/1", "bo/story/1"], "ann bo"),
        (["ann/day1/1", "ann/day2/1", "bo/day1/1"], "ann bo"),
        (["day1/ann/1", "day2/ann/1", "day1/bo/1"], "ann bo"),
        (["session_1/ann_1", "session_2/ann_2", "session_1/bo_1", "session_2/bo_2"], "ann bo"),
        (["dev-clean/19/7/19-7-0000", "dev-clean/19/8/19-8-0000", "dev-clean/26/9/26-9-0001"], "19 26"),
        (["ann_1", "ann_2", "bo_1", "bo_2"], "ann bo"),
        (["one", "two", "sa1"], "speaker"),
    ],
)
def test_speakers_follow_the_layout(tmp_path, names, speakers):
    for name in names:
        write_pair(tmp_path, name)
    corpus = load_corpus(tmp_path)
    assert (corpus.speakers, len(corpus.recordings)) == (tuple(speakers.split()), len(names))


def test_an_aligners_textgrids_beat_the_transcripts_beside_the_audio(tmp_path):
    for speaker, phone in [("ann", "AA1"), ("bo", "IY0")]:
        write_audio(tmp_path / "corpus" / speaker / "1.wav").with_suffix(".lab").write_text("SOME WORDS")
        (tmp_path / "out" / speaker).mkdir(parents=True)
        (tmp_path / "out" / speaker / "1.TextGrid").write_text(textgrid([("phones", [(0, 0.5, phone)])]))
    assert [(r.speaker, r.labels) for r in load_corpus(tmp_path).recordings] == [
        ("ann", ("aa",)),
        ("bo", ("iy",)),
    ]


def test_what_is_skipped_is_listed(tmp_path):
    for name in ["ann/1", "ann/2", "bo/1", "bo/2"]:
        write_pair(tmp_path, name)
    write_pair(tmp_path, "bo/3", MAP[:1])
    (tmp_path / "ann/2.phn").unlink()
    (tmp_path / "bo/2.wav").rename(tmp_path / "bo/2.m4a")
    (tmp_path / "ann/._1.wav").write_bytes(b"resource fork")
    (tmp_path / "ann/loop").symlink_to(tmp_path)
    corpus = load_corpus(tmp_path)
    assert [r.name for r in corpus.recordings] == ["ann/1", "bo/1"]
    assert [file for file, _ in corpus.skipped] == ["ann/2.wav", "bo/2.m4a", "bo/2.phn", "bo/3.phn"]


def test_each_speaker_of_a_conversation_has_only_their_turns(tmp_path):
    write_audio(tmp_path / "talk.wav", 2)
    ann = [(0, 0.4, "m"), (0.4, 1.6, ""), (1.6, 2, "aa")]
    bo = [(0, 0.6, ""), (0.6, 1.4, "s"), (1.4, 2, "")]
    (tmp_path / "talk.TextGrid").write_text(textgrid([("Ann - phones", ann), ("Bo - phones", bo)]))
    whole = load_audio(tmp_path).recordings[0].spectrum
    first, second = load_corpus(tmp_path).recordings
    assert (first.name, first.frames, second.name, second.frames) == ("talk#Ann", 100, "talk#Bo", 100)
    np.testing.assert_array_equal(first.spectrum[first.midpoints], whole[[20, 180]])
    np.testing.assert_array_equal(second.spectrum, whole[50:150])
    np.testing.assert_array_equal(second.spectrum[second.midpoints], whole[[100]])


def test_the_cache_is_used_and_notices_a_changed_file(tmp_path, cache, monkeypatch):
    write_pair(tmp_path, "a")
    before = load_corpus(tmp_path).recordings[0].spectrum
    with monkeypatch.context() as patch:
        patch.delattr(soundfile.SoundFile, "read")
        np.testing.assert_array_equal(load_corpus(tmp_path).recordings[0].spectrum, before)
    [entry] = cache.rglob("*.f32")
    entry.write_bytes(entry.read_bytes()[:256])
    np.testing.assert_array_equal(load_corpus(tmp_path).recordings[0].spectrum, before)
    status = (tmp_path / "a.wav").stat()
    os.utime(write_audio(tmp_path / "a.wav", seed=1), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert not np.array_equal(load_corpus(tmp_path).recordings[0].spectrum, before)


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path, monkeypatch):
    write_pair(tmp_path, "a")
    monkeypatch.setenv("INNATELY_CACHE", str(tmp_path / "a.wav"))
    assert load_corpus(tmp_path).recordings[0].spectrum.shape == (50, 64)


def test_the_fingerprint_survives_a_move_and_names_a_change(tmp_path):
    for name in "abcd":
        write_pair(tmp_path / "here", name)
    before = load_corpus(tmp_path / "here")
    there = shutil.copytree(tmp_path / "here", tmp_path / "there")
    assert load_corpus(there).digest == before.digest
    write_audio(there / "a.wav", seed=1)
    (there / "b.phn").write_text(phn().replace("m", "n"))
    (there / "c.phn").unlink()
    write_pair(there, "e")
    changes = describe_changes(before.fingerprint, load_corpus(there).fingerprint)
    assert changes == "missing: c; new: e; changed audio: a; changed labels: b"


def test_folders_with_nothing_to_read(tmp_path):
    with pytest.raises(InputError, match="no file or folder"):
        load_corpus(tmp_path / "absent")
    with pytest.raises(InputError, match="no audio"):
        load_audio(tmp_path)
    write_audio(tmp_path / "a.wav")
    with pytest.raises(InputError, match="no phone labels"):
        load_corpus(tmp_path)


def test_train_and_test_folders_are_not_taken_for_speakers(tmp_path):
    for seed, name in enumerate(["train/one", "train/two", "test/three"]):
        write_pair(tmp_path, name, seed=seed)
    corpus = load_corpus(tmp_path)
    assert [len(part.recordings) for part in corpus.split()] == [2, 1]
    assert "perhaps of the same speaker" in corpus.held_out


def test_a_speaker_in_another_letter_case_is_not_trained_on(tmp_path):
    for seed, name in enumerate(["train/ANN/one", "train/bo/two", "test/ann/three"]):
        write_pair(tmp_path, name, seed=seed)
    assert load_corpus(tmp_path).split()[0].speakers == ("bo",)


def test_a_copy_of_a_test_recording_is_not_trained_on(tmp_path):
    for name in ["test/ann/one", "train/backup/one"]:
        write_pair(tmp_path, name, seed=1)
    with pytest.raises(InputError, match="train/backup/one, is a copy"):
        load_corpus(tmp_path).split()
    write_pair(tmp_path, "train/bo/two", seed=2)
    assert load_corpus(tmp_path).split()[0].speakers == ("bo",)
