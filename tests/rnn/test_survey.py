"""A survey of two-feature patterns: which it makes, and its results by kind."""

import itertools
from collections import Counter

import numpy as np
import pytest

from innately import FeatureTable, InputError, RnnConfig, read_features
from innately.datasets.phonology.survey import kind_of
from innately.reports.rnn.sections import summary
from innately.rnn.materials import gather, resolve
from tests.rnn.made_up import made_up


def surveyed(features=None, **settings):
    return gather(RnnConfig(survey=True, **settings), features, None, None)


def test_the_papers_words_have_168_patterns_and_the_settings_resolve_to_themselves():
    materials = surveyed()
    spans = Counter(kind_of(text).span for text in materials.labels)
    assert sorted(spans.values()) == [24, 24, 24, 96] and spans["consonant and vowel"] == 96
    assert Counter(int(ins.sum()) for ins in materials.labels.values()) == {128: 56, 64: 112}
    config = resolve(RnnConfig(survey=True), materials, False, ())
    assert (config.restarts, config.conditions) == (100, ("full",))
    assert list(gather(config, None, None, None).labels) == list(config.patterns)


def test_another_table_gets_each_different_pattern_once_whatever_its_zeros_and_twins():
    rows = {"p": [-1, 1, 0, 0], "b": [1, 1, 0, 0], "d": [1, 0, 0, 0], "i": [1, 0, 1, -1], "a": [1, 0, -1, 1]}
    table = FeatureTable(list(rows), ["voice", "lip use", "high", "low"], np.array(list(rows.values())))
    materials = surveyed(table, template="CV")
    voice, lips, high = (
        table.values[materials.words.segments[:, at], n] == 1 for at, n in ((0, 0), (0, 1), (1, 2))
    )
    wanted = set()
    for a, b in itertools.combinations((voice, lips, high), 2):
        wanted |= {tuple(ins) for ins in (a == b, a != b, a & b, a & ~b, ~a & b, ~a & ~b) if ins.any()}
    wanted -= {tuple(ins) for value in (voice, lips, high) for ins in (value, ~value)}
    assert sorted(map(tuple, materials.labels.values())) == sorted(wanted)
    assert all(map(kind_of, materials.labels))


def test_a_survey_that_cannot_be_made_is_refused_with_the_remedy():
    with pytest.raises(InputError, match="Name fewer features in `inputs`"):
        surveyed(read_features("hayes2009"))
    with pytest.raises(InputError, match="leave `patterns` out"):
        surveyed(patterns=["+C1.voi"])


def test_a_planted_kind_is_found_and_a_planted_position_is_not_taken_for_one():
    patterns = {text: text for text in surveyed().labels if " = " in text}
    noise = np.random.default_rng(0).integers(0, 3, (len(patterns), 10))
    noise = dict(zip(patterns, noise, strict=True))

    def result(epochs):
        return made_up(lambda cell: epochs(cell["pattern"]) + noise[cell["pattern"]], patterns)

    planted = result(lambda text: 10 if kind_of(text).span == "one feature, two segments" else 20)
    kinds = planted.tables()["kinds"]
    assert kinds["span"][0] == "one feature, two segments" and kinds["mean"][0] == pytest.approx(11, abs=0.4)
    assert (kinds["behind_low"][1:] < 10.3).all() and (kinds["behind_high"][1:] > 9.7).all()
    assert "sooner on one feature of two segments" in summary(planted)[0].parts[0]
    by_position = result(lambda text: {"C1": 40, "V1": 20, "C2": 10, "V2": 5}[text[:2]])
    assert "depends more on where in the word it begins" in summary(by_position)[0].parts[0]
    assert "not clearly easier" in summary(result(lambda text: 9))[0].parts[0]
