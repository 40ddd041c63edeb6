"""How much must lives vary before a learned code beats the best innate one?

Run it as `python evolve_when_learning_pays.py speech/english`, with any further corpora after that. Each kind
of variation is one batch for the preset `tuning`, and two for its rival `innate`, which also evolves for
three times as long.
"""

import sys

from scipy import stats

import innately

REPLICATES = 4
DOSES = [{"ear_gain": [1, 2, 4]}, {"ear_shift": [16, 32]}, {"snr": 20, "snr_spread": 20}]


def errors(name, preset, corpus, vary, controls=(), **settings):
    """Each evolution's whole-phone ABX errors on unheard speakers, in fresh lives."""
    result = innately.evolve(preset, corpus=corpus, vary=vary, replicates=REPLICATES, **settings)
    table = innately.varied_lives(result, corpus, conditions=["speech", *controls])
    return table.rename(columns={"speech": name})


def summary(innate, longer, tuning):
    """At each dose, the mean errors, and the learner's lead over each rival with a paired 95% interval."""
    runs = innate.merge(longer).merge(tuning).drop(columns="replicate")
    doses = runs.groupby([name for name in runs if name.startswith("vary.")] or (lambda row: "all"))
    table = doses.mean()
    for rival in ("innate", "longer"):
        leads = (runs[rival] - runs.tuning).groupby(doses.ngroup())
        table[f"over {rival}"] = leads.mean().to_numpy()
        table[f"± ({rival})"] = leads.sem().to_numpy() * stats.t.ppf(0.975, leads.size() - 1)
    return table.round(2)


if __name__ == "__main__":
    main, *others = sys.argv[1:]
    speech = innately.load_corpus(main)
    for vary in [*DOSES, {"corpora": others}] if others else DOSES:
        innate = errors("innate", "innate", speech, vary, ["input", "components"])
        longer = errors("longer", "innate", speech, vary, generations=1200)
        tuning = errors("tuning", "tuning", speech, vary, ["swapped", "pulsed noise"])
        print(vary, summary(innate, longer, tuning).to_string(), sep="\n")
