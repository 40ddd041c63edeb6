"""The languages that chains begin with, and the words that later ones may hold.

A language is `(words, forms, length)` rows of the feature table. Its forms are each word and any output.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from innately.datasets.phonology import FeatureTable, WordList
from innately.datasets.phonology.templates import Shape, shape_words, template_shapes
from innately.datasets.phonology.trial_columns import find_column, named_column, texts
from innately.datasets.phonology.trials import TrialTable
from innately.datasets.phonology.words import spelled
from innately.errors import InputError

USUAL_COLUMNS = "experiment", "group", "condition"


class FirstLists(NamedTuple):
    """What the first learner of each subject's chains hears. Later ones hear new words in the same order."""

    items: np.ndarray
    """`(subjects, words)` the different items of the trial table, in the order first heard."""
    sizes: np.ndarray
    """`(subjects,)` how many each has."""
    order: np.ndarray
    """`(subjects, trials)` which of those each trial holds."""
    lengths: np.ndarray
    """`(subjects,)` how many trials each has."""


def first_lists(trials: TrialTable) -> FirstLists:
    rows = trials.order[(~trials.test & trials.label)[trials.order]]
    subject, item = trials.subject[rows].astype(np.int64), trials.item[rows]
    lengths = np.bincount(subject, minlength=len(trials.names))
    if not lengths.all():
        raise InputError(
            f"the subject {trials.names[lengths.argmin()]!r} hears no word to begin a chain with"
        )
    codes, pairs = pd.factorize(subject * len(trials.items) + item)
    sizes = np.bincount(pairs // len(trials.items))
    word = codes - (sizes.cumsum() - sizes)[subject]
    items, order = (np.zeros((len(sizes), counts.max()), np.int32) for counts in (sizes, lengths))
    items[subject, word] = item
    order[subject, np.arange(len(rows)) - (lengths.cumsum() - lengths)[subject]] = word
    return FirstLists(items, sizes.astype(np.int32), order, lengths.astype(np.int32))


def starts_of(trials: TrialTable, by: tuple[str, ...] | None) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each subject's start, and the starts' names, which are their cells in some columns."""
    frame, first = trials.frame, trials.order[trials.starts[:-1]]
    usual = filter(None, (find_column(frame, name) for name in USUAL_COLUMNS))
    columns = []
    for name in [named_column(frame, name, "by") for name in by] if by else usual:
        codes, cells = texts(frame[name])
        if (codes == codes[first][trials.subject]).all():
            columns.append(np.array(cells, object)[codes[first]])
        elif by:
            raise InputError(f"by: chains are sorted whole, but one subject's rows differ in {name!r}")
    names = ["/".join(filter(None, cells)) or "all" for _, *cells in zip(first, *columns, strict=True)]
    start, distinct = pd.factorize(np.array(names, object))
    return start, tuple(distinct)


def word_list(table: FeatureTable, segments: np.ndarray) -> WordList:
    return WordList(table, spelled(segments, table), segments)


def to_length(segments: np.ndarray, length: int, table: FeatureTable) -> np.ndarray:
    """Forms that are no longer than this, padded to it."""
    return np.pad(segments, ((0, 0), (0, length)), constant_values=len(table.segments))[:, :length]


def distinct(forms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number for each of some `(forms, length)`, which equal ones share, and the form of each number."""
    codes, base = np.zeros(len(forms), np.int64), int(forms.max(initial=0)) + 1
    for place, column in enumerate(forms.T, 1):
        codes = codes * base + column
        if place % 3 == 0 or place == forms.shape[1]:  # before the numbers could overflow
            codes = pd.factorize(codes)[0]
    example = np.zeros(codes.max(initial=-1) + 1, np.int64)
    example[codes] = np.arange(len(forms))
    return codes, forms[example].astype(np.int32)


class PossibleWords:
    """The words of a template, as a predictor may say them: a segment at a time, from the first.

    Attributes:
        allowed: `(length, segments + 1)` what may stand at each position, with the word's end last.
        words: For each length, its words or a sample of them.
        shares: For each length, how often a learner that knows nothing would choose it.
    """

    def __init__(self, table: FeatureTable, template: str, most_words: int, seed: int) -> None:
        shapes: dict[int, Shape] = {}
        longest = max(every := template_shapes(table, template), key=len)
        for shape in every:
            shapes[len(shape)] = shape
            if not all(map(np.array_equal, shape, longest)):
                raise InputError(
                    f"predictors say words a segment at a time, so only the end of the template {template!r} "
                    'can be optional; set `template` to one such as "CV(C)" or "XX(X)(X)"'
                )
        self.allowed = np.zeros((len(longest), len(table.segments) + 1), bool)
        for place, slot in enumerate(longest):
            self.allowed[place, slot], self.allowed[place, -1] = True, place in shapes
        ending = np.append(self.allowed[:, -1] / self.allowed.sum(axis=1), 1)
        self.shares = (ending * np.append(1, (1 - ending[:-1]).cumprod()))[list(shapes)]
        lists = (shape_words(table, [shape], most_words, seed) for shape in shapes.values())
        self.words = [replace(each, segments=to_length(each.segments, len(longest), table)) for each in lists]
