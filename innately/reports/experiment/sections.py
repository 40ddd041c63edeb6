"""The report of an experiment, and its summary for the terminal."""

import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd

from innately.datasets.phonology.sheets import title_key
from innately.reports.experiment.figures import Panels, fit_figure, means_figure
from innately.reports.experiment.headline import UNITS, headline, ranked, rounded, signed, sizes, verdicts
from innately.reports.page import Plot, Section, Table
from innately.reports.rnn.tables import intervals
from innately.rnn.experiment.analysis import PEOPLE
from innately.rnn.experiment.result import UNTRAINED, ExperimentResult

Part = str | Table | Plot
MOST_DRAWN, MOST_FITS = 6, 30
ANSWER_TITLES = "response", "answer", "said", "rating", "judgment", "judgement"
_VERDICTS = {1: "yes", -1: "reversed", 0: "no"}


def sections(result: ExperimentResult) -> list[Section]:
    """The whole report."""
    layout, means = Panels(result.cells), result.means()
    people = [PEOPLE] * bool((means["model"] == PEOPLE).any())
    caption = "Means, with 95% intervals over subjects."
    if people and result.table.choice.max() < 0:
        caption += " A predictor says yes to about half of a test's words, so compare gaps and not heights."
    if not layout.is_whole or len(result.names) > MOST_DRAWN:
        caption += " Only the first are drawn; means.csv has them all."
    drawn = Plot(means_figure(layout, means, [*people, *result.names[:MOST_DRAWN]]), caption, "means")
    likeness = list(_likeness(result, whole=True))
    found = [
        Section("What was found", [headline(result), *(likeness[:1] or [drawn])]),
        Section("Cautions", list(_cautions(result))),
        Section("Likeness, answer by answer", likeness[1:]),
        Section("Effects", [*[drawn] * bool(likeness), *_effects(result.effects)]),
        Section("The fit to people's means", list(_fit(result, whole=True))),
        Section("What counting achieves", list(_baselines(result, layout, means))),
        Section("Means", [_means(result, [*people, *result.names[:MOST_DRAWN], *result.baselines])]),
        Section("The experiment", list(_method(result))),
    ]
    return [section for section in found if section.parts]


def summary(result: ExperimentResult) -> list[Section]:
    """What was found and the main tables, for the terminal."""
    shown = [PEOPLE, *result.names[:MOST_DRAWN]]
    found = [
        Section("What was found", [headline(result)]),
        Section("Likeness, answer by answer", list(_likeness(result, whole=False))),
        Section("Means", [_means(result, shown)] * (result.people is None)),
        Section("Effects", list(_effects(result.effects[result.effects["model"].isin(shown)]))),
        Section("The fit to people's means", list(_fit(result, whole=False)) * (result.answers is None)),
        Section("Cautions", list(_cautions(result))),
    ]
    return [section for section in found if section.parts]


def _means(result: ExperimentResult, models: list[str]) -> Table:
    cells, means = result.cells, result.means()
    frame = cells.frame.assign(chance=means["chance"][: len(cells.frame)])
    for model in (*models, result.names[0] + UNTRAINED):
        if len(own := means[means["model"] == model]):
            own = cells.frame.merge(own, how="left", on=cells.by) if cells.by else own
            title = "untrained" if model.endswith(UNTRAINED) else model
            frame.insert(
                len(frame.columns), title, own["probability"].round(3).to_numpy(), allow_duplicates=True
            )
    return Table(frame[cells.shown], "Each cell's mean probability. means.csv adds scores and intervals.")


def _effects(effects: pd.DataFrame) -> Iterator[Part]:
    if not len(effects):
        return
    sized = zip(effects["tested"], *(sizes(effects, end) for end in ("", "_low", "_high")), strict=True)
    cells = [
        (
            f"{signed(size, tested)} {UNITS[tested].split()[-1]}" if np.isfinite(size) else "–",
            f"{signed(low, tested)} to {signed(high, tested)}" if low <= high else "–",
        )
        for tested, size, low, high in sized
    ]
    frame = pd.DataFrame(cells, effects.index, ["difference", "95% interval"])
    frame.insert(0, "effect", effects["effect"].mask(effects["effect"].duplicated(), ""))
    frame.insert(1, "model", effects["model"])
    frame.insert(2, "shown", verdicts(effects).map(_VERDICTS).fillna("–"))
    caption = (
        "Differences in percentage points of probability"
        + " or, between whole yes-or-no tests, in nats of score" * bool((effects["tested"] == "score").any())
        + ". An effect is shown if p is below 0.05 after Holm's correction."
        + " “Reversed” means as clear a difference the other way." * bool((verdicts(effects) < 0).any())
        + " With many subjects a tiny effect is shown too, so read its size. Intervals are over subjects: "
        "if all met the same words, an effect may hold for those words alone."
    )
    yield Table(frame, caption)


def _likeness(result: ExperimentResult, whole: bool) -> Iterator[Part]:
    if (rows := ranked(result, result.likeness)) is None:
        return
    first = rows.iloc[0]
    caption = (
        f"Pearson's r between {first['answers']:,} answers and each model's probabilities, after the same "
        "exposure as the participant's. The lead is the closest learner's r less the model's."
    )
    if np.isfinite(first["r_low"]):
        caption += (
            f" The 95% intervals allow for the sampling of {first['subjects']:,} participants and of "
            f"{first['words']:,} words, and those of a lead for picking the closest learner."
        )
    if whole:
        yield Plot(
            fit_figure(_first(result, rows), result.names, "r with participants' answers"),
            caption,
            "likeness",
        )
        yield (
            "Answers and probabilities are centred on each participant's own mean, so a readiness to say yes "
            "counts for nothing. Single answers are noisy, so even a perfect model has an r well below 1. "
            "A lead whose interval holds 0 is no evidence that two models are alike."
        )
        caption = "The figure's numbers. likeness.csv has every model."
    yield Table(_fit_table(rows), caption)


def _first(result: ExperimentResult, rows: pd.DataFrame) -> pd.DataFrame:
    """The closest learners, and the controls."""
    return rows.drop(rows.index[MOST_FITS : len(result.names)])


def _fit_table(rows: pd.DataFrame) -> pd.DataFrame:
    columns = {f"{name} [95%]": intervals(rows, name, 3) for name in ("r", "lead")}
    return pd.DataFrame({"model": rows["model"].to_numpy(), **columns})


def _fit(result: ExperimentResult, whole: bool) -> Iterator[Part]:
    if result.fit is None:
        return
    if (fit := ranked(result, result.fit)) is None or (
        result.answers is not None and fit["r_low"].isna().all()
    ):
        if result.answers is None:
            yield "There is no fit: it needs more cells, and means that differ. Set `by` to choose the cells."
        return
    what = "mean probabilities"
    if fit["measure"].iloc[0] == "score":
        what = "mean scores, with both centred within each group of subjects"
    caption = f"Pearson's r over {fit['cells'].iloc[0]} cells between people's means and each model's {what}."
    caption += " The lead is the closest learner's r less the model's."
    if np.isfinite(ceiling := fit["ceiling"].iloc[0]):
        caption += f" People's true means would reach {rounded(ceiling)}, the ceiling, given their noise."
    if whole:
        drawing = fit_figure(_first(result, fit), result.names, "r with people's means")
        about = "With 95% intervals over cells. Those of a lead allow for picking the closest learner."
        yield Plot(drawing, about, "fit")
    yield Table(_fit_table(fit), caption)
    if result.people is not None and result.people.notes:
        yield " ".join(result.people.notes)


def _baselines(result: ExperimentResult, layout: Panels, means: pd.DataFrame) -> Iterator[Part]:
    if result.baselines:
        forms = "words" if result.table.items.outputs is None else "outputs"
        caption = (
            f"N-gram models with Witten–Bell smoothing. Each counts the {forms} that one subject had heard, "
            "and answers by the same rule as the learners. They know no features."
        )
        yield Plot(means_figure(layout, means, list(result.baselines)), caption, "baselines")


def _cautions(result: ExperimentResult) -> Iterator[str]:
    failed = np.isnan(result.trained.score).mean(axis=(1, 2))
    for name, share in list(zip(np.array(result.names)[failed > 0], failed[failed > 0], strict=True))[
        :MOST_DRAWN
    ]:
        yield f"{name} diverged before {share:.1%} of its tests, which are left out. Lower `learning_rate`."
    if result.answers is None and result.people is None and result.config.design is None:
        for title in (title for title in result.lists if title_key(title) in ANSWER_TITLES):
            yield f"To compare the learners with “{title}”, add --set answers={shlex.quote(title)}."
    if result.likeness is not None and ranked(result, result.likeness) is None:
        yield "No learner can be set beside the answers, since either they or its responses never vary."
    if result.answers is not None and (blank := int(np.isnan(result.answers).sum())):
        yield f"{blank:,} of the {len(result.answers):,} test rows have no answer from the participant."
    if result.notes:
        yield f"Note: {'; '.join(result.notes)}."


def _method(result: ExperimentResult) -> Iterator[Part]:
    trials, config = result.table, result.config
    table, chosen = trials.items.table, trials.choice[trials.test] >= 0

    def each(rows: np.ndarray) -> str:
        counts = np.bincount(trials.subject, rows)
        return " to ".join(dict.fromkeys(f"{count:,.0f}" for count in (counts.min(), counts.max())))

    yield (
        f"Each of {len(trials.names):,} subjects met {each(~trials.test)} exposure rows and "
        f"{each(trials.test)} test rows, once and in order, and was run from {config.restarts:,} "
        f"set{'s' * (config.restarts > 1)} of initial weights. lists.csv has every row, and trials.csv "
        "has the responses."
    )
    yield (
        f"Words are made of {len(table.segments):,} segments, which learners see as these features: "
        f"{', '.join(config.inputs or table.features)}."
    )
    rules = [f"A score is a log-probability, and is divided by the temperature, {config.temperature:g}."]
    if chosen.any():
        rules.append("In a choice, each alternative is taken in proportion to the exponential of its score.")
    if not chosen.all():
        rules.append(
            "The probability of yes is the logistic function of a word's score less the subject's mean "
            "score in that test, so it only compares the words of one test. A classifier gives its own "
            "probability of IN."
        )
    yield " ".join(
        [*rules, "Scores are first scaled for length, so a learner that knows nothing is at chance."]
    )
    yield Table(result.learners, "The learners.")
