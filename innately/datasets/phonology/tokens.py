"""Reading a template or a pattern from left to right, and pointing at a mistake in it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from innately.datasets.phonology.spelling import plain_dashes
from innately.errors import InputError

LONGEST_TEXT = 10_000
SIGN_VALUES = {"+": 1.0, "-": -1.0, "0": 0.0}


class Scanner:
    """A text and a position in it."""

    def __init__(self, text: str, kind: str) -> None:
        if len(text) > LONGEST_TEXT:
            raise InputError(f"a {kind} is longer than the limit of {LONGEST_TEXT:,} characters")
        self.text, self.kind = re.sub(r"\s", " ", plain_dashes(text)), kind
        self.position = 0
        self._skip_spaces()

    def take(self, expression: str) -> re.Match[str] | None:
        """Move past a regular expression, if it stands next."""
        match = re.compile(expression).match(self.text, self.position)
        if match:
            self.position = match.end()
            self._skip_spaces()
        return match

    def expect(self, expression: str, description: str) -> re.Match[str]:
        """Move past a regular expression that must stand next."""
        if match := self.take(expression):
            return match
        raise self.mistake(f"expected {description}")

    def signed_features(self) -> list[tuple[str, float]]:
        """The rest of a natural class such as `[+high, -back]`, after its opening bracket."""
        signs: list[tuple[str, float]] = []
        while not (signs and self.take(r"\]")):
            match = self.expect(
                r"([-+0]) ?(\w[\w ]*?) *(?=[-+,\]]|(?<= )0),?", "a feature such as +high, or ]"
            )
            signs.append((match[2], SIGN_VALUES[match[1]]))
        return signs

    def mistake(self, message: str, position: int | None = None) -> InputError:
        """An error that shows the text with a mark under a position, by default the present one."""
        position = self.position if position is None else position
        start = max(0, position - 60)
        shown = self.text[start : position + 40]
        return InputError(f"in the {self.kind}: {message}\n    {shown}\n    {' ' * (position - start)}^")

    @contextmanager
    def pointing_at(self, position: int) -> Iterator[None]:
        """Mark this position in any `InputError` that arises."""
        try:
            yield
        except InputError as error:
            raise self.mistake(str(error), position) from error

    def _skip_spaces(self) -> None:
        while self.text[self.position : self.position + 1] == " ":
            self.position += 1
