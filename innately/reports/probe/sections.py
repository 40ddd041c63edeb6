"""The report of a probe, and the summary that the command prints."""

import numpy as np
import pandas as pd

from innately.evo.probes.claims import MARGIN, NOISE_SHARE
from innately.evo.probes.result import (
    NETWORK,
    ProbeResult,
)
from innately.reports.evolve.genome import MOST_RULES, SYMBOLS, wiring_plot
from innately.reports.evolve.sections import ABX
from innately.reports.evolve.synthetic import marked
from innately.reports.page import Plot, Section, Table
from innately.reports.probe.figures import codes_plot, conditions_plot, continua_plot, costs_plot
from innately.reports.probe.findings import findings
from innately.reports.probe.network import confusion_plot, correlation_plot, example_plot, weights_plot

FOUND = "What was found"
INTERVALS = (
    "Each ± and each bar is a 95% interval, which allows for the choice of test speakers and, for a mean "
    "over lives, for the luck of birth weights and training speech."
)
EVIDENCE = (
    "The evidence for each verdict, with ABX errors at midpoints. A gain is the error without training "
    "minus that after it. A match is the mean correlation of two networks' paired units."
)
JUDGING = (
    "Each claim has tests and controls, whose criteria are fixed in the code. A criterion is met if the "
    "whole interval meets it, and missed if none of it does. A claim held if all were met, and failed if a "
    f"test was missed. A difference of less than {MARGIN:g} point of ABX error counts as none. "
    f"A network needs speech if every noise gives it less than {NOISE_SHARE:.0%} of what speech does. "
    "Claim 2 tests one language alone; `innately rear` tests each, and at each age."
)


def summary(found: ProbeResult) -> list[Section]:
    """What was found, the codes' scores, and the verdicts."""
    labels = {"abx_whole": "whole phones", "abx": "midpoints", "accuracy": "accuracy"}
    caption = (
        f"On {found.held_out}, in percent with 95% intervals: ABX error, which is 50 at chance, and a linear "
        "classifier's phone accuracy."
    )
    parts = [
        _opening(found),
        Section("How good is the code?", [Table(_scores(found, labels), caption), *found.notes[1:]]),
        Section("The paper's five claims", _verdicts(found)),
    ]
    return marked(parts, found.synthetic)


def sections(found: ProbeResult) -> list[Section]:
    """The whole report."""
    hearing = [example_plot(found), confusion_plot(found)]
    working: list[Table | Plot] = [wiring_plot(found.network), weights_plot(found), *_knockouts(found)]
    parts = [
        _opening(found),
        _codes(found),
        _claims(found),
        Section("What does it hear?", hearing),
        Section("How does it work?", working),
    ]
    return marked(parts, found.synthetic)


def with_interval(table: pd.DataFrame, name: str, decimals: int = 1) -> list[str]:
    """A column and its interval, as text."""
    reaches = table[f"{name}_high"] - table[name]
    texts = [
        "–" if np.isnan(value) else f"{value:z.{decimals}f} ± {reach:.{decimals}f}".removesuffix(" ± nan")
        for value, reach in zip(table[name], reaches, strict=True)
    ]
    return [text.replace("-", "−").replace(" ", "\N{NO-BREAK SPACE}") for text in texts]


def _opening(found: ProbeResult) -> Section:
    return Section(FOUND, [*filter(None, [found.caveat]), findings(found)])


def _scores(found: ProbeResult, labels: dict[str, str]) -> pd.DataFrame:
    return found.codes[["code"]].assign(
        **{
            label: with_interval(found.codes, n)
            for n, label in labels.items()
            if found.codes[n].notna().any()
        }
    )


def _codes(found: ProbeResult) -> Section:
    codes, lead = found.codes, "lead_whole" if found.has_whole_phones else "lead"
    labels = {
        "abx_whole": "whole phones",
        lead: "less the network's",
        "abx": "midpoints",
        "abx_within": "within speakers",
        "abx_across": "across speakers",
        "accuracy": "phone accuracy",
    }
    table = _scores(found, labels)
    table.loc[codes.code == NETWORK, table.columns == labels[lead]] = ""
    rows = (
        "The evolved network is the genome after one life: of a run, the one that it stored. With "
        "plasticity off it keeps that life's birth weights. The genome's rows are means of "
        f"{codes.lives.max()} fresh lives. Its own input is the signal after all fixed processing. A centred "
        "code has each recording's mean taken away."
    )
    caption = (
        f"Percent, on {found.held_out}. Whole phones are compared across speakers, by angle and time "
        "warping. The other ABX errors compare the frames at midpoints. Within speakers, a trial's three "
        "tokens share a speaker; across speakers, the one to be matched has another. Accuracy is that of a "
        "linear classifier fitted to the training speech."
    )
    parts: list[str | Table | Plot] = [
        f"{ABX} {INTERVALS}",
        codes_plot(found),
        rows,
        Table(table, caption),
    ]
    return Section("How good is the code?", [*parts, " ".join(found.notes)])


def _verdicts(found: ProbeResult) -> list[str]:
    return [f"{c.claim}. {c.text} {c.verdict.upper()}. {c.reason}" for c in found.claims.itertuples()]


def _claims(found: ProbeResult) -> Section:
    checks = found.checks.assign(value=with_interval(found.checks, "value", 2))
    checks = checks[["claim", "measure", "outcome", "value", "criterion", "role"]]
    boundaries = found.boundaries.assign(share=with_interval(found.boundaries, "share", 2))
    shares = boundaries.pivot(index="continuum", columns="code", values="share").reset_index()
    shares_caption = (
        "The share of all discrimination that lies in the two steps across each boundary: 0.2 if it is "
        "spread evenly, and 1 if there is none elsewhere. Claim 5 is judged on the mean of the consonant "
        "continua."
    )
    parts: list[str | Table | Plot] = [
        *_verdicts(found),
        JUDGING,
        Table(checks, EVIDENCE),
        conditions_plot(found),
        continua_plot(found),
        Table(shares[["continuum", *boundaries.code.unique()]], shares_caption),
    ]
    return Section("The paper's five claims", parts)


def _knockouts(found: ProbeResult) -> list[Table | Plot]:
    many = len(found.rules) > MOST_RULES
    shown = found.rules.nlargest(MOST_RULES, "cost") if many else found.rules
    has_equations = bool(shown.equation.any())
    rules = shown[["rule", *["equation"] * has_equations, "governs"]].assign(
        cost=with_interval(shown, "cost")
    )
    activity = found.units[["mean", "deviation"]].round(3).add_prefix("activity: ")
    units = found.units[["unit", "state"]].join(activity).assign(cost=with_interval(found.units, "cost"))
    states = (
        "The evolved network's units, at the test phones' midpoints. A dead unit does not vary, and a "
        "duplicate follows or mirrors an earlier one. The cost is the points of ABX error that removing the "
        "unit adds."
    )
    caption = (
        f"{SYMBOLS} " * (has_equations and found.network.config.model == "paper")
        + "The cost is the points of ABX error that switching a row's rules off adds."
        + f" These are the {MOST_RULES} dearest, and rules.csv has all {len(found.rules)}." * many
    )
    return [correlation_plot(found), Table(units, states), costs_plot(found), Table(rules, caption)]
