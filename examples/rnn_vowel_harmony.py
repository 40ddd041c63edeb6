"""Is vowel harmony learned sooner than disharmony? A GRU, with Hayes's features."""

import innately

result = innately.train(
    features="hayes2009",
    segments="p t i e u o",
    template="CVCVCV",  # with two vowels, each pattern would be the other with IN and OUT swapped
    patterns={"harmony": "agree(V.back)", "disharmony": "alternate(V.back)"},
    conditions="full",
    learner="gru",
    restarts=48,
)
tables = result.tables()
print(tables["epochs"].to_string())
print(tables["comparisons"].query("measure == 'epochs'").to_string())
