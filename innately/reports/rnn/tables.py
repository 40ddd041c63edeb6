"""The tidy tables of a study of pattern learning, set as a paper would print them."""

from typing import Any

import numpy as np
import pandas as pd

from innately.reports.rnn.names import TEST_MEASURES, factor_name, is_survey, pattern_label
from innately.rnn.baselines import GUESS
from innately.rnn.outcomes import Outcomes
from innately.rnn.summary import Tables

PAPER_EXPECTS = {
    ("1", "2"): None,
    ("4", "3"): None,
    ("5", "6"): "5",
    **{(slow, fast): fast for slow in "126" for fast in "34"},
}
"""The pattern of a pair that the paper finds to be learned sooner in the full condition; None if neither."""


def measure_rows(outcomes: Outcomes, tables: Tables, measure: str) -> pd.DataFrame:
    """A row per cell in which a measure is informative: its summary over all networks, and beside it the
    mean of those that `learned`, the `guess`, and the best `ngram` with its `model`."""
    factors, rows = list(outcomes.result.factors), tables["measures"]
    rows = rows[(rows["measure"] == measure) & rows["condition"].isin(outcomes.informative[measure])]
    others = baseline_rows(outcomes, tables, measure)
    guesses, ngrams = others[others["model"] == GUESS], others[others["model"] != GUESS]
    best = ngrams.sort_values("value", ascending=False, kind="stable").drop_duplicates(factors)
    found = rows[rows["runs"] == "all"].assign(learned=np.nan, guess=np.nan, ngram=np.nan, model="")
    for name, source, column in (
        ("learned", rows[rows["runs"] == "learned"], "mean"),
        ("guess", guesses, "value"),
        ("ngram", best, "value"),
        ("model", best, "model"),
    ):
        if len(source):
            found[name] = found[factors].merge(source, "left", factors)[column].to_numpy()
    return found


def baseline_rows(outcomes: Outcomes, tables: Tables, measure: str) -> pd.DataFrame:
    """The baselines of a measure, in the cells where it is informative."""
    rows = tables.get(
        "baselines", pd.DataFrame(columns=[*outcomes.result.factors, "measure", "model", "value"])
    )
    return rows[(rows["measure"] == measure) & rows["condition"].isin(outcomes.informative[measure])]


def epochs_table(outcomes: Outcomes, rows: pd.DataFrame) -> pd.DataFrame:
    """The paper's table of epochs, and beside it the same with unlearned runs censored."""
    rows = rows.sort_values("restricted_mean", kind="stable") if is_survey(outcomes) else rows
    return led_by_factors(outcomes, rows, {
        "mean": fixed(rows["mean"], 2),
        "std. error": fixed(rows["se"], 2),
        "std. dev.": fixed(rows["sd"], 2),
        "not learned": rows["not_learned"],
        "median": rows["median"],
        "restricted mean [95%]": intervals(rows, "restricted_mean", 1),
    })  # fmt: skip


def sweep_table(outcomes: Outcomes, rows: pd.DataFrame) -> pd.DataFrame:
    """Mean epochs with a column for each pattern, and in brackets how many networks did not learn."""
    lost = [f" ({count:,})" if count else "" for count in rows["not_learned"]]
    rows = rows.assign(text=np.char.add(fixed(rows["mean"], 1), lost))
    columns = {
        f"pattern {name}": own["text"] for name, own in rows.groupby("pattern", sort=False, observed=True)
    }
    return led_by_factors(outcomes, rows[rows["pattern"] == rows["pattern"].iloc[0]], columns)


def measure_table(outcomes: Outcomes, rows: pd.DataFrame) -> pd.DataFrame:
    """`measure_rows`, with the mean of the networks that learned if it differs, as the paper gives that."""
    rows = rows.sort_values("mean", ascending=False, kind="stable") if is_survey(outcomes) else rows
    columns = {"networks": rows["n"], "mean [95%]": intervals(rows, "mean", 3, prefix="")}
    columns |= {"std. error": fixed(rows["se"], 4), "std. dev.": fixed(rows["sd"], 3)}
    if (rows["learned"].fillna(rows["mean"]) != rows["mean"]).any():
        columns["mean if learned"] = fixed(rows["learned"], 3)
    if rows["guess"].notna().any():
        columns[GUESS] = fixed(rows["guess"], 3)
    if rows["ngram"].notna().any():
        named = zip(fixed(rows["ngram"], 3), rows["model"].fillna(""), strict=True)
        title = "baseline" if outcomes.materials.maps else "best n-gram"
        columns[title] = [f"{value} {model}" for value, model in named]
    return led_by_factors(outcomes, rows, columns)


def baseline_table(outcomes: Outcomes, rows: pd.DataFrame) -> pd.DataFrame:
    """A column for each n-gram model, and a row for each pattern and exposure."""
    kept = [name for name in outcomes.result.factors if name in ("condition", "pattern", "train_size")]
    wide = rows.pivot_table("value", kept, "model", sort=False, observed=True)
    columns = {str(model): fixed(values, 3) for model, values in wide.items()}
    return led_by_factors(outcomes, wide.reset_index(), columns)


def comparison_table(outcomes: Outcomes, rows: pd.DataFrame, *, paper: bool = False) -> pd.DataFrame:
    """Comparisons of one measure by one method, each with its effect size and a verdict."""
    rows = rows.sort_values("p", kind="stable") if is_survey(outcomes) else rows
    epochs, censored = rows["measure"].iloc[0] == "epochs", rows["method"].iloc[0] == "censored"
    pairs = list(zip(rows["first"], rows["second"], strict=True))
    better = "sooner" if epochs else "higher"
    verdicts = [
        "cannot test" if np.isnan(p) else "none shown" if pd.isna(won) else f"{won} {better}"
        for won, p in zip(rows["finding"], rows["p"], strict=True)
    ]
    columns = {
        factor_name(rows["factor"].iloc[0]): [f"{first} vs {second}" for first, second in pairs],
        "difference [95%]": intervals(rows, "difference", 2 if epochs else 3),
        "P(first sooner) [95%]" if censored else "Cohen's d [95%]": intervals(rows, "effect", 2),
        "p": [_p_value(p) for p in rows["p"]],
        "corrected p": [_p_value(p) for p in rows["p_study"]],
        "finding": verdicts,
    }
    if paper:
        expected = {pair: f"{won} sooner" if won else "level" for pair, won in PAPER_EXPECTS.items()}
        columns["paper expects"] = [expected.get(pair, "–") for pair in pairs]
    return led_by_factors(outcomes, rows, columns)


def word_table(outcomes: Outcomes, rows: pd.DataFrame) -> pd.DataFrame:
    """The figures for the test words: a row for each cell's networks, and then each pattern's baselines."""
    others = [name for name in outcomes.result.factors if name != "pattern"]
    networks, baselines = rows[rows["model"] == "networks"], rows[rows["model"] != "networks"]
    baselines = baselines.drop_duplicates(["pattern", "model", "measure"]).assign(**dict.fromkeys(others))
    rows = pd.concat([networks.astype(dict.fromkeys(others, object)), baselines])
    first = rows[rows["measure"] == rows["measure"].iloc[0]]
    columns: dict[str, Any] = {"model": first["model"]}
    for measure, own in rows.groupby("measure", sort=False):
        columns[f"{TEST_MEASURES[str(measure)]} [95%]"] = intervals(own, "value", 2, prefix="")
    return led_by_factors(outcomes, first, columns)


def group_table(outcomes: Outcomes, rows: pd.DataFrame) -> pd.DataFrame:
    """The networks' mean score for each group of test words."""
    rows = rows[rows["model"] == "networks"]
    means = intervals(rows, "mean", 2, prefix="")
    return led_by_factors(
        outcomes, rows, {"group": rows["group"], "words": rows["n"], "mean score [95%]": means}
    )


def fixed(values: Any, decimals: int) -> list[str]:
    """Numbers with as many decimals, and a dash for NaN."""
    return ["–" if np.isnan(value) else f"{value:z.{decimals}f}".replace("-", "−") for value in values]


def intervals(rows: pd.DataFrame, name: str, decimals: int, prefix: str | None = None) -> list[str]:
    """Each value with its interval, whose columns end in `low` and `high`."""
    prefix = f"{name}_" if prefix is None else prefix
    texts = (fixed(rows[column], decimals) for column in (name, f"{prefix}low", f"{prefix}high"))
    return [
        value if low == "–" else f"{value} [{low}, {high}]" for value, low, high in zip(*texts, strict=True)
    ]


def led_by_factors(outcomes: Outcomes, rows: pd.DataFrame, columns: dict[str, Any]) -> pd.DataFrame:
    """The columns, after the factors that vary in these rows."""
    varying = [name for name in outcomes.result.factors if name in rows and rows[name].nunique() > 1]
    leading = {factor_name(name): [_level(level) for level in rows[name]] for name in varying}
    if "pattern" in varying and is_survey(outcomes):
        leading["pattern"] = [pattern_label(outcomes, name) for name in leading["pattern"]]
    return pd.DataFrame(leading | {name: np.asarray(column) for name, column in columns.items()})


def _level(level: Any) -> str:
    return "–" if pd.isna(level) else f"{level:.10g}" if isinstance(level, float) else str(level)


def _p_value(p: float) -> str:
    if np.isnan(p):
        return "–"
    return "< 1e-300" if p < 1e-300 else f"{p:.1e}" if p < 0.001 else f"{p:.3f}"
