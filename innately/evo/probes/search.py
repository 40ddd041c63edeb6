"""Random search: the control for evolution itself."""

from typing import Any

from innately.evo.config import EvolveConfig
from innately.evo.unused import without_unused


def random_search_settings(config: EvolveConfig, runs: int) -> EvolveConfig:
    """The settings of `runs` evolutions in which a child inherits nothing, since every gene is drawn anew.

    They score as many genomes as `config` does, on the same lives, and choose the best in the same way.
    """
    anew: dict[str, Any] = {
        "mutation_rate": 1.0,
        "coefficient_mutation_rate": None,
        "coefficient_step": 0.0,
        "time_constant_mutation_rate": 1.0,
        "time_constant_step": 0.0,
        "size_mutation_rate": 1.0 if config.size_mutation_rate else 0.0,
    }
    if config.search != "genetic":
        anew |= {"search": "genetic", "children": config.population, "elite": 1}
        anew |= {"crossover_rate": 0.0} if config.strategy.directions else {}  # which crossover would leave
    if config.time_constant_step or config.search != "genetic":
        # Such a run draws time constants only for its first population.
        anew |= {"shortest_ms": config.first_shortest_ms, "longest_ms": config.first_longest_ms}
    return without_unused(
        config.model_copy(update=anew | {"replicates": runs, "sweep": {}, "seed_genomes": None})
    )
