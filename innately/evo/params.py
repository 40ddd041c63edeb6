"""The numeric settings, as data: runs that differ in them share one batch and one compilation."""

import math
from typing import NamedTuple

import numpy as np

from innately.evo.config import EvolveConfig
from innately.evo.genome import Array


class Params(NamedTuple):
    """One run's settings or, with a leading axis, those at each point of a sweep. See `EvolveConfig`."""

    connection_probability: Array
    coefficient_limit: Array
    first_shortest_ms: Array
    first_longest_ms: Array
    shortest_ms: Array
    longest_ms: Array
    log_range: Array
    """The logarithm of `longest_ms / shortest_ms`."""
    learning_rate: Array
    birth_scale: Array
    train_frames: Array
    test_frames: Array
    lives: Array
    tournament_size: Array
    crossover_rate: Array
    mutation_rate: Array
    coefficient_mutation_rate: Array
    coefficient_step: Array
    time_constant_mutation_rate: Array
    time_constant_step: Array
    size_mutation_rate: Array
    snr: Array
    snr_steps: Array
    """How many levels of noise lie on either side of `snr`."""
    ear_shift: Array
    log_ear_stretch: Array
    log_ear_gain: Array
    ear_offset: Array
    connection_cost: Array
    gene_cost: Array

    def at(self, points: Array) -> "Params":
        """The params at these points of the sweep."""
        return Params(*(column[points] for column in self))


def params_of(config: EvolveConfig) -> Params:
    """The params at each point of the sweep."""
    columns = map(np.array, zip(*map(_values, config.points()), strict=True))
    return Params(
        *(column.astype(np.int32 if column.dtype.kind == "i" else np.float32) for column in columns)
    )


def _values(config: EvolveConfig) -> list[float]:
    own_rate, vary = config.coefficient_mutation_rate, config.vary
    values = dict(config) | {
        "log_range": math.log(config.longest_ms / config.shortest_ms),
        "train_frames": round(100 * config.train_seconds),
        "test_frames": round(100 * config.test_seconds),
        "coefficient_mutation_rate": config.mutation_rate if own_rate is None else own_rate,
        "snr": vary.snr or 0.0,
        "snr_steps": len(vary.levels()) // 2,
        "ear_shift": vary.ear_shift,
        "log_ear_stretch": math.log(vary.ear_stretch),
        "log_ear_gain": math.log(vary.ear_gain),
        "ear_offset": vary.ear_offset,
        "connection_cost": config.cost.connections,
        "gene_cost": config.cost.genes,
    }
    return [values[name] for name in Params._fields]
