"""Unlabelled recordings, in the form that a network can hear."""

import os
from collections.abc import Callable

from innately.datasets.speech import Corpus, load_audio, load_features
from innately.evo.genome import input_count
from innately.evo.network import Network


def load_sounds(
    path: str | os.PathLike[str], network: Network, progress: Callable[[int, int], None] | None = None
) -> Corpus:
    """The audio at `path` or, for a network that evolved on features, the features there, at its own rate."""
    if network.hears_audio:
        return load_audio(path, progress)
    return load_features(path, network.config.labels.feature_rate, progress, int(input_count(network.genome)))
