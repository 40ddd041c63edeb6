"""An experiment, from its trial table to its result."""

from collections.abc import Mapping

import flax.linen as nn
import numpy as np

from innately.datasets.phonology.cell_means import CellMeans
from innately.datasets.phonology.trial_columns import named_column
from innately.datasets.phonology.trials import TrialTable, read_answers
from innately.errors import InputError
from innately.rnn.encoding import encoded
from innately.rnn.evolution.learner import EvolvedLearner
from innately.rnn.experiment.base import State, SubjectStudy
from innately.rnn.experiment.cells import check_analysis
from innately.rnn.experiment.config import ExperimentConfig
from innately.rnn.experiment.counting import ngram_scores
from innately.rnn.experiment.responses import ResponseRule
from innately.rnn.experiment.result import ADDED, ExperimentResult, Responses


class ExperimentStudy(SubjectStudy[ExperimentResult]):
    """Runs every subject with every learner, a batch at a step. The state only counts the networks done.

    Args:
        config: The settings. `self.config` has them with every default filled in.
        trials: The trial table, over the segments that learners choose among.
        people: People's mean answers.
        module: A Flax module, or several by name, as `RnnStudy` takes them.
        evolved: The learner that every subject is born as.
    """

    unit = "subjects"
    record_type = np.dtype(
        [(name, np.int32) for name in ("learner", "restart", "row")]
        + [(name, np.float32) for name in ("score", "untrained_score")]
    )

    def __init__(
        self,
        config: ExperimentConfig,
        *,
        trials: TrialTable,
        people: CellMeans | None = None,
        module: nn.Module | Mapping[str, nn.Module] | None = None,
        evolved: EvolvedLearner | None = None,
    ) -> None:
        usual = "feature-predictor" if trials.label.all() else "elman"
        usual = usual if trials.items.outputs is None else "transducer"
        super().__init__(config, trials, module, usual, int(trials.test.sum()), evolved)
        config, self.people = self.config, people
        if taken := [name for name in (*ADDED, *self.factors) if name in trials.frame]:
            raise InputError(
                f"the results add a column `{taken[0]}`, so give that of the trials another title"
            )
        self.answers = None
        if config.answers:
            self.answers = read_answers(
                trials, named_column(trials.frame, config.answers, "answers"), config.yes
            )
        check_analysis(config, trials, people)
        self.groups = self._groups(encoded(trials.items, config.inputs))
        for name, subjects, *_ in self.groups:
            if subjects.classifies and trials.label.all():
                raise InputError(f"the learner {name!r} needs exposure labelled IN and OUT; use a predictor")

    def init(self) -> State:
        return {"done": np.zeros((), np.int32)}

    def advance(self, state: State, steps: int) -> tuple[State, np.ndarray]:
        done, records = int(state["done"]), [np.zeros(0, self.record_type)]
        while done < self.progress(state)[1] and len(records) <= steps:
            number, learner, networks = self._batch(done)
            scored = self.groups[number].subjects.run(networks, self.groups[number].size)
            columns = [learner[scored.network], networks.restart[scored.network], *scored[1:]]
            records.append(np.asarray(np.rec.fromarrays(columns, self.record_type)).view(self.record_type))
            done += len(learner)
        return {"done": np.array(done, np.int32)}, np.concatenate(records)

    def progress(self, state: State) -> tuple[int, int]:
        return int(state["done"]), sum(group.networks for group in self.groups)

    def finish(self, state: State, records: np.ndarray) -> ExperimentResult:
        trials, rule = self.trials, ResponseRule(self.trials, self.config.temperature)
        scores = np.zeros((2, len(self.learners), self.config.restarts, trials.test.sum()), np.float32)
        places = records["learner"], records["restart"], (trials.test.cumsum() - 1)[records["row"]]
        scores[0][places], scores[1][places] = records["score"], records["untrained_score"]
        scores[~np.isfinite(scores)] = np.nan
        probabilities, notes = np.zeros_like(scores), list(trials.notes)
        notes += self.evolved.notes if self.evolved else []
        for name, subjects, learners, *_ in self.groups:
            guesses = subjects.guesses()[trials.item[trials.test]]
            for stage, learner in ((stage, learner) for stage in (0, 1) for learner in learners):
                probabilities[stage, learner] = rule(scores[stage, learner], guesses, subjects.classifies)
            if not (subjects.classifies or trials.label.all()):
                notes.append(f"{name} learns from IN words alone, and passed over the exposure labelled OUT")
        counted = ngram_scores(trials)
        notes += ["there are no n-gram baselines, since the trials alternate too often"] * (not counted)
        return ExperimentResult(
            config=self.config,
            table=trials,
            learners=self.learners,
            factors=self.factors,
            trained=Responses(scores[0], probabilities[0]),
            untrained=Responses(scores[1], probabilities[1]),
            baselines={
                name: Responses(own[None], rule(own[None], guess)) for name, (own, guess) in counted.items()
            },
            chance=rule.chance.astype(np.float32),
            people=self.people,
            answers=self.answers,
            notes=tuple(dict.fromkeys(notes)),
        )

    def _unread(self) -> dict[str, str]:
        names = "template", "patterns", "rules", "criterion"
        alike = {"restarts": "every restart is born with the same evolved weights"} if self.evolved else {}
        alike |= {} if self.config.answers else {"yes": "`answers` is unset"}
        return dict.fromkeys(names, "it is for chains, and `generations` is unset") | alike
