"""One trained network, to score words with, to draw words from, and to look inside."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import flatten_dict

from innately import engine as engines
from innately.datasets.phonology import WordList, spelled
from innately.draws import fold, order_key
from innately.errors import InputError
from innately.rnn import catalogue, learners, production, vetting
from innately.rnn import weights as saved
from innately.rnn.config import RnnConfig
from innately.rnn.design import Architecture
from innately.rnn.encoding import Encoding, encoded
from innately.rnn.materials import Materials, used_segments
from innately.rnn.trainer import Trainer, WordTrial
from innately.settings import Engine

Words = Iterable[str] | WordList
COPIES = 16
"""So many copies of the network share the words, to fill the engine's lanes and cores."""


@dataclass(frozen=True, eq=False)
class TrainedNetwork:
    """From `RnnResult.network`. Words are a `WordList`, or strings as `WordList.from_words` takes them.

    Each call compiles, so pass all your words at once. Dropout is off. A network predicts only the segments
    that its study's words or test words held, and refuses to score others. For a batch of networks under
    `jit`, use `innately.rnn.production`.
    """

    trainer: Trainer
    parameters: Any
    engine: Engine = "auto"

    def score(self, words: Words, outputs: Iterable[str] | None = None) -> np.ndarray:
        """`(words,)` log-probabilities: a classifier's of IN, a predictor's of the word, and a transducer's
        of the output given the word."""
        trainer = self._on(self._listed(words, outputs))

        def score_word(state: None, parameters: Any, trial: WordTrial) -> tuple[None, jax.Array]:
            return None, -trainer.assess(parameters, trial).loss

        def score(parameters: Any, rows: jax.Array, table: WordTrial) -> jax.Array:
            return engines.scan(score_word, None, parameters, table, rows, engine=self.engine)[1]

        return self._shared(score, len(trainer.words), trainer.trials())

    def sample(
        self, count: int, *, seed: int = 0, temperature: float = 1, longest: int | None = None
    ) -> list[str]:
        """Words that a predictor draws, a segment at a time, from its logits divided by `temperature`.

        None is empty. One is cut at `longest` segments: by default, twice as many as any word of the study.
        """
        if self.trainer.task.maps:
            raise InputError("a transducer draws no words of its own; give it words to `produce` outputs for")
        _require(count, "count")
        return self._say(self.trainer.words.words.take(np.arange(1)), count, seed, temperature, longest)

    def produce(
        self, words: Words, *, seed: int = 0, temperature: float = 0, longest: int | None = None
    ) -> list[str]:
        """A transducer's outputs: the likeliest segment at each step, or drawn as by `sample`."""
        if not self.trainer.task.maps:
            raise InputError("only a transducer gives words outputs; a predictor can `sample` words")
        words = self._listed(words)
        words = replace(words, outputs=np.full((len(words), 1), self.trainer.task.vocabulary[0], np.int32))
        return self._say(words, len(words), seed, temperature, longest)

    def states(self, words: Words, outputs: Iterable[str] | None = None) -> dict[str, np.ndarray]:
        """Each hidden layer's activity, by its name. A recurrent one's is `(words, positions, units)`: its
        state after each segment, and zeros past the word's end.

        A user's module gives what its own submodules return, and what it sows in `intermediates`.
        """
        trainer = self._on(self._listed(words, outputs))

        def of_word(trial: WordTrial) -> dict[str, jax.Array]:
            with nn.intercept_methods(_sowing):
                _, found = trainer.module.apply(
                    {"params": self.parameters}, *trainer.arguments(trial), mutable="intermediates"
                )
            sown = flatten_dict(found.get("intermediates", {}), sep="/")
            return {
                name.removesuffix("/__call__"): jnp.stack(calls) if len(calls) > 1 else calls[0]
                for name, calls in sown.items()
            }

        with jax.default_matmul_precision("highest"):
            return jax.device_get(jax.jit(partial(jax.lax.map, of_word, batch_size=1024))(trainer.trials()))

    def _listed(self, words: Words, outputs: Iterable[str] | None = None) -> WordList:
        """The words over the features that the network sees."""
        table = self.trainer.words.words.table
        if isinstance(words, WordList):
            if outputs is None and words.outputs is not None:
                outputs = spelled(words.outputs, words.table)
            words = spelled(words.segments, words.table)
        return WordList.from_words(table, words, outputs=outputs)

    def _on(self, words: WordList, length: int | None = None) -> Trainer:
        """The trainer for other words, if the network can take them."""
        task, own = self.trainer.task, self.trainer.words.shape[0]
        if task.maps != (words.outputs is not None):
            raise InputError(
                "a transducer needs `outputs`, one for each word, and no other network takes them"
            )
        trainer = replace(self.trainer, words=Encoding(words, length or own, varied=True))
        if task.outputs(words.table):
            predicted = (trainer.words.output or trainer.words).words
            for row in np.setdiff1d(used_segments(predicted), task.vocabulary):
                raise InputError(
                    f"the network cannot predict {words.table.segments[row]!r}, since no word of its study "
                    "held it; give that study these words as `test`"
                )
        vetting.check_length(
            self.trainer, trainer, f"the network needs its `longest` word to have {own} segments"
        )
        return trainer

    def _say(
        self, words: WordList, count: int, seed: int, temperature: float, longest: int | None
    ) -> list[str]:
        if not 0 <= temperature <= 1e6:
            raise InputError(f"`temperature` must lie between 0 and a million, not {temperature}")
        longest = (
            2 * max(self.trainer.words.shape[0], int(words.lengths.max())) if longest is None else longest
        )
        _require(longest, "longest")
        trainer = self._on(words, longest)

        def say(parameters: Any, rows: jax.Array, given: Any) -> jax.Array:
            (key, warmth, table), first = given, rows[:, 0]
            return production.produce(
                trainer, parameters, fold(key, first), table, rows, temperature=warmth, engine=self.engine
            )

        given = np.uint32(order_key(int(seed), "production")), np.float32(temperature), trainer.words.packed
        return list(spelled(self._shared(say, count, given)[:, :longest], words.table))

    def _shared(self, function: Callable[..., jax.Array], count: int, given: Any) -> np.ndarray:
        """`function(parameters, rows, given)` for the rows below `count`, which the copies take in turn."""
        rows = np.arange(count + -count % COPIES, dtype=np.int32).reshape(-1, COPIES).T
        copies = jax.tree.map(lambda x: np.broadcast_to(x, (COPIES, *x.shape)), self.parameters)
        found = np.asarray(jax.jit(function)(copies, rows, given))
        return found.swapaxes(0, 1).reshape(-1, *found.shape[2:])[:count]


def restored(
    config: RnnConfig,
    materials: Materials,
    architecture: Architecture,
    weights: Mapping[str, np.ndarray],
    cell: int,
    restart: int,
    module: nn.Module | None,
    fingerprint: str,
) -> TrainedNetwork:
    """A kept network of a study. `restart` counts from the first that it kept."""
    name = architecture.learner
    if module is None and name not in catalogue.LEARNERS:
        raise InputError(
            f"a run folder holds no code, so pass the learner {name!r} as module=..., or register it"
        )
    if module is not None and name in catalogue.BUILT_IN and not fingerprint:
        raise InputError(f"the learner {name!r} is built in, and takes no `module`")
    vocabulary = saved.vocabulary(weights, cell, materials)
    words = encoded(materials.words, config.inputs)
    trainer = catalogue.cell_trainer(config, materials, architecture, module, words, vocabulary)
    if fingerprint and vetting.network_digest(trainer) != fingerprint:
        raise InputError(f"the learner {name!r} does not compute what it did when this study was run")
    meaning, total = saved.meaning(architecture, trainer), saved.count_cells(weights)
    kept = saved.networks(weights, [cell], total, trainer.layout.parameters, meaning).parameters
    return TrainedNetwork(trainer, jax.tree.map(lambda x: x[restart], kept), config.engine)


def _require(number: Any, name: str) -> None:
    if not isinstance(number, int | np.integer) or number < 1:
        raise InputError(f"`{name}` must be a whole number above 0, not {number!r}")


def _sowing(call: Callable[..., Any], arguments: Any, keywords: Any, context: Any) -> Any:
    """Has each layer of a network record its activity."""
    layer = context.module
    if context.method_name != "__call__" or len(layer.path) != 1:
        return call(*arguments, **keywords)
    if isinstance(layer, learners.Recurrent):
        states = call(*arguments, **keywords | {"last": False})
        result = states[arguments[0].present.sum() - 1] if keywords.get("last") else states
        layer.sow("intermediates", "__call__", jnp.where(arguments[0].present[:, None], states, 0))
        return result
    result = call(*arguments, **keywords)
    if not isinstance(layer, learners.Linear):
        layer.sow("intermediates", "__call__", jax.tree.leaves(result)[-1])
    elif layer.name != "output":
        layer.sow("intermediates", "__call__", cast(learners.Perceptron, layer.parent).activation(result))
    return result
