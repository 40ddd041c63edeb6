"""All that lives can hear: each corpus's training speech, clean or at each level of noise."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from innately.datasets.speech import Corpus, Recording
from innately.errors import InputError
from innately.evo import validation
from innately.evo.config import EvolveConfig
from innately.evo.frontend import network_input
from innately.evo.hearing import Ear

SHORTEST_TAPE = 60  # frames
MOST_KEPT = 1 << 27  # numbers: half a gigabyte


class World:
    """What the setting `vary` adds to the main corpus.

    Args:
        config: The settings.
        corpus: The main corpus. No other, and no noise, may bring back a speaker whom it holds out.
        corpora: Further labelled speech, in place of `vary.corpora`. Each holds out its own test speakers.
        noise: Sounds, in place of `vary.noise`.
    """

    def __init__(
        self,
        config: EvolveConfig,
        corpus: Corpus,
        corpora: Sequence[Corpus] = (),
        noise: Sequence[Recording] = (),
    ):
        for name, given in (("corpora", corpora), ("noise", noise)):
            if getattr(config.vary, name) and not given:
                raise InputError(f"these settings have vary.{name}; read that, and give it as {name}=...")
        self.seed = config.seed
        self.levels = sorted({level for point in config.points() for level in point.vary.levels()})
        """The signal-to-noise ratios of every point of the sweep. Without noise there are none."""
        held = _held_out(config, corpus) if corpora or noise else set()
        self.corpora = _training_parts(corpora, held, config.split_seed)
        if any((each.has_audio, each.bands) != (corpus.has_audio, corpus.bands) for each in corpora):
            raise InputError("vary.corpora and corpus must all hold audio, or all hold features of one width")
        if self.levels and not corpus.has_audio:
            raise InputError("vary.snr adds noise to audio, but the corpus holds features")
        if noise and not self.levels:
            raise InputError("noise needs a level: set vary.snr, in decibels")
        self._sounds = [each for each in _apart_from(held, noise) if each.spectrum.any()]
        if noise and not self._sounds:
            raise InputError("the sounds of vary.noise are all silence, or speech that the run holds out")
        self._kept: dict[Recording, np.ndarray] = {}
        self._room = MOST_KEPT

    def inputs(self, recording: Recording, ear: Ear) -> np.ndarray:
        """`(levels, frames, bands)`: what the input units receive at each level of noise, or with none."""
        if not self.levels:
            return ear.input(recording)[None]
        if (found := self._kept.get(recording)) is None:
            spectra = map(ear.spectrum, self.noisy(recording, recording.audio()))
            found = np.stack([network_input(each, ear.settings) for each in spectra])
            if found.size <= self._room:
                self._kept[recording], self._room = found, self._room - found.size
        return found

    def noisy(self, recording: Recording, speech: np.ndarray) -> list[np.ndarray]:
        """Samples at each level of noise, or with none. The recording's name and the seed choose it."""
        random = np.random.PCG64([self.seed, zlib.crc32(recording.name.encode(errors="replace"))])
        if self._sounds:
            which, start = map(int, random.random_raw(2))
            sound = self._sounds[which % len(self._sounds)].audio()
            noise = np.resize(np.roll(sound, start % len(sound)), len(speech)) / (sound.std() or np.inf)
        else:
            noise = (random.random_raw(len(speech)) / 2**64 - 0.5) * 12**0.5
        noise = (noise * speech.std()).astype(np.float32)
        return [speech + np.float32(10 ** (-level / 20)) * noise for level in self.levels] or [speech]


def check_corpus(corpus: Corpus, name: str = "the corpus") -> None:
    """Refuse training speech that cannot tell one genome from another."""
    if sum(recording.frames for recording in corpus.recordings) < SHORTEST_TAPE:
        raise InputError(f"{name} has only {corpus.seconds:.2f} s of training speech; evolution needs more")
    if len(corpus.phones) < 2:
        raise InputError(f"{name}'s training speech needs labels for two phones or more")
    if not any(recording.spectrum.any() for recording in corpus.recordings):
        raise InputError(f"{name}'s training audio is all silence")


def _held_out(config: EvolveConfig, corpus: Corpus) -> set[str]:
    _, *parts = validation.split(corpus, config.validation, config.split_seed)
    return {each.sound.digest for part in parts if part for each in part.recordings}


def _apart_from(held: set[str], recordings: Sequence[Recording]) -> tuple[Recording, ...]:
    """Without the sounds that have these digests or, if speakers are known, any other of their speakers'."""
    if len({each.speaker for each in recordings}) == 1:
        return tuple(each for each in recordings if each.sound.digest not in held)
    speakers = {each.speaker for each in recordings if each.sound.digest in held}
    return tuple(each for each in recordings if each.speaker not in speakers)


def _training_parts(corpora: Sequence[Corpus], held: set[str], seed: int) -> list[Corpus]:
    parts = []
    for number, corpus in enumerate(corpora, 1):
        name = f"corpus {number} of vary.corpora"
        try:
            train = corpus.split(seed)[0].recordings
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        parts.append(replace(corpus, recordings=_apart_from(held, train)))
        check_corpus(parts[-1], name)
    return parts
