"""`innately rnn`, as the runner sees it, and the files that it reads."""

from __future__ import annotations

import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from innately.errors import InputError
from innately.launch.kinds.evolved import read_evolved
from innately.launch.kinds.kind import Kind, typed
from innately.launch.kinds.words import read_materials

if TYPE_CHECKING:
    import numpy as np

    from innately.rnn.config import RnnConfig
    from innately.rnn.evolution.learner import EvolvedLearner


def inputs(config: RnnConfig, objects: Mapping[str, Any], shown: bool) -> dict[str, Any]:
    found = read_materials(config, typed(objects, weights=Mapping))
    if evolved := read_evolved(config, objects):
        found |= _widened(found, evolved)
    if config.weights and "weights" not in found:
        found["weights"] = _read_weights(config.weights)
    return found


def _widened(found: Mapping[str, Any], evolved: EvolvedLearner) -> dict[str, Any]:
    """The table and the word lists, with any features added that an evolved learner needs."""
    from innately.datasets.phonology import read_features

    lists = {name: found[name] for name in ("words", "test") if name in found}
    table = found.get("features") or (lists["words"].table if "words" in lists else read_features("doucette"))
    lists = {name: replace(words, table=evolved.widened(words.table)) for name, words in lists.items()}
    return lists | {"features": evolved.widened(table), "evolved": evolved}


def _read_weights(path: Path) -> dict[str, np.ndarray]:
    import numpy as np

    try:
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not the weights.npz of a run") from error


RNN = Kind(
    name="rnn",
    title="Which sound patterns does a network find easy?",
    config="innately.rnn.config:RnnConfig",
    result="innately.rnn.result:RnnResult",
    study="innately.rnn.study:RnnStudy",
    inputs=inputs,
    report="innately.reports.rnn.sections",
    format1="innately.rnn.format1",
    paths=("features", "words", "test", "weights", "evolved"),
    named=("features",),
    objects=("features", "words", "test", "module", "optimiser", "weights", "evolved"),
    weights="weights",
    variant=("words", {"title": "What does a network learn from these words?"}),
)
