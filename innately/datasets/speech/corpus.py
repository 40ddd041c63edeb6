"""A corpus: recordings, their split into training and test speakers, and their fingerprint."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter

import numpy as np

from innately.datasets.speech.arrays import recordings_from_arrays
from innately.datasets.speech.names import first_few
from innately.datasets.speech.recording import Recording
from innately.datasets.speech.sounds import digest_of
from innately.datasets.speech.spectra import BANDS
from innately.errors import InputError

TEST_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Corpus:
    """Recordings, in a fixed order."""

    recordings: tuple[Recording, ...] = field(repr=False)
    synthetic: bool = False
    """Whether the synthesiser made it. Every result from such a corpus must say so."""
    skipped: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """Each file that was left out, and why."""
    notes: tuple[str, ...] = field(default=(), repr=False)
    """What the reader decided, in sentences."""
    unused_settings: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Each setting that was changed though no file of the corpus uses it, and why none does."""

    @classmethod
    def from_arrays(
        cls,
        arrays: Sequence[np.ndarray],
        phones: Sequence[Iterable[tuple[float, float, str]]],
        speakers: Sequence[str],
        *,
        rate: float | None = None,
        test_speakers: Collection[str] = (),
        feature_rate: float | None = None,
    ) -> "Corpus":
        """A corpus from memory, with one entry of each sequence for each recording.

        `arrays` are (samples,) or (samples, channels) waveforms at `rate` samples a second or, without
        `rate`, (frames, dimensions) features at `feature_rate` frames a second, by default 100. `phones` are
        (start, end, label), in seconds. Without `test_speakers`, `split` draws some.
        """
        return cls(recordings_from_arrays(arrays, phones, speakers, rate, test_speakers, feature_rate))

    def __repr__(self) -> str:
        kind = "synthetic " if self.synthetic else ""
        sizes = f"{len(self.recordings)} recordings, {len(self.speakers)} speakers, {self.seconds:.0f} s"
        return f"<{kind}Corpus: {sizes}, {len(self.phones)} phones>"

    @cached_property
    def speakers(self) -> tuple[str, ...]:
        return tuple(sorted({recording.speaker for recording in self.recordings}))

    @cached_property
    def seconds(self) -> float:
        return sum(recording.seconds for recording in self.recordings)

    @cached_property
    def has_audio(self) -> bool:
        """False for a corpus of spectra or of precomputed features."""
        return all(recording.has_audio for recording in self.recordings)

    @cached_property
    def bands(self) -> int:
        """The width of each recording's `spectrum`: 64 for audio, and any number for features."""
        return BANDS if self.has_audio else self.recordings[0].spectrum.shape[1]

    @cached_property
    def phones(self) -> dict[str, int]:
        """How often each phone occurs, in the order of their labels."""
        counts: Counter[str] = Counter()
        for recording in self.recordings:
            counts.update(recording.labels)
        return dict(sorted(counts.items()))

    @cached_property
    def fingerprint(self) -> dict[str, str]:
        """Each recording's hashes by its name. Moving or copying the folder changes none of them."""
        return {recording.name: recording.fingerprint for recording in self.recordings}

    @cached_property
    def digest(self) -> str:
        """One hash of the whole fingerprint."""
        return digest_of(*(text for entry in self.fingerprint.items() for text in entry))

    @property
    def has_own_split(self) -> bool:
        return {"train", "test"} <= {recording.part for recording in self.recordings}

    @property
    def held_out(self) -> str:
        """What the test half of `split` is, as a phrase for a result's caption."""
        if len(self.speakers) == 1:
            return "unheard recordings, perhaps of the same speaker"
        if self.has_own_split and set(self.speakers) == self._own_test_speakers():
            return "unheard recordings of the same speakers"
        return "unheard speakers"

    def split(self, seed: int = 0) -> tuple["Corpus", "Corpus"]:
        """Training and test speech: the corpus's own parts, or else a seeded quarter of the speakers to test.

        A test speaker's recordings are never among the training ones, unless no others would be left; then
        recordings are held out in place of speakers, and `held_out` says so. A copy of a test recording
        is never among them.
        """
        train, test = self._own_split() if self.has_own_split else self._drawn_split(seed)
        tested = {recording.sound.digest for recording in test}
        unheard = [recording for recording in train if recording.sound.digest not in tested]
        if not unheard:
            raise InputError(f"every training recording, such as {train[0].name}, is a copy of a test one")
        return self._with(unheard), self._with(test)

    def sample(self, seconds: float, seed: int = 0) -> "Corpus":
        """Whole recordings, drawn from each speaker in turn until they last `seconds` or none is left."""
        if self.seconds <= seconds:
            return self
        by_name = {recording.name: recording for recording in self.recordings}
        turns: dict[str, int] = defaultdict(int)
        ranked: list[tuple[int, int, str]] = []
        for name in _shuffled(by_name, seed):
            turns[by_name[name].speaker] += 1
            ranked.append((turns[by_name[name].speaker], len(ranked), name))
        names = [name for _, _, name in sorted(ranked)]
        count = np.searchsorted(np.cumsum([by_name[name].seconds for name in names]), seconds) + 1
        chosen = set(names[:count])
        return self._with(recording for recording in self.recordings if recording.name in chosen)

    def _own_test_speakers(self) -> set[str]:
        return {recording.speaker for recording in self.recordings if recording.part == "test"}

    def _drawn_split(self, seed: int) -> tuple[list[Recording], list[Recording]]:
        if len(self.recordings) < 2:
            raise InputError("a corpus needs two recordings or more: one to train on, and one to test on")
        key = attrgetter("speaker" if len(self.speakers) > 1 else "name")
        order = _shuffled(set(map(key, self.recordings)), seed)
        held = set(order[: max(1, round(TEST_SHARE * len(order)))])
        train = [recording for recording in self.recordings if key(recording) not in held]
        return train, [recording for recording in self.recordings if key(recording) in held]

    def _own_split(self) -> tuple[list[Recording], list[Recording]]:
        tested = self._own_test_speakers()
        rest = [recording for recording in self.recordings if recording.part != "test"]
        train = [recording for recording in rest if recording.speaker not in tested] or rest
        return train, [recording for recording in self.recordings if recording.part == "test"]

    def _with(self, recordings: Iterable[Recording]) -> "Corpus":
        return replace(self, recordings=tuple(recordings))


def _shuffled(names: Iterable[str], seed: int) -> list[str]:
    """A seeded order that no library's version can change."""
    return sorted(names, key=lambda name: digest_of(str(seed), name))


def describe_changes(before: Mapping[str, str], after: Mapping[str, str]) -> str:
    """What differs between two fingerprints, naming a few recordings of each kind; empty if nothing does."""
    changes = {
        "missing": [name for name in before if name not in after],
        "new": [name for name in after if name not in before],
    }
    differing = [name for name in before if after.get(name, before[name]) != before[name]]
    for index, what in enumerate(["changed audio", "changed labels", "changed speaker or part"]):
        changes[what] = [n for n in differing if before[n].split(":")[index] != after[n].split(":")[index]]
    return "; ".join(f"{what}: {first_few(names)}" for what, names in changes.items() if names)
