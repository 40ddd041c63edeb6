"""The learner that a name stands for."""

import flax.linen as nn
import numpy as np

from innately.errors import InputError
from innately.rnn import learners
from innately.rnn.encoding import Encoding

LAYERS = {"elman": learners.Elman, "gru": learners.Gru, "lstm": learners.Lstm}
MOST_CONSTRAINTS = 100_000


def build(
    name: str, hidden: int, activation: str, words: Encoding, vocabulary: int, conjunctions: int
) -> nn.Module:
    """The built-in learner of this name, sized for these words."""
    function = learners.ACTIVATIONS[activation]
    if name.endswith("predictor"):
        layer = LAYERS[name.removesuffix("predictor").rstrip("-") or "elman"]
        return learners.Predictor(layer(hidden, function), vocabulary)
    if name in LAYERS:
        return learners.Classifier(LAYERS[name](hidden, function))
    if name == "maxent":
        return learners.MaxEnt(_constraints(words, conjunctions))
    return {"tier": learners.Tier, "perceptron": learners.Perceptron}[name](hidden, function)


def _constraints(words: Encoding, most: int) -> tuple[tuple[int, ...], ...]:
    """Every conjunction of up to `most` literals that some word meets, padded by repeating its last."""
    holds = learners.literals(np.sign(words.values).astype(np.int8)[words.segments])
    found: list[tuple[int, ...]] = []
    level: list[tuple[int, ...]] = [()]
    for _ in range(most):
        start = len(found)
        for joined in level:
            met = holds[holds[:, joined].all(axis=1)].any(axis=0)
            found += [(*joined, int(last)) for last in np.flatnonzero(met) if not joined or last > joined[-1]]
            if len(found) > MOST_CONSTRAINTS:
                raise InputError(
                    f"maxent would have over {MOST_CONSTRAINTS:,} constraints; "
                    "lower `conjunctions`, or name fewer features in `inputs`"
                )
        level = found[start:]
    if not found:
        raise InputError("maxent has no constraints, since every feature of every word is 0")
    return tuple(joined + joined[-1:] * (most - len(joined)) for joined in found)
