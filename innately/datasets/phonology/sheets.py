"""The rows of a spreadsheet, or of a text file whose separator is not known."""

import csv
import io
import math
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from innately.datasets.phonology.spelling import name_key, plain_dashes, quoted
from innately.datasets.text import read_text
from innately.errors import InputError

Item = TypeVar("Item")
MOST_BYTES = 64_000_000
MOST_LINES = 2_100_000
MOST_CELLS = 20_000_000
LOST_SYMBOL = " (Excel saves IPA as ? unless the format is CSV UTF-8 or .xlsx)"
_SEPARATORS = "\t;,|"
_PROSE_SHEETS = ("readme", "notes", "about", "info", "instructions", "legend", "key")
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060\u00ad\x1a]")
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?\s?%?", re.ASCII)


class Row(NamedTuple):
    """The trimmed cells of a row, and its line in the file."""

    line: int
    cells: list[str]


SheetTest = Callable[[Sequence[Row]], bool]


@dataclass(frozen=True)
class Sheet:
    """The rows under a header. Columns count from 0 here, and from 1 in settings and messages."""

    titles: list[str]
    """Empty if there is no header."""
    rows: list[Row]
    notes: tuple[str, ...] = ()
    """What was left out."""

    def column(self, index: int) -> list[str]:
        return [cells[index] if index < len(cells) else "" for _, cells in self.rows]

    @cached_property
    def filled(self) -> set[int]:
        """The columns that hold anything."""
        return {index for _, cells in self.rows for index, cell in enumerate(cells) if cell}

    def spare(self, taken: Iterable[int | None]) -> list[int]:
        return sorted(self.filled.difference(taken))

    def find(self, column: int | str) -> int | None:
        """The column that a setting names, by its number or by its title in any letter case."""
        if isinstance(column, int):
            return column - 1 if column - 1 in self.filled else None
        for key in (str, name_key, title_key):
            found = [index for index, title in enumerate(self.titles) if key(title) == key(column) != ""]
            if len(found) > 1:
                raise InputError(f"two columns are named {quoted(column)}")
            if found:
                return found[0]
        return self.find(int(column)) if column.isdecimal() and len(column) < 9 else None

    def title(self, index: int) -> str:
        return self.titles[index] if index < len(self.titles) else ""

    def name(self, index: int) -> str:
        return f"column {index + 1}" + (f" ({quoted(self.title(index))})" if self.title(index) else "")

    def preview(self) -> str:
        """The first rows under their columns' numbers, for a message."""
        rows = [cells[:12] for cells in (self.titles, *(row.cells for row in self.rows[:3])) if cells]
        shown = [[str(n + 1) for n in range(max(map(len, rows)))]]
        shown += [[repr(cell[:24])[1:-1] for cell in cells] for cells in rows]
        widths = [max(len(cells[n]) for cells in shown if n < len(cells)) for n in range(len(shown[0]))]
        return "\n".join("  " + " | ".join(map(str.ljust, cells, widths)).rstrip() for cells in shown)


def title_key(title: str) -> str:
    """A title without letter case, punctuation, or a number before it as in Lexique's `2_phon`."""
    return name_key(re.sub(r"^\d+_", "", title))


def sample(items: Sequence[Item]) -> list[Item]:
    """The first item and a few hundred more, evenly spread."""
    return list(items[:: len(items) // 300 + 1])


def is_text(path: Path) -> bool:
    return path.suffix.lower() not in (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


def plain_text(path: Path) -> str:
    """A file's text, with one kind of line end and no invisible characters."""
    text = io.StringIO(_INVISIBLE.sub("", read_text(path, MOST_BYTES)), newline=None).read()
    if text.count("\n") > MOST_LINES:
        raise InputError(f"{path} has more than the limit of {MOST_LINES:,} lines")
    return text


def read_rows(path: Path, wanted: SheetTest | None = None) -> list[Row]:
    """The rows that hold anything. `wanted` tells the right sheet of a workbook by its first rows."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is in a format that cannot be read; save it as .xlsx or as CSV UTF-8")
    rows = _text_rows(path) if is_text(path) else _workbook_rows(path, wanted)
    trimmed = (Row(line, [cell.strip() for cell in cells]) for line, cells in rows)
    filled = [row for row in trimmed if any(row.cells)]
    if not filled:
        raise InputError(f"{path} is empty")
    return filled


def number(cell: str) -> float | None:
    """A cell's finite number, with a decimal point or comma, or None if it holds something else."""
    text = plain_dashes(cell).replace("\u00a0", " ")
    if len(text) > 40 or not _NUMBER.fullmatch(text):
        return None
    value = float(text.rstrip("% ").replace(",", ".")) / (100 if text.endswith("%") else 1)
    return value if math.isfinite(value) else None


def _text_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    text = plain_text(path)
    declared = re.match(r'"?sep=(.)"?(?=\n)', text, re.IGNORECASE)
    text = text[declared.end() :] if declared else text
    separator = declared[1] if declared else _separator(text)
    _check_cells(path, text.count(separator))
    line, text = 1, re.sub(f'" +(?={re.escape(separator)}|$)', '"', text, flags=re.MULTILINE)
    try:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except (csv.Error, ValueError) as error:
        raise InputError(
            f"{path}, line {line}: a quotation mark is astray or a cell too long ({error})"
        ) from error


def _separator(text: str) -> str:
    """The separator that most lines hold. A comma may be a decimal sign, so the others win a near tie."""
    unquoted = re.sub(r'"[^"\n]*"', "x", text[:100_000])
    lines = [line for line in unquoted.split("\n") if line.strip()]
    counts = {mark: sum(mark in line for line in lines) for mark in _SEPARATORS}
    return next(mark for mark in _SEPARATORS if counts[mark] >= 0.6 * max(counts.values()))


def _workbook_rows(path: Path, wanted: SheetTest | None) -> list[tuple[int, list[str]]]:
    """The rows of the only sheet that holds anything but notes."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MOST_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MOST_BYTES / 1e6:g} MB")
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in visible:
            sheet.reset_dimensions()
        sheets = {sheet.title: list(_sheet_rows(path, sheet.values)) for sheet in visible}
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its XML and zip readers raise
        raise InputError(f"cannot read {path} as an Excel workbook: {error}") from error
    filled = [name for name, rows in sheets.items() if rows]
    filled = [name for name in filled if name_key(name) not in _PROSE_SHEETS] or filled
    if wanted:
        filled = [name for name in filled if wanted([Row(*row) for row in sheets[name][:20]])] or filled
    if len(filled) > 1:
        raise InputError(f"{path} has several sheets ({', '.join(filled)}); save the one to read on its own")
    return _rectangle(path, sheets[filled[0]]) if filled else []


def _rectangle(path: Path, rows: list[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
    """Rows of one width, as the sheet shows them: a workbook does not store a row's last empty cells."""
    width = max(len(cells) for _, cells in rows)
    _check_cells(path, width * len(rows))
    return [(line, cells + [""] * (width - len(cells))) for line, cells in rows]


def _check_cells(path: Path, count: int) -> None:
    if count > MOST_CELLS:
        raise InputError(f"{path} has more than the limit of {MOST_CELLS:,} cells")


def _sheet_rows(path: Path, values: Iterable[tuple[object, ...]]) -> Iterator[tuple[int, list[str]]]:
    seen = 0
    for line, cells in enumerate(values, start=1):
        seen += len(cells) + 1
        _check_cells(path, seen)
        if any(cell is not None for cell in cells):
            yield line, ["" if cell is None else _INVISIBLE.sub("", str(cell)) for cell in cells]
