"""Whether a run is the one that a folder holds, and if not, what differs."""

import json
from collections.abc import Mapping
from typing import Any

from innately.checkpoints.folder import Manifest, RunFolder
from innately.errors import InputError
from innately.launch.configure import as_plain, configure, flattened
from innately.launch.kinds import Kind

MOST_NAMED = 8


def refuse_changes(
    kind: Kind, folder: RunFolder, earlier: Manifest, wanted: Manifest, corpus: Any, *, resuming: bool
) -> None:
    """Paths may differ if their contents do not, and a resume may change the run's length."""
    free = (*kind.paths, kind.length) if resuming else kind.paths
    before = as_plain(configure(kind, earlier.settings, {}))  # with the defaults of any newer settings
    settings = _changed_settings(before, wanted.settings, free)
    names = sorted(earlier.inputs.keys() | wanted.inputs.keys())
    inputs = [
        _changed_input(name, earlier.inputs, wanted.inputs, _changed_recordings(folder, corpus, name))
        for name in names
        if earlier.inputs.get(name) != wanted.inputs.get(name)
    ]
    if changes := [*inputs, *settings.values()][:MOST_NAMED]:
        remedy = "Choose another folder, or give the run what it had before."
        if not inputs and list(settings) == [kind.length]:
            length = wanted.settings[str(kind.length)]
            remedy = f"To change its length: innately resume DIR --{kind.length} {length}"
        raise InputError("\n  ".join([f"{folder.path} holds another run:", *changes]) + f"\n{remedy}")


def _changed_settings(
    before: Mapping[str, Any], after: Mapping[str, Any], free: tuple[Any, ...]
) -> dict[str, str]:
    old, new = ({k: v for k, v in flattened(s).items() if k not in free} for s in (before, after))
    changes = {
        name: f"{name} was {_shown(old.get(name))}, and is now {_shown(new.get(name))}"
        for name in old | new
        if old.get(name) != new.get(name)
    }
    # The order of a table's entries decides their random draws.
    moved = [name for name, other in zip(old, new, strict=False) if name != other and not changes]
    return changes or {name: f"{name} has moved within its table" for name in moved[:1]}


def _shown(value: Any) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)[:100]


def _changed_input(name: str, before: Mapping[str, str], after: Mapping[str, str], details: str) -> str:
    if name not in after:
        return f"`{name}` is missing; if it was a Python object, use innately.resume(folder, {name}=...)"
    if name not in before:
        return f"it was not given `{name}`"
    return f"`{name}` has changed" + (f" ({details})" if details else "")


def _changed_recordings(folder: RunFolder, corpus: Any, name: str) -> str:
    if name != "corpus" or corpus is None:
        return ""
    from innately.datasets.speech import describe_changes

    try:
        return describe_changes(dict(json.loads(folder.corpus.read_bytes())), corpus.fingerprint)
    except (OSError, ValueError, TypeError):
        return ""
