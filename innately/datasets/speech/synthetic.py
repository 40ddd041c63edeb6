"""Synthetic speech with exact labels: a seeded corpus of several voices, and continua between two phones."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from innately.datasets.speech.corpus import Corpus
from innately.datasets.speech.formants import Target, Voice, render
from innately.datasets.speech.recording import Recording, spans_of
from innately.datasets.speech.sounds import CachedSound, digest_of
from innately.datasets.speech.spectra import RATE
from innately.errors import InputError, suggestion

CONTINUA = {  # the arguments of `continuum`: two phones, and the vowel after them
    "ba-da": ("b", "d", "aa"),
    "da-ga": ("d", "g", "aa"),
    "ba-pa": ("b", "p", "aa"),
    "sa-sha": ("s", "sh", "aa"),
    "iy-eh": ("iy", "eh", None),
}
_VERSION = "synthesiser 1"  # part of every digest, so a change to `formants.render` needs a new one
_SYLLABLES = 16


class Gesture(NamedTuple):
    """A phone, as the (2 or more, controls) targets that it passes through at given times in seconds."""

    times: np.ndarray
    targets: np.ndarray
    seconds: float


def _steady(seconds: float, target: Target, onset: float = 0.01) -> Gesture:
    return Gesture(np.array([onset, seconds - 0.01]), np.array([target, target], float), seconds)


def _vowel(first: float, second: float, third: float) -> Gesture:
    return _steady(0.14, Target(first, second, third, voicing=1), onset=0.04)


def _nasal(second: float, third: float) -> Gesture:
    return _steady(0.08, Target(260, second, third, voicing=0.6, muffling=0.6))


def _fricative(second: float, centre: float, width: float, hiss: float, voicing: float = 0) -> Gesture:
    return _steady(0.1, Target(280, second, 2500, voicing, 0, hiss, centre, width, muffling=0.9))


def _stop(second: float, third: float, burst: float, width: float, voiced: bool) -> Gesture:
    """A closure, then a burst at the phone's midpoint, then voice or breath as the formants start to move."""
    closure = Target(220, second, third, 0.15 * voiced, 0, 0, burst, width, muffling=1)
    release = closure._replace(first=300, hiss=0.35 if voiced else 0.7, muffling=0.5)
    opening = release._replace(first=400, voicing=0.7 * voiced, breath=not voiced, hiss=0, muffling=0)
    times = np.array([0.005, 0.03, 0.035, 0.05, 0.06, 0.078])
    return Gesture(times, np.array([closure, closure, release, release, opening, opening], float), 0.08)


VOWELS = {  # after Peterson and Barney's (1952) men
    "iy": _vowel(270, 2290, 3010),
    "ih": _vowel(390, 1990, 2550),
    "eh": _vowel(530, 1840, 2480),
    "ae": _vowel(660, 1720, 2410),
    "aa": _vowel(730, 1090, 2440),
    "ao": _vowel(570, 840, 2410),
    "uw": _vowel(300, 870, 2240),
    "er": _vowel(490, 1350, 1690),
}
CONSONANTS = {
    "b": _stop(900, 2100, 900, 1500, voiced=True),
    "d": _stop(1700, 2700, 3900, 2000, voiced=True),
    "g": _stop(1900, 2200, 2000, 700, voiced=True),
    "p": _stop(900, 2100, 900, 1500, voiced=False),
    "t": _stop(1700, 2700, 3900, 2000, voiced=False),
    "k": _stop(1900, 2200, 2000, 700, voiced=False),
    "f": _fricative(1100, 4500, 9000, 0.08),
    "s": _fricative(1600, 6000, 2000, 0.8),
    "sh": _fricative(1900, 3000, 1600, 0.8),
    "v": _fricative(1100, 4500, 9000, 0.05, voicing=0.3),
    "z": _fricative(1600, 6000, 2000, 0.5, voicing=0.3),
    "m": _nasal(1000, 2200),
    "n": _nasal(1600, 2700),
}
_PHONES = VOWELS | CONSONANTS
_PAUSE = _steady(0.1, Target())


def synthetic_corpus(seed: int = 0, *, voices: int = 16, sentences: int = 4) -> Corpus:
    """Sentences of random syllables, about 4 s each. The last quarter of the voices are for testing."""
    if voices < 2 or sentences < 1:
        raise InputError("a synthetic corpus needs two voices or more, and a sentence or more from each")
    recordings = []
    for number in range(voices):
        speaker, voice = f"voice{number:02}", _voice(seed, number)
        part = "test" if number >= voices - max(1, voices // 4) else "train"
        for sentence in range(sentences):
            random = np.random.default_rng([seed, number, sentence, 1])
            name = f"{part}/{speaker}/synthetic-{number:02}-{sentence}"
            recordings.append(_spoken(name, speaker, part, _sentence(random), voice, random))
    return Corpus(tuple(recordings), synthetic=True, notes=("This speech is synthetic.",))


def continuum(
    first: str, last: str, vowel: str | None = "aa", *, steps: int = 11, voice: int = 0, seed: int = 0
) -> tuple[Recording, ...]:
    """Syllables whose first phone moves from `first` to `last` in equal steps of every control.

    Each is labelled with the nearer end, then the `vowel` if there is one. All have the same timing, pitch
    and noise. `voice` numbers the voices of `synthetic_corpus(seed)`.
    """
    start, end = _gesture(first), _gesture(last)
    if start.targets.shape != end.targets.shape or start.seconds != end.seconds or steps < 2:
        raise InputError(
            "a continuum needs two steps or more, between two vowels, stops, fricatives or nasals"
        )
    after = [] if vowel is None else [(vowel, _gesture(vowel))]
    recordings = []
    for step, share in enumerate(np.linspace(0, 1, steps)):
        blend = start._replace(targets=(1 - share) * start.targets + share * end.targets)
        phones = [("", _PAUSE), (first if share <= 0.5 else last, blend), *after, ("", _PAUSE)]
        random = np.random.default_rng([seed, voice, 0, 2])
        name = f"synthetic-{first}-{last}-{step:02}"
        recordings.append(_spoken(name, f"voice{voice:02}", None, phones, _voice(seed, voice), random))
    return tuple(recordings)


def _gesture(phone: str) -> Gesture:
    if phone not in _PHONES:
        raise InputError(f"the synthesiser has no phone {phone!r}{suggestion(phone, _PHONES)}")
    return _PHONES[phone]


def _voice(seed: int, number: int) -> Voice:
    random = np.random.default_rng([seed, number, 0, 0])
    pitch, scale = ((190, 1.15) if number % 2 else (115, 1.0)) * random.uniform([0.85, 0.95], [1.15, 1.05])
    return Voice(float(pitch), float(scale), random.uniform(120, 500), 10 ** random.uniform(-4, -3))


def _sentence(random: np.random.Generator) -> list[tuple[str, Gesture]]:
    consonants, vowels = (random.choice(list(kind), _SYLLABLES).tolist() for kind in (CONSONANTS, VOWELS))
    labels = [label for syllable in zip(consonants, vowels, strict=True) for label in syllable]
    return [("", _PAUSE), *((label, _varied(_PHONES[label], random)) for label in labels), ("", _PAUSE)]


def _varied(gesture: Gesture, random: np.random.Generator) -> Gesture:
    """One token of a phone: a little longer or shorter, louder or softer, and off its targets."""
    pace, loudness = random.uniform([0.8, 0.4], [1.3, 1.6])
    factors = 1 + 0.07 * random.standard_normal(len(Target._fields))
    factors[3:6] *= loudness
    return Gesture(gesture.times * pace, gesture.targets * factors, gesture.seconds * pace)


def _spoken(
    name: str,
    speaker: str,
    part: str | None,
    phones: Sequence[tuple[str, Gesture]],
    voice: Voice,
    random: np.random.Generator,
) -> Recording:
    edges = np.cumsum([0, *(gesture.seconds for _, gesture in phones)])
    times = np.concatenate(
        [*(edge + g.times for edge, (_, g) in zip(edges, phones, strict=False)), edges[-1:]]
    )
    targets = np.concatenate([*(gesture.targets for _, gesture in phones), _PAUSE.targets[:1]])
    noise = int(random.integers(2**31))
    digest = digest_of(_VERSION, repr((voice, noise)), times.astype("<f4"), targets.astype("<f4"))
    sound = CachedSound(digest, round(times[-1] * RATE), partial(render, times, targets, voice, noise))
    spoken = [index for index, (label, _) in enumerate(phones) if label]
    spans = spans_of(np.stack([edges[:-1], edges[1:]], axis=1)[spoken])
    return Recording.labelled(name, speaker, sound, [phones[index][0] for index in spoken], spans, part)
