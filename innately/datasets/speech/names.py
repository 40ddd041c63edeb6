"""Recordings' and speakers' names in a message."""

from collections.abc import Sequence

_MOST_NAMED = 3


def first_few(names: Sequence[str]) -> str:
    """Some names, and how many more there are."""
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
