"""The columns of a trial table: how they are found, and their cells as text."""

import re
from typing import Any

import numpy as np
import pandas as pd

from innately.datasets.phonology.sheets import title_key
from innately.datasets.phonology.spelling import name_key, quoted
from innately.errors import InputError, suggestion

TITLES = {
    "subject": ("subject", "subjectid", "participant", "participantid"),
    "phase": ("phase",),
    "word": ("word", "stimulus", "input"),
    "label": ("label",),
    "output": ("output",),
    "pair": ("pair",),
}
"""Each role's titles. The first that a table has is taken."""
FACTORS = "experiment", "group", "condition", "block", "item_type", "label", "alternative"
"""The columns that results are usually broken down by."""
_PHASE = re.compile(
    r"(?:(test|testing|pretest|posttest|generali[sz]ation)|exposure|train|training|familiari[sz]ation|learning|study)"
    r"(?:phase|block|trials?)?\d*"
)


def is_test(phase: str) -> bool | None:
    """Whether a phase, such as `Training 2`, is a test; None if its name does not say."""
    return bool(found[1]) if (found := _PHASE.fullmatch(name_key(phase))) else None


def find_column(frame: pd.DataFrame, *titles: str) -> str | None:
    """The column with the first of these titles that the table has, in any letter case."""
    for title in titles:
        found = [title] if title in frame else [name for name in frame if title_key(name) == title_key(title)]
        if len(found) > 1:
            raise InputError(f"two columns are named {quoted(title)}: {' and '.join(map(quoted, found[:2]))}")
        if found:
            return found[0]
    return None


def named_column(frame: pd.DataFrame, title: str, setting: str) -> str:
    """The column that a setting names."""
    if (name := find_column(frame, title)) is None:
        raise InputError(
            f"{setting}: the trials have no column {quoted(title)}{suggestion(title, list(frame))}"
        )
    return name


def texts(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's place among a column's different cells, and those cells in order, as text."""
    codes, cells = pd.factorize(column, sort=True, use_na_sentinel=False)
    merged, names = pd.factorize(np.array([_text(cell) for cell in cells.tolist()], object))
    return merged[codes], names.tolist()


def _text(cell: Any) -> str:
    return "" if pd.isna(cell) else str(cell).strip()
