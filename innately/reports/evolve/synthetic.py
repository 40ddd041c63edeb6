"""The mark that every result from the built-in synthesiser carries."""

from collections.abc import Sequence
from dataclasses import replace

from innately.reports.page import Plot, Section, Table

WARNING = "This genome was evolved or tested on SYNTHETIC speech, which is much simpler than real speech."


def marked(sections: Sequence[Section], synthetic: bool) -> list[Section]:
    """If the speech is synthetic, say so after the finding, in every heading, and inside every figure."""
    if not synthetic:
        return list(sections)
    for part in (part for section in sections for part in section.parts if isinstance(part, Plot)):
        part.figure.suptitle("synthetic speech", x=0.99, ha="right", fontsize=9, color="#b3261e")
    opening: list[str | Table | Plot] = [*sections[0].parts[:1], WARNING, *sections[0].parts[1:]]
    first = replace(sections[0], parts=opening)
    return [replace(each, title=f"{each.title} (synthetic speech)") for each in (first, *sections[1:])]
