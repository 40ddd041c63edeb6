"""The report of a study of pattern learning, and its summary for the terminal."""

from collections.abc import Iterator

from innately.reports.page import Plot, Section, Table
from innately.reports.rnn import names, plots, survey
from innately.reports.rnn import tables as printed
from innately.reports.rnn.cautions import cautions
from innately.reports.rnn.design import design, file_notes
from innately.reports.rnn.headline import headline, lead_measure
from innately.rnn.baselines import GUESS
from innately.rnn.comparisons import many_failed
from innately.rnn.outcomes import Outcomes, Result
from innately.rnn.summary import Tables, tabulate

Part = str | Table | Plot

_METHODS = {
    "welch": "Welch's t-test. The difference is the first mean less the second, and Cohen's d is that "
    "difference in standard deviations.",
    "censored": "Gehan's test, which keeps the networks that did not learn and ranks them last. The "
    "difference is between restricted means. P(first sooner) is 0.5 if neither is learned sooner.",
}
_TESTS = {"welch": "Welch's t-tests", "censored": "Gehan's tests, which count those that did not learn"}
_MOST_COMPARISONS, _MOST_IN_TERMINAL, _ENDS = 70, 15, 10


def sections(result: Result) -> list[Section]:
    """The whole report."""
    outcomes = Outcomes(result)
    tables = tabulate(outcomes)
    figures = {name: list(plots.measure_plots(outcomes, tables, name)) for name in outcomes.informative}
    figures["epochs"] = plots.epoch_plots(outcomes, tables["epochs"]) if outcomes.timed else []
    figures["test"] = list(plots.word_plots(outcomes, tables))
    opening: list[Part] = [headline(outcomes, tables)]
    by_kind: list[Part] = []
    for measure in tables["kinds"]["measure"].unique() if "kinds" in tables else ():
        by_kind += [
            survey.kinds_plot(outcomes, tables, measure),
            survey.kinds_table(outcomes, tables, measure),
        ]
    if by_kind:
        opening.append(by_kind.pop(0))
    elif lead := lead_measure(outcomes, tables):
        opening.append(figures[lead].pop(0))
    found = [
        Section("What was found", opening),
        Section("Cautions", cautions(result)),
        Section("Kinds of pattern", by_kind),
        Section("Time to learn", figures["epochs"]),
        *_epochs(outcomes, tables, whole=True),
        Section("Test words", [*_test_words(outcomes, tables), *figures["test"], *_scores(outcomes)]),
        *(_measure(outcomes, tables, name, figures[name], whole=True) for name in outcomes.informative),
        Section("Learning curves", list(plots.learning_curves(outcomes))),
        Section("The study", [*design(outcomes), *file_notes(outcomes)]),
    ]
    return [section for section in found if section.parts]


def summary(result: Result) -> list[Section]:
    """What was found and the main tables, for the terminal."""
    outcomes = Outcomes(result)
    tables = tabulate(outcomes)
    lead = lead_measure(outcomes, tables)
    by_kind = tables["kinds"]["measure"][:1] if "kinds" in tables else ()
    measures = [name for name in outcomes.informative if name == lead or not _crowds(outcomes, tables, name)]
    found = [
        Section("What was found", [headline(outcomes, tables)]),
        Section("Kinds of pattern", [survey.kinds_table(outcomes, tables, name) for name in by_kind]),
        *_epochs(outcomes, tables, whole=False),
        Section("Test words", list(_test_words(outcomes, tables)) or list(_scores(outcomes))),
        *(_measure(outcomes, tables, name, [], whole=False) for name in measures),
        Section("How the files were read", file_notes(outcomes)),
        Section("Cautions", cautions(result)),
    ]
    return [section for section in found if section.parts]


def _crowds(outcomes: Outcomes, tables: Tables, measure: str) -> bool:
    """Whether a measure's table would bury the terminal's main one, or repeat that of the test words."""
    if measure in ("forced_choice_test", "correlation") and "test" in tables:
        return True
    return names.is_survey(outcomes) or (outcomes.timed and plots.is_sweep(outcomes))


def _ranked(table: Table, outcomes: Outcomes, whole: bool) -> Table:
    """For the terminal, the two ends of a survey's ranking."""
    if whole or not names.is_survey(outcomes) or len(table.frame) <= 2 * _ENDS:
        return table
    ends = table.frame.drop(table.frame.index[_ENDS:-_ENDS])
    return Table(ends, f"{table.caption} These are the first and last {_ENDS} of {len(table.frame):,} rows.")


def _epochs(outcomes: Outcomes, tables: Tables, whole: bool) -> Iterator[Section]:
    for condition, rows in tables["epochs"].groupby("condition", sort=False) if outcomes.timed else ():
        lost, total = rows["not_learned"].sum(), rows["runs"].sum()
        caption = f"Epochs to learn. {lost:,} of {total:,} networks did not learn."
        if whole:
            caption += (
                " They are left out of the mean, as in the paper. The median keeps them as censored, and the "
                "restricted mean counts each as the most epochs allowed."
            )
        parts: list[Part] = [_ranked(Table(printed.epochs_table(outcomes, rows), caption), outcomes, whole)]
        if plots.is_sweep(outcomes):
            caption = "Mean epochs of the networks that learned, and in brackets how many did not"
            overview = Table(
                printed.sweep_table(outcomes, rows), f"{caption}, of {outcomes.config.restarts:,}."
            )
            parts = [overview, *parts] if whole else [overview]
        censored = any(many_failed(cell) for cell in outcomes.cells if cell.levels["condition"] == condition)
        method = "censored" if censored else "welch"
        parts += _comparisons(outcomes, tables, "epochs", method, [str(condition)], whole)
        yield Section(f"Epochs in the {condition} condition", parts)


def _measure(outcomes: Outcomes, tables: Tables, measure: str, figures: list[Plot], whole: bool) -> Section:
    conditions, rows = outcomes.informative[measure], printed.measure_rows(outcomes, tables, measure)
    table = Table(printed.measure_table(outcomes, rows), names.meaning(outcomes, measure))
    parts: list[Part] = [*figures, _ranked(table, outcomes, whole)]
    ngrams = printed.baseline_rows(outcomes, tables, measure)
    if whole and len(ngrams := ngrams[ngrams["model"] != GUESS]):
        caption = "The same for n-gram models, which count runs of segments in the IN words of training."
        caption = "The same for a learner that changes no word." if outcomes.materials.maps else caption
        parts.append(Table(printed.baseline_table(outcomes, ngrams), caption))
    if outcomes.has_one_chance_level(measure) and (whole or measure == lead_measure(outcomes, tables)):
        parts += _comparisons(outcomes, tables, measure, "welch", conditions, whole)
    everywhere = len(conditions) == outcomes.result.cells["condition"].nunique()
    title = names.measure_name(outcomes, measure) + (
        "" if everywhere else f", in the {conditions[0]} condition"
    )
    return Section(names.capital(title), parts)


def _comparisons(
    outcomes: Outcomes, tables: Tables, measure: str, method: str, conditions: list[str], whole: bool
) -> Iterator[Part]:
    """A table for each factor; the terminal gets only the first, and only if it is short."""
    if (rows := tables.get("comparisons")) is None:
        return
    rows = rows[
        (rows["measure"] == measure) & (rows["method"] == method) & rows["condition"].isin(conditions)
    ]
    paper = measure == "epochs" and conditions == ["full"] and outcomes.has_paper_patterns
    for factor, own in rows.groupby("factor", sort=False):
        if own["p"].isna().all():
            continue
        shown = own if len(own) <= _MOST_COMPARISONS else own.nsmallest(_MOST_COMPARISONS, "p")
        table = printed.comparison_table(outcomes, shown, paper=paper and factor == "pattern")
        if not whole:
            if len(own) <= _MOST_IN_TERMINAL:
                yield Table(table, f"{_TESTS[method]}, with p corrected for every test in the study.")
            return
        caption = (
            f"Comparisons by {names.factor_name(str(factor))}: {_METHODS[method]} A finding needs p below "
            "0.05, after Holm's correction for every test in the study."
        )
        if len(own) > _MOST_COMPARISONS:
            caption += f" These are the clearest of the {len(own):,} in comparisons.csv."
        yield Table(table, caption)


def _test_words(outcomes: Outcomes, tables: Tables) -> Iterator[Table]:
    if "test" in tables:
        caption = (
            f"The {tables['test']['words'].max():,} different test words, scored by their mean "
            "log-probability over the networks. The area under the curve is the chance that an IN word "
            "outscores an OUT word; chance is 0.5. The intervals treat the words as a random sample."
        )
        if not outcomes.materials.maps:
            caption += " The n-gram models count runs of segments in all the IN words of training."
        yield Table(printed.word_table(outcomes, tables["test"]), caption)
    if "groups" in tables:
        caption = "The mean log-probability of each group's words, with an interval over the words."
        yield Table(printed.group_table(outcomes, tables["groups"]), caption)


def _scores(outcomes: Outcomes) -> Iterator[Table]:
    result = outcomes.result
    if result.scores is not None:
        cell = result.scores.groupby(list(result.factors), sort=False, observed=True).ngroup()
        scores = result.scores.assign(cell=cell).sort_values(["cell", "score"], ascending=[True, False])
        unvaried = [name for name in result.factors if result.cells[name].nunique() == 1]
        yield Table(
            scores.drop(columns=["cell", *unvaried]).replace({"label": {True: "IN", False: "OUT"}}),
            "Each word's score, highest first, and its standard deviation over networks.",
        )
