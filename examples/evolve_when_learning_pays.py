"""How much must lives vary before a learned code beats the best innate one?

Run it as `python evolve_when_learning_pays.py speech/english`, with any further corpora after that. Each kind
of variation is one batch for the preset `tuning` and one for its rival `innate`.
"""

import sys

import pandas as pd
from scipy import stats

import innately

DOSES = {
    "gain": {"ear_gain": [1, 2, 4]},
    "shift": {"ear_shift": [16, 32]},
    "noise": {"snr": 20, "snr_spread": 20},
}
CONDITIONS = {"innate": ["speech", "input", "components"], "tuning": ["speech", "swapped", "pulsed noise"]}


def errors(preset, corpus, vary, **settings):
    """Each evolution's whole-phone ABX errors on unheard speakers, in fresh lives."""
    result = innately.evolve(preset, corpus=corpus, vary=vary, **{"replicates": 4} | settings)
    return innately.varied_lives(result, corpus, conditions=CONDITIONS[preset]).rename(
        columns={"speech": preset}
    )


def summary(innate, tuning):
    """At each dose, the mean errors, and the points that learning gains, with a paired 95% interval."""
    both = innate.merge(tuning).drop(columns="replicate")
    doses = both.groupby([name for name in both if name.startswith("vary.")] or (lambda row: "all"))
    gains = doses[["innate", "tuning"]].apply(lambda rows: interval(rows.innate, rows.tuning))
    return doses.mean().join(gains).round(2)


def interval(first, second):
    low, high = stats.ttest_rel(first, second).confidence_interval()
    return pd.Series({"gain": (low + high) / 2, "low": low, "high": high})


if __name__ == "__main__":
    main, *others = sys.argv[1:]
    speech = innately.load_corpus(main)
    for vary in [*DOSES.values(), *[{"corpora": others}] * bool(others)]:
        print(summary(errors("innate", speech, vary), errors("tuning", speech, vary)).to_string())
