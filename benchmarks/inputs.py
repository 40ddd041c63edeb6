"""The files and finished runs that features are timed on. Each is made when it is first needed."""

import itertools
from functools import cached_property
from pathlib import Path

import numpy as np
import soundfile

import innately
from benchmarks.lexicons import random_words


class Inputs:
    """Made-up inputs in `folder`, but for the real `corpus` and `lexicon` that are given."""

    def __init__(self, folder: Path, corpus: Path | None = None, lexicon: list[Path] | None = None) -> None:
        self.folder, self._corpus, self._lexicon = folder, corpus, lexicon

    @cached_property
    def speech(self) -> str:
        return str(self._corpus.resolve() if self._corpus else self._synthetic("speech"))

    @cached_property
    def little_speech(self) -> str:
        return str(self._synthetic("little speech", voices=12, sentences=2))

    @cached_property
    def other_speech(self) -> str:
        return str(self._synthetic("other speech", seed=1, voices=8, sentences=3))

    def lexicon(self, count: int) -> dict[str, str]:
        """The settings for so many words at most. A real list is taken whole if there are over 10,000."""
        if self._lexicon and count > 10_000:
            return dict(
                zip(("features", "words"), (str(path.resolve()) for path in self._lexicon), strict=True)
            )
        return {
            "features": "hayes2009-english",
            "words": self._text("words.txt", random_words().words[:count]),
        }

    def devoicing(self, count: int) -> dict[str, str]:
        """The settings for so many pairs of a word and its form with the last consonant devoiced."""
        consonants, devoiced = "ptkbdɡfsvzmnl", str.maketrans("bdɡvz", "ptkfs")
        words = list(map("".join, itertools.product(consonants, "aiu", consonants, "aeiou", consonants)))
        chosen = np.random.default_rng(0).permutation(words)[:count]
        rows = [f"{word},{word[:-1]}{word[-1].translate(devoiced)}" for word in chosen]
        return {"features": "hayes2009", "words": self._text("pairs.csv", ["word,output", *rows])}

    def evolved(self, corpus: str) -> str:
        """A short evolution on that speech."""
        out = self.folder / f"evolved on {Path(corpus).name}"
        if not out.exists():
            innately.evolve(out=out, corpus=corpus, generations=10, finalists=2, progress=False)
        return str(out)

    def trained(self, restarts: int) -> str:
        """The paper's networks, with few epochs."""
        out = self.folder / f"{restarts} trained"
        if not out.exists():
            innately.train(out=out, restarts=restarts, epochs=30, progress=False)
        return str(out)

    def codes(self, corpus: str) -> str:
        """A folder of the evolved code of each recording."""
        out = self.folder / f"codes of {Path(corpus).name}"
        if not out.exists():
            for name, code in innately.encode(self.evolved(corpus), corpus).items():
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                np.save(out / f"{name}.npy", code)
        return str(out)

    def _text(self, name: str, lines: list[str]) -> str:
        (path := self.folder / name).write_text("\n".join(lines), "utf-8")
        return str(path)

    def _synthetic(self, name: str, **size: int) -> Path:
        for recording in innately.synthetic_corpus(**size).recordings:
            stem = self.folder / name / recording.speaker / Path(recording.name).name
            stem.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(stem.with_suffix(".wav"), recording.audio(), 16_000)
            spans = zip(recording.spans, recording.labels, strict=True)
            lines = [f"{start} {end} {label}\n" for (start, end), label in spans]
            stem.with_suffix(".phn").write_text("".join(lines), "utf-8")
        return self.folder / name
