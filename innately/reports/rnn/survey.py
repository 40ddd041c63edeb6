"""What a survey of two-feature patterns found, by kind of pattern."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from innately.datasets.phonology.survey import (
    ACROSS,
    AGREE,
    BOTH,
    DIFFER,
    ONE_FEATURE,
    ONE_SEGMENT,
    TWO_FEATURES,
    beginnings,
)
from innately.reports.page import COLOURS, Plot, Table
from innately.reports.rnn import names
from innately.reports.rnn.layout import Layout, add_legend
from innately.reports.rnn.tables import fixed, intervals, led_by_factors, measure_rows
from innately.rnn.comparisons import LIKE_SHARES
from innately.rnn.kinds import pattern_kinds
from innately.rnn.outcomes import Outcomes
from innately.rnn.summary import Tables

_WHERE = {AGREE: "must agree", DIFFER: "must differ", BOTH: "must both hold"}
_NOUNS = {AGREE: "Agreement", DIFFER: "Disagreement", BOTH: "A conjunction"}
_SPANS = {
    ONE_SEGMENT: "within one segment",
    ONE_FEATURE: "on one feature of two segments",
    TWO_FEATURES: "on different features of two segments",
    ACROSS: "between a consonant and a vowel",
}
_PATTERN = {"markersize": 4, "markeredgewidth": 0, "linestyle": "none", "alpha": 0.8}
_KIND = {"color": "black", "marker": "D", "markersize": 4, "linestyle": "none"}


def kind_rows(tables: Tables, measure: str | None = None) -> pd.DataFrame:
    """The rows of one measure, by default the first."""
    rows = tables["kinds"]
    return rows[rows["measure"] == (measure or rows["measure"].iloc[0])]


def findings(outcomes: Outcomes, tables: Tables) -> Iterator[str]:
    """Two sentences, on the first combination of the other factors."""
    rows, others = kind_rows(tables), _other_factors(outcomes)
    rows = rows[(rows[others] == rows[others].iloc[0]).all(axis=1)]
    timed = (measure := rows["measure"].iloc[0]) == "epochs"
    totals = rows[["mean", "share_in"]].mul(rows["patterns"], axis=0).assign(patterns=rows["patterns"])
    totals = totals.groupby(rows["relation"], sort=False).sum()
    means = totals.div(totals["patterns"], axis=0)
    first, *rest = fixed(means["mean"], 1 if timed else 3)
    parts = [f"{first}{' epochs' * timed} where two values {_WHERE[means.index[0]]}"]
    parts += [f"{mean} where they {_WHERE[name]}" for mean, name in zip(rest, means.index[1:], strict=True)]
    given = ", ".join(names.level_name(name, rows[name].iloc[0]) for name in others)
    what = "learning takes" if timed else f"{names.measure_name(outcomes, measure)} is"
    unlike = " (though these differ in how many words are IN)" * bool(np.ptp(means["share_in"]) > LIKE_SHARES)
    yield (
        f"Over {len(pattern_kinds(outcomes)):,} two-feature patterns{f', given {given}' * bool(given)}, "
        f"{what} {names.joined(parts)}{unlike}."
    )
    if len(own := rows[rows["relation"] == means.index[0]]) > 1:
        cells = _patterns(outcomes, tables, measure)
        cells = cells[(cells[[*others, "relation"]] == own[[*others, "relation"]].iloc[0]).all(axis=1)]
        yield _by_position(own, cells, timed) or _by_span(own, timed)


def _patterns(outcomes: Outcomes, tables: Tables, measure: str) -> pd.DataFrame:
    """Each cell's `mean`, with its pattern's kind and the position at which it `begins`."""
    if measure == "epochs":
        cells = tables["epochs"].assign(mean=tables["epochs"]["restricted_mean"])
    else:
        cells = measure_rows(outcomes, tables, measure)
    texts, kinds = outcomes.config.patterns or {}, pattern_kinds(outcomes)
    starts = beginnings(texts.values(), outcomes.materials.words)
    start = {text: position for position, own in starts.items() for text in own}
    return cells.assign(
        relation=[kinds[name].relation for name in cells["pattern"]],
        span=[kinds[name].span for name in cells["pattern"]],
        begins=pd.Categorical([start[texts[name]] for name in cells["pattern"]], list(starts)),
    )


def _range(values: pd.Series, timed: bool) -> str:
    return " to ".join(dict.fromkeys(fixed([values.min(), values.max()], 1 if timed else 3)))


def _by_position(rows: pd.DataFrame, cells: pd.DataFrame, timed: bool) -> str:
    """Kinds differ in where their patterns begin, which can be all that sets them apart."""
    by_start, by_span = (cells.groupby(name, observed=True)["mean"] for name in ("begins", "span"))
    explained = by_start.transform("mean").var()
    if not (explained > by_span.transform("mean").var() and explained > cells["mean"].var() / 2):
        return ""
    means = by_start.mean().sort_values(ascending=timed)
    ends = means.iloc[[0, -1]]
    if not by_start.max()[means.idxmin()] < by_start.min()[means.idxmax()]:
        return ""
    best, worst = (
        f"{mean} at {name}" for name, mean in zip(ends.index, fixed(ends, 1 if timed else 3), strict=True)
    )
    return (
        f"{_NOUNS[rows['relation'].iloc[0]]} depends more on where in the word it begins (from {best} to "
        f"{worst}) than on its kind ({_range(rows['mean'], timed)})."
    )


def _by_span(rows: pd.DataFrame, timed: bool) -> str:
    noun, behind = _NOUNS[rows["relation"].iloc[0]], rows["behind_low"] > 0
    singles = f"single patterns run from {_range(pd.concat([rows['least'], rows['most']]), timed)}"
    if np.ptp(rows["share_in"]) > LIKE_SHARES:
        singles += ", and the kinds differ in how many words are IN"
    if not behind.any():
        return f"{noun} is not clearly easier in one place than in another; {singles}."
    where, rest = _SPANS[rows["span"].iloc[0]], [_SPANS[name] for name in rows["span"][behind]]
    elsewhere = "elsewhere" if behind[1:].all() and len(rest) > 1 else names.joined(rest, "or")
    return (
        f"{noun} is learned {'sooner' if timed else 'better'} {where} ({_range(rows['mean'][:1], timed)}) "
        f"than {elsewhere} ({_range(rows['mean'][behind], timed)}); {singles}."
    )


def kinds_plot(outcomes: Outcomes, tables: Tables, measure: str) -> Plot:
    """A row for each kind, in the same order in every panel, with a dot for each of its patterns."""
    rows, cells, timed = kind_rows(tables, measure), _patterns(outcomes, tables, measure), measure == "epochs"
    order = rows[["relation", "span"]].drop_duplicates()
    order = order.assign(place=np.arange(len(order)) + 1.1 * pd.factorize(order["relation"])[0])
    starts = {
        position: _PATTERN | {"color": COLOURS[number % len(COLOURS)], "marker": "os^v"[number % 4]}
        for number, position in enumerate(cells["begins"].cat.categories)
    }
    marks = pd.concat([rows.assign(begins=""), cells.astype({"begins": str})]).merge(
        order, on=["relation", "span"]
    )
    label = "epochs to learn" if timed else names.measure_name(outcomes, measure)
    layout = Layout(outcomes, None, None, _other_factors(outcomes))
    drawing, panels = layout.draw(marks, label, "", height=0.3 + 0.23 * (order["place"].max() + 2))
    for axes, own in panels:
        for position, style in starts.items():
            dots = own[own["begins"] == position]
            spread = np.random.default_rng(len(dots)).uniform(-0.3, 0.3, len(dots))
            axes.plot(dots["mean"], dots["place"] + spread, **style)
        means = own[own["begins"] == ""]
        axes.hlines(means["place"], means["low"], means["high"], "black", linewidth=1.2, zorder=3)
        axes.plot(means["mean"], means["place"], **_KIND)
        if not timed:
            axes.axvline(outcomes.result.chance.get(measure, np.nan), color="0.35", linestyle=":", lw=1.2)
        if "condition" not in layout.panels and axes is not panels[0][0]:
            axes.sharex(panels[0][0])
            axes.autoscale(axis="x")
        _name_kinds(axes, order)
    entries = [(f"begins at {position}", style) for position, style in starts.items()]
    add_legend(drawing, [*entries, ("the kind's mean", _KIND)])
    caption = "A dot for each pattern, and each kind's mean with a 95% interval over networks. "
    if timed:
        caption += "Fewer is sooner. A network that did not learn counts as the most epochs allowed."
    return Plot(
        drawing,
        caption + names.meaning(outcomes, measure) * (not timed),
        "kinds" if timed else f"kinds_{measure}",
    )


def _name_kinds(axes: Any, order: pd.DataFrame) -> None:
    axes.set_yticks(order["place"], order["span"])
    axes.set_ylim(order["place"].max() + 0.7, -1.5)
    axes.grid(axis="y", color="0.92")
    axes.set_axisbelow(True)
    heading = {"ha": "right", "va": "center", "weight": "bold", "transform": axes.get_yaxis_transform()}
    if axes.get_subplotspec().is_first_col():
        for relation, top in order.groupby("relation")["place"].min().items():
            axes.text(-0.02, top - 0.95, f"the values {relation}", **heading)


def kinds_table(outcomes: Outcomes, tables: Tables, measure: str) -> Table:
    rows, decimals = kind_rows(tables, measure), 1 if measure == "epochs" else 3
    ends = zip(fixed(rows["least"], decimals), fixed(rows["most"], decimals), strict=True)
    frame = led_by_factors(outcomes, rows, {
        "values": rows["relation"],
        "in": rows["span"],
        "patterns": rows["patterns"],
        "IN": [f"{share:.0%}" for share in rows["share_in"]],
        "mean [95%]": intervals(rows, "mean", decimals, prefix=""),
        "behind [95%]": intervals(rows, "behind", decimals),
        "range": [f"{least} to {most}" for least, most in ends],
    })  # fmt: skip
    name = "epochs to learn" if measure == "epochs" else names.measure_name(outcomes, measure)
    return Table(
        frame,
        f"{names.capital(name)}, best first. Each kind is set against the best whose values are tied "
        "alike, with an interval that allows for every such pair. The range is that of its patterns' means. "
        "Kinds also differ in where their patterns begin.",
    )


def _other_factors(outcomes: Outcomes) -> list[str]:
    cells = outcomes.result.cells
    return [name for name in outcomes.result.factors if name != "pattern" and cells[name].nunique() > 1]
