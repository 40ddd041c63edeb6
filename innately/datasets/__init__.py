"""The materials that learners are given: phonological patterns and words, and speech."""
