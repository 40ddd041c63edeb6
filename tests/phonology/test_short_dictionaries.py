"""Excerpts of CMUdict whose spellings are as short as segments."""

import pytest

from innately.datasets.phonology import read_features, read_words, spelled

TABLE = read_features("hayes2009-english")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a AH0\na(2) EY1\nb B IY1\n", ("ə", "e", "b i")),
        ("A  AH0\nO  OW1\n", ("ə", "o")),
        ("B  B IY1\nD  D IY1\n", ("b i", "d i")),
        ("an AE1 N\nbe B IY1\n", ("æ n", "b i")),
        ("a\tAH0\no\tOW1\n", ("ə", "o")),
        ("B IY1\nD IY1\n", ("b i", "d i")),  # a plain list, whose first symbols are segments
    ],
)
def test_a_short_spelling_is_not_taken_for_a_segment(tmp_path, text, words):
    (tmp_path / "words.dict").write_text(text)
    assert spelled(read_words(tmp_path / "words.dict", TABLE, training=True).segments, TABLE) == words
