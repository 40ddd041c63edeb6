"""Development, on planted genomes in made-up languages, and its criterion on planted errors."""

import numpy as np
import pandas as pd
import pytest
import soundfile

import innately
from innately.datasets.speech import synthetic_corpus
from innately.evo.abx.contrasts import ContrastTest
from innately.evo.abx.resampling import Jackknife, Resampled
from innately.evo.probes.attunement import pairs_of, verdict_table
from innately.evo.probes.languages import languages_of
from innately.evo.probes.learner import GenomeLearner
from innately.evo.probes.naming import label_of, typed_phones
from innately.evo.probes.rearing import in_each_order
from innately.evo.probes.speech import plain_spectrum
from innately.launch.cli import main
from innately.reports.page import plain_text
from innately.reports.probe.development import summary
from tests.probe.planted_languages import attuner, language, maturer
from tests.probe.test_probe import write_corpus

QUICK = {"ages": [0.3, 2, 10], "lives": 8, "progress": False}


@pytest.fixture(scope="module")
def two():
    return {"low": language(False, 1, 32), "high": language(True, 2, 32)}


@pytest.fixture(scope="module")
def attuned(two):
    return innately.rear(attuner(), two, contrasts="ɹ/L", switches=[("low", "high", 2)], **QUICK)


def test_a_genome_that_attunes_is_found_to(attuned):
    assert attuned.verdict == "attunes" and "microphones" in plain_text(summary(attuned))
    interaction = attuned.interactions.interaction
    assert interaction[0] == 0 and interaction.iloc[-1] > 10
    last = attuned.contrasts.query("named and age == 10 and language == 'low' and rearing == 'high'")
    assert last.contrast.item() == "l r" and last.advantage_low.item() > 0 and last.p_holm.item() < 0.05


def test_contrasts_are_corrected_over_every_language_and_rearing(attuned):
    for named, comparisons in {True: 2 * 2, False: 9 * 2 * 2}.items():
        rows = attuned.contrasts[attuned.contrasts.named == named].dropna(subset="p")
        assert len(rows) == comparisons and rows.p_holm.min() == pytest.approx(comparisons * rows.p.min())


def test_a_genome_that_only_matures_is_not(two):
    found = innately.rear(maturer(), two, switches=[("low", "high", 2)], **QUICK)
    errors = found.errors.groupby("age").error.mean()
    assert errors[10] < errors[0] - 2 and found.verdict == "does not attune"


def test_a_switch_follows_the_first_language_and_then_the_second(attuned):
    errors = attuned.errors.query("language == 'low'").pivot(index="age", columns="rearing", values="error")
    switched = errors["low, then high from 2 s"]
    assert switched[2] == errors.low[2] != errors.high[2]
    assert abs(switched[10] - errors.high[10]) < abs(switched[10] - errors.low[10]) / 4


def test_a_snapshot_is_one_life_scored_as_abx_would(attuned, two, tmp_path):
    """Lives of this genome soon agree, so any one of them stands for their mean."""
    test = two["high"].split()[1]
    speech = in_each_order([each.spectrum for each in two["low"].split()[0].recordings], 8, 0)
    life = GenomeLearner(attuner()).learn(speech[:1], 10)[0]
    for recording in test.recordings:
        np.save(tmp_path / f"{recording.name}.npy", life.encode(recording.spectrum))
    scored = innately.abx(test, tmp_path, trials=20_000, progress=False).contrasts.set_index("contrast").error
    cell = "language == 'high' and rearing == 'low' and age == 10"
    own = attuned.contrasts.query(cell).set_index("contrast")
    assert own.error["l r"] == pytest.approx(scored["l r"], abs=3)
    assert ((own.error_low < scored[own.index]) & (scored[own.index] < own.error_high)).all()
    assert attuned.errors.query(cell).error.item() == pytest.approx(scored.mean(), abs=3)


def planted_verdicts(mean_error, names="ab", seed=0, noise=0.3):
    """`mean_error(language, rearing)` at four ages, with luck for each of 8 lives and 10 speakers."""
    random = np.random.default_rng(seed)

    def figure(means):
        luck = noise * (random.standard_normal((4, 8, 1)) + random.standard_normal((4, 1, 10)))
        tables = np.array(means, float)[:, None, None] + luck * [[[0]], [[1]], [[1]], [[1]]]
        return Resampled.stacked([Resampled.of_table(table) for table in tables])

    return verdict_table(pairs_of({a: {b: figure(mean_error(a, b)) for b in names} for a in names}))


@pytest.mark.parametrize(
    ("mean_error", "verdict", "reason"),
    [
        (lambda a, b: [30, 25, 22, 20] if a == b else [30, 26, 24, 24], "attunes", "more so with age"),
        (lambda a, b: np.array([30, 25, 22, 20]) + 9 * (a == "a"), "does not attune", "under 1"),
        (lambda a, b: 30 - np.arange(4) * (1 + 3 * (b == "a")), "does not attune", "under 1"),
        (lambda a, b: (10 + 30 * (a == "a")) * 0.8 ** (np.arange(4) * (b == "a")), "cannot tell", "teacher"),
        (lambda a, b: [30, 20, 20, 20] if a == b else [30, 26, 24, 20], "does not attune", "under 1"),
        (lambda a, b: [30, 20, 20, 20] if a == b else [30, 40, 20, 22], "cannot tell", "grow with age"),
    ],
    ids=["attunes", "harder language", "better teacher", "both, multiplied", "passing", "fading"],
)
def test_only_a_crossed_interaction_that_grows_counts(mean_error, verdict, reason):
    (row,) = planted_verdicts(mean_error).itertuples()
    assert row.verdict == verdict and reason in row.reason


def test_many_pairs_at_the_margin_give_few_false_alarms():
    def at_margin(a, b):
        return 30 - (a == b) * np.arange(4) / 6

    tables = [planted_verdicts(at_margin, "abcde", seed) for seed in range(60)]
    assert sum((table.verdict == "attunes").any() for table in tables) <= 3
    assert any(table.reason.str.contains("number of pairs").any() for table in tables)


def test_means_by_life_agree_with_the_plain_jackknife():
    random = np.random.default_rng(0)
    jackknife, errors = Jackknife(random.integers(5, size=(3, 60)), 5), random.integers(3, size=(2, 60)) / 2
    for many, one in zip(jackknife.percent_by_life(errors, np.arange(60) % 4, 4), errors, strict=True):
        assert many.estimate() == pytest.approx(jackknife.percent_in_turns(one, 4).estimate())


def test_no_life_hears_any_test_recording(two):
    train, test = two["low"].split()
    corpora = {"whole": two["low"], "part": train}
    languages = languages_of(corpora, [], 16, 0, plain_spectrum)
    tested = {each.sound.digest for x in languages.values() for each in x.tested.recordings}
    assert len(tested) > len(test.recordings)
    assert not tested & {each.sound.digest for x in languages.values() for each in x.heard.recordings}
    with pytest.raises(innately.InputError, match="also a test recording"):
        languages_of({"whole": two["low"], "copy": test}, [], 16, 0, plain_spectrum)


@pytest.mark.parametrize(("speakers", "kind"), [(3, "within"), (4, "across")])
def test_few_speakers_are_tested_within(speakers, kind):
    test = ContrastTest(language(False, 0, speakers).recordings, 16)
    a, _, x = test.items.speakers[np.stack(test.trials)]
    assert test.kind == kind and set(a == x) == {kind == "within"}


ARPABET, IPA = ["r", "l", "sh", "iy", "ih", "y", "g", "ch", "ah"], ["ɹ", "l", "ʃ", "i", "iː", "ɡ", "y", "t͡ʃ"]


@pytest.mark.parametrize(
    ("labels", "typed", "meant"),
    [
        (ARPABET, "R ɹ ʃ IY1 i ɪ j y ɡ G tʃ ʧ ə ʁ", "r r sh iy iy ih y y g g ch ch ah None"),
        (IPA, "r R SH sh i: IY ˈi g G CH tʃ y ʁ", "ɹ ɹ ʃ ʃ iː i i ɡ ɡ t͡ʃ t͡ʃ y None"),
        (["N", "n", "r", "o:", "a"], "N n R oː A l", "N n r o: a None"),
    ],
)
def test_a_phone_is_found_in_any_case_or_alphabet(labels, typed, meant):
    assert [str(label_of(phone, labels)) for phone in typed.split()] == meant.split()


def test_a_contrast_is_read_as_people_write_it():
    assert {typed_phones(x) for x in ["r/l", "r-l", "/r/-/l/", "r l", "r,l", "[r] vs. [l]"]} == {("r", "l")}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    place = tmp_path_factory.mktemp("rear")
    write_corpus(place / "speech", synthetic_corpus(voices=4, sentences=3))
    soundfile.write(place / "=<b>.wav", np.random.default_rng(0).normal(0, 0.1, 8000), 16_000)
    (place / "genome.json").write_text(innately.genomes_to_json([attuner().genome]))
    return place


def command(files, line):
    start = ["rear", files / "genome.json", "--config", "paper", "--lives", 4, "--trials", 16]
    try:
        return main([*map(str, start), *line.format(f=files).split()])
    except SystemExit as leaving:
        return leaving.code


def test_the_command_writes_tables_and_a_report(files, capsys):
    assert command(files, "--on a={f}/speech {f}/=<b>.wav --ages 1,2s --out {f}/out") == 0
    assert "Only one language has labels" in capsys.readouterr().out
    errors = pd.read_csv(files / "out/errors.csv")
    assert errors.rearing.tolist() == ["a"] * 3 + ["'=<b>.wav"] * 3 and errors.age.tolist() == [0, 1, 2] * 2
    page = (files / "out/report.html").read_text()
    assert "<b>" not in page and "within speakers" in page and "were repeated" in page
    assert (files / "out/figures/development.svg").exists()


def test_the_figure_opens_with_the_named_contrast(attuned):
    figures = attuned.figures()
    assert list(figures) == ["development", "interaction"]
    axes = figures["development"].axes[0]
    own = attuned.contrasts.query("named and language == 'low' and rearing == 'low'")
    assert axes.get_title("left") == "/l/ and /r/ in low" and axes.lines[0].get_ydata().tolist() == list(
        own.error
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--on a={f}/=<b>.wav", "none of these has phone labels"),
        ("--on a={f}/speech a={f}/speech", "a different name"),
        ("--on a={f}/nowhere", "nowhere"),
        ("--on a={f}/speech --contrast r", "two phones"),
        ("--on a={f}/speech --contrast q/x", "has enough of"),
        ("--on a={f}/speech --ages 0", "ages after birth"),
        ("--on a={f}/speech --ages 1,5", "one age or two"),
        ("--on a={f}/speech --ages 9d", "at most"),
        ("--on a={f}/speech --switch a b 5", "no language 'b'"),
        ("--on a={f}/speech b={f}/speech --switch a b 1h", "an age between"),
    ],
)
def test_refusals(files, capsys, line, message):
    assert command(files, line + " --out {f}/new") and message in capsys.readouterr().err
    assert not (files / "new").exists()
