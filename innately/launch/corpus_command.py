"""`innately corpus info` and `innately corpus download`."""

from __future__ import annotations

import argparse
import json
import shlex
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from innately.errors import InputError

if TYPE_CHECKING:
    from innately.datasets.speech import Corpus, CorpusSettings

_FILES_NAMED, _SPEAKERS_NAMED, _LABELS_NAMED = 5, 20, 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    about = actions.add_parser("info", help="say what a folder of speech holds, and what is skipped")
    about.add_argument("path", type=Path, metavar="PATH", help="a folder of recordings and their labels")
    about.add_argument(
        "--features", type=Path, metavar="FOLDER", help=".npy files to read in place of its audio"
    )
    about.add_argument("--json", action="store_true", help="print JSON")
    about.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="how labels are read: tier, fold, sa_sentences, stress, speakers, label_rate, feature_rate or "
        "mixed_phones",
    )
    fetch = actions.add_parser("download", help="fetch an open corpus with phone labels")
    fetch.add_argument("name", metavar="NAME", help="librispeech")
    fetch.add_argument("--out", type=Path, metavar="FOLDER", help="where to put it (default: speech/NAME)")


def run(arguments: argparse.Namespace) -> None:
    if arguments.action == "info":
        info(arguments.path, arguments.json, label_settings(arguments.set), arguments.features)
    else:
        download(arguments.name, arguments.out)


def info(
    path: Path, as_json: bool = False, settings: CorpusSettings | None = None, features: Path | None = None
) -> None:
    """Print what a corpus holds. A folder with no labels at all is described without them."""
    from innately.datasets.speech import CorpusSettings, load_audio, load_corpus, load_features
    from innately.datasets.speech.pairing import NoLabelsError

    try:
        with _file_progress() as progress:
            corpus = load_corpus(path, settings, progress, features=features)
    except NoLabelsError as error:
        given = (settings or CorpusSettings()).model_dump(exclude_defaults=True)
        rate = given.pop("feature_rate", None) if error.of_features else None
        if given or features:
            raise
        with _file_progress() as progress:
            corpus = load_features(path, rate, progress) if error.of_features else load_audio(path, progress)
        corpus = replace(corpus, skipped=tuple(sorted({*corpus.skipped, *error.skipped})))
    if unused := corpus.unused_settings:
        raise InputError("\n".join(f"nothing uses the setting {name}: {why}" for name, why in unused.items()))
    print(json.dumps(_facts(corpus), indent=2) if as_json else _description(corpus))


def download(name: str, folder: Path | None = None) -> None:
    """Fetch an open corpus, and print how to use it."""
    from innately.datasets.speech.download import download_corpus
    from innately.launch.progress import progress_bar

    folder = folder or Path("speech", name)
    fetched = download_corpus(name, folder, progress_bar)
    print(f"{name} is {'now' if fetched else 'already'} in {folder}. To use it:")
    print("  " + shlex.join(["innately", "evolve", "--corpus", str(folder), "--out", f"runs/{name}"]))


@contextmanager
def _file_progress() -> Iterator[Callable[[int, int], None]]:
    """A progress bar that opens once the number of files is known."""
    from innately.launch.progress import progress_bar

    with ExitStack() as stack:
        bar = cache(lambda total: stack.enter_context(progress_bar("files", total)))
        yield lambda done, total: bar(total)(done)


def label_settings(assignments: list[str]) -> CorpusSettings:
    """The settings that `--set` gives, whose names may begin with `labels.`."""
    from innately.datasets.speech import CorpusSettings
    from innately.launch.configure import checked, parse_assignments

    values = parse_assignments([text.strip().removeprefix("labels.") for text in assignments])
    return checked(CorpusSettings, {}, values)


def _facts(corpus: Corpus) -> dict[str, Any]:
    return {
        "recordings": len(corpus.recordings),
        "speakers": len(corpus.speakers),
        "speaker_names": corpus.speakers,
        "seconds": round(corpus.seconds, 3),
        **({} if corpus.has_audio else {"features": corpus.bands}),
        "phones": corpus.phones,
        "skipped": [{"file": file, "why": why} for file, why in corpus.skipped],
        "suspect": [{"label": label, "why": why} for label, why in _suspects(corpus)],
        "notes": list(corpus.notes),
        "fingerprint": corpus.digest,
    }


def _description(corpus: Corpus) -> str:
    speakers = f"Speakers: {_some(corpus.speakers, _SPEAKERS_NAMED)}"
    paragraphs = [f"Found {_size(corpus)}.", speakers, *_features(corpus), *corpus.notes, *_use(corpus)]
    for why, labels in _by_reason(_suspects(corpus)).items():
        paragraphs.append(
            f"Check {_count(len(labels), 'suspect label')} ({why}): {_some(labels, _LABELS_NAMED)}"
        )
    paragraphs += _skipped(corpus)
    printable = ("".join(c if c.isprintable() else "?" for c in text) for text in paragraphs)
    return "\n".join(
        textwrap.fill(text, 100, subsequent_indent="  ", break_on_hyphens=False) for text in printable
    )


def _features(corpus: Corpus) -> list[str]:
    if corpus.has_audio:
        return []
    low, high = zip(
        *((each.min(), each.max()) for each in (r.spectrum for r in corpus.recordings)), strict=True
    )
    return [
        f"They are features, not audio: {corpus.bands:,} a frame, from {min(low):.3g} to {max(high):.3g}."
    ]


def _size(corpus: Corpus) -> str:
    seconds = corpus.seconds
    length = f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.1f} minutes"
    speakers = _count(len(corpus.speakers), "speaker")
    return f"{_count(len(corpus.recordings), 'recording')} by {speakers}, {length}"


def _use(corpus: Corpus) -> list[str]:
    if not corpus.phones:
        what = "audio" if corpus.has_audio else "folder"
        return [
            f"There are no phone labels to read, so this {what} serves only `encode` and `probe --exposure`."
        ]
    counts = ", ".join(f"{label} {count}" for label, count in corpus.phones.items())
    phones = (
        f"{_count(sum(corpus.phones.values()), 'token')} of {_count(len(corpus.phones), 'phone')}: {counts}"
    )
    if len(corpus.recordings) < 2:
        return [phones, "One recording is too few to split into training and test speech."]
    train, test = corpus.split()
    how = "by its own folders" if corpus.has_own_split else "at seed 0"
    return [phones, f"Split {how}. Training: {_size(train)}. Test ({corpus.held_out}): {_size(test)}."]


def _suspects(corpus: Corpus) -> list[tuple[str, str]]:
    from innately.datasets.speech.suspects import suspect_labels

    return list(suspect_labels(corpus).items())


def _by_reason(entries: Sequence[tuple[str, str]]) -> dict[str, list[str]]:
    by_reason = defaultdict(list)
    for name, why in entries:
        by_reason[why].append(name)
    return by_reason


def _skipped(corpus: Corpus) -> list[str]:
    return [
        f"Skipped {_count(len(files), 'file')} ({why}): {_some(files, _FILES_NAMED)}"
        for why, files in _by_reason(corpus.skipped).items()
    ] or ["No audio or label file was skipped."]


def _some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (", … (--json lists all)" if len(names) > most else "")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
