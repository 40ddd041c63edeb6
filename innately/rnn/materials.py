"""The words of a study, their labels under each pattern, and the settings that depend on them."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np

from innately.datasets.phonology import (
    NAMED_TABLES,
    FeatureTable,
    WordList,
    label_words,
    parse_pattern,
    read_features,
    template_words,
)
from innately.datasets.phonology.survey import survey
from innately.errors import InputError, suggestion
from innately.rnn.config import PAPER_PATTERNS, RnnConfig

OWN_LABELS = "words"
"""The name of the pattern that a word list's own labels make."""
LEXICON_LEARNER = "lstm-predictor"
LEXICON_UPDATES, PREDICTOR_UPDATES, LABELLED_UPDATES = 250_000, 200_000, 1_000_000
"""By default, a network meets at most about this many words: that learner, another predictor, any other."""


@dataclass(frozen=True)
class Materials:
    """What a study's networks are trained and tested on. Masks are `(words,)` bool."""

    words: WordList
    test: WordList | None
    labels: dict[str, np.ndarray]
    """For each pattern, the words that are IN."""
    vocabulary: np.ndarray
    """The rows of the feature table that the words and the test words use."""
    inventory: np.ndarray
    """Those, and the rest of `segments` or, if that is unset, of the table."""
    types: np.ndarray
    """A number for each word, which its repeats share."""
    new_segments: np.ndarray
    trainable: np.ndarray

    @property
    def positive_only(self) -> bool:
        return all(labels.all() for labels in self.labels.values())

    @property
    def maps(self) -> bool:
        """Whether the words have outputs."""
        return self.words.outputs is not None

    @property
    def is_lexicon(self) -> bool:
        """Whether there is no right answer to give, and so no criterion: no word is OUT or has an output."""
        return self.positive_only and not self.maps


def gather(
    config: RnnConfig, features: FeatureTable | None, words: WordList | None, test: WordList | None
) -> Materials:
    """Build or check the words, label them, and set aside those that are withheld."""
    table = _table(config, features, words)
    for name, given in (("words", words), ("test", test)):
        if given is None and getattr(config, name) is not None:
            raise InputError(f"`{name}` names a file, so run the study with innately.train, which reads it")
        if given is not None and not _same(given.table, table):
            raise InputError(f"`{name}` was read with another feature table than the study's")
    patterns = config.patterns or (PAPER_PATTERNS if words is None else {})
    named = config.segments if words is None and config.segments else table.segments
    inventory = np.unique([table.segment_names.index(name) for name in named])
    words = _from_template(config, table, inventory) if words is None else words
    if config.survey:
        patterns = {text: text for text in survey(words, config.inputs)}
        if config.patterns not in (None, patterns):
            raise InputError("a survey makes its own patterns, so leave `patterns` out")
    if test is not None and (words.outputs is None) != (test.outputs is None):
        raise InputError("the words and the test words must both have an `output` column, or neither")
    vocabulary = used_segments(words) if test is None else np.union1d(*map(used_segments, (words, test)))
    spellings = np.ascontiguousarray(words.segments).view(f"V{words.segments[0].nbytes}")[:, 0]
    types = np.unique(spellings, return_inverse=True)[1]
    new_segments = _with_withheld_segments(words, config.withhold_segments)
    trainable = ~new_segments & ~_withheld(types, config)
    inventory, labels = np.union1d(inventory, vocabulary), _labels(words, patterns)
    return Materials(words, test, labels, vocabulary, inventory, types, new_segments, trainable)


def used_segments(words: WordList) -> np.ndarray:
    """The rows of the feature table that occur in the words or their outputs."""
    return np.flatnonzero(np.bincount(words.forms.ravel())[: len(words.table.segments)])


def usual_hidden(materials: Materials) -> int:
    """The hidden units of a study that does not set them, but for the lexicon's own learner."""
    return 16 if materials.maps else 32 if materials.positive_only else 10


def defaults(config: RnnConfig, materials: Materials, listed: bool) -> dict[str, Any]:
    """The defaults that depend on the words or the learner. `listed` says that the words are the user's."""
    count = int(materials.trainable.sum())
    values: dict[str, Any] = {
        "patterns": None if listed else PAPER_PATTERNS,
        "conditions": ("full",) if listed else ("full", "subset"),
        "learner": ("transducer" if materials.maps else "elman",),
        "hidden": (usual_hidden(materials),),
        "learning_rate": (0.01,),
        "rate_decay": 1.0,
        "stop": "criterion",
        "epochs": (int(np.clip(LABELLED_UPDATES // max(count, 1), 3, 400)) if listed else 400,),
        "restarts": (100 if count <= 1000 else 16) if listed else 3000,
        "pool": 4096 if jax.default_backend() == "cpu" else 65_536,
    }
    if config.survey:
        values |= {"patterns": {text: text for text in materials.labels}, "conditions": ("full",)}
        values["restarts"] = min(values["restarts"], 100)
    return values | _for_lexicon(config, max(count, 1)) if materials.is_lexicon else values


def _for_lexicon(config: RnnConfig, count: int) -> dict[str, Any]:
    """Chosen on withheld words. The high rate suits only this learner, under plain SGD, and if it falls."""
    values = {"learner": (LEXICON_LEARNER,), "learning_rate": (0.003,), "stop": "fixed", "restarts": 8}
    if config.learner not in (None, values["learner"]):
        return values | {"epochs": (int(np.clip(round(PREDICTOR_UPDATES / count), 1, 100)),)}
    epochs = int(np.clip(round(LEXICON_UPDATES / count), 2, 10))
    if config.optimiser == "sgd" and config.learning_rate is None:
        values |= {"learning_rate": (0.04,), "rate_decay": round(0.1 ** (1 / (epochs - 1)), 2)}
    return values | {"hidden": (64,), "epochs": (epochs,)}


def resolve(config: RnnConfig, materials: Materials, listed: bool, modules: tuple[str, ...]) -> RnnConfig:
    """The settings with every default filled in."""
    config = config.model_copy(update={"learner": config.learner or modules or None})
    values = defaults(config, materials, listed)
    if materials.is_lexicon and config.stop == "criterion":
        raise InputError('a list with no OUT words has no criterion; use stop = "fixed"')
    if modules and not set(modules) & set(config.learner or ()):
        raise InputError(
            f"`module` would not be trained; add {modules[0]!r} to `learner`, or leave that unset"
        )
    for name in (name for pair in config.comparisons or () for name in pair):
        if name not in materials.labels:
            raise InputError(f"`comparisons` names no pattern {name!r}{suggestion(name, materials.labels)}")
    return config.model_copy(
        update={name: value for name, value in values.items() if getattr(config, name) is None}
    )


def _table(config: RnnConfig, features: FeatureTable | None, words: WordList | None) -> FeatureTable:
    if features is not None:
        return features
    if config.features is None:
        return read_features("doucette") if words is None else words.table
    if config.features.lower() not in NAMED_TABLES:
        raise InputError("`features` names a file, so run the study with innately.train, which reads it")
    return read_features(config.features)


def _same(one: FeatureTable, other: FeatureTable) -> bool:
    return (one.segments, one.features) == (other.segments, other.features) and np.array_equal(
        one.values, other.values
    )


def _from_template(config: RnnConfig, table: FeatureTable, inventory: np.ndarray) -> WordList:
    """The template's words, over the whole table so that test words may hold other segments."""
    chosen = table.select([table.segments[row] for row in inventory])
    words = template_words(chosen, config.template, config.most_words, config.seed)
    rows = np.append(inventory, len(table.segments)).astype(np.int32)
    return replace(words, table=table, segments=rows[words.segments])


def _labels(words: WordList, patterns: dict[str, str]) -> dict[str, np.ndarray]:
    if patterns:
        return {
            name: np.asarray(label_words(words, parse_pattern(text)).labels)
            for name, text in patterns.items()
        }
    return {OWN_LABELS: np.ones(len(words), bool) if words.labels is None else words.labels}


def _with_withheld_segments(words: WordList, segments: tuple[str, ...]) -> np.ndarray:
    for segment in segments:
        if not words.containing([segment]).any():
            raise InputError(f"`withhold_segments` names {segment!r}, which no word holds")
    return words.containing(segments)


def _withheld(types: np.ndarray, config: RnnConfig) -> np.ndarray:
    """A share of the distinct words, with all their repeats."""
    count = types.max() + 1
    return np.random.default_rng(config.seed).permutation(count)[types] < np.ceil(
        config.withhold_words * count
    )
