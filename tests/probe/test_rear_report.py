"""What a rearing's report says of the contrasts that were named."""

from types import SimpleNamespace

import pandas as pd

import innately
from innately.reports.probe.development import _named
from tests.probe.planted_languages import attuner, language


def said(*rows):
    frame = pd.DataFrame(rows, columns=["contrast", "rearing", "error", "advantage", "p_holm"])
    return _named(SimpleNamespace(contrasts=frame.assign(language="english", named=True)))


def test_a_contrast_that_nobody_hears_is_said_to_be_near_chance():
    assert said(("l r", "japanese", 49.3, 2.5, 0.07), ("l r", "dutch", 47.0, 0.2, 0.9)) == (
        "On l/r in english, the error is 46.8% in lives reared on it, and 49.3% in lives reared on japanese. "
        "That difference is not clear. Both are near chance, which is 50%."
    )


def test_every_clear_difference_is_given():
    text = said(("l r", "japanese", 48.0, 30.0, 0.001), ("l r", "dutch", 12.0, -6.0, 0.01))
    assert text.count("is 18.0% in lives reared on it") == text.count("difference is clear") == 2
    assert "chance" not in text


def test_a_rearing_is_loaded_to_restyle_its_figure(tmp_path):
    on = {"low": language(False, 1, 32)}
    found = innately.rear(attuner(), on, ages=[0.3], lives=4, trials=16, out=tmp_path, progress=False)
    line = innately.load(tmp_path).figures()["development"].axes[0].lines[0]
    assert line.get_ydata().tolist() == found.errors.error.tolist()
