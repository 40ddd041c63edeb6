import unicodedata

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from innately.datasets.phonology import FeatureTable, read_features, sheets
from innately.errors import InputError

CLEAN = ",syllabic,voice,back\np,-,-,0\nç,-,-,-\nø,+,+,-\nã,+,+,+\n"
VALUES = [[-1, -1, 0], [-1, -1, -1], [1, 1, -1], [1, 1, 1]]


def read(tmp_path, content, name="features.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_features(path)


def check_clean(table):
    assert [table.segment_names.index(segment) for segment in "pçøã"] == [0, 1, 2, 3]
    assert [feature.lower() for feature in table.features] == ["syllabic", "voice", "back"]
    assert table.values.tolist() == VALUES
    assert table.vowels.tolist() == [False, False, True, True]


RESAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", "   "),
    "spaces after commas": CLEAN.replace(",", " , "),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "windows": CLEAN.replace("\n", "\r\n").replace("-", "–").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "minus sign": CLEAN.replace("-", "−"),
    "numbers": CLEAN.replace("-", "-1").replace("+", "1.0"),
    "kept as text": CLEAN.replace("+", "'+"),
    "empty for zero": CLEAN.replace("0", ""),
    "capitals": CLEAN.replace("syllabic,voice", "Syllabic,VOICE"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "title": "Features, 2024,,\nmade by me\n\n" + CLEAN,
    "numbered rows": "".join(f"{n or 'No.'},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "frequencies": CLEAN.replace("\n", ",120\n").replace("120", "Frequency", 1),
    "no corner": CLEAN[1:],
    "repeated row": CLEAN + "p,-,-,0\n",
    "quoted": "".join('"' + line.replace(",", '" ,"') + '"\n' for line in CLEAN.splitlines()),
    "chart": ",p,ç,ø,ã\nsyllabic,-,-,+,+\nvoice,-,-,+,+\nback,0,-,-,+\n",
    "phoible": "InventoryID,LanguageName,Phoneme,Allophones,Marginal,SegmentClass,syllabic,voice,back\n"
    '1,Ewe,p,p pʰ,NA,consonant,-,-,"-,+"\n1,Ewe,ç,NA,FALSE,consonant,-,-,-\n1,Ewe,ø,ø,NA,vowel,+,+,-\n'
    '2,Ga,p,NA,TRUE,consonant,-,-,"-,+"\n2,Ga,ã,NA,NA,vowel,+,+,+\n',
}


@pytest.mark.parametrize("form", RESAVED)
def test_a_resaved_table_reads_like_the_clean_one(tmp_path, form):
    check_clean(read(tmp_path, RESAVED[form]))


def test_a_workbook_reads_like_the_clean_table(tmp_path):
    book = openpyxl.Workbook()
    for line in ["My features", *CLEAN.splitlines()]:
        book.active.append([0 if cell == "0" else cell or None for cell in line.split(",")])
    book.create_sheet("empty")
    book.create_sheet("Read me", 0).append(["About this table"])
    book.save(tmp_path / "features.xlsx")
    check_clean(read_features(tmp_path / "features.xlsx"))
    book["empty"].append(["not any more"])
    book.save(tmp_path / "features.xlsx")
    with pytest.raises(InputError, match="several sheets"):
        read_features(tmp_path / "features.xlsx")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "p,-,+,0\n", "'p' has different values on lines 2 and 6"),
        (CLEAN + "t,-,x,0\n", "line 6: 'x' is not a value of 'voice'"),
        (CLEAN + "t,-,-\n", "line 6 has 3 cells"),
        (CLEAN + "t,-,-,0,+\n", "line 6 has 5 cells"),
        (CLEAN + ",-,-,0\n", "line 6 has values but no segment"),
        (CLEAN + "?,-,-,0\n?,-,+,0\n", "CSV UTF-8"),
        (CLEAN + '"t,-,-,0\nd,-,+,0\n', "line 6: a quotation mark"),
        (CLEAN.replace("voice", "back"), "'back' is listed twice"),
        (CLEAN.replace("voice", ""), "column 3 has values but no feature name"),
        (CLEAN.split("\n", 1)[1], "feature names must come before"),
        (CLEAN.split("\n")[0], "no row after line 1"),
        ("\n", "is empty"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_LINES", "MOST_CELLS"])
def test_a_file_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(sheets, limit, 4)
    with pytest.raises(InputError, match="limit"):
        read(tmp_path, CLEAN)


@given(st.integers(0, 2**32 - 1), st.sampled_from(["features.csv", "features.xlsx"]))
def test_random_bytes_are_refused(tmp_path_factory, seed, name):
    with pytest.raises(InputError, match=name):
        read(tmp_path_factory.getbasetemp(), np.random.default_rng(seed).bytes(2000), name)


@given(st.text(',;\t\n"+-0 pav', max_size=40))
def test_any_text_gives_a_table_or_a_message(tmp_path_factory, text):
    try:
        table = read(tmp_path_factory.getbasetemp(), text)
    except InputError as error:
        assert "features.csv" in str(error)
    else:
        assert table.values.shape == (len(table.segments), len(table.features))


@given(st.data(), st.integers(1, 6), st.sampled_from(",;\t"))
def test_a_written_table_reads_back(tmp_path_factory, draws, width, separator):
    segments = draws.draw(
        st.lists(st.sampled_from(["p", "t͡ʃ", "ŋ+", "aː", "N", "n", "NA", "ʔ"]), min_size=1, unique=True)
    )
    row = st.lists(st.integers(-1, 1), min_size=width, max_size=width)
    values = [draws.draw(row) for _ in segments]
    lines = [["", *(f"f{column}" for column in range(width))]]
    lines += [
        [segment, *("0+-"[value] for value in row)] for segment, row in zip(segments, values, strict=True)
    ]
    table = read(tmp_path_factory.getbasetemp(), "\n".join(map(separator.join, lines)))
    assert (list(table.segments), table.values.tolist()) == (segments, values)


def test_the_papers_table():
    table = read_features("doucette")
    assert table.features == ("voi", "cor", "hi", "back")
    assert dict(zip(table.segments, table.values.tolist(), strict=True)) == {
        "d": [1, 1, 0, 0], "t": [-1, 1, 0, 0], "g": [1, -1, 0, 0], "k": [-1, -1, 0, 0],
        "i": [0, 0, 1, -1], "u": [0, 0, 1, 1], "æ": [0, 0, -1, -1], "a": [0, 0, -1, 1],
    }  # fmt: skip
    assert table.vowels.tolist() == [False] * 4 + [True] * 4


def test_a_selection_keeps_its_order_and_its_vowels():
    table = read_features("hayes2009").select(["tʃ", "g", "u"], ["Voice", "spread_gl"])
    assert (table.segments, table.features) == (("t͡ʃ", "ɡ", "u"), ("voice", "spread gl"))
    assert table.values.tolist() == [[-1, -1], [1, -1], [1, -1]]
    assert table.vowels.tolist() == [False, False, True]


def test_a_mistyped_name_gets_the_nearest():
    with pytest.raises(InputError, match="did you mean 'hayes2009'"):
        read_features("hayes")
    with pytest.raises(InputError, match="did you mean 'voi'"):
        read_features("doucette").column("voice")


def test_a_table_from_arrays_is_checked():
    with pytest.raises(InputError, match="shape"):
        FeatureTable(("p", "a"), ("voice",), np.zeros((1, 2)))


def test_the_real_tables(data):
    from_file, by_name = read_features(data / "phonology/hayes2009_Features.csv"), read_features("hayes2009")
    assert np.array_equal(by_name.select(from_file.segments, from_file.features).values, from_file.values)
    assert read_features(data / "phonology/panphon_ipa_bases.csv").values.shape == (147, 24)
    turkish = read_features(data / "phonology/dai_TurkishFeatures.txt")
    assert (turkish.values.shape, turkish.vowels.sum()) == ((40, 17), 16)
    assert read_features(data / "formats/made/typographic_minus.csv").column("voice").tolist() == [
        1,
        -1,
        -1,
        0,
        0,
    ]
    with pytest.raises(InputError, match="'k' has different values on lines 2 and 4"):
        read_features(data / "formats/made/conflicting_rows.csv")


@pytest.mark.parametrize("form", ["empty for zero", "chart"])
def test_a_workbook_may_end_its_rows_with_empty_cells(tmp_path, form):
    text = ",ç,ø,ã,p\nsyllabic,-,+,+,-\nvoice,-,+,+,-\nback,-,-,+,\n" if form == "chart" else RESAVED[form]
    book = openpyxl.Workbook()
    for line in text.splitlines():
        book.active.append([cell or None for cell in line.split(",")])
    book.save(tmp_path / "features.xlsx")
    check_clean(read_features(tmp_path / "features.xlsx").select(list("pçøã")))


@pytest.mark.parametrize("line", ["Vowels,,,", "Source:Hayes,,,"])
def test_a_heading_or_footer_is_not_taken_for_a_segment(tmp_path, line):
    with pytest.raises(InputError, match=r"line 4: .* has no values"):
        read(tmp_path, CLEAN.replace("ø", f"{line}\nø"))
