"""The criterion by which a genome attunes. It is fixed here, and takes nothing from a result."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from innately.evo.abx.resampling import Resampled, Spread
from innately.evo.probes.claims import MARGIN
from innately.statistics import holm

ATTUNES, DOES_NOT, UNCLEAR = "attunes", "does not attune", "cannot tell"
LEVEL = 0.025
"""One-sided, to match a 95% interval."""

Errors = Mapping[str, Mapping[str, Resampled]]
"""For each test language and each rearing, the `(ages,)` errors. The first age is birth."""


class Pair(NamedTuple):
    """Two languages, each with its `(ages,)` native advantage over lives reared on the other."""

    language: str
    other: str
    first: Resampled
    second: Resampled

    @property
    def interaction(self) -> Spread:
        """`(ages,)`. A language that is harder, or a rearing that is better for both, cancels in this sum."""
        return Spread.of_sum(self.first, self.second)

    @property
    def growth(self) -> Spread:
        """How far the interaction rises along a straight line through the snapshots, in their order."""
        places = np.linspace(-0.5, 0.5, len(self.first.lives))
        weights = places / (places @ places)
        parts = (Resampled(weights @ x.lives, weights @ x.without) for x in (self.first, self.second))
        return Spread.of_sum(*parts)

    def tests(self) -> dict[str, tuple[Spread, float]]:
        """Each figure that the criterion needs, and the value that it must clearly pass."""
        first, second = self.first[-1], self.second[-1]
        return {
            "interaction": (Spread.of_sum(first, second), MARGIN),
            "growth": (self.growth, 0),
            "advantage": (Spread.of_sum(first), 0),
            "other_advantage": (Spread.of_sum(second), 0),
        }


def pairs_of(errors: Errors) -> list[Pair]:
    """Every two languages that were both heard and tested."""
    return [
        Pair(a, b, errors[a][b] - errors[a][a], errors[b][a] - errors[b][b])
        for a, b in combinations(errors, 2)
    ]


def verdict_table(pairs: list[Pair]) -> pd.DataFrame:
    """A pair must pass all its tests, so its p-value is their largest. Holm's method allows for pairs."""
    tests = [pair.tests() for pair in pairs]
    p_values = holm(np.array([np.max([x.p_above(least) for x, least in each.values()]) for each in tests]))
    rows = []
    for pair, own, p in zip(pairs, tests, p_values, strict=True):
        figures = {k: float(v) for name, (x, _) in own.items() for k, v in x.columns(name).items()}
        verdict, reason = _judge(pair, figures, p)
        rows.append({"language": pair.language, "other": pair.other, "verdict": verdict} | figures)
        rows[-1] |= {"p_holm": p, "reason": reason}
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["language", "other", "verdict", "reason"])


def _judge(pair: Pair, figures: Mapping[str, float], p: float) -> tuple[str, str]:
    if p < LEVEL:
        return ATTUNES, "Each language is heard best by the lives reared on it, and more so with age."
    if figures["interaction_high"] <= MARGIN:
        return DOES_NOT, f"The interaction is clearly under {MARGIN:g} point."
    if not figures["interaction_low"] > MARGIN:
        return UNCLEAR, (
            f"The interaction is neither clearly over {MARGIN:g} point nor clearly under. More lives, trials "
            "or test speech would narrow it."
        )
    for name, language, other in (
        ("advantage", pair.language, pair.other),
        ("other_advantage", pair.other, pair.language),
    ):
        if not figures[f"{name}_low"] > 0:
            return UNCLEAR, (
                f"There is an interaction, but {language} is not clearly heard best by the lives reared on "
                f"it, so {other} may only be the better teacher."
            )
    if not figures["growth_low"] > 0:
        return UNCLEAR, "There is an interaction at the last age, but it does not clearly grow with age."
    return UNCLEAR, "It meets the criterion alone, but not once the number of pairs is allowed for."
