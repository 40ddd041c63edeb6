import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from innately.datasets.speech import CorpusSettings, load_corpus
from innately.datasets.speech.columns import read_lab, read_phn
from innately.datasets.speech.load import read_labels
from innately.datasets.speech.phones import inventory
from innately.datasets.speech.textgrid import parse_tiers, read_textgrid
from innately.errors import InputError
from tests.speech.files import MAP, phn, textgrid, write_audio

shares_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


PHONES = st.sampled_from(["m", "aa", "ʃ", "t͡s", "a:", "@", "{", "2"])


@st.composite
def alignments(draw, labels=PHONES):
    drawn = draw(st.lists(st.tuples(st.integers(1, 4000), labels), min_size=1, max_size=8))
    edges = (np.cumsum([0] + [length for length, _ in drawn]) / 16000).tolist()
    return [(start, end, label) for start, end, (_, label) in zip(edges, edges[1:], drawn, strict=False)]


def festival(rows):
    return "separator ;\n#\n" + "".join(f"\t{end:.7f} 26 {label} ; score -1\n" for _, end, label in rows)


def states(rows):
    halves = [(a, (a + b) / 2, f"x^x-{p}+x=x[2]", (a + b) / 2, b, f"x^x-{p}+x=x[3]") for a, b, p in rows]
    return phn([half for pair in halves for half in (pair[:3], pair[3:])], 1e7)


FORMS = {
    "a.phn": phn,
    "htk.lab": lambda rows: phn(rows, 1e7),
    "states.lab": states,
    "seconds.lab": lambda rows: "".join(f"{a:.7f}\t{b:.7f}\t{p}\n" for a, b, p in rows),
    "festival.lab": festival,
    "long.TextGrid": lambda rows: textgrid([("words", rows[:1]), ("phones", rows)]),
    "short.TextGrid": lambda rows: textgrid([("phones", rows), ("words", rows[:1])], long=False),
}


@pytest.mark.parametrize("name", FORMS)
@shares_fixtures
@given(alignments(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.sampled_from(["\n", "\r\n", "\r"]))
def test_each_format_reads_what_was_written(tmp_path, name, rows, encoding, newline):
    (tmp_path / name).write_text(FORMS[name](rows), encoding, newline=newline)
    [read] = read_labels(tmp_path / name, CorpusSettings())
    assert read.labels == tuple(label for _, _, label in rows)
    np.testing.assert_allclose(read.times, [row[:2] for row in rows], atol=1e-6)


@given(alignments(st.text('ab "\n![]=1.', max_size=8)), st.booleans())
def test_a_textgrid_label_may_hold_anything(rows, long):
    assert parse_tiers(textgrid([('a "b"', rows)], long), "file")[0].intervals == rows


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16-be"])
def test_praats_other_encodings(tmp_path, encoding):
    text = ("\ufeff" if "16" in encoding else "") + textgrid([("phones", [(0, 1, "é"), (1, 2, "ø")])])
    (tmp_path / "a.TextGrid").write_text(text, encoding)
    assert read_labels(tmp_path / "a.TextGrid", CorpusSettings())[0].labels == ("é", "ø")


@pytest.mark.parametrize("name", ["a.phn", "a.lab", "a.TextGrid", "a.wav"])
def test_random_bytes_are_refused_by_name(tmp_path, name):
    for seed in range(20):
        write_audio(tmp_path / "a.wav")
        (tmp_path / (name.replace("wav", "phn"))).write_text(phn())
        (tmp_path / name).write_bytes(np.random.default_rng(seed).bytes(3 ** (2 + seed % 9)))
        with pytest.raises(InputError, match=name):
            load_corpus(tmp_path)


@pytest.mark.parametrize("name", FORMS)
@shares_fixtures
@given(st.integers(0, 900), st.integers(0, 9), st.text('019.e-"#\n [x', max_size=6))
def test_damage_gives_a_reading_or_a_message(tmp_path, name, where, cut, junk):
    text = FORMS[name](MAP)
    where %= len(text)
    (tmp_path / name).write_text(text[:where] + junk + text[where + cut :])
    try:
        times = read_labels(tmp_path / name, CorpusSettings())[0].times
    except InputError as error:
        assert name in str(error)
    else:
        assert np.isfinite(times).all() and (times[:, 0] <= times[:, 1]).all()


@pytest.mark.parametrize("junk", ['"', "1", "[", " ", "1 ", "a-", "!"])
def test_long_runs_of_one_thing_do_not_make_a_parser_backtrack(junk):
    for read in (read_textgrid, read_lab, lambda text, source: read_phn(text, source, 1)):
        with pytest.raises(InputError):
            read("x " + junk * 100_001 + "x", "file")


def test_a_textgrid_cut_short_is_refused_but_a_wrong_count_is_not():
    text = textgrid([("phones", MAP)])
    with pytest.raises(InputError, match="3 of its 4"):
        read_textgrid(text[: text.index("intervals [4]")], "file")
    for count in (2, 9):
        assert len(read_textgrid(text.replace("size = 4", f"size = {count}"), "file")[0].labels) == 4


def test_tiers_are_found_or_named():
    text = textgrid([("words", [(0, 0.5, "mop")]), ("Laute", MAP)])
    with pytest.raises(InputError, match="'words', 'Laute'"):
        read_textgrid(text, "file")
    with pytest.raises(InputError, match="did you mean 'Laute'"):
        read_textgrid(text, "file", "Lute")
    assert read_textgrid(text, "file", "laute")[0].labels[1] == "m"
    assert read_textgrid(textgrid([("Laute", MAP)]), "file")[0].labels[1] == "m"
    with pytest.raises(InputError, match="several tiers"):
        read_textgrid(textgrid([("phones", MAP), ("MAU", MAP)]), "file")


@pytest.mark.parametrize("names", [("Ann - phones", "Bo - phones"), ("phone@Ann", "phone@Bo")])
def test_a_tier_names_its_speaker(names):
    assert [a.speaker for a in read_textgrid(textgrid([(name, MAP) for name in names]), "file")] == [
        "Ann",
        "Bo",
    ]


def test_a_transcript_is_called_one():
    with pytest.raises(InputError, match="transcript"):
        read_lab("HE BEGAN A CONFUSED COMPLAINT", "file")


TIMIT = """iy ih eh ey ae aa aw ay ah ao oy ow uh uw ux er ax ix axr ax-h jh ch b d g p t k dx s sh z zh f
th v dh m n ng em nx en eng l r w y hh hv el bcl dcl gcl pcl tcl kcl q pau epi h#""".split()  # noqa: SIM905


def read_as(labels, **options):
    names = inventory(dict.fromkeys(labels, 1), CorpusSettings(**options)).names
    return [names.get(label) for label in labels]


def test_only_timit_is_folded():
    assert len(TIMIT) == 61
    assert len(set(read_as(TIMIT))) == 39  # silence is one of them
    assert read_as(["h#", "ao", "q", "pcl", "zh"]) == [None, "aa", None, None, "sh"]
    assert read_as(["h#", "ao", "pcl"], fold=False) == [None, "ao", "pcl"]
    assert read_as(["pau", "ao", "ax", "zh", "q"]) == [None, "ao", "ax", "zh", "q"]


def test_case_and_stress():
    assert read_as(["AA1", "AA0", "S_B", "sp", "{NS}", "ns"]) == ["aa", "aa", "s", None, None, None]
    assert read_as(["AA1", "AA0", "S"], stress=True) == ["aa1", "aa0", "s"]
    assert read_as(["S", "s", "OY", "{", "@", "?", "<p:>"]) == ["S", "s", "OY", "{", "@", "?", None]
    assert read_as(["ˈa", "a", "aː", "e\u0303", "\u1ebd", "a1"]) == ["a", "a", "aː", "\u1ebd", "\u1ebd", "a1"]
