"""What the manual's reader is taken to have."""

import shutil

import pytest
import soundfile

import innately
from innately.launch import outputs
from innately.launch import run as runner
from tests.docs.small import run_small

FILES = {
    "lexicon.csv": "word\nt a k i\nk a t u\nt i\n",
    "nonce.csv": "word,rating\nk i t a,5\nt u,3\nk u k u,1\n",
}


def write_corpus(folder, seed, names):
    """Synthetic speech, in which some phones go by other `names`."""
    for recording in innately.synthetic_corpus(seed, voices=12, sentences=2).recordings:
        path = folder / recording.name
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path.with_suffix(".wav"), recording.audio(), 16000)
        rows = zip(recording.spans, recording.labels, strict=True)
        lines = [f"{start} {end} {names.get(label, label)}\n" for (start, end), label in rows]
        path.with_suffix(".phn").write_text("".join(lines), encoding="utf-8")


@pytest.fixture(scope="module")
def belongings(tmp_path_factory):
    """Two corpora, two word lists, and the run that the page on evolution begins with."""
    folder = tmp_path_factory.mktemp("reader")
    write_corpus(folder / "speech/english", 0, {"er": "r", "ih": "l"})
    write_corpus(folder / "speech/japanese", 1, {"er": "r"})
    for name, content in FILES.items():
        (folder / name).write_text(content, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "run", run_small)
        patch.setattr(outputs, "write_page", lambda *arguments, **options: None)
        innately.evolve(corpus=folder / "speech/english", out=folder / "runs/english", progress=False)
    return folder


@pytest.fixture
def desk(belongings, tmp_path, monkeypatch):
    """The reader's folder, as the current one."""
    shutil.copytree(belongings, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runner, "run", run_small)
