"""Both real studies, small and in many short slices. As a script, it is the command line with such slices."""

import json
import sys

STEPS = 15
SETTINGS = {
    "rnn": {
        "restarts": 75,
        "patterns": ["C1.voi = V1.back", "C1.voi = C2.voi"],
        "conditions": "full",
        "hidden": 3,
        "learning_rate": 0.05,
        "epochs": 30,
        "pool": 32,
    },
    "evolve": {
        "generations": 60,
        "replicates": 3,
        "population": 8,
        "children": 2,
        "train_seconds": 2,
        "test_seconds": 2,
        "lives": 3,
        "finalists": 2,
        "final_trials": 2,
        "validation.speakers": 2,
        "validation.every": 20,
    },
}


def command(study, out):
    settings = [f"--set={name}={json.dumps(value)}" for name, value in SETTINGS[study].items()]
    return [study, "--out", out, "--engine", "fused", *settings]


def tables(folder):
    return {path.name: path.read_bytes() for path in [*folder.glob("*.csv"), *folder.glob("archive/*")]}


def shorten_slices():
    from innately.launch import slices

    slices.Slices.steps = slices.MOST_STEPS = STEPS


if __name__ == "__main__":
    from innately.launch.cli import main

    shorten_slices()
    sys.exit(main())
