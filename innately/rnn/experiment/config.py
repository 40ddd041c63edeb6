"""The settings of an experiment."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from innately.datasets.phonology.designs import Designs, Text, Texts
from innately.rnn.config import SMALLEST, SomeNames
from innately.settings import Settings
from innately.sweep import Levels, SweptSettings

Selection = dict[str, Text]


class Effect(Settings):
    """A difference between two sets of test trials, each picked by the values of some columns."""

    first: Annotated[Selection, Field(min_length=1)]
    """The trials expected to get more yeses, such as `{ item_type = "conforming" }`."""
    second: Annotated[Selection, Field(min_length=1)]
    """The trials that they are compared with."""
    where: Selection = Field(default_factory=dict)
    """What both have in common, such as `{ group = "1" }`."""


class ExperimentConfig(SweptSettings):
    """An experiment: its trials, its learners, and what they are compared with.

    The settings from `learner` to `learning_rate` take one value or a list. Every subject is run with every
    combination of them.
    """

    sweepable: ClassVar = ("learner", "hidden", "activation", "init_scale", "learning_rate")

    design: Designs | None = None
    """How to draw the trials: one design, or a list of them."""
    subjects: int = Field(default=100, ge=1, le=1_000_000)
    """How many subjects a design gives each group."""
    most_words: int = Field(default=20_000, ge=2, le=2_000_000)
    """If more words than this fit a design's template, it draws from a seeded sample of this many."""
    trials: Path | None = None
    """A trial table, which takes the place of the design."""
    columns: dict[Literal["subject", "phase", "word"], Text] | None = None
    """The titles of the columns of `trials`, where they are unusual, as in `columns.word = "Heard"`."""
    phases: dict[Text, Literal["exposure", "test", "skip"]] | None = None
    """What the phases of `trials` stand for, where they are unusual, as in `phases.practice = "skip"`."""
    ignore_marks: str | None = None
    """Characters to remove from every word of `trials`, such as `"ˈˌ"` for stress."""
    features: str | None = None
    """A feature table: a file, `doucette`, `hayes2009-english` or `panphon`. Unset, `hayes2009`."""
    segments: SomeNames | None = None
    """The segments that words may hold and that learners choose among. Unset, all of the feature table's."""
    inputs: SomeNames | None = None
    """The features that learners see. Unset, all of them."""

    learner: Levels[str] | None = None
    """Any learner of `innately rnn`. Unset, `feature-predictor`; or `transducer` if the trials have outputs;
    or `elman` if some exposure is labelled OUT."""
    hidden: Levels[Annotated[int, Field(ge=1, le=1024)]] = (16,)
    """Hidden units."""
    activation: Levels[Literal["tanh", "sigmoid", "relu"]] = ("tanh",)
    """The hidden units' activation."""
    init_scale: Levels[Annotated[float, Field(ge=SMALLEST, le=1000)] | Literal["fan-in"]] = ("fan-in",)
    """`fan-in` draws each layer uniformly in ±1/√fan-in. A number *s* draws every weight and bias in ±*s*."""
    learning_rate: Levels[Annotated[float, Field(ge=0, le=1000)]] | None = None
    """The optimiser's step size. Unset, 0.03, or 0.01 if the trials have outputs."""
    optimiser: Literal["sgd", "momentum", "adam"] = "sgd"
    """The optax optimiser that updates a subject after every exposure trial."""
    restarts: int = Field(default=1, ge=1, le=1_000_000)
    """How many times each subject is run, each time from new initial weights."""
    evolved: Path | None = None
    """A run of `innately evolve-learner`, as `--from` gives it. Every network is born as its learner, with
    its rates. `learning_rate = 0` then switches learning off."""
    temperature: float = Field(default=1.0, ge=1e-6, le=1e6)
    """What the response rule divides scores by. Near 0, a subject always takes the best alternative.
    In chains, what a speaker divides its logits by."""

    by: SomeNames | None = None
    """The columns that results are broken down by. Unset, those that name the cells of `people`, or else
    those that vary of `experiment`, `group`, `condition`, `block`, `item_type`, `label` and `alternative`;
    failing those, the first two that hold a few different names.
    Chains are sorted into starts by these or, unset, by `experiment`, `group` and `condition`."""
    effects: Annotated[dict[str, Effect], Field(max_length=100)] | None = None
    """The differences to test, by name. Unset, the first level of the last column of `by` against each of its
    other levels."""
    people: str | None = None
    """People's mean answers: a file with a row for each cell, or `linzen-gallagher`."""
    answers: str | None = None
    """In place of `people`, the column of `trials` that holds each participant's own answers."""
    yes: Text | None = None
    """Where `answers` holds two keys or codes, the one that means yes."""

    generations: int | None = Field(default=None, ge=1, le=100_000)
    """Makes each subject the first of a chain of this many learners, who each hear what the last one said."""
    template: str | None = None
    """For chains: the shape of the words that learners say, or give outputs for. Unset, the exposure's."""
    patterns: Annotated[dict[Text, str], Field(min_length=1, max_length=100)] | None = None
    """For chains: the patterns to follow, by name. Unset, those of the exposure."""
    rules: Annotated[dict[Text, Texts], Field(min_length=1, max_length=100)] | None = None
    """For chains with outputs: the alternations to follow, each a list of rules. Unset, the exposure's."""
    criterion: float = Field(default=0.9, gt=0, le=1)
    """For chains: the share of its words that must fit a pattern for a language to have it."""
