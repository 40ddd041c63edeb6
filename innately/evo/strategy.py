"""The settings that turn the genetic algorithm into an evolution strategy over a family of rules."""

from pydantic import Field

from innately.settings import Settings


class Direction(Settings):
    """One way in which a rule can differ from `base_rule`: by a multiple of some coefficients."""

    coefficients: tuple[float, ...] = Field(min_length=1, max_length=64)
    """The change of each coefficient for a move of 1."""
    first: float = Field(default=0.0, ge=0, le=1000)
    """The standard deviation of the first population's moves."""
    step: float = Field(default=1.0, ge=0, le=1000)
    """The standard deviation of a mutation's move, in units of `coefficient_step`."""
    shared: bool = False
    """Whether all of a genome's rules make the same move, as if they shared one gene."""
    of_units: bool = False
    """Whether it moves a model's own `genes`, and so only the first rules: one for each subnetwork."""


class Strategy(Settings):
    """Departures from the paper's genetic algorithm. By default there are none."""

    own_rules: bool = False
    """Give each block a rule of its own, in place of one that it draws. `rules` must be at least the number
    of blocks on the pathways."""
    base_rule: tuple[float, ...] = Field(default=(), max_length=64)
    """With `directions`: the rule around which the first population is drawn. By default, all zeros."""
    directions: tuple[Direction, ...] = Field(default=(), max_length=64)
    """If there are any, real rules vary and mutate along these alone. Each is a table of `coefficients`,
    `first`, `step`, `shared` and `of_units`."""
    averaged: int = Field(default=0, ge=0, le=1_000_000)
    """If above 0, there are no couples: every child is a mutant of the mean of this many fittest genomes,
    with the connections of the fittest."""
    steps_halve_after: int | None = Field(default=None, ge=1, le=1_000_000_000)
    """Shrink `coefficient_step` and `time_constant_step`: to a half after this many generations, a third
    after twice as many, and so on."""
