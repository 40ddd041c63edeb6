"""What a run leaves in its folder, and reading it back."""

import importlib
import io
import itertools
import json
import logging
import pkgutil
from pathlib import Path
from typing import Any

from innately.checkpoints.folder import Manifest, RunFolder
from innately.checkpoints.status import read_status
from innately.errors import InputError
from innately.files import write_whole, writing
from innately.launch.kinds import KINDS, kind_named
from innately.launch.progress import Pace, say
from innately.reports.page import Section, Table, plain_text, write_page
from innately.reports.tables import write_tables
from innately.settings import flattened

BESIDE, MARK = "-so-far", ".report"
logger = logging.getLogger(__name__)


def write_outputs(folder: RunFolder, manifest: Manifest, result: Any) -> None:
    """The result itself, and then all that can be made from it."""
    from innately.checkpoints.archive import write_result

    write_result(folder.result, result)
    with writing(folder.so_far):
        folder.so_far.unlink(missing_ok=True)
    write_report(folder, manifest, result)


def write_so_far(folder: RunFolder, result: Any) -> None:
    """The result of a run that goes on, as one file, so that a reader needs no lock. And its validation."""
    from innately.checkpoints.archive import write_result

    write_result(folder.so_far, result)
    write_tables(folder.path, {name: t for name, t in result.tables().items() if name == "validation"})


def home(folder: RunFolder) -> RunFolder:
    """Where things made from a run go: into its folder once it has finished, and until then beside it."""
    if folder.read_manifest().finished:
        return folder
    beside = RunFolder(f"{folder.path.resolve()}{BESIDE}")
    if beside.manifest.exists():
        raise InputError(f"the run has not finished, and {beside.path} holds another; add --out FOLDER")
    return beside


def claim_for_report(place: RunFolder) -> None:
    """Refuse a folder that holds anything but probes and an earlier report, which is known by a mark."""
    mark = place.path / MARK
    if not mark.exists():
        if others := sorted({path.name for path in place.path.glob("[!.]*")} - {place.probe.name}):
            raise InputError(f"{place.path} already holds files, such as {others[0]}; choose a new --out")
        write_whole(mark, "")


def write_report(folder: RunFolder, manifest: Manifest, result: Any, *, every_format: bool = False) -> None:
    """The tables, any genomes or weights, and `report.html`."""
    kind = KINDS[manifest.study].given(manifest.settings)
    write_tables(folder.path, result.tables())
    for name, text in getattr(result, "documents", dict)().items():
        write_whole(folder.path / name, text)
    if weights := kind.weights and getattr(result, kind.weights):
        write_whole(folder.path / "weights.npz", _as_npz(weights))
    report = importlib.import_module(kind.report)
    write_page(
        folder.report,
        kind.title,
        lambda: [*report.sections(result), _provenance(manifest, result)],
        every_format=every_format,
    )


def set_probe_aside(folder: RunFolder) -> None:
    """A probe describes the network that an extended run is about to replace."""
    probe = folder.probe
    if probe.exists():
        names = (probe.with_name(f"earlier-{probe.name}-{number}") for number in itertools.count(1))
        with writing(probe):
            moved = probe.rename(next(name for name in names if not name.exists()))
        logger.warning(f"The probe of the earlier best network is now in {moved}.")


def summary(study: str, result: Any) -> str:
    """What a command prints at its end."""
    return plain_text(importlib.import_module(KINDS[study].given(vars(result.config)).report).summary(result))


def saved_result(path: Path, manifest: Manifest) -> Any:
    from innately.checkpoints.archive import read_result

    kind = kind_named(manifest.study).given(manifest.settings)
    return read_result(path, pkgutil.resolve_name(kind.result), kind.migration())


def load_result(folder: RunFolder) -> Any:
    """The last result that a run reached. It takes no lock, and writes nothing."""
    manifest = folder.read_manifest()
    if not manifest.finished:
        try:
            result = saved_result(folder.so_far, manifest)
        except InputError:
            if folder.so_far.exists():  # and not removed this moment, by the end of the run
                raise
        else:
            logger.warning(result.caveat)
            return result
    if not folder.result.exists():
        raise InputError(f"the run in {folder.path} {_why_no_result(folder, manifest)}")
    result = saved_result(folder.result, manifest)
    if not manifest.finished:
        length = kind_named(manifest.study).length
        when = f", at {getattr(result.config, length):,} {length}" if length else ""
        logger.warning(f"The run has not finished; this is the last result that it reached{when}.")
    return result


def _why_no_result(folder: RunFolder, manifest: Manifest) -> str:
    remedy = "`innately resume` on that folder completes it"
    if manifest.finished:
        return f"has lost its result.zip; {remedy}"
    status, length = read_status(folder.status), kind_named(manifest.study).length
    reached = f" (it is at {Pace(status.unit, status.total, status.done)})" if status.total else ""
    if folder.in_use():
        return f"is still going{reached}, and has no result so far; try again later"
    early = f", and with --{length} {status.saved} ends it there" if length and status.saved else ""
    return f"has not finished{reached}, and has no result so far. If it has stopped, {remedy}{early}"


def finished_result(folder: RunFolder, manifest: Manifest, shown: bool) -> Any:
    """The result of a finished run, or None if there is work to do."""
    if not manifest.finished:
        return None
    try:
        result = load_result(folder)
    except InputError:
        logger.warning(f"{folder.result} is missing or damaged; making it again.")
        return None
    if shown:
        say(f"The run in {folder.path} has already finished.")
    return result


def _as_npz(arrays: Any) -> bytes:
    import numpy as np

    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    return content.getvalue()


def _provenance(manifest: Manifest, result: Any) -> Section:
    import pandas as pd

    values = flattened(result.config.model_dump(mode="json", exclude_none=True))
    settings = [(name, json.dumps(value, ensure_ascii=False)) for name, value in values.items()]
    parts: list[str | Table] = [
        *manifest.engine,
        Table(pd.DataFrame(manifest.machines), "The devices and versions that worked on this run."),
        Table(pd.DataFrame(settings, columns=["setting", "value"]), "Every setting, as in config.toml."),
    ]
    return Section("How this run was made", parts)
