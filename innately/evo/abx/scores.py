"""A code's ABX error with its intervals: on a corpus's phones, or on the triplets that listeners heard."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from innately.datasets.items import Items, Judgements
from innately.errors import InputError
from innately.evo.abx.midpoints import midpoint_distances
from innately.evo.abx.resampling import Jackknife
from innately.evo.abx.trials import Speakers, Triplets, draw_trials, errors_of, grouped
from innately.evo.abx.warping import WholeTokens
from innately.statistics import Estimate, correlation


@dataclass(frozen=True)
class AbxTask:
    """How trials are made and compared."""

    speakers: Speakers
    same_context: bool
    midpoints: bool
    frame_rate: float
    trials: int


@dataclass(frozen=True, eq=False)
class AbxResult:
    """A code's ABX error, in percent. A figure `x` has its 95% interval in `x_low` and `x_high`.

    A whole phone is every frame whose centre lies in it, or the middle 1,000. A phone too short to hold a
    centre is left out. So is a phone that a corpus, but not an item file, has fewer than 8 times. A frame of
    zeros is at a right angle to all but its like. A tie is half an error, and a contrast pools both orders of
    its phones.

    Every ordered pair of phones counts equally, then every speaker of A and B, then every context and speaker
    of X, then every token. Trials are drawn in these proportions. With 400,000, the standard error of the
    drawing is under 0.08 points overall, and about 2 points for one of 700 contrasts.

    Intervals are Student's, from a jackknife that leaves out one speaker at a time, or one recording if there
    is one speaker. For listeners' triplets, the jackknife is over stimuli.
    """

    error: float
    error_low: float
    error_high: float
    task: AbxTask
    contrasts: pd.DataFrame = field(repr=False)
    """A row per `contrast`, hardest first: its `error`, and its number of `trials`. For listeners' triplets
    there is the `listeners_error` too, and the mean `margin`: X's distance from B, less that from A."""
    counts: dict[str, int]
    """How many tokens, phones and speakers, or stimuli, were tested."""
    listeners: dict[str, float] | None = None
    """For listeners' triplets: their own `error`, and how well the margin follows their accuracy, as
    `spearman` and `pearson` over triplets, and as `contrast_spearman` over the means of contrasts."""


def score_items(items: Items, codes: Iterable[np.ndarray], task: AbxTask, fewest: int) -> AbxResult:
    """Score each file's code. Phones with less than `fewest` tokens are left out."""
    items = items if task.midpoints else items.with_frames(task.frame_rate)
    contexts = items.contexts if task.same_context else 0
    if contexts is None:
        raise InputError("for a fixed context, an item file needs the columns prev-phone and next-phone")
    trials = draw_trials(
        items.phones, items.speakers, task.speakers, task.trials, contexts=contexts, fewest=fewest
    )
    if not len(trials.x):
        raise InputError(_why_no_trials(items, task, fewest))
    errors, tested = errors_of(*_distances(items, codes, trials, task)), np.stack(trials)
    speaker = np.unique(items.speakers, return_inverse=True)[1]
    involved = (speaker if speaker.any() else items.file)[tested]
    phones, phone = np.unique(items.phones, return_inverse=True)
    pairs = np.sort(phone[tested[:2]], axis=0)
    rows = []
    for which in grouped(pairs[0] * len(phones) + pairs[1]):
        first, second = phones[pairs[:, which[0]]].tolist()
        row = {"contrast": f"{first} {second}", "phone": first, "other": second, "trials": len(which)}
        rows.append(row | _percent(errors[which], involved[:, which]).columns("error"))
    used = np.isin(phone, pairs)
    counts = {"tokens": int(used.sum()), "phones": len(set(phone[used])), "speakers": len(set(speaker[used]))}
    return AbxResult(*_percent(errors, involved), task, _hardest_first(pd.DataFrame(rows)), counts)


def score_judgements(
    judged: Judgements, codes: Iterable[np.ndarray], seconds: np.ndarray, task: AbxTask
) -> AbxResult:
    """Score each file's code, which lasts its entry of `seconds`, on the triplets that listeners heard."""
    stimuli, trials = judged.stimuli, Triplets(*judged.triplets)
    stimuli = replace(
        stimuli, times=np.where(np.isinf(stimuli.times), seconds[stimuli.file, None], stimuli.times)
    )
    if not task.midpoints and (empty := np.diff(stimuli.frames(task.frame_rate))[:, 0] < 1).any():
        name = stimuli.files[stimuli.file[empty.argmax()]]
        raise InputError(f"a stimulus in {name} is too short to hold the centre of a frame")
    to_a, to_b = _distances(stimuli, codes, trials, task)
    errors, margins, missed = errors_of(to_a, to_b), to_b - to_a, 100 * (1 - judged.accuracy)
    table = pd.DataFrame({"error": 100 * errors.astype(float), "listeners_error": missed, "margin": margins})
    by_contrast = table.groupby(np.full(len(table), "all") if judged.contrasts is None else judged.contrasts)
    contrasts = by_contrast.mean().assign(trials=by_contrast.size()).reset_index(names="contrast")
    listeners = {"error": float(missed.mean())}
    for name, rows in {"spearman": table, "pearson": table, "contrast_spearman": contrasts}.items():
        pair = rows.margin.to_numpy(), -rows.listeners_error.to_numpy()
        listeners |= correlation(*pair, ranks=name != "pearson")[0].columns(name)
    return AbxResult(
        *_percent(errors, judged.triplets),
        replace(task, trials=len(errors)),
        _hardest_first(contrasts),
        {"stimuli": len(stimuli.file)},
        listeners,
    )


def _distances(items: Items, codes: Iterable[np.ndarray], trials: Triplets, task: AbxTask) -> np.ndarray:
    if not task.midpoints:
        return WholeTokens(codes, items.by_file(items.frames(task.frame_rate))).distances(trials)
    moments = zip(codes, items.by_file(items.midpoints(task.frame_rate)), strict=True)
    tokens = np.concatenate([code.take(at, axis=0, mode="clip") for code, at in moments], dtype=np.float64)
    return np.sqrt(midpoint_distances(tokens, trials))


def _percent(errors: np.ndarray, involved: np.ndarray) -> Estimate:
    """The mean error, with an interval over whoever is involved in any of the trials."""
    places = (np.bincount(involved.ravel()) > 0).cumsum() - 1
    value, low, high = Jackknife(places[involved], places[-1] + 1).percent(errors[None]).estimate()
    return Estimate(value, *np.clip([low, high], 0, 100).tolist())


def _hardest_first(contrasts: pd.DataFrame) -> pd.DataFrame:
    return contrasts.sort_values("error", ascending=False, kind="stable", ignore_index=True)


def _why_no_trials(items: Items, task: AbxTask, fewest: int) -> str:
    if task.speakers == "across" and len(set(items.speakers)) == 1:
        return "only one speaker was found, so there is no trial across speakers; add --speakers within"
    third = {"across": "another speaker", "within": "the same speaker again", "any": "a second token"}
    return (
        "no trial can be made: it needs two phones from one speaker, and one of them from "
        + third[task.speakers]
        + ", all between the same neighbours" * task.same_context
        + f". Each phone needs {fewest} tokens" * (fewest > 1)
    )
