"""Alternations: learning the output form that each word maps to, by change, insertion or deletion."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from innately.engine import trimmed
from innately.errors import InputError
from innately.rnn import measures
from innately.rnn.encoding import Encoding, Word, output_forms
from innately.rnn.feature_outputs import with_end
from innately.rnn.learners import Activation, Elman, Linear, fan_in
from innately.rnn.materials import Materials
from innately.rnn.measures import Scores
from innately.rnn.prediction import Prediction
from innately.rnn.task import Outcome, Task

LEAN = 2.0
"""What each position between an input segment and an output segment takes off the logit of attending."""
FAR = 1e30
"""Stands for infinity where a difference or a derivative of that would be NaN."""


class Transduction(Prediction):
    """A network that sees the whole word predicts each next segment of its output, and the output's end.

    A trial's loss is −log p(output | word). Its score and margin are the least lead of a right segment over
    the likeliest wrong one, so they are above 0 just when the output is the network's own best.
    """

    name = "transduction"
    measures = (*(f"accuracy{words}" for words in measures.WORD_SETS), *measures.OF_TESTS)
    maps = True
    training_set, criterion = Task.training_set, Task.criterion

    def arguments(self, word: Word, target: Any) -> tuple[Any, ...]:
        return word, word.output

    def judge(self, logits: jax.Array, target: jax.Array) -> Outcome:
        rows = (target >= 0).sum()
        own = self.over_vocabulary(trimmed(logits, rows))
        right = target[:, None] == jnp.arange(own.shape[1])
        leads = jnp.where(right, own, 0).sum(axis=1) - jnp.where(right, -FAR, own).max(axis=1)
        margin = jnp.where(target >= 0, trimmed(leads, rows), FAR).min()
        return Outcome(super().judge(logits, target).loss, margin, margin)

    def measure(self, materials: Materials, scores: Scores) -> dict[str, np.ndarray]:
        return measures.on_outputs(materials, scores)

    def chance(self, materials: Materials) -> dict[str, float]:
        """An untrained network prefers the shorter of two outputs."""
        levels = measures.chance_by_length(materials.test and output_forms(materials.test))
        return {name: level for name, level in levels.items() if name in self.measures}

    def refusal(self, materials: Materials) -> str | None:
        if materials.positive_only:
            return None
        return "learns from right outputs alone, so its word list can have no OUT words and no `patterns`"


class Attention(nn.Module):
    """`(outputs, inputs)` shares, which lean to the input segment in the output segment's own position."""

    @nn.compact
    def __call__(self, states: jax.Array, memory: jax.Array, present: Any, outputs: Any) -> jax.Array:
        query = self.param("query", fan_in(states.shape[1]), (states.shape[1], memory.shape[1]))
        distance = abs(np.arange(len(states))[:, None] - np.arange(len(memory))).astype(np.float32)
        logits = trimmed(states @ query @ memory.T, outputs) - LEAN * distance
        return trimmed(jax.nn.softmax(jnp.where(present, logits, -FAR)), outputs)


class Transducer(nn.Module):
    """An encoder that reads the word both ways, and a decoder of the output so far that attends to it.

    The outputs go through features, and see the decoder's state and the attended states and features.

    It has three Elman layers. The word's end is one more segment, with a feature of its own. Two layers read
    the word's features x, and m[j] is their states at position j. The third reads the output so far, and h[t]
    is its state before segment t.

        a[t, j] = softmax over j of (h[t] Q · m[j] − 2 |t − j|)
        o[t] = (h[t], Σ a[t, j] m[j], Σ a[t, j] x[j]) V + c
        p(segment t is s) = softmax over s of (o[t] · f[s])

    f[s] holds the segment's features and their standardised sum of squares. Without that sum, a segment that
    lies between two others, as e does between i and a, could never be the likeliest.
    """

    hidden: int
    activation: Activation
    vocabulary: np.ndarray
    """`(segments, features)`."""

    @nn.compact
    def __call__(self, word: Word, output: Word) -> jax.Array:
        def read(name: str, form: Word, reverse: bool = False) -> jax.Array:
            layer, length = Elman(self.hidden, self.activation, name=name), form.present.sum()
            heard = form.present if reverse else np.ones(len(form.present), bool)
            return layer(form, heard, length, reverse=reverse)

        source = _ended(word)
        memory = jnp.hstack([read("forward", source), read("backward", source, reverse=True)])
        memory = trimmed(memory, source.present.sum())
        states = jnp.pad(read("decoder", output), ((1, 0), (0, 0)))
        shares = Attention(name="attention")(states, memory, source.present, output.present.sum() + 1)
        table = _with_sizes(with_end(self.vocabulary))
        seen = jnp.hstack([states, shares @ memory, shares @ source.features])
        return Linear(table.shape[1], name="output")(seen) @ table.T


def transducer(hidden: int, activation: Activation, words: Encoding, vocabulary: np.ndarray) -> Transducer:
    """Outputs that go through features cannot tell apart two segments whose features are the same."""
    values, names = words.values[vocabulary], words.words.table.segments
    _, kinds, counts = np.unique(values + 0, axis=0, return_inverse=True, return_counts=True)
    if (twinned := (counts[kinds] > 1) & np.isin(vocabulary, words.words.forms)).any():
        first, second = vocabulary[kinds == kinds[twinned.argmax()]][:2]
        raise InputError(
            f"the transducer cannot choose between {names[first]!r} and {names[second]!r}, "
            "since it sees the same features in both; give it a feature that tells them apart"
        )
    return Transducer(hidden, activation, values)


def _ended(word: Word) -> Word:
    """The word with its end as one more segment, which has a feature of its own."""
    module = np if isinstance(word.present, np.ndarray) else jnp
    present = module.concatenate([np.ones(1, bool), word.present])
    end = present & ~module.pad(word.present, (0, 1))
    return Word(
        jnp.hstack([jnp.pad(word.features, ((0, 1), (0, 0))), end[:, None].astype(np.float32)]),
        present,
        jnp.pad(word.vowel, (0, 1)),
        jnp.pad(word.segments, (0, 1), mode="edge"),
        np.pad(np.pad(word.specified, ((0, 1), (0, 0))), ((0, 0), (0, 1)), constant_values=True),
    )


def _with_sizes(table: np.ndarray) -> np.ndarray:
    """With each segment's sum of squares. Otherwise one between two others, as e is, could never win."""
    sizes = (table[:-1] ** 2).sum(axis=1)
    return np.column_stack([table, np.append((sizes - sizes.mean()) / max(sizes.std(), 1), np.float32(0))])
