"""A study, described without importing it."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from innately.errors import InputError


@dataclass(frozen=True)
class Kind:
    """What the launcher needs to know of a study. Code is named as `module:attribute`.

    Attributes:
        name: Its command.
        title: The heading of its report.
        config: Its class of settings.
        result: Its class of result.
        study: Its class, which takes the settings and, as keywords, the inputs.
        inputs: A function from the settings, and the objects that the user gave, to the inputs.
        report: The module that holds its `sections` and `summary`.
        format1: The module that brings its folders in format 1 up to date, if it had any.
        paths: The dotted settings that name files or folders. A resume compares their contents instead.
        named: Those of `paths` that can hold a name instead.
        copied: Those of `paths` whose file the run folder keeps a copy of, and the name of the copy.
        uncompared: Settings that only permit something, and so may differ on a resume.
        objects: The keywords that the study takes as Python objects.
        weights: The field of the result that is written as `weights.npz`, if any.
        length: The setting that a resume may change, if any.
        variant: A setting that turns the run into another study, and the attributes that then differ.
    """

    name: str
    title: str
    config: str
    result: str
    study: str
    inputs: Callable[[Any, Mapping[str, Any], bool], dict[str, Any]]
    report: str
    format1: str | None = None
    paths: tuple[str, ...] = ()
    named: tuple[str, ...] = ()
    copied: tuple[tuple[str, str], ...] = ()
    uncompared: tuple[str, ...] = ()
    objects: tuple[str, ...] = ()
    weights: str | None = None
    length: str | None = None
    variant: tuple[str, Mapping[str, Any]] | None = None

    def given(self, settings: Mapping[str, Any]) -> "Kind":
        """The kind of a run that has these settings."""
        return replace(self, **self.variant[1]) if self.variant and settings.get(self.variant[0]) else self

    def config_type(self) -> Any:
        return pkgutil.resolve_name(self.config)

    def migration(self) -> Any:
        return pkgutil.resolve_name(self.format1) if self.format1 else None

    def presets(self) -> dict[str, Path]:
        """Each preset's file, by name."""
        return {
            path.stem: path
            for path in sorted((Path(__file__).parents[1] / "presets" / self.name).glob("*.toml"))
        }

    def purposes(self) -> dict[str, str]:
        """The comment that opens each preset."""
        lines = {
            name: path.read_text(encoding="utf-8").partition("\n")[0] for name, path in self.presets().items()
        }
        return {name: line.removeprefix("#").strip() for name, line in lines.items()}


def typed(objects: Mapping[str, Any], **types: type) -> dict[str, Any]:
    """A copy of the objects that the user gave, if each is of its type."""
    for name, wanted in types.items():
        if name in objects and not isinstance(objects[name], wanted):
            raise InputError(
                f"{name} must be a path or a {wanted.__name__}, and not {type(objects[name]).__name__}"
            )
    return dict(objects)
