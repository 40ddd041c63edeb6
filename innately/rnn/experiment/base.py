"""What experiments and chains share: every subject is run with every learner, a batch at a time."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import flax.linen as nn
import numpy as np
import pandas as pd

from innately.datasets.phonology.trials import TrialTable
from innately.errors import InputError
from innately.rnn import catalogue, vetting
from innately.rnn.design import ABSENT, Architecture
from innately.rnn.encoding import Encoding
from innately.rnn.evolution.learner import EvolvedLearner
from innately.rnn.experiment.config import ExperimentConfig
from innately.rnn.experiment.subjects import Networks, Subjects
from innately.rnn.study import named_modules
from innately.settings import EngineChoice
from innately.study import Result, Study
from innately.sweep import combinations

State = dict[str, np.ndarray]
MOST_LEARNERS, MOST_SCORES = 1000, 10_000_000


class Cohort(NamedTuple):
    """The learners that share an architecture, and so a batch."""

    name: str
    subjects: Subjects
    learners: np.ndarray
    """Their rows in the table of learners."""
    networks: int
    size: int
    """Of a batch."""


class SubjectStudy(Study[State, Result]):
    """The learners of a sweep, in groups that share a batch.

    Args:
        usual: The learner, unless the settings or `module` name others.
        scores: How many numbers the result has for one learner and restart.
    """

    groups: list[Cohort]

    def __init__(
        self,
        config: ExperimentConfig,
        trials: TrialTable,
        module: nn.Module | Mapping[str, nn.Module] | None,
        usual: str,
        scores: int,
        evolved: EvolvedLearner | None,
    ) -> None:
        self.trials, self.modules, self.evolved = trials, named_modules(module), evolved
        config = evolved.adopted(config, trials.items.table) if evolved else config
        self.config = config = _resolved(config, trials, tuple(self.modules), usual)
        self.reads = {
            name: () if name in self.modules else catalogue.learner_type(name, tuple(self.modules)).reads
            for name in config.learner or ()
        }
        self.learners = self._learners(scores)
        self.factors = tuple(name for name in config.sweepable if len(getattr(config, name)) > 1)

    def unused_settings(self) -> Mapping[str, str]:
        config, reads = self.config, {name for names in self.reads.values() for name in names}
        reasons = self._unread() | {
            name: f"no learner here ({', '.join(self.reads)}) reads it" for name in ABSENT.keys() - reads
        }
        if config.design is None:
            drawing = ("subjects",) if config.generations else ("subjects", "most_words")
            reasons |= dict.fromkeys(drawing, "the trials come from a table")
        if config.design is not None and config.trials is None:
            reasons |= dict.fromkeys(("ignore_marks", "columns", "phases"), "the words come from a design")
        usual = ExperimentConfig(seed=0)
        return {name: why for name, why in reasons.items() if getattr(config, name) != getattr(usual, name)}

    def code_fingerprints(self) -> Mapping[str, str]:
        digests: dict[str, list[str]] = {}
        for name, subjects, *_ in self.groups:
            if name in self.modules or name not in catalogue.BUILT_IN:
                keyword = "module" if name in self.modules else "learner"
                digests.setdefault(keyword, []).append(vetting.module_digest(subjects.trainer))
        return {keyword: vetting.joined(parts) for keyword, parts in digests.items()}

    def engines(self) -> list[EngineChoice]:
        return list(dict.fromkeys(choice for group in self.groups for choice in group.subjects.engines))

    def width(self) -> tuple[int, str]:
        return max(group.size for group in self.groups), "restarts"

    @abstractmethod
    def _unread(self) -> dict[str, str]:
        """The settings that only the other kind of study reads, and why this one does not."""

    def _learners(self, rows: int) -> pd.DataFrame:
        """A row for each point of the sweep. A learner has one for all levels of what it ignores."""
        config = self.config
        levels = {name: getattr(config, name) for name in config.sweepable}
        count = int(np.prod([float(len(values)) for values in levels.values()]))
        if count > MOST_LEARNERS or count * config.restarts * rows > MOST_SCORES:
            raise InputError(
                f"{count:,} learners and {config.restarts:,} restarts of {rows:,} "
                f"scores are too many; the limits are {MOST_LEARNERS:,} learners "
                f"and {MOST_SCORES:,} scores in all"
            )
        points = [
            point | {name: none for name, none in ABSENT.items() if name not in self.reads[point["learner"]]}
            for point in combinations(levels)
        ]
        return pd.DataFrame(points).drop_duplicates(ignore_index=True).astype({"init_scale": str})

    def _groups(self, words: Encoding) -> list[Cohort]:
        config, trials, groups = self.config, self.trials, []
        members: dict[Architecture, list[int]] = {}
        for number, row in enumerate(self.learners[list(Architecture._fields)].to_numpy().tolist()):
            members.setdefault(Architecture(*row), []).append(number)
        for (name, hidden, activation), learners in members.items():
            trainer = catalogue.make_trainer(
                self.modules.get(name, name),
                words,
                hidden=hidden,
                activation=activation,
                optimiser=catalogue.OPTIMISERS[config.optimiser],
                vocabulary=np.arange(len(trials.items.table.segments)),
            )
            trainer = self.evolved.given_to(trainer) if self.evolved else trainer
            subjects = Subjects(trials, trainer, config.seed, config.engine)
            networks = len(learners) * config.restarts * len(trials.names)
            groups.append(Cohort(name, subjects, np.array(learners), networks, subjects.batch_size(networks)))
        return groups

    def _batch(self, done: int) -> tuple[int, np.ndarray, Networks]:
        """The batch after `done` networks: its group's number, each network's learner, and the networks.

        Neighbours in a batch share a subject where they can, since they then take as many steps.
        """
        number = 0
        while done >= (group := self.groups[number]).networks:
            number, done = number + 1, done - group.networks
        numbers = np.arange(done, min(done + group.size, group.networks))
        shape = len(self.trials.names), len(group.learners), self.config.restarts
        subject, place, restart = np.unravel_index(numbers, shape)
        learner = group.learners[place]
        scales = self.learners["init_scale"].replace("fan-in", "0").to_numpy(np.float32)
        rates = self.learners["learning_rate"].to_numpy(np.float32)
        return number, learner, Networks(subject, restart.astype(np.int32), scales[learner], rates[learner])


def _resolved(
    config: ExperimentConfig, trials: TrialTable, modules: tuple[str, ...], learner: str
) -> ExperimentConfig:
    maps = trials.items.outputs is not None
    if unnamed := [name for name in modules if name not in (config.learner or modules)]:
        raise InputError(f"`learner` must list the module {unnamed[0]!r}, or be left unset")
    defaults: dict[str, Any] = {"learner": modules or (learner,), "learning_rate": (0.01 if maps else 0.03,)}
    return config.model_copy(update={k: v for k, v in defaults.items() if getattr(config, k) is None})
