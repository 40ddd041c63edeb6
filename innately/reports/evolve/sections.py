"""The report of an evolution, and the summary that the command prints."""

import numpy as np
import pandas as pd

from innately.evo.frontend import ERASES
from innately.evo.result import MIDPOINTS, WHOLE, EvolveResult
from innately.evo.variation import Vary
from innately.reports.evolve import figures
from innately.reports.evolve.finding import WHERE, dissent, finding
from innately.reports.evolve.genome import genome_parts
from innately.reports.evolve.synthetic import marked
from innately.reports.page import Plot, Section, Table

ABX = (
    "ABX error is how often a token of a phone lies nearer to a token of another phone than to one of its "
    "own. Lower is better, and chance is 50%."
)
MEASURES = (
    "Whole phones are compared across speakers, by angle and time warping, as the field does. Midpoints "
    "compare the one frame in the middle of each phone, by distance."
)
PROBE = "The command “innately probe” adds stronger yardsticks, intervals and the paper's five claims."
UNVARIED = (
    "These errors follow a life in the main corpus, with no noise and the standard ear. "
    "innately.varied_lives tests under the run's variation."
)
COLUMNS = {WHOLE: "whole phones (%)", MIDPOINTS: "midpoints (%)"}
MOST_FINALISTS = 10


def summary(result: EvolveResult) -> list[Section]:
    """Whether the network beats its input, the ABX errors, and the fitness that was reached."""
    parts = [finding(result), *_errors(result), _overview(result), *_cautions(result)]
    return marked([Section("Result so far" if result.so_far else "Result", parts)], result.synthetic)


def sections(result: EvolveResult) -> list[Section]:
    """The whole report."""
    found = _so_far(result) if result.so_far else _finished(result)
    return marked([*found, Section("The best genome", genome_parts(result.network))], result.synthetic)


def _finished(result: EvolveResult) -> list[Section]:
    method = " ".join([ABX, *[MEASURES] * (result.measure == WHOLE), PROBE])
    outcome = [finding(result), *figures.abx_plot(result), method, *_errors(result), *_cautions(result)]
    history = [
        *figures.validation_plot(result),
        figures.history_plot(result),
        *figures.diversity_plot(result),
    ]
    runs = [_runs_table(result)] if len(result.runs) > 1 else []
    return [
        Section("Result", outcome),
        Section("History", [_overview(result), *history]),
        Section("Finalists", [_choice(result), *figures.finalists_plot(result), _finalists(result), *runs]),
    ]


def _so_far(result: EvolveResult) -> list[Section]:
    plots = [*figures.validation_plot(result), figures.history_plot(result), *figures.diversity_plot(result)]
    method = [f"{ABX} The test speakers are not heard until the end."] * (result.validation is not None)
    parts: list[str | Plot] = [
        finding(result),
        plots[0],
        *method,
        _overview(result),
        *plots[1:],
        *_cautions(result),
    ]
    return [Section("Result so far", parts)]


def _cautions(result: EvolveResult) -> list[str]:
    config = result.config
    swept = any(name.startswith("vary.") for name in config.sweep)
    varied = config.vary != Vary() or swept or bool(result.also_heard)
    return [UNVARIED] * varied + [ERASES] * config.frontend.erases_steady_sounds


def _overview(result: EvolveResult) -> str:
    history, runs = figures.smoothed(result, "mean"), len(result.runs)
    first, last = history.median(axis=1).iloc[[0, -1]]
    who = "One population" if runs == 1 else f"Each of {runs:,} populations"
    typically = "" if runs == 1 else " in the median population"
    if not result.generation:
        return f"{who} of {result.config.population:,} genomes has been scored, and none has bred yet."
    return (
        f"{who} of {result.config.population:,} genomes evolved for {result.generation:,} "
        f"generation{'s' * (result.generation > 1)}. "
        f"Mean fitness went from {first:.3g} to about {last:.3g}{typically}."
    )


def _errors(result: EvolveResult) -> list[str | Table]:
    if result.so_far or result.abx[result.measure].isna().all():
        return []
    errors = _shown(figures.named_codes(result))
    caption = f"ABX error for {result.held_out}. Lower is better, and chance is 50%."
    return [Table(errors, caption), *dissent(result), *_spread(result)]


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its errors last, rounded and named. A measure that was not taken is left out."""
    errors = table.filter(COLUMNS).dropna(axis=1, how="all").round(1).rename(columns=COLUMNS)
    return table.drop(columns=list(COLUMNS), errors="ignore").join(errors)


def _spread(result: EvolveResult) -> list[str | Table]:
    """How the replicates' best genomes differ, at each point of a sweep."""
    errors, swept, where = result.runs[result.measure], sorted(result.config.sweep), WHERE[result.measure]
    chosen = "The best genome was chosen by its fitness, and not by this error."
    if swept:
        statistics = {"median": "median", "lowest": "min", "highest": "max"}
        named = statistics if result.config.replicates > 1 else {"error": "median"}
        points = result.runs.groupby(swept)[result.measure].agg(**named).round(1).reset_index()
        source = ", ".join(f"{name} {result.runs[name][result.best_run]:g}" for name in swept)
        caption = f"ABX error {where} (%) of each evolution's best genome, at each point of the sweep."
        return [Table(points, caption), f"{chosen} It comes from {source}."]
    if len(errors) == 1:
        return []
    return [
        f"The {len(errors):,} replicates' best genomes range from {errors.min():.1f}% to "
        f"{errors.max():.1f}% {where}, with a median of {errors.median():.1f}%. {chosen}"
    ]


def _choice(result: EvolveResult) -> str:
    ranked, config = figures.ranked_finalists(result), result.network.config
    lives = config.final_trials * config.lives
    text = (
        f"Selection sees each genome in few lives. So the fittest lived {lives:,} more, on the same speech "
        "as each other, and the best was chosen by that rescored fitness."
    )
    kept = ranked.iloc[0]
    if len(ranked) == 1 or not np.isfinite(kept.standard_error):
        return text
    close = int((ranked.rescored.iloc[1:] >= kept.rescored - kept.standard_error).sum())
    return f"{text} Of the other {len(ranked) - 1:,}, {close or 'none'} came within one standard error of it."


def _runs_table(result: EvolveResult) -> Table:
    runs = _shown(result.runs.drop(columns="run")).rename(columns={"rescored": "rescored fitness"})
    return Table(runs, "The best genome of each evolution, and its ABX error.")


def _finalists(result: EvolveResult) -> Table:
    best = figures.ranked_finalists(result).head(MOST_FINALISTS)
    names = {"rescored": "rescored fitness", "standard_error": "standard error"}
    hidden = ["run", "rank", "fitness", *["replicate"] * (result.config.replicates == 1)]
    shown = best.drop(columns=hidden).rename(columns=names)
    shown.insert(0, "place", np.arange(len(best)) + 1)
    return Table(shown, f"The best {len(best)} finalists. All are in finalists.csv and genomes.json.")
