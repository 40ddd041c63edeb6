"""The error that users are meant to read."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A setting, file or folder cannot be used. The message names the cause and, if it can, the remedy."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A clause that offers the known name nearest to a mistyped one, or nothing if none is known."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name[:100].casefold(), by_folded, n=1, cutoff=0)
    return f"; did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
