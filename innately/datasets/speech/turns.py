"""Dividing a conversation between its speakers, so that training never hears a test speaker's turns."""

import numpy as np

from innately.datasets.speech.sounds import Excerpt, Sound
from innately.datasets.speech.spectra import HOP


def split_turns(sound: Sound, spans: list[np.ndarray]) -> list[tuple[Sound, np.ndarray]]:
    """For each speaker's (phones, 2) spans: the frames nearest to their phones, and the spans within those.

    Where two speak at once, both keep the frames.
    """
    frames = sound.samples // HOP
    distances = np.stack([_distances(own, frames) for own in spans])
    nearest = distances.argmin(axis=0)
    turns: list[tuple[Sound, np.ndarray]] = []
    for speaker, own in enumerate(spans):
        kept = (nearest == speaker) | (distances[speaker] == 0)
        dropped = np.concatenate([[0], np.cumsum(~kept)])[np.clip(own[:, :1] // HOP, 0, frames)]
        turns.append((Excerpt(sound, kept), own - HOP * dropped))
    return turns


def _distances(spans: np.ndarray, frames: int) -> np.ndarray:
    """(frames,): how many frames away the nearest of some spans is."""
    edges = np.zeros(frames + 1, np.int64)
    np.add.at(edges, np.clip(spans[:, 0] // HOP, 0, frames), 1)
    np.add.at(edges, np.clip(-(-spans[:, 1] // HOP), 0, frames), -1)
    covered = np.concatenate([[-2 * frames], np.flatnonzero(np.cumsum(edges)[:-1]), [3 * frames]])
    every = np.arange(frames)
    after = np.searchsorted(covered, every)
    return np.minimum(covered[after] - every, every - covered[after - 1])
