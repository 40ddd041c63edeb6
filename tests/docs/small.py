"""Studies at a size that a test can afford. Their cost is mostly compiling, so they share shapes."""

from innately.launch import run as runner
from innately.launch.configure import configure
from innately.settings import flattened

MOST = {
    "rnn": {"restarts": 2, "epochs": 40},
    "experiment": {"subjects": 2, "hidden": 2, "generations": 2},
    "evolve": {
        "generations": 2, "replicates": 1, "population": 4, "children": 2, "elite": 1, "lives": 1,
        "finalists": 1, "final_trials": 2, "train_seconds": 1, "test_seconds": 1, "strategy.averaged": 2,
    },
    "evolve-learner": {
        "generations": 2, "population": 4, "lives": 2, "languages": 16, "random_learners": 4, "hidden": 2,
        "exposure": 1, "tests": 2,
    },
}  # fmt: skip
_run = runner.run


class Ready(Exception):
    """The study could have begun."""


def run_small(kind, config, *arguments, inherited=None, **keywords):
    now, changes = flattened(config.model_dump()), {} if kind.name == "evolve" else {"engine": "xla"}
    for name, most in MOST[kind.name].items():
        if isinstance(now[name], int | float):
            changes[name] = min(now[name], most)
        elif now[name] or kind.name == "rnn":
            changes[name] = most
    small = configure(kind, config, changes)
    if inherited is not None:  # the reader did not choose these, so they are never refused as unused
        inherited |= {k: v for k, v in flattened(small.model_dump(mode="json")).items() if k in changes}
    return _run(kind, small, *arguments, inherited=inherited, **keywords)


def set_up(kind, config, objects, *arguments, inherited, **keywords):
    """What a run does before it compiles: read its files, check its settings and trace users' code."""
    study, _ = runner._build(kind.given(vars(config)), config, objects, False)
    runner._refuse_unused(study, inherited)
    study.code_fingerprints()
    raise Ready
