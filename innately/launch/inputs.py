"""Reads the files that a study's settings name. An object that the user gave takes the place of its file."""

from __future__ import annotations

import logging
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from innately.errors import InputError
from innately.launch.progress import progress_bar

if TYPE_CHECKING:
    from innately.datasets.speech import Corpus
    from innately.evo.config import EvolveConfig
    from innately.rnn.config import RnnConfig

MOST_GENOME_BYTES = 200_000_000
logger = logging.getLogger(__name__)


def rnn_inputs(config: RnnConfig, objects: Mapping[str, Any], shown: bool) -> dict[str, Any]:
    from innately.datasets.phonology import FeatureTable, WordList, read_features, read_words

    inputs = _checked(objects, features=FeatureTable, words=WordList, test=WordList, weights=Mapping)
    lists = [inputs[name].table for name in ("words", "test") if name in inputs]
    if "features" not in inputs and config.features:
        inputs["features"] = read_features(config.features)
    for name, path in (("words", config.words), ("test", config.test)):
        if path and name not in inputs:
            table = inputs.get("features") or (lists[0] if lists else read_features("doucette"))
            inputs[name] = read_words(path, table, training=name == "words")
            for note in inputs[name].notes:
                logger.info(f"{path.name}: {note}")
    if config.weights and "weights" not in inputs:
        inputs["weights"] = _read_weights(config.weights)
    return inputs


def evolve_inputs(config: EvolveConfig, objects: Mapping[str, Any], shown: bool) -> dict[str, Any]:
    from innately.datasets.speech import Corpus
    from innately.datasets.text import read_text
    from innately.evo.genome_json import genomes_from_json

    inputs = _checked(objects, corpus=Corpus)
    if config.seed_genomes and "seeds" not in inputs:
        text = read_text(config.seed_genomes, MOST_GENOME_BYTES)
        inputs["seeds"] = genomes_from_json(text, source=str(config.seed_genomes))
    return inputs if "corpus" in inputs else inputs | {"corpus": load_speech(config, shown=shown)}


def load_speech(
    config: EvolveConfig, path: str | os.PathLike[str] | None = None, *, shown: bool = True
) -> Corpus:
    """The corpus at `path`, or else the one that `config` names, or else the synthesiser's."""
    from innately.datasets.speech import load_corpus, synthetic_corpus

    path = path or config.corpus
    if path is None:
        logger.info("No corpus was given, so the speech is synthetic.")
        return synthetic_corpus()
    with progress_bar("recordings read", 0, shown=shown) as update:
        corpus = load_corpus(Path(path), config.labels, update)
    if corpus.skipped:
        logger.warning(
            f"{len(corpus.skipped):,} files were skipped; `innately corpus info` on {path} says why."
        )
    if len(corpus.speakers) == 1:
        logger.warning(
            "Only one speaker was found, so recordings are held out in place of speakers. "
            "If there are more, the setting labels.speakers says how their files are named."
        )
    return corpus


def _checked(objects: Mapping[str, Any], **types: type) -> dict[str, Any]:
    for name, wanted in types.items():
        if name in objects and not isinstance(objects[name], wanted):
            raise InputError(
                f"{name} must be a path or a {wanted.__name__}, and not {type(objects[name]).__name__}"
            )
    return dict(objects)


def _read_weights(path: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not the weights.npz of a run") from error
