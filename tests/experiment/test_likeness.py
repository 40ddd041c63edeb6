"""Which model is most like the participants, from answers whose source is known."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import innately
from innately.datasets.phonology.trials import trial_table
from innately.reports.experiment.headline import headline
from innately.rnn.experiment.analysis import Model, _lead
from innately.rnn.experiment.likeness import Clusters, likeness_table
from innately.rnn.experiment.result import Responses

TABLE = innately.read_features("doucette")
WORDS = ["".join(word) for word in itertools.product("tdkg", "iua", "tdkg", "iua")]


def crossed(subjects, words):
    rows = itertools.product(range(subjects), ["test"], WORDS[:words])
    return trial_table(pd.DataFrame(rows, columns=["subject", "phase", "word"]), TABLE)


def learner(name, values):
    return Model(name, "learner", values.ravel(), values.ravel())


def result_of(trials, answers, **learners):
    values = np.array([own.reshape(1, -1) for own in learners.values()])
    return innately.ExperimentResult(
        config=innately.ExperimentConfig(answers="said"),
        table=trials,
        learners=pd.DataFrame({"learner": list(learners)}),
        factors=("learner",),
        trained=Responses(values, values),
        untrained=Responses(values * 0, values * 0 + 0.5),
        baselines={},
        chance=np.full(answers.size, 0.5),
        answers=answers.ravel().astype(float),
    )


def test_r_is_that_of_answers_centred_within_each_participant():
    random = np.random.default_rng(0)
    own, said = random.random((2, 5, 8)) + random.normal(size=(2, 5, 1))
    said[0, 0] = own[0, 0] = np.nan
    centred = [(x - np.nanmean(x, axis=1, keepdims=True)).ravel()[1:] for x in (own, said)]
    row = likeness_table(crossed(5, 8), [learner("a", own)], said.ravel()).iloc[0]
    assert row["r"] == pytest.approx(stats.pearsonr(*centred).statistic)
    assert row[["subjects", "words", "answers"]].tolist() == [5, 8, 39]


def test_the_variance_sums_over_every_two_trials_that_share_a_participant_or_a_word():
    random = np.random.default_rng(1)
    choices = [(s, n, random.choice(WORDS[:9], 2, replace=False)) for s in range(6) for n in range(7)]
    rows = [(subject, "test", word, pair) for subject, pair, words in choices for word in words]
    trials = trial_table(pd.DataFrame(rows, columns=["subject", "phase", "word", "pair"]), TABLE)
    influence = random.normal(size=6)[trials.subject] + random.normal(size=9)[trials.item] + 1
    parts = list(zip(choices, influence.reshape(-1, 2).sum(axis=1), strict=True))
    variance = sum(x * y for a, x in parts for b, y in parts if a[0] == b[0] or {*a[2]} & {*b[2]})
    found = Clusters(trials, np.ones(len(rows), bool)).interval(0, influence)
    assert found.high == pytest.approx(np.sqrt(variance * 6 / 5) * stats.t.ppf(0.975, 5))


def test_learners_that_are_equally_good_are_seldom_told_apart_although_all_met_the_same_words():
    trials, random, claims, naive = crossed(24, 24), np.random.default_rng(2), 0, 0
    for _ in range(100):
        truth = random.normal(size=24)
        said = truth + random.normal(size=(24, 24)) > 0
        models = {name: np.tile(truth + random.normal(size=24), (24, 1)) for name in "abc"}
        table = likeness_table(trials, list(map(learner, models, models.values())), 1.0 * said.ravel())
        claims += (table["lead_low"] > 0).any()
        own = [[np.corrcoef(models[name][0], row)[0, 1] for row in said] for name in "ab"]
        naive += stats.ttest_rel(*own).pvalue < 0.05
    assert claims <= 10 and naive >= 40


def test_the_lead_over_cells_has_zous_interval():
    """His worked example: 66 cases, with r of .396 and .179 to the same variable, and .088 to each other."""
    basis = np.linalg.qr(np.random.default_rng(3).normal(size=(66, 3)))[0]
    wanted = [[1, 0.396, 0.179], [0.396, 1, 0.088], [0.179, 0.088, 1]]
    people, first, second = np.linalg.cholesky(wanted) @ basis.T
    assert _lead(first, second, people, 63, 1) == pytest.approx((0.217, -0.093, 0.517), abs=0.002)


def test_the_report_opens_with_the_closest_learner_only_if_the_answers_can_tell():
    random = np.random.default_rng(4)
    source, other = random.random((2, 20, 40))
    trials, said = crossed(20, 40), random.random((20, 40)) < source
    clear = result_of(trials, said, other=other, source=source)
    assert headline(clear).startswith("Of the 2 learners, source is most like the 20 participants")
    figures = clear.figures()
    assert next(iter(figures)) == "likeness" and "likeness" in clear.tables()
    assert [label.get_text() for label in figures["likeness"].axes[0].get_yticklabels()][:2] == [
        "source",
        "other",
    ]
    assert "do not tell" in headline(result_of(trials, said, twin=source + 0.01 * other, source=source))
    assert headline(result_of(trials, said, a=other, b=other**2)).startswith("No learner clearly follows")
    assert "too few" in headline(result_of(crossed(2, 40), said[:2], a=other[:2], b=source[:2]))
    assert result_of(trials, said | True, a=other).figures().keys() == {"means"}
