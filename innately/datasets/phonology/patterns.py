"""What a pattern means: for each word of a list, whether it is IN."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from innately.datasets.phonology.features import FeatureTable
from innately.datasets.phonology.tokens import Scanner
from innately.datasets.phonology.words import WordList
from innately.errors import InputError

Test = Callable[[WordList], np.ndarray]
"""(words,) bool from a list."""
Value = Callable[[WordList], np.ndarray]
"""(words, 1) values at one position, or (words, longest) along a tier; NaN where a word has no segment."""

COMPARISONS = {
    "=": operator.eq, "==": operator.eq, "!=": operator.ne, "≠": operator.ne, "<": operator.lt,
    "<=": operator.le, "≤": operator.le, ">": operator.gt, ">=": operator.ge, "≥": operator.ge,
}  # fmt: skip


@dataclass(frozen=True)
class Pattern:
    """A parsed expression, which can be applied to words over any table that has its features."""

    text: str
    test: Test

    def holds(self, words: WordList) -> np.ndarray:
        """(words,) bool: which words are IN."""
        return np.broadcast_to(self.test(words), len(words)).copy()

    def __repr__(self) -> str:
        return f"Pattern({self.text!r})"


def label_words(words: WordList, pattern: Pattern) -> WordList:
    """The words labelled by a pattern, which must hold for some and not for all."""
    labels = pattern.holds(words)
    if labels.all() or not labels.any():
        amount = "all" if labels.all() else "none"
        raise InputError(
            f"{amount} of the {len(words):,} words fit {pattern.text!r}, so there is nothing to learn"
        )
    return replace(words, labels=labels)


@dataclass(frozen=True)
class Reference:
    """A feature (or, without one, the segment itself) at one position of a tier, or all along it."""

    scanner: Scanner
    start: int
    tier: str
    signs: list[tuple[str, float]]
    place: int | None
    """From 1 at the start of the word, or from −1 at its end."""
    feature: str | None
    feature_start: int

    def __call__(self, words: WordList) -> np.ndarray:
        on_tier = self._on_tier(words)
        values = np.where(on_tier, np.pad(self._column(words), (0, 1))[words.segments], np.nan)
        if self.place is None:
            return values
        counts = on_tier.sum(axis=1, keepdims=True)
        here = on_tier & (
            on_tier.cumsum(axis=1) == (self.place if self.place > 0 else counts + 1 + self.place)
        )
        picked = np.take_along_axis(values, here.argmax(axis=1, keepdims=True), axis=1)
        return np.where(counts >= abs(self.place), picked, np.nan)

    def check_contrast(self, table: FeatureTable) -> None:
        """Refuse a feature with 0 as its only other value, since agreement passes over every 0."""
        if self.feature is not None:
            values = set(table.column(self.feature)[table.tier(self.tier, self.signs)].tolist())
            if 0 in values and len(values) == 2:
                raise self.scanner.mistake(
                    f"{self.feature!r} has one value here apart from 0, which is passed over as unspecified; "
                    "write + and - in the table, or compare two positions, as in V1.back = V2.back",
                    self.feature_start,
                )

    def _on_tier(self, words: WordList) -> np.ndarray:
        with self.scanner.pointing_at(self.start):
            on_tier = np.append(words.table.tier(self.tier, self.signs), False)[words.segments]
            if (most := on_tier.sum(axis=1).max()) < abs(self.place or 1):
                raise InputError(
                    f"no word has this position; the most that a word has on this tier is {most}"
                )
        return on_tier

    def _column(self, words: WordList) -> np.ndarray:
        if self.feature is None:
            return np.arange(len(words.table.segments), dtype=np.float32)
        with self.scanner.pointing_at(self.feature_start):
            column = words.table.column(self.feature)
            if not column[words.table.tier(self.tier, self.signs)].any():
                raise InputError(f"{self.feature!r} is 0 for every segment that can stand here")
        return column


def compare(left: Value, relation: str, right: Value) -> Value:
    """1 where a relation holds, 0 where it fails, and NaN where a side is missing."""

    def values(words: WordList) -> np.ndarray:
        first, second = left(words), right(words)
        return np.where(np.isnan(first + second), np.nan, COMPARISONS[relation](first, second))

    return values


def count(truths: Value) -> Value:
    """The number of segments for which a comparison holds."""
    return lambda words: (truths(words) == 1).sum(axis=1, keepdims=True)


def some(truths: Value) -> Test:
    """A comparison holds for at least one segment."""
    return lambda words: (truths(words) == 1).any(axis=1)


def every(truths: Value) -> Test:
    """A comparison fails for no segment."""
    return lambda words: ~(truths(words) == 0).any(axis=1)


def neighbours(tier: Reference, agreeing: bool) -> Test:
    """Each two neighbours on a tier agree, or each two differ. An unspecified segment is transparent."""

    def test(words: WordList) -> np.ndarray:
        values = tier(words)
        tier.check_contrast(words.table)
        present = ~np.isnan(values) & ((values != 0) | (tier.feature is None))
        packed = np.take_along_axis(values, np.argsort(~present, axis=1, kind="stable"), axis=1)
        paired = np.arange(1, values.shape[1]) < present.sum(axis=1, keepdims=True)
        return (~paired | ((packed[:, 1:] == packed[:, :-1]) == agreeing)).all(axis=1)

    return test
