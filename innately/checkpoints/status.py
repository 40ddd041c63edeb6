"""How far a run is, in a small file that others can read while it goes on."""

import json
import threading
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from innately.files import write_whole


@dataclass
class Status:
    """What `status.json` says. Nothing that a resume needs is here. Times are seconds since 1970.

    Attributes:
        unit: What `done`, `total` and `saved` count.
        rate: Units a second, since the run last started.
        saved: The units that the newest checkpoint holds.
        latest: The newest record.
        validation: The `generation` and the `error` of the newest validation, if there has been one.
    """

    unit: str = ""
    done: int = 0
    total: int | None = None
    rate: float | None = None
    saved: int | None = None
    saved_at: float | None = None
    updated_at: float | None = None
    latest: dict[str, Any] = field(default_factory=dict)
    validation: dict[str, Any] | None = None


def read_status(path: Path) -> Status:
    """The status, or a blank one if the file is missing or damaged."""
    try:
        return Status(**json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return Status()


class StatusFile:
    """Keeps the file current, from the loop and from the thread that saves."""

    def __init__(self, path: Path) -> None:
        self.path, self.status, self._lock = path, read_status(path), threading.Lock()

    def update(self, **changes: Any) -> None:
        with self._lock:
            vars(self.status).update(changes, updated_at=time.time())
            write_whole(self.path, json.dumps(asdict(self.status), indent=2) + "\n", durable=False)
