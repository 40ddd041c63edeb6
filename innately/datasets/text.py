"""Reading users' text files."""

from pathlib import Path

import charset_normalizer

from innately.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # likeliest first: judged by its looks, IPA in UTF-8 is misread


def read_text(path: Path, most_bytes: int) -> str:
    """The text of a file in UTF-8, in UTF-16 with a byte order mark, or in Windows-1252 or Latin-1."""
    try:
        if path.stat().st_size > most_bytes:
            raise InputError(f"{path} is larger than the limit of {most_bytes / 1e6:g} MB for such a file")
        matches = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1e9)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise InputError(f"{path} is not a text file in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return str(match).removeprefix("\ufeff")
