"""Reading users' text files."""

from pathlib import Path

import charset_normalizer

from innately.errors import InputError


def read_text(path: Path, most_bytes: int) -> str:
    """The text of a file in any usual encoding."""
    try:
        if path.stat().st_size > most_bytes:
            raise InputError(f"{path} is larger than the limit of {most_bytes / 1e6:g} MB for such a file")
        match = charset_normalizer.from_bytes(path.read_bytes()).best()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if match is None:
        raise InputError(f"{path} is not a text file")
    return str(match)
