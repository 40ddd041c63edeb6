"""What a probe found, in a few plain sentences."""

import numpy as np
import pandas as pd

from innately.evo.probes.claims import MARGIN, NOISE_SHARE
from innately.evo.probes.rearing import NOISES, NOTHING, SPEECH, SWELLING
from innately.evo.probes.result import (
    GENOME,
    GENOME_OFF,
    NETWORK,
    NETWORK_OFF,
    OWN_INPUT,
    RANDOM_SEARCH,
    ProbeResult,
)


def findings(found: ProbeResult) -> str:
    """How good the code is, whether it needs speech, and how the claims fared."""
    return f"{_quality(found)} {_need_of_speech(found)} {_tally(found)}"


def _quality(found: ProbeResult) -> str:
    codes = found.codes.set_index("code")
    kind, tokens = ("_whole", "whole phones") if found.has_whole_phones else ("", "phones' midpoints")
    errors = codes[f"abx{kind}"]
    own = [NETWORK, NETWORK_OFF, GENOME, GENOME_OFF, OWN_INPUT, RANDOM_SEARCH]
    yardstick = errors.drop(own, errors="ignore").idxmin()
    rivals = {
        OWN_INPUT: OWN_INPUT,
        RANDOM_SEARCH: "the best of a random search",
        yardstick: f"the best standard code ({yardstick})",
    }
    interval = codes[f"abx{kind}_low"][NETWORK]
    *first, last = (
        f"{_standing(codes.loc[code], f'lead{kind}')} {phrase}"
        for code, phrase in rivals.items()
        if code in codes.index
    )
    return (
        f"The network's ABX error on {tokens} is {errors[NETWORK]:.1f}%, which is {', '.join(first)} and "
        f"{last}." + " There are too few test speakers for an interval." * bool(np.isnan(interval))
    )


def _standing(code: pd.Series, lead: str) -> str:
    if code[f"{lead}_low"] <= 0 <= code[f"{lead}_high"] and abs(code[lead]) < MARGIN:
        return "not clearly different from"
    doubt = "perhaps " * (not (code[f"{lead}_low"] > 0 or code[f"{lead}_high"] < 0))
    return f"{doubt}{abs(code[lead]):.1f} points {'better' if code[lead] > 0 else 'worse'} than"


def _need_of_speech(found: ProbeResult) -> str:
    own = found.conditions[~found.conditions.foreign]
    life = own[own.seconds == found.network.config.train_seconds].set_index("sound")
    before, after = own.abx[own.sound == NOTHING].item(), life.abx[SPEECH]
    change = f"Hearing speech takes its genome's error at midpoints from {before:.1f}% to {after:.1f}%"
    noises = life[life.index.isin(NOISES)]
    if not set(SWELLING) & set(noises.index):
        return f"{change}, but this probe lacks the controls to say whether it needs speech; probe again."
    if np.isnan(noises.share).all() or before - after < MARGIN:
        return f"{change}, which is too small or too uncertain to count as a gain."
    best = noises.share.idxmax()
    gives = f"training on {best} gives {noises.share[best]:z.0%} of that gain"
    if (noises.share_high < NOISE_SHARE).all():
        return f"{change}, and it needs speech: {gives}, and no other noise gives more."
    if (noises.share_low >= NOISE_SHARE).any():
        part = "most of its learning" if noises.share[best] < 1 else "its learning"
        return f"{change}, but {gives}, so {part} needs no speech."
    return f"{change}; {gives}, which is too uncertain to say whether it needs speech."


def _tally(found: ProbeResult) -> str:
    held, failed = ((found.claims.verdict == verdict).sum() for verdict in ("held", "failed"))
    rest = len(found.claims) - held - failed
    return f"Of the paper's five claims, {held} held, {failed} failed and {rest} could not be judged."
