"""The report of chains, and its summary for the terminal."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from innately.reports.chains.figures import MOST_MODELS, MOST_ROWS, curves, has_bands, is_whole, survivors
from innately.reports.chains.headline import counted, half_lost, headline, label, percent
from innately.reports.page import Plot, Section, Table
from innately.rnn.chains.result import ChainsResult

Part = str | Table | Plot
MOST_DRAWN = 4
_CUT = " Only the first are drawn; survival.csv has them all."


def sections(result: ChainsResult) -> list[Section]:
    """The whole report."""
    found = [
        Section("What was found", [headline(result), *_survivors_plot(result)]),
        Section("Cautions", list(_cautions(result))),
        Section("Survival", [*_survival(result), *_survival_plot(result)]),
        Section("Where chains go", list(_convergence(result))),
        Section("The chains", list(_method(result))),
    ]
    return [section for section in found if section.parts]


def summary(result: ChainsResult) -> list[Section]:
    """What was found and the main table, for the terminal."""
    found = [
        Section("What was found", [headline(result)]),
        Section("Survival", list(_survival(result))),
        Section("Cautions", list(_cautions(result))),
    ]
    return [section for section in found if section.parts]


def _own(result: ChainsResult) -> pd.DataFrame:
    """The rows of patterns that chains began with."""
    rows = result.survival[result.survival["began"]]
    return rows.assign(label=[label(row, result) for row in rows[["start", "pattern"]].to_dict("records")])


def _survivors_plot(result: ChainsResult) -> Iterator[Part]:
    if len(rows := _own(result)):
        caption = (
            "How many of the chains that began with a pattern have it at the end, with 95% intervals. "
            f"A language has a pattern if {100 * result.config.criterion:g}% of its words fit."
        )
        if rows["present_shuffled"].notna().any():
            caption += " What outlives shuffling each position's segments needs no tie between positions."
        caption += _CUT * (len(result.names) > MOST_MODELS or rows["label"].nunique() > MOST_ROWS)
        yield Plot(survivors(rows[rows["generation"] == result.config.generations]), caption, "survivors")


def _survival_plot(result: ChainsResult) -> Iterator[Part]:
    if len(rows := _own(result)):
        caption = f"How many of the chains that began with a pattern still have it{_bands(rows, 'label')}."
        caption += " Lines that are equal hide each other."
        drawing = curves(rows, "present", "model", "label", "share of chains")
        yield Plot(drawing, caption + _CUT * (not is_whole(rows, "model", "label")), "survival")


def _bands(rows: pd.DataFrame, series: str) -> str:
    return (
        ", with 95% intervals over chains" if has_bands(rows, series) else "; survival.csv has the intervals"
    )


def _survival(result: ChainsResult) -> Iterator[Part]:
    table = []
    for (model, name), rows in _own(result).groupby(["model", "label"], sort=False):
        last, lost = rows.iloc[-1], half_lost(rows)
        low, high = last["present_low"], last["present_high"]
        table.append(
            {
                "model": model,
                "pattern": name,
                "survives": percent(last["present"]),
                "95% interval": f"{100 * low:.0f} to {high:.0%}" if low <= high else "–",
                "chance": percent(last["present_chance"]),
                "shuffled": percent(last["present_shuffled"]),
                "unbroken": percent(last["unbroken"]),
                "half lost": "–" if np.isnan(lost) else f"{lost:,.0f}",
                "first learner": percent(rows["share"].iloc[1]),
            }
        )
    if table:
        yield Table(
            pd.DataFrame(table),
            "The chains that have their first pattern at the end, and those that never lost it; the "
            "generation by which half had lost it; and the share of the first learner's words that fit it.",
        )


def _convergence(result: ChainsResult) -> Iterator[Part]:
    yield (
        "Each panel follows one pattern, with a line for each start. Where the lines meet, chains have "
        "forgotten how they began. If they meet away from chance, the learner favours or avoids that pattern."
    )
    for number, model in enumerate(result.names[:MOST_DRAWN], 1):
        rows = result.survival[result.survival["model"] == model]
        rows = rows.assign(pattern="pattern " + rows["pattern"], start="from " + rows["start"])
        caption = f"{model}: the mean share of words that fit{_bands(rows, 'start')}."
        caption += _CUT * (len(result.names) > MOST_DRAWN or not is_whole(rows, "pattern", "start"))
        yield Plot(curves(rows, "share", "pattern", "start", "share of words"), caption, f"shares-{number}")


def _cautions(result: ChainsResult) -> Iterator[str]:
    broken = np.isnan(result.different_words[..., -1])
    for number in np.flatnonzero(broken.any(axis=(1, 2)))[:MOST_DRAWN]:
        yield (
            f"{result.names[number]} diverged in {percent(broken[number].mean())} of its chains, "
            "which are left out from there on. Lower `learning_rate`."
        )
    if empty := (np.isnan(result.share).any(axis=-1) & np.isfinite(result.different_words)).mean():
        yield f"Languages with no word that an alternation changes ({percent(empty)}) do not count for it."
    if (fewest := np.bincount(result.start).min() * result.config.restarts) < 20:
        yield f"A start has only {counted(fewest, 'chain')}. Raise `restarts` for more."
    for note in result.notes:
        yield f"Note: {note}."


def _method(result: ChainsResult) -> Iterator[Part]:
    config, maps = result.config, result.table.items.outputs is not None
    sizes = " to ".join(dict.fromkeys(f"{size:,}" for size in (result.sizes.min(), result.sizes.max())))
    said = f"gives outputs for {sizes} words drawn afresh from" if maps else f"says {sizes} words of"
    yield (
        f"Each learner has {counted(len(result.start) * config.restarts, 'chain')}, from the lists "
        f"in lists.csv. Each generation is a new network. It hears the last one's words, repeated as the "
        f"first list's are, and then {said} the template {config.template}, at temperature "
        f"{config.temperature:g}. chains.csv has every generation, and languages.csv the last words."
    )
    yield (
        "Chance is a learner that knows nothing, and so takes each segment that it may say equally often. "
        + (
            "A word fits some rules if its output is what they give. Only words that they change count."
            if maps
            else "The shuffled control mixes each position's segments among the words. A pattern that "
            "outlives that is a matter of which segments each position has, and of no tie between positions."
        )
    )
    texts = [", ".join(own) or "no change" for own in (config.rules or {}).values()]
    texts = texts if maps else list((config.patterns or {}).values())
    yield Table(
        pd.DataFrame({"pattern": result.patterns, "is": texts, "chance": result.chance}), "The patterns."
    )
    yield Table(result.learners, "The learners.")
