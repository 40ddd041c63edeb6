"""A baseline that knows only which segment follows which, and so is blind to harmony at a distance."""

import numpy as np

from innately.datasets.phonology import WordList


def bigram_scores(lexicon: WordList, test: WordList) -> np.ndarray:
    """(test words,) log-probabilities under the lexicon's add-one bigram model, word edges included."""
    symbols = len(lexicon.table.segments) + 1
    seen, real = _bigrams(lexicon)
    asked, counted = _bigrams(test)
    pairs, contexts = _count(asked, seen[real]), _count(asked // symbols, seen[real] // symbols)
    return np.sum(np.log((pairs + 1) / (contexts + symbols)), axis=1, where=counted)


def _bigrams(words: WordList) -> tuple[np.ndarray, np.ndarray]:
    """(words, longest + 1) a number for each pair of neighbours, and whether the pair is part of the word."""
    edge = len(words.table.segments)
    framed = np.pad(words.segments.astype(np.int64), ((0, 0), (1, 1)), constant_values=edge)
    real = np.arange(framed.shape[1] - 1) <= words.lengths[:, None]
    return framed[:, :-1] * (edge + 1) + framed[:, 1:], real


def _count(asked: np.ndarray, seen: np.ndarray) -> np.ndarray:
    seen = np.sort(seen)
    return np.searchsorted(seen, asked, "right") - np.searchsorted(seen, asked, "left")
