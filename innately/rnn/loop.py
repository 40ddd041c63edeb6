"""The one training loop, over a bounded pool of networks that is refilled as they finish.

Each round, every live network takes a stretch of its epoch. To have learned, a network must class its
training words right, and scoring them all would add half to every epoch. So it is first asked its
*witnesses*, the words that it did worst on when last scored: while it fails those, it cannot have learned.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from innately.rnn import measures
from innately.rnn.batches import Births, Lessons, Pool
from innately.rnn.group import WITNESSES, Group, Slots
from innately.rnn.network import Tally
from innately.rnn.totals import Totals, add

RECORD = np.dtype(
    [
        *((name, np.int32) for name in ("cell", "restart", "epochs")),
        *((name, bool) for name in ("learned", "diverged")),
        *((name, np.float64) for name in measures.MEASURES),
    ]
)


class Verdict(NamedTuple):
    """How networks class their training words."""

    threshold: np.ndarray
    """`(networks, 1)`: the score above which a word is IN."""
    margins: np.ndarray
    """`(networks, largest training set)`: above 0 where right, and infinite past the end of a set."""
    wrong: np.ndarray


@dataclass
class Loop:
    """A group's training, under way. It changes its fields in place."""

    group: Group
    pool: Pool
    slots: Slots
    born: int
    totals: Totals
    kept: np.ndarray
    """`(cells, kept restarts, parameters)` trained weights."""

    @property
    def over(self) -> bool:
        return self.born == self.group.networks and not self.slots.live.any()

    def round(self) -> np.ndarray:
        """Score the networks that are due and train the others. Returns the records of those that finish.

        The device's work is sent off first, so that the host judges the scores while the lessons run.
        """
        due = list(_parts(self._due(), self.group.scored_together))
        scored = [self._score(self.group.score_words, part) for part in due]
        self._refill()
        taught = [self._teach(part) for part in _parts(self._training(), self.group.trained_together)]
        records = [
            self._examine(part, *_fetch(found, len(part))) for part, found in zip(due, scored, strict=True)
        ]
        for lessons, outcome in taught:
            self._after(lessons, *_fetch(outcome, len(lessons.slot)))
        return np.concatenate([np.zeros(0, RECORD), *records])

    def _training(self) -> np.ndarray:
        return np.flatnonzero(self.slots.live & ~self.slots.due)

    def _due(self) -> np.ndarray:
        """The slots to score now: only whole batches, while there is enough other work."""
        due, size = np.flatnonzero(self.slots.due), self.group.scored_together
        return due[: len(due) // size * size] if len(self._training()) > size else due

    def _refill(self) -> None:
        """Start networks in the free slots, a whole batch at a time."""
        group, slots, size = self.group, self.slots, self.group.started_together
        free, waiting = np.flatnonzero(~slots.live), group.networks - self.born
        for part in _parts(free[: waiting if waiting <= len(free) else len(free) // size * size], size):
            place, number = np.divmod(self.born + np.arange(len(part)), group.restarts)
            for column in slots:
                column[part] = 0
            slots.live[part], slots.cell[part] = True, group.cells[place]
            slots.restart[part] = group.first_restart + number
            births = Births(
                part, slots.cell[part], slots.restart[part], group.given(place, slots.restart[part])
            )
            self.pool = group.programs.start(self.pool, self._padded(births, size), *group.start_arguments)
            self.born += len(part)

    def _teach(self, live: np.ndarray) -> tuple[Lessons, Any]:
        """Send off a lesson for each of these slots."""
        group, slots = self.group, self.slots
        cell, epoch, place = slots.cell[live], slots.epoch[live], slots.place[live]
        left = np.where(epoch < group.plan.max_epochs[cell], group.epoch_length[cell], 0) - place
        steps = np.minimum(left, group.programs.stretch)
        witnesses = slots.witnesses[live], slots.known[live] * (steps == left)
        lessons = Lessons(live, cell, slots.restart[live], epoch, place, steps, *witnesses)
        batch = self._padded(lessons, group.trained_together)
        self.pool, outcome = group.programs.train(self.pool, batch, *group.train_arguments)
        return lessons, outcome

    def _after(self, lessons: Lessons, tally: Tally, wrong: np.ndarray) -> None:
        """Move networks on by their lessons, and mark those that are now due to be scored."""
        group, slots, live, cell = self.group, self.slots, lessons.slot, lessons.cell
        slots.place[live] += lessons.steps
        slots.loss[live] += tally.loss
        slots.right[live] += tally.right
        diverged = ~np.isfinite(tally.loss)
        ended = ~diverged & (slots.place[live] == group.epoch_length[cell])
        self._end_epoch(live[ended])
        hopeful = ended & group.to_criterion & (wrong <= group.allowed_wrong[cell])
        slots.due[live] = diverged | hopeful | (slots.epoch[live] == group.plan.max_epochs[cell])

    def _end_epoch(self, ended: np.ndarray) -> None:
        slots, cell = self.slots, self.slots.cell[ended]
        slots.epoch[ended] += 1
        index, length = (0, cell, slots.epoch[ended]), self.group.epoch_length[cell]
        add(self.totals.loss, index, slots.loss[ended] / length)
        if not self.group.programs.predicts:
            add(self.totals.accuracy, index, slots.right[ended] / length)
        slots.place[ended] = slots.loss[ended] = slots.right[ended] = 0

    def _examine(self, due: np.ndarray, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Judge networks by their scores. Those that go on get new witnesses; the rest leave as records."""
        group, slots, cell = self.group, self.slots, self.slots.cell[due]
        diverged = ~np.isfinite(scores).all(axis=1) | ~np.isfinite(slots.loss[due])
        scores = np.where(diverged[:, None], 0, scores) if diverged.any() else scores
        verdict = self._verdict(cell, scores, rows)
        learned = ~diverged & (verdict.wrong <= group.allowed_wrong[cell])
        done = diverged | learned & group.to_criterion | (slots.epoch[due] == group.plan.max_epochs[cell])
        self._name_witnesses(due[~done], verdict.margins[~done], rows[~done])
        records = self._records(due[done], learned[done], diverged[done])
        if (sound := done & ~diverged).any():
            verdict = Verdict(*(column[sound] for column in verdict))
            self._hold_curves(due[sound], scores[sound], rows[sound], verdict)
            for name, values in self._measure(
                due[sound], scores[sound], rows[sound], verdict.threshold
            ).items():
                records[name][sound[done]] = values
        self._keep_weights(due[done])
        slots.live[due[done]] = slots.due[due] = False
        return records

    def _score(self, program: Callable[..., Any], due: np.ndarray) -> Any:
        padded = np.full(self.group.scored_together, len(self.slots.live), np.int32)
        padded[: len(due)] = due
        return program(self.pool, padded)

    def _verdict(self, cell: np.ndarray, scores: np.ndarray, rows: np.ndarray) -> Verdict:
        plan, threshold = self.group.plan, np.zeros((len(cell), 1), np.float32)
        rows = rows[:, : plan.size[cell].max()]
        own, counted = _own(scores, rows), np.arange(rows.shape[1]) < plan.size[cell, None]
        if self.group.materials.positive_only:
            return Verdict(threshold, own, np.zeros(len(cell), int))
        if self.group.programs.predicts:
            threshold = measures.thresholds(own, counted, plan.positives[cell])
        margins = np.where(counted, np.where(rows & 1, own - threshold, threshold - own), np.inf)
        return Verdict(threshold, margins, np.count_nonzero(margins <= 0, axis=1))

    def _name_witnesses(self, going_on: np.ndarray, margins: np.ndarray, rows: np.ndarray) -> None:
        count = min(WITNESSES, margins.shape[1])
        worst = np.argpartition(margins, range(count), axis=1)[:, :count]
        self.slots.witnesses[going_on, :count] = np.take_along_axis(rows, worst, axis=1)
        self.slots.known[going_on] = np.minimum(count, self.group.plan.size[self.slots.cell[going_on]])

    def _records(self, done: np.ndarray, learned: np.ndarray, diverged: np.ndarray) -> np.ndarray:
        records, cell = np.zeros(len(done), RECORD), self.slots.cell[done]
        records[list(measures.MEASURES)] = np.nan
        records["cell"], records["restart"] = cell, self.slots.restart[done]
        records["epochs"] = np.where(learned, self.slots.epoch[done], self.group.plan.max_epochs[cell])
        records["learned"], records["diverged"] = learned, diverged
        return records

    def _hold_curves(self, done: np.ndarray, scores: np.ndarray, rows: np.ndarray, verdict: Verdict) -> None:
        """From now on, the curves count a network's last loss and accuracy on its training words."""
        group, cell = self.group, self.slots.cell[done]
        index, length = (1, cell, self.slots.epoch[done]), group.epoch_length[cell]
        if group.programs.predicts:
            losses = np.where(np.arange(rows.shape[1]) < length[:, None], -_own(scores, rows), 0)
        else:
            losses = -measures.log_sigmoid(verdict.margins)
            add(self.totals.accuracy, index, 1 - verdict.wrong / length)
        add(self.totals.loss, index, losses.sum(axis=1, dtype=float) / length)

    def _measure(
        self, done: np.ndarray, scores: np.ndarray, rows: np.ndarray, threshold: np.ndarray
    ) -> dict[str, np.ndarray]:
        group, materials, cell = self.group, self.group.materials, self.slots.cell[done]
        counted = np.arange(rows.shape[1]) < group.plan.size[cell, None]
        met = np.zeros(scores.shape, bool)
        met[np.arange(len(done))[:, None], materials.types[np.where(counted, rows, rows[:, :1]) >> 1]] = True
        labels = group.labels[group.plan.pattern[cell]]
        found = measures.on_words(materials, scores - threshold, labels, met[:, materials.types])
        if materials.test is not None:
            scores, _ = _fetch(self._score(group.score_test, done), len(done))
            log_p = scores if group.programs.predicts else measures.log_sigmoid(scores)
            add(self.totals.scores, (cell[:, None], np.arange(scores.shape[1])), log_p)
            found |= measures.on_test(materials.test, scores - threshold, log_p, not materials.positive_only)
        return found

    def _keep_weights(self, done: np.ndarray) -> None:
        done = done[self.slots.restart[done] - self.group.first_restart < self.kept.shape[1]]
        if len(done):
            leaves = jax.tree.leaves(self.pool.networks.parameters)
            weights = np.hstack([np.asarray(leaf)[done].reshape(len(done), -1) for leaf in leaves])
            place = np.searchsorted(self.group.cells, self.slots.cell[done])
            self.kept[place, self.slots.restart[done] - self.group.first_restart] = weights

    def _padded(self, batch: Any, size: int) -> Any:
        """The batch at its compiled size, filled out with zeros in slots that do not exist."""
        batch = batch._replace(slot=batch.slot.astype(np.int32))
        if (count := len(batch.slot)) < size:
            batch = jax.tree.map(
                lambda x: np.concatenate([x, np.zeros((size - count, *x.shape[1:]), x.dtype)]), batch
            )
            batch.slot[count:] = len(self.slots.live)
        return batch


def _fetch(results: Any, count: int) -> Any:
    """A batch's results on the host, without its padding."""
    return jax.tree.map(lambda x: np.asarray(x)[:count], results)


def _own(scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each network's scores of its own training words."""
    return scores.reshape(-1)[(rows >> 1) + np.arange(0, scores.size, scores.shape[1])[:, None]]


def _parts(slots: np.ndarray, size: int) -> Iterator[np.ndarray]:
    return (slots[start : start + size] for start in range(0, len(slots), size))
