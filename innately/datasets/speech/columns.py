"""Label files with a phone on each line: TIMIT's `.phn`, HTK's `.lab` and Festival's `.lab`."""

import re

from innately.datasets.speech.alignment import Alignment
from innately.errors import InputError

HTK_RATE = 1e7
_NUMBER = r"[-+]?(?:\d++(?:[.,]\d*+)?|\.\d++)(?:[eE][-+]?\d++)?"
_LINE = re.compile(rf"\s*+({_NUMBER})\s++({_NUMBER})(?:\s++(\S++).*)?\s*")
_CONTEXT = re.compile(r"[^-+]++-([^+]++)\+.+")
_STATE = re.compile(r"(.+)\[(\d{1,3})\]")

Row = tuple[float, float, str]


def read_phn(text: str, source: str, rate: float) -> Alignment:
    """Lines of `start end phone`, with `rate` units of time to the second."""
    return _in_seconds(_rows(text.splitlines(), source, "start end phone"), rate, source)


def read_lab(text: str, source: str, rate: float | None = None) -> Alignment:
    """Festival's format if a line holds only `#`, which ends its header; else HTK's."""
    lines = text.splitlines()
    header = next((number for number, line in enumerate(lines, 1) if line.strip() == "#"), None)
    if header is not None:
        return _festival(lines, header, source)
    rows = _rows(lines, source, "start end phone")
    if rate is None:
        whole = all(start.is_integer() and end.is_integer() for start, end, _ in rows)
        rate = HTK_RATE if whole or rows[-1][1] > HTK_RATE / 100 else 1
    return _in_seconds([(start, end, _centre(label)) for start, end, label in _joined(rows)], rate, source)


def _festival(lines: list[str], header: int, source: str) -> Alignment:
    """Each line gives its phone's end in seconds, a colour, the phone, and perhaps more after a semicolon."""
    rows = _rows(lines[header:], source, "end colour phone", first=header + 1)
    starts = [0.0, *(end for end, _, _ in rows)]
    phones = [(start, end, label.split(";")[0]) for start, (end, _, label) in zip(starts, rows, strict=False)]
    return Alignment.checked(phones, source)


def _rows(lines: list[str], source: str, form: str, first: int = 1) -> list[Row]:
    rows: list[Row] = []
    for number, line in enumerate(lines, first):
        if match := _LINE.fullmatch(line):
            rows.append(
                (float(match[1].replace(",", ".")), float(match[2].replace(",", ".")), match[3] or "")
            )
        elif line.strip(" \t\x1a"):
            raise InputError(_complaint(line.strip(), number, source, form, bool(rows)))
    return rows


def _complaint(line: str, number: int, source: str, form: str, has_rows: bool) -> str:
    found = f"line {number} is {line[:60]!r}, not `{form}`"
    if has_rows or re.match(_NUMBER + r"[\s,;]+" + _NUMBER, line[:100]):
        return f"{source}: {found}, with spaces or tabs between"
    return f"{source} seems to be a transcript, not an alignment: {found}; a forced aligner can add the times"


def _joined(rows: list[Row]) -> list[Row]:
    """HTK's states, such as `a[2]` to `a[6]`, joined into their phones."""
    joined: list[Row] = []
    previous = ("", 0)
    for start, end, label in rows:
        match = _STATE.fullmatch(label) if label.endswith("]") else None
        name, state = (match[1], int(match[2])) if match else (label, 0)
        if name == previous[0] and state > previous[1] > 0:
            start = joined.pop()[0]
        joined.append((start, end, name))
        previous = (name, state)
    return joined


def _centre(label: str) -> str:
    """The phone of a label with context, which stands between `-` and `+`."""
    return match[1] if (match := _CONTEXT.fullmatch(label)) else label


def _in_seconds(rows: list[Row], rate: float, source: str) -> Alignment:
    return Alignment.checked([(start / rate, end / rate, label) for start, end, label in rows], source)
