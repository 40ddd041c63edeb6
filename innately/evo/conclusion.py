"""An evolution's result. At its end the best genome is chosen, and only then tested on held-out speech."""

from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from innately import draws
from innately.datasets.speech import Corpus
from innately.evo.abx.whole_phones import QUICK_TRIALS
from innately.evo.config import LONGEST_TEST_SECONDS, EvolveConfig
from innately.evo.examination import Examination
from innately.evo.founders import random_genomes
from innately.evo.frontend import Frontend
from innately.evo.genome import Genome, output_count, stack, take, unstack
from innately.evo.result import BEST, MIDPOINTS, OWN_INPUT, PLAIN, UNEVOLVED, WHOLE, EvolveResult
from innately.evo.watch import Leader, Watch
from innately.search.loop import flat

UNEVOLVED_GENOMES = 5
NETWORKS_PER_BATCH, NUMBERS_PER_BATCH = 64, 1 << 25
TRIALS_OF_ALL_RUNS, FEWEST_TRIALS = 1_000_000, 4000


class Finalists(NamedTuple):
    table: pd.DataFrame
    genomes: Genome
    """One for each row."""


def rescored(
    config: EvolveConfig, genes: Any, genomes: Genome, fitness: np.ndarray, score: Callable[..., np.ndarray]
) -> Finalists:
    """`(runs, finalists)` genomes, ranked by their fitness on fresh lives, which are the same for all."""
    runs, genomes, trials = np.indices(fitness.shape)[0].ravel(), flat(genomes), config.final_trials
    keys = np.stack([draws.seed_key(config.seed, f"final trial {trial}") for trial in range(trials)])
    who, trial = np.indices((len(runs), trials)).reshape(2, -1)
    by_finalist = pd.Series(score(runs[who], flat(genes), keys[trial], who), dtype=float).groupby(who)
    table = pd.DataFrame({"run": runs, "fitness": fitness.ravel()})
    table = table.assign(rescored=by_finalist.mean().fillna(-np.inf), standard_error=by_finalist.sem())
    table = table.sort_values(["run", "rescored"], ascending=[True, False], kind="stable")
    table.insert(1, "rank", table.groupby("run").cumcount() + 1)
    return Finalists(table.reset_index(drop=True), take(genomes, table.index.to_numpy()))


def conclude(
    watch: Watch, corpus: Corpus, test: Corpus, finalists: Finalists, records: np.ndarray
) -> EvolveResult:
    """The result of a finished evolution. Many runs share a fixed number of whole-phone trials."""
    config, winners = watch.upbringing.config, finalists.table[finalists.table["rank"] == 1]
    best, points = int(np.argmax(winners.rescored.to_numpy())), config.points()
    settings = [
        points[run // config.replicates] for run in [*range(config.runs), *[best] * UNEVOLVED_GENOMES]
    ]
    entrants = unstack(take(finalists.genomes, winners.index.to_numpy()))
    entrants += unstack(random_genomes(settings[best], UNEVOLVED_GENOMES))
    share = int(np.clip(TRIALS_OF_ALL_RUNS // config.runs, FEWEST_TRIALS, QUICK_TRIALS))
    trials = [share] * config.runs + [QUICK_TRIALS // UNEVOLVED_GENOMES] * UNEVOLVED_GENOMES
    trials[best] = QUICK_TRIALS
    exam, rows = Examination(test.sample(LONGEST_TEST_SECONDS, config.split_seed), watch.ear), []
    numbers = sum(map(len, exam.spectra)) * max(map(output_count, entrants))
    size = int(np.clip(NUMBERS_PER_BATCH // numbers, 1, NETWORKS_PER_BATCH))
    for start in range(0, len(entrants), size):
        born, grown = watch.upbringing.lives(entrants[start : start + size], settings[start : start + size])
        rows += [_errors(exam, code, n) for code, n in zip(exam.codes(grown), trials[start:], strict=False)]
        if start <= best < start + size:
            birth, network = born[best - start], grown[best - start]
    errors = pd.DataFrame(rows)
    codes = {BEST: rows[best], PLAIN: _errors(exam, [each.spectrum for each in exam.recordings])}
    if watch.upbringing.equations.spectrum or config.frontend != Frontend():
        codes[OWN_INPUT] = _errors(exam, exam.own_input())
    codes[UNEVOLVED] = errors[config.runs :].mean().to_dict()
    return EvolveResult(
        finalists=_labelled(config, finalists.table),
        finalist_genomes=finalists.genomes,
        runs=_labelled(config, winners[["run", "rescored"]].reset_index(drop=True).join(errors)),
        best_run=best,
        network=network,
        birth_weights=birth.weights,
        abx=pd.DataFrame([{"code": name} | row for name, row in codes.items()]),
        held_out=corpus.held_out,
        **_record(watch, corpus, records),
    )


def so_far(watch: Watch, corpus: Corpus, leader: Leader, records: np.ndarray) -> EvolveResult:
    """The result of an evolution up to a leader's generation. It hears no test speaker."""
    config, (birth, network) = watch.upbringing.config, watch.life(leader)
    unknown = {"rescored": np.nan, "standard_error": np.nan}
    finalists = pd.DataFrame([{"run": leader.run, "rank": 1, "fitness": leader.fitness} | unknown])
    runs = pd.DataFrame({"run": np.arange(config.runs), "rescored": np.nan, MIDPOINTS: np.nan, WHOLE: np.nan})
    errors = [leader.error.result(), watch.input_error] if leader.error else np.nan
    # A probe's random search tries as many genomes as the network's settings say that its evolution did.
    reached = network.config.model_copy(update={"generations": max(leader.generation, 1)})
    return EvolveResult(
        finalists=_labelled(config, finalists),
        finalist_genomes=stack([leader.genome]),
        runs=_labelled(config, runs),
        best_run=leader.run,
        network=replace(network, config=reached),
        birth_weights=birth.weights,
        abx=pd.DataFrame({"code": [BEST, OWN_INPUT], MIDPOINTS: np.nan, WHOLE: errors}),
        held_out="validation speakers",
        so_far=True,
        **_record(watch, corpus, records[records["generation"] <= leader.generation]),
    )


def _errors(exam: Examination, code: list[np.ndarray], trials: int = QUICK_TRIALS) -> dict[str, float]:
    return {MIDPOINTS: exam.at_midpoints(code), WHOLE: exam.on_whole_phones(code, trials)}


def _record(watch: Watch, corpus: Corpus, records: np.ndarray) -> dict[str, Any]:
    """The fields of a result that say how the evolution went."""
    config, table = watch.upbringing.config, pd.DataFrame(records)
    history = table.drop(columns="validation_error", errors="ignore")
    fields = {
        "config": config,
        "history": _labelled(config, history.sort_values(["run", "generation"], ignore_index=True)),
        "synthetic": corpus.synthetic,
        "corpus_fingerprint": corpus.fingerprint,
    }
    if watch.validation:
        scored = table[["run", "generation", "validation_error"]].dropna(ignore_index=True)
        fields["validation"] = _labelled(config, scored.assign(input_error=np.float32(watch.input_error)))
        fields["validation_speakers"] = watch.validation.speakers
    return fields


def _labelled(config: EvolveConfig, table: pd.DataFrame) -> pd.DataFrame:
    """The table with each run's swept settings and replicate in front, and its number at the end."""
    point, replicate = np.divmod(table.run.to_numpy(), config.replicates)
    swept = {
        name: np.array([attrgetter(name)(each) for each in config.points()])[point]
        for name in sorted(config.sweep)
    }
    rest = table.drop(columns=["run", "replicate"], errors="ignore")
    return pd.concat([pd.DataFrame(swept | {"replicate": replicate}), rest, table.run], axis=1)
