"""Loading a folder of recordings, with their labels or without."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NoReturn, TypeVar

from innately.datasets.speech.alignment import MOST_LABEL_BYTES, Alignment, check_fit
from innately.datasets.speech.audio import open_sound
from innately.datasets.speech.columns import read_lab, read_phn
from innately.datasets.speech.corpus import Corpus
from innately.datasets.speech.layout import Files, find_files, pair, part_of, speakers_of
from innately.datasets.speech.phones import inventory
from innately.datasets.speech.recording import Recording, spans_of
from innately.datasets.speech.settings import CorpusSettings
from innately.datasets.speech.sounds import Sound
from innately.datasets.speech.spectra import HOP, RATE
from innately.datasets.speech.textgrid import read_textgrid
from innately.datasets.speech.turns import split_turns
from innately.datasets.text import read_text
from innately.errors import InputError

Progress = Callable[[int, int], None]
Item = TypeVar("Item")
_SA_SENTENCE = re.compile(r"(.*[/_-])?sa[12]", re.IGNORECASE)
_MOST_THREADS = 8


class NoLabelsError(InputError):
    """A folder holds audio, but no label file at all."""


@dataclass(frozen=True)
class _Labelled:
    sound: Sound
    alignments: list[Alignment]


def load_corpus(
    path: str | os.PathLike[str], settings: CorpusSettings | None = None, progress: Progress | None = None
) -> Corpus:
    """The recordings under a folder that have phone labels. `progress` is told the files done, and in all."""
    settings = settings or CorpusSettings()
    files = find_files(Path(path).expanduser(), labels=True)
    pairs = pair(files)
    if not pairs:
        _refuse_unpaired(path, files, settings)
    read = dict(_for_each(lambda name: _read_pair(*pairs[name], settings), pairs, progress))
    phones = inventory(_label_counts(read.values()), settings)
    if phones.timit if settings.sa_sentences is None else not settings.sa_sentences:
        for name in [name for name in read if _SA_SENTENCE.fullmatch(name)]:
            files.skip(pairs[name][0], "every TIMIT speaker reads the SA sentences; see `sa_sentences`")
            del read[name]
    speakers, how = _speakers(read, settings)
    recordings = []
    for name, item in read.items():
        recordings += (found := _recordings(name, speakers[name], item, phones.names))
        if not found:
            files.skip(pairs[name][1], "it holds no phones")
    if not recordings:
        raise InputError(f"{path} has no recording with phones{_first_skipped(files)}")
    skipped = tuple(sorted(files.skipped))
    return Corpus(_one_spelling_each(recordings), skipped=skipped, notes=(*how, *phones.notes))


def load_audio(path: str | os.PathLike[str], progress: Progress | None = None) -> Corpus:
    """One audio file, or every one under a folder, without labels."""
    files = find_files(Path(path).expanduser(), labels=False)
    sounds = dict(_for_each(lambda name: _prepared(files.audio[name])[0], files.audio, progress))
    speakers, how = speakers_of(list(sounds), "auto")
    for name in [name for name, sound in sounds.items() if sound.samples < HOP]:
        files.skip(files.audio[name], "it is shorter than one 10 ms frame")
        del sounds[name]
    if not sounds:
        raise InputError(f"{path} holds no audio that can be read{_first_skipped(files)}")
    recordings = (
        Recording(name, speakers[name], sound, part=part_of(name)) for name, sound in sounds.items()
    )
    return Corpus(tuple(recordings), skipped=tuple(sorted(files.skipped)), notes=(how,))


def read_labels(path: Path, settings: CorpusSettings, audio_rate: int = RATE) -> list[Alignment]:
    """Each speaker's labels in a TextGrid, `.phn` or `.lab` file, as they are written."""
    text, source = read_text(path, MOST_LABEL_BYTES), str(path)
    if path.suffix.lower() == ".textgrid":
        return read_textgrid(text, source, settings.tier)
    if path.suffix.lower() == ".phn":
        return [read_phn(text, source, settings.label_rate or audio_rate)]
    return [read_lab(text, source, settings.label_rate)]


def _for_each(
    work: Callable[[str], Item], names: Iterable[str], progress: Progress | None
) -> Iterator[tuple[str, Item]]:
    """Each name with its result, in order. Hashing, decoding and the FFT all release Python's lock."""
    names = list(names)
    pool = ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1))
    try:
        for done, entry in enumerate(zip(names, pool.map(work, names), strict=True), 1):
            yield entry
            if progress:
                progress(done, len(names))
    finally:
        pool.shutdown(cancel_futures=True)


def _prepared(path: Path) -> tuple[Sound, int]:
    sound, rate = open_sound(path)
    sound.prepare()
    return sound, rate


def _read_pair(audio: Path, labels: Path, settings: CorpusSettings) -> _Labelled:
    sound, rate = _prepared(audio)
    alignments = read_labels(labels, settings, rate)
    if any(alignment.labels for alignment in alignments):
        remedy = f"are they the labels of {audio.name}?"
        if labels.suffix.lower() != ".textgrid":
            remedy += " If their times are in another unit or at another rate, give the setting `label_rate`"
        check_fit(max(alignment.end for alignment in alignments), sound, str(labels), remedy)
    return _Labelled(sound, alignments)


def _label_counts(items: Iterable[_Labelled]) -> Counter[str]:
    return Counter(chain.from_iterable(a.labels for item in items for a in item.alignments))


def _speakers(read: dict[str, _Labelled], settings: CorpusSettings) -> tuple[dict[str, str], list[str]]:
    """Each file's speaker and how that was decided. A lone tier's name counts if the layout says nothing."""
    speakers, how = speakers_of(list(read), settings.speakers)
    by_tier = {name: item.alignments[0].speaker or speakers[name] for name, item in read.items()}
    conversations = ["In a conversation, each tier's speaker has a recording: their own turns."]
    if all(len(item.alignments) > 1 for item in read.values()):
        return speakers, conversations
    if settings.speakers == "auto" and len(set(speakers.values())) == 1 < len(set(by_tier.values())):
        speakers, how = by_tier, "Each file's speaker is named by its tier."
    return speakers, [
        how,
        *(conversations if any(len(item.alignments) > 1 for item in read.values()) else []),
    ]


def _one_spelling_each(recordings: list[Recording]) -> tuple[Recording, ...]:
    """`Ann` and `ann` are one speaker, who must not be on both sides of the split."""
    spellings: dict[str, str] = {}
    return tuple(
        replace(each, speaker=spellings.setdefault(each.speaker.casefold(), each.speaker))
        for each in recordings
    )


def _recordings(name: str, speaker: str, item: _Labelled, names: dict[str, str]) -> list[Recording]:
    """A file's recording or, for a conversation, one for each speaker, named `file#speaker`."""
    spoken = [a for a in (alignment.relabelled(names) for alignment in item.alignments) if a.labels]
    spans = [spans_of(alignment.times) for alignment in spoken]
    if len(spoken) > 1:
        turns = zip(spoken, split_turns(item.sound, spans), strict=True)
        parts = [(f"{name}#{a.speaker}", str(a.speaker), sound, a.labels, own) for a, (sound, own) in turns]
    else:
        parts = [(name, speaker, item.sound, a.labels, own) for a, own in zip(spoken, spans, strict=True)]
    recordings = (Recording.labelled(*part, part_of(name)) for part in parts)
    return [recording for recording in recordings if recording.labels]


def _refuse_unpaired(path: str | os.PathLike[str], files: Files, settings: CorpusSettings) -> NoReturn:
    if files.audio and not files.labels:
        raise NoLabelsError(
            f"{path} has no phone labels (.TextGrid, .phn or .lab); a forced aligner makes them"
        )
    if files.labels and not files.audio:
        read_labels(next(iter(files.labels.values())), settings)  # a fault in the labels says more
    raise InputError(f"{path} holds no audio with labels of the same name{_first_skipped(files)}")


def _first_skipped(files: Files) -> str:
    return "".join(f" ({name}: {why})" for name, why in files.skipped[:1])
