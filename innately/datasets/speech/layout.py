"""What a corpus's folders say: which files it has, who speaks, and which part a file is in."""

import os
import re
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from innately.datasets.speech.audio import AUDIO_SUFFIXES, OTHER_AUDIO_SUFFIXES
from innately.datasets.speech.formats import ANNOTATION_SUFFIXES
from innately.datasets.speech.settings import SpeakerRule
from innately.errors import InputError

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

    path: Path
    """The folder, or the one file, that was asked for."""
    audio: dict[str, Path] = field(default_factory=dict)
    """The audio or, after `take_arrays`, the `.npy` files that stand in for it."""
    others: list[Path] = field(default_factory=list)
    """Every file that is not audio."""
    skipped: list[tuple[str, str]] = field(default_factory=list)

    @cached_property
    def root(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    @cached_property
    def audio_folders(self) -> set[str]:
        return {name.rpartition("/")[0] for name in self.audio}

    @cached_property
    def stems(self) -> set[str]:
        """The audio's names, without their folders and in lower case."""
        return {name.rpartition("/")[2].casefold() for name in self.audio}

    def name(self, path: Path) -> str:
        return _name(path, self.root)

    def first_skipped(self) -> str:
        """The first file that was left out and why, in brackets, to end a message."""
        first = sorted(self.skipped, key=lambda entry: entry[1].startswith("no "))[
            :1
        ]  # a cause before its effects
        return "".join(f" ({name}: {why})" for name, why in first)

    def skip(self, path: Path, why: str, recording: str | None = None) -> None:
        """Leave out a file, or one of the recordings that it lists."""
        shown = path.relative_to(self.root) if path.is_relative_to(self.root) else path
        self.skipped.append((shown.as_posix() + (f"#{recording}" if recording else ""), why))

    def arrays(self) -> dict[str, Path]:
        """The `.npy` files, by recording name."""
        return _best_of_each(self, [*self.audio.values(), *self.others], (".npy",))

    def take_arrays(self, arrays: dict[str, Path]) -> None:
        """Let these files of features stand in for audio."""
        self.audio, self.others = arrays, [path for path in self.others if path.suffix.lower() != ".npy"]


def find_files(path: Path) -> Files:
    """The files under a folder, or one file and those of its name, in order of name."""
    if not path.exists():
        raise InputError(f"there is no file or folder {path}")
    files = Files(path)
    found = _walk(path) if path.is_dir() else _companions(path)
    files.audio = _best_of_each(files, found, AUDIO_SUFFIXES)
    if path.is_file() and path.suffix.lower() not in ANNOTATION_SUFFIXES:
        files.audio, files.skipped = {files.name(path): path}, []
    for other in found:
        if other.suffix.lower() in OTHER_AUDIO_SUFFIXES:
            files.skip(other, "its format cannot be read; convert it to WAV or FLAC, for example with ffmpeg")
        elif other.suffix.lower() not in AUDIO_SUFFIXES and other != files.audio.get(files.name(other)):
            files.others.append(other)
    return files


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


def without_containers(name: str) -> str:
    """A name in lower case, without folders such as `wav` and `lab`."""
    *folders, stem = name.casefold().split("/")
    return "/".join([*(folder for folder in folders if not _CONTAINER.fullmatch(folder)), stem])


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
    others = AUDIO_SUFFIXES if path.suffix.lower() in ANNOTATION_SUFFIXES else ANNOTATION_SUFFIXES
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
