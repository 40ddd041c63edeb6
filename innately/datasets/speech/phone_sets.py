"""Noticing that a folder holds corpora with different phone sets, whose labels must not be pooled.

Two parts differ if each has a whole inventory, and each often uses phones that the other lacks by more
than chance. Parts with few phones prove nothing that way, so they differ only as ARPAbet does from IPA.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from innately.datasets.speech.names import first_few
from innately.datasets.speech.phones import arpabet_vowels, is_arpabet
from innately.datasets.speech.recording import Recording
from innately.errors import InputError

_WHOLE_INVENTORY = 15
_FOREIGN_SHARE = 0.1
_PHONE_SURPRISE = 3  # in nats: chance would keep such a phone to one part once in twenty times
_TOTAL_SURPRISE = 50
_NOT_ARPABET = re.compile(r"[^ -~]|[@{:~]")  # IPA's letters, and SAMPA's signs
_DEEPEST = 3
_MOST_NAMED = 6


@dataclass
class _Part:
    names: list[str]
    phones: Counter[str]
    """In how many contexts each phone occurs. Saying a word again is no new evidence."""


def refuse_mixed_phone_sets(recordings: Sequence[Recording], source: str) -> None:
    """Refuse a corpus whose folders, speakers or files fall into groups with different phone sets."""
    for groups in _groupings(recordings):
        parts = sorted((_part(*group) for group in groups.items()), key=lambda part: -part.phones.total())
        if len(sets := _inventories(parts)) > 1 or len(sets := _alphabets(parts)) > 1:
            named = "; ".join(_described(part, sets) for part in sets[:_MOST_NAMED])
            raise InputError(
                f"{source} holds parts with different phone sets: {named}. One label may mean different "
                "sounds in them, and one sound have different labels. Give one part's folder, or relabel "
                "them in one alphabet. To pool them as they are, set `mixed_phones` to true"
            )


def _groupings(recordings: Sequence[Recording]) -> Iterator[dict[str, list[Recording]]]:
    """The recordings by top folder, by deeper ones, by speaker, and each alone."""
    folders = [[r.name.split("/")[:-1][:depth] for r in recordings] for depth in range(1, _DEEPEST + 1)]
    by_folder = [["/".join(path) or "the top folder" for path in paths] for paths in folders]
    seen = []
    for keys in [*by_folder, [r.speaker for r in recordings], [r.name for r in recordings]]:
        groups = defaultdict(list)
        for key, recording in zip(keys, recordings, strict=True):
            groups[key].append(recording)
        if len(groups) > 1 and (members := list(groups.values())) not in seen:
            seen.append(members)
            yield groups


def _part(name: str, recordings: list[Recording]) -> _Part:
    contexts: set[tuple[str, str, str]] = set()
    for labels in (recording.labels for recording in recordings):
        contexts.update(zip(("", *labels), labels, (*labels[1:], ""), strict=False))
    return _Part([name], Counter(phone for _, phone, _ in contexts))


def _inventories(parts: list[_Part]) -> list[_Part]:
    """The parts with whole inventories, each pooled with the first from which it does not differ."""
    sets: list[_Part] = []
    for part in (part for part in parts if len(part.phones) >= _WHOLE_INVENTORY):
        if not (same := next((other for other in sets if not _differ(part.phones, other.phones)), None)):
            sets.append(same := _Part([], Counter()))
        same.names += part.names
        same.phones.update(part.phones)
    return sets


def _differ(first: Counter[str], second: Counter[str]) -> bool:
    surprise = 0.0
    for own, other in [(first, second), (second, first)]:
        each = math.log1p(other.total() / own.total())  # of one token's falling in `own` by chance
        foreign = [n for phone, n in own.items() if phone not in other and n * each >= _PHONE_SURPRISE]
        if len(foreign) < 2 or sum(foreign) < _FOREIGN_SHARE * own.total():
            return False
        surprise += each * sum(foreign)
    return surprise >= _TOTAL_SURPRISE


def _alphabets(parts: list[_Part]) -> list[_Part]:
    """The parts in ARPAbet and those in IPA or SAMPA, each pooled, if both are there."""
    arpabet, ipa = _Part([], Counter()), _Part([], Counter())
    for part in parts:
        marked = _NOT_ARPABET.search("".join(part.phones))
        if marked or is_arpabet(part.phones):
            pool = ipa if marked else arpabet
            pool.names += part.names
            pool.phones.update(part.phones)
    vowels = arpabet_vowels(arpabet.phones) - {"aw", "ay", "ey", "ow", "oy"}  # which IPA has too
    letters = [phone for phone in ipa.phones if _NOT_ARPABET.search(phone)]
    apart = len(vowels) > 1 and len(letters) > 1 and not vowels & arpabet_vowels(ipa.phones)
    return [arpabet, ipa] if apart else []


def _described(part: _Part, sets: list[_Part]) -> str:
    """A part's name, and its commonest phones among those that the fewest other parts have."""
    phones = sorted(part.phones, key=lambda p: (sum(p in other.phones for other in sets), -part.phones[p], p))
    return f"{first_few(sorted(part.names))} (with {' '.join(phones[:4])})"
