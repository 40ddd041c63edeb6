"""What a corpus's folders say: which files belong together, who speaks, and which part a file is in."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path, PurePosixPath

from innately.datasets.speech.audio import AUDIO_SUFFIXES, OTHER_AUDIO_SUFFIXES
from innately.datasets.speech.settings import SpeakerRule
from innately.errors import InputError

LABEL_SUFFIXES = (".textgrid", ".phn", ".lab")  # best first: beside a TextGrid, a .lab is its transcript
MOST_FILES = 2_000_000
_PART = re.compile(r"(train|test)(?:ing)?(?:[-_ ].*|set)?", re.IGNORECASE)
_CONTAINER = re.compile(
    r"wav\w{0,3}|flac|mp3|sph|audio|sounds?|recordings|clips|data|corpus|labs?|labels|phn|textgrids?"
    r"|align(ed|ments?)|dev(-.*)?|valid(ation)?",
    re.IGNORECASE,
)
_SESSION = re.compile(r"(day|session|sess?|block|take|task|visit)[-_ ]?\d+", re.IGNORECASE)
_LIBRISPEECH = re.compile(r"\d+-\d+-\d{4}")
_SOLE_SPEAKER = "speaker"


@dataclass
class Files:
    """A corpus's files by recording name, and those that are left out, with the reason."""

    root: Path
    audio: dict[str, Path] = field(default_factory=dict)
    labels: dict[str, Path] = field(default_factory=dict)
    skipped: list[tuple[str, str]] = field(default_factory=list)

    @cached_property
    def audio_folders(self) -> set[str]:
        return {name.rpartition("/")[0] for name in self.audio}

    def skip(self, path: Path, why: str) -> None:
        self.skipped.append((path.relative_to(self.root).as_posix(), why))


def find_files(path: Path, *, labels: bool) -> Files:
    """The audio under a folder, or one file, and if asked the label files, in order of name."""
    if not path.exists():
        raise InputError(f"there is no file or folder {path}")
    files = Files(path if path.is_dir() else path.parent)
    found = _walk(path) if path.is_dir() else _companions(path)
    files.audio = _best_of_each(files, found, AUDIO_SUFFIXES)
    if path.is_file() and path.suffix.lower() not in LABEL_SUFFIXES:
        files.audio, files.skipped = {_name(path, files.root): path}, []
    if labels:
        files.labels = _best_of_each(files, found, LABEL_SUFFIXES)
    for other in found:
        if other.suffix.lower() in OTHER_AUDIO_SUFFIXES:
            files.skip(other, "its format cannot be read; convert it to WAV or FLAC, for example with ffmpeg")
    return files


def pair(files: Files) -> dict[str, tuple[Path, Path]]:
    """Audio and labels by name: of one stem in one folder, or in parallel ones such as `wav` and `lab`."""
    audio, labels, pairs = dict(files.audio), dict(files.labels), {}
    keys = (str, str.casefold, _without_containers, *(_ending(depth) for depth in (3, 2, 1)))
    for suffix, key in product(LABEL_SUFFIXES, keys):
        texts = [name for name, path in labels.items() if path.suffix.lower() == suffix]
        for sound, text in _matches(list(audio) if texts else [], texts, key):
            if _may_pair(sound, text, files):
                pairs[sound] = audio.pop(sound), labels.pop(text)
    for path in audio.values():
        files.skip(path, "no label file has its name")
    for name, path in labels.items():
        files.skip(
            path, "other labels are read in its place" if name in pairs else "no audio file has its name"
        )
    return dict(sorted(pairs.items()))


def _matches(sounds: list[str], texts: list[str], key: Callable[[str], str]) -> list[tuple[str, str]]:
    """The pairs of names that share a key with each other and with no third."""
    groups: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate([sounds, texts]):
        for name in names:
            groups[key(name)][side].append(name)
    return [(left[0], right[0]) for left, right in groups.values() if len(left) == len(right) == 1]


def part_of(name: str) -> str | None:
    """`train` or `test`, if one of a recording's folders is called so."""
    matches = (_PART.fullmatch(folder) for folder in name.split("/")[:-1])
    return next((match[1].lower() for match in matches if match), None)


def speakers_of(names: list[str], rule: SpeakerRule) -> tuple[dict[str, str], str]:
    """Each recording's speaker, and a sentence on how they were told apart."""
    rule = _suitable_rule(names) if rule == "auto" else rule
    speakers = {name: _speaker(name, rule) for name in names}
    if len(set(speakers.values())) == 1 and rule != "file":
        return speakers, "Neither folders nor file names tell speakers apart (see the setting `speakers`)."
    return speakers, f"Each file's speaker is named by its {rule.replace('-', ' ').replace('file', 'name')}."


def _speaker(name: str, rule: SpeakerRule) -> str:
    if rule in ("prefix", "file"):
        return _prefix(name) if rule == "prefix" else name
    folders = _speaker_folders(name) or [_SOLE_SPEAKER]
    return folders[0 if rule == "top-folder" else -1]


def _suitable_rule(names: list[str]) -> SpeakerRule:
    if all(_LIBRISPEECH.fullmatch(PurePosixPath(name).name) for name in names):
        return "prefix"
    folders = {tuple(_speaker_folders(name)) for name in names}
    if len(folders) == 1:
        shared = len({_prefix(name) for name in names}) <= len(names) / 2
        return (
            "prefix" if shared and all(re.search("[-_]", PurePosixPath(n).name) for n in names) else "folder"
        )
    sessions = len({path[-1:] for path in folders}) < len(folders)  # as in ann/story and bo/story
    return "top-folder" if sessions and len({path[:1] for path in folders}) > 1 else "folder"


def _prefix(name: str) -> str:
    return re.split("[-_]", PurePosixPath(name).name, maxsplit=1)[0]


def _speaker_folders(name: str) -> list[str]:
    others = _PART, _CONTAINER, _SESSION
    return [folder for folder in name.split("/")[:-1] if not any(kind.fullmatch(folder) for kind in others)]


def _without_containers(name: str) -> str:
    *folders, stem = name.casefold().split("/")
    return "/".join([*(folder for folder in folders if not _CONTAINER.fullmatch(folder)), stem])


def _ending(depth: int) -> Callable[[str], str]:
    return lambda name: "/".join(name.casefold().split("/")[-depth:])


def _may_pair(sound: str, text: str, files: Files) -> bool:
    """Labels never leave a folder that has audio of its own: two speakers may each have a file `sx5`."""
    folder = text.rpartition("/")[0]
    return folder == sound.rpartition("/")[0] or folder not in files.audio_folders


def _walk(root: Path) -> list[Path]:
    found, seen = [], set()
    for folder, subfolders, names in os.walk(root, onerror=_unreadable, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MACOSX")))
        found += [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
        if len(found) > MOST_FILES:
            raise InputError(f"{root} holds more than the limit of {MOST_FILES:,} files")
    return found


def _unreadable(error: OSError) -> None:
    raise InputError(f"cannot read {error.filename}: {error.strerror}")


def _companions(path: Path) -> list[Path]:
    """One file, with the files of the other kind that share its name."""
    others = AUDIO_SUFFIXES if path.suffix.lower() in LABEL_SUFFIXES else LABEL_SUFFIXES
    name = _name(path, path.parent).casefold()
    beside = (file for file in sorted(path.parent.iterdir()) if file.suffix.lower() in others)
    return [path, *(file for file in beside if _name(file, path.parent).casefold() == name)]


def _name(path: Path, root: Path) -> str:
    """The path from the root without its suffix, or without both of Kaggle's in `SX5.WAV.wav`."""
    bare = path.relative_to(root).with_suffix("")
    bare = bare.with_suffix("") if bare.suffix.lower() in (".wav", ".flac", ".sph") else bare
    return unicodedata.normalize("NFC", bare.as_posix())


def _best_of_each(files: Files, found: list[Path], suffixes: tuple[str, ...]) -> dict[str, Path]:
    best: dict[str, Path] = {}
    ranks = {suffix: rank for rank, suffix in enumerate(suffixes)}
    usable = [path for path in found if path.suffix.lower() in ranks]
    for path in sorted(usable, key=lambda path: (ranks[path.suffix.lower()], -len(path.name))):
        if (first := best.setdefault(_name(path, files.root), path)) != path:
            files.skip(path, f"the {first.suffix} file of the same name is read in its place")
    return dict(sorted(best.items()))
