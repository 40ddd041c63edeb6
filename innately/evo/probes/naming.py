"""From a contrast as a user types it, in either case and in IPA or ARPAbet, to a corpus's own labels."""

import re
from collections.abc import Collection

from innately.datasets.phonology.alphabets import from_arpabet, is_arpabet
from innately.datasets.phonology.spelling import Names
from innately.datasets.speech.spelling import STRESS, standard_spelling, written_out
from innately.errors import InputError


def typed_phones(contrast: str) -> tuple[str, str]:
    """The two phones of `r/l`, `/r/-/l/`, `r l` or `[r] vs [l]`."""
    words = [word for word in re.split(r"[\s/,~–\[\]-]+", str(contrast)) if word not in ("", "vs", "vs.")]
    if len(words) != 2 or words[0] == words[1]:
        raise InputError(f"a contrast is two phones, such as r/l, and not {contrast!r:.100}")
    return words[0], words[1]


def label_of(typed: str, labels: Collection[str]) -> str | None:
    """The label that a typed phone means, if there is one. The stricter reading wins: `N` need not be `n`."""
    typed = written_out(typed)
    plain = _plain(typed)
    readings = [
        [label for label in labels if label == typed],
        [label for label in labels if _plain(label) == plain],
        _in_other_alphabet(plain, labels),
        [label for label in labels if _plain(label.casefold()) == _plain(_unstressed(typed).casefold())],
    ]
    return next((found[0] for found in readings if len(found) == 1), None)


def _in_other_alphabet(typed: str, labels: Collection[str]) -> list[str]:
    if is_arpabet(labels):
        in_ipa = from_arpabet(labels, Names([typed], _plain, "phone"))
        return [label for label, parts in in_ipa.items() if parts != [label] and len(parts) == 1]
    parts = from_arpabet([typed], Names(list(labels), _plain, "phone")).get(typed.replace("ɡ", "g"), [])
    return [label for label in labels if [_plain(label)] == list(map(_plain, parts))]


def _plain(phone: str) -> str:
    return standard_spelling(STRESS.sub("", phone))


def _unstressed(phone: str) -> str:
    return re.sub("(?<=^[AEIOUaeiou][A-Za-z])[012]$", "", phone)
