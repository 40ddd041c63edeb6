"""The learners, as Flax modules of one word.

A classifier returns the logits of IN and OUT. A predictor returns `(length + 1, vocabulary + 1)` logits: of
each segment given those before it, with the word's end as one more segment.

With f the `activation` and σ the logistic function, and a W, U and b for each gate:

    elman   h ← f(x W + b + h U)
    gru     r, z = σ(x W + b + h U);  h ← (1 − z) f(x W + b + r (h U)) + z h
    lstm    i, k, o = σ(x W + b + h U);  m ← k m + i f(x W + b + h U);  h ← o f(m)
    maxent  p(IN) = σ(−Σ w[k] C[k])

The first state is zero. Under `init_scale = "fan-in"`, weights are uniform in ±1/√fan-in, and a recurrent
bias is the sum of two such draws, one for the features and one for the units.

`maxent` has a constraint C for each conjunction that some word meets. Its weights start at zero unless
`init_scale` is a number. It and `perceptron` count positions from the start of the word, and cannot score a
word longer than every training word.

A predictor chooses among the segments that the study's words and test words use. It hears IN words alone. To
be compared with the classifiers, it also draws OUT words: in the pattern's proportion, or as many again in
`subset`. They only place a threshold, above which lie as many of the drawn words as are IN. It has learned
when the threshold separates IN from OUT.

`feature-predictor` gives a value to each feature, and one to the word's end. A segment's logit is the product
of those with its own features.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from innately.engine import scan_until
from innately.rnn.encoding import Mask, Word

Activation = Callable[[jax.Array], jax.Array]
ACTIVATIONS: dict[str, Activation] = {"tanh": jnp.tanh, "sigmoid": nn.sigmoid, "relu": nn.relu}
UNROLLED = 8
"""Longer words loop over their segments, which keeps XLA's compilation short."""
SPARSE = 4
"""Up to this many features are multiplied one by one, so that those which are always 0 cost nothing."""


def fan_in(*sizes: int) -> nn.initializers.Initializer:
    """The sum of one uniform draw in ±1/√size for each size."""
    return lambda key, shape, dtype=jnp.float32: _uniforms(key, sizes, tuple(shape), dtype)


@partial(jax.jit, static_argnums=(1, 2, 3))
def _uniforms(key: jax.Array, sizes: tuple[int, ...], shape: tuple[int, ...], dtype: Any) -> jax.Array:
    """Jitted, since Flax traces a parameter's initialiser again at every use."""
    draws = jax.random.uniform(key, (len(sizes), *shape), dtype, -1, 1)
    return sum((draws[i] / np.sqrt(size) for i, size in enumerate(sizes)), jnp.zeros(shape, dtype))


class Linear(nn.Module):
    """`x W + b`."""

    size: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        weights = self.param("weights", fan_in(x.shape[-1]), (x.shape[-1], self.size))
        return x @ weights + self.param("bias", fan_in(x.shape[-1]), (self.size,))


class Recurrent(nn.Module):
    """A layer that reads a word one segment at a time, from a state of zeros."""

    hidden: int
    activation: Activation
    gates = 1

    def cell(self, x: jax.Array, u: jax.Array, state: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        """The next `(h, memory...)` from the last, `x` = segment · W + b and `u` = h · U."""
        raise NotImplementedError

    def zeros(self) -> tuple[jax.Array, ...]:
        return (jnp.zeros(self.hidden),)

    @nn.compact
    def __call__(
        self, word: Word, heard: Mask, length: Any = None, *, last: bool = False, reverse: bool = False
    ) -> jax.Array:
        """`(steps, hidden)`: h after each segment, or only the `last` h.

        A segment that is not `heard` leaves the state as it was. Those from `length` on must be such, or
        come after all that matters: they cost nothing, and their rows of the result mean nothing.
        """
        segments = word.features
        features, width = segments.shape[1], self.gates * self.hidden
        inputs = self.param("input", fan_in(features), (features, width))
        recurrent = self.param("recurrent", fan_in(self.hidden), (self.hidden, width))
        bias = self.param("bias", fan_in(features, self.hidden), (width,))

        def step(state: Any, item: Any, first: bool = False) -> tuple[Any, jax.Array]:
            x, wanted = item
            new = self.cell(x, jnp.full(width, -0.0) if first else state[0] @ recurrent, state)
            new = _choose(wanted, new, state)
            return new, new[0]

        if len(segments) > UNROLLED:
            always = isinstance(heard, np.ndarray) and heard.all()
            items = segments @ inputs + bias, None if always else heard
            length = len(segments) if length is None else length
            state, states = scan_until(step, self.zeros(), items, length, reverse=reverse)
            return state[0] if last else states
        state, states, order = self.zeros(), [], slice(None, None, -1 if reverse else 1)
        for t, x in list(enumerate(_projected(word, inputs, bias)))[order]:
            state, h = step(state, (x, heard[t]), first=not states)
            states.append(h)
        return state[0] if last else jnp.stack(states[order])


def _projected(word: Word, weights: jax.Array, bias: jax.Array) -> list[jax.Array]:
    """Each segment's `x W + b`, from its specified features alone if those are few, as in the paper."""
    if word.specified.sum(axis=1).max() > SPARSE:
        return [segment @ weights + bias for segment in word.features]
    rows = jnp.unstack(weights)
    return [
        sum((segment[k] * rows[k] for k in np.flatnonzero(specified)), bias)
        for segment, specified in zip(word.features, word.specified, strict=True)
    ]


def _choose(wanted: Any, new: Any, old: Any) -> Any:
    if isinstance(wanted, jax.Array):
        return jax.tree.map(lambda a, b: jnp.where(wanted, a, b), new, old)
    return new if wanted is None or wanted else old


class Elman(Recurrent):
    def cell(self, x: jax.Array, u: jax.Array, state: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        return (self.activation(x + u),)


class Gru(Recurrent):
    gates = 3

    def cell(self, x: jax.Array, u: jax.Array, state: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        (x_r, x_z, x_n), (u_r, u_z, u_n), (h,) = jnp.split(x, 3), jnp.split(u, 3), state
        reset, update = nn.sigmoid(x_r + u_r), nn.sigmoid(x_z + u_z)
        return ((1 - update) * self.activation(x_n + reset * u_n) + update * h,)


class Lstm(Recurrent):
    gates = 4

    def zeros(self) -> tuple[jax.Array, ...]:
        return jnp.zeros(self.hidden), jnp.zeros(self.hidden)

    def cell(self, x: jax.Array, u: jax.Array, state: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        write, keep, candidate, read = jnp.split(x + u, 4)
        memory = nn.sigmoid(keep) * state[1] + nn.sigmoid(write) * self.activation(candidate)
        return nn.sigmoid(read) * self.activation(memory), memory


class Classifier(nn.Module):
    """The paper's network: a recurrent layer, read out after the last segment."""

    layer: Recurrent

    @nn.compact
    def __call__(self, word: Word) -> jax.Array:
        return Linear(2, name="output")(self.layer(word, word.present, word.present.sum(), last=True))


class TierNetwork(nn.Module):
    """The paper's proposal: a layer each for the consonants, the vowels and the word, under one output."""

    hidden: int
    activation: Activation

    @nn.compact
    def __call__(self, word: Word) -> jax.Array:
        tiers = {"consonants": word.present & ~word.vowel, "vowels": word.vowel, "word": word.present}
        states = [
            Elman(self.hidden, self.activation, name=name)(word, heard, word.present.sum(), last=True)
            for name, heard in tiers.items()
        ]
        return Linear(2, name="output")(jnp.concatenate(states))


class Perceptron(nn.Module):
    """The paper's control: one hidden layer over the concatenated segments."""

    hidden: int
    activation: Activation

    @nn.compact
    def __call__(self, word: Word) -> jax.Array:
        h = self.activation(Linear(self.hidden, name="layer")(word.features.reshape(-1)))
        return Linear(2, name="output")(h)


class MaxEnt(nn.Module):
    """A log-linear model whose constraints are conjunctions of feature values at given positions."""

    constraints: tuple[tuple[int, ...], ...]
    """Each lists the `literals` that must all hold."""
    length: int
    """That of the words whose positions they count."""

    @nn.compact
    def __call__(self, word: Word) -> jax.Array:
        holds = literals(word.features.reshape(self.length, word.features.shape[1])).astype(jnp.float32)
        violations = holds[np.array(self.constraints)].prod(axis=1)
        weights = self.param("weights", nn.initializers.zeros, (len(self.constraints),))
        return jnp.stack([-(weights * violations).sum(), 0.0])


def literals(features: Any) -> Any:
    """`(..., 2 * length * features)` bool: whether each feature at each position is +, then −."""
    values = features.reshape(*features.shape[:-2], -1)
    return (np if isinstance(values, np.ndarray) else jnp).concatenate([values > 0, values < 0], axis=-1)


class Predictor(nn.Module):
    """A recurrent layer, read out before each segment and before the word's end."""

    layer: Recurrent
    vocabulary: int

    @nn.compact
    def __call__(self, word: Word) -> jax.Array:
        states = self.layer(word, np.ones(len(word.features), bool), word.present.sum())
        return Linear(self.vocabulary + 1, name="output")(jnp.pad(states, ((1, 0), (0, 0))))


class Custom(nn.Module):
    """A user's module, called with a word's features, and with whichever of these arguments it names.

    `present` is the mask of the word's real segments, `segments` has their rows in the feature table, and
    `training` says whether there is a key for dropout.
    """

    module: nn.Module

    @property
    def noisy(self) -> bool:
        return "training" in inspect.signature(self.module.__call__).parameters

    def setup(self) -> None:
        nn.share_scope(self, self.module)

    def __call__(self, word: Word, *more: Any) -> jax.Array:
        offered = {
            "present": jnp.asarray(word.present),
            "segments": word.segments,
            "training": self.has_rng("dropout"),
        }
        named = list(inspect.signature(self.module.__call__).parameters)[1:]
        return self.module(word.features, *more, **{name: offered[name] for name in named if name in offered})
