"""What is measured of a trained network, from its `(networks, words)` scores."""

import numpy as np

from innately.datasets.phonology import WordList
from innately.rnn.materials import Materials

MEASURES = (
    *(
        f"{measure}{words}"
        for measure in ("accuracy", "forced_choice")
        for words in ("", "_withheld", "_new_segments", "_test")
    ),
    "correlation",
    *(f"log_probability{words}" for words in ("", "_withheld", "_new_segments")),
)


def log_sigmoid(odds: np.ndarray) -> np.ndarray:
    """A log-probability from log odds."""
    return np.minimum(odds, 0) - np.log1p(np.exp(-np.abs(odds)))


def thresholds(scores: np.ndarray, counted: np.ndarray, positives: np.ndarray) -> np.ndarray:
    """`(networks, 1)`: the score that as many of a predictor's training words pass as are labelled IN."""
    ranked = np.sort(np.where(counted, -scores, np.inf), axis=1)
    either_side = np.minimum(positives[:, None] + [-1, 0], ranked.shape[1] - 1)
    return -np.take_along_axis(ranked, either_side, axis=1).mean(axis=1, keepdims=True)


def on_words(
    materials: Materials, scores: np.ndarray, labels: np.ndarray, met: np.ndarray
) -> dict[str, np.ndarray]:
    """The measures on all the study's words, on those that a network has not `met`, and on new segments.

    Scores are relative to the threshold between IN and OUT, unless the list has no OUT words.
    """
    new = np.broadcast_to(materials.new_segments, scores.shape)
    everything = met if materials.positive_only else np.ones_like(met)
    found = {}
    for name, among in {"": everything, "_withheld": ~met & ~new, "_new_segments": new}.items():
        if not among.any():
            continue
        if materials.positive_only:
            total = np.where(among, scores, 0).sum(axis=1, dtype=float)
            found[f"log_probability{name}"] = _share(
                total, (among * (materials.words.lengths + 1)).sum(axis=1)
            )
        else:
            found[f"accuracy{name}"] = accuracy(scores, labels, among)
            found[f"forced_choice{name}"] = forced_choice(scores, labels, among)
    return found


def on_test(test: WordList, scores: np.ndarray, log_p: np.ndarray, classes: bool) -> dict[str, np.ndarray]:
    """The measures on the test words. `classes` says that scores are relative to a threshold."""
    found, everything = {}, np.ones(scores.shape, bool)
    if test.labels is not None:
        labels = np.broadcast_to(test.labels, scores.shape)
        if classes:
            found["accuracy_test"] = accuracy(scores, labels, everything)
        if test.pairs is None:
            found["forced_choice_test"] = forced_choice(scores, labels, everything)
        else:
            found["forced_choice_test"] = _paired_choice(scores, test.labels, test.pairs)
    if test.ratings is not None and (rated := np.isfinite(test.ratings)).sum() > 2:
        found["correlation"] = _correlation(log_p[:, rated].astype(float), test.ratings[rated])
    return found


def accuracy(scores: np.ndarray, labels: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The share of words whose own class is strictly the likelier."""
    right = (labels & (scores > 0)) | (~labels & (scores < 0))
    return _share(np.count_nonzero(right & among, axis=1), np.count_nonzero(among, axis=1))


def forced_choice(scores: np.ndarray, labels: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The share of all pairs of an IN and an OUT word in which the IN word scores higher; a tie counts half.

    This is the area under the ROC curve, from the ranks of the IN words with ties broken each way. Scores
    are sorted as integers of the same order, with the label in the lowest bit and the tie-break above it.
    """
    ins, outs = np.count_nonzero(labels & among, axis=1), np.count_nonzero(~labels & among, axis=1)
    wins = (ins * outs).astype(float)
    mixed = np.flatnonzero(accuracy(scores, labels, among) < 1)
    bits = (scores[mixed].astype(np.float32) + 0).view(np.int32)
    ordered = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64) * 4
    is_in, wanted = labels[mixed], among[mixed]
    ranks = sum(
        (np.sort(np.where(wanted, ordered + tie + is_in, 2**40), axis=1) & 1) @ np.arange(scores.shape[1])
        for tie in (0, np.uint8(2) * ~is_in)
    )
    wins[mixed] = ranks / 2 - ins[mixed] * (ins[mixed] - 1) / 2
    return _share(wins, ins * outs)


def _paired_choice(scores: np.ndarray, labels: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The share of the given trials in which an IN word outscores every other alternative."""
    order = np.argsort(pairs, kind="stable")
    starts = np.unique(pairs[order], return_index=True)[1]
    best_in, best_out = (
        np.maximum.reduceat(np.where(side, scores, -np.inf)[:, order], starts, axis=1)
        for side in (labels, ~labels)
    )
    real = np.isfinite(best_in) & np.isfinite(best_out)
    return _share((real * ((best_in > best_out) + 0.5 * (best_in == best_out))).sum(axis=1), real.sum(axis=1))


def _correlation(scores: np.ndarray, ratings: np.ndarray) -> np.ndarray:
    """Pearson's r of each row."""
    x, y = scores - scores.mean(axis=1, keepdims=True), ratings - ratings.mean()
    return _share((x * y).sum(axis=1), np.sqrt((x * x).sum(axis=1) * (y * y).sum()))


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)
