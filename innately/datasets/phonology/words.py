"""Words as padded arrays of segment numbers."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from innately.datasets.phonology.features import FeatureTable
from innately.datasets.phonology.spelling import TIE_BARS, decomposed, quoted
from innately.errors import InputError

MOST_WORDS = 2_000_000
LONGEST_WORD = 100


@dataclass(frozen=True, eq=False)
class WordList:
    """Words over one feature table, in order. A repeated word is listed each time."""

    table: FeatureTable
    words: tuple[str, ...]
    """As typed."""
    segments: np.ndarray
    """(words, longest) int32 rows of the table. Past a word's end stands `len(table.segments)`."""
    labels: np.ndarray | None = None
    """(words,) bool, true for IN; None if the list is unlabelled or positive only."""
    ratings: np.ndarray | None = None
    """(words,) float64 human ratings, NaN where one is missing."""
    pairs: np.ndarray | None = None
    """(words,) int32: words with the same number are the alternatives of one forced choice."""
    notes: tuple[str, ...] = ()
    """How the file's columns were read, for the user to check."""

    @classmethod
    def from_words(
        cls,
        table: FeatureTable,
        words: Iterable[str],
        labels: Sequence[bool] | np.ndarray | None = None,
        ratings: Sequence[float] | np.ndarray | None = None,
    ) -> "WordList":
        """A list from words such as `"t a k i"` or, where they divide in one way only, `"taki"`.

        Labels are `True` or 1 for IN, and `False` or 0 for OUT.
        """
        words = _texts(words)
        speller = Speller(table, words)
        return cls(
            table,
            words,
            padded([speller.spell(word) for word in words], table),
            None if labels is None else _truths(labels),
            None if ratings is None else np.asarray(ratings, float),
        )

    def __post_init__(self) -> None:
        for name in ("segments", "labels", "ratings", "pairs"):
            column = getattr(self, name)
            if column is not None and len(column) != len(self.words):
                raise InputError(f"{len(self.words)} words cannot have {len(column)} {name}")

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        kind = "unlabelled" if self.labels is None else f"{self.labels.sum()} IN"
        return f"WordList({len(self)} words, {kind}: {', '.join(self.words[:3])}, …)"

    @property
    def lengths(self) -> np.ndarray:
        """(words,) int32 segments in each word."""
        return (self.segments < len(self.table.segments)).sum(axis=1, dtype=np.int32)

    def inputs(self) -> np.ndarray:
        """(words, longest, features) float32 feature values, zero past a word's end."""
        return np.pad(self.table.values, ((0, 1), (0, 0)))[self.segments]

    def containing(self, segments: Sequence[str]) -> np.ndarray:
        """(words,) bool: which words hold any of these segments."""
        rows = [self.table.segment_names.index(segment) for segment in segments]
        return np.asarray(np.isin(self.segments, rows).any(axis=1))

    def take(self, chosen: np.ndarray) -> "WordList":
        """The words that a mask or an array of positions picks, padded as before."""
        rows = np.arange(len(self))[chosen]
        columns = {name: getattr(self, name) for name in ("segments", "labels", "ratings", "pairs")}
        picked = {name: column[rows] for name, column in columns.items() if column is not None}
        return replace(self, words=tuple(self.words[row] for row in rows), **picked)


def _texts(words: Iterable[str]) -> tuple[str, ...]:
    if isinstance(words, str):
        raise InputError(f"words must be a list of strings, not the one string {quoted(words)}")
    words = tuple(words)
    for word in words:
        if not isinstance(word, str):
            raise InputError(f"a word must be a string such as 't a k i', not {word!r}")
    return words


def _truths(labels: Sequence[bool] | np.ndarray) -> np.ndarray:
    """Python would take −1, NaN and "out" as true."""
    given = np.asarray(labels, object)
    for label in given:
        if not (isinstance(label, Real | np.bool_) and label in (0, 1)):
            raise InputError(f"a label must be True or 1 for IN, or False or 0 for OUT, not {label!r}")
    return given.astype(bool)


def padded(words: Sequence[Sequence[int]], table: FeatureTable) -> np.ndarray:
    """(words, longest) int32, filled out with the number after the table's last segment."""
    if not 0 < len(words) <= MOST_WORDS:
        raise InputError(f"a list needs from 1 to {MOST_WORDS:,} words, not {len(words):,}")
    lengths = np.array([len(word) for word in words])
    segments = np.full((len(words), lengths.max()), len(table.segments), np.int32)
    segments[np.arange(lengths.max()) < lengths[:, None]] = [row for word in words for row in word]
    return segments


class Speller:
    """Divides the words of one list into a table's segments."""

    def __init__(self, table: FeatureTable, words: Sequence[str]) -> None:
        self.names = table.segment_names
        self.spaced = any(len(word.split(maxsplit=1)) > 1 for word in words)
        self.longest = 2 * max(len(decomposed(segment)) for segment in table.segments)
        self.known: dict[str, int] = {}
        typed, listed = "".join(words), "".join(table.segments)
        self.recase: Callable[[str], str] = str
        if typed.isupper() and listed.islower():
            self.recase = str.lower
        elif typed.islower() and listed.isupper():
            self.recase = str.upper

    def spell(self, word: str) -> list[int]:
        """The table's row for each segment of a word."""
        if len(word) > 10 * LONGEST_WORD:
            raise _too_long(word)
        parts = self.recase(word).split()
        if not parts or "\n" in word:
            raise InputError("a word must not run over two lines" if parts else "the word is missing")
        if len(parts) == 1 and not (self.spaced and parts[0] in self.names):
            parts = self._divide(decomposed(parts[0]))
        if len(parts) > LONGEST_WORD:
            raise _too_long(word)
        return [self.known[part] if part in self.known else self._learn(part) for part in parts]

    def _learn(self, part: str) -> int:
        return self.known.setdefault(part, self.names.index(part))

    def _divide(self, word: str) -> list[str]:
        """The only division of an unspaced word. If there is none, the last part is the unknown one."""
        cuts = [i for i in range(1, len(word)) if _can_cut(word, i)] + [len(word)]
        ways: dict[int, list[list[str]]] = {0: [[]]}  # up to two divisions of each beginning
        for end in cuts:
            starts = (start for start in range(max(0, end - self.longest), end) if start in ways)
            fitting = (start for start in starts if self._is_segment(word[start:end]))
            if found := [[*way, word[start:end]] for start in fitting for way in ways[start]]:
                ways[end] = found[:2]
        if len(word) not in ways:
            reached = max(ways)
            return [*ways[reached][0], word[reached : next(cut for cut in cuts if cut > reached)]]
        first, *others = ways[len(word)]
        if others:
            raise InputError(
                f"{quoted(word)} could be {quoted(' '.join(first))} or {quoted(' '.join(others[0]))}; "
                "put spaces between its segments"
            )
        return first

    def _is_segment(self, part: str) -> bool:
        return part in self.known or part in self.names


def _can_cut(word: str, position: int) -> bool:
    return word[position - 1] not in TIE_BARS and not unicodedata.combining(word[position])


def _too_long(word: str) -> InputError:
    return InputError(f"{quoted(word)} is longer than the limit of {LONGEST_WORD} segments")
