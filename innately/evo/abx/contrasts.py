"""The whole-phone ABX error of each contrast of a language, for many snapshots of many lives."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from innately.datasets.items import Items
from innately.datasets.speech import Recording
from innately.evo.abx.resampling import Jackknife, Resampled
from innately.evo.abx.trials import FEWEST_TOKENS, Speakers, Triplets, draw_trials, errors_of, grouped, ranges
from innately.evo.abx.warping import Pairs, WholeTokens

FEWEST_SPEAKERS, MOST_GROUPS, STRETCHES = 4, 40, 20
MOST_TRIALS = 2_000_000
NAMED_TIMES = 32
"""A contrast that was named beforehand gets so many times the usual trials."""

Contrast = tuple[str, str]


class ContrastTest:
    """One set of trials on every pair of common phones, which the lives of a snapshot take in turn.

    With few speakers, an interval over them would say nothing. Then a trial keeps within one speaker, and
    intervals are over stretches of the speech.

    Args:
        trials: How many there are for a contrast, on average.
        named: Pairs of phones to test more closely, each in sorted order.

    Attributes:
        at: For each recording, the frames that lie in its phones.
        contrasts: The numbers of each contrast's trials.
    """

    def __init__(self, recordings: Sequence[Recording], trials: int, named: Sequence[Contrast] = ()):
        items = self.items = Items.of(recordings).with_frames()
        self.speakers = len(set(items.speakers))
        self.kind: Speakers = "across" if self.speakers >= FEWEST_SPEAKERS else "within"
        phones, phone, counts = np.unique(items.phones, return_inverse=True, return_counts=True)
        common = int((counts >= FEWEST_TOKENS).sum())
        count = min(trials * common * (common - 1) // 2, MOST_TRIALS)
        drawn = [draw_trials(phone, items.speakers, self.kind, count)]
        self._overall = np.arange(len(drawn[0].x))
        drawn += [self._trials_of(pair, trials * NAMED_TIMES) for pair in named]
        self.trials = Triplets(*np.concatenate(drawn, axis=1))
        first, second = np.sort(phone[np.stack(self.trials[:2])], axis=0)
        self.contrasts: dict[Contrast, np.ndarray] = {
            (str(phones[first[which[0]]]), str(phones[second[which[0]]])): which
            for which in (grouped(first * len(phones) + second) if len(first) else [])
        }
        self._pairs: dict[tuple[int, ...], Pairs] = {}
        starts, ends = items.frames().T
        self._spans = np.stack([(ends - starts).cumsum() - (ends - starts), (ends - starts).cumsum()], axis=1)
        by_file = zip(items.by_file(starts), items.by_file(ends), recordings, strict=True)
        self.at = [np.minimum(ranges(start, end - start), each.frames - 1) for start, end, each in by_file]

    def errors(self, code: np.ndarray) -> np.ndarray:
        """Each trial's error, from `(lives, frames, dimensions)`: the frames `at`, end to end."""
        tokens = WholeTokens(code, [self._spans] * len(code))
        if code.shape not in self._pairs:
            offsets = np.arange(len(self.trials.x)) % len(code) * len(self._spans)
            self._pairs[code.shape] = tokens.pairs(Triplets(*(numbers + offsets for numbers in self.trials)))
        return errors_of(*tokens.measure(self._pairs[code.shape]))

    def overall(self, errors: np.ndarray, lives: int) -> Resampled:
        """The mean over contrasts of `(..., trials)` errors, in percent."""
        return self._percent(errors, self._overall, lives)

    def each_contrast(self, errors: np.ndarray, lives: int) -> Resampled:
        """`(contrasts, ...)`, likewise."""
        return Resampled.stacked([self._percent(errors, which, lives) for which in self.contrasts.values()])

    def _percent(self, errors: np.ndarray, which: np.ndarray, lives: int) -> Resampled:
        jackknife = Jackknife(self._involved[:, which], self._involved_count)
        return jackknife.percent_by_life(errors[..., which], which % lives, lives)

    @cached_property
    def _groups(self) -> np.ndarray:
        """`(tokens,)`: what an interval treats as independent."""
        if self.kind == "across":
            return np.unique(self.items.speakers, return_inverse=True)[1] % MOST_GROUPS
        return np.arange(len(self._spans)) * STRETCHES // len(self._spans)

    @cached_property
    def _involved(self) -> np.ndarray:
        return self._groups[np.stack(self.trials)]

    @cached_property
    def _involved_count(self) -> int:
        return int(self._groups.max()) + 1

    def _trials_of(self, pair: Contrast, count: int) -> Triplets:
        tokens = np.flatnonzero(np.isin(self.items.phones, pair))
        if not len(tokens):
            return Triplets(*np.zeros((3, 0), np.intp))
        drawn = draw_trials(self.items.phones[tokens], self.items.speakers[tokens], self.kind, count)
        return Triplets(*(tokens[numbers] for numbers in drawn))
