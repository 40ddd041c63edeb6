from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from innately.rnn import measures, totals

SCORES = st.sampled_from([-3e30, -2.5, -1e-30, -0.0, 0.0, 1e-30, 1.0, 7.0])


@given(st.lists(st.tuples(SCORES, st.booleans(), st.booleans()), min_size=1, max_size=30))
def test_forced_choice_counts_every_pair(words):
    scores, labels, among = (np.array([column]) for column in zip(*words, strict=True))
    wins = [(a > b) + (a == b) / 2 for a in scores[labels & among] for b in scores[~labels & among]]
    found = measures.forced_choice(scores.astype(np.float32), labels, among)
    np.testing.assert_allclose(found, np.mean(wins) if wins else np.nan)


def test_test_words_are_judged_by_their_labels_pairs_and_ratings():
    scores = np.array([[2.0, 1, -1, 3, 0, 0]])
    ratings = np.array([1, 2, np.nan, 5, 3, 1])
    test = SimpleNamespace(labels=np.arange(6) % 2 == 0, pairs=np.array([7, 7, 2, 2, 4, 4]), ratings=ratings)
    found = measures.on_test(test, scores, scores, classes=True)
    rated = np.isfinite(ratings)
    assert found["accuracy_test"] == pytest.approx(1 / 6)
    assert found["forced_choice_test"] == pytest.approx((1 + 0 + 0.5) / 3)
    assert found["correlation"] == pytest.approx(stats.pearsonr(scores[0, rated], ratings[rated]).statistic)


def test_a_predictor_calls_as_many_training_words_in_as_are_labelled_so():
    scores, counted = np.array([[-5.0, -1, -3, -9, 0]]), np.array([[1, 1, 1, 1, 0]], bool)
    assert measures.thresholds(scores, counted, np.array([2])).item() == -4


def test_totals_do_not_depend_on_order_and_skip_what_is_not_finite():
    terms = np.append(np.random.default_rng(0).normal(-20, 3, 5000), [np.nan, np.inf])
    forwards, backwards = np.zeros((2, 3, 1))
    totals.add(forwards, (np.zeros(len(terms), int),), terms)
    totals.add(backwards, (np.zeros(len(terms), int),), terms[::-1])
    np.testing.assert_array_equal(forwards, backwards)
    np.testing.assert_allclose(
        np.ravel(totals.mean_and_sd(forwards)), [terms[:-2].mean(), terms[:-2].std(ddof=1)]
    )
