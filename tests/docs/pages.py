"""The manual's pages, and the blocks of code in them."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    code: str
    file: str | None
    """The name to save it under, if the paragraph before it ends with one and a colon."""


def text(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    whole = text(page)
    for match in FENCE.finditer(whole):
        named = re.search(r"`([\w-]+\.(?:toml|csv|json|py))`:\s*\Z", whole[: match.start()])
        yield Block(match[1], match[2], named and named[1])


def prose(page):
    return FENCE.sub("", text(page))


def commands(code):
    """The arguments that a shell block gives to `innately`, directly or through one of the scripts."""
    for line in code.replace("\\\n", " ").splitlines():
        if match := re.search(r"(?:^innately|scripts/\w+\.sh) (.*?)(?: &)?$", line):
            yield shlex.split(match[1], comments=True)
