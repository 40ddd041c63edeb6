"""The two studies, described without importing them."""

import pkgutil
from dataclasses import dataclass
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
        paths: The settings that name a file or folder. A resume compares their contents instead.
        named: Those of `paths` that can hold a name instead.
        copied: Those of `paths` whose file the run folder keeps a copy of, and the name of the copy.
        objects: The keywords that the study takes as Python objects.
        weights: The field of the result that is written as `weights.npz`, if any.
        length: The setting that a resume may change, if any.
    """

    name: str
    title: str
    config: str
    result: str
    study: str
    inputs: str
    report: str
    paths: tuple[str, ...] = ()
    named: tuple[str, ...] = ()
    copied: tuple[tuple[str, str], ...] = ()
    objects: tuple[str, ...] = ()
    weights: str | None = None
    length: str | None = None

    def config_type(self) -> Any:
        return pkgutil.resolve_name(self.config)

    def presets(self) -> dict[str, Path]:
        """Each preset's file, by name."""
        return {
            path.stem: path for path in sorted((Path(__file__).parent / "presets" / self.name).glob("*.toml"))
        }

    def purposes(self) -> dict[str, str]:
        """The comment that opens each preset."""
        lines = {
            name: path.read_text(encoding="utf-8").partition("\n")[0] for name, path in self.presets().items()
        }
        return {name: line.removeprefix("#").strip() for name, line in lines.items()}


KINDS = {
    "rnn": Kind(
        name="rnn",
        title="Which sound patterns does a network find easy?",
        config="innately.rnn.config:RnnConfig",
        result="innately.rnn.result:RnnResult",
        study="innately.rnn.study:RnnStudy",
        inputs="innately.launch.inputs:rnn_inputs",
        report="innately.launch.report.rnn",
        paths=("features", "words", "test", "weights"),
        named=("features",),
        objects=("features", "words", "test", "module", "optimiser", "weights"),
        weights="weights",
    ),
    "evolve": Kind(
        name="evolve",
        title="Evolved learning rules for speech",
        config="innately.evo.config:EvolveConfig",
        result="innately.evo.result:EvolveResult",
        study="innately.evo.study:Evolution",
        inputs="innately.launch.inputs:evolve_inputs",
        report="innately.launch.report.evolve",
        paths=("corpus", "seed_genomes"),
        copied=(("seed_genomes", "seed-genomes.json"),),
        objects=("corpus", "rule", "fitness", "seeds"),
        length="generations",
    ),
}


def kind_named(study: str) -> Kind:
    """The kind of study that a run folder says it holds."""
    if study not in KINDS:
        raise InputError(f"this release of innately has no study {study!r}; open the run with a newer one")
    return KINDS[study]
