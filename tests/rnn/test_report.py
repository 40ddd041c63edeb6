"""The page and the terminal's summary, from results that are made up."""

import dataclasses
import itertools

import numpy as np
import pytest
from scipy import stats

from innately.datasets.phonology import WordList
from innately.reports.page import Plot, Table, plain_text, write_page
from innately.reports.rnn import sections as report
from innately.reports.rnn.cautions import cautions
from innately.rnn import summary
from innately.rnn.config import PAPER_PATTERNS, RnnConfig
from tests.rnn.made_up import TABLE, made_up, three_is_sooner, with_test_words


def shown_tables(sections):
    return [part.frame for section in sections for part in section.parts if isinstance(part, Table)]


def test_a_report_opens_with_what_was_found_and_its_figure():
    result = made_up(three_is_sooner)
    text, plot = report.sections(result)[0].parts
    assert text.startswith("Pattern 3 (C1.voi = C2.voi) was learned sooner than pattern 4")
    assert "30.5 epochs against 70.5, a large effect" in text and "3 of the 7 differences" in text
    assert plot.name == "epochs" and report.summary(result)[0].parts == [text]


def test_a_result_gives_its_figures_with_the_main_one_first():
    figures = made_up(three_is_sooner).figures()
    assert list(figures)[:2] == ["epochs", "survival"]
    assert list(figures["epochs"].axes[0].lines[0].get_ydata()) == [70.5, 70.5, 30.5, 70.5, 70.5, 70.5]


def test_the_opening_says_when_a_condition_reverses_a_finding_or_cells_never_learn():
    def times(cell):
        return np.arange(1, 41) + (10 if (cell["pattern"] == "a") == (cell["condition"] == "full") else 50)

    patterns = {"a": "+C1.voi", "b": "+C2.voi"}
    text = report.summary(made_up(times, patterns, condition=["full", "subset"]))[0].parts[0]
    assert "condition reverses 1 of the 1" in text
    sweep = made_up(lambda cell: np.arange(1, 21) + 30 * cell["hidden"], patterns, hidden=[1, 2, 4, 8])
    assert "in 4 of the 8 cells, none did" in report.summary(sweep)[0].parts[0]


def test_test_words_open_the_report_of_one_cell_and_the_lists_notes_are_shown():
    test = WordList.from_words(TABLE, ["ta", "tata", "at", "atat"], [1, 1, 0, 0])
    result = with_test_words(dataclasses.replace(test, notes=("2 words were skipped",)), [-1, -3, -2, -4])
    page = report.sections(result)
    assert "area under the curve was 0.75" in page[0].parts[0] and "bigram, has 1.00" in page[0].parts[0]
    assert {"test", "scores_1"} <= {part.name for s in page for part in s.parts if isinstance(part, Plot)}
    assert "2 words were skipped" in plain_text(page) and "2 words were skipped" in plain_text(
        report.summary(result)
    )


def test_words_that_map_to_outputs_get_no_ngram_baseline():
    result = with_test_words(
        WordList.from_words(TABLE, ["ta", "ti", "at", "it"], [1, 1, 0, 0]), [-1, -3, -2, -4]
    )
    test = dataclasses.replace(result.test, outputs=result.test.segments)
    mapped = dataclasses.replace(result, words=WordList.from_words(TABLE, ["ta"], outputs=["da"]), test=test)
    assert "bigram" in plain_text(report.sections(result)) and "bigram" not in plain_text(
        report.sections(mapped)
    )


def test_a_survey_is_ranked_with_each_label_once_and_its_legends_clear_of_the_data():
    places = ["C1.voi", "C1.cor", "V1.hi", "V1.back", "C2.voi", "V2.hi"]
    names = [f"{a} {sign} {b}" for a, b in itertools.combinations(places, 2) for sign in ("=", "!=")]
    result = made_up(
        lambda cell: np.arange(5) + 7 * names.index(cell["pattern"]) % 30 + 1, {n: n for n in names}
    )
    ranked = sorted(names, key=lambda name: 7 * names.index(name) % 30)
    page = report.sections(result)
    assert shown_tables(page)[1]["pattern"].tolist() == ranked
    assert shown_tables(report.summary(result))[1]["pattern"].tolist() == ranked[:10] + ranked[-10:]
    figures = {part.name: part.figure for s in page for part in s.parts if isinstance(part, Plot)}
    assert [label.get_text() for label in figures["epochs"].axes[0].get_yticklabels()] == ranked
    for drawing in (figures["kinds"], figures["survival"]):
        drawing.draw_without_rendering()
        assert not drawing.legends[0].get_window_extent().overlaps(drawing.axes[0].get_tightbbox())


def test_figures_show_each_measures_chance():
    result = made_up(three_is_sooner, {"half": "+C1.voi", "rare": "+C1.voi and +C2.voi"}, stop="fixed")
    parts = (part for section in report.sections(result) for part in section.parts)
    heights = {
        p.name: [list(line.get_ydata()) for line in p.figure.axes[0].lines]
        for p in parts
        if isinstance(p, Plot)
    }
    assert [0.5, 0.5] in heights["forced_choice"] and [0.5, 0.75] in heights["accuracy"]
    assert [0.5, 0.5] in heights["curves_accuracy"] and [0.75, 0.75] in heights["curves_accuracy"]


def test_the_papers_patterns_get_its_eleven_comparisons_however_they_are_typed():
    result = made_up(three_is_sooner, PAPER_PATTERNS | {"3": "agree(C.voi)"})
    rows = summary.tables(result)["comparisons"].query("measure == 'epochs' and method == 'welch'")
    assert " ".join(rows["first"] + rows["second"]) == "12 56 43 13 23 53 63 14 24 54 64"
    wanted = stats.ttest_ind(np.arange(51, 91), np.arange(11, 51), equal_var=False).pvalue
    assert rows[["difference", "p", "p_holm"]].iloc[2].tolist() == pytest.approx(
        [40, wanted, 11 * wanted], abs=0
    )
    for frame in shown_tables(report.summary(result)):
        if "paper expects" in frame:
            assert frame["finding"].tolist() == ["none shown"] * 2 + ["3 sooner"] * 5 + ["none shown"] * 4
    assert "paper expects" in plain_text(report.summary(result))


def test_six_other_patterns_get_every_pair_and_no_word_of_the_paper():
    result = made_up(three_is_sooner, PAPER_PATTERNS | {"3": "agree(V.back)"})
    assert len(summary.tables(result)["comparisons"].query("method == 'censored'")) == 15
    assert "paper expects" not in plain_text(report.summary(result))


def test_a_sweep_compares_neighbouring_levels_with_all_else_equal():
    extra = {"fan-in": 0, 0.5: 3, 1.0: 10}
    result = made_up(
        lambda cell: three_is_sooner(cell) - extra[cell["init_scale"]],
        {"1": "+C1.voi", "3": "+C2.voi"},
        init_scale=list(extra),
    )
    rows = summary.tables(result)["comparisons"].query("measure == 'epochs' and method == 'welch'")
    assert rows.query("factor == 'pattern'")["difference"].tolist() == [40, 40, 40]
    by_scale = rows.query("factor == 'init_scale' and pattern == '3'")
    assert by_scale[["first", "second", "difference"]].to_numpy().tolist() == [
        ["fan-in", "0.5", 3],
        ["0.5", "1.0", 7],
    ]
    overview = shown_tables(report.summary(result))[0]
    assert overview.to_numpy().tolist() == [
        ["fan-in", "70.5", "30.5"],
        ["0.5", "67.5", "27.5"],
        ["1", "60.5", "20.5"],
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "times", [[5], [500, 500], [5, 9, 500]], ids=["one restart", "none learn", "some learn"]
)
def test_a_page_is_written_from_any_outcome_with_names_as_text(tmp_path, times):
    result = made_up(lambda cell: times, {"<b>$x^$": "+C1.voi", "_y": "-C1.voi"}, hidden=[2, 4])
    write_page(tmp_path / "report.html", "A study", lambda: report.sections(result))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$x^$" in page and "<b>$" not in page
    assert "_y: -C1.voi" in (tmp_path / "figures/survival.svg").read_text(encoding="utf-8")


def test_the_terminal_names_no_winner_from_the_lucky_few():
    times = {"rare": [2, 3, 4, 5] + [500] * 36, "sure": np.arange(20, 60)}
    result = made_up(lambda cell: times[cell["pattern"]], {"rare": "+C1.voi", "sure": "+C2.voi"})
    text = plain_text(report.summary(result))
    assert "sure sooner" in text and "rare sooner" not in text


def test_a_study_that_only_tests_reports_no_epochs():
    result = made_up(lambda cell: [0, 0, 0])
    result = dataclasses.replace(result, cells=result.cells.assign(max_epochs=0))
    assert "epochs" not in summary.tables(result)
    assert report.summary(result)[0].parts[0].startswith("No network was trained")


def test_only_mirrored_patterns_are_said_to_be_level_by_design():
    mirrored = made_up(three_is_sooner, {"harmony": "agree(V.back)", "disharmony": "alternate(V.back)"})
    assert "harmony and disharmony differ only" in plain_text(report.summary(mirrored))
    longer = dataclasses.replace(mirrored, config=mirrored.config.model_copy(update={"template": "VCVV"}))
    assert cautions(longer) == cautions(made_up(three_is_sooner)) == []


def test_words_that_no_learner_can_tell_apart_are_named():
    result = made_up(three_is_sooner, {"voiced": "+C1.voi"})
    blind = dataclasses.replace(result, config=result.config.model_copy(update={"inputs": ("cor", "hi")}))
    assert "'d i d i' is IN and 't i d i' is OUT" in cautions(blind)[0]
    words = WordList.from_words(TABLE, ["ta", "da", "tata", "ta"], [1, 1, 0, 0])
    listed = dataclasses.replace(made_up(three_is_sooner, {"words": ""}), config=RnnConfig(), words=words)
    assert "'ta' is IN and 'ta' is OUT" in cautions(listed)[0]


def test_test_words_that_were_trained_on_are_counted():
    test = WordList.from_words(TABLE, ["tata", "tatata", "ta"])
    assert "1 of the 3 test words" in cautions(dataclasses.replace(made_up(three_is_sooner), test=test))[0]
