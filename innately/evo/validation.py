"""Validation speakers: training speakers who are set aside, to score a run as it goes."""

from dataclasses import replace
from typing import NamedTuple

from pydantic import Field

from innately.datasets.speech import Corpus
from innately.datasets.speech.sounds import digest_of
from innately.settings import Settings

FEWEST_SPEAKERS = 2  # a trial across speakers needs as many
ONE_IN = 4


class Validation(Settings):
    """How a run is watched."""

    speakers: int = Field(default=0, ge=0, le=1000)
    """Training speakers to set aside and score the best genome on, up to a quarter of them."""
    every: int | None = Field(default=None, ge=1, le=1_000_000_000)
    """Generations between archived genomes. By default few enough to cost little, thinning as a run goes."""


class Parts(NamedTuple):
    """A corpus as an evolution uses it. Only `train` may have a say in which genome is kept."""

    train: Corpus
    validation: Corpus | None
    test: Corpus


def split(corpus: Corpus, settings: Validation, seed: int) -> Parts:
    """`corpus.split(seed)`, less the validation speakers. There are none if too few can be spared."""
    train, test = corpus.split(seed)
    count = min(settings.speakers, len(train.speakers) // ONE_IN)
    if count < FEWEST_SPEAKERS:
        return Parts(train, None, test)
    speakers = set(sorted(train.speakers, key=lambda name: digest_of("validation", str(seed), name))[:count])
    rest = tuple(each for each in train.recordings if each.speaker not in speakers)
    heard = {each.sound.digest for each in rest}
    unheard = tuple(each for each in train.recordings if each.sound.digest not in heard)
    if not unheard:
        return Parts(train, None, test)
    return Parts(replace(train, recordings=rest), replace(train, recordings=unheard), test)
