import chex
import jax
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from innately.datasets.phonology import WordList, read_features
from innately.rnn.config import PAPER_PATTERNS
from tests.rnn.studies import complete, make, run

TEST = WordList.from_words(read_features("doucette"), ["d a d a", "t i g u", "k u k æ"], [1, 0, 1], [3, 1, 2])
SWEEP = {"restarts": 24, "init_scale": ["fan-in", 1.0], "engine": "fused", "test": TEST, "keep_weights": 24}


@pytest.fixture(scope="module")
def study():
    return make(**SWEEP, pool=200)


@pytest.fixture(scope="module")
def result(study):
    return complete(study)


def assert_same(one, other):
    for name in ("runs", "curves", "scores"):
        assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)
    chex.assert_trees_all_equal(one.weights, other.weights)


def test_means_are_near_those_of_an_independent_implementation(result):
    means = result.runs.query("learned").groupby(["condition", "init_scale"])[["epochs", "accuracy"]].mean()
    assert means.loc["full", "fan-in"].tolist() == [pytest.approx(21.6, rel=0.15), 1]
    assert means.loc["full", "1"]["epochs"] == pytest.approx(4.75, rel=0.15)
    assert means.loc["subset", "fan-in"].tolist() == [
        pytest.approx(135, rel=0.1),
        pytest.approx(0.744, abs=0.025),
    ]


def test_every_network_has_one_row_in_order(result):
    assert result.factors == ("condition", "pattern", "init_scale")
    assert result.runs["restart"].tolist() == list(range(24)) * 24
    assert_frame_equal(result.runs.iloc[::24, :3].reset_index(drop=True), result.cells[list(result.factors)])
    assert {"runs", "curves", "scores", "epochs", "comparisons"} <= set(result.tables())


def test_curves_count_the_networks_that_still_train(result):
    epochs, curve = (
        result.runs["epochs"][:24],
        result.curves.query("condition == 'full' and pattern == '1' and init_scale == 'fan-in'"),
    )
    assert curve["training"].tolist() == [(epochs >= epoch).sum() for epoch in range(1, epochs.max() + 1)]
    assert curve["accuracy"].iloc[0] == pytest.approx(0.5, abs=0.05)
    assert curve["accuracy"].iloc[-1] > 0.99
    assert (curve["loss_low"] < curve["loss"]).all() and (curve["loss"] < curve["loss_high"]).all()


def test_a_study_resumes_from_any_slice_without_recompiling(study, result):
    first, early = study.advance(study.init(), 70)
    saved = jax.tree.map(np.copy, first)
    study.advance(first, 7)
    chex.assert_trees_all_equal(first, saved)
    chex.assert_trees_all_equal_shapes_and_dtypes(saved, study.init())
    assert_same(complete(study, saved, [early], steps=13), result)
    assert study.groups[0].compiled._cache_size() == 1


def test_a_slice_never_waits_for_the_host_and_says_which_engine_it_took(study, result):
    group = study.groups[0]
    assert "callback" not in group.compiled.lower(group.empty(), group.curriculum, np.int32(1)).as_text()
    assert study.progress(study.advance(study.init(), 10**6)[0]) == (576, 576)
    assert {choice[:2] for choice in study.engines()} == {("learn_word", "fused"), ("score_word", "fused")}
    assert (study.width(), make(restarts=3).width()) == ((200, "pool"), (36, "restarts"))


def test_typed_patterns_in_another_pool_give_the_same_bits(result):
    typed = [text.replace("!=", "≠") for text in PAPER_PATTERNS.values()]
    typed[2] = "agree(C.voi)"
    assert_same(run(**SWEEP, patterns=typed, pool=1000), result)


def test_one_restart_can_be_repeated_alone(result):
    cell = {"conditions": "subset", "patterns": {"4": PAPER_PATTERNS["4"]}, "init_scale": "fan-in"}
    alone = run(**SWEEP | cell | {"restarts": 1, "first_restart": 17})
    row = result.runs.query(
        "condition == 'subset' and pattern == '4' and init_scale == 'fan-in' and restart == 17"
    )
    assert_frame_equal(alone.runs, row[alone.runs.columns].reset_index(drop=True), check_exact=True)
    np.testing.assert_array_equal(alone.weights["0/layer/input"][0], result.weights["18/layer/input"][17])
