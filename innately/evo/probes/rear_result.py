"""What a rearing finds."""

from dataclasses import dataclass, fields

import pandas as pd

from innately.evo.probes.attunement import ATTUNES, DOES_NOT, UNCLEAR
from innately.illustrated import Illustrated


@dataclass(frozen=True, eq=False, repr=False)
class RearResult(Illustrated, report="innately.reports.probe.development"):
    """Tidy tables about the development of one genome.

    An `age` is the seconds of sound heard. An `error` is the ABX error on whole phones, in percent. An
    `advantage` is that error less the error of lives reared on the test `language` itself, so it is positive
    where the natives do better. A figure `x` has its 95% interval in `x_low` and `x_high`.

    Method:
    - Labelled speech is split as `evolve` splits it, and up to 20 minutes of each part are used. No life
      hears a recording that is in any language's test. Speech that is shorter than a life is repeated.
    - Life `n` has the same birth weights in every rearing. A snapshot is tested with learning off, on each
      recording from rest, and the lives take the trials in turn.
    - With four test speakers or more, trials are across speakers. With fewer they are within speakers.
    - Intervals are Student's. They add the variance between lives to that from a jackknife over the test
      speakers or, within speakers, over 20 stretches of the test speech. They do not cover the choice of
      voices and microphones that the lives heard, nor the choice of genome.

    Criterion:
    - The interaction of two languages is the sum of their native advantages over each other. A language that
      is harder, or a rearing that adds as much to both, cancels in it.
    - A pair attunes if, at the last age, the interaction is over 1 point, both advantages are over 0, and
      the interaction has grown along a line fitted through the snapshots in their order. All four must be
      clear at one-sided p < 0.025, after Holm's correction for the number of pairs.
    - It does not attune if the interaction's whole interval is under 1 point. Otherwise we cannot tell.
    """

    verdicts: pd.DataFrame
    """A row per pair of labelled languages: the `verdict` and its `reason`; and at the last age the
    `interaction`, its `growth`, the native `advantage` in `language` and the `other_advantage` in `other`."""
    interactions: pd.DataFrame
    """The `interaction` of each such pair at each `age`."""
    errors: pd.DataFrame
    """The `error` and `advantage` for each test `language`, `rearing` and `age`, averaged over contrasts."""
    contrasts: pd.DataFrame
    """The same for each `contrast`. At the last age, `p` is the advantage's two-sided p-value, and `p_holm`
    is corrected over all such rows. Those that you `named` are corrected apart, and have more `trials`."""
    languages: pd.DataFrame
    """A row per `language` or sound: how much of it the lives heard, and what it was tested on."""
    lives: int
    switches: dict[str, float]
    """The age at which each rearing that changes its language does so."""
    evolved_seconds: float
    """The length of the lives in which the genome evolved."""
    synthetic: bool
    """Whether the genome evolved on synthetic speech, or was reared on any."""
    caveat: str = ""
    """Which generation the genome is from, if its run had not finished."""

    @property
    def verdict(self) -> str:
        """`attunes` if any pair of languages does, `does not attune` if none does, or else `cannot tell`."""
        verdicts = set(self.verdicts.verdict)
        return ATTUNES if ATTUNES in verdicts else DOES_NOT if verdicts == {DOES_NOT} else UNCLEAR

    def __repr__(self) -> str:
        speech = " on synthetic speech" if self.synthetic else ""
        return f"<RearResult{speech}: {', '.join(self.languages.language)}; {self.verdict}>"

    def tables(self) -> dict[str, pd.DataFrame]:
        """Each table, by the stem of its file."""
        held = {field.name: getattr(self, field.name) for field in fields(self)}
        marks = {"synthetic": True} if self.synthetic else {}
        return {name: each.assign(**marks) for name, each in held.items() if isinstance(each, pd.DataFrame)}
