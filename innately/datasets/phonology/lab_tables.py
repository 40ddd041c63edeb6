"""Trial tables as labs keep them: with their own titles, names of phases, sound files and capitals."""

import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from innately.datasets.phonology.features import FeatureTable
from innately.datasets.phonology.segmenting import are_spaced
from innately.datasets.phonology.sheets import Row, sample, title_key
from innately.datasets.phonology.spelling import name_key, quoted
from innately.datasets.phonology.trial_columns import (
    FACTORS,
    TITLES,
    find_column,
    is_test,
    named_column,
    texts,
)
from innately.errors import InputError, suggestion

PRONUNCIATIONS = "segments", "transcription", "ipa", "pronunciation", "phonemes"
OTHER_TITLES = {
    "subject": (
        *(who + end for who in ("participant", "subject", "subj") for end in ("number", "no", "nr", "code")),
        *("subj", "subjid", "ppt", "pid", "prolificpid", "participantprivateid", "workerid"),
    ),
    "phase": ("stage", "part", "section", "task", "block", "blocktype", "trialtype"),
    "word": (
        *PRONUNCIATIONS,
        "nonword",
        "pseudoword",
        "stimuli",
        "stim",
        "heard",
        "sound",
        "soundfile",
        "audio",
    ),
}
"""Titles that are tried, in this order, where a table has none of the usual ones."""
KNOWN_TITLES = {role: (*TITLES[role], *OTHER_TITLES[role]) for role in OTHER_TITLES}
_SOUND_FILE = re.compile(r"(?i)(?:.*[/\\])?(.+)\.(?:wav|mp3|ogg|flac|m4a|aiff?)")


def holds_trials(rows: Sequence[Row]) -> bool:
    """Whether a workbook's sheet has titles for subjects and for words, as one of ages or items has not."""
    titles = {title_key(cell) for row in rows[:20] for cell in row.cells}
    return all(titles & {*KNOWN_TITLES[role], *["item"] * (role == "word")} for role in ("subject", "word"))


class LabTable:
    """A user's table, put in the usual form. One that has that form already is left as it is.

    A column that the reader would not find is copied under the usual title, so `lists.csv` reads back.

    Args:
        columns: The title of the column that has a role, by role.
        phases: What each name of a phase stands for: `exposure`, `test` or `skip`.

    Attributes:
        kept: The numbers of the rows that were not skipped.
        origins: For each column that was copied, the title that the user knows it by.
    """

    def __init__(
        self, frame: pd.DataFrame, table: FeatureTable, columns: Mapping[str, str], phases: Mapping[str, str]
    ) -> None:
        self.frame, self.kept = frame.reset_index(drop=True), np.arange(len(frame))
        self.notes: list[str] = []
        self.origins: dict[str, str] = {}
        self.table, self.phases = table, {name_key(name): phase for name, phase in phases.items()}
        for role in OTHER_TITLES:
            title = (
                named_column(frame, columns[role], f"columns.{role}")
                if role in columns
                else self._guess(role)
            )
            if title and title != self._usual(role):
                self._put(role, self.frame[title], title)
                self.notes.append(f"the column {quoted(title)} holds the {role}s")
        if phases and (title := self._usual("phase")):
            self._name_phases(title, list(phases))
        if (title := self._usual("word")) and not self._usual("output"):
            self._plain_words(title)
        for title in filter(None, [self._usual("subject"), *(find_column(frame, name) for name in FACTORS)]):
            self._merge_capitals(title)

    def _usual(self, role: str) -> str | None:
        return find_column(self.frame, *TITLES[role])

    def _cells(self, title: str) -> list[str]:
        return texts(self.frame[title])[1]

    def _guess(self, role: str) -> str | None:
        """A pronunciation comes before a spelling, as in word lists."""
        usual = self._usual(role)
        if usual and role == "word" and (spoken := find_column(self.frame, *PRONUNCIATIONS)):
            spaced = are_spaced(sample(self._cells(usual)), self.table.segment_names)
            counts = all(cell.isdecimal() or not cell for cell in self._cells(spoken))  # as of segments
            if spaced or counts or self._cells(usual) == self._cells(spoken):
                return usual
            self._check_pronunciations(usual, spoken)
            return spoken
        if usual:
            return usual
        found = filter(
            None, (find_column(self.frame, t) for t in (*OTHER_TITLES[role], *["item"] * (role == "word")))
        )
        if role == "phase":
            return next((title for title in found if any(map(self._is_test, self._cells(title)))), None)
        if role == "word":
            return next((title for title in found if not "".join(self._cells(title)).isdecimal()), None)
        return next(found, None)

    def _check_pronunciations(self, usual: str, spoken: str) -> None:
        """A column that gives one word several forms may hold what the participants said."""
        pairs = np.unique([texts(self.frame[title])[0] for title in (usual, spoken)], axis=1)
        if pairs.shape[1] > len(self._cells(usual)):
            raise InputError(
                f"{quoted(spoken)} is not always the same for one {quoted(usual)}, so either could hold the "
                "words; name the right one with --set columns.word=TITLE"
            )

    def _is_test(self, cell: str) -> bool:
        return bool(is_test(self.phases.get(name_key(cell), cell)))

    def _put(self, role: str, cells: pd.Series, origin: str) -> None:
        """The column that had the usual title keeps its cells."""
        if role in self.frame and role not in self.origins and f"{role} as given" not in self.frame:
            self.frame = self.frame.rename(columns={role: f"{role} as given"})
        self.frame = self.frame.assign(**{role: cells})
        self.origins.setdefault(role, origin)

    def _mapped(self, title: str, change: Callable[[str], str]) -> pd.Series:
        codes, cells = texts(self.frame[title])
        return pd.Series(pd.Categorical(np.array([change(cell) for cell in cells], object)[codes]))

    def _name_phases(self, title: str, named: list[str]) -> None:
        cells = self._cells(title)
        for name in (name for name in named if name_key(name) not in map(name_key, cells)):
            raise InputError(f"phases: no row has the phase {quoted(name)}{suggestion(name, cells[:1000])}")
        phases = self._mapped(title, lambda cell: self.phases.get(name_key(cell), cell))
        self._put("phase", phases, title)
        self.kept = np.flatnonzero(phases != "skip")
        if skipped := len(phases) - len(self.kept):
            self.frame = self.frame.take(self.kept).reset_index(drop=True)
            self.notes.append(f"{skipped:,} rows are skipped, as `phases` asks")

    def _plain_words(self, title: str) -> None:
        """Sound files are named for their words, and a spreadsheet may begin each word with a capital."""
        words = {cell: cell for cell in self._cells(title)}
        if any(files := [_SOUND_FILE.fullmatch(word) for word in words]):
            words = {word: file[1] if file else word for word, file in zip(words, files, strict=True)}
            self.notes.append("each word is the name of its sound file")
        if "".join(self.table.segments).islower():
            capitalised = [word for word in words.values() if word != word.lower()]
            if all(word == word.capitalize() and word[1:].strip().islower() for word in capitalised) and (
                2 * len(capitalised) > len(words)
            ):
                words = {cell: word.lower() for cell, word in words.items()}
                self.notes.append("the capital that begins a word is passed over")
        if any(cell != word for cell, word in words.items()):
            self._put("word", self._mapped(title, words.__getitem__), title)

    def _merge_capitals(self, title: str) -> None:
        """`P01` is `p01`, and `Voiced` is `voiced`. But `A` and `a` may differ, like `cVc` and `CvC`."""
        first: dict[str, str] = {}
        same = {
            cell: first.setdefault(cell.lower(), cell)
            for cell in self._cells(title)
            if len(cell) > 1 and cell in (cell.lower(), cell.upper(), cell.capitalize(), cell.title())
        }
        if merged := [cell for cell, name in same.items() if cell != name]:
            self.frame = self.frame.assign(**{title: self._mapped(title, lambda cell: same.get(cell, cell))})
            self.notes.append(
                f"in {quoted(title)}, {quoted(merged[0])} is taken for {quoted(same[merged[0]])}"
            )
