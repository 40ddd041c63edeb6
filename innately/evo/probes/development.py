"""Development: one genome, reared on several languages and tested on each at several ages."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from innately.datasets.speech import HOP, RATE, Corpus
from innately.evo.abx.contrasts import ContrastTest
from innately.evo.abx.resampling import Resampled, Spread
from innately.evo.probes.attunement import Pair, pairs_of, verdict_table
from innately.evo.probes.languages import Language, languages_of
from innately.evo.probes.learner import GenomeLearner, Spectra
from innately.evo.probes.rear_result import RearResult
from innately.evo.probes.rearing import in_each_order
from innately.evo.probes.subject import Subject
from innately.statistics import holm

MOST_NUMBERS = 1 << 26
"""Outputs that are held at once."""


class Switch(NamedTuple):
    """A rearing that changes language at an age, in seconds."""

    first: str
    second: str
    age: float

    def __str__(self) -> str:
        return f"{self.first}, then {self.second} from {self.age:g} s"


class Plan(NamedTuple):
    """What is fixed before any life is lived. `ages` rise from 0."""

    ages: tuple[float, ...]
    lives: int
    trials: int
    contrasts: tuple[str, ...] = ()
    switches: tuple[Switch, ...] = ()


def rear_subject(
    subject: Subject,
    corpora: Mapping[str, Corpus],
    plan: Plan,
    on_test: Callable[[int, int], object] = lambda done, total: None,
) -> RearResult:
    """Rear fresh lives of a network's genome on each corpus, and test them on each that has labels."""
    network, config = subject.network, subject.network.config
    languages = languages_of(corpora, plan.contrasts, plan.trials, config.split_seed, network.spectrum)
    learner, rearings = GenomeLearner(network), _rearings(languages, plan, config.seed)
    snapshots = _snapshots(learner, rearings, plan)
    tests = {
        name: (each.test, each.tested.spectra)
        for name, each in languages.items()
        if each.test and each.tested
    }
    overall, contrasts = {}, []
    for number, (name, (test, spectra)) in enumerate(tests.items()):
        scored = []
        for code in _codes(learner, snapshots, spectra, test):
            scored.append(test.errors(code))
            on_test(number * len(snapshots) + len(scored), len(tests) * len(snapshots))
        errors = np.stack(scored)[_places(len(rearings), len(plan.ages))]
        overall[name] = test.overall(errors, plan.lives)
        contrasts.append(_contrast_table(name, languages[name], test, errors, list(rearings), plan))
    pairs = pairs_of({name: dict(zip(rearings, each, strict=True)) for name, each in overall.items()})
    return RearResult(
        verdicts=verdict_table(pairs),
        interactions=_interaction_table(pairs, plan.ages),
        errors=pd.concat(
            [_error_table(n, x, list(rearings), plan) for n, x in overall.items()], ignore_index=True
        ),
        contrasts=_corrected(pd.concat(contrasts, ignore_index=True)),
        languages=_language_table(languages, corpora, subject),
        lives=plan.lives,
        switches={str(each): each.age for each in plan.switches},
        evolved_seconds=config.train_seconds,
        synthetic=subject.synthetic or any(corpus.synthetic for corpus in corpora.values()),
        caveat=subject.caveat,
    )


def _rearings(languages: Mapping[str, Language], plan: Plan, seed: int) -> dict[str, list[Spectra]]:
    """For each rearing and each life, the recordings that it hears."""
    orders = {name: in_each_order(each.heard.spectra, plan.lives, seed) for name, each in languages.items()}
    whole = plan.ages[-1]
    rearings: dict[str, list[Spectra]] = {name: list(each) for name, each in orders.items()}
    for switch in plan.switches:
        lives = zip(orders[switch.first], orders[switch.second], strict=True)
        rearings[str(switch)] = [_lasting(a, switch.age) + _lasting(b, whole - switch.age) for a, b in lives]
    return rearings


def _lasting(spectra: Spectra, seconds: float) -> list[np.ndarray]:
    """Recordings in turn, and round again, until the one that is cut short by the time."""
    heard: list[np.ndarray] = []
    left = round(seconds * RATE / HOP)
    while left > 0:
        spectrum = spectra[len(heard) % len(spectra)]
        heard.append(spectrum if len(spectrum) <= left else spectrum[:left])
        left -= len(spectrum)
    return heard


def _snapshots(learner: GenomeLearner, rearings: Mapping[str, list[Spectra]], plan: Plan) -> list[Any]:
    """The lives at birth, and then at each later age of each rearing.

    A snapshot is the same life, ended at that age. So all are one batch, and none is disturbed by a pause.
    """
    conditions = list(product(rearings.values(), plan.ages[1:]))
    return learner.learn_each([(conditions[0][0], 0.0), *conditions])


def _places(rearings: int, ages: int) -> np.ndarray:
    """`(rearings, ages)`: each one's place among the snapshots. All rearings share their births."""
    return np.pad(1 + np.arange(rearings * (ages - 1)).reshape(rearings, -1), ((0, 0), (1, 0)))


def _codes(
    learner: GenomeLearner, snapshots: Sequence[Any], spectra: Spectra, test: ContrastTest
) -> Iterator[np.ndarray]:
    """Each snapshot's `(lives, frames, outputs)`. As many respond together as memory allows."""
    size = len(snapshots[0]) * sum(map(len, test.at)) * learner.parent.outputs
    for some in np.array_split(np.arange(len(snapshots)), -(-len(snapshots) // max(MOST_NUMBERS // size, 1))):
        codes = learner.respond([life for n in some for life in snapshots[n]], spectra, test.at)
        yield from np.split(np.concatenate(codes, axis=1), len(some))


def _figures(errors: Resampled, native: Resampled, axes: Mapping[str, Sequence[Any]]) -> pd.DataFrame:
    """A row for each cell of `errors`, whose dimensions are `axes`."""
    advantage = Spread.of_sum(errors - native)
    figures = Spread.of_sum(errors).columns("error")
    figures = {name: each.clip(0, 100) for name, each in figures.items()} | advantage.columns("advantage")
    table = pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)
    return table.assign(**{name: each.ravel() for name, each in figures.items()})


def _error_table(name: str, errors: Resampled, rearings: list[str], plan: Plan) -> pd.DataFrame:
    axes: dict[str, Sequence[Any]] = {"language": [name], "rearing": rearings, "age": plan.ages}
    return _figures(errors, errors[rearings.index(name)], axes)


def _contrast_table(
    name: str, language: Language, test: ContrastTest, errors: np.ndarray, rearings: list[str], plan: Plan
) -> pd.DataFrame:
    each, own = test.each_contrast(errors, plan.lives), rearings.index(name)
    axes: dict[str, Sequence[Any]] = {
        "language": [name],
        "contrast": [" ".join(pair) for pair in test.contrasts],
        "rearing": rearings,
        "age": plan.ages,
    }
    table, named = (
        _figures(each, each[:, [own]], axes),
        np.array([x in language.named for x in test.contrasts]),
    )
    above = Spread.of_sum(each - each[:, [own]]).p_above(0).ravel()
    compared = (table.age == plan.ages[-1]) & (table.rearing != name)
    counts, cells = [len(trials) for trials in test.contrasts.values()], len(rearings) * len(plan.ages)
    p_values = np.where(compared, 2 * np.minimum(above, 1 - above), np.nan)
    return table.assign(named=named.repeat(cells), trials=np.repeat(counts, cells), p=p_values)


def _corrected(contrasts: pd.DataFrame) -> pd.DataFrame:
    """Every comparison in every language is one family, and those that were named beforehand another."""
    return contrasts.assign(p_holm=contrasts.groupby("named").p.transform(holm))


def _interaction_table(pairs: Sequence[Pair], ages: Sequence[float]) -> pd.DataFrame:
    tables = [
        pd.DataFrame(
            {"language": x.language, "other": x.other, "age": ages} | x.interaction.columns("interaction")
        )
        for x in pairs
    ]
    return (
        pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["language", "other", "age"])
    )


def _language_table(
    languages: Mapping[str, Language], corpora: Mapping[str, Corpus], subject: Subject
) -> pd.DataFrame:
    rows = []
    for name, each in languages.items():
        test, heard = each.test, each.heard.recordings
        rows.append(
            {
                "language": name,
                "heard_seconds": sum(recording.seconds for recording in heard),
                "heard_speakers": len({recording.speaker for recording in heard}),
                "test_tokens": len(test.items.phones) if test else 0,
                "test_speakers": test.speakers if test else 0,
                "contrasts": len(test.contrasts) if test else 0,
                "trials": f"{test.kind} speakers" if test else "",
                "held_out": subject.held_out(corpora[name])[0] if test else "",
            }
        )
    return pd.DataFrame(rows)
