"""The settings of an evolution. The defaults are the paper's study."""

import math
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, ValidationError, model_validator

from innately.datasets.speech.settings import CorpusSettings
from innately.evo.frontend import Frontend
from innately.evo.strategy import Strategy
from innately.evo.validation import Validation
from innately.evo.variation import MOST_LEVELS, Cost, Vary
from innately.settings import Settings
from innately.sweep import Levels, SweptSettings, at_point, combinations

FRAME_MS = 10.0
MOST_BANDS = 1024
MOST_UNITS = 256
MOST_RULES = 10_000
MOST_RUNS = 10_000
MOST_GENOMES = 4_000_000
SHORTEST_MS = 3.6  # below this, RK4 with a step of one frame is unstable
LONGEST_MS = 100_000.0
LONGEST_TEST_SECONDS = 3600
UNKNOWN = "unknown"  # the digest of a user's rule in a run of format 1

Pathway = Literal[
    "input-input", "input-hidden", "input-output", "input-self",
    "hidden-input", "hidden-hidden", "hidden-output", "hidden-self",
    "output-input", "output-hidden", "output-output", "output-self",
]  # fmt: skip
Sizes = tuple[Annotated[int, Field(ge=1, le=MOST_UNITS)], ...]

SWEEPABLE = (
    "connection_probability",
    "coefficient_limit",
    "first_shortest_ms",
    "first_longest_ms",
    "shortest_ms",
    "longest_ms",
    "learning_rate",
    "birth_scale",
    "train_seconds",
    "test_seconds",
    "lives",
    "tournament_size",
    "crossover_rate",
    "mutation_rate",
    "coefficient_mutation_rate",
    "coefficient_step",
    "time_constant_mutation_rate",
    "time_constant_step",
    "size_mutation_rate",
    "vary.snr",
    "vary.snr_spread",
    "vary.ear_shift",
    "vary.ear_stretch",
    "vary.ear_gain",
    "vary.ear_offset",
    "cost.connections",
    "cost.genes",
)


class Variant(Settings):
    """Another shape of genome. What it leaves out is as in the main settings."""

    inputs: Sizes | None = None
    """The size of each input subnetwork."""
    hidden: Sizes | None = None
    """The size of each hidden subnetwork."""
    outputs: Sizes | None = Field(default=None, min_length=1)
    """The size of each output subnetwork."""
    rules: int | None = Field(default=None, ge=1, le=MOST_RULES)
    """The number of learning rules."""


class EvolveConfig(SweptSettings):
    """The settings of `innately evolve`."""

    sweepable: ClassVar = SWEEPABLE

    corpus: Path | None = None
    """A folder of labelled speech. Without one, the built-in synthesiser speaks."""
    features: Path | None = None
    """A folder with a `.npy` file for each recording of `corpus`, to hear in place of its audio."""
    labels: CorpusSettings = CorpusSettings()
    """How the corpus's labels are read."""
    split_seed: int = Field(default=0, ge=0, lt=2**31)
    """Chooses the test speakers of a corpus that has no test folder. It is apart from `seed` so that runs
    with different seeds are tested on the same speakers."""
    validation: Validation = Validation()
    """Speakers who are set aside to score the run as it goes. Ours."""
    generations: int = Field(default=5000, ge=1, le=1_000_000_000)
    """The number of steps of the search. Ours: the paper says several thousand."""
    replicates: int = Field(default=1, ge=1, le=MOST_RUNS)
    """The number of independent evolutions, at each point of a sweep."""
    sweep: dict[str, Levels[float]] = Field(default_factory=dict)
    """Numeric settings, each with the values to try. Every combination runs, in one batch."""
    seed_genomes: Path | None = None
    """A JSON file of genomes that take the first places in each first population."""

    inputs: Sizes = (4,) * 16
    """The size of each input subnetwork, from low to high frequencies. Sizes that add up to 64 are scaled
    to a front end of another width."""
    hidden: Sizes = ()
    """The size of each hidden subnetwork."""
    outputs: Sizes = Field(default=(1,) * 8, min_length=1)
    """The size of each output subnetwork."""
    rules: int = Field(default=10, ge=1, le=MOST_RULES)
    """The number of learning rules in a genome."""
    variants: tuple[Variant, ...] = Field(default=(), max_length=100)
    """Further shapes of genome, each a table of `inputs`, `hidden`, `outputs` or `rules`. The first
    population is shared evenly among the main shape and these."""
    pathways: tuple[Pathway, ...] = ("input-hidden", "input-output", "hidden-output")
    """Where connections may lie, as sender-receiver. `output-output` joins different output subnetworks,
    and `output-self` joins each to itself."""
    connection_probability: float = Field(default=0.3, ge=0, le=1)
    """The chance that a new or mutated block on a pathway is connected."""
    coefficients: Literal["integer", "real"] = "integer"
    """Whether the coefficients of a rule are whole numbers."""
    coefficient_count: int = Field(default=7, ge=1, le=64)
    """The number of coefficients in a rule. Only a rule or a model of your own can have other than 7."""
    coefficient_limit: float = Field(default=2.0, gt=0, le=1000)
    """Coefficients lie within plus and minus this."""
    first_shortest_ms: float = Field(default=100.0, ge=SHORTEST_MS, le=LONGEST_MS)
    """The first population's time constants are uniform from this, in milliseconds."""
    first_longest_ms: float = Field(default=400.0, ge=SHORTEST_MS, le=LONGEST_MS)
    """The first population's time constants are uniform up to this."""
    shortest_ms: float = Field(default=5.0, ge=SHORTEST_MS, le=LONGEST_MS)
    """The shortest time constant that mutation gives. Ours."""
    longest_ms: float = Field(default=400.0, ge=SHORTEST_MS, le=LONGEST_MS)
    """The longest time constant that mutation gives. Ours."""

    model: str = Field(default="paper", max_length=200)
    """The listener's equations: the paper's, or a name that you gave to `innately.register_model`."""
    rule: str | None = Field(default=None, pattern=f"^([0-9a-f]{{32}}|{UNKNOWN})$")
    """A run fills this in with the digest of a plasticity rule that you gave in Python."""
    frontend: Frontend = Frontend()
    """The fixed processing between a recording's spectrum and the input units. Ours."""
    learning_rate: float = Field(default=0.01, ge=0, le=10)
    """The factor `l` of every weight change. Ours."""
    birth_scale: float = Field(default=1.0, ge=0, le=1)
    """Weights are uniform within plus and minus this at birth."""
    train_seconds: float = Field(default=90.0, ge=0, le=3600)
    """The speech that a network hears with plasticity on. Ours: the paper has about 30 sentences."""
    test_seconds: float = Field(default=40.0, ge=0.5, le=600)
    """The speech that it then hears with its weights frozen. Ours."""
    lives: int = Field(default=3, ge=1, le=100)
    """The number of lives whose mean is a genome's fitness."""
    shared_lives: bool = False
    """Give all of a generation's children the same speech and birth weights, to compare them more fairly."""
    fitness: Literal["paper", "balanced", "abx", "whole-phones"] = "paper"
    """`paper`: the signed distance, averaged over all pairs of phone tokens (the averaging is ours).
    `balanced`: the mean distance between different phones less that within a phone. `abx`: the share of ABX
    trials that go right. `whole-phones`: the same by angle, on three frames of each phone."""
    vary: Vary = Vary()
    """How lives differ in language, noise and ear. Ours."""
    cost: Cost = Cost()
    """What fitness charges for. Ours."""

    search: str = Field(default="genetic", max_length=200)
    """`genetic` is the paper's algorithm. `mirrored`, any of evosax's, such as `Sep_CMA_ES`, or a name that
    you gave to `innately.register_search`, moves the time constants and rules of one wiring."""
    search_params: dict[str, float] = Field(default_factory=dict, max_length=100)
    """That search's own parameters, by name, such as `std_init`."""
    population: int = Field(default=50, ge=2, le=1_000_000)
    """The number of genomes in each evolution."""
    children: int = Field(default=1, ge=1, le=100_000)
    """The children made in a generation. They replace the least fit; if there are more than there is room
    for, the fittest of them do."""
    elite: int = Field(default=1, ge=0, le=1_000_000)
    """The number of fittest genomes that survive a generation however many children it has. Ours."""
    selection: Literal["rank", "fitness", "tournament"] = "rank"
    """Parents are drawn in proportion to rank or to fitness, or win a tournament. Ours."""
    tournament_size: int = Field(default=3, ge=1, le=256)
    """The number of genomes in a tournament."""
    crossover_rate: float = Field(default=1.0, ge=0, le=1)
    """The chance that a child has two parents."""
    mutation_rate: float = Field(default=0.01, ge=0, le=1)
    """The chance that a connection or a coefficient mutates. Ours."""
    coefficient_mutation_rate: float | None = Field(default=None, ge=0, le=1)
    """The chance that a coefficient mutates, if it is to differ from `mutation_rate`."""
    coefficient_step: float = Field(default=0.3, ge=0, le=1000)
    """The standard deviation of a real coefficient's mutation. At 0 it is drawn anew, as integers are."""
    time_constant_mutation_rate: float = Field(default=0.03, ge=0, le=1)
    """The chance that a time constant mutates. Ours."""
    time_constant_step: float = Field(default=0.0, ge=0, le=10)
    """The standard deviation of a mutation of a time constant's logarithm. At 0 it is drawn anew,
    log-uniformly. Ours."""
    size_mutation_rate: float = Field(default=0.0, ge=0, le=1)
    """The chance that the size of a hidden subnetwork is drawn anew."""
    largest_hidden: int = Field(default=4, ge=1, le=MOST_UNITS)
    """The largest size that mutation gives a hidden subnetwork."""
    strategy: Strategy = Strategy()
    """A family of rules, and an evolution strategy in place of the paper's breeding. Ours."""

    finalists: int = Field(default=10, ge=1, le=1000)
    """The number of each evolution's fittest genomes that are kept, and scored again at its end. Ours."""
    final_trials: int = Field(default=10, ge=1, le=1000)
    """How often each finalist is scored again, each time on `lives` fresh lives. Ours."""

    def shapes(self) -> list[tuple[Sizes, Sizes, Sizes, int]]:
        """The inputs, hidden subnetworks, outputs and number of rules of the main shape and each variant."""
        filled = [self.model_copy(update=each.model_dump(exclude_none=True)) for each in self.variants]
        return [(each.inputs, each.hidden, each.outputs, each.rules) for each in (self, *filled)]

    def points(self) -> list["EvolveConfig"]:
        """The settings at each point of the sweep. Run `r` is replicate `r % replicates` of point
        `r // replicates`."""
        if not self.sweep:
            return [self]
        rest = self.model_dump(exclude={"sweep"})
        points = combinations(dict(sorted(self.sweep.items())))
        return [self.model_validate(at_point(rest, point)) for point in points]

    @property
    def runs(self) -> int:
        """The number of evolutions: replicates times the points of the sweep."""
        return self.replicates * math.prod(map(len, self.sweep.values()))

    @model_validator(mode="after")
    def _check_genomes(self) -> Self:
        for _, hidden, outputs, _ in self.shapes():
            grown = [max(size, self.largest_hidden) for size in hidden] if self.size_mutation_rate else hidden
            if sum(grown) + sum(outputs) > MOST_UNITS:
                raise ValueError(f"hidden and outputs may hold {MOST_UNITS} units together at most")
        if self.first_shortest_ms > self.first_longest_ms:
            raise ValueError("first_shortest_ms must not exceed first_longest_ms")
        if self.shortest_ms > self.longest_ms:
            raise ValueError("shortest_ms must not exceed longest_ms")
        if self.coefficients == "integer" and self.coefficient_limit < 1:
            raise ValueError('a coefficient_limit below 1 needs coefficients = "real"')
        return self

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.elite >= self.population:
            raise ValueError("elite must be smaller than population, or no child could enter")
        if self.runs > MOST_RUNS:
            raise ValueError(f"replicates times the points of the sweep may be {MOST_RUNS:,} at most")
        if self.runs * max(self.population, self.children) > MOST_GENOMES:
            raise ValueError(
                f"all runs together may have a population, or children, of {MOST_GENOMES:,} at most"
            )
        return self

    @model_validator(mode="after")
    def _check_strategy(self) -> Self:
        strategy = self.strategy
        rules = [each.coefficients for each in strategy.directions] + [strategy.base_rule]
        if (strategy.directions or strategy.averaged) and self.coefficients != "real":
            raise ValueError('strategy.directions and strategy.averaged need coefficients = "real"')
        if strategy.base_rule and not strategy.directions:
            raise ValueError("strategy.base_rule needs strategy.directions, along which to vary it")
        if any(rule and len(rule) != self.coefficient_count for rule in rules):
            raise ValueError(f"the strategy's base_rule and directions need {self.coefficient_count} numbers")
        if strategy.averaged > self.population and self.search == "genetic":
            raise ValueError("strategy.averaged must not exceed population")
        return self

    @model_validator(mode="after")
    def _check_sweep(self) -> Self:
        try:
            points = self.points()
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(": ".join(map(str, ["in the sweep", *first["loc"], first["msg"]]))) from None
        if len({level for point in points for level in point.vary.levels()}) > MOST_LEVELS:
            raise ValueError(f"vary.snr and vary.snr_spread may give {MOST_LEVELS} levels of noise at most")
        return self
