"""What the launcher does for the real studies in particular: reading their files, and `encode`."""

import shutil
from dataclasses import make_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import innately
from innately.checkpoints.fingerprint import fingerprint
from innately.launch.cli import main
from tests.launch import small


@pytest.fixture(scope="module")
def evolved(tmp_path_factory):
    """A folder with `speech`, and a `run` that has evolved on it."""
    root = tmp_path_factory.mktemp("evolved")
    for recording in innately.synthetic_corpus(voices=4, sentences=2).recordings:
        stem = root / "speech" / recording.name
        stem.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(stem.with_suffix(".wav"), recording.audio(), 16000)
        rows = zip(recording.spans, recording.labels, strict=True)
        stem.with_suffix(".phn").write_text("".join(f"{a} {b} {label}\n" for (a, b), label in rows))
    assert main([*small.command("evolve", str(root / "run")), "--corpus", str(root / "speech")]) == 0
    return root


def test_an_extended_run_equals_a_longer_one_and_names_a_changed_recording(cli, evolved, tmp_path):
    speech, run = (shutil.copytree(evolved / name, tmp_path / name) for name in ("speech", "run"))
    settings = small.SETTINGS["evolve"] | {"generations": 75}
    longer = innately.evolve(**settings, corpus=innately.load_corpus(speech), engine="fused")
    extended = innately.resume(run, generations=75, corpus=speech)
    pd.testing.assert_frame_equal(extended.history, longer.history, check_exact=True)
    pd.testing.assert_frame_equal(innately.load(run).history, longer.history, check_exact=True)
    labels = min(speech.rglob("*.phn"))
    labels.write_text(labels.read_text().split("\n", 1)[1])
    code, said = cli("resume", run, "--generations", 80)
    assert (code, f"changed labels: {labels.relative_to(speech).with_suffix('').as_posix()}" in said) == (
        1,
        True,
    )


def test_encode_mirrors_the_folder_and_overwrites_nothing(cli, evolved, tmp_path):
    command, audio = ("encode", evolved / "run"), evolved / "speech" / "test"
    assert cli(*command, audio, "--out", tmp_path)[0] == cli(*command, audio, "--out", tmp_path)[0] == 0
    sounds = sorted(audio.rglob("*.wav"))
    codes = [tmp_path / sound.relative_to(audio).with_suffix(".npy") for sound in sounds]
    assert sorted(path for path in tmp_path.rglob("*") if path.is_file()) == codes
    samples, rate = soundfile.read(sounds[0])
    expected = innately.load(evolved / "run").encode(samples, rate)
    assert expected.shape == (len(samples) // 160, 8)
    np.testing.assert_allclose(np.load(codes[0]), expected, atol=1e-5)
    np.testing.assert_array_equal(
        innately.encode(evolved / "run", sounds[0])[sounds[0].stem], np.load(codes[0])
    )
    codes[0].write_text("precious")
    assert (cli(*command, audio, "--out", tmp_path)[0], codes[0].read_text()) == (1, "precious")
    for code in codes:
        folder = tmp_path / code.stem / code.parent.name
        taken = folder / code.relative_to(tmp_path)
        taken.parent.mkdir(parents=True)
        taken.write_text("another network's")
        assert cli(*command, audio, "--out", folder)[0] == 1 and list(folder.rglob("*.npy")) == [taken]
    assert cli(*command, audio, "--out", tmp_path, "--overwrite")[0] == 0


def test_files_in_tables_out_and_the_report_again_without_the_files(cli, tmp_path, monkeypatch, contents):
    monkeypatch.chdir(tmp_path)
    files = {
        "features.csv": ",voi,syl\nd,+,-\nt,-,-\na,0,+\n",
        "words.csv": "word,label\nd a,yes\na d,yes\nt a,no\na t,no\n",
        "test.txt": "d d\nt t\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    options = [part for name in files for part in (f"--{name.split('.')[0]}", name)]
    command = (
        "rnn",
        "--out",
        "run",
        *options,
        "--restarts",
        4,
        "--set",
        "learner=maxent",
        "--set",
        "patterns=+C1.voi",
    )
    assert cli(*command)[0] == 0
    result, before = innately.load("run"), contents(tmp_path / "run")
    assert (result.scores.word.tolist(), result.scores.score.idxmax()) == (["d d", "t t"], 0)
    assert pd.read_csv("run/cells.csv").expression.tolist() == ["'+C1.voi"]
    assert set(np.load("run/weights.npz")) == set(result.weights) != set()
    (tmp_path / "words.csv").write_text(files["words.csv"].replace(",", ";"))
    assert "already finished" in cli(*command)[1]
    (tmp_path / "test.txt").write_text("d d\n")
    assert "`test` has changed" in cli(*command)[1]
    for path in [
        *map(tmp_path.joinpath, files),
        *tmp_path.glob("run/*.csv"),
        tmp_path / "run" / "report.html",
    ]:
        path.unlink()
    assert cli("report", "run")[0] == 0
    after, page = contents(tmp_path / "run"), Path("report.html")
    assert {path.suffix for path in after.keys() - before.keys()} == {".pdf", ".png"}
    assert after[page].replace(b", .pdf, .png", b"") == before.pop(page).replace(b", .pdf, .png", b"")
    assert before.items() <= after.items()
    assert "only a run of `innately evolve`" in cli("encode", "run", ".", "--out", "codes")[1]
    assert "has no generations" in cli("resume", "run", "--generations", 5)[1]


def test_data_is_known_by_its_contents_and_a_new_field_changes_nothing():
    old = make_dataclass("Words", ["values"])
    new = make_dataclass("Words", ["values", ("groups", object, None)])
    assert fingerprint(old(np.ones(2))) == fingerprint(new(np.ones(2)))
    others = [
        new(np.ones(2)),
        new(np.zeros(2)),
        new(np.ones((1, 2))),
        new(np.ones(2), ("a",)),
        {"w": np.ones(2)},
    ]
    assert len(set(map(fingerprint, others))) == len(others)


@pytest.mark.parametrize("command", [innately.resume, innately.report, innately.load])
def test_a_study_of_a_later_release_is_refused(command, tmp_path):
    (tmp_path / "run.json").write_text('{"format": 1, "study": "later", "settings": {}, "inputs": {}}')
    (tmp_path / "result.zip").touch()
    with pytest.raises(innately.InputError, match="no study 'later'"):
        command(tmp_path)
