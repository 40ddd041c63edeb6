"""Which labels are phones, and which of them are the same phone."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from innately.datasets.speech.settings import CorpusSettings

_NOT_SPEECH = re.compile(
    r"|(sil|sp|spn|nsn)(_[bies])?|sil[be]|ssil|pau|pause|silence|h#|epi|brth|noise|[#_*…]|\.\.\."
    r"|<.*>|\{.+\}|\[.{3,}\]|\+.+\+",
    re.IGNORECASE | re.DOTALL,
)
_ARPABET_NOISES = {"ns", "br", "cg", "lg", "ls"}  # as FAVE and the Penn aligner write them
_VOWELS = "aa|ae|ah|ao|aw|ax|ax-h|axr|ay|eh|er|ey|ih|ix|iy|ow|oy|uh|uw|ux"
_CONSONANTS = "[bdfgklmnpqrstvwyz]|ch|dh|dx|el|em|en|eng|hh|hv|jh|ng|nx|sh|th|zh|[bdgptk]cl"
_ARPABET = re.compile(rf"(?:({_VOWELS})([012])?|({_CONSONANTS}))(?:_[bies])?", re.IGNORECASE)
_ARPABET_SHARE = 0.9

_CLOSURES = {"bcl", "dcl", "gcl", "pcl", "tcl", "kcl"}
_TIMIT_ONLY = {"h#", "epi", "ax-h", *_CLOSURES}
_FOLDED = {  # Lee and Hon (1989); the 39th class is silence
    **{"ao": "aa", "ax": "ah", "ax-h": "ah", "axr": "er", "hv": "hh", "ix": "ih", "el": "l", "em": "m"},
    **{"en": "n", "nx": "n", "eng": "ng", "zh": "sh", "ux": "uw"},
    **dict.fromkeys([*_CLOSURES, "q"], ""),
}


@dataclass(frozen=True)
class Inventory:
    """How one corpus's labels are read."""

    names: dict[str, str]
    """The phone that each label stands for. Silence and noise have no entry."""
    timit: bool
    notes: tuple[str, ...]


def is_phone(label: str) -> bool:
    """Whether a label marks speech, and not silence, noise or an unknown word."""
    return not _NOT_SPEECH.fullmatch(label.strip())


def inventory(counts: Mapping[str, int], settings: CorpusSettings) -> Inventory:
    """Decide what each label means, from how often each occurs in the whole corpus."""
    timit = any(label.strip().lower() in _TIMIT_ONLY for label in counts)
    names = {label: unicodedata.normalize("NFC", label.strip()) for label in counts if is_phone(label)}
    steps: list[tuple[Callable[[str], str], str]] = []
    if timit or _is_arpabet(names, counts):
        steps.append((lambda name: _plain_arpabet(name, settings.stress), "ARPAbet is read in lower case"))
    if not settings.stress:
        steps.append((lambda name: re.sub("[ˈˌ]", "", name), "IPA stress marks are ignored"))
    if timit if settings.fold is None else settings.fold:
        steps.append((lambda name: _FOLDED.get(name, name), "TIMIT's labels are folded to the usual 39"))
    notes = []
    for rename, note in steps:
        renamed = {label: rename(name) for label, name in names.items()}
        if example := next(
            (label for label in sorted(names) if renamed[label] not in ("", names[label])), None
        ):
            notes.append(f"{note}: {names[example]} is {renamed[example]}.")
        names = {label: name for label, name in renamed.items() if name}
    if others := sorted({label.strip() for label in counts if label not in names} - {""}):
        notes.append(f"These labels are not phones: {' '.join(others[:20])}")
    return Inventory(names, timit, tuple(notes))


def looks_like_phones(labels: tuple[str, ...]) -> bool:
    """Whether labels are nearly all ARPAbet, or single letters with their marks, as words seldom are."""
    spoken = [label.strip() for label in labels if is_phone(label)]
    short = [
        label
        for label in spoken
        if _ARPABET.fullmatch(label) or sum(unicodedata.category(c) in ("Ll", "Lu") for c in label) == 1
    ]
    return len(set(spoken)) > 2 and len(short) >= 0.8 * len(spoken)


def _is_arpabet(names: Mapping[str, str], counts: Mapping[str, int]) -> bool:
    """SAMPA shares ARPAbet's consonants but tells `s` from `S`, so vowels and a large majority must match."""
    matches = {label: match for label, name in names.items() if (match := _ARPABET.fullmatch(name))}
    spoken = sum(counts[label] for label, name in names.items() if name.lower() not in _ARPABET_NOISES)
    has_vowel = any(match[1] for match in matches.values())
    return has_vowel and sum(counts[label] for label in matches) >= _ARPABET_SHARE * spoken


def _plain_arpabet(name: str, stress: bool) -> str:
    if not (match := _ARPABET.fullmatch(name)):
        return "" if name.lower() in _ARPABET_NOISES else name
    return (match[1] or match[3]).lower() + (match[2] or "" if stress else "")
