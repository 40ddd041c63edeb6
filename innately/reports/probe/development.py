"""The report of a rearing, and the summary that the command prints."""

import pandas as pd

from innately.evo.probes.attunement import ATTUNES, DOES_NOT, UNCLEAR
from innately.evo.probes.claims import MARGIN
from innately.evo.probes.rear_result import RearResult
from innately.reports.evolve.synthetic import marked
from innately.reports.page import Plot, Section, Table
from innately.reports.probe.growth import NEAR_CHANCE, development_plot, interaction_plot
from innately.reports.probe.sections import FOUND, with_interval

MOST_SHOWN = 10
ADVANTAGE = "native advantage"
CRITERION = (
    "A language's native advantage is how much lower its ABX error is in lives reared on it than in lives "
    "reared on another. Two languages' advantages add up to their interaction, in which a harder language or "
    "a better teacher cancels. A pair attunes if, at the last age, the interaction is clearly over "
    f"{MARGIN:g} point, both advantages are clearly over 0, and the interaction has clearly grown with age. "
    f"It does not attune if the interaction is clearly under {MARGIN:g} point. This criterion is fixed in "
    "the code, and allows for the number of pairs."
)
VOICES = (
    "Corpora differ in voices, microphones and style too, and it may have attuned to those. As a control, "
    "rear it on two corpora of one language."
)
OPENINGS = {
    ATTUNES: "This genome attunes to what it hears.",
    DOES_NOT: "This genome does not attune to its language.",
    UNCLEAR: "We cannot tell whether this genome attunes to its language.",
}
ALONE = "Only one language has labels, so attunement cannot be told from a better teacher; add another."


def summary(found: RearResult) -> list[Section]:
    """What was found, and the errors at the last age."""
    pairs = [_verdict_table(found)] if len(found.verdicts) > 1 else []
    parts: list[str | Table | Plot] = [*_finding(found), *pairs, _last_errors(found), *_cautions(found)]
    return marked([Section(FOUND, parts)], found.synthetic)


def sections(found: RearResult) -> list[Section]:
    """The whole report."""
    opening: list[str | Table | Plot] = [*_finding(found), development_plot(found), _last_errors(found)]
    judged = [Section("Does it attune?", [CRITERION, *_verdicts(found)])] if len(found.verdicts) else []
    parts = [Section(FOUND, opening), *judged, *_contrasts(found), _method(found)]
    return marked(parts, found.synthetic)


def _finding(found: RearResult) -> list[str]:
    text = f"{OPENINGS[found.verdict]} {_evidence(found)}" if len(found.verdicts) else ALONE
    return list(filter(None, [found.caveat, text, VOICES * (found.verdict == ATTUNES), _named(found)]))


def _named(found: RearResult) -> str:
    """The verdict is on whole languages, so a contrast that was asked about gets its own sentence."""
    rows = found.contrasts[found.contrasts.named & found.contrasts.p_holm.notna()].sort_values("p_holm")
    rows = rows[(rows.p_holm < 0.05) | ~rows.duplicated(["language", "contrast"])].head(MOST_SHOWN)
    natives, contrasts = rows.error - rows.advantage, rows.contrast.str.replace(" ", "/")
    return " ".join(
        f"On {contrast} in {x.language}, the error is {native:.1f}% in lives reared on it, and "
        f"{x.error:.1f}% in lives reared on {x.rearing}. "
        f"That difference is {'clear' if is_clear else 'not clear'}."
        + " Both are near chance, which is 50%."
        * (min(native, error) > NEAR_CHANCE)
        for x, contrast, native, error, is_clear in zip(
            rows.itertuples(), contrasts, natives, rows.error, rows.p_holm < 0.05, strict=True
        )
    )


def _evidence(found: RearResult) -> str:
    """The pair with the largest interaction, of those that have the overall verdict."""
    verdicts, age = found.verdicts, found.errors.age.max()
    row = verdicts[verdicts.verdict == found.verdict].sort_values("interaction").tail(1)
    a, b = row.language.item(), row.other.item()
    error = found.errors[found.errors.age == age].set_index(["language", "rearing"]).error
    tally = ", ".join(f"{verdict}: {count}" for verdict, count in verdicts.verdict.value_counts().items())
    return (
        f"After {age:g} s, the ABX error in {a} is {error[a, a]:.1f}% in lives reared on it, and "
        f"{error[a, b]:.1f}% in lives reared on {b}. In {b} it is {error[b, b]:.1f}% in lives reared on it, "
        f"and {error[b, a]:.1f}% in lives reared on {a}. "
        f"These two native advantages add up to an interaction of {with_interval(row, 'interaction')[0]} "
        f"points. {row.reason.item()}"
        + f" That is one of {len(verdicts)} pairs of languages ({tally})."
        * (len(verdicts) > 1)
    )


def _last_errors(found: RearResult) -> Table:
    named = found.contrasts[found.contrasts.named]
    named = named.assign(contrast=named.contrast.str.replace(" ", "/"))
    rows = pd.concat([found.errors.assign(contrast="all"), named])
    last = rows[rows.age == rows.age.max()]
    births = rows[(rows.age == 0) & (rows.rearing == rows.language)].set_index(["language", "contrast"]).error
    table = pd.DataFrame(
        {
            "test": (last.language + ", " + last.contrast).tolist(),
            "reared on": last.rearing.tolist(),
            "at birth": [f"{births[key]:.1f}" for key in zip(last.language, last.contrast, strict=True)],
            "error": [f"{error:.1f}" for error in last.error],
            ADVANTAGE: with_interval(last, "advantage"),
        }
    )
    table.loc[(last.rearing == last.language).to_numpy(), ADVANTAGE] = ""
    table.loc[table.test.duplicated(), ["test", "at birth"]] = ""
    caption = (
        f"ABX error on whole phones after {last.age.max():g} s, in percent; chance is 50. The native "
        "advantage, with its 95% interval, is that error less the error of lives reared on the test language."
    )
    return Table(table, caption)


def _verdict_table(found: RearResult) -> Table:
    rows = found.verdicts
    labels = {
        "interaction": "interaction",
        "growth": "its growth",
        "advantage": "in the first",
        "other_advantage": "in the second",
    }
    table = pd.DataFrame({"pair": rows.language + " and " + rows.other, "verdict": rows.verdict})
    table = table.assign(**{label: with_interval(rows, name) for name, label in labels.items()})
    return Table(table, "The interaction and the two native advantages, in points with 95% intervals.")


def _verdicts(found: RearResult) -> list[str | Table | Plot]:
    unclear = found.verdicts[found.verdicts.verdict == UNCLEAR]
    pairs = (unclear.language + " and " + unclear.other).groupby(unclear.reason, sort=False)
    reasons = [f"For {'; '.join(names)}: {reason}" for reason, names in pairs]
    return [_verdict_table(found), *reasons, interaction_plot(found)]


def _contrasts(found: RearResult) -> list[Section]:
    rows = found.contrasts[found.contrasts.p_holm.notna()]
    if not len(rows):
        return []
    clear = rows[rows.p_holm < 0.05]
    text = (
        f"At the last age, natives were compared with other rearings {len(rows):,} times, one contrast at a "
        f"time. After Holm's correction for so many comparisons, the natives did better in "
        f"{(clear.advantage > 0).sum():,} and worse in {(clear.advantage < 0).sum():,}. An advantage on one "
        "contrast is not attunement, since the other rearing may teach less of everything. A contrast that "
        "you did not name has few trials, so only a large difference shows. contrasts.csv has them all."
    )
    shown = clear.sort_values("advantage", key=abs, ascending=False).head(MOST_SHOWN)
    table = pd.DataFrame(
        {
            "test": shown.language + ", " + shown.contrast.str.replace(" ", "/"),
            "reared on": shown.rearing,
            ADVANTAGE: with_interval(shown, "advantage"),
        }
    )
    caption = "The largest clear differences. Having been picked for their size, they overstate it."
    return [Section("Which contrasts?", [text, *[Table(table, caption)] * bool(len(shown))])]


def _method(found: RearResult) -> Section:
    text = (
        f"Each rearing has {found.lives} lives, with the same births. No life heard a test recording. "
        "Intervals allow for the luck of a life and of the test speech, but not for the choice of genome, "
        "nor of the voices and microphones that the lives heard."
    )
    described = [
        f"{x.language}: lives drew on {x.heard_seconds:,.0f} s of sound"
        + (
            f" from {_speakers(x.heard_speakers)}. Its {x.contrasts:,} contrasts were tested {x.trials}, on "
            f"{x.test_tokens:,} phones from {_speakers(x.test_speakers)} ({x.held_out})."
            if x.contrasts
            else ". It has no labels, so it was not tested."
        )
        for x in found.languages.itertuples()
    ]
    return Section("What was done", [text, *described, *_cautions(found)])


def _speakers(count: object) -> str:
    return "one speaker" if count == 1 else f"{count} speakers"


def _cautions(found: RearResult) -> list[str]:
    languages, age = found.languages, found.errors.age.max()
    notes = {
        f"The recordings of {{}} last under {age:g} s, so they were repeated.": (
            languages.heard_seconds < age
        ),
        "There are no labels for {}, and so no test.": languages.contrasts == 0,
        "There are few test speakers of {}, so trials there stay within a speaker, which is easier.": (
            languages.trials == "within speakers"
        ),
    }
    said = [text.format(", ".join(languages.language[which])) for text, which in notes.items() if which.any()]
    if age > found.evolved_seconds:
        said.append(f"These lives outlast the {found.evolved_seconds:g} s that the genome evolved for.")
    return [" ".join(said)] if said else []
