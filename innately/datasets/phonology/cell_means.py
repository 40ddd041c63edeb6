"""People's results in an experiment, as a table of cell means."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from innately.datasets.phonology.sheets import Sheet, read_rows, title_key
from innately.datasets.phonology.spelling import folded, quoted
from innately.datasets.phonology.trial_columns import find_column, texts
from innately.datasets.phonology.trials import TrialTable, as_frame
from innately.datasets.phonology.values import read_ratings
from innately.datasets.phonology.word_files import naming
from innately.errors import InputError, suggestion

MEANS, ERRORS = ("yes", "mean", "proportion"), ("sem", "se")


@dataclass(frozen=True, eq=False)
class CellMeans:
    """A mean answer for each of some combinations of a trial table's columns."""

    cells: dict[str, tuple[str, ...]]
    """Those columns, with a value for each cell."""
    mean: np.ndarray
    sem: np.ndarray
    """Its standard error over people, or NaN."""
    notes: tuple[str, ...] = ()
    """The lines above the file's header, such as a credit."""


def read_people(source: str | Path, trials: TrialTable) -> CellMeans:
    """The means in a file, or built-in ones by name. Cells are named by the columns that the trials share."""
    named = {path.stem: path for path in Path(__file__).with_name("people").glob("*.csv")}
    path = named.get(str(source), Path(source))
    if not path.suffix and not path.exists():
        raise InputError(f"no file or results are named {str(path)!r}{suggestion(str(path), named)}")
    rows = read_rows(path)
    with naming(path):
        titled = (n for n, row in enumerate(rows[:-1]) if set(map(title_key, row.cells)) & set(MEANS))
        if (start := next(titled, None)) is None:
            raise InputError("people's means need a header with a column `yes` or `mean`, and rows under it")
        notes = (", ".join(filter(None, row.cells)).lstrip("# ")[:500] for row in rows[:start][:10])
        return _cell_means(Sheet(rows[start].cells, rows[start + 1 :], tuple(notes)), trials)


def _cell_means(sheet: Sheet, trials: TrialTable) -> CellMeans:
    frame = as_frame(sheet)
    titles = [find_column(frame, *MEANS), find_column(frame, *ERRORS)]
    mean, sem = (
        read_ratings(sheet, sheet.titles.index(title)) if title else np.full(len(frame), np.nan)
        for title in titles
    )
    shared = {
        title: name for title in frame if title not in titles and (name := find_column(trials.frame, title))
    }
    if not shared:
        raise InputError(f"no column is also one of the trials', which has {', '.join(trials.frame)}")
    tested = pd.DataFrame({name: _as_text(trials.frame[name][trials.test]) for name in shared.values()})
    known = {tuple(map(folded, cell)): cell for cell in tested.drop_duplicates().itertuples(index=False)}
    cells: dict[tuple[str, ...], int] = {}
    for row, given in zip(sheet.rows, frame[list(shared)].itertuples(index=False), strict=True):
        about = ", ".join(f"{title} {quoted(cell)}" for title, cell in zip(shared, given, strict=True))
        if (cell := known.get(tuple(map(folded, given)))) is None:
            raise InputError(f"line {row.line}: no test row has {about}")
        if cells.setdefault(cell, row.line) != row.line:
            raise InputError(
                f"lines {cells[cell]} and {row.line} both give {about}; title its columns as the trials'"
            )
    return CellMeans(
        dict(zip(shared.values(), zip(*cells, strict=True), strict=True)), mean, sem, sheet.notes
    )


def _as_text(column: pd.Series) -> pd.Categorical:
    return pd.Categorical.from_codes(*texts(column))
