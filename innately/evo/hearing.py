"""From recordings to what the input units receive, as a run's model and settings have it."""

import logging

import numpy as np

from innately.datasets.speech import Corpus, Recording
from innately.datasets.speech.features import is_like_spectrum
from innately.datasets.speech.npy import check_width
from innately.errors import InputError
from innately.evo import frontend
from innately.evo.config import EvolveConfig
from innately.evo.equations import Equations, spectrum_by
from innately.evo.frontend import Frontend, network_input, rescaled

CALIBRATION_SECONDS, GLANCE_SECONDS = 600, 30
MOST_CLIPPED = 0.05
MOST_SHIFT, MOST_STRETCH = 1 / 3, 3  # of a typical band's range, against the one that the settings give
MOST_KEPT = 1 << 25  # numbers: an hour and a half of 64 bands
logger = logging.getLogger("innately.evo")


class Ear:
    """The front end of a model, with the fixed processing that follows it."""

    def __init__(self, equations: Equations, settings: Frontend):
        equations.check_spectrum()
        self.own, self.bands, self.settings = equations.spectrum, equations.bands, settings
        self._kept: dict[Recording, np.ndarray] = {}
        self._room = MOST_KEPT if self.own or settings != Frontend() else 0

    def spectrum(self, sound: Recording | np.ndarray, level: float | None = None) -> np.ndarray:
        """The spectrum of a recording or of samples. A recording of features has only those."""
        if isinstance(sound, Recording):
            if not sound.has_audio or not (self.own or self.settings.level != "file"):
                return checked_spectrum(sound.spectrum, self.bands, sound.name)
            sound = sound.audio()
        if self.own:
            return spectrum_by(self.own, self.bands, sound)
        return frontend.spectrum(sound, self.settings, level)

    def input(self, recording: Recording) -> np.ndarray:
        """What the input units receive. Some is kept, since every tape asks again."""
        if (found := self._kept.get(recording)) is None:
            found = network_input(self.spectrum(recording), self.settings)
            if found.size <= self._room:
                self._kept[recording], self._room = found, self._room - found.size
        return found


def checked_spectrum(spectrum: np.ndarray, bands: int, source: str = "a spectrum") -> np.ndarray:
    check_width(np.shape(spectrum), bands, source)
    return spectrum


def calibrated(config: EvolveConfig, equations: Equations, train: Corpus) -> EvolveConfig:
    """The settings, with the range, level and mean that the front end needs taken from training speech."""
    settings = _with_range(config.frontend, equations, train)
    if settings.level == "running" and settings.lowest_level is None:
        sample = train.sample(CALIBRATION_SECONDS).recordings
        settings = settings.with_level_of([each.audio() for each in sample if each.has_audio])
    if settings.normalise == "running" and not settings.mean:
        sample = train.sample(CALIBRATION_SECONDS).recordings
        heard = map(Ear(equations, settings).spectrum, sample)
        settings = settings.with_mean_of([rescaled(each, settings) for each in heard])
    return config.model_copy(update={"frontend": settings})


def _with_range(settings: Frontend, equations: Equations, train: Corpus) -> Frontend:
    """Features are brought to the range that the built-in neurons expect, unless they are like a spectrum."""

    def heard(seconds: float) -> np.ndarray:
        return np.concatenate(list(map(Ear(equations, settings).spectrum, train.sample(seconds).recordings)))

    if not train.has_audio and not is_like_spectrum(heard(GLANCE_SECONDS)):
        if settings.scale != "linear":
            logger.info(f"Features are not a spectrum, so frontend.scale = {settings.scale} is left out.")
        settings = settings.model_copy(update={"scale": "linear", "rescale": settings.rescale is not False})
    if settings.low or settings.high:
        _check_range(settings, **_range_of(heard(CALIBRATION_SECONDS)))
    elif settings.rescale:
        settings = settings.model_copy(update=_range_of(heard(CALIBRATION_SECONDS)))
    clips = equations.papers_activity or settings.normalise in ("running", "centre")
    if equations.spectrum and settings.rescale is None and clips:
        outside = np.mean(np.abs(heard(GLANCE_SECONDS) - 0.5) > 0.5)
        if outside > MOST_CLIPPED:
            logger.warning(
                f"{outside:.0%} of the model's spectrum lies outside 0…1, to which its inputs are clipped. "
                "Set frontend.rescale to true to bring it within, or to false to keep it so."
            )
    return settings


def _check_range(settings: Frontend, low: tuple[float, ...], high: tuple[float, ...]) -> None:
    """Refuse a given range that is far from the speech's own, as that of a run on other features is."""
    lows, highs = np.array(settings.low, np.float32), np.array(settings.high, np.float32)
    if not (settings.rescale and lows.size == highs.size == len(low) and (lows < highs).all()):
        raise InputError(
            "frontend.low and frontend.high need frontend.rescale, and a rising pair of numbers for "
            f"each of the {len(low)} bands; leave them out"
        )
    start, end = (rescaled(np.array(each), settings) for each in (low, high))
    shift, width = np.median(np.abs((start + end) / 2 - 0.5)), np.median(end - start)
    if shift > MOST_SHIFT or not 1 / MOST_STRETCH <= width <= MOST_STRETCH:
        raise InputError(
            "frontend.low and frontend.high do not fit this speech, and may be from a run on other features; "
            "leave out those and frontend.mean, and they are filled in anew"
        )


def _range_of(frames: np.ndarray) -> dict[str, tuple[float, ...]]:
    """Each band's `low` and `high`, as the shortest decimals that give the same float32."""
    mean, deviation = frames.mean(axis=0, dtype=float), frames.std(axis=0, dtype=float)
    reach = np.where(deviation > 1e-6 * np.abs(mean), 3 * deviation, 0.5 + np.abs(mean))  # it may be constant
    ends = {"low": mean - reach, "high": mean + reach}
    return {name: tuple(float(str(x)) for x in each.astype(np.float32)) for name, each in ends.items()}
