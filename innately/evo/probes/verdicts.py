"""The one rule by which every claim is judged."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from innately.evo.abx.resampling import Resampled

Verdict = Literal["held", "failed", "cannot tell"]


@dataclass(frozen=True)
class Check:
    """A figure, and the range in which its whole interval must lie.

    A check with a `doubt` is a control: the doubt says why the claim's tests prove nothing unless it is met.
    """

    measure: str
    figure: Resampled
    above: float = -np.inf
    below: float = np.inf
    doubt: str = ""

    def __str__(self) -> str:
        value, low, high = self.figure.estimate()
        interval = f" (95% interval {low:z.2f} to {high:z.2f})" if low < high else ""
        return f"{self.measure} is {value:z.2f}{interval}, and must be clearly {self.criterion}"

    @property
    def outcome(self) -> Literal["met", "missed", "unclear"]:
        _, low, high = self.figure.estimate()
        if self.above < low and high < self.below:
            return "met"
        return "missed" if high <= self.above or low >= self.below else "unclear"

    @property
    def criterion(self) -> str:
        if np.isfinite(self.above) and self.above == -self.below:
            return f"within ±{self.below:.2g}"
        limits = {"above": self.above, "below": self.below}
        return " and ".join(f"{side} {limit:.2g}" for side, limit in limits.items() if np.isfinite(limit))


@dataclass(frozen=True)
class Claim:
    """A claim fails if a test is missed, and holds if every test and control is met.

    `untested` is the reason to give if there is no test.
    """

    text: str
    checks: Sequence[Check]
    untested: str = ""

    def judge(self) -> tuple[Verdict, str]:
        """The verdict, and its reason."""
        tests = [check for check in self.checks if not check.doubt]
        doubts = list(
            dict.fromkeys(each.doubt for each in self.checks if each.doubt and each.outcome != "met")
        )
        missed = [f"Missed: {check}." for check in tests if check.outcome == "missed"]
        unclear = [f"Too uncertain: {check}." for check in tests if check.outcome == "unclear"]
        if missed:
            return "failed", " ".join(missed + doubts)
        if doubts or unclear or not tests:
            return "cannot tell", " ".join(([] if tests else [self.untested]) + doubts + unclear)
        return "held", "Every test and control was met."
