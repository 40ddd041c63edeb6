"""What an experiment found, in two or three sentences."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from innately.reports.rnn.names import capital, joined
from innately.rnn.experiment.analysis import PEOPLE
from innately.rnn.experiment.result import UNTRAINED, ExperimentResult

MOST_NAMED = 3
UNITS = {"probability": "percentage points", "score": "nats"}


def headline(result: ExperimentResult) -> str:
    """It speaks of the first learner and then of the others or, given answers, of which is most like them."""
    name = result.names[0]
    if np.isnan(result.trained.score).all():
        return "Every network diverged, so there is no result. Lower `learning_rate`."
    if (likeness := ranked(result, result.likeness)) is not None:
        return " ".join(filter(None, _likeness(result, likeness)))
    sentences = [_effects(result, name), _others(result), _fit(result) or _controls(result, name)]
    return " ".join(filter(None, sentences))


def ranked(result: ExperimentResult, fit: pd.DataFrame | None) -> pd.DataFrame | None:
    """The learners, closest first; that one untrained; and the baselines. None if no learner has an r."""
    if fit is None:
        return None
    fit = fit.sort_values("r", ascending=False, kind="stable")
    if (learners := fit[fit["model"].isin(result.names)])["r"].isna().all():
        return None
    controls = (
        fit["model"].isin([learners["model"].iloc[0] + UNTRAINED]),
        fit["model"].isin(list(result.baselines)),
    )
    return pd.concat([learners, *(fit[chosen] for chosen in controls)])


def verdicts(effects: pd.DataFrame) -> pd.Series:
    """1 where an effect is shown, −1 where its reverse is, 0 for neither, and NaN if it is untested."""
    return (np.sign(sizes(effects)) * (effects["p"] < 0.05)).where(effects["p"].notna())


def sizes(effects: pd.DataFrame, end: str = "") -> pd.Series:
    """The differences that were tested, or the `end` of their intervals: in percentage points, or in nats."""
    return (100 * effects[f"probability{end}"]).where(
        effects["tested"] == "probability", effects[f"score{end}"]
    )


def signed(size: float, tested: str) -> str:
    decimals = 1 if tested == "probability" else 2
    return f"{round(size, decimals) + 0:+.{decimals}f}".replace("-", "−")


def rounded(value: float, decimals: int = 2) -> str:
    return "–" if np.isnan(value) else f"{value:z.{decimals}f}".replace("-", "−")


def _with_interval(row: pd.Series, name: str, words: str = "") -> str:
    """With a third decimal where two would hide which side of zero the interval ends on."""
    values = row[[name, f"{name}_low", f"{name}_high"]].astype(float)
    value, low, high = (rounded(each, 3 if values.abs().min() < 0.005 else 2) for each in values)
    return value if values.isna().any() else f"{value} ({words}{low} to {high})"


def _likeness(result: ExperimentResult, rows: pd.DataFrame) -> Iterator[str]:
    learners = rows[rows["model"].isin(result.names)].dropna(subset="r")
    learners = learners.assign(model=[f"“{name}”" if "," in name else name for name in learners["model"]])
    best, others = learners.iloc[0], learners[1:]
    subjects = f"{best['subjects']:,} participant{'s' * int(best['subjects'] != 1)}"
    fit = f"r = {_with_interval(best, 'r', '95% interval ')}"
    if np.isnan(best["r_low"]):
        yield f"{best['model']} has {fit} with the answers of {subjects}."
        yield "That is too few participants or words for an interval, so no model can be called the closest."
        return
    whose = f"the answers of the {subjects}"
    alone, level = others.empty, others[~(others["lead_low"] > 0)]
    if alone:
        follows = (
            "follows"
            if best["r_low"] > 0
            else "runs against"
            if best["r_high"] < 0
            else "does not clearly follow"
        )
        yield f"The learner, {best['model']}, {follows} {whose}: {fit}."
        yield _effects(result, rows["model"].iloc[0]) if len(result.effects) else ""
    elif not best["r_low"] > 0:
        yield f"No learner clearly follows {whose}; the nearest, {best['model']}, has {fit}."
    elif level.empty:
        yield f"Of the {len(result.names)} learners, {best['model']} is most like the {subjects}, at {fit}."
    else:
        rivals = joined(list(level["model"]), "or") if len(level) <= 2 else f"{len(level)} other learners"
        yield f"{capital(whose)} do not tell {best['model']} from {rivals}; the former has {fit}."
    if leads := [f"{row['model']} by {_with_interval(row, 'lead')}" for _, row in others[:2].iterrows()]:
        yield f"It leads {joined(leads)}."
    yield _beside_counting(result, rows)


def _beside_counting(result: ExperimentResult, rows: pd.DataFrame) -> str:
    if (counted := rows[rows["model"].isin(list(result.baselines))].dropna(subset="r")).empty:
        return ""
    rival = counted.iloc[0]
    beside = f"the best n-gram model, the {rival['model']}, has r = {rounded(rival['r'])}"
    if (counted["lead_low"] > 0).all():
        return f"It is also closer than mere counting: {beside}."
    if rival["lead_high"] < 0:
        return f"But mere counting comes closer: {beside}."
    return f"It is not clearly closer than mere counting: {beside}."


def _own(result: ExperimentResult, model: str) -> pd.DataFrame:
    own = result.effects[result.effects["model"] == model].set_index("effect")
    return own.assign(verdict=verdicts(own), size=sizes(own))


def _effects(result: ExperimentResult, name: str) -> str:
    own, subjects = _own(result, name), len(result.table.names)
    opening = f"Over {subjects:,} subject{'s' * (subjects != 1)}, {name}"
    if own["verdict"].isna().all():
        means = result.means().query("model == @name")["probability"]
        span = " to ".join(dict.fromkeys(f"{mean:.2f}" for mean in (means.min(), means.max())))
        cause = "There are too few subjects to test" if len(own) else "Set `by` or `effects` to test"
        return f"{opening} has a mean probability of {span}. {cause} a difference."
    units = {tested: f" {unit}" for tested, unit in UNITS.items()}

    def named(effect: Any) -> str:
        """Each unit is given once."""
        size, tested = own["size"][effect], own["tested"][effect]
        return f"“{effect}” ({signed(size, tested)}{units.pop(tested, '')})"

    if len(own) > MOST_NAMED:
        counts, largest = own["verdict"].value_counts(), own["size"].abs().idxmax()
        reverse = f" and the reverse of {counts[-1]}" if -1 in counts else ""
        shown = f"{counts.get(1, 'none')} of the {len(own)} effects{reverse}"
        return f"{opening} shows {shown}; the largest difference is {named(largest)}."
    clauses = []
    for verdict, verb in ((1, "shows"), (-1, "shows the reverse of"), (0, "does not clearly show")):
        if parts := [named(effect) for effect in own.index[own["verdict"] == verdict]]:
            clauses.append(f"{verb} {joined(parts, 'and' if verdict else 'or')}")
    return f"{opening} {'; it '.join(clauses)}."


def _others(result: ExperimentResult) -> str:
    """Whether people, or else the other learners, show the same effects."""
    own, people = _own(result, result.names[0])["verdict"], _own(result, PEOPLE)["verdict"].dropna()
    if len(people) and own.notna().any():
        differing = people[people != own[people.index]]
        if not 0 < len(differing) <= MOST_NAMED:
            return (
                f"People differ on {len(differing)} of them." if len(differing) else "People show the same."
            )
        clauses = [
            f"{verb} {joined(names, 'and' if verdict else 'or')}"
            for verdict, verb in ((1, "show"), (-1, "show the reverse of"), (0, "do not show"))
            if (names := [f"“{effect}”" for effect in differing.index[differing == verdict]])
        ]
        return f"Unlike it, people {'; they '.join(clauses)}."
    if len(result.names) == 1 or own.isna().all():
        return ""
    others = [name for name in result.names[1:] if not _own(result, name)["verdict"].equals(own)]
    if len(others) > 2:
        return f"Of the other {len(result.names) - 1} learners, {len(others)} show something else."
    return f"The result is different for {joined(others)}." if others else "Every learner shows the same."


def _fit(result: ExperimentResult) -> str:
    if result.fit is None or not len(known := (fit := result.fit.set_index("model"))["r"].dropna()):
        return ""
    if not len(learners := known[known.index.isin(result.names)]):
        return ""
    best, counted = learners.idxmax(), known[known.index.isin(list(result.baselines))]
    who = "The learner" if len(result.names) == 1 else f"The closest of the learners, {best},"
    if len(learners) > 1 and not (fit["lead_low"][learners.index.drop(best)] > 0).all():
        who = f"No learner is clearly the closest; {best}"
    beside = [f"{rounded(known[best + UNTRAINED])} untrained"] if best + UNTRAINED in known else []
    beside += (
        [f"{rounded(counted.max())} for the best n-gram model ({counted.idxmax()})"] if len(counted) else []
    )
    beside += [f"a ceiling of {ceiling:.2f}"] if np.isfinite(ceiling := fit["ceiling"].iloc[0]) else []
    against = f", against {joined(beside)}" if beside else ""
    return f"{who} fits people at r = {rounded(learners.max())} over {fit['cells'].iloc[0]} cells{against}."


def _controls(result: ExperimentResult, name: str) -> str:
    """How many of the learner's effects need no learning, or only counting."""
    own = _own(result, name)["verdict"]
    if not len(shown := own[own.abs() == 1]):
        return ""

    def alike(model: str) -> int:
        return int((_own(result, model)["verdict"][shown.index] == shown).sum())

    best, before = max(result.baselines, key=alike, default=None), alike(name + UNTRAINED)
    if len(shown) == 1:
        untrained = f"That difference is {'already there' if before else 'absent'} before training"
        counted = f"the {best} model has it too" if best and alike(best) else "no n-gram model has it"
    else:
        untrained = f"The untrained learner has {before or 'none'} of those {len(shown)} differences"
        counted = f"the {best} model has {alike(best)}" if best and alike(best) else "no n-gram model has any"
    return f"{untrained}, and {counted}." if best else f"{untrained}."
