"""Fetching open corpora, and laying them out as `load_corpus` reads them."""

import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from innately.cache import cache_folder
from innately.errors import InputError, suggestion

Bar = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
"""From a unit and a total, a context whose value is told how many are done."""

CREDIT_FILE = "CREDIT.txt"
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Archive:
    url: str
    checksum: str


@dataclass(frozen=True)
class OpenCorpus:
    """Tar archives of FLAC audio by part, and a zip of TextGrids; each file is `speaker-chapter-number`."""

    audio: dict[str, Archive]
    alignments: Archive
    credit: str


OPEN_CORPORA = {
    "librispeech": OpenCorpus(
        audio={
            "train": Archive(
                "https://www.openslr.org/resources/12/dev-clean.tar.gz",
                "sha256:76f87d090650617fca0cac8f88b9416e0ebf80350acb97b343a85fa903728ab3",
            ),
            "test": Archive(
                "https://www.openslr.org/resources/12/test-clean.tar.gz",
                "sha256:39fde525e59672dc6d1551919b1478f724438a95aa55f874b576be21967e6c23",
            ),
        },
        alignments=Archive(
            "https://zenodo.org/records/2619474/files/librispeech_alignments.zip",
            "md5:2bab567d0ace651a4ba254e813629f46",
        ),
        credit="LibriSpeech (Panayotov, Chen, Povey and Khudanpur 2015; CC BY 4.0): dev-clean in train, "
        "test-clean in test.\nPhone alignments, made with a forced aligner, by Lugosch and others (2019).\n",
    )
}


def _no_bar(unit: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda done: None)


def download_corpus(name: str, folder: Path, bar: Bar = _no_bar) -> bool:
    """Put an open corpus in a new or empty folder, whole or not at all. False if it was there already."""
    if name not in OPEN_CORPORA:
        raise InputError(f"there is no corpus {name!r} to download{suggestion(name, OPEN_CORPORA)}")
    corpus, folder = OPEN_CORPORA[name], folder.expanduser().resolve()
    try:
        if (folder / CREDIT_FILE).is_file() and (folder / CREDIT_FILE).read_bytes() == corpus.credit.encode():
            return False
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} already holds something else; name a new or empty folder")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
            _assemble(corpus, Path(scratch) / "corpus", bar).replace(folder)
    except OSError as error:
        raise InputError(f"cannot put the corpus in {folder}: {error.strerror or error}") from error
    return True


def _assemble(corpus: OpenCorpus, folder: Path, bar: Bar) -> Path:
    archives = {part: _fetch(archive, bar) for part, archive in corpus.audio.items()}
    alignments = _fetch(corpus.alignments, bar)
    audio = {path.stem: path for part, tar in archives.items() for path in _unpack(tar, folder / part, bar)}
    with zipfile.ZipFile(alignments) as zipped:
        for member in map(PurePosixPath, zipped.namelist()):
            if member.suffix.lower() == ".textgrid" and member.stem in audio:
                audio[member.stem].with_suffix(".TextGrid").write_bytes(zipped.read(str(member)))
    (folder / CREDIT_FILE).write_bytes(corpus.credit.encode())
    for path in (*archives.values(), alignments):
        path.unlink()
    return folder


def _unpack(archive: Path, folder: Path, bar: Bar) -> Iterator[Path]:
    """Each FLAC file, written to its speaker's folder. Only a member's last name is used, never its path."""
    size = archive.stat().st_size
    with (
        archive.open("rb") as raw,
        tarfile.open(fileobj=raw) as tar,
        bar("MB unpacked", _megabytes(size)) as update,
    ):
        for member in tar:
            name = PurePosixPath(member.name.replace("\\", "/")).name
            content = tar.extractfile(member) if member.isfile() else None
            if content and name.endswith(".flac") and not name.startswith("."):
                path = folder / name.split("-")[0] / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.read())
                update(_megabytes(raw.tell()))
                yield path


def _fetch(archive: Archive, bar: Bar) -> Path:
    """A checked archive in the cache. One that an earlier attempt finished is not fetched again."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    name = archive.url.rpartition("/")[2]
    with ExitStack() as stack:
        downloader = pooch.HTTPDownloader(_PoochBar(bar, name, stack), 1 << 16, timeout=_TIMEOUT_SECONDS)
        try:
            return Path(
                pooch.retrieve(
                    archive.url, archive.checksum, name, cache_folder("downloads"), None, downloader
                )
            )
        except ValueError as error:
            raise InputError(
                f"{archive.url} arrived with the wrong checksum, and was deleted; try again"
            ) from error
        except OSError as error:
            raise InputError(f"cannot download {archive.url}: {error}") from error


class _PoochBar:
    """A `Bar`, behind the interface that pooch asks for."""

    def __init__(self, bar: Bar, name: str, stack: ExitStack) -> None:
        self.total, self._done = 0, 0
        self._open = lambda: stack.enter_context(bar(f"MB of {name}", _megabytes(self.total)))
        self._show: Callable[[int], None] | None = None

    def update(self, more: int) -> None:
        self._show = self._show or self._open()
        self._done = min(self._done + more, self.total)
        self._show(_megabytes(self._done))

    def reset(self) -> None:
        """Pooch counts the whole file once more at the end, which `update` caps."""

    def close(self) -> None:
        """The stack closes the bar."""


def _megabytes(size: int) -> int:
    return -(-size // 1_000_000)
