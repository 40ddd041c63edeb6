"""The figures of a probe's measurements."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from innately.evo.probes.rearing import NOTHING, SPEECH
from innately.evo.probes.result import (
    GENOME,
    GENOME_OFF,
    NETWORK,
    NETWORK_OFF,
    OWN_INPUT,
    SPECTRUM,
    ProbeResult,
)
from innately.reports.page import COLOURS, Plot, figure

BLUE, ORANGE, GREEN, GREY = COLOURS[0], COLOURS[1], COLOURS[2], COLOURS[6]
CODE_COLOURS = {NETWORK: ORANGE, GENOME: ORANGE, NETWORK_OFF: BLUE, GENOME_OFF: BLUE, OWN_INPUT: GREEN}
MOST_COSTS = 24


def codes_plot(found: ProbeResult) -> Plot:
    titles = {
        "abx_whole": "ABX, whole phones",
        "abx": "ABX, midpoints",
        "accuracy": "phone accuracy",
    }
    codes = _within_percent(found.codes)
    titles = {name: title for name, title in titles.items() if codes[name].notna().any()}
    drawing, panels = figure(1, len(titles), size=(7.5, 1.2 + 0.24 * len(codes)), sharey=True)
    for axes, (name, title) in zip(panels, titles.items(), strict=True):
        _dots(axes, codes, name, codes.code, [CODE_COLOURS.get(code, GREY) for code in codes.code])
        axes.axvline(codes[name][codes.code == NETWORK].item(), color=ORANGE, lw=0.6, ls="--")
        axes.set(title=title, xlabel=f"%, {'higher' if name == 'accuracy' else 'lower'} is better")
    return Plot(drawing, f"Every code on {found.held_out}. The dashed line is the evolved network.", "codes")


def conditions_plot(found: ProbeResult) -> Plot:
    conditions, seconds = _within_percent(found.conditions), found.network.config.train_seconds
    own = ~conditions.foreign
    untrained, speech = (conditions[own & (conditions.sound == sound)] for sound in (NOTHING, SPEECH))
    durations = pd.concat([untrained, speech]).drop_duplicates("seconds")
    sounds = pd.concat([untrained, conditions[conditions.seconds == seconds]]).drop_duplicates(
        ["sound", "foreign"]
    )
    drawing, (left, right) = figure(1, 2, size=(9, 1.2 + 0.25 * max(len(sounds), 7)), sharex=True)
    _dots(left, durations, "abx", [f"{each:g} s" for each in durations.seconds], [ORANGE] * len(durations))
    colours = np.where(sounds.foreign, GREEN, np.where(sounds.sound == SPEECH, ORANGE, GREY))
    _dots(
        right,
        sounds,
        "abx",
        sounds.sound.where(sounds.foreign | (sounds.sound != NOTHING), "no training"),
        colours,
    )
    for axes, title in ((left, "How long it hears speech"), (right, f"What it hears for {seconds:g} s")):
        axes.axvline(speech.abx[speech.seconds == seconds].item(), color=ORANGE, lw=0.6, ls="--")
        axes.set(title=title, xlabel="ABX error at midpoints (%), lower is better")
    caption = (
        "The same newborn networks were reared in each way, and then all tested on the same clean speech. "
        "The dashed line is a usual life, and other languages are green. The bars include the variation "
        "between test speakers, which cancels in the paired differences of the table above."
    )
    return Plot(drawing, caption, "rearing")


def continua_plot(found: ProbeResult) -> Plot:
    continua = found.continua.groupby("continuum", sort=False)
    drawing, panels = figure(2, len(continua), size=(9.5, 4.6), sharex=True, sharey="row")
    for (top, bottom), (name, rows) in zip(panels.T, continua, strict=True):
        for code, steps in rows.groupby("code", sort=False):
            style = {
                "color": CODE_COLOURS.get(code, GREY),
                "ls": "--" if code == SPECTRUM else "-",
                "lw": 1.3,
            }
            top.plot(steps.step, steps.position, label=code, **style)
            bottom.plot(steps.step + 0.5, steps.distance, **style)
        top.set_title("/{}/ to /{}/".format(*name.split("-")))
        bottom.set(xlabel="step", xticks=[1, 6, 11])
    panels[0, 0].set_ylabel("identification:\nplace between the ends")
    panels[1, 0].set(ylabel="discrimination:\nshare of the distance", ylim=(0, None))
    drawing.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    caption = (
        "Synthesised syllables that change in equal steps, averaged over voices and lives. Above: where the "
        "response lies between the responses to the two ends. Below: how far it moves from one step to the "
        "next. Categorical perception would be a sudden rise in the upper row, with a peak under it in the "
        "lower row."
    )
    return Plot(drawing, caption, "continua")


def costs_plot(found: ProbeResult) -> Plot:
    rules = found.rules.assign(
        name=[f"rule {n}" if isinstance(n, int) else n for n in found.rules.rule.tolist()]
    )
    tables = {"Switching rules off": rules, "Removing a unit": found.units.assign(name=found.units.unit)}
    longest = max(len(table) for table in tables.values())
    drawing, panels = figure(1, 2, size=(8.5, 1.3 + 0.22 * min(longest, MOST_COSTS)))
    for axes, (title, table) in zip(panels, tables.items(), strict=True):
        worst = table.sort_values("cost", ascending=False).head(MOST_COSTS)
        _dots(axes, worst, "cost", worst.name, [BLUE] * len(worst))
        axes.axvline(0, color="grey", lw=0.8)
        axes.set(title=title, xlabel="points of ABX error added")
    caption = (
        "What each knock-out costs. A rule's coefficients are set to zero from birth, in fresh lives; under "
        "the paper's rule, its blocks then keep their birth weights. A unit is removed from the trained "
        "network. Left of zero, the code is better without it."
    )
    return Plot(
        drawing,
        caption + (f" The {MOST_COSTS} dearest are drawn." if longest > MOST_COSTS else ""),
        "knockouts",
    )


def _within_percent(table: pd.DataFrame) -> pd.DataFrame:
    """With few speakers, an interval can reach past what is possible."""
    return table.assign(**table.filter(regex="^(abx|accuracy)").clip(0, 100))


def _dots(axes: Any, table: pd.DataFrame, name: str, labels: Sequence[str], colours: Any) -> None:
    """A row for each value of a column, with its interval."""
    places = np.arange(len(table))
    if len(table):
        axes.hlines(places, table[f"{name}_low"], table[f"{name}_high"], colors=colours, lw=1.3)
        axes.scatter(table[name], places, c=colours, s=22, zorder=3)
    axes.set_yticks(places, list(labels))
    axes.set(ylim=(len(table) - 0.4, -0.6), axisbelow=True)
    axes.grid(axis="y", color="#ececec")
