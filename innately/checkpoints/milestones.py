"""What a run keeps as it goes, for others to read: its archive, and its result so far.

Both follow from the settings alone, and are on the disk before any later checkpoint is. So a run that is
killed and resumed writes the same files again.
"""

from collections.abc import Mapping

from innately.checkpoints.folder import RunFolder
from innately.files import PARTIAL, write_whole, writing


def add(folder: RunFolder, texts: Mapping[int, str]) -> None:
    """Write each text under the progress at which it was made."""
    for done, text in texts.items():
        write_whole(folder.archive / f"{done:06}.json", text)


def rewind(folder: RunFolder, done: int) -> None:
    """Remove what lies past a restored checkpoint, since the run may now end before it gets there again."""
    later = [
        path for path in folder.archive.glob("*.json") if path.stem.isdecimal() and int(path.stem) > done
    ]
    with writing(folder.archive):
        for path in (*later, *folder.archive.glob(f".*{PARTIAL}")):
            path.unlink()
