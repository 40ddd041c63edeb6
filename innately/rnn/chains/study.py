"""Chains, from their first lists to their result."""

from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import numpy as np

from innately.datasets.phonology.drawing import exposures
from innately.datasets.phonology.trials import TrialTable
from innately.errors import InputError
from innately.rnn.chains.generation import Generation
from innately.rnn.chains.languages import first_lists, starts_of
from innately.rnn.chains.measures import Alternations, Measure, Patterns, variety
from innately.rnn.chains.result import ChainsResult
from innately.rnn.encoding import encoded
from innately.rnn.evolution.learner import EvolvedLearner
from innately.rnn.experiment.base import State, SubjectStudy
from innately.rnn.experiment.config import ExperimentConfig
from innately.rnn.prediction import Prediction

MOST_SEGMENTS = 200_000_000
"""Of all the chains' languages at one time."""


class ChainsStudy(SubjectStudy[ChainsResult]):
    """Every subject begins a chain with every learner and restart. A step is a generation of one batch.

    All chains finish a generation before any begins the next, so a finished run can be extended. The state
    has each chain's latest language, the generations done, and the chains that are one further.
    """

    unit = "generations"

    def __init__(
        self,
        config: ExperimentConfig,
        *,
        trials: TrialTable,
        module: nn.Module | Mapping[str, nn.Module] | None = None,
        evolved: EvolvedLearner | None = None,
    ) -> None:
        self.maps = trials.items.outputs is not None
        config = _from_design(config, self.maps)
        names = (config.rules if self.maps else config.patterns) or {}
        self.patterns, self.generations = tuple(names), config.generations or 0
        measured = len(trials.names) * (self.generations + 1) * len(names)
        usual = "transducer" if self.maps else "feature-predictor"
        super().__init__(config, trials, module, usual, measured, evolved)
        self.shape = len(self.learners), len(trials.names), config.restarts
        self.first, (self.start, self.starts) = first_lists(trials), starts_of(trials, config.by)
        self.measure: Measure = (
            Alternations(config, trials.items, config.rules or {})
            if self.maps
            else Patterns(config, trials.items, config.patterns or {})
        )
        words = self.measure.words
        self.forms = words.forms.astype(np.min_scalar_type(len(words.table.segments)))
        self.forms = self.forms.reshape(len(words), 1 + self.maps, -1)
        if len(self.learners) * config.restarts * self.first.items.size * self.forms[0].size > MOST_SEGMENTS:
            raise InputError(f"the chains' languages have over {MOST_SEGMENTS:,} segments; run fewer chains")
        self.groups = self._groups(encoded(words, self.config.inputs, self.forms.shape[-1], varied=True))
        for group in self.groups:
            if not isinstance(group.subjects.trainer.task, Prediction):
                raise InputError(
                    f"the learner {group.name!r} says no words for the next to hear; use a predictor"
                )
        self.steps = [
            Generation(g.subjects, self.first, self.measure, config.temperature) for g in self.groups
        ]
        self.record_type = np.dtype(
            [(name, np.int32) for name in ("learner", "subject", "restart", "generation", "different_words")]
            + [(name, np.float32, (len(names),)) for name in ("share", "shuffled")]
            + [("diverged", bool)]
        )

    def init(self) -> State:
        first = self.forms[self.first.items][:, None]
        counts = {name: np.zeros((), np.int32) for name in ("generation", "done")}
        return counts | {"languages": np.broadcast_to(first, (*self.shape, *first.shape[2:])).copy()}

    def advance(self, state: State, steps: int) -> tuple[State, np.ndarray]:
        generation, done, languages = (
            int(state["generation"]),
            int(state["done"]),
            np.array(state["languages"]),
        )
        records = [np.zeros(0, self.record_type)]
        while len(records) <= steps and generation < self.generations:
            number, learner, networks = self._batch(done)
            chains = learner, networks.subject, networks.restart
            speech = self.steps[number].run(
                networks, languages[chains], generation + 1, self.groups[number].size
            )
            languages[chains], sizes = speech.language, self.first.sizes[networks.subject]
            measures = (
                variety(speech.language, sizes),
                *self.measure.shares(speech.language, sizes, speech.rows),
            )
            records.append(np.zeros(len(learner), self.record_type))
            columns = *chains, generation + 1, *measures, speech.diverged
            for name, column in zip(self.record_type.names or (), columns, strict=True):
                records[-1][name] = column
            passed, done = divmod(done + len(learner), int(np.prod(self.shape)))
            generation += passed
        counts = {"generation": np.array(generation, np.int32), "done": np.array(done, np.int32)}
        return counts | {"languages": languages}, np.concatenate(records)

    def progress(self, state: State) -> tuple[int, int]:
        """A run cannot be cut back from within a generation, since the last one's languages are gone."""
        done = int(state["generation"])
        return done + bool(done >= self.generations and state["done"]), self.generations

    def finish(self, state: State, records: np.ndarray) -> ChainsResult:
        shape, first = (*self.shape, self.generations + 1), self.first
        shares, different = np.zeros((2, *shape, len(self.patterns)), np.float32), np.zeros(shape, np.float32)
        begun = self.forms[first.items]
        shares[..., 0, :] = self.measure.shares(begun, first.sizes, first.items)[:, None, :, None]
        different[..., 0] = variety(begun, first.sizes)[:, None]
        places = tuple(records[name] for name in ("learner", "subject", "restart", "generation"))
        shares[0][places], shares[1][places] = records["share"], records["shuffled"]
        different[places] = np.where(records["diverged"], np.nan, records["different_words"])
        broken = np.isnan(different).cumsum(axis=-1) > 0
        shares[:, broken], different[broken] = np.nan, np.nan
        passed = {"test rows": self.trials.test, "exposure labelled OUT": ~self.trials.label}
        notes = [f"chains pass over the {what}" for what, rows in passed.items() if rows.any()]
        notes += self.evolved.notes if self.evolved else []
        return ChainsResult(
            config=self.config,
            table=self.trials,
            learners=self.learners,
            factors=self.factors,
            patterns=self.patterns,
            starts=self.starts,
            start=self.start,
            sizes=first.sizes,
            share=shares[0],
            shuffled=shares[1],
            different_words=different,
            chance=self.measure.chance,
            last=np.asarray(state["languages"]),
            notes=(*self.trials.notes, *notes),
        )

    def _unread(self) -> dict[str, str]:
        reasons = dict.fromkeys(("effects", "people", "answers", "yes"), "chains take no tests")
        if self.maps:
            return reasons | {"patterns": "the words have outputs, which `rules` describe"}
        return reasons | {"rules": "the words have no outputs"}


def _from_design(config: ExperimentConfig, maps: bool) -> ExperimentConfig:
    """The settings, with the template and the patterns or rules of the design's exposure, unless set."""
    heard, name = exposures(config.design or ()), "rules" if maps else "patterns"
    templates = list(dict.fromkeys(row.source[0] for rows in heard.values() for row in rows))
    if config.template is None and len(templates) != 1:
        cause = (
            f"the exposure has {len(templates)} templates"
            if templates
            else "there is no design to take it from"
        )
        raise InputError(
            f'chains need a `template` for later generations\' words, such as "CVCV", since {cause}'
        )
    found: dict[Any, str] = {}
    for group, rows in heard.items():
        own = dict.fromkeys(row.rules if maps else row.source[1] for row in rows if maps or row.source[1])
        for each in own:
            text = each if isinstance(each, str) else ", ".join(each) or "no change"
            found.setdefault(each, group if group and len(own) == 1 else text)
    followed = getattr(config, name) or {title: each for each, title in found.items()}
    if not followed:
        example = 'rules.voicing = "p -> b / V _ V"' if maps else 'patterns.harmony = "agree(V.back)"'
        raise InputError(f"chains need `{name}` to follow, as in {example}")
    return config.model_copy(update={"template": config.template or templates[0], name: followed})
