"""Which labels belong to which audio."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from innately.datasets.speech.alignment import Alignment, NotPhonesError
from innately.datasets.speech.formats import FORMATS, FORMS_READ, OTHER_FORMS, Format, format_of, read_labels
from innately.datasets.speech.layout import Files, without_containers
from innately.datasets.speech.settings import CorpusSettings
from innately.datasets.speech.tags import look_like_words
from innately.errors import InputError

_ALIGNMENT_NAME = re.compile(r"align|phone|label|textgrid|ctm|mlf|^ali\.", re.IGNORECASE)
NO_SOUND = "no audio file has its name"
_SPARE = "other labels are read in its place"


class NoLabelsError(InputError):
    """A folder holds audio, but no phone labels that can be read."""

    def __init__(self, files: Files) -> None:
        self.skipped = tuple(sorted(files.skipped))
        remedy = files.first_skipped() or f" ({FORMS_READ}); a forced aligner makes them"
        self.of_features = any(path.suffix.lower() == ".npy" for path in files.audio.values())
        if self.of_features:
            remedy += ". If they are elsewhere, give their folder as the corpus, and this one as `features`"
        super().__init__(f"{files.path} has no phone labels that can be read{remedy}")


class Labels(NamedTuple):
    """Where one recording's labels are."""

    path: Path
    form: Format
    alignments: list[Alignment] | None = None
    """None until the file is read."""


def pair(files: Files, settings: CorpusSettings) -> dict[str, Labels]:
    """The labels of each recording that has some: beside its audio, in a parallel folder, or in a list."""
    forms = {path: format_of(path) for path in files.others}
    audio = dict(files.audio)
    pairs: dict[str, Labels] = {}
    taken: set[str] = set()
    for form in FORMATS:
        labels: dict[str, Labels] = {}
        for path in (path for path, own in forms.items() if own is form):
            if files.name(path) in taken or (form.general and pairs and not audio):
                files.skip(path, _SPARE)
                continue
            for name, entry in _entries(path, form, files, settings):
                if name in pairs or labels.setdefault(name, entry) is not entry:
                    files.skip(path, _SPARE, _place(entry))
        taken |= labels.keys()
        for sound, text in _partners(audio, labels, files):
            del audio[sound]
            pairs[sound] = labels.pop(text)
        for name, entry in labels.items():
            files.skip(entry.path, _unpaired(name, files), _place(entry))
    _skip_unread([path for path, form in forms.items() if not form], list(audio), files)
    if audio and not taken:
        raise NoLabelsError(files)
    for path in audio.values():
        files.skip(path, "no label file has its name")
    return dict(sorted(pairs.items()))


def _entries(path: Path, form: Format, files: Files, settings: CorpusSettings) -> list[tuple[str, Labels]]:
    """The labels in a file, by the name that their audio would have if it lay beside the file."""
    if not form.general:
        return [(files.name(path), Labels(path, form))]
    try:
        alignments = read_labels(path, settings)
        if look_like_words(chain.from_iterable(alignment.labels for alignment in alignments)):
            raise NotPhonesError("it holds words, not phones")
    except InputError as error:
        stray = form.mark and _stem(files.name(path)) not in files.stems  # such as a table of measurements
        if not (stray or isinstance(error, NotPhonesError)):
            raise
        files.skip(path, str(error))
        return []
    own = PurePosixPath(files.name(path))
    by_name = defaultdict(list)
    for alignment in alignments:
        name = files.name(path.parent / f"{alignment.recording or own.name}.lab".lstrip("/"))
        by_name[name].append(alignment)
    if len(by_name) == 1 and _stem(*by_name) not in files.stems and _stem(str(own)) in files.stems:
        return [(str(own), Labels(path, form, alignments))]
    return [(name, Labels(path, form, found)) for name, found in by_name.items()]


def _partners(audio: dict[str, Path], labels: dict[str, Labels], files: Files) -> Iterator[tuple[str, str]]:
    """The names of audio and labels that belong together, surest first. The caller removes each pair."""
    keys = [(key, key) for key in (str, str.casefold, without_containers, *map(_ending, (3, 2, 1)))]
    for keys_of_both in [*keys, (_as_utterance(2), _as_utterance(1))]:
        groups: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, names in enumerate([list(audio), list(labels)] if labels else []):
            for name in names:
                groups[keys_of_both[side](name)][side].append(name)
        for sounds, texts in groups.values():
            if len(sounds) == len(texts) == 1 and _may_pair(sounds[0], texts[0], labels[texts[0]], files):
                yield sounds[0], texts[0]


def _ending(depth: int) -> Callable[[str], str]:
    return lambda name: "/".join(name.casefold().split("/")[-depth:])


def _as_utterance(depth: int) -> Callable[[str], str]:
    """Kaldi calls `ann/one.wav` `ann_one` or `ann-one`."""
    return lambda name: re.sub("[-/]", "_", _ending(depth)(without_containers(name)))


def _stem(name: str) -> str:
    return name.rpartition("/")[2].casefold()


def _may_pair(sound: str, text: str, labels: Labels, files: Files) -> bool:
    """Labels never leave a folder that has audio of its own: two speakers may each have a file `sx5`.

    A list of several recordings also serves the folders below its own.
    """
    folder = text.rpartition("/")[0]
    if _place(labels) and (not folder or sound.startswith(f"{folder}/")):
        return True
    if _stem(sound) != _stem(text) and not _place(labels):
        return False
    return folder == sound.rpartition("/")[0] or folder not in files.audio_folders


def _place(labels: Labels) -> str | None:
    """The recording's name within a file that lists several."""
    return labels.alignments[0].recording if labels.alignments else None


def _unpaired(name: str, files: Files) -> str:
    if _stem(name) in files.stems:
        return "its name fits no audio beside it, and no single file without labels elsewhere"
    return NO_SOUND


def _skip_unread(others: list[Path], unlabelled: list[str], files: Files) -> None:
    """Name the files that may hold the missing labels, in a form that is not read."""
    stems = {_stem(name) for name in unlabelled}
    for path in others if stems else []:
        known = OTHER_FORMS.get(path.suffix.lower())
        names = {path.stem.casefold(), path.name.partition(".")[0].casefold().removesuffix("_annot")}
        if known or names & stems or _ALIGNMENT_NAME.search(path.name):
            form = f"its form, {known}," if known else "its form"
            files.skip(path, f"{form} is not read; phones with their times are read from {FORMS_READ}")
