import base64
import csv
import io
import re
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

from innately.launch import progress
from innately.reports.page import Plot, Section, Table, figure, figures_of, plain_text, write_page
from innately.reports.tables import as_csv

NAMES = ["<b>bold</b>", "$x^$ and $y$", "+voice", "ʃ & \x1b[31m"]


def sections():
    drawing, axes = figure()
    axes.bar(NAMES, [1, 10, 100, 1000], log=True)
    table = Table(pd.DataFrame({NAMES[0]: NAMES, "mean": [1 / 3, np.nan, 123456.7, 2e-13]}), NAMES[0])
    return [Section(NAMES[0], [NAMES[0], table, Plot(drawing, NAMES[0], name="bars")])]


def test_users_text_stays_text_in_the_page_and_its_figures(tmp_path):
    write_page(tmp_path / "report.html", NAMES[0], sections)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ("<b>" in page, "\x1b" in page, "&lt;b&gt;bold" in page) == (False, False, True)
    assert re.findall(r'(?:src|href)="(?!#|data:)', page) == []
    svg = base64.b64decode(re.search(r'base64,([^"]*)', page)[1])
    labels = {text.strip() for text in ElementTree.fromstring(svg).itertext()}
    assert {*NAMES[:3], "10", "1000"} <= labels
    assert (tmp_path / "figures" / "bars.svg").read_bytes() == svg


def two_plots(label="t͡ʃ ɡ ŋ ʔ ɚ kʰ ã"):
    drawings = [figure(size=(2, 1)) for _ in range(2)]
    drawings[0][1].set_title(label)
    return [
        Section("T", [Plot(drawing, name=name) for name, (drawing, _) in zip("ab", drawings, strict=True)])
    ]


def test_the_first_figure_comes_in_every_format_and_no_file_goes_stale(tmp_path, caplog):
    folder = tmp_path / "figures"
    write_page(tmp_path / "report.html", "T", two_plots)
    assert sorted(path.name for path in folder.iterdir()) == ["a.pdf", "a.png", "a.svg", "b.svg"]
    pdf = (folder / "a.pdf").read_bytes()
    assert (b"/FontFile2" in pdf, b"/Type3" in pdf, caplog.text) == (True, False, "")
    assert matplotlib.image.imread(folder / "a.png").shape[:2] == (300, 600)
    (folder / "b.png").write_bytes(b"from before the run was extended")
    write_page(tmp_path / "report.html", "T", two_plots)
    assert (folder / "b.png").read_bytes().startswith(b"\x89PNG") and (folder / "a.pdf").read_bytes() == pdf
    write_page(tmp_path / "report.html", "T", lambda: two_plots("群"), every_format=True)
    assert (folder / "b.pdf").exists() and "lacks some letters of the figure a" in caplog.text


def test_a_long_label_is_not_cut_off(tmp_path):
    def labelled():
        drawing, axes = figure(size=(5, 1))
        axes.set_yticks([0], ["two features, two segments, two features, two segments"])
        return [Section("T", [Plot(drawing, name="long")])]

    write_page(tmp_path / "report.html", "T", labelled)
    assert (matplotlib.image.imread(tmp_path / "figures" / "long.png")[:, :3] == 1).all()


def test_a_figure_keeps_its_style_in_the_users_hands_and_changes_none_of_theirs():
    before, had_pyplot = matplotlib.rcParams.copy(), "matplotlib.pyplot" in sys.modules
    drawing, pdf = figures_of(sections)["bars"], io.BytesIO()
    with pytest.warns(UserWarning, match="Glyph 27"):
        drawing.savefig(pdf, format="pdf")  # as mathematics, one of the names would not parse
    assert b"/Type3" not in pdf.getvalue()
    assert "100" in [label.get_text() for label in drawing.axes[0].get_yticklabels()]
    assert dict.items(matplotlib.rcParams) == dict.items(before)
    assert ("matplotlib.pyplot" in sys.modules) == had_pyplot


def test_plain_text_aligns_and_rounds():
    lines = plain_text(
        [Section("T", [Table(pd.DataFrame({"a": ["x", "yy"], "b": [1 / 3, np.nan], "c": [5, 12345]}))])]
    )
    assert lines.splitlines()[3:] == ["a        b      c", "x   0.3333      5", "yy       –  12345"]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_no_cell_of_a_csv_is_a_formula(dtype):
    cells = ["+voice", "-hi", "=1+1", "@x", " =2", "\t+a", "a=b", 't ʃ,"a"', "a\r=1"]
    table = pd.DataFrame({"=name": pd.Series(cells, dtype=dtype), "score": -1.5})
    rows = list(csv.reader(io.StringIO(as_csv(table).decode("utf-8-sig"), newline="")))
    assert rows == [
        ["'=name", "score"],
        *([f"'{c}", "-1.5"] for c in cells[:6]),
        *([c.replace("\r", " "), "-1.5"] for c in cells[6:]),
    ]
    assert table["=name"].tolist() == cells


def test_a_csv_has_a_byte_order_mark_only_beyond_ascii():
    assert as_csv(pd.DataFrame({"word": ["ta"]})) == b"word\nta\n"
    assert as_csv(pd.DataFrame({"word": ["tæ"]})) == "\ufeffword\ntæ\n".encode()


def test_plain_lines_give_the_rate_and_the_time_left_and_thin_out(monkeypatch, capsys):
    clock = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock[0])
    with progress.progress_bar("generations", 20_000) as update:
        for clock[0] in range(1, 10_000):
            update(2 * clock[0])
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "10 of 20,000 generations, 2 a second, 2.8 h left"
    assert 30 < len(lines) < 70


def test_a_terminal_gets_a_bar(monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress.progress_bar("[networks]", 10) as update:
        update(5)
    shown = capsys.readouterr().err
    assert ("━" in shown, "5 of 10 [networks]" in shown) == (True, True)


@pytest.mark.parametrize(
    ("values", "cells"),
    [([48.9, 5.0], ["48.9", "5.0"]), ([0.5, 2e-13], ["0.5", "2e-13"]), ([400.0, 0.001], ["400", "0.001"])],
)
def test_a_column_shares_its_decimals_unless_that_would_hide_a_small_number(values, cells):
    assert plain_text([Section("T", [Table(pd.DataFrame({"p": values}))])]).split()[3:] == cells
