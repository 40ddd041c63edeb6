"""`innately rear`, and the function behind it."""

from __future__ import annotations

import argparse
import logging
import math
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from innately.checkpoints.folder import RunFolder
from innately.errors import InputError, suggestion
from innately.launch.arguments import seconds
from innately.launch.probe_command import FEWEST_LIVES, is_genome_file, new_or_earlier
from innately.launch.progress import progress_bar

if TYPE_CHECKING:
    from innately.datasets.speech import Corpus
    from innately.evo.config import EvolveConfig
    from innately.evo.genome import Genome
    from innately.evo.network import Network
    from innately.evo.plasticity import Rule
    from innately.evo.probes.development import Plan
    from innately.evo.probes.rear_result import RearResult
    from innately.evo.result import EvolveResult
    from innately.launch.configure import Source
    from innately.launch.encode import Place

AGES = (3, 10, 30, 100, 300)
LIVES, MOST_LIVES = 16, 64
TRIALS, FEWEST_TRIALS, MOST_TRIALS = 128, 16, 4096
MOST_AGES, MOST_REARINGS, MOST_SECONDS = 20, 12, 2_000_000
TITLE, SAVED = "Does it attune to its language?", "rearing.zip"
logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, many = parser.add_argument, cast("Any", {"nargs": "+", "action": "extend"})
    add("subject", metavar="SUBJECT", help="a run of `innately evolve`, finished or not, or a genome's JSON")
    add("--on", **many, required=True, metavar="NAME=CORPUS", help="languages or sounds, labelled or not")
    add("--out", required=True, metavar="DIR", help="where to write the tables and the report")
    add(
        "--contrast", **many, default=[], metavar="A/B", help="phones to follow closely and draw, such as r/l"
    )
    ages = " ".join(map(str, AGES))
    add(
        "--ages", **many, type=_ages, metavar="SECONDS", help=f"when to test, besides birth (default: {ages})"
    )
    add(
        "--switch",
        nargs=3,
        action="append",
        default=[],
        metavar=("FROM", "TO", "AGE"),
        help="one more rearing, which changes its language at that age",
    )
    add("--lives", type=int, default=LIVES, metavar="N", help="lives in each rearing (%(default)s)")
    add("--trials", type=int, default=TRIALS, metavar="N", help="ABX trials for each contrast (%(default)s)")
    add("--config", metavar="CONFIG", help="for a genome: a run's config.toml, or a preset")
    add("--quiet", action="store_true", help="show no progress")


def run(arguments: argparse.Namespace) -> None:
    from innately.reports.page import plain_text, printable
    from innately.reports.probe.development import summary

    try:
        switches = [(first, second, seconds(age)) for first, second, age in arguments.switch]
    except argparse.ArgumentTypeError as error:
        raise InputError(f"--switch takes two languages and an age: {error}") from None
    found = rear(
        arguments.subject,
        _by_name(arguments.on),
        ages=[age for some in arguments.ages for age in some] if arguments.ages else AGES,
        contrasts=arguments.contrast,
        switches=switches,
        rule=arguments.functions.get("rule"),
        progress=not arguments.quiet,
        **{name: getattr(arguments, name) for name in ("lives", "trials", "config", "out")},
    )
    print(
        f"\n{plain_text(summary(found))}\n\nThe report is {printable(str(RunFolder(arguments.out).report))}"
    )


def rear(
    subject: Place | EvolveResult | Network | Genome,
    on: Mapping[str, Place | Corpus],
    *,
    ages: Sequence[float] = AGES,
    contrasts: str | Sequence[str] = (),
    switches: Sequence[tuple[str, str, float]] = (),
    lives: int = LIVES,
    trials: int = TRIALS,
    config: Source = None,
    rule: Rule | None = None,
    out: Place | None = None,
    progress: bool = True,
) -> RearResult:
    """Rear one genome on several languages or sounds, test it at several ages, and say whether it attunes.

    Args:
        subject: An evolution's folder or result; a network; or a genome, or its JSON file.
        on: Each language or sound by its name. Those with phone labels are tested too.
        ages: The seconds of sound after which to test. Birth is always one.
        contrasts: Pairs of phones to follow closely, such as "r/l", in IPA, ARPAbet or a corpus's labels.
        switches: More rearings, each `(first, second, age)`, which change their language at that age.
        lives: How many there are in each rearing.
        trials: ABX trials for each contrast at each age, which the lives share. There are at least four for
            each life, and 32 times as many for a contrast that you name.
        config: For a genome, the settings of its life, as `evolve` takes them.
        rule: The plasticity rule, if it is your own and the run was read from disk. Another is refused.
        out: Where to write the tables and `report.html`. Without it, nothing is written.
        progress: Whether to show progress on standard error.

    Raises:
        InputError: A corpus cannot be used, none has labels, or none has a contrast that you named.
    """
    if not (isinstance(on, Mapping) and on and all(isinstance(name, str) and name.strip() for name in on)):
        raise InputError('give the languages by name, as in on={"english": "speech/english"}')
    plan = _plan(list(on), ages, contrasts, switches, lives, trials)
    target = None if out is None else new_or_earlier(out, SAVED)

    from innately.evo.genome import Genome
    from innately.evo.network import Network
    from innately.evo.probes.development import rear_subject
    from innately.evo.probes.subject import Subject
    from innately.launch import probe_inputs as inputs

    if isinstance(subject, Genome) or is_genome_file(subject):
        genome, settings = inputs.genome_and_settings(cast("Place | Genome", subject), config)
        labelled = _labelled(on, settings, progress)
        reared = Subject.grown(genome, settings, next(iter(labelled.values())), rule)
    elif config is not None:
        raise InputError("a run or a network has its own settings, so only a genome takes a config")
    else:
        if isinstance(subject, Network):
            reared = Subject(subject.with_rule(rule))
        else:
            reared = Subject.evolved(inputs.evolution(subject, rule, None, False))
        labelled = _labelled(on, reared.network.config, progress)
    corpora = {
        name: labelled.get(name) or inputs.sounds_for(reared.network, on[name], progress) for name in on
    }
    with progress_bar("snapshots tested", 0, shown=progress) as update:
        found = rear_subject(reared, corpora, plan, update)
    if target:
        _write(target, found)
    return found


def _ages(text: str) -> list[float]:
    """One time, or several between commas. `1,5` and `1,000` could be either."""
    parts = text.strip("[], ").split(",")
    if len(parts) == 2 and text.replace(",", "").isdigit() and text[-1] != ",":
        raise argparse.ArgumentTypeError(f"{text} could be one age or two; use a point, or a space")
    return list(map(seconds, parts))


def _by_name(words: Sequence[str]) -> dict[str, str]:
    """A corpus that is given no name takes that of its folder."""
    corpora: dict[str, str] = {}
    for word in words:
        name, equals, path = word.partition("=")
        if not equals or Path(word).expanduser().exists():
            name, path = Path(word).absolute().name, word
        if not (name.strip() and path) or name in corpora:
            raise InputError(f"--on takes NAME=CORPUS, with a different name for each, and not {word!r}")
        corpora[name] = path
    return corpora


def _plan(
    names: list[str],
    ages: Sequence[float],
    contrasts: str | Sequence[str],
    switches: Sequence[tuple[str, str, float]],
    lives: int,
    trials: int,
) -> Plan:
    limits = {"lives": (lives, FEWEST_LIVES, MOST_LIVES), "trials": (trials, FEWEST_TRIALS, MOST_TRIALS)}
    for name, (value, least, most) in limits.items():
        if not (isinstance(value, int) and least <= value <= most):
            raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value}")
    if isinstance(ages, Real | str) or not all(isinstance(age, Real) and 0 <= age < math.inf for age in ages):
        raise InputError(f"ages must be a list of seconds from 0 upwards, not {ages!r:.100}")
    later = sorted({round(float(age), 2) for age in ages} - {0})
    if not 1 <= len(later) <= MOST_AGES:
        raise InputError(f"give from 1 to {MOST_AGES} ages after birth")
    for switch in switches:
        _check_switch(switch, names, later[-1])
    if (rearings := len(names) + len(switches)) > MOST_REARINGS:
        raise InputError(f"there are {rearings} rearings, and the limit is {MOST_REARINGS}")
    if rearings * len(later) * lives * later[-1] > MOST_SECONDS:
        raise InputError(
            f"rearings × ages × lives × the last age may be {MOST_SECONDS:,} s at most; give fewer or shorter"
        )
    from innately.evo.probes.development import Plan, Switch
    from innately.evo.probes.naming import typed_phones

    named = (contrasts,) if isinstance(contrasts, str) else tuple(contrasts)
    for contrast in named:
        typed_phones(contrast)
    changes = tuple(dict.fromkeys(Switch(first, second, float(age)) for first, second, age in switches))
    return Plan((0.0, *later), lives, max(trials, 4 * lives), named, changes)


def _check_switch(switch: Any, names: list[str], last: float) -> None:
    if not (isinstance(switch, tuple | list) and len(switch) == 3 and isinstance(switch[2], Real)):
        raise InputError(f"a switch is two languages and an age, and not {switch!r:.100}")
    for name in switch[:2]:
        if name not in names:
            raise InputError(f"there is no language {name!r} to switch{suggestion(str(name), names)}")
    if switch[0] == switch[1] or not 0 < float(switch[2]) < last:
        raise InputError(f"a switch needs two different languages, and an age between 0 and {last:g} s")


def _labelled(on: Mapping[str, Place | Corpus], config: EvolveConfig, shown: bool) -> dict[str, Corpus]:
    """Those that have phone labels."""
    from innately.datasets.speech import Corpus

    read = {name: x if isinstance(x, Corpus) else _read(x, config, shown) for name, x in on.items()}
    if labelled := {name: corpus for name, corpus in read.items() if corpus and corpus.phones}:
        return labelled
    raise InputError("none of these has phone labels, so there is nothing to test; add labelled speech")


def _read(place: Place, config: EvolveConfig, shown: bool) -> Corpus | None:
    """The run's settings for labels are meant for its own corpus alone."""
    from innately.datasets.speech import CorpusSettings, load_corpus
    from innately.datasets.speech.pairing import NoLabelsError

    path = Path(place).expanduser()
    is_own = config.corpus is not None and path.resolve() == Path(config.corpus).resolve()
    labels = config.labels if is_own else CorpusSettings(feature_rate=config.labels.feature_rate)
    with progress_bar("recordings read", 0, shown=shown) as update:
        try:
            corpus = load_corpus(path, labels, update, features=config.features if is_own else None)
        except NoLabelsError:
            return None
    if skipped := len(corpus.skipped):
        logger.warning(f"{skipped:,} files were skipped; `innately corpus info` on {path} says why.")
    return corpus


def _write(target: RunFolder, found: RearResult) -> None:
    from innately.checkpoints.archive import write_result
    from innately.reports.page import write_page
    from innately.reports.probe.development import sections
    from innately.reports.tables import write_tables

    with target.locked():
        write_result(target.path / SAVED, found)
        write_tables(target.path, found.tables())
        write_page(target.report, TITLE, lambda: sections(found), every_format=True)
