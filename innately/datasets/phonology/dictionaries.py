"""Pronouncing dictionaries, such as CMUdict, WikiPron's and the Montreal Forced Aligner's.

A line holds a spelling, perhaps some probabilities, and segments with spaces between them. Quotation marks
and commas are part of the spelling, so such a file is not CSV.
"""

import re

from innately.datasets.phonology.alphabets import in_arpabet
from innately.datasets.phonology.segmenting import are_spaced, are_symbols
from innately.datasets.phonology.sheets import Row, Sheet, sample
from innately.datasets.phonology.spelling import Names, letters, quoted
from innately.errors import InputError

_NOT_SPEECH = frozenset(["spn", "sil", "sp", "nsn", "noise", "<unk>", "<eps>"])
_PROBABILITY = r"(?:1|1\.0+|0?\.\d+|\d(?:\.\d+)?e-\d+)"
_ENTRY = re.compile(rf"(\S[^\t]*(?=\t)|\S+)\s+({_PROBABILITY}(?:\s+[\d.]+){{0,3}}\s+)?([^\t,;|\"]+)")


def read_dictionary(text: str, names: Names) -> Sheet | None:
    """A dictionary's entries, each with its pronunciation last, or None if the text is something else."""
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line and not line.startswith((";;;", "# "))]
    if not lines or not _is_dictionary([line for _, line in sample(lines)], names):
        return None
    rows = []
    for number, line in lines:
        if not (cells := _cells(line)):
            raise InputError(f"line {number}: {quoted(line)} is not a spelling and its pronunciation")
        if cells[-1].lower() not in _NOT_SPEECH:
            rows.append(Row(number, cells))
    if len({len(row.cells) for row in rows}) > 1:
        rows = [Row(number, [cells[0], cells[-1]]) for number, cells in rows]
    left = len(lines) - len(rows)
    return Sheet([], rows, (f"entries for silence or noise are left out ({left:,})",) if left else ())


def _cells(line: str) -> list[str]:
    entry = _ENTRY.fullmatch(re.sub(r"(?<=\S)\s{1,20}#\s.*", "", line)) if len(line) <= 2000 else None
    return [entry[1].strip(), *(entry[2] or "").split(), entry[3].strip()] if entry else []


def _is_dictionary(lines: list[str], names: Names) -> bool:
    """Nearly every line is an entry, the first is no header, and what comes first is not a segment."""
    entries = [cells for cells in map(_cells, lines) if cells and not re.search(r".[,;|]\S", cells[0])]
    if len(entries) < 0.9 * len(lines) or not (first := _cells(lines[0])):
        return False
    spellings = [cells[0] for cells in entries]
    spoken = [cells[-1] for cells in entries if cells[-1].lower() not in _NOT_SPEECH]
    if _is_cmudict(lines, spellings, spoken):
        return True
    if "\t" in lines[0]:
        spelled = not are_spaced(spellings, names)
    else:
        spelled = 2 * sum(letters(word) > 2 and word not in names for word in spellings) > len(spellings)
    headed = first[-1].lower() not in _NOT_SPEECH and not are_symbols(first[-1].split(), names)
    return spelled and not headed and are_spaced(spoken, names)


def _is_cmudict(lines: list[str], spellings: list[str], spoken: list[str]) -> bool:
    """Short spellings look like segments. But CMUdict's are unlike the ARPAbet after them, or set apart."""
    if not all(
        text.isupper() and re.search("[012]", text) and all(map(in_arpabet, text.split())) for text in spoken
    ):
        return False
    unlike = sum(not (word.isupper() and all(map(in_arpabet, word.split()))) for word in spellings)
    return bool(spoken) and (
        2 * unlike >= len(spellings) or all(re.match(r"\S+  \S+( \S+)*$", line) for line in lines)
    )
