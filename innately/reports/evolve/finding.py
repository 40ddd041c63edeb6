"""What an evolution found, in two or three sentences."""

import pandas as pd

from innately.evo.result import BEST, MIDPOINTS, OWN_INPUT, PLAIN, UNEVOLVED, WHOLE, EvolveResult

WHERE = {WHOLE: "on whole phones", MIDPOINTS: "at phones' midpoints"}
CLEAR_POINTS = 1.0  # lives of one genome differ by some tenths of a point
STRONG = "The preset “strong” goes past the paper to find a better code: innately evolve strong."


def finding(result: EvolveResult) -> str:
    """Whether the network has earned anything over what its input units receive."""
    errors = result.abx.set_index("code")[result.measure]
    network, heard = errors[BEST], errors[OWN_INPUT if OWN_INPUT in errors else PLAIN]
    if pd.isna(network - heard):
        return " ".join(filter(None, [result.caveat, _why_no_error(result)]))
    verdict = (
        f"The evolved network tells phones apart {_compared(network, heard)} its own input: its ABX error "
        f"{WHERE[result.measure]}, for {result.held_out}, is {network:.1f}% against {heard:.1f}%."
    )
    config = result.config
    is_papers = config.model == "paper" and not result.own_rule and not config.strategy.directions
    advice = STRONG if is_papers and network >= heard - CLEAR_POINTS else ""
    if result.so_far:
        return f"{result.caveat} {verdict} {_gain_so_far(result)}".strip()
    unevolved = f"Genomes that have not evolved have an error of {errors[UNEVOLVED]:.1f}%."
    gain = _across_sweep(result) if config.runs > config.replicates else unevolved
    return f"{verdict} {gain} {advice}".strip()


def dissent(result: EvolveResult) -> list[str]:
    """A sentence, if midpoints would give another verdict than whole phones do."""
    errors = result.abx.set_index("code")
    network, heard = errors.loc[BEST], errors.loc[OWN_INPUT if OWN_INPUT in errors.index else PLAIN]
    how, leading = (_compared(network[each], heard[each]) for each in (MIDPOINTS, result.measure))
    if how == leading or pd.isna(network[MIDPOINTS]):
        return []
    return [f"The two measures disagree: at midpoints, the network does {how} its input."]


def _compared(error: float, other: float) -> str:
    if abs(error - other) <= CLEAR_POINTS:
        return "about as well as"
    return "better than" if error < other else "worse than"


def _across_sweep(result: EvolveResult) -> str:
    swept = sorted(result.config.sweep)
    points = result.runs.groupby(swept, as_index=False)[result.measure].median().sort_values(result.measure)
    low, high = (
        f"{point[result.measure]:.1f}% ({', '.join(f'{name} {point[name]:g}' for name in swept)})"
        for _, point in points.iloc[[0, -1]].iterrows()
    )
    median = "median " * (result.config.replicates > 1)
    return f"Across the sweep, the {median}error runs from {low} to {high}."


def _gain_so_far(result: EvolveResult) -> str:
    if result.validation is None or len(result.validation) < 2:
        return ""
    return f"The best of the first population had {result.validation.validation_error.iloc[0]:.1f}%."


def _why_no_error(result: EvolveResult) -> str:
    if not result.so_far:
        return "The test speech has too few tokens of each phone to say how good the evolved code is."
    return (
        "It has no validation error, so only its fitness shows how it is going. “innately probe” scores it "
        "now, and the setting validation.speakers scores a new run as it goes."
    )
