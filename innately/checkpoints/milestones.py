"""The archive: texts that a run gives off as it goes, such as its best genome at set generations.

Each follows from the settings alone, and is on the disk before any later checkpoint is. So a run that is
killed and resumed ends with the same files.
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
