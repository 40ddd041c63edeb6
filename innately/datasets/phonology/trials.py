"""Trial tables: what each subject of an experiment meets, in order."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from innately.datasets.phonology.answers import answer_values
from innately.datasets.phonology.features import FeatureTable
from innately.datasets.phonology.lab_tables import KNOWN_TITLES, LabTable, holds_trials
from innately.datasets.phonology.segmenting import segment_words
from innately.datasets.phonology.sheets import Sheet
from innately.datasets.phonology.spelling import quoted
from innately.datasets.phonology.trial_columns import TITLES, find_column, is_test, texts
from innately.datasets.phonology.values import is_missing, label_of
from innately.datasets.phonology.word_files import naming, read_sheet
from innately.datasets.phonology.words import WordList
from innately.errors import InputError

_PHASE = (
    "`exposure` or `test`; say what it stands for, as in --set phases.practice=skip (or =exposure, =test)"
)


@dataclass(frozen=True, eq=False)
class TrialTable:
    """Every subject's trials. Each array has an entry for each row of `frame`."""

    frame: pd.DataFrame
    """The table as it was given or drawn."""
    items: WordList
    """The different words, or words with their outputs."""
    item: np.ndarray
    names: tuple[str, ...]
    """Of the subjects, whom `subject` numbers."""
    subject: np.ndarray
    test: np.ndarray
    label: np.ndarray
    """False for OUT."""
    choice: np.ndarray
    """A number that the alternatives of one choice share, or −1."""
    notes: tuple[str, ...] = ()

    @cached_property
    def order(self) -> np.ndarray:
        """The rows, subject by subject."""
        return np.argsort(self.subject, kind="stable")

    @cached_property
    def starts(self) -> np.ndarray:
        """(subjects + 1,): where each subject's rows begin in `order`."""
        return np.append(0, np.bincount(self.subject).cumsum())

    @cached_property
    def sitting(self) -> np.ndarray:
        """A number that neighbouring rows share if they are of one subject and one phase."""
        return _sittings(self.subject, self.test)

    @cached_property
    def digest(self) -> str:
        """Stands for the trials and their feature table in a run's fingerprints."""
        cells, table = pd.util.hash_pandas_object(self.frame, index=False).to_numpy(), self.items.table
        titles = repr((list(self.frame), table.segments, table.features)).encode()
        return hashlib.sha256(
            titles + b"".join(x.tobytes() for x in (cells, table.values, table.vowels))
        ).hexdigest()


def read_trials(path: Path, table: FeatureTable, **options: Any) -> TrialTable:
    """The trial table in a text file or an Excel workbook. The options are those of `given_trials`."""
    titles = [title for titles in (TITLES | KNOWN_TITLES).values() for title in titles]
    sheet = read_sheet(path, table, [*titles, *(options.get("columns") or {}).values()], holds_trials)
    with naming(path):
        return given_trials(as_frame(sheet), table, [row.line for row in sheet.rows], **options)


def given_trials(
    frame: pd.DataFrame,
    table: FeatureTable,
    lines: Sequence[int] | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    phases: Mapping[str, str] | None = None,
    **options: Any,
) -> TrialTable:
    """A user's data frame, read as a `LabTable`. The other options are those of `trial_table`."""
    _check_frame(frame)
    lab = LabTable(frame, table, columns or {}, phases or {})
    trials = trial_table(
        lab.frame, table, lines and [lines[row] for row in lab.kept.tolist()], origins=lab.origins, **options
    )
    return replace(trials, notes=(*lab.notes, *trials.notes))


def _check_frame(frame: pd.DataFrame) -> None:
    if not len(frame) or not frame.columns.is_unique or not all(isinstance(name, str) for name in frame):
        raise InputError("a trial table needs rows, and a different title for each column")


def as_frame(sheet: Sheet) -> pd.DataFrame:
    """A sheet's cells as text, under their titles."""
    width = len(sheet.titles)
    if not width:
        raise InputError(f"the table needs a header that names its columns. It begins:\n{sheet.preview()}")
    if long := next((row for row in sheet.rows if len(row.cells) > width and any(row.cells[width:])), None):
        raise InputError(
            f"line {long.line} has more cells than the header; put quotes round one with a comma"
        )
    columns = {}
    for index, title in enumerate(sheet.titles):
        cells = np.array(sheet.column(index), object)
        if title in columns:
            raise InputError(f"two columns are named {quoted(title)}")
        if title or cells.any():
            columns[title or f"column {index + 1}"] = pd.Categorical(cells)
    return pd.DataFrame(columns)


def trial_table(
    frame: pd.DataFrame,
    table: FeatureTable,
    lines: Sequence[int] | None = None,
    *,
    chains: bool = False,
    origins: Mapping[str, str] | None = None,
    **spelling: Any,
) -> TrialTable:
    """A data frame as a checked trial table. Messages count its rows from 1, unless they have `lines`.

    The first lists of `chains` need no tests or phases, and one list needs no subject. `spelling` has options
    of `segment_words`. `origins` has the user's own title for a role, for messages.
    """
    _check_frame(frame)
    if chains:
        usual = {"subject": "s1", "phase": "exposure"}
        frame = frame.assign(**{role: usual[role] for role in usual if not find_column(frame, *TITLES[role])})
    reader = _Reader(frame.reset_index(drop=True), lines, origins)
    subject, names = reader.cells("subject")
    reader.refuse(np.array([not name for name in names])[subject], "the subject is missing")
    phase, phases = reader.cells("phase")
    reader.refuse(np.array([not name for name in phases])[phase], "the phase is missing")
    test = reader.values("phase", is_test, _PHASE)
    if not (chains or test.any()):
        raise InputError("no row's phase is `test`, so there is nothing to score")
    label = np.ones(len(frame), bool)
    if reader.titles["label"] and not all(_is_blank(cell) for cell in reader.cells("label", ~test)[1]):
        label[~test] = reader.values("label", label_of, "a label such as IN or OUT", ~test)
    item, items = _items(reader, table, spelling)
    choice = _choices(reader, _sittings(subject, test), test, item)
    untested = 0 if chains else np.count_nonzero(np.bincount(subject, test) == 0)
    notes = (*items.notes, *[f"{untested:,} of the subjects have no test row"] * bool(untested))
    if unexposed := np.count_nonzero(np.bincount(subject, ~test) == 0):
        notes += (f"{unexposed:,} of the subjects have no exposure row, so their learners answer untrained",)
    return TrialTable(reader.frame, items, item, tuple(names), subject, test, label, choice, notes)


def read_answers(trials: TrialTable, column: str, yes: str | None = None) -> np.ndarray:
    """(test rows,) people's own answers: 1 for yes or chosen, 0 for no, a rating, or NaN."""
    codes, cells = texts(trials.frame[column][trials.test])
    values = answer_values(cells, yes, column)
    answers = np.array([values[cell] for cell in cells])[codes]
    choice = trials.choice[trials.test] + 1
    chosen = (choice > 0) & (np.bincount(choice, answers == 1) == 1)[choice]
    return np.where(chosen & np.isnan(answers), 0, answers)  # only the chosen row need be marked


def _is_blank(cell: str) -> bool:
    return is_missing(cell) and label_of(cell) is None


class _Reader:
    """Reads a table's columns by their roles, and names the row of any fault."""

    def __init__(
        self, frame: pd.DataFrame, lines: Sequence[int] | None, origins: Mapping[str, str] | None = None
    ) -> None:
        self.frame, self.lines, self.origins = frame, lines, origins or {}
        self.titles = {role: find_column(frame, *titles) for role, titles in TITLES.items()}
        if missing := [role for role in ("subject", "phase", "word") if self.titles[role] is None]:
            held = ", ".join(quoted(title) for title in frame.columns[:20])
            raise InputError(
                f"a trial table needs a column titled `{missing[0]}`; this one has {held}. "
                f"Name the right one with --set columns.{missing[0]}=TITLE"
            )

    def cells(self, role: str, rows: Any = slice(None)) -> tuple[np.ndarray, list[str]]:
        return texts(self.frame[self.titles[role]][rows])

    def values(
        self, role: str, read: Callable[[str], Any], wanted: str, rows: Any = slice(None)
    ) -> np.ndarray:
        """What `read` makes of each cell, unless that is None."""
        codes, cells = self.cells(role, rows)
        values = [read(cell) for cell in cells]
        if None in values:
            bad, faulty = (
                np.array([value is None for value in values])[codes],
                np.zeros(len(self.frame), bool),
            )
            faulty[rows], cell = bad, cells[codes[bad.argmax()]]
            title = self.origins.get(role, str(self.titles[role]))
            self.refuse(faulty, f"{quoted(cell)} in {quoted(title)} is not {wanted}")
        return np.array(values)[codes]

    def refuse(self, faulty: np.ndarray, cause: str) -> None:
        if faulty.any():
            row = int(faulty.argmax())
            raise InputError(f"line {self.lines[row]}: {cause}" if self.lines else f"row {row + 1}: {cause}")


def _items(reader: _Reader, table: FeatureTable, spelling: dict[str, Any]) -> tuple[np.ndarray, WordList]:
    word, words = reader.cells("word")
    output, outputs = reader.cells("output") if reader.titles["output"] else (word * 0, [""])
    absent = np.array([cell in ("", "NA") for cell in outputs])
    if not absent.all():
        reader.refuse(absent[output], "the output is missing; if the word does not change, write it again")
    item, _ = pd.factorize(word * len(outputs) + output)
    first = np.unique(item, return_index=True)[1]
    typed = tuple(words[code] for code in word[first])
    found = segment_words(
        typed,
        table,
        outputs=None if absent.all() else [outputs[code] for code in output[first]],
        lines=[reader.lines[row] if reader.lines else row + 1 for row in first],
        unknown_segments=None,
        **spelling,
    )
    return item.astype(np.int32), WordList(
        table, typed, found.segments, notes=found.notes, outputs=found.outputs
    )


def _sittings(subject: np.ndarray, test: np.ndarray) -> np.ndarray:
    order, numbers = np.argsort(subject, kind="stable"), np.zeros(len(subject), np.int64)
    numbers[order[1:]] = (np.diff((2 * subject + test)[order]) != 0).cumsum()
    return numbers


def _choices(reader: _Reader, sitting: np.ndarray, test: np.ndarray, item: np.ndarray) -> np.ndarray:
    """A choice lies within one sitting. If its alternatives come again there, that is another choice."""
    choice = np.full(len(test), -1, np.int32)
    if reader.titles["pair"]:
        pair, names = reader.cells("pair")
        rows = test & ~np.array([is_missing(name) for name in names])[pair]
        named = sitting[rows] * len(names) + pair[rows]
        again = pd.Series(named).groupby([named, item[rows]], sort=False).cumcount().to_numpy()
        choice[rows] = pd.factorize(named * (again.max(initial=0) + 1) + again)[0]
        reader.refuse(
            rows & (np.bincount(choice + 1)[choice + 1] < 2),
            "this row is the only alternative of its `pair`; a choice needs two different ones, "
            "of one subject and with no exposure between them",
        )
    return choice
