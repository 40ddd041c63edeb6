"""The report of an evolution of learners, and its summary for the terminal."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from innately.reports.chains.headline import percent
from innately.reports.evolve_learner.figures import LABELS, curves_plot, families_plot, fit_plot, history_plot
from innately.reports.page import Plot, Section, Table
from innately.rnn.evolution.result import (
    BEFORE,
    CONTROLS,
    EVOLVED,
    NEW,
    NO_LEARNING,
    RANDOM,
    TEMPLATE,
    TOGETHER,
    EvolveLearnerResult,
)

Part = str | Table | Plot


def sections(result: EvolveLearnerResult) -> list[Section]:
    """The whole report."""
    first: list[Part] = [_headline(result)]
    families: list[Part] = []
    if result.curves is not None and result.languages is not None:
        curves, languages = _of_best(result, result.curves), _of_best(result, result.languages)
        first.append(curves_plot(result, curves, languages))
        families += [families_plot(result, curves)] * (curves["family"][curves["met"]].nunique() > 1)
    if result.fit is not None:
        first.append(fit_plot(_of_best(result, result.fit)))
    return [
        Section("What was found", first),
        Section("What was gained", [_gained(result), *families, *_replicates(result)]),
        Section("The evolution", [history_plot(result), *_method(result)]),
    ]


def summary(result: EvolveLearnerResult) -> list[Section]:
    """What was found and the main tables, for the terminal."""
    return [Section("What was found", [_headline(result), _gained(result), *_replicates(result)])]


def _of_best(result: EvolveLearnerResult, table: pd.DataFrame | None) -> pd.DataFrame:
    assert table is not None
    return table[table["replicate"] == result.best]


def _headline(result: EvolveLearnerResult) -> str:
    if result.fit is not None:
        fit = _of_best(result, result.fit)
        fit = fit[fit["left_out"] == TOGETHER].set_index("model")
        r, (low, high) = fit["r"], fit.loc[EVOLVED, ["r_low", "r_high"]]
        return (
            f"On experiments that were left out of its evolution in turn, the evolved learner fits people at "
            f"r = {r[EVOLVED]:.2f} (95% interval {low:.2f} to {high:.2f}). Before evolution that was "
            f"{r[BEFORE]:.2f}{', which is within that interval' * bool(low <= r[BEFORE] <= high)}. "
            f"Random search reaches {r[RANDOM]:.2f}, and the evolved learner with its learning off "
            f"{r[NO_LEARNING]:.2f}."
        )
    gains = _of_best(result, result.gains)
    new, unmet = gains.iloc[0], gains[~gains["met"]]
    sentences = [
        f"{_verdict(new)}: it finds new words {_beside(new, TEMPLATE)} a guess from their shape alone does.",
        f"It finds them {_beside(new, BEFORE)} it did before evolution, and {_beside(new, RANDOM)} the best "
        f"of {result.config.random_learners:,} random learners does.",
    ]
    if len(unmet):
        own = unmet.iloc[0]
        sentences.append(
            f"In the family “{own['family']}”, which evolution never met, it finds them "
            f"{_beside(own, TEMPLATE)} the guess does."
        )
    return " ".join(sentences)


def _verdict(gains: pd.Series) -> str:
    """Beating the controls is easy, since they do not even know the words' shape."""
    lead, behind = gains[f"over_{TEMPLATE}"], gains["ideal"] - gains[EVOLVED]
    if not gains[f"over_{TEMPLATE}_low"] > 0:
        return "In new languages, the evolved learner does not beat guessing"
    share = "all" if behind <= 0 else percent(lead / (lead + behind))
    return f"In new languages, the evolved learner gains {share} of what knowing the language is worth"


def _beside(gains: pd.Series, control: str) -> str:
    """A lead in nats as a ratio of probabilities."""
    lead, low, high = (gains[f"over_{control}{end}"] for end in ("", "_low", "_high"))
    if not (low > 0 or high < 0):
        return "not clearly more or less probable than"
    ratio = np.exp(np.clip(lead, -30, 30))
    return f"{ratio:,.0f} times as probable as" if ratio >= 10 else f"{ratio:.3g} times as probable as"


def _gained(result: EvolveLearnerResult) -> Table:
    whose = f" It is replicate {result.best}, the fittest." * (result.config.replicates > 1)
    if result.fit is not None:
        fit = _of_best(result, result.fit)
        frame = fit[["left_out", "cells", "model", "r", "r_low", "r_high", "ceiling"]].round(2)
        caption = (
            "The fit to people, with 95% intervals over cells, of learners that evolved without the "
            "experiment. For the first rows, each one's scores are scaled to the people that it did see."
        )
        return Table(frame.assign(model=frame["model"].map(LABELS)), caption + whose)
    gains = _of_best(result, result.gains)
    names = gains["family"] + np.where(gains["met"], "", " (never met)")
    caption = (
        "The mean log-probability of a test word, and the evolved learner's lead over each control, in nats, "
        "with 95% intervals over new languages. The ideal is told the language, and the template only "
        "the shape of its words."
    )
    return Table(_leads(gains, family=names), caption + whose)


def _leads(gains: pd.DataFrame, **first: object) -> pd.DataFrame:
    frame = pd.DataFrame({**first, **gains[["evolved", "ideal"]].round(2)})
    for control in CONTROLS:
        pairs = zip(gains[f"over_{control}"], gains[f"over_{control}_high"], strict=True)
        frame["over " + control.replace("_", " ")] = [
            f"{lead:+.2f} ± {high - lead:.2f}" for lead, high in pairs
        ]
    return frame


def _replicates(result: EvolveLearnerResult) -> Iterator[Part]:
    if result.config.replicates > 1 and result.gains is not None:
        own = result.gains[result.gains["family"] == NEW]
        yield Table(_leads(own, replicate=own["replicate"]), "Every replicate, in new languages.")
    if result.config.replicates > 1 and result.fit is not None:
        own = result.fit[result.fit["left_out"] == TOGETHER]
        frame = own.pivot_table("r", "replicate", "model", sort=False).rename(columns=LABELS)
        yield Table(frame.round(2).reset_index(), "Every replicate's r, on experiments left out in turn.")


def _method(result: EvolveLearnerResult) -> Iterator[Part]:
    config = result.config
    if config.people:
        yield (
            f"Fitness was the fit to the people of {config.people}, from {config.lives:,} subjects in each "
            "group, drawn afresh in each generation. The learner that --from gives evolved on all the "
            "experiments, so its own fit to them is no test."
        )
    else:
        yield (
            f"Each learner had {config.lives:,} lives, each in one language. It heard {config.exposure:,} "
            f"words, and then predicted and learned from {config.tests:,} more. No word came twice. "
            "Fitness was the mean log-probability of those last words. No human data was used."
        )
    yield (
        f"{config.search} scored {config.population * (config.generations + 1):,} learners in "
        f"{config.generations:,} generations. Random search scored {config.random_learners:,}, with weights "
        "and rates drawn at random; `random_learners` sets that."
    )
    rates = [(name, float(np.exp(np.log(own[result.best]).mean()))) for name, own in result.rates.items()]
    caption = f"The evolved rates, as geometric means. Each began at {config.learning_rate:g}."
    yield Table(pd.DataFrame(rates, columns=["weights", "rate"]), caption)
