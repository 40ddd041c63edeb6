"""The public functions. The command line calls these and little else."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from innately.checkpoints.folder import RunFolder
from innately.errors import InputError
from innately.launch import probe_command
from innately.launch.configure import Source, as_plain, configure
from innately.launch.kinds import KINDS, SAVE_EVERY, Kind
from innately.launch.outputs import finished_result, load_result, write_report

if TYPE_CHECKING:
    from innately.evo.result import EvolveResult
    from innately.launch.loop import Callback
    from innately.rnn.result import RnnResult

Folder = str | os.PathLike[str]


def train(
    config: Source = None,
    out: Folder | None = None,
    *,
    callback: Callback | None = None,
    progress: bool = True,
    save_every: float = SAVE_EVERY,
    time_limit: float | None = None,
    **keywords: Any,
) -> RnnResult:
    """Train a population of networks on sound patterns or words; with no arguments, Doucette's study.

    Args:
        config: An `RnnConfig`, a preset's name, a TOML file, or a dictionary of settings.
        out: The run folder. If it holds this run, the run carries on, or its result is read. Without
            one, nothing is written.
        callback: Called with each record, a dictionary, as it is completed: here, one for each network.
        progress: Whether to show progress on standard error.
        save_every: Seconds between checkpoints.
        time_limit: Seconds after which to save and raise `Stopped`.
        **keywords: Settings, such as `restarts=100`, and the objects that no file can hold: a
            `FeatureTable` as `features`, a `WordList` as `words` or `test`, a Flax `module`, an optax
            `optimiser`, and `weights`.

    Returns:
        The result. Its `runs` is a data frame with a row for each network.

    Raises:
        InputError: A setting or file cannot be used, or `out` holds something else.
        Stopped: The time limit passed, or Ctrl-C or SIGTERM came.
    """
    return start(KINDS["rnn"], config, out, keywords, callback, progress, save_every, time_limit)


def evolve(
    config: Source = None,
    out: Folder | None = None,
    *,
    callback: Callback | None = None,
    progress: bool = True,
    save_every: float = SAVE_EVERY,
    time_limit: float | None = None,
    **keywords: Any,
) -> EvolveResult:
    """Evolve learning rules for speech; with no arguments, Nakisa and Plunkett's study on synthetic speech.

    It takes what `train` takes. `config` may be an `EvolveConfig`, and `callback` gets the metrics of each
    generation of each replicate. The objects among the keywords are a `Corpus` as `corpus`, a plasticity
    `rule`, a `fitness` function and `seeds`, genomes that seed the population.

    Returns:
        The result. Its `history` is a data frame with a row for each replicate and generation.
    """
    return start(KINDS["evolve"], config, out, keywords, callback, progress, save_every, time_limit)


def resume(
    folder: Folder,
    *,
    callback: Callback | None = None,
    progress: bool = True,
    save_every: float = SAVE_EVERY,
    time_limit: float | None = None,
    **keywords: Any,
) -> RnnResult | EvolveResult:
    """Carry on with the run in `folder`, under the settings in its `config.toml`.

    The keywords may give `generations`, a new total; the new path of a corpus or file that has moved; and
    again any Python object that the run was begun with.
    """
    from innately.launch import processes

    place = RunFolder(folder)
    name, config, result = processes.on_first(_reopen, place, keywords, progress)
    if result is not None:
        return result
    return start(
        KINDS[name], config, folder, keywords, callback, progress, save_every, time_limit, resuming=True
    )


def load(folder: Folder) -> RnnResult | EvolveResult:
    """The result of the finished run in `folder`. It needs no other file, and computes nothing."""
    return load_result(RunFolder(folder))


def report(folder: Folder) -> RnnResult | EvolveResult:
    """Write the tables and reports of a finished run and its probe again, and return its result."""
    place = RunFolder(folder)
    result = load_result(place)
    with place.locked():
        write_report(place, place.read_manifest(), result)
        probe_command.redraw(place)
    return result


def start(
    kind: Kind,
    source: Source,
    out: Folder | None,
    keywords: Mapping[str, Any],
    *controls: Any,
    resuming: bool = False,
) -> Any:
    """Check the settings, and only then import what a run needs. `controls` are the fields of `Controls`."""
    settings, objects = _sorted(kind, keywords)
    config = configure(kind, source, settings)

    from innately.launch.loop import Controls
    from innately.launch.run import run

    folder = None if out is None else RunFolder(out)
    return run(kind, config, objects, folder, Controls(*controls), resuming=resuming)


def _reopen(folder: RunFolder, keywords: Mapping[str, Any], progress: bool) -> tuple[str, Any, Any]:
    """A run's study and settings, and its result if it has finished and nothing more is asked of it."""
    manifest = folder.read_manifest()
    kind = KINDS[manifest.study]
    if "generations" in keywords and kind.length != "generations":
        raise InputError(f"{folder.path} holds a run of `innately {kind.name}`, which has no generations")
    settings, objects = _sorted(kind, keywords)
    config = configure(kind, folder.config if folder.config.exists() else manifest.settings, settings)
    unchanged = not objects and as_plain(config) == manifest.settings
    return kind.name, config, finished_result(folder, manifest, progress) if unchanged else None


def _sorted(kind: Kind, keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords that are settings, and those that are objects for the study."""
    objects = {name: value for name, value in keywords.items() if name in kind.objects and _is_object(value)}
    settings = {
        name: value
        for name, value in keywords.items()
        if name not in objects and not (value is None and name in kind.objects)
    }
    return settings, objects


def _is_object(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(_is_object, value.values()))
    return not (value is None or isinstance(value, str | int | float | os.PathLike | BaseModel))
