"""The layout of a run folder, its description of itself, and its lock."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from innately.errors import InputError
from innately.files import PARTIAL, write_whole, writing

FORMAT = 3
"""Format 3 added `archive/`, `so-far.zip`, and settings and fields whose defaults suit format 2."""
LOCK_WAIT = 1.0  # seconds; `status` holds the lock for a moment, to learn whether a run does


@dataclass
class Manifest:
    """What `run.json` says of a run.

    Attributes:
        study: The command that began it.
        settings: Every setting, resolved.
        inputs: A fingerprint of the contents of each corpus, word list or Python object that it was given.
        finished: Whether the result, tables and report are those of these settings.
        machines: Each combination of versions and devices that has worked on it.
        engine: What the engine chose, and why.
        format: The version of the folder's format.
    """

    study: str
    settings: dict[str, Any]
    inputs: dict[str, str]
    finished: bool = False
    machines: list[dict[str, Any]] = field(default_factory=list)
    engine: list[str] = field(default_factory=list)
    format: int = FORMAT


class RunFolder:
    """The paths in a run folder. None depends on where the folder is, so it can be moved or copied."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.manifest = self.path / "run.json"
        self.config = self.path / "config.toml"
        self.corpus = self.path / "corpus.json"
        self.status = self.path / "status.json"
        self.log = self.path / "log.txt"
        self.records = self.path / "records.bin"
        self.checkpoints = self.path / "checkpoints"
        self.result = self.path / "result.zip"
        self.so_far = self.path / "so-far.zip"
        self.archive = self.path / "archive"
        self.report = self.path / "report.html"
        self.probe = self.path / "probe"
        self.lock = self.path / ".lock"

    def read_manifest(self) -> Manifest:
        """The run's description. A folder with no run, or with one in a newer format, is an error."""
        try:
            fields = json.loads(self.manifest.read_bytes())
            version = fields["format"]
            if version in range(1, FORMAT + 1):
                return Manifest(**fields)
        except (FileNotFoundError, NotADirectoryError):
            reason = "it has no run.json" if self.path.exists() else "it does not exist"
            raise InputError(f"{self.path} is not a run folder: {reason}") from None
        except OSError as error:
            raise InputError(f"cannot read {self.manifest}: {error.strerror}") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{self.manifest} is damaged, or was not written by innately") from error
        raise InputError(
            f"{self.path} is in format {version}, and this release of innately reads up to format {FORMAT}; "
            "open it with a newer release"
        )

    def earlier_run(self) -> Manifest | None:
        """The run that is here, or None if one can begin here without overwriting anything."""
        with writing(self.path):
            names = [entry.name for entry in self.path.iterdir()] if self.path.exists() else []
        if self.manifest.name in names:
            return self.read_manifest()
        if others := sorted(name for name in names if not name.startswith(".")):
            raise InputError(f"{self.path} already holds files, such as {others[0]}; choose a new folder")
        return None

    def write_manifest(self, manifest: Manifest) -> None:
        write_whole(self.manifest, json.dumps({"format": FORMAT, **asdict(manifest)}, indent=2) + "\n")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes out. The system frees the lock when its holder dies."""
        import filelock

        lock = filelock.FileLock(self.lock, thread_local=False)
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=LOCK_WAIT)
            except filelock.Timeout:
                raise InputError(f"another process is using {self.path}; stop it, or wait for it") from None
        try:
            with writing(self.path):
                for leftover in self.path.glob(f".*{PARTIAL}"):
                    leftover.unlink()
            yield
        finally:
            lock.release()

    def in_use(self) -> bool | None:
        """Whether a living process holds the lock, or None if we are not allowed to find out."""
        import filelock

        try:
            if self.lock.exists():
                with filelock.FileLock(self.lock, timeout=0):
                    pass
        except filelock.Timeout:
            return True
        except OSError:
            return None
        return False
