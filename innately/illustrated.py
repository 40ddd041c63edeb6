"""What gives a result its `figures`."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Illustrated:
    """A result that names its report, as in `class Mine(Illustrated, report="innately.reports.mine")`.

    The report is the module that holds its `sections`. It is found by name on first use, as a plotting back
    end is, so a study runs and its result loads without any of the code that draws.
    """

    _report: ClassVar[str]

    def __init_subclass__(cls, report: str | None = None) -> None:
        if report is not None:
            cls._report = report

    def figures(self) -> dict[str, Figure]:
        """The report's figures, drawn afresh, by the names of their files. The main one is first."""
        sections = pkgutil.resolve_name(f"{self._report}:sections")
        return pkgutil.resolve_name("innately.reports.page:figures_of")(lambda: sections(self))
