"""Loading a folder of recordings, with their labels or without."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TypeVar

from innately.datasets.speech.alignment import Alignment, check_fit
from innately.datasets.speech.audio import length_and_rate, open_sound
from innately.datasets.speech.corpus import Corpus
from innately.datasets.speech.features import FRAME_RATE, FeatureFile, Timing, check_timing
from innately.datasets.speech.formats import format_of, read_labels
from innately.datasets.speech.layout import Files, find_files, part_of, speakers_of
from innately.datasets.speech.names import first_few
from innately.datasets.speech.npy import check_width, common_width, find_arrays, open_array
from innately.datasets.speech.pairing import NO_SOUND, Labels, pair
from innately.datasets.speech.phone_sets import refuse_mixed_phone_sets
from innately.datasets.speech.phones import inventory
from innately.datasets.speech.recording import Recording, spans_of
from innately.datasets.speech.settings import CorpusSettings
from innately.datasets.speech.sounds import Sound
from innately.datasets.speech.spectra import HOP, RATE
from innately.datasets.speech.turns import split_turns
from innately.errors import InputError

Progress = Callable[[int, int], None]
Item = TypeVar("Item")
_SA_SENTENCE = re.compile(r"(.*[/_-])?sa[12]", re.IGNORECASE)
_MOST_THREADS = 8
_OTHER_ARRAYS = (".npz", ".pt", ".pth", ".pkl", ".h5", ".hdf5", ".ark", ".mat")
_UNUSED_BECAUSE = {
    "feature_rate": "the corpus is audio, and no folder of `features` is given",
    "tier": "the corpus has no TextGrid",
    "label_rate": "the corpus's label files are of forms that are always in seconds",
    "fold": "the corpus has none of the labels that are folded",
    "sa_sentences": "the corpus has no recording called SA1 or SA2",
    "stress": "the corpus's labels have no stress marks",
    "speakers": "every speaker is named by a conversation's tier or channel",
}


@dataclass(frozen=True)
class _Labelled:
    sound: Sound
    alignments: list[Alignment]


def load_corpus(
    path: str | os.PathLike[str],
    settings: CorpusSettings | None = None,
    progress: Progress | None = None,
    *,
    features: str | os.PathLike[str] | None = None,
) -> Corpus:
    r"""The recordings under a folder that have phone labels. `progress` is told the files done, and in all.

    Audio:
    - Channels are averaged, unless they cancel each other, in which case the loudest is taken.
    - A recording held twice, as in Kaggle's `SX5.WAV` and `SX5.WAV.wav`, counts once.
    - A file may last 6 hours, at a rate from 1 kHz to 1 MHz. A corpus may have two million files.

    Precomputed features:
    - Each recording's are a `(frames, dimensions)` array in `NAME.npy`, at `settings.feature_rate`.
    - They are read from the folder `features` if that is given, or else from `path` if it has no audio.

    Label files:
    - One has the name of its audio, in either letter case. It lies beside the audio, or in a parallel folder
      under the same root. A CTM or master label file may lie anywhere under the root, and calls `ann/one.wav`
      `one`, `ann/one` or `ann_one`. Each channel of a CTM file is a speaker.
    - If a recording has several kinds, the order of preference is TextGrid, `.phn`, `.lab`, master label
      file, CTM and Audacity's. A master label, CTM or Audacity file that holds words is skipped.
    - Text may be UTF-8, UTF-16 with a byte order mark, Latin-1 or Windows-1252. A file may have 100 MB, and a
      label 1,000 characters.
    - Labels are refused if they have no times, run past the end of the audio, or stop before its last
      twentieth while the sound goes on. Buckeye's and Audacity's may stop early.

    Tiers:
    - The phone tier has a word such as `phone`, `phoneme`, `segments` or `MAU` in its name. A file's only
      interval tier is taken too, if its labels look like phones.
    - Tiers such as `Ann - phones` and `Bo - phones` make a conversation. Each speaker gets a recording,
      `file#Ann`, of their own turns alone.

    Labels that are not phones:
    - The empty label; `sil`, `sp`, `spn`, `pau`, `h#`, `epi`, `br` and `AP`; words such as `breath`, `LAUGH`,
      `VOCNOISE` and `IVER`; and labels such as `<p:>`, `{NS}`, `[noise]` and `(cough)`.
    - `br` is a phone only in an alphabet that also has clusters such as `pr` or `kr`.

    What makes no new phone:
    - Context: `m-a+p` and `a(m,p)`; `m-a` and `a+p` if the file's labels name their neighbours.
    - States, which are joined: `a[2]` and `a_s2`; `a_1 a_2 a_3`, `a2 a3 a4` and `a-b a-m a-e` if nearly all
      phones come in such runs.
    - Word position: Kaldi's `a_B`, `a_I`, `a_E` and `a_S`, but not X-SAMPA's `t_S`.
    - Stress: ARPAbet's `AA1`, IPA's `ˈa`, and SAMPA's `"a` and `%a`.
    - Spelling: Praat's `\sh` for `ʃ`; `/a/` and `[a]`; `g` and `ɡ`; `a:` and `aː`; `tʃ`, `t͡ʃ` and `ʧ`.
    - ARPAbet is read in lower case. Other alphabets keep their case and their digits, which may be tones.

    Phone sets:
    - Two parts of a corpus differ if one is in ARPAbet and the other in IPA or SAMPA. They also differ if
      each has 15 phones or more, and a tenth of each one's speech is phones that the other lacks, beyond
      chance. Parts too short to show that are pooled.
    - TIMIT is known by `h#`, `epi`, `ax-h` or a closure such as `pcl`. In folding, `q` is dropped and
      closures are silence.

    Speakers:
    - Folders such as `wav`, `audio`, `train`, `day1` and `session2` name no speaker. Where inner names recur,
      as in `ann/story` and `bo/story`, the top folder is the speaker.
    - In a single folder, the speaker is a file's prefix if prefixes recur, or else the tier's name if it
      gives one. Failing those, everything is one speaker.
    - Names that differ only in letter case are one speaker.
    """
    settings = settings or CorpusSettings()
    files = find_files(Path(path).expanduser())
    used: set[str] = set()
    folder = None if features is None else Path(features).expanduser()
    stand_ins = {} if files.audio else (_arrays_under(folder) if folder else files).arrays()
    if stand_ins:
        files.take_arrays(stand_ins)
    pairs = pair(files, settings)
    if stand_ins and (missing := sorted(name for name, why in files.skipped if why == NO_SOUND)):
        raise InputError(f"{folder or path} has no .npy file for the labels in {first_few(missing)}")
    if not pairs:
        if not files.audio and (first := next((p for p in files.others if _is_one_recordings(p)), None)):
            read_labels(first, settings)  # a fault in the labels says more
        remedy = "; give the folder that holds both" if files.path.is_file() else ""
        if not files.audio and any(other.suffix.lower() in _OTHER_ARRAYS for other in files.others):
            remedy = "; features are read only from .npy files, one for each recording"
        raise InputError(f"{path} holds no audio with labels of the same name{files.first_skipped()}{remedy}")
    if stand_ins and folder:
        pairs = _named_by_labels(files, pairs)
    if stand_ins or folder:
        read = _read_features(files, pairs, None if stand_ins else folder, settings, used, progress)
    else:
        read = dict(
            _for_each(
                lambda name: _read_pair(files.audio[name], pairs[name], settings, used), pairs, progress
            )
        )
    phones = inventory(_label_counts(read.values()), settings)
    for name in [name for name in read if _SA_SENTENCE.fullmatch(name)]:
        used.add("sa_sentences")
        if phones.timit if settings.sa_sentences is None else not settings.sa_sentences:
            files.skip(files.audio[name], "every TIMIT speaker reads the SA sentences; see `sa_sentences`")
            del read[name]
    if any(len(item.alignments) == 1 for item in read.values()):
        used.add("speakers")
    speakers, how = _speakers(read, settings)
    recordings = []
    for name, item in read.items():
        recordings += (found := _recordings(name, speakers[name], item, phones.names))
        if not found:
            files.skip(pairs[name].path, "it holds no phones", item.alignments[0].recording)
    if not recordings:
        raise InputError(f"{path} has no recording with phones{files.first_skipped()}")
    if not settings.mixed_phones:
        refuse_mixed_phone_sets(recordings, str(path))
    return Corpus(
        _one_spelling_each(recordings),
        skipped=tuple(sorted(files.skipped)),
        notes=(*how, *phones.notes),
        unused_settings=_unused(settings, used | phones.used),
    )


def _unused(settings: CorpusSettings, used: Collection[str]) -> dict[str, str]:
    """The settings that differ from their defaults and are not among those `used`, each with the reason."""
    changed = settings.model_dump(exclude_defaults=True)
    return {name: why for name, why in _UNUSED_BECAUSE.items() if name in changed and name not in used}


def load_audio(path: str | os.PathLike[str], progress: Progress | None = None) -> Corpus:
    """One audio file, or every one under a folder, without labels."""
    files = find_files(Path(path).expanduser())
    sounds = dict(_for_each(lambda name: _prepared(files.audio[name])[0], files.audio, progress))
    return _unlabelled(files, sounds)


def load_features(
    path: str | os.PathLike[str],
    rate: float | None = None,
    progress: Progress | None = None,
    width: int | None = None,
) -> Corpus:
    """One `.npy` file of features, or every one under a folder, without labels.

    There are `rate` frames in a second, by default 100. Given a `width`, any other is refused.
    """
    files = _arrays_under(Path(path).expanduser())
    files.take_arrays(files.arrays())
    files.skipped.clear()  # they are audio, which is not wanted
    shapes = {str(each): open_array(each).shape for each in files.audio.values()}
    if width:
        for source, shape in shapes.items():
            check_width(shape, width, source)
    common_width(shapes)
    return _unlabelled(files, _feature_files(files.audio, rate or FRAME_RATE, progress))


def holds_features(path: str | os.PathLike[str]) -> bool:
    """Whether a corpus has `.npy` files of its own in place of audio."""
    files = find_files(Path(path).expanduser())
    return not files.audio and bool(files.arrays())


def _unlabelled(files: Files, sounds: dict[str, Sound]) -> Corpus:
    speakers, how = speakers_of(list(sounds), "auto")
    for name in [name for name, sound in sounds.items() if sound.samples < HOP]:
        files.skip(files.audio[name], "it is shorter than one 10 ms frame")
        del sounds[name]
    if not sounds:
        raise InputError(f"{files.path} holds no audio that can be read{files.first_skipped()}")
    recordings = (
        Recording(name, speakers[name], sound, part=part_of(name)) for name, sound in sounds.items()
    )
    return Corpus(tuple(recordings), skipped=tuple(sorted(files.skipped)), notes=(how,))


def _is_one_recordings(path: Path) -> bool:
    return (form := format_of(path)) is not None and not form.general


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


def _read_pair(audio: Path, labels: Labels, settings: CorpusSettings, used: set[str]) -> _Labelled:
    sound, rate = _prepared(audio)
    own: set[str] = set()
    alignments = _alignments(labels, settings, rate, own)
    used.update(own)
    if any(alignment.labels for alignment in alignments):
        remedy = f"are they the labels of {audio.name}?"
        if "label_rate" in own:
            remedy += " If their times are in another unit or at another rate, give the setting `label_rate`"
        end = max(alignment.end for alignment in alignments)
        check_fit(end, sound, str(labels.path), remedy, partial=labels.form.partial)
    return _Labelled(sound, alignments)


def _alignments(labels: Labels, settings: CorpusSettings, rate: int, used: set[str]) -> list[Alignment]:
    if labels.alignments:
        used.add("label_rate")
    return labels.alignments or read_labels(labels.path, settings, rate, used)


def _arrays_under(folder: Path) -> Files:
    files = find_files(folder)
    if not files.arrays():
        raise InputError(f"{folder} holds no .npy files of features")
    return files


def _named_by_labels(files: Files, pairs: dict[str, Labels]) -> dict[str, Labels]:
    """The corpus's own folders say who speaks and who is tested, however the features are laid out."""
    names = {name: name if each.alignments else files.name(each.path) for name, each in pairs.items()}
    files.audio = {names[name]: files.audio[name] for name in pairs}
    return dict(sorted((names[name], each) for name, each in pairs.items()))


def _read_features(
    files: Files,
    pairs: dict[str, Labels],
    folder: Path | None,
    settings: CorpusSettings,
    used: set[str],
    progress: Progress | None,
) -> dict[str, _Labelled]:
    """With a `folder`, the files are audio, which gives only its length and the unit of `.phn` times."""
    found = find_arrays(folder, list(pairs)) if folder else [files.audio[name] for name in pairs]
    paths, rate = dict(zip(pairs, found, strict=True)), settings.feature_rate or FRAME_RATE
    shapes = {str(path): open_array(path).shape for path in found}
    common_width(shapes)
    used.add("feature_rate")
    alignments, timings = {}, []
    for name, labels in pairs.items():
        length, unit = length_and_rate(files.audio[name]) if folder else (None, RATE)
        alignments[name] = _alignments(labels, settings, unit, used)
        end, source = max((each.end for each in alignments[name]), default=0), str(paths[name])
        timings.append(Timing(source, shapes[source], end, length and length / unit))
    partial = settings.feature_rate is not None and all(each.form.partial for each in pairs.values())
    check_timing(timings, rate, partial=partial)
    sounds = _feature_files(paths, rate, progress)
    return {name: _Labelled(sound, alignments[name]) for name, sound in sounds.items()}


def _feature_files(paths: dict[str, Path], rate: float, progress: Progress | None) -> dict[str, Sound]:
    return dict(_for_each(lambda name: FeatureFile.checked(paths[name], rate), paths, progress))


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
