"""How many input units a run has, and how its input subnetworks share them."""

from itertools import pairwise

import numpy as np

from innately.datasets.speech import BANDS, Corpus
from innately.errors import InputError
from innately.evo.config import MOST_BANDS, MOST_UNITS, EvolveConfig, Sizes
from innately.evo.listener import Listener
from innately.evo.models import model_named


def bands_of(config: EvolveConfig) -> int:
    """The width of the model's own front end or, if it has none, whatever `inputs` add up to."""
    return _own_bands(config) or sum(config.inputs)


def fitted(config: EvolveConfig, corpus: Corpus | None = None) -> EvolveConfig:
    """The settings, with `inputs` that add up to the width of the front end or of the corpus's features.

    Sizes that were written for the built-in spectrum, as the defaults are, keep their proportions.
    """
    if config.features and config.corpus and corpus is not None and corpus.has_audio:
        raise InputError(
            "these settings have features, but the corpus holds audio; "
            "read it with load_corpus(..., features=...)"
        )
    bands = _own_bands(config) or (sum(config.inputs) if corpus is None else corpus.bands)
    if corpus is not None and corpus.bands != bands and not corpus.has_audio:
        raise InputError(
            f"the model {config.model!r} has a front end of {bands} bands, so it cannot hear features of "
            f"{corpus.bands}; give it audio, or take `bands` and `spectrum` out of the model"
        )
    if bands > MOST_BANDS:
        raise InputError(f"there are {bands:,} features a frame, and the limit is {MOST_BANDS:,}")
    variants = tuple(
        each.model_copy(update={"inputs": _shared(each.inputs, bands)}) if each.inputs else each
        for each in config.variants
    )
    return config.model_copy(update={"inputs": _shared(config.inputs, bands), "variants": variants})


def _own_bands(config: EvolveConfig) -> int | None:
    model = model_named(config.model)
    if not (isinstance(model.bands, int) and 1 <= model.bands <= MOST_BANDS):
        raise InputError(f"a model's bands must be a whole number from 1 to {MOST_BANDS:,}")
    is_usual = getattr(model.spectrum, "__func__", None) is Listener.spectrum and model.bands == BANDS
    return None if is_usual else model.bands


def _shared(sizes: Sizes, bands: int) -> Sizes:
    if sum(sizes) == bands:
        return sizes
    if sum(sizes) != BANDS:
        raise InputError(
            f"inputs must add up to the front end's {bands} bands, not to {sum(sizes)}; "
            "leave the setting out to have them shared evenly"
        )
    edges = {*(np.cumsum([0, *sizes]) * bands // BANDS).tolist()}
    return tuple(
        min(MOST_UNITS, end - start)
        for first, end in pairwise(sorted(edges))
        for start in range(first, end, MOST_UNITS)
    )
