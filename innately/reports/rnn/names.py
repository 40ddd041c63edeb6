"""Factors, their levels and measures, in plain words."""

from collections.abc import Sequence
from typing import Any

from innately.rnn.comparisons import MOST_FOR_ALL_PAIRS
from innately.rnn.outcomes import Outcomes, word_set

FACTORS = {
    "hidden": "hidden units",
    "init_scale": "initial scale",
    "learning_rate": "learning rate",
    "train_size": "training words",
    "in_words": "IN words trained on",
    "max_epochs": "epochs allowed",
}
MEASURES = {
    "accuracy": ("accuracy", "The share of words classed right."),
    "forced_choice": ("forced choice", "How often an IN word outscores an OUT word."),
    "log_probability": ("log-probability per segment", "Higher means that the words are better predicted."),
    "correlation": ("correlation with the ratings", "Each network's own correlation, over the test words."),
}
WORDS = {
    "_withheld": "withheld words",
    "_new_segments": "words with withheld segments",
    "_test": "test words",
}
TEST_MEASURES = {
    "auc": "area under the curve",
    "pearson": "Pearson's r with the ratings",
    "spearman": "Spearman's ρ with the ratings",
}
TEST_CHANCE = {"auc": 0.5, "pearson": 0.0, "spearman": 0.0}


def factor_name(factor: str) -> str:
    return FACTORS.get(factor, factor)


def level_name(factor: str, level: Any) -> str:
    """A level with its factor, such as "10 hidden units"."""
    if factor in ("condition", "hidden", "train_size", "max_epochs"):
        return f"{level} {factor_name(factor)}"
    return str(level) if factor in ("learner", "activation") else f"{factor_name(factor)} {level}"


def expression(outcomes: Outcomes, pattern: str) -> str:
    """A pattern's expression, unless its name already says the same."""
    text = (outcomes.config.patterns or {}).get(pattern, "")
    return "" if _letters(text) == _letters(pattern) else text.replace("!=", "≠")


def pattern_label(outcomes: Outcomes, pattern: str) -> str:
    """A pattern's name, with its expression if that is short."""
    text = expression(outcomes, pattern)
    return f"{pattern}: {text}" if 0 < len(text) <= 30 else pattern


def measure_name(outcomes: Outcomes, measure: str) -> str:
    """A measure and the words that it was taken on. One of a user's task keeps its own name."""
    kind = measure.removesuffix(ending := word_set(measure))
    name = MEASURES[kind][0] if kind in MEASURES else kind.replace("_", " ")
    if ending:
        return f"{name} on {WORDS[ending]}"
    if kind == "correlation" or kind not in MEASURES:
        return name
    return f"{name} on {'the training words' if outcomes.materials.is_lexicon else 'all the words'}"


def meaning(outcomes: Outcomes, measure: str) -> str:
    """What a measure is, and how to read it against chance."""
    text = MEASURES.get(measure.removesuffix(word_set(measure)), ("", ""))[1]
    if outcomes.materials.maps and measure.startswith("accuracy"):
        text = "The share of words whose right output is the network's own best."
    if measure in outcomes.result.chance:
        text += f" Chance is {outcomes.result.chance[measure]:.3g}."
    elif not outcomes.has_one_chance_level(measure):
        text += " Its chance level can differ between cells, so no finding rests on it."
    return text.strip()


def is_survey(outcomes: Outcomes) -> bool:
    """Whether there are too many patterns to give each a colour or a column, so that they are ranked."""
    return len(outcomes.materials.labels) > MOST_FOR_ALL_PAIRS


def joined(parts: Sequence[str], word: str = "and") -> str:
    return f" {word} ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _letters(text: str) -> str:
    return "".join(text.replace("!=", "≠").split())
