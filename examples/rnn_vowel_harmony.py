"""Is vowel harmony learned sooner than disharmony? Two learners, with Hayes's features."""

import innately

result = innately.train(
    features="hayes2009",
    segments="p t k m i e u o",
    template="CVCV",
    patterns={"harmony": "agree(V.back)", "disharmony": "not agree(V.back)"},
    conditions="full",
    learner=["elman", "perceptron"],
    restarts=100,
)
tables = result.tables()
print(tables["epochs"].to_string())
print(tables["comparisons"].query("measure == 'epochs'").to_string())
