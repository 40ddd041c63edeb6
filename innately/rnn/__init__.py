"""Which phonological patterns a learner finds easy: Doucette (2017), and any study like it."""
