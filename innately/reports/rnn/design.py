"""What a study did: its words, patterns and settings."""

from collections.abc import Iterator

import pandas as pd

from innately.reports.page import Table
from innately.reports.rnn.names import expression, factor_name
from innately.rnn.kinds import pattern_kinds
from innately.rnn.outcomes import Outcomes

_CONDITIONS = {
    "full": "In the full condition, a network trains on words with their true labels.",
    "subset": "In the subset condition, a network trains on a random few of the IN words and on as many "
    "other words labelled OUT, whatever they are.",
}
MOST_VALUES = 12


def design(outcomes: Outcomes) -> Iterator[str | Table]:
    result, config, cells = outcomes.result, outcomes.config, outcomes.result.cells
    material = (
        f"{len(outcomes.materials.words):,} words of the shape {config.template}"
        if result.words is None
        else f"a list of {len(result.words):,} words"
    )
    ending = "Every network of a cell trains for the same number of epochs."
    if outcomes.timed:
        share = f"{100 * config.criterion:g}%"
        ending = f"A network has learned, and stops, once it gets {share} of its training words right."
    each = (
        f", {config.restarts:,} in each cell, or combination of the settings below" if len(cells) > 1 else ""
    )
    yield (
        f"The study has {len(result.runs):,} networks{each}. It uses {material}. "
        f"An epoch is one pass through a network's training words. {ending}"
    )
    if (config.rate_decay or 1) < 1:
        yield f"After each epoch, the learning rate is multiplied by {config.rate_decay:g}."
    if not outcomes.materials.positive_only:
        yield " ".join(_CONDITIONS[name] for name in cells["condition"].unique())
    names = [name for name in cells if name not in ("pattern", "expression") and cells[name].notna().any()]
    values = [_values(cells[name]) for name in names]
    yield Table(pd.DataFrame({"setting": map(factor_name, names), "values": values}), "The design.")
    features = result.features.select(features=config.inputs).features
    yield f"The learners see these features: {', '.join(features)}."
    if config.patterns:
        yield _patterns(outcomes)


def file_notes(outcomes: Outcomes) -> list[str]:
    """How the word lists were read, and what was left out of them."""
    lists = {"The word list": outcomes.result.words, "The test list": outcomes.result.test}
    return [
        f"{name}: {'; '.join(note.rstrip('.') for note in words.notes)}."
        for name, words in lists.items()
        if words is not None and words.notes
    ]


def _values(column: pd.Series) -> str:
    many = column.nunique() > MOST_VALUES and column.dtype.kind in "iuf"
    return f"from {column.min()} to {column.max()}" if many else ", ".join(map(str, column.unique()))


def _patterns(outcomes: Outcomes) -> Table:
    rows = pd.DataFrame(
        [
            (name, expression(outcomes, name), ins.sum(), (~ins).sum())
            for name, ins in outcomes.materials.labels.items()
        ],
        columns=["pattern", "a word is IN if", "IN words", "OUT words"],
    )
    if kinds := pattern_kinds(outcomes):
        rows.insert(1, "kind", [": ".join(kinds[name]) for name in rows["pattern"]])
        rows = rows.sort_values("kind", kind="stable")
    caption = "The patterns. C1 is a word's first consonant, V2 its second vowel, and so on."
    if rows["IN words"].nunique() > 1:
        caption += " They hold different numbers of words, which can itself make one easier."
    return Table(rows.loc[:, (rows != "").any()], caption)
