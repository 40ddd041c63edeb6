"""Which settings a run would never read."""

from collections.abc import Iterator
from typing import Any

from innately.evo.config import EvolveConfig
from innately.settings import flattened

GENETIC = (
    "children", "elite", "selection", "tournament_size", "crossover_rate", "mutation_rate",
    "coefficient_mutation_rate", "time_constant_mutation_rate", "size_mutation_rate", "largest_hidden",
    "variants", "strategy.averaged", "strategy.steps_halve_after", "cost",
)  # fmt: skip


def unused_settings(
    config: EvolveConfig, *, own_fitness: bool = False, has_hidden: bool = True
) -> dict[str, str]:
    """Each setting that is swept, or differs from its default, to no effect, with a clause that says why."""
    now, usual = (flattened(each.model_dump()) for each in (config, EvolveConfig.model_validate({})))
    reasons = [(name, f"sweep.{name} gives its values") for name in config.sweep]
    for names, why in _unread(config, own_fitness, has_hidden):
        reasons += [(own, why) for name in names for own in (name, f"sweep.{name}")]
    return {
        key: why
        for name, why in reversed(reasons)
        for key in now
        if f"{key}.".startswith(f"{name}.") and now[key] != usual.get(key)
    }


def without_unused(config: EvolveConfig, *, own_fitness: bool = False) -> EvolveConfig:
    """Settings that give the same run, with each unused one back at its default."""
    settings = config.model_dump()
    for name in unused_settings(
        config, own_fitness=own_fitness, has_hidden=any(s[1] for s in config.shapes())
    ):
        group, own = name.split(".", 1) if "." in name else ("", name)
        del (settings[group] if group else settings)[own]
    return EvolveConfig(**settings)


def _unread(
    config: EvolveConfig, own_fitness: bool, has_hidden: bool
) -> Iterator[tuple[tuple[str, ...], str]]:
    if config.corpus is None and not config.vary.corpora:
        yield ("labels",), "no corpus is read from a folder"
    if config.corpus is None:
        yield ("features",), "no corpus is read from a folder"
    if own_fitness:
        yield ("fitness",), "you gave a fitness of your own"
    if config.frontend.level != "running":
        yield ("frontend.lowest_level",), "frontend.level is not running"
    if config.frontend.normalise != "running":
        yield ("frontend.mean",), "frontend.normalise is not running"
    if not any(point.vary.levels() for point in config.points()):
        yield ("vary.snr_spread",), "vary.snr is not set"
    if not any(point.train_seconds for point in config.points()):
        yield ("learning_rate",), "train_seconds is 0"
    if config.search == "genetic":
        yield from _unread_by_breeding(config, has_hidden)
    else:
        yield GENETIC, f"the search is {config.search}, not the genetic algorithm"


def _unread_by_breeding(config: EvolveConfig, has_hidden: bool) -> Iterator[tuple[tuple[str, ...], str]]:
    points = config.points()

    def ever(name: str) -> Any:
        return any(getattr(point, name) for point in points)

    yield ("search_params",), "the search is the genetic algorithm"
    if config.strategy.averaged:
        yield ("selection", "tournament_size", "crossover_rate"), "strategy.averaged breeds without couples"
    elif config.selection != "tournament":
        yield ("tournament_size",), f"selection is by {config.selection}"
    if config.children <= config.population - max(config.elite, 1):
        yield ("elite",), "there are too few children to reach the fittest genomes"
    rate = "mutation_rate" if points[0].coefficient_mutation_rate is None else "coefficient_mutation_rate"
    coefficients_move = config.coefficients == "real" and ever(rate)
    if not coefficients_move:
        yield ("coefficient_step",), "coefficients are integers" if ever(rate) else f"{rate} is 0"
    if not (times_move := ever("time_constant_mutation_rate")):
        yield ("time_constant_step", "shortest_ms", "longest_ms"), "time_constant_mutation_rate is 0"
    if not ((coefficients_move and ever("coefficient_step")) or (times_move and ever("time_constant_step"))):
        yield ("strategy.steps_halve_after",), "no gene mutates by steps"
    if not has_hidden:
        yield ("size_mutation_rate", "largest_hidden"), "there are no hidden subnetworks"
    elif not ever("size_mutation_rate"):
        yield ("largest_hidden",), "size_mutation_rate is 0"
