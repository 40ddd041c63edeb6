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

        def trace(table: Row) -> tuple[Network, Any]:
            word = self.words.word(jax.tree.map(lambda column: column[0], table))
            logits, variables = self.module.init_with_output(jax.random.key(0), word)
            if set(variables) != {"params"}:
                raise InputError(f"a module's only variables must be `params`, not {list(variables)}")
            return self.network(variables["params"], jnp.float32(1)), logits

        network, logits = jax.eval_shape(trace, self.words.table)
        shape, predictor = getattr(logits, "shape", None), (self.words.shape[0] + 1, vocabulary + 1)
        if shape not in ((2,), predictor):
            raise InputError(f"a module must return logits of shape (2,) or {predictor}, not {shape}")
        return network, shape == predictor

    def network(self, parameters: Any, rate: jax.Array) -> Network:
        """A network that has met no word."""
        return Network(parameters, _plain(self.optimiser(rate).init(parameters)))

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
        parameters, optimiser = network.parameters, optax.with_extra_args_support(self.optimiser(rate))
        (loss, score), gradient = jax.value_and_grad(self._judge, has_aux=True)(parameters, row)
        state = _typed(network.optimiser_state, like=optimiser.init(parameters))
        extras = {"value": loss, "grad": gradient, "value_fn": lambda moved: self._judge(moved, row)[0]}
        updates, state = optimiser.update(gradient, state, parameters, **extras)
        right = (jnp.where(row.label, score, -score) > 0).astype(loss.dtype)
        return Network(optax.apply_updates(parameters, updates), _plain(state)), Tally(loss, right)

    def _judge(self, parameters: Any, row: Row) -> tuple[jax.Array, jax.Array]:
        """The loss and the score."""
        logits: Any = self.module.apply({"params": parameters}, self.words.word(row))
        log_p = nn.log_softmax(logits)
        if logits.ndim == 1:
            return -jnp.where(row.label, log_p[0], log_p[1]), logits[0] - logits[1]
        total = jnp.where(row.targets[:, None] == jnp.arange(logits.shape[1]), log_p, 0).sum()
        return -total, total


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(jnp.asarray(leaf).dtype, jax.dtypes.prng_key)


def _plain(state: Any) -> Any:
    """An optimiser's state with any random key as plain numbers, which can be stored."""
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if _is_key(leaf) else leaf, state)


def _typed(state: Any, like: Any) -> Any:
    def restore(leaf: jax.Array, model: Any) -> jax.Array:
        return jax.random.wrap_key_data(leaf, impl=jax.random.key_impl(model)) if _is_key(model) else leaf

    return jax.tree.map(restore, state, like)
