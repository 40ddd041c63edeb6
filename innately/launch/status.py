"""`innately status`: how far a run is, how fast it goes, and when it last saved."""

import os
import time
from dataclasses import asdict
from typing import Any

from innately.checkpoints.folder import RunFolder
from innately.checkpoints.status import read_status
from innately.launch.progress import Pace, duration, validation_line


def status(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """The state of the run in `folder`, which may be going on.

    Returns:
        `study`; `state`, which is `running`, `stopped`, `finished`, or `unfinished` if its lock is not ours
        to test; `done` and `total`, in `unit`; `rate`, in units a second; `saved`, the units in the newest
        checkpoint; `saved_at` and `updated_at`, in seconds since 1970; the `latest` record; the `generation`
        and `error` of the latest `validation`, or None; and `engine`.
    """
    place = RunFolder(folder)
    manifest = place.read_manifest()
    state = (
        "finished"
        if manifest.finished
        else {True: "running", False: "stopped", None: "unfinished"}[place.in_use()]
    )
    return {
        "study": manifest.study,
        "state": state,
        **asdict(read_status(place.status)),
        "engine": manifest.engine,
    }


def describe(facts: dict[str, Any]) -> str:
    lines = [f"innately {facts['study']}: {facts['state']}"]
    if facts["total"] is not None:
        lines.append(str(Pace(facts["unit"], facts["total"], facts["done"], facts["rate"])))
    if facts["saved_at"] is not None:
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(facts["saved_at"]))
        ago = duration(max(time.time() - facts["saved_at"], 0))
        lines.append(f"Last saved {ago} ago ({when}), at {facts['saved']:,} {facts['unit']}.")
    elif facts["state"] != "finished":
        lines.append("Not saved yet.")
    if facts["latest"]:
        values = (f"{k} {v:.4g}" if isinstance(v, float) else f"{k} {v}" for k, v in facts["latest"].items())
        lines.append("Latest: " + ", ".join(values))
    if facts["validation"]:
        lines.append(validation_line(facts["validation"]))
    if facts["state"] == "stopped":
        lines.append("The same command, or `innately resume`, carries on.")
    return "\n".join([*lines, *(line for line in facts["engine"] if " runs on xla, because " in line)])
