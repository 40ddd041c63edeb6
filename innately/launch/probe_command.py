"""`innately probe`, and the function behind it."""

from __future__ import annotations

import argparse
import itertools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from innately.checkpoints.folder import RunFolder
from innately.errors import InputError
from innately.launch.controls import SAVE_EVERY, Controls
from innately.launch.progress import progress_bar

if TYPE_CHECKING:
    from innately.datasets.speech import Corpus
    from innately.evo.genome import Genome
    from innately.evo.network import Network
    from innately.evo.plasticity import Rule
    from innately.evo.probes.result import ProbeResult
    from innately.evo.result import EvolveResult
    from innately.launch.configure import Source
    from innately.launch.encode import Place
    from innately.launch.probe_inputs import Exposure

LIVES, FEWEST_LIVES, MOST_LIVES = 32, 4, 256
TITLE, SAVED = "What did evolution find?", "probe.zip"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", help="a run of `innately evolve`, finished or not, or a genome's JSON"
    )
    parser.add_argument("--config", metavar="CONFIG", help="for a genome: a run's config.toml, or a preset")
    parser.add_argument(
        "--corpus", metavar="PATH", help="labelled speech to test on (default: the run's own)"
    )
    parser.add_argument(
        "--exposure",
        nargs="+",
        action="extend",
        default=[],
        metavar="PATH",
        help="other languages to train on, each a folder or a file of plain audio",
    )
    parser.add_argument(
        "--sounds", metavar="PATH", help="recordings that are not speech, as one more control"
    )
    parser.add_argument(
        "--random-search",
        action="store_true",
        help="also try as many random genomes as the run tried; this takes as long as the run did",
    )
    parser.add_argument(
        "--lives", type=int, default=LIVES, metavar="N", help=f"lives in each experiment (default: {LIVES})"
    )
    parser.add_argument(
        "--out",
        metavar="FOLDER",
        help="where to write (default: DIR/probe, or DIR-so-far/probe until the run ends)",
    )
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def run(arguments: argparse.Namespace) -> None:
    from innately.reports.page import plain_text, printable
    from innately.reports.probe.sections import summary

    names = "config", "corpus", "exposure", "sounds", "random_search", "lives"
    if is_genome_file(arguments.folder) and arguments.out is None:
        raise InputError("a genome has no folder for its report; add --out FOLDER")
    options = {name: getattr(arguments, name) for name in names} | arguments.functions
    if not arguments.random_search:
        options.pop("fitness", None)
    out = arguments.out or _usual_place(RunFolder(arguments.folder))  # once, since the run may end meanwhile
    found = probe(arguments.folder, out=out, progress=not arguments.quiet, **options)
    report = RunFolder(out).report
    print(f"\n{plain_text(summary(found))}\n\nThe report is {printable(str(report))}")


def probe(
    run: Place | EvolveResult | Network | Genome,
    *,
    config: Source = None,
    corpus: Place | Corpus | None = None,
    exposure: Exposure = (),
    sounds: Place | Corpus | None = None,
    random_search: bool = False,
    lives: int = LIVES,
    out: Place | None = None,
    rule: Rule | None = None,
    fitness: Any = None,
    progress: bool = True,
) -> ProbeResult:
    """Measure a network beside the yardsticks, take it apart, and test the paper's five claims.

    Args:
        run: An evolution's folder, finished or not, or its result; a network; or a genome, or its JSON file.
        config: For a genome, the settings of its life, as `evolve` takes them.
        corpus: Labelled speech, which is split into training and test speakers. By default the run's own.
        exposure: Other languages, as folders or files of plain audio, or as a dictionary of them by name.
        sounds: Recordings that are not speech, as one more control beside the built-in noises.
        random_search: Also score the best of as many random genomes as the evolution tried.
        lives: How many fresh lives each experiment averages. More give narrower intervals.
        out: Where to write the tables and `report.html`. By default `probe` in the run's folder, if any.
        rule: The plasticity rule, if it is your own and the run was read from disk. Another is refused.
        fitness: For the random search, the fitness function, likewise.
        progress: Whether to show progress on standard error.

    Raises:
        InputError: The run has no genome yet, or the speech cannot be used.
    """
    if not (isinstance(lives, int) and FEWEST_LIVES <= lives <= MOST_LIVES):
        raise InputError(f"lives must be a whole number from {FEWEST_LIVES} to {MOST_LIVES}, not {lives}")
    from innately.evo.genome import Genome
    from innately.evo.network import Network
    from innately.evo.probes.battery import STAGES, probe_subject
    from innately.evo.probes.subject import Subject
    from innately.launch import probe_inputs as inputs

    is_genome = isinstance(run, Genome) or is_genome_file(run)
    if config is not None and not is_genome:
        raise InputError("a run or a network has its own settings, so only a genome takes a config")
    if (is_genome or isinstance(run, Network)) and (random_search or fitness):
        raise InputError("a random search and its fitness need a run, whose budget the search can match")
    target = _target(out, RunFolder(run) if isinstance(run, str | os.PathLike) and not is_genome else None)
    named = inputs.by_name(exposure)
    if isinstance(run, Network):
        subject = Subject(run.with_rule(rule))
        speech = inputs.labelled_speech(run.config, corpus, False, progress)
    elif isinstance(run, Genome) or is_genome:
        genome, settings = inputs.genome_and_settings(cast("Place | Genome", run), config)
        speech = inputs.labelled_speech(settings, corpus, False, progress)
        subject = Subject.grown(genome, settings, speech, rule)
    else:
        result = inputs.evolution(run, rule, fitness, random_search)
        subject = Subject.evolved(result)
        speech = inputs.labelled_speech(result.config, corpus, result.synthetic, progress)
        if (changes := subject.changes(speech)) and corpus is None:
            raise InputError(
                f"the corpus has changed since the run ({changes}); to use it anyway, give --corpus"
            )
        if changes and random_search:
            raise InputError("a random search is comparable only on the corpus that the run evolved on")
        if (
            random_search
            and result.also_heard
            and not (result.config.vary.corpora or result.config.vary.noise)
        ):
            raise InputError(
                "a random search cannot read this run's further corpora, which were Python objects"
            )
    languages = {name: inputs.sounds_for(subject.network, each, progress) for name, each in named.items()}
    noise = None if sounds is None else inputs.sounds_for(subject.network, sounds, progress)
    rival = _random_search(result, speech, progress) if random_search else None
    with progress_bar("stages of the probe", STAGES, shown=progress) as update:
        done = itertools.count(1)
        found = probe_subject(subject, speech, languages, lives, noise, rival, lambda: update(next(done)))
    if target:
        _write(target, found)
    return found


def redraw(run: RunFolder) -> None:
    """Write the tables and report of a run's probe again, if it has been probed."""
    target = RunFolder(run.probe)
    if _saved(target).exists():
        from innately.checkpoints.archive import read_result
        from innately.evo.probes.format1 import upgraded
        from innately.evo.probes.result import ProbeResult

        try:
            found = read_result(_saved(target), ProbeResult)
        except InputError as error:
            raise InputError(f"{_saved(target)} is damaged; `innately probe` makes it again") from error
        with target.locked():
            _draw(target, upgraded(found), every_format=True)


def is_genome_file(run: object) -> bool:
    return isinstance(run, str | os.PathLike) and Path(run).expanduser().is_file()


def _target(out: Place | None, run: RunFolder | None) -> RunFolder | None:
    return run and RunFolder(_usual_place(run)) if out is None else new_or_earlier(out, SAVED)


def _usual_place(run: RunFolder) -> Path:
    from innately.launch.outputs import home  # it needs pydantic, which `--help` should not wait for

    return home(run).probe


def new_or_earlier(out: Place, saved: str) -> RunFolder:
    """A folder to write in. It must be empty, or hold the file `saved` from an earlier use of the command."""
    target = RunFolder(out)
    if not (target.path / saved).exists() and target.earlier_run():
        raise InputError(f"{target.path} holds a run; choose a new folder")
    return target


def _random_search(result: EvolveResult, corpus: Corpus, shown: bool) -> Network:
    from innately.evo.probes.search import random_search_settings
    from innately.launch.kinds import KINDS
    from innately.launch.run import run

    settings = random_search_settings(result.network.config, result.config.runs)
    objects = result.code() | {"corpus": corpus}
    return run(KINDS["evolve"], settings, objects, None, Controls(None, shown, SAVE_EVERY, None)).network


def _write(target: RunFolder, found: ProbeResult) -> None:
    from innately.checkpoints.archive import write_result

    with target.locked():
        write_result(_saved(target), found)
        _draw(target, found)


def _draw(target: RunFolder, found: ProbeResult, every_format: bool = False) -> None:
    from innately.reports.page import write_page
    from innately.reports.probe.sections import sections
    from innately.reports.tables import write_tables

    write_tables(target.path, found.tables())
    write_page(target.report, TITLE, lambda: sections(found), every_format=every_format)


def _saved(target: RunFolder) -> Path:
    return target.path / SAVED
