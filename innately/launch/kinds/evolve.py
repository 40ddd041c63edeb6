"""`innately evolve`, as the runner sees it, and the files that it reads."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from innately.errors import InputError
from innately.launch.kinds.kind import Kind, typed
from innately.launch.progress import progress_bar

if TYPE_CHECKING:
    from innately.datasets.speech import Corpus
    from innately.evo.config import EvolveConfig

MOST_GENOME_BYTES = 200_000_000
logger = logging.getLogger(__name__)


def inputs(config: EvolveConfig, objects: Mapping[str, Any], shown: bool) -> dict[str, Any]:
    from innately.datasets.speech import Corpus
    from innately.datasets.text import read_text
    from innately.evo.genome_json import genomes_from_json

    found = typed(objects, corpus=Corpus)
    if config.seed_genomes and "seeds" not in found:
        text = read_text(config.seed_genomes, MOST_GENOME_BYTES)
        found["seeds"] = genomes_from_json(text, str(config.seed_genomes), config.model)
    if "corpus" not in found:
        found["corpus"] = load_speech(config, shown=shown)
    return found | _surroundings(config, found, shown)


def _surroundings(config: EvolveConfig, objects: Mapping[str, Any], shown: bool) -> dict[str, Any]:
    """The further corpora and the sounds among which lives vary, if there are any."""
    from innately.datasets.speech import Corpus, load_audio

    corpora = objects.get("corpora", config.vary.corpora)
    if "corpora" in objects and not (
        isinstance(corpora, list | tuple) and all(isinstance(each, Corpus) for each in corpora)
    ):
        raise InputError("corpora must be a list of Corpus objects; give folders as vary.corpora")
    found: dict[str, Any] = {}
    if corpora:
        found["corpora"] = [
            each if isinstance(each, Corpus) else load_speech(config, each, shown=shown) for each in corpora
        ]
    if config.vary.noise:
        with progress_bar("sounds read", 0, shown=shown) as update:
            found["noise"] = load_audio(config.vary.noise, update).recordings
    return found


def load_speech(
    config: EvolveConfig, path: str | os.PathLike[str] | None = None, *, shown: bool = True
) -> Corpus:
    """The corpus at `path`, or else the one that `config` names, or else the synthesiser's."""
    from innately.datasets.speech import holds_features, load_corpus, synthetic_corpus

    own_features = config.features and path and holds_features(path)
    path, features = path or config.corpus, None if own_features else config.features
    if path is None:
        logger.info("No corpus was given, so the speech is synthetic.")
        return synthetic_corpus()
    with progress_bar("recordings read", 0, shown=shown) as update:
        corpus = load_corpus(Path(path), config.labels, update, features=features)
    if corpus.skipped:
        logger.warning(
            f"{len(corpus.skipped):,} files were skipped; `innately corpus info` on {path} says why."
        )
    if len(corpus.speakers) == 1:
        logger.warning(
            f"Only one speaker was found in {path}, so recordings are held out in place of speakers. "
            "If there are more, the setting labels.speakers says how their files are named."
        )
    return corpus


EVOLVE = Kind(
    name="evolve",
    title="Evolved learning rules for speech",
    config="innately.evo.config:EvolveConfig",
    result="innately.evo.result:EvolveResult",
    study="innately.evo.study:Evolution",
    inputs=inputs,
    report="innately.reports.evolve.sections",
    paths=("corpus", "features", "seed_genomes", "vary.corpora", "vary.noise"),
    copied=(("seed_genomes", "seed-genomes.json"),),
    objects=("corpus", "rule", "fitness", "search", "seeds", "corpora"),
    format1="innately.evo.format1",
    length="generations",
    uncompared=("labels.mixed_phones",),
)
