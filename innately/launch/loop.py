"""The loop that drives any study: a slice of work, its records kept, a save when one is due."""

import gc
import logging
from typing import Any

import numpy as np

from innately.errors import InputError
from innately.launch import processes
from innately.launch.controls import Callback, Controls
from innately.launch.keepers import Keeper, as_dicts, validations
from innately.launch.progress import Pace, progress_bar
from innately.launch.slices import Slices
from innately.launch.stopping import REASONS, Stopped, Stopper
from innately.study import Study

logger = logging.getLogger(__name__)


def drive(study: Study[Any, Any], keeper: Keeper, controls: Controls, stopper: Stopper) -> Any:
    """Carry `study` from wherever `keeper` left it to its result, or raise `Stopped`."""
    state = processes.on_first(keeper.restore, study.init())
    done, total = study.progress(state)
    pace, slices = Pace(study.unit, total, done, validation=keeper.validation()), Slices()
    with progress_bar(study.unit, total, shown=controls.progress and processes.is_first()) as update:
        while pace.done < pace.total:
            with slices.timed() as steps:
                state, records = study.advance(state, steps)
            if slices.count == 1:
                _announce(study)
            pace.report(*study.progress(state))
            pace.validation = [pace.validation, *validations(records)][-1]
            processes.on_first(keeper.keep, state, records, pace)
            update(pace.done, pace.total, pace.validation)
            gc.collect(0)  # the command line collects seldom, and a slice's garbage may hold large arrays
            _call_back(controls.callback, records, keeper, state)
            if pace.done < pace.total and (reason := processes.greatest(stopper.reason())):
                fate = processes.on_first(keeper.stop, state)
                raise Stopped(
                    f"Stopped by {REASONS[reason]} at {pace.done:,} of {total:,} {pace.unit}. {fate}", reason
                )
    result = study.finish(state, processes.on_first(keeper.end, state))
    _announce(study)
    return result


def _announce(study: Study[Any, Any]) -> None:
    for choice in study.engines():
        logger.log(logging.WARNING if choice.engine == "xla" and choice.remark else logging.INFO, choice)


def _call_back(callback: Callback | None, records: np.ndarray, keeper: Keeper, state: Any) -> None:
    """An error in the user's function ends the run, but loses none of its work."""
    try:
        if callback and processes.is_first():
            for record in as_dicts(records):
                callback(record)
    except BaseException:
        processes.greatest(1)
        keeper.stop(state)
        raise
    if processes.greatest(0):
        raise InputError("the callback of process 0 failed; its own output says why")
