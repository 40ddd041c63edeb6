"""Trained weights, between the flat form that `np.savez` stores and the nested one that Flax takes."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from innately.errors import InputError
from innately.rnn.config import RnnConfig

MEANINGS = "meanings"
"""The one entry that is not weights: for each cell, a text that says what its weights were trained as."""


def _arrays(saved: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: array for name, array in saved.items() if name != MEANINGS}


def named(layout: Any) -> dict[str, Any]:
    """The leaves of a tree of parameters by their paths, such as `layer/input`, in JAX's order."""
    leaves = jax.tree.leaves_with_path(layout)
    return {jax.tree_util.keystr(path, simple=True, separator="/"): leaf for path, leaf in leaves}


def split(cell: int, vectors: np.ndarray, layout: Any) -> dict[str, np.ndarray]:
    """A cell's `(restarts, parameters)` as named arrays."""
    leaves = named(layout)
    parts = np.split(vectors, np.cumsum([leaf.size for leaf in leaves.values()])[:-1], axis=1)
    return {
        f"{cell}/{name}": part.reshape(len(vectors), *leaf.shape)
        for (name, leaf), part in zip(leaves.items(), parts, strict=True)
    }


def with_saved_networks(config: RnnConfig, saved: Mapping[str, np.ndarray]) -> RnnConfig:
    """Settings with a restart for each saved network, so that no statistic counts copies as a sample."""
    count = min((len(np.atleast_1d(array)) for array in _arrays(saved).values()), default=0)
    if not count:
        raise InputError("`weights` holds no networks")
    if 0 in (config.epochs or ()) and (config.restarts or 0) > count:
        raise InputError(
            f"`weights` holds {count:,} networks a cell, so with no epochs {config.restarts:,} restarts "
            "would count the same ones again; lower `restarts`, or save more with `keep_weights`"
        )
    return config.model_copy(update={"restarts": config.restarts or count})


def starting_weights(
    saved: Mapping[str, np.ndarray], cell: int, cells: int, layout: Any, meaning: str
) -> Any:
    """A cell's parameters from those of a study with as many cells, or with one."""
    meanings, saved = np.ravel(saved.get(MEANINGS, [])), _arrays(saved)
    count = len({name.partition("/")[0] for name in saved})
    if count not in (1, cells):
        raise InputError(f"`weights` holds {count} cells, but this study needs one, or its own {cells}")
    prefix = f"{cell}/" if count > 1 else next(iter(saved)).partition("/")[0] + "/"
    arrays = {name.removeprefix(prefix): np.asarray(saved[name]) for name in saved if name.startswith(prefix)}
    leaves = named(layout)
    found, needed = (
        {name: x.shape[1:] for name, x in arrays.items()},
        {name: x.shape for name, x in leaves.items()},
    )
    if found != needed or not all(x.size and x.dtype.kind == "f" for x in arrays.values()):
        raise InputError(
            f"`weights` are not this learner's: they have the shapes {found}, and it needs {needed}"
        )
    if len(meanings) and (trained := meanings[cell % len(meanings)]) != meaning:
        raise InputError(f"`weights` are those of {trained}, but this study has {meaning}")
    ordered = [arrays[name].astype(leaf.dtype) for name, leaf in leaves.items()]
    return jax.tree.unflatten(jax.tree.structure(layout), ordered)
