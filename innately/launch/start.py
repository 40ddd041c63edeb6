"""From what the user asked for to checked settings. What a run needs is imported only after that."""

import os
from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from innately.checkpoints.folder import RunFolder
from innately.errors import InputError
from innately.launch.configure import Source, as_plain, configure, inherited, saved_settings
from innately.launch.controls import Controls
from innately.launch.kinds import KINDS, Kind, kind_named
from innately.launch.outputs import finished_result
from innately.sweep import listed

Folder = str | os.PathLike[str]


def start(
    kind: Kind, source: Source, out: Folder | None, keywords: Mapping[str, Any], controls: Controls
) -> Any:
    """The result of the run that `source` and `keywords` describe."""
    settings, objects = _sorted(kind, keywords)
    config = configure(kind, source, settings)

    from innately.launch.run import run

    folder = None if out is None else RunFolder(out)
    return run(kind, config, objects, folder, controls, inherited=inherited(kind, source))


def carry_on(place: Folder, keywords: Mapping[str, Any], controls: Controls) -> Any:
    """The result of the run that a folder describes."""
    from innately.launch.processes import on_first
    from innately.launch.run import run

    folder = RunFolder(place)
    name, config, result = on_first(_reopen, folder, keywords, controls.progress)
    if result is not None:
        return result
    return run(KINDS[name], config, _sorted(KINDS[name], keywords)[1], folder, controls, resuming=True)


def _reopen(folder: RunFolder, keywords: Mapping[str, Any], shown: bool) -> tuple[str, Any, Any]:
    """A run's study and settings, and its result if it has finished and nothing more is asked of it."""
    manifest = folder.read_manifest()
    kind = kind_named(manifest.study).given(manifest.settings)
    for length in keywords.keys() & {other.length for other in KINDS.values()} - {kind.length}:
        raise InputError(f"{folder.path} holds a run of `innately {kind.name}`, which has no {length}")
    settings, objects = _sorted(kind, keywords)
    config = configure(kind, saved_settings(kind, folder, manifest, edited=True), settings)
    before = configure(kind, saved_settings(kind, folder, manifest), {})
    unchanged = not objects and as_plain(config) == as_plain(before)
    if unchanged and (result := finished_result(folder, manifest, shown)) is not None:
        return kind.name, config, result
    copies = {name: folder.path / copy for name, copy in kind.copied if name not in settings}
    config = configure(kind, config, {name: path for name, path in copies.items() if path.exists()})
    for name in (name for name in kind.paths if name.rpartition(".")[2] not in objects):
        for path in map(Path, listed(attrgetter(name)(config) or ())):
            if path.is_absolute() and not path.exists():
                raise InputError(f"{path} does not exist; if it has moved, add --set {name}=PATH")
    return kind.name, config, None


def _sorted(kind: Kind, keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords that are settings, and those that are objects for the study."""
    objects = {name: value for name, value in keywords.items() if name in kind.objects and _is_object(value)}
    unset = {name for name in kind.objects if name not in kind.paths and keywords.get(name) is None}
    return {name: value for name, value in keywords.items() if name not in {*objects, *unset}}, objects


def _is_object(value: Any) -> bool:
    """Whether it is, or holds, something that no TOML file could."""
    if isinstance(value, Mapping | list):
        return any(map(_is_object, value.values() if isinstance(value, Mapping) else value))
    return not (value is None or isinstance(value, str | int | float | os.PathLike | BaseModel))
