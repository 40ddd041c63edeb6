"""Writes docs/settings.md from the classes of settings. `make docs` runs it, and a test checks the page."""

import json
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from innately.launch.configure import groups_in
from innately.launch.kinds import KINDS, Kind
from innately.settings import StudySettings

PAGE = Path(__file__).parent.parent / "docs" / "settings.md"
MOST_CHOICES = 5
SHARED = (
    "features", "segments", "inputs", "ignore_marks", "learner", "hidden", "activation", "init_scale",
    "learning_rate", "optimiser", "evolved",
)  # fmt: skip
"""These mean the same in every study of patterns. After `rnn`, only their defaults are given."""
INTRODUCTION = """\
# Settings

Put settings in a TOML file, such as this `slow.toml`:

```toml
generations = 20000
learning_rate = [0.003, 0.01]
```

`--set` overrides the file or a preset:

```sh
innately evolve slow.toml --set selection=tournament --out runs/slow
```

A list of values makes a sweep. `--set NAME=` restores a default. A setting within a table has a dotted name,
such as `frontend.scale`. A path in a TOML file starts from that file's folder. A run refuses a setting that
is out of range, or that it would not use.

Below, a default follows its name, and "Ours" marks a choice that the paper leaves open. A setting that recurs
is explained once. Each command's `--help` describes its presets. Every study takes these two settings:
"""


def page() -> str:
    lines, said = [INTRODUCTION, *_settings(StudySettings, {}, "")], {}
    for kind in KINDS.values():
        lines += _study(kind, said)
    return "\n".join([*lines, ""])


def _study(kind: Kind, said: dict[Any, str]) -> Iterator[str]:
    yield from ("", f"## {kind.name}", "", f"Presets: {_listed(kind.presets())}.", "")
    yield from _settings(kind.config_type(), said, kind.name, skip=StudySettings.model_fields)


def _settings(
    model: type[BaseModel], said: dict[Any, str], place: str, depth: int = 0, skip: Any = ()
) -> Iterator[str]:
    """A line for each setting. One that recurs points to where it was first `said`."""
    indent, repeated = "  " * depth, {}
    for name, field in model.model_fields.items():
        if name in skip:
            continue
        meaning, head = " ".join((field.description or "").split()), f"`{name}`{_default(field)}"
        is_shared = name in SHARED and place != "evolve" and not depth
        first = said.setdefault(name if is_shared else (name, meaning), place)
        if first == place:
            yield f"{indent}- {head}: {meaning}{_choices(field, meaning)}"
            for group in groups_in(field.annotation):
                yield from _settings(group, said, name, depth + 1)
        elif is_shared and "Unset" in meaning:
            yield f"- {head}: {meaning[meaning.index('Unset') :]}"
        else:
            repeated.setdefault(first, []).append(head)
    for first, heads in repeated.items():
        yield f"{indent}- {', '.join(heads)}: As in `{first}`."


def _default(field: FieldInfo) -> str:
    value = None if field.is_required() else field.get_default(call_default_factory=True)
    plain = None if isinstance(value, BaseModel) else to_jsonable_python(value)
    if plain in (None, "", [], {}):
        return ""
    if isinstance(plain, list) and len(plain) > 1 and len(set(plain)) == 1:
        return f" ({len(plain)} × {plain[0]})"
    items = plain if isinstance(plain, list) else [plain]
    return f" ({', '.join(item if isinstance(item, str) else json.dumps(item) for item in items)})"


def _choices(field: FieldInfo, meaning: str) -> str:
    """The words that a setting takes, unless its meaning names them or they are too many to list."""
    words = list(_literals(field.annotation))
    unnamed = [word for word in words if word not in meaning + _default(field)]
    return f" One of {_listed(words)}." if unnamed and len(words) <= MOST_CHOICES else ""


def _literals(annotation: Any) -> Iterator[str]:
    for part in typing.get_args(annotation):
        yield from [part] if typing.get_origin(annotation) is Literal else _literals(part)


def _listed(names: Any) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
