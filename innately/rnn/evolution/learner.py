"""An evolved learner, and how other studies take it up."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
import optax

from innately.datasets.phonology import FeatureTable
from innately.errors import InputError
from innately.rnn.trainer import Trainer
from innately.rnn.weights import named
from innately.settings import Settings

Config = TypeVar("Config", bound=Settings)
OWN = "evolved "
"""Begins the name of a feature that was added to a study's table for the learner to see."""
GIVEN = Path("a learner given in Python")
"""Stands in the settings for an object, so that they cannot pass for those of a run from random weights."""
logger = logging.getLogger("innately.rnn")


@dataclass(frozen=True, eq=False)
class BornTrainer(Trainer):
    """A trainer whose networks all start from the same weights."""

    born: Any = None

    def init(self, key: jax.Array, scale: jax.Array | None = None) -> Any:
        return jax.tree.map(jax.numpy.asarray, self.born)


@dataclass(frozen=True, eq=False)
class EvolvedLearner:
    """What a learner is born with. `experiment` and `train` take one as `evolved`.

    Such a study takes the learner's `learner`, `hidden`, `activation`, `inputs`, `init_scale` and
    `optimiser`, and refuses other values. If its feature table has all the learner's features, the learner
    sees those values. If not, the learner looks the segments up in its own table, and patterns still use the
    study's.

    Attributes:
        learner: Its kind. That, `hidden` and `activation` are the settings that it evolved under.
        features: The table that it sees segments through.
        outputs: The segments that it chose among.
        weights: Its initial weights, by names such as `layer/input`.
        rates: Its learning rates, by the same names: one for the array, or one for each weight.
        people: The design whose people it was evolved to fit, if any.
    """

    learner: str
    hidden: int
    activation: str
    features: FeatureTable
    outputs: tuple[str, ...]
    weights: dict[str, np.ndarray]
    rates: dict[str, np.ndarray]
    people: str | None = None

    @property
    def notes(self) -> list[str]:
        """What the reader of a study's results should know."""
        fitted = f", which was evolved to fit the people of {self.people}: a fit to them is no test of it"
        return ["every subject is born as the evolved learner" + (fitted if self.people else "")]

    def widened(self, table: FeatureTable) -> FeatureTable:
        """A study's table with, if it lacks any of the learner's features, the learner's own values added."""
        if all(name in table.feature_names for name in self._inputs(table)):
            return table
        if unknown := [name for name in table.segments if name not in self.features.segment_names]:
            raise InputError(
                f"the evolved learner's feature table has no segment {unknown[0]!r}, and this study's lacks "
                f"some of its features: {', '.join(self.features.features)}"
            )
        rows = [self.features.segment_names.index(name) for name in table.segments]
        values = np.hstack([table.values, self.features.values[rows]])
        return replace(table, features=(*table.features, *self._inputs(table)), values=values)

    def _inputs(self, table: FeatureTable) -> tuple[str, ...]:
        own = self.features.features
        return own if all(name in table.feature_names for name in own) else tuple(OWN + name for name in own)

    def adopted(self, config: Config, table: FeatureTable) -> Config:
        """A study's settings with the learner's, for a table that has been `widened`."""
        given, own = config.model_dump(exclude_unset=True, exclude_none=True), self._settings(table)
        if len(others := given.get("learner", ())) > 1 and self.learner in others:
            logger.warning(f"Of {', '.join(given.pop('learner'))}, only the evolved {self.learner} is run.")
        for name in (name for name, value in own.items() if given.get(name, value) != value):
            raise InputError(
                f"the evolved learner has its own `{name}`; leave that out, or add --set {name}="
            )
        if not set(rates := given.get("learning_rate", (1.0,))) <= {0, 1}:
            raise InputError(
                "the evolved learner has its own rates, which `learning_rate` can only switch on (1) or "
                "off (0); leave it out, or add --set learning_rate="
            )
        return config.model_copy(
            update=own | {"learning_rate": rates, "evolved": given.get("evolved", GIVEN)}
        )

    def _settings(self, table: FeatureTable) -> dict[str, Any]:
        swept = {name: (getattr(self, name),) for name in ("learner", "hidden", "activation")}
        return swept | {"init_scale": ("fan-in",), "optimiser": "sgd", "inputs": self._inputs(table)}

    def given_to(self, trainer: Trainer) -> Trainer:
        """The trainer with these weights and rates. The rate that it is called with multiplies them."""
        layout, outputs = trainer.layout.parameters, trainer.task.outputs(trainer.words.words.table)
        if self.learner != "feature-predictor" and outputs != self.outputs:
            raise InputError(
                f"the evolved {self.learner} has an output for each of {' '.join(self.outputs)}, so this "
                "study needs just those `segments`, in that order; a feature-predictor can meet any"
            )
        shapes = {name: leaf.shape for name, leaf in named(layout).items()}
        if shapes != {name: array.shape for name, array in self.weights.items()}:
            raise InputError(f"the evolved weights do not fit the learner {self.learner!r} as it is now")
        weights, rates = (
            jax.tree.unflatten(jax.tree.structure(layout), [own[name] for name in shapes])
            for own in (self.weights, self.rates)
        )

        def optimiser(rate: Any) -> optax.GradientTransformation:
            return optax.stateless(
                lambda slopes, _: jax.tree.map(lambda g, r: g * (-rate * r), slopes, rates)
            )

        return BornTrainer(trainer.task, trainer.module, trainer.words, optimiser, weights)
