"""Every feature as a job, at three sizes, that the command line and the API can both do."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import innately
from benchmarks.inputs import Inputs

SIZES = "small", "large", "huge"
"""A first look, which is mostly starting and compiling; the study as it comes; and enough to fill a GPU."""
STUDIES = {"rnn": "train", "experiment": "experiment", "evolve": "evolve", "evolve-learner": "evolve_learner"}


class Job(NamedTuple):
    """`words` follow `innately`. A job that `writes` also needs `--out`, which its `call` goes without."""

    words: list[str]
    call: Callable[..., object]
    writes: bool = False

    @property
    def is_study(self) -> bool:
        """Whether it has an engine, steps and checkpoints."""
        return self.words[0] in STUDIES


def study(command: str, preset: str | None = None, **settings: Any) -> Job:
    words = [command, *filter(None, [preset]), *(f"--set={k}={_toml(v)}" for k, v in settings.items())]
    return Job(words, partial(getattr(innately, STUDIES[command]), preset, progress=False, **settings), True)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name} = {_toml(item)}" for name, item in value.items()) + "}"
    return json.dumps(value)


def jobs(inputs: Inputs, size: str) -> dict[str, Callable[[], Job]]:
    """A function for each job, so that only the chosen ones make their inputs."""

    def by_size(*values: Any) -> Any:
        return values[SIZES.index(size)]

    def speech() -> str:
        return inputs.little_speech if size == "small" else inputs.speech

    def evolve(preset: str = "paper", **settings: Any) -> Job:
        usual = {"generations": by_size(100, 5000, 200), "replicates": by_size(1, 1, 1000)}
        return study("evolve", preset, corpus=speech(), **usual | settings)

    def on_run(command: str, run: str, *more: str) -> Job:
        return Job(
            [command, run, *more], partial(getattr(innately, command), run, *more), command == "encode"
        )

    def probe() -> Job:
        run, lives = inputs.evolved(speech()), by_size(4, 32, 256)
        return Job(
            ["probe", run, f"--lives={lives}"], partial(innately.probe, run, lives=lives, progress=False)
        )

    def rear() -> Job:
        run, lives, ages = (
            inputs.evolved(speech()),
            by_size(4, 16, 64),
            by_size([3], *[[3, 10, 30, 100, 300]] * 2),
        )
        on = {"first": speech(), "second": inputs.other_speech}
        words = ["--on", *map("=".join, on.items()), "--ages", *map(str, ages), f"--lives={lives}"]
        call = partial(innately.rear, run, on, ages=ages, lives=lives, progress=False)
        return Job(["rear", run, *words], call, True)

    def abx() -> Job:
        given, trials = (speech(), inputs.codes(speech())), by_size(20_000, 400_000, 4_000_000)
        return Job(
            ["abx", *given, f"--trials={trials}"],
            partial(innately.abx, *given, trials=trials, progress=False),
        )

    return {
        "rnn": lambda: study("rnn", restarts=by_size(7, 3000, 30_000)),
        "learners": lambda: study("rnn", "learners", restarts=by_size(7, 300, 10_000)),
        "survey": lambda: study("rnn", "survey", restarts=by_size(2, 100, 3000)),
        "lexicon": lambda: study(
            "rnn", **inputs.lexicon(by_size(1000, 20_000, 20_000)), restarts=by_size(2, 8, 1000)
        ),
        "alternations": lambda: study(
            "rnn", **inputs.devoicing(by_size(300, 1000, 1000)), restarts=by_size(4, 200, 10_000)
        ),
        "yes-or-no": lambda: study("experiment", "linzen-gallagher", subjects=by_size(12, 600, 6000)),
        "choice": lambda: study("experiment", "doucette", subjects=by_size(10, 1000, 5000)),
        "production": lambda: study("experiment", "saltation", subjects=by_size(10, 200, 5000)),
        "chains": lambda: study("experiment", "doucette-chains", subjects=by_size(10, 200, 2000)),
        "evolve-learner": lambda: study(
            "evolve-learner", by_size("demo", None, "gpu"), generations=by_size(10, 600, 200)
        ),
        "evolve": evolve,
        "recurrent": lambda: evolve("recurrent", generations=by_size(10, 100, 20)),
        "strong": lambda: study("evolve", "strong", corpus=speech(), generations=by_size(5, 100, 100)),
        "bcm": lambda: evolve("bcm", generations=by_size(5, 100, 20), replicates=by_size(1, 1, 64)),
        "varied-lives": lambda: evolve(vary={"snr": 10, "ear_shift": 4, "ear_gain": 2}),
        "validation": lambda: evolve(validation={"speakers": 12}),
        "npy-features": lambda: evolve(features=inputs.codes(speech())),
        "probe": probe,
        "rear": rear,
        "encode": lambda: on_run("encode", inputs.evolved(speech()), speech()),
        "abx": abx,
        "corpus": lambda: Job(["corpus", "info", speech()], partial(innately.load_corpus, Path(speech()))),
        "status": lambda: on_run("status", inputs.evolved(speech())),
        "report-rnn": lambda: on_run("report", inputs.trained(by_size(7, 3000, 30_000))),
        "report-evolve": lambda: on_run("report", inputs.evolved(speech())),
    }
