"""Settings from a preset or a TOML file, with overrides, checked before any work starts."""

import copy
import os
import re
import tomllib
import typing
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from innately.checkpoints.folder import Manifest, RunFolder
from innately.errors import InputError, suggestion
from innately.launch.kinds.kind import Kind
from innately.settings import flattened

MOST_BYTES = 1_000_000
MOST_ERRORS = 5
Source = BaseModel | Mapping[str, Any] | str | os.PathLike[str] | None


def configure(kind: Kind, source: Source, overrides: Mapping[str, Any]) -> Any:
    """The checked settings of `source`, under `overrides`, whose names may be dotted."""
    settings = _with_full_paths(kind, _read(kind, source), Path())
    return checked(kind.config_type(), settings, _with_full_paths(kind, overrides, Path()))


def checked(model: type[BaseModel], settings: Mapping[str, Any], overrides: Mapping[str, Any]) -> Any:
    """An instance of `model`, or an error with a line for each setting at fault."""
    for name, value in overrides.items():
        settings = _merged(settings, _nested(model, name, value))
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        raise InputError("\n".join(_explanations(model, error))) from None


def saved_settings(
    kind: Kind, folder: RunFolder, manifest: Manifest, *, edited: bool = False
) -> dict[str, Any]:
    """A run's settings in today's form: those of `run.json` or, if `edited`, of `config.toml` over them."""
    settings = manifest.settings
    if edited and folder.config.exists():
        settings = _merged(settings, _read(kind, folder.config))
    migration = kind.migration() if manifest.format == 1 else None
    return migration.settings(copy.deepcopy(settings)) if migration else settings


def inherited(kind: Kind, source: Source) -> dict[str, Any]:
    """The settings that come from a preset or an earlier run, and not from the user, by dotted name."""
    if not isinstance(source, str | os.PathLike):
        return {}
    beside = RunFolder(Path(source).parent)
    with suppress(InputError):
        settings = (
            source if str(source) in kind.presets() else saved_settings(kind, beside, beside.read_manifest())
        )
        return flattened(as_plain(configure(kind, settings, {})))
    return {}


def parse_assignments(texts: Sequence[str]) -> dict[str, Any]:
    """The settings that `--set` gives, by name."""
    settings: dict[str, Any] = {}
    for name, value in map(parse_assignment, texts):
        if repr(settings.setdefault(name, value)) != repr(value):
            raise InputError(f"--set gives {name} twice; give it once, with a list if it can take one")
    return settings


def parse_assignment(text: str) -> tuple[str, Any]:
    """`a.b=value` from the command line. No value puts the setting back to its default."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals):
        raise InputError(f"--set takes NAME=VALUE, such as --set seed=1, and not {text!r}")
    return name, _value(value) if value else None


def _value(text: str) -> Any:
    """TOML if it can be; else a list of bare words, as a shell leaves one without its quotes; else text."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        items = [item.strip() for item in text.removeprefix("[").removesuffix("]").split(",")]
        marked = text.startswith("[") or (
            len(items) > 1 and not re.fullmatch(r"\d+(,\d+|(,\d{3})+)", text)
        )  # 1,5
        is_list = marked and all(re.fullmatch(r"\w[\w.+-]*", item) for item in items)
        return [_value(item) for item in items] if is_list else text


def as_plain(config: BaseModel) -> dict[str, Any]:
    """Every setting that has a value, as JSON and TOML hold it."""
    return config.model_dump(mode="json", exclude_none=True)


def groups_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The groups of settings that an annotation mentions."""
    if (
        typing.get_origin(annotation) is None
        and isinstance(annotation, type)
        and issubclass(annotation, BaseModel)
    ):
        yield annotation
    for part in typing.get_args(annotation):
        yield from groups_in(part)


def _read(kind: Kind, source: Source) -> Mapping[str, Any]:
    if source is None or isinstance(source, Mapping):
        return source or {}
    if isinstance(source, BaseModel) and isinstance(source, kind.config_type()):
        return source.model_dump(exclude_unset=True)
    if not isinstance(source, str | os.PathLike):
        wanted = f"{kind.config_type().__name__}, a preset's name, a TOML file or a dictionary"
        raise InputError(f"config must be an {wanted}, and not {type(source).__name__}")
    path, presets = Path(source).expanduser(), kind.presets()
    if str(source) in presets:
        return tomllib.loads(presets[str(source)].read_text(encoding="utf-8"))
    if not path.is_file() and not path.suffix and len(path.parts) == 1:
        raise InputError(f"{str(source)!r} is neither a preset nor a file{suggestion(str(source), presets)}")
    return _with_full_paths(kind, _read_toml(path), path.parent)


def _read_toml(path: Path) -> dict[str, Any]:
    from innately.datasets.text import read_text

    text = read_text(path, MOST_BYTES)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        curly = "; its quotation marks must be straight ones" if set(text) & set("“”‘’") else ""
        raise InputError(f"{path} is not valid TOML: {error}{curly}") from None


def _with_full_paths(kind: Kind, settings: Mapping[str, Any], base: Path, table: str = "") -> dict[str, Any]:
    """Paths made absolute, so that a run resumes from any folder. A name in place of a path is kept."""

    def full(name: str, value: Any) -> Any:
        if isinstance(value, Mapping) and any(path.startswith(f"{name}.") for path in kind.paths):
            return _with_full_paths(kind, value, base, f"{name}.")
        if name in kind.paths and isinstance(value, list | tuple):
            return [full(name, each) for each in value]
        if not (name in kind.paths and isinstance(value, str | os.PathLike)):
            return value
        path = base / os.path.expanduser(value)  # noqa: PTH111 (Path's raises for an unknown user)
        is_name = name in kind.named and Path(value).stem == str(value) and not path.is_file()
        return str(value) if is_name else os.path.abspath(path)  # noqa: PTH100 (keeps links)

    return {name: full(f"{table}{name}", value) for name, value in settings.items()}


def _nested(model: type[BaseModel], name: str, value: Any) -> dict[str, Any]:
    """`{"a": {"b": value}}` for `a.b`. Within a setting that is a table, a key keeps its dots."""
    first, dot, rest = name.partition(".")
    if not dot:
        return {name: value}
    field = model.model_fields.get(first)
    group = next(groups_in(field.annotation), None) if field else None
    return {first: _nested(group, rest, value) if group else {rest: value}}


def _merged(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`settings` under `changes`, in which None puts a setting back to its default."""
    merged = dict(settings)
    for name, value in changes.items():
        old = merged.get(name)
        old = old.model_dump(exclude_unset=True) if isinstance(old, BaseModel) else old
        merged[name] = (
            _merged(old if isinstance(old, Mapping) else {}, value) if isinstance(value, Mapping) else value
        )
    return {name: value for name, value in merged.items() if value is not None}


def _explanations(model: type[BaseModel], error: ValidationError) -> list[str]:
    """One line for each setting at fault. A setting that can take several forms fails once for each."""
    lines: dict[str, str] = {}
    faults = sorted(error.errors()[:100], key=lambda fault: fault["type"].endswith(("_type", "_short")))
    for fault in faults:
        name = _name(model, fault["loc"], fault["type"] == "extra_forbidden")
        lines.setdefault(name, _explanation(model, name, fault))
    return list(lines.values())[:MOST_ERRORS]


def _explanation(model: type[BaseModel], name: str, fault: Mapping[str, Any]) -> str:
    value, limits = fault["input"], fault.get("ctx", {})
    if fault["type"] == "extra_forbidden":
        inner = next(iter(flattened(value)), "") if isinstance(value, Mapping) else ""
        name = f"{name}.{inner}" if inner else name
        return f"there is no setting {name[:100]!r}{_nearest_name(model, name)}"
    if fault["type"] in ("value_error", "assertion_error"):
        return f"{name}: {limits['error']}" if name else str(limits["error"])
    remedy = ""
    if fault["type"] == "literal_error":
        choices = limits["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        remedy = suggestion(str(value), choices)
    elif isinstance(value, str) and "," in value:
        remedy = "; write a decimal with a point, and a list in square brackets"
    reason = fault["msg"].removeprefix("Input ").replace("a valid tuple", "a list in square brackets")
    if fault["type"] == "missing":
        return f"{name} must be given"
    return f"{name} cannot be {value!r:.100}: {'it ' if reason.startswith('should') else ''}{reason}{remedy}"


def _name(model: type[BaseModel], place: Sequence[str | int], unknown: bool) -> str:
    """The dotted name of a place, without the positions in lists and names of types that pydantic adds."""
    known = {part for name in _names(model) for part in name.split(".")}
    parts = [str(p) for n, p in enumerate(place, 1) if p in known or (unknown and n == len(place))]
    return ".".join(parts)


def _nearest_name(model: type[BaseModel], name: str) -> str:
    """A setting put in the wrong group is likelier than one misspelt."""
    names, last = _names(model), name.rpartition(".")[2].replace("-", "_").casefold()
    by_last = {known.rpartition(".")[2]: known for known in reversed(names)}
    if "." not in name and last not in by_last:
        last = suggestion(last, by_last).split("'")[1]
    return suggestion(name, [known for known in names if known.rpartition(".")[2] == last] or names)


def _names(model: type[BaseModel], prefix: str = "") -> list[str]:
    names = []
    for name, field in model.model_fields.items():
        names.append(prefix + name)
        for group in groups_in(field.annotation):
            names += _names(group, f"{prefix}{name}.")
    return names
