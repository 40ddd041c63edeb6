"""Sweeps: settings that take several values, of which every combination runs.

Users write `learning_rate = [0.003, 0.01]` or `sweep.learning_rate = [0.003, 0.01]`, in any study.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BeforeValidator, model_validator

from innately.errors import suggestion
from innately.settings import Settings, StudySettings, flattened

MOST_LEVELS = 10_000


def listed(value: Any) -> Any:
    """A lone value as a list of one, and an array or a range as a list."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return value if _is_list(value) else [value]


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not 1 <= len(values) <= MOST_LEVELS:
        raise ValueError(f"give from 1 to {MOST_LEVELS:,} values")
    if len(set(values)) < len(values):
        raise ValueError(f"{next(value for value in values if values.count(value) > 1)!r} is given twice")
    return values


Value = TypeVar("Value")
Levels = Annotated[tuple[Value, ...], BeforeValidator(listed), AfterValidator(_distinct)]
"""The type of a setting that holds one value or several."""


def combinations(levels: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Every point of a sweep, with the last setting changing fastest."""
    return [dict(zip(levels, values, strict=True)) for values in itertools.product(*levels.values())]


def at_point(settings: Mapping[str, Any], point: Mapping[str, Any]) -> dict[str, Any]:
    """Settings with a point's values in their places. A dotted name lies in a table of the settings."""
    changed = dict(settings)
    for name, value in point.items():
        group, _, own = name.rpartition(".")
        changed |= {group: changed[group] | {own: value}} if group else {own: value}
    return changed


class SweptSettings(StudySettings):
    """Settings that take a sweep in either spelling.

    A class with a field `sweep` keeps the levels there. Any other keeps them in the settings themselves,
    which are then of the type `Levels`.
    """

    sweepable: ClassVar[tuple[str, ...]]

    @model_validator(mode="before")
    @classmethod
    def _either_spelling(cls, settings: Any) -> Any:
        if not isinstance(settings, Mapping):
            return settings
        rest, table = {k: v for k, v in settings.items() if k != "sweep"}, settings.get("sweep", {})
        if not isinstance(table, Mapping):
            raise ValueError("sweep must be a table of settings, as in sweep.learning_rate = [0.003, 0.01]")
        table = flattened(table) if "sweep" in cls.model_fields else table
        for name in table.keys() - cls.sweepable:
            if name in cls.model_fields or _in_group(cls, str(name)):
                raise ValueError(f"sweep cannot vary {name}; it can vary {', '.join(cls.sweepable)}")
            raise ValueError(f"sweep names no setting {name!r}{suggestion(str(name), cls.sweepable)}")
        if "sweep" not in cls.model_fields:
            return rest | dict(table)
        rest = {name: dict(value) if isinstance(value, Mapping) else value for name, value in rest.items()}
        for name in cls.sweepable:
            group, _, own = name.rpartition(".")
            if isinstance(holder := rest.get(group) if group else rest, dict) and _is_list(holder.get(own)):
                table = {**table, name: holder.pop(own)}
        return rest | {"sweep": table} if table else rest


def _in_group(model: type[Settings], name: str) -> bool:
    """Whether a dotted name is that of a setting in one of a model's tables."""
    group, _, own = name.partition(".")
    field = model.model_fields.get(group)
    return (
        field is not None and isinstance(field.default, Settings) and own in type(field.default).model_fields
    )
