"""Word lists, with or without a header: which column is what, and the values in each."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from innately.datasets.phonology.features import FeatureTable
from innately.datasets.phonology.sheets import LOST_SYMBOL, Row, number, read_rows
from innately.datasets.phonology.spelling import name_key, plain_dashes, quoted
from innately.datasets.phonology.words import MOST_WORDS, Speller, WordList, padded
from innately.errors import InputError

_IN = "1 1.0 + in yes y true t grammatical legal licit good attested wellformed well-formed positive"
_OUT = (
    "0 0.0 -1 - * out no n false f ungrammatical illegal illicit bad unattested illformed ill-formed negative"
)
_LABELS = dict.fromkeys(_IN.split(), True) | dict.fromkeys(_OUT.split(), False)
_LABEL_FORMS = "1 and 0, in and out, or grammatical and ungrammatical"
_MISSING = frozenset(["", "na", "n/a", "nan", "null", "#n/a", "-", "."])
_TITLES = {
    "word": "segments transcription ipa phonemes word words form wordform stimulus stimuli nonword item",
    "label": "label labels grammatical grammaticality legal legality class category",
    "rating": "rating ratings meanrating acceptance acceptability judgment judgement score human",
    "count": "count counts frequency freq",
    "pair": "pair",
}
_TITLE_ROWS = 20


def read_words(source: str | Path, table: FeatureTable, *, training: bool = False) -> WordList:
    """The words in a text file or an Excel workbook, with their labels and ratings if it has any.

    In a `training` list, a column of frequencies repeats each word, and no unnamed column is passed over.
    """
    path = Path(source)
    rows = read_rows(path)
    try:
        return _parse(rows, table, training)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


@dataclass
class _Sheet:
    """The rows under the header, if there is one, and the role found so far for each column."""

    titles: list[str]
    rows: list[Row]
    roles: dict[str, int] = field(default_factory=dict)

    def column(self, index: int) -> list[str]:
        return [cells[index] if index < len(cells) else "" for _, cells in self.rows]

    def spare(self) -> list[int]:
        """The columns that hold something and have no role yet."""
        filled = {index for _, cells in self.rows for index, cell in enumerate(cells) if cell}
        return sorted(filled - set(self.roles.values()))

    def title(self, index: int) -> str:
        return self.titles[index] if index < len(self.titles) else ""

    def name(self, index: int) -> str:
        return f"column {index + 1}" + (f" ({quoted(self.title(index))})" if self.title(index) else "")


def _parse(rows: list[Row], table: FeatureTable, training: bool) -> WordList:
    sheet = _find_header(rows, table)
    if not sheet.rows:
        raise InputError(f"there are no words under the header on line {rows[-1].line}")
    if wide := next((row for row in sheet.rows if any(row.cells[200:])), None):
        raise InputError(f"line {wide.line} has more than the limit of 200 columns")
    _assign_roles(sheet, table, training)
    words = sheet.column(sheet.roles["word"])
    listed = WordList(
        table, tuple(words), _spell(sheet, words, table), _labels(sheet), _ratings(sheet), _pairs(sheet),
        _notes(sheet),
    )  # fmt: skip
    return listed.take(_repeats(sheet)) if training and "count" in sheet.roles else listed


def _is_word(cell: str, table: FeatureTable) -> bool:
    try:
        Speller(table, [cell]).spell(cell)
    except InputError:
        return False
    return True


def _label(cell: str) -> bool | None:
    return _LABELS.get(plain_dashes(cell).lstrip("'").lower().replace(",", "."))


def _is_value(cell: str) -> bool:
    return _label(cell) is not None or number(cell) is not None


def _find_header(rows: list[Row], table: FeatureTable) -> _Sheet:
    """A header names a column as usual, and has no word above it. Without one, only `#` marks a title."""
    known = {title for titles in _TITLES.values() for title in titles.split()} - set(_LABELS)
    candidates = []
    for index, (_, cells) in enumerate(rows[:_TITLE_ROWS]):
        named = len(known & {name_key(cell) for cell in cells})
        if named and all(number(cell) is None for cell in cells):
            candidates.append((named, sum(map(bool, cells)), -index))
        elif any(_is_word(cell, table) and not _is_value(cell) for cell in cells):
            break
    if candidates:
        header, *body = rows[-max(candidates)[-1] :]
        return _Sheet(header.cells, [row for row in body if row.cells != header.cells or len(row.cells) == 1])
    start = next((i for i, row in enumerate(rows) if not row.cells[0].startswith("# ")), 0)
    return _Sheet([], rows[start:] if "#" not in table.segment_names else rows)


def _assign_roles(sheet: _Sheet, table: FeatureTable, training: bool) -> None:
    """Give columns their roles by their titles and then, for the roles that are left, by their contents."""
    keys = [name_key(title) for title in sheet.titles]
    for role, titles in _TITLES.items():
        if named := [keys.index(title) for title in titles.split() if title in keys]:
            if keys.count(keys[named[0]]) > 1:
                raise InputError(f"two columns are named {quoted(sheet.titles[named[0]])}")
            sheet.roles[role] = named[0]
    if "word" not in sheet.roles:
        _find_words(sheet, table)
    if "label" not in sheet.roles:
        _find_labels(sheet)
    for index in sheet.spare():
        if not sheet.title(index) and index > sheet.roles["word"]:
            _assign_unnamed(sheet, index, training)


def _find_words(sheet: _Sheet, table: FeatureTable) -> None:
    spare = sheet.spare()
    if not spare:
        raise InputError("no column holds words; name it 'word'")
    texts = (index for index in spare if not all(_is_value(cell) for cell in sheet.column(index) if cell))
    first = sheet.roles["word"] = next(texts, spare[0])
    two_cells = sheet.column(first) + [cell for cell in sheet.column(first + 1) if cell]
    if first + 1 in spare and all(cell in table.segment_names for cell in two_cells):
        raise InputError("each segment has a cell of its own; put a word in one cell, with spaces in it")


def _find_labels(sheet: _Sheet) -> None:
    """The column that holds labels. Words such as `grammatical` are surer than 0 and 1."""
    spelled, numeric = [], []
    for index in sheet.spare():
        cells = sheet.column(index)
        numbers = {number(cell) for cell in set(cells) - {""}}
        if None not in numbers:
            numeric += [index] * (numbers <= {0, 1} or numbers == {-1, 1})
        elif 4 * sum(_label(cell) is not None for cell in cells) >= sum(map(bool, cells)):
            spelled.append(index)
    candidates = spelled or numeric
    if len(candidates) > 1:
        names = " and ".join(sheet.name(index) for index in candidates[:2])
        raise InputError(f"{names} could both be the labels; name the right one 'label' in a header")
    if candidates:
        sheet.roles["label"] = candidates[0]


def _assign_unnamed(sheet: _Sheet, index: int, training: bool) -> None:
    """An unnamed column of numbers holds a test list's ratings, or a training list's frequencies."""
    filled = [(row.line, cell) for row, cell in zip(sheet.rows, sheet.column(index), strict=True) if cell]
    numbers = [number(cell) for _, cell in filled]
    whole = all(value is not None and value.is_integer() for value in numbers)
    if not training:
        if 2 * sum(value is not None for value in numbers) >= len(numbers):
            sheet.roles.setdefault("rating", index)
    elif whole and set(numbers) != {1, 2} and "count" not in sheet.roles and "label" not in sheet.roles:
        sheet.roles["count"] = index
    elif "label" not in sheet.roles:
        line, cell = filled[0]
        raise InputError(
            f"line {line}: {quoted(cell)} in {sheet.name(index)} is not clearly a label ({_LABEL_FORMS}) "
            "or a frequency; name the columns in a header: word, label, count, note"
        )


def _spell(sheet: _Sheet, words: list[str], table: FeatureTable) -> np.ndarray:
    speller, spelled = Speller(table, words), []
    for row, word in zip(sheet.rows, words, strict=True):
        try:
            spelled.append(speller.spell(word))
        except InputError as error:
            raise InputError(f"line {row.line}, {quoted(word)}: {error}{_hint(sheet, row, word)}") from error
    return padded(spelled, table)


def _hint(sheet: _Sheet, row: Row, word: str) -> str:
    if "?" in word:
        return LOST_SYMBOL
    last = word.rpartition(" ")[2]
    if " " in word and _is_value(last) and (len(last) > 1 or not last.isalpha()):
        return " (a label needs a tab or a comma before it)"
    if row is sheet.rows[0] and not sheet.titles:
        return (
            " (a header must name the words' column 'word'; without a header, a title needs '# ' before it)"
        )
    return ""


def _refuse(sheet: _Sheet, role: str, bad: list[bool], wanted: str) -> None:
    if any(bad):
        first, index = bad.index(True), sheet.roles[role]
        cell = sheet.column(index)[first]
        raise InputError(
            f"line {sheet.rows[first].line}: {quoted(cell)} in {sheet.name(index)} is not {wanted}"
        )


def _labels(sheet: _Sheet) -> np.ndarray | None:
    if "label" not in sheet.roles:
        return None
    labels = [_label(cell) for cell in sheet.column(sheet.roles["label"])]
    _refuse(sheet, "label", [label is None for label in labels], f"a label; use {_LABEL_FORMS}")
    return None if all(labels) else np.array(labels, bool)


def _ratings(sheet: _Sheet) -> np.ndarray | None:
    if "rating" not in sheet.roles:
        return None
    cells = sheet.column(sheet.roles["rating"])
    missing = [plain_dashes(cell).lower() in _MISSING for cell in cells]
    ratings = [number(cell) for cell in cells]
    bad = [rating is None and not gap for rating, gap in zip(ratings, missing, strict=True)]
    _refuse(sheet, "rating", bad, "a number")
    return np.array(ratings, float)


def _pairs(sheet: _Sheet) -> np.ndarray | None:
    if "pair" not in sheet.roles:
        return None
    cells = sheet.column(sheet.roles["pair"])
    _refuse(sheet, "pair", [not cell for cell in cells], "the name or number of a pair")
    return np.unique(cells, return_inverse=True)[1].astype(np.int32)


def _repeats(sheet: _Sheet) -> np.ndarray:
    """Each word's position, as many times as its frequency. Only plain digits will do: 1.000 is ambiguous."""
    cells = sheet.column(sheet.roles["count"])
    _refuse(
        sheet, "count", [not cell.isdecimal() or len(cell) > 15 for cell in cells], "a count in plain digits"
    )
    counts = [int(cell) for cell in cells]
    if not 0 < sum(counts) <= MOST_WORDS:
        raise InputError(
            f"the frequencies in {sheet.name(sheet.roles['count'])} add up to {sum(counts):,}, but a list "
            f"needs from 1 to {MOST_WORDS:,} words; remove the column to count each word once"
        )
    return np.repeat(np.arange(len(counts)), counts)


def _notes(sheet: _Sheet) -> tuple[str, ...]:
    roles = {index: f"holds the {role}s" for role, index in sheet.roles.items()}
    roles |= dict.fromkeys(sheet.spare(), "is not used")
    return tuple(f"{sheet.name(index)} {roles[index]}" for index in sorted(roles))
