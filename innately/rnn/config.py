"""The settings of a study of pattern learning."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from innately.datasets.phonology.settings import WordListSettings
from innately.sweep import Levels, SweptSettings, listed

PAPER_PATTERNS = {
    "1": "C1.voi = V1.back",
    "2": "C1.voi = V2.back",
    "3": "C1.voi = C2.voi",
    "4": "C1.voi != C2.voi",
    "5": "C1.voi = C1.cor",
    "6": "C1.voi = C2.cor",
}
SMALLEST = 1e-30
"""Of a scale or a rate. Much less would be 0 in float32."""


def _split(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _some(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names:
        raise ValueError("name at least one, or leave the setting out to have them all")
    if len(set(names)) < len(names):
        raise ValueError(f"{Counter(names).most_common(1)[0][0]!r} is given twice")
    return names


def _large_enough(value: float) -> float:
    if value < SMALLEST:
        raise ValueError(f"it must be at least {SMALLEST}")
    return value


Positive = Annotated[float, Field(gt=0, le=1000), AfterValidator(_large_enough)]
Names = Annotated[tuple[str, ...], BeforeValidator(_split)]
SomeNames = Annotated[Names, AfterValidator(_some)]
Name = Annotated[str, Field(coerce_numbers_to_str=True, min_length=1)]


class RnnConfig(WordListSettings, SweptSettings):
    """A study of pattern learning; with nothing set, Doucette's.

    `conditions` and the settings from `learner` to `epochs` take one value or a list. Every combination of
    them with a pattern is a *cell*, and every cell trains `restarts` networks.

    A word list changes the defaults:
    - With IN and OUT words, or with outputs, there are 400 epochs, or as many as make a million updates (3 at
      least). There are 100 restarts, or 16 past 1,000 words.
    - A lexicon, which has neither, trains 8 `lstm-predictor`s of 64 units. Their rate falls from 0.04 to a
      tenth of that. They take as many epochs as make 250,000 updates, from 2 to 10. A `learning_rate` that
      you set stays constant unless you set `rate_decay` too.
    - Any other learner of a lexicon has 32 units, rate 0.003, and as many epochs as make 200,000 updates,
      from 1 to 100.

    `weights.npz` has arrays with names such as `0/layer/input`, where 0 is the row of `cells.csv`. A study
    can start from it if it has the same cells or, for a file of one cell, the same learner. Its activation
    and features must be the same too, and a predictor's segments must cover the new words. Restart r takes
    kept network r, and further restarts go round them again.

    A study has at most 10,000 cells and 100 million networks, and `maxent` at most 100,000 constraints. A
    template has at most 256 shapes. A pattern or a rule has at most 10,000 characters, nested 40 deep.
    """

    sweepable: ClassVar = (
        *("conditions", "learner", "hidden", "activation"),
        *("init_scale", "learning_rate", "train_size", "epochs"),
    )

    features: str | None = None
    """A feature table: a file, `hayes2009`, `hayes2009-english` or `panphon`. Unset, the paper's features."""
    words: Path | None = None
    """A word list, labelled or positive only. Unset, every word that fits `template`."""
    test: Path | None = None
    """More words to score after training, with labels or ratings if you have them."""
    segments: SomeNames | None = None
    """The segments to build words from, such as `"p t k i u"`. Unset, all of the feature table's."""
    inputs: SomeNames | None = None
    """The features that learners see. Unset, all of them. Patterns may name any feature."""
    template: str = "CVCV"
    """The shape of the words, when there is no word list."""
    most_words: int = Field(default=4096, ge=2, le=2_000_000)
    """If more words than this fit the template, the study takes a seeded sample of this many."""
    patterns: Annotated[dict[Name, str], Field(min_length=1, max_length=1000)] | None = None
    """Expressions that say which words are IN: a table by name, or a list, which is numbered from 1. Unset,
    the word list's own labels, or without a list the paper's six."""
    survey: bool = False
    """In place of `patterns`, every pattern over two features of `inputs`: in `full`, with 100 restarts."""
    comparisons: tuple[tuple[Name, Name], ...] | None = None
    """The pairs of patterns to compare, by name. Unset, the paper's for its patterns, and else every pair."""

    conditions: Levels[Literal["full", "subset"]] | None = None
    """`full` trains on true labels. `subset` trains on some IN words, and as many other words labelled OUT
    whatever they are. Unset, both, or `full` alone for a word list."""
    learner: Levels[str] | None = None
    """`elman`, `gru`, `lstm`, `tier`, `perceptron` or `maxent`, which classify; `predictor`, `gru-predictor`,
    `lstm-predictor` or `feature-predictor`, which learn from IN words alone; or `transducer`, which learns
    outputs. Unset, `elman`; or `lstm-predictor` for a list with no OUT words; or `transducer` for one with an
    `output` column."""
    hidden: Levels[Annotated[int, Field(ge=1, le=1024)]] | None = None
    """Hidden units in each layer. Unset, the paper's 10; or 16 for outputs; or for a list with no OUT words,
    64 for `lstm-predictor` alone and else 32."""
    activation: Levels[Literal["tanh", "sigmoid", "relu"]] = ("tanh",)
    """The hidden units' activation. Ours."""
    init_scale: Levels[Positive | Literal["fan-in"]] = ("fan-in",)
    """`fan-in` draws each layer uniformly in ±1/√fan-in. A number *s* draws every weight and bias in ±*s*.
    Ours."""
    learning_rate: Levels[Positive] | None = None
    """The optimiser's step size. Unset, the paper's 0.01; or for a list with no OUT words, 0.04 for
    `lstm-predictor` alone under `sgd`, and else 0.003."""
    train_size: Levels[Annotated[int, Field(ge=2)]] | None = None
    """How many words each network hears, which for a predictor are all IN. Unset, all that it can in `full`;
    and in `subset`, a quarter of the IN words and, for a classifier, as many others."""
    epochs: Levels[Annotated[int, Field(ge=0, le=100_000)]] | None = None
    """The most epochs that a network trains for. Unset, the paper's 400, or fewer for a long word list."""

    optimiser: Literal["sgd", "momentum", "adam", "custom"] = "sgd"
    """The optax optimiser that updates a network after every word. `momentum` is SGD with momentum 0.9.
    `custom` records that one was passed in Python."""
    rate_decay: Annotated[float, Field(gt=0, le=1)] | None = None
    """What the learning rate is multiplied by after each epoch. Unset, 1; but the default rate of 0.04 falls
    to a tenth by the last of the default `epochs`."""
    stop: Literal["criterion", "fixed"] | None = None
    """`criterion` stops a network once it has learned; `fixed` gives every network all its epochs. Unset,
    `criterion`, or `fixed` for a list with no OUT words and no outputs."""
    criterion: float = Field(default=1.0, gt=0, le=1)
    """The share of its training words that a network must get right, after an epoch, to have learned."""
    conjunctions: int = Field(default=2, ge=1, le=4)
    """The most feature values that one of `maxent`'s constraints joins. Ours."""
    withhold_words: float = Field(default=0.0, ge=0, lt=1)
    """The share of the distinct words that no network trains on, drawn once from the seed."""
    withhold_segments: Names = ()
    """No network trains on a word that holds one of these segments."""

    restarts: Annotated[int, Field(ge=1, le=10_000_000)] | None = None
    """Networks in each cell. Unset, the paper's 3,000, from 8 to 100 for a word list, or as many as `weights`
    holds."""
    first_restart: int = Field(default=0, ge=0, le=10**9)
    """The number of the first restart. With `restarts = 1`, it repeats that one network of a larger study."""
    keep_weights: int = Field(default=8, ge=0, le=10_000_000)
    """How many of each cell's first restarts keep their trained weights, in `weights.npz`."""
    weights: Path | None = None
    """The `weights.npz` of an earlier study, to start from in place of random weights."""
    evolved: Path | None = None
    """A run of `innately evolve-learner`, as `--from` gives it. Every network is born as its learner, with
    its rates."""
    pool: Annotated[int, Field(ge=1, le=2**20)] | None = None
    """The most networks in training at once. Unset, 4,096 on a CPU and 65,536 on a GPU. Raise it for a CPU
    with many cores. On the fused engine it changes no result."""

    @field_validator("patterns", mode="before")
    @classmethod
    def _numbered(cls, patterns: Any) -> Any:
        if patterns is None or isinstance(patterns, dict):
            return patterns
        return {str(number): pattern for number, pattern in enumerate(listed(patterns), 1)}

    @field_validator("comparisons")
    @classmethod
    def _distinct_pairs(cls, pairs: Any) -> Any:
        seen = set()
        for first, second in pairs or ():
            if first == second:
                raise ValueError(f"the pattern {first!r} is compared with itself")
            if (first, second) in seen:
                raise ValueError(f"the patterns {first!r} and {second!r} are compared twice")
            seen |= {(first, second), (second, first)}
        return pairs
