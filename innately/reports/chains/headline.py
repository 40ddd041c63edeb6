"""What became of the first learner's chains, in two or three sentences."""

from typing import Any

import numpy as np
import pandas as pd

from innately.rnn.chains.result import ChainsResult


def headline(result: ChainsResult) -> str:
    rows = result.survival[result.survival["model"] == result.names[0]]
    last = rows[(rows["generation"] == result.config.generations) & (rows["chains"] > 0)]
    opening = f"After {counted(result.config.generations or 0, 'generation')} of {result.names[0]}"
    if last.empty:
        return f"{opening}, no chain can be measured; see the cautions."
    kept, gained = (
        last[chosen].sort_values(["present", "share"], ascending=False, kind="stable")
        for chosen in (last["began"], ~last["began"])
    )
    kept, gained = (
        own.assign(label=[label(row, result) for row in own.to_dict("records")]) for own in (kept, gained)
    )
    leading = pd.concat([kept[:1], gained[:1]]).query("present > 0")[:1]
    first = f"{opening}, {_survivors(kept, rows)}{_other_learners(result, kept)}."
    control, arisen = _control(leading, rows), _gained(gained)
    sentences = [first, control, arisen] if (kept["present"] > 0).any() else [first, arisen, control]
    return " ".join(filter(None, sentences))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    """Neither 0% nor 100% is a rounding."""
    if np.isnan(share):
        return "–"
    return "under 1%" if 0 < share < 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def label(row: Any, result: ChainsResult) -> str:
    """A pattern, with the start of the chains that it is followed in unless that says nothing more.

    One that has only a number for a name gets its expression too.
    """
    name, text = row["pattern"], (result.config.patterns or {}).get(row["pattern"], "")
    shown = f"{name}: {text.replace('!=', '≠')}" if name.isdecimal() and 0 < len(text) <= 30 else name
    return shown if row["start"] in (name, "all") else f"{shown} in {row['start']}"


def half_lost(rows: pd.DataFrame) -> float:
    """The first generation in which under half of the chains have the pattern, or NaN."""
    return rows["generation"][rows["present"] < 0.5].min()


def _chains(row: Any) -> str:
    notes = [f"95% interval {100 * row['present_low']:.0f} to {row['present_high']:.0%}"]
    notes += [f"chance {percent(row['present_chance'])}"] * bool(row["present_chance"] >= 0.005)
    if row["began"] and row["unbroken"] < row["present"]:
        notes.append(f"{percent(row['unbroken'])} never lost it")
    return f"{percent(row['present'])} of {counted(row['chains'], 'chain')} ({'; '.join(notes)})"


def _survivors(kept: pd.DataFrame, rows: pd.DataFrame) -> str:
    if kept.empty:
        return "there is no survival to count, since no group of chains began with a pattern"
    best, worst = kept.iloc[0], kept.iloc[-1]
    if best["present"] == 0:
        times = [half_lost(own) for _, own in rows[rows["began"]].groupby(["start", "pattern"])]
        span = " to ".join(dict.fromkeys(f"{time:,.0f}" for time in (np.nanmin(times), np.nanmax(times))))
        return f"no chain has the pattern that it began with; most had lost it by generation {span}"
    if len(kept) == 1:
        return f"the pattern “{best['label']}” survives in {_chains(best)}"
    if best["present_low"] <= worst["present_high"]:
        return f"no pattern clearly outlasts another, and “{best['label']}” survives in {_chains(best)}"
    return (
        f"the pattern “{best['label']}” survives most often, in {_chains(best)}, "
        f"and “{worst['label']}” least, in {percent(worst['present'])}"
    )


def _gained(gained: pd.DataFrame) -> str:
    if gained.empty:
        return ""
    if (best := gained.iloc[0])["present"] == 0:
        return "No chain ends with a pattern that it began without."
    origin = "" if best["start"] == "all" else f" from “{best['start']}”"
    return f"The pattern that arises anew most often is “{best['pattern']}”{origin}, in {_chains(best)}."


def _other_learners(result: ChainsResult, kept: pd.DataFrame) -> str:
    """Speaks up where the first learner's best survivor does clearly otherwise under another."""
    if kept.empty:
        return ""
    best, rows = kept.iloc[0], result.survival
    same = (rows[["start", "pattern", "generation"]] == best[["start", "pattern", "generation"]]).all(axis=1)
    apart = rows[
        same & ((rows["present_high"] < best["present_low"]) | (rows["present_low"] > best["present_high"]))
    ]
    if apart.empty:
        return ""
    other = apart.iloc[0]
    return f"; under {other['model']}, “{best['pattern']}” survives in {percent(other['present'])}"


def _control(leading: pd.DataFrame, rows: pd.DataFrame) -> str:
    """A language that has lost some segments, or most of its words, fits many patterns with none learned."""
    if leading.empty or np.isnan(shuffled := leading["present_shuffled"].iloc[0]):
        return ""
    best, words = leading.iloc[0], rows.groupby("generation")["different_words"].mean()
    kept = f"{percent(shuffled)} of chains still have it when each position's segments are shuffled"
    sizes = f"languages go from {words.iloc[0]:,.0f} different words to {words.iloc[-1]:,.0f}"
    needs = "needs no" if shuffled >= best["present_low"] else "rests at least partly on a"
    under = f"Under {best['model']}, “{best['pattern']}” {needs} tie between positions"
    return f"{under}: {kept}, and {sizes}."
