"""The public functions. The command line calls these and little else."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from innately.checkpoints.folder import RunFolder
from innately.launch import probe_command, rear_command
from innately.launch.configure import Source
from innately.launch.controls import SAVE_EVERY, Callback, Controls
from innately.launch.kinds import KINDS
from innately.launch.outputs import claim_for_report, home, load_result, write_report
from innately.launch.start import Folder, carry_on, start

if TYPE_CHECKING:
    from innately.evo.probes.rear_result import RearResult
    from innately.evo.result import EvolveResult
    from innately.rnn.chains.result import ChainsResult
    from innately.rnn.evolution.result import EvolveLearnerResult
    from innately.rnn.experiment.result import ExperimentResult
    from innately.rnn.result import RnnResult

    Result = RnnResult | ExperimentResult | ChainsResult | EvolveResult | EvolveLearnerResult


def train(
    config: Source = None,
    out: Folder | None = None,
    *,
    callback: Callback | None = None,
    progress: bool = True,
    save_every: float = SAVE_EVERY,
    time_limit: float | None = None,
    **keywords: Any,
) -> RnnResult:
    """Train a population of networks on sound patterns or words; with no arguments, Doucette's study.

    Args:
        config: An `RnnConfig`, a preset's name, a TOML file, or a dictionary of settings.
        out: The run folder. If it holds this run, the run carries on, or its result is read. Without
            one, nothing is written.
        callback: Called with each record, a dictionary, as it is completed: here, one for each network.
        progress: Whether to show progress on standard error.
        save_every: Seconds between checkpoints.
        time_limit: Seconds after which to save and raise `Stopped`.
        **keywords: Settings, such as `restarts=100`, and the objects that no file can hold: a
            `FeatureTable` as `features`, a `WordList` as `words` or `test`, a Flax `module`, an optax
            `optimiser`, and `weights`.

    Returns:
        The result. Its `runs` is a data frame with a row for each network.

    Raises:
        InputError: A setting or file cannot be used, or `out` holds something else.
        Stopped: The time limit passed, or Ctrl-C or SIGTERM came.
    """
    return start(KINDS["rnn"], config, out, keywords, Controls(callback, progress, save_every, time_limit))


def experiment(
    config: Source = None,
    out: Folder | None = None,
    *,
    callback: Callback | None = None,
    progress: bool = True,
    save_every: float = SAVE_EVERY,
    time_limit: float | None = None,
    **keywords: Any,
) -> ExperimentResult | ChainsResult:
    """Run an experiment as it is run on people: each subject meets a list of trials once.

    It takes what `train` takes. `config` may be an `ExperimentConfig`, and `callback` gets the scores of each
    test row. The objects among the keywords are a data frame as `trials`, a `FeatureTable` as `features`, and
    a Flax `module`.

    Returns:
        The result. Its `trials` is a data frame of the test rows, with each one's score and response.
        With `generations`, each subject begins a chain of learners, and the result is a `ChainsResult`.
    """
    controls = Controls(callback, progress, save_every, time_limit)
    return start(KINDS["experiment"], config, out, keywords, controls)


def evolve(
    config: Source = None,
    out: Folder | None = None,
    *,
    callback: Callback | None = None,
    progress: bool = True,
    save_every: float = SAVE_EVERY,
    time_limit: float | None = None,
    **keywords: Any,
) -> EvolveResult:
    """Evolve learning rules for speech; with no arguments, Nakisa and Plunkett's study on synthetic speech.

    It takes what `train` takes. `config` may be an `EvolveConfig`, and `callback` gets the metrics of each
    generation of each replicate. The objects among the keywords are a `Corpus` as `corpus`, a plasticity
    `rule`, a `fitness` function and `seeds`, genomes that seed the population.

    Returns:
        The result. Its `history` is a data frame with a row for each replicate and generation.
    """
    return start(KINDS["evolve"], config, out, keywords, Controls(callback, progress, save_every, time_limit))


def evolve_learner(
    config: Source = None,
    out: Folder | None = None,
    *,
    callback: Callback | None = None,
    progress: bool = True,
    save_every: float = SAVE_EVERY,
    time_limit: float | None = None,
    **keywords: Any,
) -> EvolveLearnerResult:
    """Evolve the weights and rates that a pattern learner is born with; by default, in the built-in world.

    It takes what `train` takes. `config` may be an `EvolveLearnerConfig`, and `callback` gets the metrics of
    each generation of each replicate. The one object among the keywords is a `FeatureTable` as `features`.

    Returns:
        The result, which `experiment` and `train` take as `evolved`.
    """
    controls = Controls(callback, progress, save_every, time_limit)
    return start(KINDS["evolve-learner"], config, out, keywords, controls)


def resume(
    folder: Folder,
    *,
    callback: Callback | None = None,
    progress: bool = True,
    save_every: float = SAVE_EVERY,
    time_limit: float | None = None,
    **keywords: Any,
) -> Result:
    """Carry on with the run in `folder`, under the settings in its `config.toml`.

    The keywords may give `generations`, a new total; the new path of a corpus or file that has moved; and
    again any Python object that the run was begun with.
    """
    return carry_on(folder, keywords, Controls(callback, progress, save_every, time_limit))


def load(folder: Folder) -> Result | RearResult:
    """The result of the run in `folder`. It needs no other file, computes nothing and writes nothing.

    An evolution of listeners that has not finished gives its result `so_far`: at the generation where it
    stopped, or else at the last one that it archived. A folder that `rear` wrote gives its `RearResult`.
    """
    place = RunFolder(folder)
    if (rearing := place.path / rear_command.SAVED).exists() and not place.manifest.exists():
        from innately.checkpoints.archive import read_result
        from innately.evo.probes.rear_result import RearResult

        return read_result(rearing, RearResult)
    return load_result(place)


def report(folder: Folder, out: Folder | None = None) -> Result:
    """Write the tables and report of a run again, and those of its probe, and return its result.

    They go into `out`, or else the run's folder. Until the run has finished, nothing in its folder is
    changed: they go beside it, under its name and `-so-far`.
    """
    run = RunFolder(folder)
    manifest, place, result = (
        run.read_manifest(),
        home(run) if out is None else RunFolder(out),
        load_result(run),
    )
    if place.path.resolve() == run.path.resolve() and manifest.finished:
        with run.locked():
            write_report(run, manifest, result, every_format=True)
            probe_command.redraw(run)
    else:
        claim_for_report(place)
        write_report(place, manifest, result, every_format=True)
    return result
