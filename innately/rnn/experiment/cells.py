"""Which test rows are averaged together, and which are compared."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from innately.datasets.phonology.cell_means import CellMeans
from innately.datasets.phonology.lab_tables import KNOWN_TITLES
from innately.datasets.phonology.sheets import number, title_key
from innately.datasets.phonology.trial_columns import FACTORS, TITLES, find_column, named_column, texts
from innately.datasets.phonology.trials import TrialTable
from innately.errors import InputError, suggestion
from innately.rnn.experiment.config import ExperimentConfig

MOST_EFFECTS, FEW_LEVELS = 100, 6
MARKS = "correct", "accuracy"
"""Columns that mark a participant's answer, and so say nothing of the trial."""
STATISTICS = "model", "subjects", "chance"


class Cells:
    """The combinations of some columns that the test rows have.

    Attributes:
        frame: A row for each cell, with those columns as text.
        of_row: `(test rows,)` the cell of each.
    """

    def __init__(self, trials: TrialTable, by: Sequence[str]) -> None:
        self.trials, self.subject = trials, trials.subject[trials.test]
        self.by = list(dict.fromkeys(named_column(trials.frame, name, "by") for name in by))
        self.levels = {name: _levels(trials, name) for name in self.by}
        self.of_row = self._numbered(self.by)
        first = np.unique(self.of_row, return_index=True)[1]
        columns = {
            name: np.array(names, object)[codes[first]] for name, (codes, names) in self.levels.items()
        }
        self.frame = pd.DataFrame(columns, index=range(len(first)))

    def _numbered(self, columns: Sequence[str]) -> np.ndarray:
        numbers = np.zeros(len(self.subject), np.int64)
        for name in columns:
            codes, names = self.levels[name]
            numbers = pd.factorize(numbers * len(names) + codes, sort=True)[0]
        return numbers

    @cached_property
    def between(self) -> list[str]:
        """The columns in which each subject has one value."""
        return [name for name in self.by if _is_constant(self.levels[name][0], self.subject)]

    @cached_property
    def group(self) -> np.ndarray:
        """`(cells,)` a number for each combination of the columns in `between`."""
        groups = np.zeros(len(self.frame), int)
        groups[self.of_row] = self._numbered(self.between)
        return groups

    @cached_property
    def sides(self) -> str | None:
        """If every test is a choice of two, a column that parts the two. Its cells mirror each other."""
        choice = self.trials.choice[self.trials.test]
        for name, (codes, names) in reversed(self.levels.items()):
            two_way = len(names) == 2 and choice.min() >= 0 and (np.bincount(choice) == 2).all()
            if two_way and (np.bincount(choice, codes) == 1).all():
                return name
        return None

    @cached_property
    def shown(self) -> np.ndarray:
        """`(cells,)` bool: all but those that mirror another."""
        if self.sides is None:
            return np.ones(len(self.frame), bool)
        return (self.frame[self.sides] == self.levels[self.sides][1][0]).to_numpy()

    def locate(self, people: CellMeans) -> np.ndarray:
        """The cell of each of people's means, which must be named by these same columns."""
        places = {cell: n for n, cell in enumerate(self.frame[list(people.cells)].itertuples(index=False))}
        return np.array([places[cell] for cell in zip(*people.cells.values(), strict=True)])


def _levels(trials: TrialTable, name: str) -> tuple[np.ndarray, list[str]]:
    """A column of the test rows, as `texts` gives it, but with numbers in their order."""
    codes, names = texts(trials.frame[name][trials.test])
    if any(number(each) is None for each in names):
        return codes, names
    order = np.argsort([number(each) or 0 for each in names], kind="stable")
    return order.argsort()[codes], [names[place] for place in order]


def _is_constant(codes: np.ndarray, subject: np.ndarray) -> bool:
    one = np.zeros(subject.max() + 1, codes.dtype)
    one[subject] = codes
    return bool((one[subject] == codes).all())


def usual_columns(config: ExperimentConfig, trials: TrialTable, people: CellMeans | None) -> list[str]:
    """The setting `by`, or its default."""
    if config.by or people:
        return list(config.by or (people.cells if people else ()))
    usual = [name for title in FACTORS if (name := find_column(trials.frame, title))]
    if not (usual := _dividing(trials, usual)):
        return _dividing(trials, _likely_factors(config, trials))[:2]
    if config.answers and (cells := Cells(trials, usual)).between == usual:
        return usual + _kinds_of_word(config, cells)[:1]
    return usual


def _kinds_of_word(config: ExperimentConfig, groups: Cells) -> list[str]:
    """The user's columns that sort each group's words into kinds."""
    trials = groups.trials
    word = pd.factorize(groups.of_row * len(trials.items) + trials.item[trials.test])[0]
    columns = {name: texts(trials.frame[name][trials.test])[0] for name in _likely_factors(config, trials)}
    return [
        name
        for name, codes in columns.items()
        if _is_constant(codes, word)
        and not _is_constant(codes, groups.subject)
        and title_key(name) not in KNOWN_TITLES["word"]
    ]


def _dividing(trials: TrialTable, columns: list[str]) -> list[str]:
    """Those of the columns that divide the cells of the ones before them."""
    kept, numbers = [], np.zeros(trials.test.sum(), np.int64)
    for name in columns:
        codes, names = texts(trials.frame[name][trials.test])
        finer = pd.factorize(numbers * len(names) + codes)[0]
        if finer.max() > numbers.max():
            kept.append(name)
        numbers = finer
    return kept


def _likely_factors(config: ExperimentConfig, trials: TrialTable) -> list[str]:
    """The user's own columns that hold a few different names."""
    frame, found = trials.frame, []
    taken = [find_column(frame, *titles) for titles in (*TITLES.values(), [config.answers or "word"])]
    taken += [find_column(frame, *[title] * bool(config.answers)) for title in MARKS]
    taken += [find_column(frame, title) for title in KNOWN_TITLES["subject"]]
    words = len(np.unique(trials.item[trials.test]))
    copies = filter(None, (find_column(frame, title) for title in (*KNOWN_TITLES["word"], "word as given")))
    taken += [name for name in copies if frame[name][trials.test].nunique() >= words]
    for name in frame.columns.difference([*filter(None, taken), *STATISTICS], sort=False):
        if frame[name][trials.test].nunique() <= FEW_LEVELS:
            found += [name] * all(number(level) is None for level in _levels(trials, name)[1])
    return found


class Contrast(NamedTuple):
    """Two sets of test rows to compare, as `(test rows,)` masks."""

    name: str
    first: np.ndarray
    second: np.ndarray


def contrasts(config: ExperimentConfig, cells: Cells) -> list[Contrast]:
    """The setting `effects`, or its default."""
    if config.effects is None:
        return _usual_contrasts(cells)
    found, known = [], dict(cells.levels)
    for name, effect in config.effects.items():
        first, second = (
            _selected(cells.trials, effect.where | side, f"effects: {name!r}", known)
            for side in (effect.first, effect.second)
        )
        if (first & second).any():
            raise InputError(f"effects: {name!r} has some trials in both `first` and `second`")
        found.append(Contrast(name, first, second))
    return found


def _selected(
    trials: TrialTable,
    wanted: Mapping[str, str],
    setting: str,
    known: dict[str, tuple[np.ndarray, list[str]]],
) -> np.ndarray:
    rows = np.ones(trials.test.sum(), bool)
    for title, value in wanted.items():
        name = named_column(trials.frame, title, setting)
        codes, names = known[name] = known.get(name) or _levels(trials, name)
        if value not in names:
            raise InputError(f"{setting}: no test row has {title} {value!r}{suggestion(value, names[:1000])}")
        rows &= codes == names.index(value)
    if not rows.any():
        raise InputError(f"{setting}: no test row has all of {dict(wanted)}")
    return rows


def compared_column(cells: Cells) -> str | None:
    """The column whose levels are compared: the last that varies within subjects, if any does."""
    within = [name for name in cells.by if name not in cells.between]
    return cells.sides or next(reversed(within or cells.by), None)


def _usual_contrasts(cells: Cells) -> list[Contrast]:
    if (column := compared_column(cells)) is None:
        return []
    others, found = [name for name in cells.by if name != column], []
    for _, rows in cells.frame.groupby(others or np.zeros(len(cells.frame)), sort=False):
        (first, level), *rest = rows[column].items()
        where = "".join(f", {name} {rows[name].iloc[0]}" for name in others if rows[name].iloc[0])
        found += [(f"{column} {level} over {other}{where}", first, cell) for cell, other in rest]
    chosen = found if len(found) <= MOST_EFFECTS else []
    return [Contrast(name, cells.of_row == first, cells.of_row == second) for name, first, second in chosen]


def check_analysis(config: ExperimentConfig, trials: TrialTable, people: CellMeans | None) -> None:
    """Refuse, before any work, columns and values that the trials lack."""
    cells = Cells(trials, usual_columns(config, trials, people))
    if taken := [name for name in cells.by if name in STATISTICS]:
        raise InputError(f"the means have a column `{taken[0]}`, so give that of the trials another title")
    contrasts(config, cells)
