"""Every pattern over two feature values of a word, and the kinds that such patterns come in."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from innately.datasets.phonology.spelling import name_key
from innately.datasets.phonology.words import WordList
from innately.errors import InputError

MOST_PATTERNS, MOST_VALUES = 1000, 100
RELATIONS = AGREE, DIFFER, BOTH = "agree", "differ", "both hold"
SPANS = ONE_SEGMENT, ONE_FEATURE, TWO_FEATURES, ACROSS = (
    "one segment",
    "one feature, two segments",
    "two features, two segments",
    "consonant and vowel",
)
_VALUE = r"([CVX])(\d+)\.(\w+)"
_SIGNED = rf"(?:not )?[-+]?{_VALUE}"
_FORMS = (
    (AGREE, rf"{_VALUE} ?==? ?{_VALUE}"),
    (AGREE, rf"not \(\+{_VALUE} xor \+{_VALUE}\)"),
    (DIFFER, rf"{_VALUE} ?(?:!=|≠) ?{_VALUE}"),
    (DIFFER, rf"\+{_VALUE} xor \+{_VALUE}"),
    (BOTH, rf"{_SIGNED} and {_SIGNED}"),
)


class PatternKind(NamedTuple):
    """How a pattern ties its two values, and where in the word they are."""

    relation: str
    span: str


class _Value(NamedTuple):
    """A feature at one position."""

    name: str
    plus: np.ndarray
    """`(words,)` bool."""
    binary: bool
    """Whether it is − wherever it is not +."""

    def signed(self, plus: bool) -> str:
        return f"+{self.name}" if plus else f"-{self.name}" if self.binary else f"not +{self.name}"


def survey(words: WordList, features: Sequence[str] | None = None) -> list[str]:
    """For each two values: that they agree, that they differ, and each way in which both can hold.

    Of features that divide a position's segments alike, the first stands for all. A pattern is left out if
    it picks the same words as an earlier one or as a single value, or all the words, or none.
    """
    values = list(itertools.islice(_values(words, features), MOST_VALUES + 1))
    patterns = list(itertools.islice(_patterns(values), MOST_PATTERNS + 1))
    if len(patterns) > MOST_PATTERNS or len(values) > MOST_VALUES:
        named = ", ".join(list(dict.fromkeys(value.name.partition(".")[2] for value in values))[:30])
        raise InputError(
            f"a survey of these words has more than the limit of {MOST_PATTERNS:,} patterns. Name fewer "
            f"features in `inputs`, or use fewer `segments` or a shorter `template`. These vary: {named}"
        )
    if not patterns:
        raise InputError("a survey needs two features that vary, at positions that every word has")
    return patterns


def kind_of(pattern: str) -> PatternKind | None:
    """The kind of a pattern that is written as a survey writes them, or None."""
    for relation, form in _FORMS:
        if found := re.fullmatch(form, pattern.strip()):
            first, second = found.groups()[:3], found.groups()[3:]
            if first[:2] == second[:2]:
                return PatternKind(relation, ONE_SEGMENT)
            if {first[0], second[0]} == {"C", "V"}:
                return PatternKind(relation, ACROSS)
            return PatternKind(
                relation, ONE_FEATURE if name_key(first[2]) == name_key(second[2]) else TWO_FEATURES
            )
    return None


def beginnings(patterns: Iterable[str], words: WordList) -> dict[str, list[str]]:
    """The patterns by the earlier of their two positions, from the start of the word."""
    found: dict[str, list[str]] = {position: [] for position in _positions(words)}
    for pattern in patterns:
        named = [tier + place for tier, place, _ in re.findall(_VALUE, pattern)]
        found.setdefault(next((position for position in found if position in named), named[0]), []).append(
            pattern
        )
    return {position: own for position, own in found.items() if own}


def _positions(words: WordList) -> dict[str, np.ndarray]:
    """The segments at each position that every word has, in the order of the first word."""
    tiers = {tier: np.append(words.table.tier(tier), False)[words.segments] for tier in "CVX"}
    fewest = {tier: int(on_tier.sum(axis=1).min()) for tier, on_tier in tiers.items()}
    places = {
        f"{tier}{place}": (tiers[tier].cumsum(axis=1) == place).argmax(axis=1)
        for tier in ("CV" if fewest["C"] and fewest["V"] else "X")
        for place in range(1, fewest[tier] + 1)
    }
    ordered = sorted(places, key=lambda name: places[name][0])
    return {name: words.segments[np.arange(len(words)), places[name]] for name in ordered}


def _values(words: WordList, features: Sequence[str] | None) -> Iterator[_Value]:
    """A feature with other values than +, − and 0 is a scale, and is left out."""
    table = words.table.select(features=features)
    for position, segments in _positions(words).items():
        held, seen = np.unique(segments), set()
        for feature, column in zip(table.features, table.values.T, strict=True):
            plus = column[held] == 1
            split = (plus != plus[0]).tobytes()
            if (
                np.isin(column[held], (-1, 0, 1)).all()
                and plus.any()
                and not plus.all()
                and split not in seen
            ):
                seen.add(split)
                name = position + "." + re.sub(r"\W+", "_", feature).strip("_")
                yield _Value(name, column[segments] == 1, bool(column[held].all()))


def _patterns(values: list[_Value]) -> Iterator[str]:
    seen = {np.packbits(ins).tobytes() for value in values for ins in (value.plus, ~value.plus)}
    for first, second in itertools.combinations(values, 2):
        differ, either = first.plus != second.plus, f"+{first.name} xor +{second.name}"
        found = {f"not ({either})": ~differ, either: differ}
        if first.binary and second.binary:
            found = {f"{first.name} = {second.name}": ~differ, f"{first.name} != {second.name}": differ}
        for one, other in itertools.product((True, False), repeat=2):
            found[f"{first.signed(one)} and {second.signed(other)}"] = (first.plus == one) & (
                second.plus == other
            )
        for text, ins in found.items():
            if ins.any() and not ins.all() and (key := np.packbits(ins).tobytes()) not in seen:
                seen.add(key)
                yield text
