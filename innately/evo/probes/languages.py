"""The languages of a rearing: the speech that lives hear, and the speech that tests them, kept apart."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from innately.datasets.speech import Corpus
from innately.errors import InputError
from innately.evo.abx import FEWEST_TOKENS
from innately.evo.abx.contrasts import Contrast, ContrastTest
from innately.evo.probes.naming import label_of, typed_phones
from innately.evo.probes.speech import FrontEnd, Speech


@dataclass(frozen=True)
class Language:
    """A sound to be reared on. One without labels has no test."""

    heard: Speech
    tested: Speech | None = None
    test: ContrastTest | None = None
    named: tuple[Contrast, ...] = ()


def languages_of(
    corpora: Mapping[str, Corpus], contrasts: Sequence[str], trials: int, seed: int, front_end: FrontEnd
) -> dict[str, Language]:
    """Labelled speech is split as `evolve` splits it. No life hears a recording that is in any test."""
    halves = {name: _halves(name, corpus, seed) for name, corpus in corpora.items()}
    tests = {name: test for name, (_, test) in halves.items() if test}
    named = {name: [_labels(text, corpora[name]) for text in contrasts] for name in tests}
    languages = {}
    for name, (train, test) in halves.items():
        language = Language(Speech(untested(name, train, tests.values()), seed, front_end))
        if test:
            tested, wanted = Speech(test, seed, front_end), dict.fromkeys(filter(None, named[name]))
            trial = ContrastTest(tested.recordings, trials, list(wanted))
            if not trial.contrasts:
                raise InputError(
                    f"the test speech of {name} is too short: it needs {FEWEST_TOKENS} tokens of two phones. "
                    "To rear on it without testing, give its audio without labels"
                )
            language = Language(
                language.heard, tested, trial, tuple(filter(trial.contrasts.__contains__, wanted))
            )
        languages[name] = language
    for place, text in enumerate(contrasts):
        if not any(pairs[place] in languages[name].named for name, pairs in named.items()):
            raise InputError("\n".join([f"no language can test the contrast {text!r}:", *_phones(languages)]))
    return languages


def untested(name: str, corpus: Corpus, tests: Iterable[Corpus]) -> Corpus:
    """A corpus without the test recordings, or copies of them."""
    tested = {recording.sound.digest for test in tests for recording in test.recordings}
    kept = tuple(each for each in corpus.recordings if each.frames and each.sound.digest not in tested)
    if not kept:
        raise InputError(f"every recording of {name} is also a test recording, so no life may hear it")
    return replace(corpus, recordings=kept)


def _halves(name: str, corpus: Corpus, seed: int) -> tuple[Corpus, Corpus | None]:
    try:
        return corpus.split(seed) if corpus.phones else (corpus, None)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _labels(contrast: str, corpus: Corpus) -> Contrast | None:
    first, second = (label_of(phone, corpus.phones) for phone in typed_phones(contrast))
    return (min(first, second), max(first, second)) if first and second else None


def _phones(languages: Mapping[str, Language]) -> list[str]:
    tests = {name: each.test.contrasts for name, each in languages.items() if each.test}
    return [
        f"  the test speech of {name} has enough of {' '.join(sorted({x for pair in pairs for x in pair}))}"
        for name, pairs in tests.items()
    ]
