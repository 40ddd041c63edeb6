"""The tasks and learners that a study can name, the built-in ones and any that users register."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import flax.linen as nn
import numpy as np
import optax

from innately.datasets.phonology import WordList
from innately.errors import InputError, suggestion
from innately.rnn import learners, vetting
from innately.rnn.classification import Classification
from innately.rnn.config import RnnConfig
from innately.rnn.design import Architecture
from innately.rnn.encoding import Encoding
from innately.rnn.feature_outputs import FeaturePredictor
from innately.rnn.materials import Materials, used_segments
from innately.rnn.prediction import Prediction
from innately.rnn.task import Task
from innately.rnn.trainer import Optimiser, Trainer
from innately.rnn.transduction import Transduction, transducer

Builder = Callable[..., nn.Module]
OFFERED = "hidden", "activation", "conjunctions", "words", "vocabulary"
MOST_CONSTRAINTS = 100_000


class LearnerType(NamedTuple):
    task: type[Task]
    build: Builder

    @property
    def reads(self) -> tuple[str, ...]:
        """Which of `OFFERED` its builder takes. It ignores the other settings among them."""
        return tuple(name for name in inspect.signature(self.build).parameters if name in OFFERED)


TASKS: dict[str, type[Task]] = {}
LEARNERS: dict[str, LearnerType] = {}


def register_task(task: type[Task], learners: Mapping[str, Builder] | None = None) -> None:
    """Add a task, and any learners for it, as `register_learner` takes them.

    A user's `module` gets the first task whose shape its logits have. Registering a name again replaces it.
    """
    if not (isinstance(task, type) and issubclass(task, Task) and hasattr(task, "name")):
        raise InputError(f"a task must be a subclass of Task that has a `name`, not {task!r}")
    if inspect.isabstract(task):
        raise InputError(f"the task {task.name!r} lacks {', '.join(sorted(task.__abstractmethods__))}")
    if TASKS.get(task.name, task) is not task and TASKS[task.name].__module__.startswith("innately."):
        raise InputError(f"the task {task.name!r} is built in; give yours another `name`")
    TASKS[task.name] = task
    for name, build in (learners or {}).items():
        register_learner(name, task, build)


def register_learner(name: str, task: type[Task], build: Builder) -> None:
    """Add a learner that the setting `learner` can name.

    The `module` of `train` and `experiment` is simpler: a Flax module of one word's `(length, features)`, or
    a dictionary of them by name.
    - It returns the logits of IN and OUT, or a predictor's `(length + 1, segments + 1)` logits. Its only
      variables must be `params`. Short words end in rows of zeros.
    - If it names the argument `present`, it gets `(length,)` flags for the positions that hold a segment.
    - If it names `segments`, it gets their rows in the feature table. Padding has the number after the last
      row, so an embedding needs one row more.
    - If it names `training`, that is true while it learns, when it has a new `dropout` key for every word.
    - A predictor's columns are the segments in the table's order, and then the word's end. It may have one
      for each segment in use, or for all of the setting `segments`, or of the table. Row t may depend only on
      the segments before t, and a module that fails a test of this is refused.
    - On a list with outputs, its second argument is the output, with its `features`, `segments` and
      `present`, padded to the word's length. It returns a predictor's logits. Row t may depend on the whole
      word, but only on the output's segments before t.

    Args:
        build: Returns a Flax module of one `Word`. It is given those that it names of `hidden`, `activation`
            (a function), `conjunctions`, `words` (an `Encoding`) and `vocabulary` (rows of their table).
    """
    if name in BUILT_IN:
        raise InputError(f"the learner {name!r} is built in; give yours another name")
    register_task(task)
    try:
        inspect.signature(build).bind(**dict.fromkeys(LearnerType(task, build).reads))
    except TypeError:
        raise InputError(f"the learner {name!r} needs a function of any of {', '.join(OFFERED)}") from None
    LEARNERS[name] = LearnerType(task, build)


def learner_type(name: str, others: tuple[str, ...] = ()) -> LearnerType:
    if name not in LEARNERS:
        raise InputError(f"there is no learner {name!r}{suggestion(name, [*LEARNERS, *others])}")
    return LEARNERS[name]


def make_trainer(
    learner: str | nn.Module,
    words: WordList | Encoding,
    *,
    hidden: int = 10,
    activation: str = "tanh",
    conjunctions: int = 2,
    optimiser: Optimiser = optax.sgd,
    vocabulary: np.ndarray | None = None,
    inventory: np.ndarray | None = None,
) -> Trainer:
    """A trainer for a named learner or a user's module, on these words. Users' code is checked first.

    `vocabulary` and `inventory` are those of `Task`: by default the words' segments, and the whole table.
    """
    words = words if isinstance(words, Encoding) else Encoding(words)
    vocabulary = used_segments(words.words) if vocabulary is None else vocabulary
    inventory = np.arange(len(words.words.table.segments)) if inventory is None else inventory
    maps = words.output is not None
    if not isinstance(learner, str):
        tasks = [task(vocabulary, inventory) for task in TASKS.values() if task.maps == maps]
        trainer = vetting.fitting([Trainer(task, learners.Custom(learner), words) for task in tasks])
    else:
        kind = learner_type(learner)
        if kind.task.maps != maps:
            cause = (
                "cannot learn outputs; use `transducer`" if maps else "needs words with an `output` column"
            )
            raise InputError(f"the learner {learner!r} {cause}")
        values = hidden, learners.ACTIVATIONS.get(activation), conjunctions, words, vocabulary
        module = kind.build(**{k: v for k, v in zip(OFFERED, values, strict=True) if k in kind.reads})
        trainer = Trainer(kind.task(vocabulary, inventory), module, words)
        trainer = trainer if learner in BUILT_IN else vetting.fitting([trainer])
    trainer = replace(trainer, optimiser=optimiser)
    if optimiser not in OPTIMISERS.values():
        vetting.check_optimiser(trainer)
    return trainer


def cell_trainer(
    config: RnnConfig,
    materials: Materials,
    architecture: Architecture,
    module: nn.Module | None,
    words: Encoding,
    vocabulary: np.ndarray,
    optimiser: Optimiser = optax.sgd,
) -> Trainer:
    """The trainer of a study's cells that have this architecture. A user's `module` stands for its name."""
    return make_trainer(
        architecture.learner if module is None else module,
        words,
        hidden=architecture.hidden,
        activation=architecture.activation,
        conjunctions=config.conjunctions,
        optimiser=optimiser,
        vocabulary=vocabulary,
        inventory=np.union1d(materials.inventory, vocabulary),
    )


def _classifier(layer: type[learners.Recurrent], hidden: int, activation: Any) -> nn.Module:
    return learners.Classifier(layer(hidden, activation))


def _predictor(layer: type[learners.Recurrent], hidden: int, activation: Any, vocabulary: Any) -> nn.Module:
    return learners.Predictor(layer(hidden, activation), len(vocabulary))


def _feature_predictor(hidden: int, activation: Any, words: Encoding, vocabulary: Any) -> nn.Module:
    return FeaturePredictor(learners.Elman(hidden, activation), words.values[vocabulary])


def _maxent(words: Encoding, conjunctions: int) -> nn.Module:
    """A constraint for each conjunction of literals that some word meets, padded by repeating its last."""
    holds = learners.literals(np.sign(words.values).astype(np.int8)[words.segments])
    found: list[tuple[int, ...]] = []
    level: list[tuple[int, ...]] = [()]
    for _ in range(conjunctions):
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
    padded = tuple(joined + joined[-1:] * (conjunctions - len(joined)) for joined in found)
    return learners.MaxEnt(padded, words.shape[0])


OPTIMISERS: dict[str, Optimiser] = {
    "sgd": optax.sgd,
    "momentum": partial(optax.sgd, momentum=0.9),
    "adam": optax.adam,
}
BUILT_IN: dict[str, LearnerType] = {
    "elman": LearnerType(Classification, partial(_classifier, learners.Elman)),
    "gru": LearnerType(Classification, partial(_classifier, learners.Gru)),
    "lstm": LearnerType(Classification, partial(_classifier, learners.Lstm)),
    "tier": LearnerType(Classification, learners.TierNetwork),
    "perceptron": LearnerType(Classification, learners.Perceptron),
    "maxent": LearnerType(Classification, _maxent),
    "predictor": LearnerType(Prediction, partial(_predictor, learners.Elman)),
    "gru-predictor": LearnerType(Prediction, partial(_predictor, learners.Gru)),
    "lstm-predictor": LearnerType(Prediction, partial(_predictor, learners.Lstm)),
    "feature-predictor": LearnerType(Prediction, _feature_predictor),
    "transducer": LearnerType(Transduction, transducer),
}
LEARNERS |= BUILT_IN
TASKS |= {learner.task.name: learner.task for learner in BUILT_IN.values()}
