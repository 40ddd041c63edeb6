"""What a study found, in two or three sentences."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from innately.reports.rnn import survey
from innately.reports.rnn.names import (
    TEST_CHANCE,
    TEST_MEASURES,
    capital,
    expression,
    level_name,
    measure_name,
)
from innately.reports.rnn.tables import PAPER_EXPECTS, fixed, intervals, measure_rows
from innately.rnn.comparisons import many_failed, pairs, stop_alike
from innately.rnn.outcomes import CellOutcome, Outcomes
from innately.rnn.summary import Tables

Row = dict[Any, Any]
EFFECTS = ((0.8, "large"), (0.5, "medium"), (0, "small"))
"""Cohen's words for the sizes of his d."""


def lead_measure(outcomes: Outcomes, tables: Tables) -> str | None:
    """What the report opens with: `epochs`, a measure, or `test` for the table of test words.

    It is the first measure that gave a finding, taking epochs first and then the words least like those
    of training.
    """
    timed = ["epochs"] if outcomes.timed else []
    measures = [name for name in outcomes.informative if outcomes.has_one_chance_level(name)]
    if len(outcomes.cells) == 1:
        tested = ["test"] if "test" in tables and len(_scored(tables["test"])) else []
        return next(iter(tested + measures + timed), None)
    found = set(_findings(tables)["measure"])
    return min(timed + measures, key=lambda name: name not in found, default=None)


def headline(outcomes: Outcomes, tables: Tables) -> str:
    """The clearest difference between cells, and how the networks stand to chance and to the baselines."""
    lead, findings = lead_measure(outcomes, tables), _findings(tables)
    findings = findings[findings["measure"] == lead]
    clearest = min(findings.to_dict("records"), key=_precedence, default=None)
    condition = outcomes.cells[0].levels["condition"] if clearest is None else clearest["condition"]
    sentences = [] if outcomes.result.cells["max_epochs"].any() else ["No network was trained in this run."]
    if "kinds" in tables:
        sentences += survey.findings(outcomes, tables)
        if outcomes.timed:
            sentences.append(
                _learning(outcomes, tables["epochs"], outcomes.cells[0].levels["condition"], False)
            )
        return " ".join(sentences[:3])
    if clearest is None:
        sentences += _no_difference(outcomes, tables)
    else:
        others = f", the clearest of {len(findings):,} such findings" if len(findings) > 1 else ""
        sentences.append(f"{_difference(outcomes, clearest)}{others}.")
    if lead == "test":
        sentences += _test_words(tables["test"])
    elif lead in outcomes.informative:
        sentences.append(_standing(outcomes, measure_rows(outcomes, tables, lead), clearest is not None))
    if outcomes.timed and len(outcomes.cells) == 1 and lead == "epochs":
        sentences += _one_cell(outcomes, tables["epochs"])
    if outcomes.timed:
        sentences.append(
            _learning(outcomes, tables["epochs"], condition, lead == "epochs" and len(findings) > 0)
        )
        sentences += _against_the_paper(outcomes, tables)
        if clearest is not None and (reverse := _reversed(findings, condition)):
            sentences[-1] = f"{sentences[-1][:-1]}; {reverse}."
    return " ".join(sentences[:3]) or "No network could be measured."


def _findings(tables: Tables) -> pd.DataFrame:
    return tables.get("comparisons", pd.DataFrame(columns=["measure", "finding"])).dropna(subset="finding")


def _precedence(row: Row) -> tuple[bool, float]:
    return row["factor"] != "pattern", row["p"]


def _no_difference(outcomes: Outcomes, tables: Tables) -> Iterator[str]:
    tests = tables["comparisons"]["p_study"].count() if "comparisons" in tables else 0
    if tests:
        yield f"No comparison shows a difference beyond chance ({_counted(tests, 'test')})."
    elif any(map(outcomes.passes_by_guessing, outcomes.cells)):
        yield "Guessing can meet the criterion, so these epochs show nothing; see the cautions."
    elif not all(stop_alike(outcomes, *cells) for _, *cells in pairs(outcomes)):
        yield "The criterion asks more of some patterns, so none is compared; see the cautions."
    elif "comparisons" in tables:
        yield "No difference between cells could be tested."


def _difference(outcomes: Outcomes, row: Row) -> str:
    factor, measure = row["factor"], row["measure"]
    same = [name for name in outcomes.result.factors if name != factor]
    cells = {str(c.levels[factor]): c for c in outcomes.cells if all(c.levels[n] == row[n] for n in same)}
    winner, loser = cells[row["finding"]], cells[row["second" if row["finding"] == row["first"] else "first"]]
    better, worse = (_named(outcomes, factor, cell.levels[factor]) for cell in (winner, loser))
    if measure != "epochs":
        claim = f"{measure_name(outcomes, measure)} was higher for {better} than for {worse}"
    elif factor == "pattern":
        claim = f"{better} was learned sooner than {worse}"
    else:
        claim = f"networks learned sooner with {better} than with {worse}"
    about = _about(outcomes, winner.levels, [name for name in same if name != "condition"])
    where = f", given {about}" if about else ""
    if outcomes.result.cells["condition"].nunique() > 1:
        claim = f"in the {row['condition']} condition, {claim}"
    return f"{capital(claim)}{where}: {_size(row, winner, loser)}"


def _size(row: Row, *cells: CellOutcome) -> str:
    if row["method"] == "censored":
        return f"sooner in {max(row['effect'], 1 - row['effect']):.0%} of pairs of networks"
    if row["measure"] == "epochs":
        high, low = fixed([cell.runs["epochs"][cell.runs["learned"]].mean() for cell in cells], 1)
        high += " epochs"
    else:
        high, low = fixed([cell.runs[row["measure"]].mean() for cell in cells], 3)
    word = next(word for least, word in EFFECTS if abs(row["effect"]) >= least)
    return f"{high} against {low}, a {word} effect (Cohen's d = {abs(row['effect']):.2f})"


def _reversed(findings: pd.DataFrame, condition: str) -> str:
    """How many of one condition's findings another condition turns round."""
    same = list(findings.columns[: findings.columns.get_loc("measure")].drop("condition"))
    here = findings["condition"] == condition
    both = findings[here].merge(findings[~here], on=same)
    turned = both[both["finding_x"] != both["finding_y"]]
    if turned.empty:
        return ""
    other = turned["condition_y"].iloc[0]
    count = (turned["condition_y"] == other).sum()
    return f"the {other} condition reverses {count:,} of the {here.sum():,} found in the {condition} one"


def _one_cell(outcomes: Outcomes, epochs: pd.DataFrame) -> Iterator[str]:
    """The mean speaks only for a cell in which nearly all learned."""
    if not many_failed(cell := outcomes.cells[0]):
        what = (
            _named(outcomes, "pattern", cell.levels["pattern"])
            if outcomes.config.patterns
            else "the word list"
        )
        mean = intervals(epochs, "mean", 1, prefix="")[0]
        yield f"{capital(what)} took a mean of {mean} epochs, or passes through the words, to learn."


def _learning(outcomes: Outcomes, epochs: pd.DataFrame, condition: str, differ: bool) -> str:
    """Cells are named as the quickest and slowest only in a study whose cells are known to differ."""
    rows = epochs[epochs["condition"] == condition].sort_values("restricted_mean", kind="stable")
    total, learned = rows["runs"].sum(), (rows["runs"] - rows["not_learned"]).sum()
    where = f" in the {condition} condition" if len(rows) < len(epochs) else ""
    right = (
        "every word" if outcomes.config.criterion == 1 else f"{100 * outcomes.config.criterion:g}% of words"
    )
    text = f"Of {_counted(total, 'network')}{where}, {learned:,} met the criterion ({right} right)"
    if differ and len(rows) > 6:
        factors = [name for name in outcomes.result.factors if name != "condition"]
        first, last = (_about(outcomes, dict(rows.iloc[end]), factors) for end in (0, -1))
        if (hopeless := (rows["not_learned"] == rows["runs"]).sum()) > 1:
            return f"{text}: soonest with {first}; in {hopeless:,} of the {len(rows):,} cells, none did."
        return f"{text}: soonest with {first}; latest with {last}."
    runs = outcomes.result.runs
    median = runs["epochs"][runs["learned"] & (runs["condition"] == condition)].median()
    return f"{text}, half of them by epoch {np.ceil(median):.0f}." if learned else f"{text}."


def _standing(outcomes: Outcomes, rows: pd.DataFrame, differ: bool) -> str:
    best = rows.loc[rows["mean"].idxmax()]
    name, (low, high) = measure_name(outcomes, best["measure"]), fixed(rows["mean"].agg(["min", "max"]), 3)
    if len(rows) == 1:
        text = f"{capital(name)} was {intervals(rows, 'mean', 3, prefix='')[0]}"
    else:
        text = f"{'It' if differ else capital(name)} ran from {low} to {high} over the {len(rows):,} cells"
    if np.isfinite(best["chance"]):
        text += f", where chance is {best['chance']:.3g}"
    if np.isfinite(best["ngram"]):
        where = " in the highest cell" if len(rows) > 1 else ""
        text += f"; the best baseline{where}, the {best['model']}, has {fixed([best['ngram']], 3)[0]}"
    return f"{text}."


def _scored(rows: pd.DataFrame) -> list[str]:
    """The measures of the test words that the networks have, of which one correlation is enough."""
    return list(rows.query("model == 'networks' and measure != 'spearman'").dropna(subset="value")["measure"])


def _test_words(rows: pd.DataFrame) -> Iterator[str]:
    """A sentence on the labels, and one on the ratings."""
    for number, measure in enumerate(_scored(rows)):
        own = rows[rows["measure"] == measure]
        own = own.assign(text=intervals(own, "value", 2, prefix=""))
        networks, others, chance = own.iloc[0], own.iloc[1:].dropna(subset="value"), TEST_CHANCE[measure]
        verb, what = ("favour", "the IN words") if measure == "auc" else ("follow", "the ratings")
        if networks["high"] < chance:
            verb = "go against"
        elif not (networks["low"] > chance or networks["value"] == 1):
            verb = f"do not clearly {verb}"
        who = "They" if number else f"On {_counted(networks['words'], 'test word')}, the networks"
        name = TEST_MEASURES[measure].removesuffix(" with the ratings")
        text = f"{who} {verb} {what}: {'the ' * (measure == 'auc')}{name} was {networks['text']}"
        text += f", where chance is {chance:g}" * bool(chance)
        for best in others.nlargest(1, "value").itertuples():
            text += f"; the best baseline, {best.model!s}, has {best.text!s}"
        yield f"{text}."


def _against_the_paper(outcomes: Outcomes, tables: Tables) -> Iterator[str]:
    if not outcomes.has_paper_patterns or len(outcomes.result.factors) > 2:
        return
    rows = tables["comparisons"].query("measure == 'epochs' and condition == 'full'").dropna(subset="p_study")
    found = {(row["first"], row["second"]): row["finding"] for row in rows.to_dict("records")}
    claims = [found[pair] == won for pair, won in PAPER_EXPECTS.items() if won and pair in found]
    if claims:
        yield f"This run shows {sum(claims)} of the {len(claims)} differences that the paper reports."


def _named(outcomes: Outcomes, factor: str, level: object) -> str:
    text = expression(outcomes, str(level)) if factor == "pattern" else ""
    return level_name(factor, level) + (f" ({text})" if 0 < len(text) <= 40 else "")


def _about(outcomes: Outcomes, levels: dict[str, object], factors: list[str]) -> str:
    varied = [name for name in factors if outcomes.result.cells[name].nunique() > 1]
    return ", ".join(_named(outcomes, name, levels[name]) for name in varied)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
