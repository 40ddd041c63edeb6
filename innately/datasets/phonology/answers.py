"""Participants' own answers, in a column of a trial table."""

import numpy as np

from innately.datasets.phonology.sheets import number
from innately.datasets.phonology.spelling import folded, name_key, quoted
from innately.datasets.phonology.values import is_missing, label_of
from innately.errors import InputError, suggestion

_UNANSWERED = frozenset(["none", "nr", "noresponse", "noanswer", "timeout", "timedout", "missing", "missed"])
_FAR = 3
"""A number that lies this many ranges beyond all the others is a code, such as 99 for no answer."""


def answer_values(cells: list[str], yes: str | None, column: str) -> dict[str, float]:
    """What each different cell stands for: 1 for yes or chosen, 0 for no, a rating, or NaN.

    Cells that could be misread are refused.

    Args:
        yes: The answer that means yes, if the answers are two codes of the user's.
    """
    blank = {cell: np.nan for cell in cells if _is_unanswered(cell) and folded(cell) != folded(yes or "?")}
    given = [cell for cell in cells if cell not in blank]
    if not given:
        raise InputError(f"answers: {quoted(column)} is empty in every test row")
    if yes is not None:
        return blank | _coded(given, yes, column)
    numbers = {cell: value for cell in given if (value := number(cell)) is not None}
    words = {
        cell: float(said) for cell in given if cell not in numbers and (said := label_of(cell)) is not None
    }
    for cell in (cell for cell in given if cell not in numbers and cell not in words):
        raise InputError(
            f"{quoted(cell)} in {quoted(column)} is not yes, no or a number. Empty any cell that is no "
            "answer; or if the answers are two keys or codes, say which is yes, as in --set yes=j"
        )
    _check_numbers(sorted(set(numbers.values())), bool(words), column)
    return blank | numbers | words


def _is_unanswered(cell: str) -> bool:
    return (is_missing(cell) and label_of(cell) is None) or name_key(cell) in _UNANSWERED


def _coded(given: list[str], yes: str, column: str) -> dict[str, float]:
    def code(cell: str) -> str | float:
        return folded(cell) if (value := number(cell)) is None else value

    codes = {code(cell): cell for cell in given}
    if code(yes) not in codes:
        raise InputError(
            f"yes: no answer in {quoted(column)} is {quoted(yes)}{suggestion(yes, given[:1000])}"
        )
    if len(codes) > 2:
        held = ", ".join(map(quoted, list(codes.values())[:6]))
        raise InputError(f"yes: {quoted(column)} must hold two answers, or empty cells, but it has {held}")
    return {cell: float(code(cell) == code(yes)) for cell in given}


def _check_numbers(values: list[float], beside_words: bool, column: str) -> None:
    if values == [1, 2] and not beside_words:
        raise InputError(f"the answers in {quoted(column)} are 1 and 2; say which is yes, as in --set yes=1")
    odd = [value for value in values if beside_words and value not in (0, 1)]
    if len(values) > 2:
        ends = (values[0], values[1:]), (values[-1], values[:-1])
        odd += [
            end
            for end, rest in ends
            if end.is_integer()
            and abs(end) >= 9
            and min(abs(end - rest[0]), abs(end - rest[-1])) > _FAR * np.ptp(rest)
        ]
    if odd:
        raise InputError(
            f"{odd[0]:g} in {quoted(column)} is unlike the other answers; "
            "if it marks a missing one, empty those cells"
        )
