"""One network: how it starts, learns a word and scores a word. Every learner goes through these three."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree

from innately.errors import InputError
from innately.rnn.encoding import Encoding, Row

Optimiser = Callable[[Any], optax.GradientTransformation]
"""An optimiser from its learning rate, which is traced so that a sweep of rates shares one batch."""

OPTIMISERS: dict[str, Optimiser] = {
    "sgd": optax.sgd,
    "momentum": lambda rate: optax.sgd(rate, momentum=0.9),
    "adam": optax.adam,
}


class Network(NamedTuple):
    parameters: Any
    optimiser_state: Any


class Tally(NamedTuple):
    """Sums over the words just met, each taken before its update."""

    loss: jax.Array
    right: jax.Array


@dataclass(frozen=True)
class Model:
    """A learner, an optimiser and the words that they read."""

    module: nn.Module
    optimiser: Optimiser
    words: Encoding

    def layout(self, vocabulary: int) -> tuple[Network, bool]:
        """The shapes in one network, and whether it predicts segments rather than classifies."""

        def trace(row: Row) -> tuple[Network, jax.Array]:
            logits, variables = self.module.init_with_output(jax.random.key(0), self.words.word(row))
            if set(variables) != {"params"}:
                raise InputError(
                    f"a module must have parameters and no other variables, not {list(variables)}"
                )
            return Network(
                variables["params"], self.optimiser(jnp.float32(1)).init(variables["params"])
            ), logits

        network, logits = jax.eval_shape(
            trace, Row(*(jax.ShapeDtypeStruct(x.shape[1:], x.dtype) for x in self.words.table))
        )
        shape, predictor = getattr(logits, "shape", None), (self.words.shape[0] + 1, vocabulary + 1)
        if shape not in ((2,), predictor):
            raise InputError(
                f"a module must return logits of shape (2,), or {predictor} to predict, not {shape}"
            )
        return network, shape == predictor

    def init(self, key: jax.Array, scale: jax.Array | None, row: Row) -> Any:
        """Parameters from the module's own initialisers or, where `scale` is above 0, uniform in ±`scale`."""
        parameters = self.module.init(key, self.words.word(row))["params"]
        if scale is None:
            return parameters
        own, rebuild = ravel_pytree(parameters)
        return rebuild(
            jnp.where(scale > 0, scale * jax.random.uniform(key, own.shape, own.dtype, -1, 1), own)
        )

    def score(self, parameters: Any, row: Row) -> jax.Array:
        """A classifier's log odds that the word is IN, or a predictor's log-probability of the word."""
        return self._judge(parameters, row)[1]

    def learn(self, network: Network, rate: jax.Array, row: Row) -> tuple[Network, Tally]:
        """One update, down the gradient of one word's negative log-likelihood."""
        (loss, score), gradient = jax.value_and_grad(self._judge, has_aux=True)(network.parameters, row)
        updates, state = self.optimiser(rate).update(gradient, network.optimiser_state, network.parameters)
        right = jnp.where(row.label, score, -score) > 0
        return Network(optax.apply_updates(network.parameters, updates), state), Tally(
            loss, right.astype(loss.dtype)
        )

    def _judge(self, parameters: Any, row: Row) -> tuple[jax.Array, jax.Array]:
        """The loss and the score."""
        logits: Any = self.module.apply({"params": parameters}, self.words.word(row))
        log_p = nn.log_softmax(logits)
        if logits.ndim == 1:
            return -jnp.where(row.label, log_p[0], log_p[1]), logits[0] - logits[1]
        total = jnp.where(row.targets[:, None] == jnp.arange(logits.shape[1]), log_p, 0).sum()
        return -total, total
