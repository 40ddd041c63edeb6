"""Matplotlib figures in the reports' style, and their files. Nothing here imports `pyplot`."""

import io
import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import rc_context, rcsetup, ticker
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from innately.reports.colours import COLOURS

PNG_DPI = 300
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.prop_cycle": rcsetup.cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9.5,
    "legend.frameon": False,
}
_TRUETYPE: dict[Any, Any] = {"pdf.fonttype": 42, "ps.fonttype": 42}
"""Journals refuse Matplotlib's usual Type 3 fonts."""
_FILES: dict[Any, Any] = _TRUETYPE | {"svg.fonttype": "none", "svg.hashsalt": "innately"}
_OPTIONS: dict[str, dict[str, Any]] = {
    "svg": {"dpi": 150, "metadata": {"Date": None, "Creator": None}},
    "pdf": {"dpi": PNG_DPI, "metadata": {"CreationDate": None}},
    "png": {"dpi": PNG_DPI},
}
_NO_GLYPH = "Glyph .* missing"
_settings = threading.RLock()  # Matplotlib's belong to the whole process
logger = logging.getLogger(__name__)


@contextmanager
def style() -> Iterator[None]:
    """What figures are made in. Afterwards the user's settings are as they were."""
    with _settings, rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", _NO_GLYPH)  # in an SVG, the browser draws the text
        yield


class Drawing(Figure):
    """A figure that keeps its style wherever it is drawn, since Matplotlib makes ticks only then."""

    def draw(self, renderer: Any) -> None:
        with _settings, rc_context(_STYLE):
            _plain_ticks(self)
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:
        """`PdfPages` embeds its fonts later, under the user's settings, so those must hold throughout."""
        with _settings, rc_context({} if hasattr(fname, "savefig") else _TRUETYPE):
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        """Shows it in a notebook that has not loaded `pyplot`."""
        content = io.BytesIO()
        self.savefig(content, format="png")
        return content.getvalue()


def rendered(drawing: Figure, formats: tuple[str, ...], name: str) -> dict[str, bytes]:
    """A figure's file in each format, within `style`. It is laid out once, and not by each `savefig`."""
    files, lacking = {}, False
    if layout := drawing.get_layout_engine():
        FigureCanvasAgg(drawing)
        drawing.set_dpi(PNG_DPI)  # coarse pixels would round the widths of text, and labels be cut off
        _plain_ticks(drawing)
        layout.execute(drawing)
        with rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
            drawing.set_layout_engine(None)
    for kind in formats:
        content = io.BytesIO()
        with _settings, rc_context(_FILES), warnings.catch_warnings(record=True) as raised:
            warnings.filterwarnings("ignore" if kind == "svg" else "always", _NO_GLYPH)
            drawing.savefig(content, format=kind, **_OPTIONS[kind])
        files[kind] = content.getvalue()
        lacking |= any(str(warning.message).startswith("Glyph") for warning in raised)
    if lacking:
        logger.warning(
            f"Matplotlib's font lacks some letters of the figure {name}, so only its SVG shows them. "
            "Name a font that has them as `font.family` in your matplotlibrc."
        )
    return files


def _plain_ticks(drawing: Figure) -> None:
    """A logarithmic axis would write its numbers as mathematics."""
    for axis in (axis for axes in drawing.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), ticker.LogFormatterMathtext):
            axis.set_major_formatter("{x:g}")
        if isinstance(axis.get_minor_formatter(), ticker.LogFormatterMathtext):
            axis.set_minor_formatter(ticker.LogFormatter())
