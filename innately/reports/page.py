"""Sections of text, tables and plots, as one self-contained page or as plain text.

Every string is shown as it stands: none is read as HTML or as mathematics.
"""

from __future__ import annotations

import base64
import math
import numbers
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

from innately.files import write_whole
from innately.reports.colours import COLOURS as COLOURS

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FORMATS = "svg", "pdf", "png"
PAGE_ROWS, TERMINAL_ROWS = 500, 40
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Table:
    """A data frame, shown without its index. Floats get about four significant figures."""

    frame: pd.DataFrame
    caption: str = ""


@dataclass(frozen=True)
class Plot:
    """A figure from `figure`. One with a `name` is saved in `figures/`, and is in a result's `figures()`."""

    figure: Figure
    caption: str = ""
    name: str = ""


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it. A string is a paragraph."""

    title: str
    parts: Sequence[str | Table | Plot]


def figure(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] = (7.5, 3.4), **options: Any
) -> tuple[Figure, Any]:
    """A figure of `size` inches and its axes, as `pyplot.subplots` gives them, with no window."""
    from innately.reports.drawing import Drawing

    drawing = Drawing(figsize=size, layout="constrained")
    return drawing, drawing.subplots(rows, columns, **options)


def figures_of(sections: Callable[[], Sequence[Section]]) -> dict[str, Figure]:
    """The named figures of a report, in its order."""
    from innately.reports.drawing import style

    with style():
        return {plot.name: plot.figure for plot in _plots(sections()) if plot.name}


def write_page(
    path: Path, title: str, sections: Callable[[], Sequence[Section]], *, every_format: bool = False
) -> None:
    """Write the page and its figures. It calls `sections` itself, so that they are made in its style.

    Each figure is saved as SVG. PDF and PNG take three times as long again, so only the first figure gets
    them, unless `every_format` asks for all. Any that the folder already has are kept up to date.
    """
    import jinja2

    from innately.reports.drawing import style

    source = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(source)
    with style():
        made = sections()
        first = next(iter(_plots(made)), None)
        shown = [
            (each.title, [_shown(part, path.parent, every_format or part is first) for part in each.parts])
            for each in made
        ]
    write_whole(path, printable(template.render(title=title, sections=shown)))


def plain_text(sections: Sequence[Section]) -> str:
    """The paragraphs and tables of `sections`, for a terminal."""
    blocks = []
    for section in sections:
        blocks.append(f"{section.title}\n{'-' * len(section.title)}")
        blocks += [_plain(part) for part in section.parts if not isinstance(part, Plot)]
    return printable("\n\n".join(blocks))


def printable(text: str) -> str:
    """`text` without the characters that would steer a terminal or break an SVG file."""
    return CONTROLS.sub("\ufffd", text)


def _plots(sections: Sequence[Section]) -> list[Plot]:
    return [part for section in sections for part in section.parts if isinstance(part, Plot)]


def _shown(part: str | Table | Plot, folder: Path, every_format: bool) -> dict[str, Any]:
    if isinstance(part, str):
        return {"text": part}
    if isinstance(part, Table):
        rows, caption = _cells(part, PAGE_ROWS)
        numeric = [kind.kind in "iuf" for kind in part.frame.dtypes]
        return {"rows": [list(zip(row, numeric, strict=True)) for row in rows], "caption": caption}
    return _saved(part, folder / "figures", every_format)


def _saved(plot: Plot, folder: Path, every_format: bool) -> dict[str, Any]:
    from innately.reports.drawing import rendered

    paths = {kind: folder / f"{plot.name}.{kind}" for kind in FORMATS if plot.name}
    more = tuple(kind for kind in list(paths)[1:] if every_format or paths[kind].exists())
    files = rendered(plot.figure, ("svg", *more), plot.name)
    files["svg"] = printable(files["svg"].decode()).encode()
    for kind in files.keys() & paths.keys():
        write_whole(paths[kind], files[kind])
    saved = ", .".join([f"figures/{plot.name}.svg", *more]) if plot.name else ""
    return {"svg": base64.b64encode(files["svg"]).decode(), "caption": plot.caption, "saved": saved}


def _cells(table: Table, most: int) -> tuple[list[list[str]], str]:
    """The header and the first rows as text, and the caption."""
    frame = table.frame
    rows = [list(row) for row in zip(*(_column(list(c)) for _, c in frame.head(most).items()), strict=True)]
    note = f" The first {most} of {len(frame):,} rows are shown." if len(frame) > most else ""
    return [[str(name) for name in frame.columns], *rows], (table.caption + note).strip()


def _column(values: list[Any]) -> list[str]:
    """Floats of like size get the same number of decimals, so that their points line up."""
    cells = [_cell(value) for value in values]
    shown = [
        (v, cell) for v, cell in zip(values, cells, strict=True) if isinstance(v, float) and math.isfinite(v)
    ]
    sizes = [abs(value) for value, _ in shown if value]
    if not sizes or any("e" in cell for _, cell in shown) or max(sizes) > 1000 * min(sizes):
        return cells
    needed = max(len(cell.partition(".")[2]) for _, cell in shown)
    decimals = min(needed, max(4 - math.floor(math.log10(max(sizes))), 0))
    return [
        f"{v:.{decimals}f}" if isinstance(v, float) and math.isfinite(v) else c
        for v, c in zip(values, cells, strict=True)
    ]


def _cell(value: Any) -> str:
    if isinstance(value, numbers.Integral) or not isinstance(value, numbers.Real):
        return "–" if value is None else str(value)
    if math.isnan(value):
        return "–"
    return f"{float(value):.0f}" if 1e4 <= abs(float(value)) < 1e15 else f"{float(value):.4g}"


def _plain(part: str | Table) -> str:
    if isinstance(part, str):
        return textwrap.fill(part, 100)
    rows, caption = _cells(part, TERMINAL_ROWS)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligns = [str.rjust if kind.kind in "iuf" else str.ljust for kind in part.frame.dtypes]
    lines = ["  ".join(a(c, w) for a, c, w in zip(aligns, row, widths, strict=True)).rstrip() for row in rows]
    return "\n".join([*textwrap.wrap(caption, 100), *lines])
