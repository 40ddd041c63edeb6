import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from innately.datasets.phonology import (
    FeatureTable,
    WordList,
    label_words,
    parse_pattern,
    read_features,
    template_words,
)
from innately.errors import InputError

TABLE = read_features("doucette")
WORDS = template_words(TABLE, "CVCV")
VOICED, CORONAL, HIGH, BACK = "dg", "dt", "iu", "ua"


def holds(text, words=WORDS):
    return parse_pattern(text).holds(words).tolist()


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("C1.voi = V1.back", lambda c1, v1, c2, v2: (c1 in VOICED) == (v1 in BACK)),
        ("c1.VOI==v2.Back", lambda c1, v1, c2, v2: (c1 in VOICED) == (v2 in BACK)),
        ("C1.voi ≠ C2.voi", lambda c1, v1, c2, v2: (c1 in VOICED) != (c2 in VOICED)),
        ("C1.voi = −C2.voi", lambda c1, v1, c2, v2: (c1 in VOICED) != (c2 in VOICED)),
        ("C1.voi = - and V-1.hi = +", lambda c1, v1, c2, v2: c1 not in VOICED and v2 in HIGH),
        ("X3.cor = -1 OR X1.hi != 0", lambda c1, v1, c2, v2: c2 not in CORONAL),
        ("agree(V.back)", lambda c1, v1, c2, v2: (v1 in BACK) == (v2 in BACK)),
        ("agree(X.back)", lambda c1, v1, c2, v2: (v1 in BACK) == (v2 in BACK)),
        ("alternate(C)", lambda c1, v1, c2, v2: c1 != c2),
        ("C1 = C2 or V1 = 'æ'", lambda c1, v1, c2, v2: c1 == c2 or v1 == "æ"),
        ("all(-V.hi)", lambda c1, v1, c2, v2: v1 not in HIGH and v2 not in HIGH),
        ("any(C.voi = C.cor)", lambda c1, v1, c2, v2: c1 in "dk" or c2 in "dk"),
        ("count(+C.voi) = 1", lambda c1, v1, c2, v2: (c1 in VOICED) != (c2 in VOICED)),
        ("+V[+hi]1.back", lambda c1, v1, c2, v2: v1 == "u" or (v1 not in HIGH and v2 == "u")),
    ],
)
def test_a_pattern_means_what_it_says(text, rule):
    assert holds(text) == [rule(*word.split()) for word in WORDS.words]


def test_harmony_in_words_of_mixed_length():
    words = WordList.from_words(TABLE, ["t", "ta", "tukat", "tukiga", "tukigi", "ukæ"])
    assert holds("agree(V.back)", words) == [True, True, True, False, False, False]
    assert holds("alternate(V.back)", words) == [True, True, False, True, False, True]
    assert holds("agree(V[-hi].back)", words) == [True] * 6
    assert holds("V1.back != V2.back", words) == [False, False, False, True, True, True]
    assert holds("+V-1.back", words) == [False, True, True, True, False, False]


LEAVES = {
    "+C1.voi": "c1 in VOICED",
    "-V2.back": "v2 not in BACK",
    "C2.cor = V1.hi": "(c2 in CORONAL) == (v1 in HIGH)",
}
EXPRESSIONS = st.recursive(
    st.sampled_from([(text, f"({python})") for text, python in LEAVES.items()]),
    lambda inner: st.one_of(
        inner.map(lambda pair: tuple(f"not {side}" for side in pair)),
        inner.map(lambda pair: tuple(f"({side})" for side in pair)),
        st.builds(
            lambda left, word, right: tuple(f"{a} {word} {b}" for a, b in zip(left, right, strict=True)),
            inner, st.sampled_from(["and", "or"]), inner,
        ),
    ),
    max_leaves=8,
)  # fmt: skip


@given(EXPRESSIONS)
def test_connectives_bind_as_in_python(pair):
    rule = eval(f"lambda c1, v1, c2, v2: {pair[1]}")
    assert holds(pair[0]) == [rule(*word.split()) for word in WORDS.words]


def test_xor_gives_parity():
    parity = [(a in VOICED) ^ (b in HIGH) ^ (c in CORONAL) for a, b, c, _ in map(str.split, WORDS.words)]
    assert holds("+C1.voi xor +V1.hi xor +C2.cor") == parity


@pytest.mark.parametrize(
    ("text", "message", "marked"),
    [
        ("C1.voi = V2.bak", "did you mean 'back'", "bak"),
        ("C1.voi = V3.back", "no word has this position", "V3"),
        ("C1.voi = C2.back", "0 for every segment", "back"),
        ("agre(V.back)", "did you mean 'agree'", "agre"),
        ("+C1.voi adn +C2.voi", "did you mean 'and'", "adn"),
        ("V.back = +", "expected a position", ".back"),
        ("agree(V1.back)", "whole tier", "V1"),
        ("(+C1.voi", "closing bracket", ""),
        ("C0.voi", "count from 1", "0"),
        ("C1 = C2.voi", "cannot be compared", "C2"),
        ("+voice", "expected a position", "voice"),
        ("__import__('os')", "no function", "__import__"),
        ("", "expected a position", ""),
    ],
)
def test_a_mistake_is_pointed_at(text, message, marked):
    with pytest.raises(InputError, match=message) as caught:
        holds(text)
    _, shown, mark = str(caught.value).split("\n")
    assert shown[mark.index("^") :].startswith(marked) and mark.index("^") - 4 == text.rindex(marked)


@pytest.mark.parametrize("text", ["(" * 1000 + "+C1.voi", "not " * 1000 + "+C1.voi", "+C1.voi or " * 10_000])
def test_limits(text):
    with pytest.raises(InputError, match="limit"):
        parse_pattern(text)


def test_a_long_flat_pattern_is_within_the_limits():
    assert holds(" or ".join(["+C1.voi"] * 800)) == holds("+C1.voi")


def test_a_pattern_must_divide_the_words():
    assert label_words(WORDS, parse_pattern("+C1.voi")).labels.sum() == 128
    with pytest.raises(InputError, match="none of the 256 words"):
        label_words(WORDS, parse_pattern("+C1.voi and -C1.voi"))


PIECES = [
    "C1",
    "V",
    "X-1",
    ".voi",
    ".hi",
    "=",
    "+",
    "-",
    "(",
    ")",
    "[",
    "]",
    "hi",
    " not ",
    " or ",
    "all(",
    "count(",
    "agree(",
    "1",
    '"',
    "t",
]


@given(st.one_of(st.lists(st.sampled_from(PIECES), max_size=9).map("".join), st.text(max_size=20)))
def test_any_text_gives_a_result_or_a_message(text):
    for reader in (holds, lambda template: template_words(TABLE, template, limit=8)):
        try:
            assert len(reader(text)) > 0
        except InputError as error:
            assert str(error).endswith("^")


def spelled(template, **options):
    return [word.replace(" ", "") for word in template_words(TABLE, template, **options).words]


def product(*slots):
    return list(map("".join, itertools.product(*slots)))


def test_a_template_lists_every_word_in_the_tables_order():
    assert spelled("CVCV") == spelled("C1 V1 C2 V2") == product("dtgk", "iuæa", "dtgk", "iuæa")
    assert spelled("{k, t} V[+hi] [+voi -cor] a") == product("tk", "iu", "g", "a")


def test_optional_and_alternative_shapes_list_each_word_once():
    assert sorted(spelled("(t)V(k) | V")) == sorted(product(["t", ""], "iuæa", ["k", ""]))


@pytest.mark.parametrize("limit", [10, 200])
def test_a_sample_is_distinct_seeded_and_of_the_template(limit):
    sample = spelled("CVCV", limit=limit)
    assert len(set(sample)) == limit and set(sample) < set(spelled("CVCV"))
    assert sample == spelled("CVCV", limit=limit) != spelled("CVCV", limit=limit, seed=1)


def test_a_sample_of_a_vast_template_is_even():
    words = template_words(TABLE, "CV" * 50, limit=2000)
    assert parse_pattern("+C50.voi").holds(words).mean() == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("cvcv", "no segment 'cvcv'"),
        ("CV(C", "expected a slot"),
        ("C[+hi]", "no segment of the inventory"),
        ("V[+hihg]", "did you mean 'hi'"),
        ("CV" * 51, "limit of 100 segments"),
        ("V" + "(C)" * 40, "limit of 256 shapes"),
    ],
)
def test_a_faulty_template_is_refused(template, message):
    with pytest.raises(InputError, match=message):
        template_words(TABLE, template)


@pytest.mark.parametrize("text", ["alternate(V.back)", "agree(V.back)"])
def test_agreement_is_refused_in_a_table_of_ones_and_zeros(text):
    words = template_words(FeatureTable(("p", "i", "u"), ("back",), [[0], [0], [1]]), "CVCV")
    with pytest.raises(InputError, match="passed over as unspecified"):
        holds(text, words)
    assert holds("V1.back = V2.back", words) == [True, False, False, True]


def test_segments_have_no_order():
    with pytest.raises(InputError, match="no order"):
        parse_pattern("C1 < C2")
