"""The five claims of Nakisa and Plunkett (1997): for each, its tests, its controls and their criteria."""

from collections.abc import Mapping

import numpy as np

from innately.evo.abx.resampling import Resampled
from innately.evo.probes.continua import CONSONANTAL, Perception
from innately.evo.probes.rearing import (
    FILTERED,
    MINUTE,
    NOISES,
    NOISY,
    NOTHING,
    SILENCE,
    SPEECH,
    Condition,
    Reared,
)
from innately.evo.probes.units import feature_match
from innately.evo.probes.verdicts import Check, Claim

MARGIN = 1.0  # points of ABX error: a smaller difference counts as none
NOISE_SHARE = 0.5  # of the gain from speech: a network that needs speech gets less than this from any noise
SAME_FEATURES = 0.9  # the mean correlation of paired units
SHARP_RISE = 0.5  # half of the way between the ends, in a fifth of the continuum
PEAK_SHARE = 1 / 3  # steps across the boundary are twice as far apart as the others

NO_AUDIO = "The corpus holds features without audio, so it cannot be filtered or mixed with noise."


class Claims:
    """The claims, from lives reared under every condition. `seconds` is the length of a usual life."""

    def __init__(self, reared: Mapping[Condition, Reared], seconds: float):
        self._reared, self._seconds = reared, seconds
        self._by_sound = {
            c.sound: each for c, each in reared.items() if c.seconds == seconds and not c.foreign
        }
        self._speech, self._untrained = self._by_sound[SPEECH], reared[Condition(NOTHING, 0.0)]

    def share_of_gain(self, reared: Reared) -> Resampled:
        """What these lives gain over no training, as a share of what speech gives; NaN if that is unclear."""
        gain = self._speech_teaches()
        if gain.figure.estimate().low > 0:
            return (self._untrained.abx - reared.abx) / gain.figure
        return Resampled(np.array([np.nan]), np.array([np.nan]))

    def first_four(self) -> list[Claim]:
        return [self.one_minute(), self.any_language(), self.same_features(), self.deprivation()]

    def one_minute(self) -> Claim:
        longest = max(condition.seconds for condition in self._reared)
        minute, long = (self._reared[Condition(SPEECH, seconds)].abx for seconds in (MINUTE, longest))
        test = Check(f"ABX error after 60 s minus that after {longest:g} s", minute - long, below=MARGIN)
        return Claim("One minute of speech is enough to train it.", [test, *self._speech_matters()])

    def any_language(self) -> Claim:
        tests = [
            Check(
                f"ABX error after {name} minus that after speech",
                each.abx - self._speech.abx,
                -MARGIN,
                MARGIN,
            )
            for (name, _, foreign), each in self._reared.items()
            if foreign
        ]
        untested = "No other language was given with --exposure."
        return Claim(
            "It does equally well whichever language it hears.", tests + self._speech_matters(), untested
        )

    def same_features(self) -> Claim:
        text = "It learns the same features from any starting weights, and in noise."
        if NOISY not in self._by_sound:
            return Claim(text, [], NO_AUDIO)
        speech, noisy, newborn = self._speech, self._by_sound[NOISY], self._untrained
        doubt = "Untrained networks may match as well, so the match need not be learned."
        checks = [
            Check("match of features between births", _match(speech, speech), above=SAME_FEATURES),
            Check("match between a clean and a noisy rearing", _match(speech, noisy), above=SAME_FEATURES),
            Check(
                "match between untrained births", _match(newborn, newborn), below=SAME_FEATURES, doubt=doubt
            ),
        ]
        return Claim(text, checks)

    def deprivation(self) -> Claim:
        text = "In silence, or on filtered speech, it forms no useful representation."
        if FILTERED not in self._by_sound:
            return Claim(text, [], NO_AUDIO)
        tests = [
            Check(
                f"ABX gain from {sound}",
                self._untrained.abx - self._by_sound[sound].abx,
                below=MARGIN,
            )
            for sound in (SILENCE, FILTERED)
        ]
        return Claim(text, [*tests, self._speech_teaches()])

    def _speech_teaches(self) -> Check:
        gain, doubt = (
            self._untrained.abx - self._speech.abx,
            "Speech itself does not clearly teach it anything.",
        )
        return Check("ABX gain from speech", gain, above=MARGIN, doubt=doubt)

    def _speech_matters(self) -> list[Check]:
        """Training that noise can do shows nothing about how much speech is enough, or in which language."""
        shares = {
            sound: self.share_of_gain(self._by_sound[sound]) for sound in NOISES if sound in self._by_sound
        }
        known = {sound: share for sound, share in shares.items() if np.isfinite(share.value)}
        if not known:
            return [self._speech_teaches()]
        best = max(known, key=lambda sound: known[sound].value)
        doubt = (
            f"It may not need speech, since training on {best} gives {known[best].value:z.0%} of the gain."
        )
        return [
            self._speech_teaches(),
            *(
                Check(f"share of that gain from {sound}", share, below=NOISE_SHARE, doubt=doubt)
                for sound, share in known.items()
            ),
        ]


def categorical_perception(network: Perception | None, spectrum: Perception) -> Claim:
    """Judged on the mean of the consonant continua, where listeners show it most."""
    text = "Its categories show categorical perception."
    if network is None:
        return Claim(text, [], "It evolved on features that cannot be made from the synthesiser's syllables.")
    rise, share = _consonants(network.rise), _consonants(network.share)
    doubt = "It is not clearly more categorical than the plain spectrum."
    checks = [
        Check("rise of identification across the boundary", rise, above=SHARP_RISE),
        Check("share of discrimination across the boundary", share, above=PEAK_SHARE),
        Check("that share minus the spectrum's", share - _consonants(spectrum.share), above=0, doubt=doubt),
    ]
    return Claim(text, checks)


def _consonants(values: np.ndarray) -> Resampled:
    return Resampled.of_table(values[..., CONSONANTAL].mean(axis=-1))


def _match(first: Reared, second: Reared) -> Resampled:
    """Each even life of `first` against the next of `second`, which had another birth and other speech."""
    matches = [feature_match(*pair) for pair in zip(first.tokens[0::2], second.tokens[1::2], strict=False)]
    return Resampled.of_table(np.array(matches)[:, None])
