import runpy
import shutil
import sys
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import innately
from innately.checkpoints.archive import read_result
from innately.datasets.speech import Corpus, synthetic_corpus
from innately.evo.abx.midpoints import trial_errors
from innately.evo.abx.trials import draw_trials
from innately.evo.abx.whole_phones import WholePhoneTest
from innately.evo.founders import Founders
from innately.evo.genetic import GeneticAlgorithm
from innately.evo.genome import blank
from innately.evo.network import hear, newborn
from innately.evo.probes import battery, knockouts, rearing, scoring
from innately.evo.probes.continua import Stimuli
from innately.evo.probes.format1 import upgraded
from innately.evo.probes.result import ProbeResult
from innately.evo.probes.scoring import Scorer
from innately.evo.probes.search import random_search_settings
from innately.evo.probes.speech import Speech
from innately.evo.probes.subject import Subject
from innately.evo.study import Evolution
from innately.launch.abx_command import abx
from innately.launch.cli import main
from innately.launch.configure import configure
from innately.launch.kinds import KINDS
from innately.launch.probe_inputs import evolution
from innately.reports import drawing
from innately.reports.evolve import sections as evolve_report
from innately.reports.page import Plot, write_page
from innately.reports.probe import sections as probe_report
from innately.reports.probe.findings import findings
from tests.evo import reference
from tests.released import code, folders

SMALL = {"generations": 3, "population": 4, "train_seconds": 5, "test_seconds": 4, "lives": 1, "finalists": 2}
TRIALS = 10_000


def write_corpus(folder, corpus):
    for recording in corpus.recordings:
        path = folder / recording.name
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path.with_suffix(".wav"), recording.audio(), 16_000)
        lines = [f"{a} {b} {label}" for (a, b), label in zip(recording.spans, recording.labels, strict=True)]
        path.with_suffix(".phn").write_text("\n".join(lines))
    return folder


@pytest.fixture(scope="module", autouse=True)
def _quickly():
    """Fewer trials, shorter and fewer lives, and figures that are made but not laid out and drawn."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(battery, "Scorer", partial(Scorer, trials=TRIALS))
        patch.setattr(battery, "Stimuli", cache(partial(Stimuli, voices=2)))
        patch.setattr(scoring, "WholePhoneTest", partial(WholePhoneTest, trials=TRIALS))
        patch.setattr(knockouts, "LIVES_IN_ALL", 0)
        patch.setattr(rearing, "LONG_SECONDS", 75.0)
        patch.setattr(rearing, "SHORT_SECONDS", ())  # each length is a compilation
        patch.setattr(drawing, "rendered", lambda figure, formats, name: dict.fromkeys(formats, b"<svg/>"))
        yield


@pytest.fixture(scope="module")
def corpus():
    return synthetic_corpus(voices=8, sentences=3)


@pytest.fixture(scope="module")
def speech(tmp_path_factory, corpus):
    return write_corpus(tmp_path_factory.mktemp("speech"), corpus)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, speech):
    out = tmp_path_factory.mktemp("run")
    innately.evolve(out=out, corpus=speech, replicates=2, progress=False, **SMALL)
    return out


@pytest.fixture(scope="module")
def planted(folder, corpus):
    """A genome whose rule 1 pulls weights to 0.25, whatever it hears. Outputs 1 to 4 listen to four regions,
    5 repeats 4, 6 has a rule that does nothing, and 7 and 8 have no input."""
    result, genome = innately.load(folder), blank([4] * 16, [], [1] * 8, 10)
    genome.time_constants[:] = 8
    genome.rules[0] = [0.5, 0, 0, 0, -2, 0, 0]
    genome.connections[16 + np.arange(6), [0, 2, 4, 12, 12, 8]] = [1, 1, 1, 1, 1, 3]
    (born,) = newborn([genome], result.config, [0])
    (grown,) = hear([born], [[corpus.recordings[0].spectrum]], 5)
    return innately.probe(grown, corpus=corpus, lives=4, progress=False)


def test_the_command_writes_tables_that_agree_with_the_run(folder, speech, capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(battery, "Scorer", Scorer)  # the run's own trials
    language = shutil.copy(next(speech.glob("train/*/*.wav")), speech.parent / "=<b>$x$.wav")
    more = ["--exposure", str(language), "--sounds", str(language), "--random-search"]
    assert main(["probe", str(folder), "--lives", "4", *more]) == 0
    assert "13 MFCCs, centred" in capsys.readouterr().out
    codes = pd.read_csv(folder / "probe/codes.csv").set_index("code")
    printed = pd.read_csv(folder / "abx.csv").set_index("code").abx_error
    assert codes.abx[["evolved network", "spectrum"]].tolist() == pytest.approx(
        printed[["best genome", "plain spectrum"]].tolist()
    )
    assert main(["encode", str(folder), str(speech / "test"), "--out", str(tmp_path)]) == 0
    assert codes.abx_whole["evolved network"] == pytest.approx(
        abx(speech / "test", tmp_path, trials=TRIALS).error
    )
    assert "recorded sounds" in pd.read_csv(folder / "probe/conditions.csv").sound.tolist()
    assert (codes.abx_low <= codes.abx).all() and "best of random search" in codes.index
    assert "'=<b>$x$.wav" in pd.read_csv(folder / "probe/conditions.csv").sound.tolist()
    page = (folder / "probe/report.html").read_text()
    assert page.count("<img") == 9 and "<b>" not in page and "were repeated" in page
    assert "SYNTHETIC" not in page
    (folder / "probe/report.html").unlink()
    assert main(["report", str(folder)]) == 0
    again = (folder / "probe/report.html").read_text()
    assert again.replace(", .pdf, .png", "") == page.replace(", .pdf, .png", "")


def test_knock_outs_find_what_was_planted(planted, corpus):
    states = planted.units.state.tolist()
    assert states[:5] == ["distinct"] * 4 + ["duplicate of output 4"] and states[6:] == ["dead"] * 2
    assert planted.rules.equation.tolist() == ["Δw = l (0.5 − 2 w)", "Δw = 0"]
    assert planted.rules.cost[0] > 1 and planted.rules.cost[1] == 0
    test = corpus.split()[1].recordings
    tokens = np.concatenate([planted.network.encode(each.spectrum)[each.midpoints] for each in test])
    phones = [label for each in test for label in each.labels]
    lesioned, trials = (
        [tokens * (np.arange(8) != unit) for unit in range(-1, 8)],
        draw_trials(phones, count=TRIALS),
    )
    errors = np.array([100 * trial_errors(each, trials).mean() for each in lesioned])
    assert planted.units.cost.tolist() == pytest.approx(errors[1:] - errors[0], abs=0.01)


def test_too_many_rules_are_switched_off_by_their_sender(planted, corpus, monkeypatch):
    monkeypatch.setattr(knockouts, "MOST_RULES", 1)
    rules = knockouts.rule_table(planted.network, Scorer(*map(Speech, corpus.split()), trials=TRIALS))
    assert rules.rule.tolist() == [f"from input {n}" for n in (1, 3, 5, 9, 13)]
    assert rules.cost.tolist() == pytest.approx(planted.rules.cost[[0, 0, 0, 1, 0]].tolist())
    assert probe_report.sections(replace(planted, rules=rules))[-1].parts[-1].frame.shape == (5, 3)


def test_a_large_difference_without_an_interval_is_not_called_none(planted):
    assert planted.codes.abx_whole_low.isna().all()  # there are two test speakers
    text = findings(replace(planted, codes=planted.codes.assign(lead_whole=-40.0)))
    assert "perhaps 40.0 points worse than its own input" in text and "too few test speakers" in text


def test_every_figure_can_be_drawn(planted):
    for figure in planted.figures().values():
        figure.set_layout_engine(None)
        figure.draw_without_rendering()


def test_a_genome_that_ignores_what_it_hears_is_found_out(planted):
    errors = planted.conditions[planted.conditions.seconds == 5].abx
    assert len(errors) == 9 and np.ptp(errors) < 0.01
    assert planted.claims.verdict[:2].tolist() == ["cannot tell"] * 2
    assert planted.claims.verdict[3] != "held"
    assert planted.held_out == "speech that selection may have heard"


@pytest.mark.parametrize(
    ("share", "said"),
    [
        (0.2, "and it needs speech"),
        (0.45, "too uncertain to say"),
        (0.88, "most of its learning needs no speech"),
    ],
)
def test_the_summary_says_that_it_needs_speech_only_if_no_noise_will_do(planted, share, said):
    shares = np.where(planted.conditions.sound == "pulsed noise", share, 0)
    conditions = planted.conditions.assign(share=shares, share_low=shares - 0.1, share_high=shares + 0.1)
    text = findings(replace(planted, conditions=conditions))
    assert said in text and f"pulsed noise gives {share:.0%}" in text


def test_synthetic_speech_is_marked_everywhere(planted, folder, tmp_path):
    evolved = replace(innately.load(folder), synthetic=True)
    assert all(table.synthetic.all() for table in planted.tables().values())
    for report, result in ((probe_report, planted), (evolve_report, evolved)):
        sections = report.sections(result)
        assert all("synthetic" in section.title for section in (*sections, *report.summary(result)))
        plots = [part for section in sections for part in section.parts if isinstance(part, Plot)]
        assert plots and all(plot.figure.get_suptitle() == "synthetic speech" for plot in plots)


def test_one_speakers_spectra_and_a_recurrent_sweep(corpus, tmp_path):
    spoken = corpus.recordings
    phones = [
        [(*span / 16_000, label) for span, label in zip(r.spans, r.labels, strict=True)] for r in spoken
    ]
    alone = Corpus.from_arrays([r.spectrum for r in spoken], phones, ["one"] * len(spoken))
    pathways = ["input-hidden", "hidden-output", "output-output", "output-self"]
    shape = {
        "hidden": [2],
        "outputs": [1, 2],
        "pathways": pathways,
        "connection_probability": 1.0,
        "rules": 2,
    }
    result = innately.evolve(
        corpus=alone, sweep={"learning_rate": [0, 0.01]}, progress=False, **shape, **SMALL
    )
    write_page(tmp_path / "evolve.html", "", lambda: evolve_report.sections(result))
    assert "each point of the sweep" in (tmp_path / "evolve.html").read_text()
    with pytest.raises(innately.InputError, match="give the probe a corpus"):
        innately.probe(result)
    found = innately.probe(result, corpus=alone, lives=4, out=tmp_path / "probe", progress=False)
    assert found.codes.abx_across.isna().all() and found.codes.abx_low.notna().all()
    assert found.units.unit.tolist() == ["output 1", "output 2", "output 3", "hidden 1", "hidden 2"]
    assert "at midpoints" in findings(found) and "cannot be made" in found.claims.reason[4]
    assert "without audio" in found.claims.reason[3] and not found.codes.code.str.contains("MFCC").any()
    assert "of the same speaker" in (tmp_path / "probe/report.html").read_text()


def test_speakers_that_selection_heard_are_not_called_unheard(folder, speech):
    result = innately.load(folder)
    subject = Subject(result.network, evolved_on=result.corpus_fingerprint)
    assert subject.held_out(innately.load_corpus(speech)) == ("unheard speakers", [])
    assert (
        subject.held_out(innately.load_corpus(speech / "train"))[0] == "speech that selection may have heard"
    )


def test_a_random_search_inherits_nothing(corpus):
    config = innately.EvolveConfig(**SMALL | {"generations": 60}, replicates=2)
    evolved, searched = (
        innately.evolve(each, corpus=corpus, progress=False).history.groupby("generation").diversity.mean()
        for each in (config, random_search_settings(config, 2))
    )
    assert len(searched) == len(evolved)
    assert searched.iloc[-1] > 0.9 * searched.iloc[0] > 2 * evolved.iloc[-1]


@pytest.mark.parametrize("preset", KINDS["evolve"].presets())
def test_every_preset_has_a_random_search(preset):
    settings = random_search_settings(configure(KINDS["evolve"], preset, {}), 1)
    assert settings.search == "genetic" and GeneticAlgorithm.of(settings, Founders.of(settings))


def test_speech_that_selection_heard_in_a_further_corpus_is_not_called_unheard(folder):
    further, settings = reference.toy_corpus(seed=1), {"validation": {"speakers": 2}, "split_seed": 1}
    config = innately.EvolveConfig(**SMALL | settings)
    study = Evolution(config, reference.toy_corpus(speakers=10), corpora=[further])
    assert "split_seed" not in study.unused_settings()
    subject = Subject.evolved(study._with_inputs(innately.load(folder)))
    assert subject.held_out(further)[0] == "unheard speakers"
    assert subject.held_out(further.split()[0])[0] == "speech that selection may have heard"


def test_a_random_search_keeps_to_the_time_constants_that_the_run_draws(corpus):
    config = innately.EvolveConfig(
        **SMALL | {"generations": 60},
        first_shortest_ms=5,
        first_longest_ms=10,
        time_constant_step=0.1,
    )
    found = innately.evolve(random_search_settings(config, 2), corpus=corpus, progress=False)
    assert found.finalist_genomes.time_constants.max() <= 10
    assert random_search_settings(innately.EvolveConfig(), 1).shortest_ms == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["{speech}"], "not a run folder"),
        (["{run}/best-genome.json"], "add --out"),
        (["{run}/best-genome.json", "--out", "{run}/new"], "give --config"),
        (["{run}/genomes.json", "--out", "{run}/new", "--config", "paper"], "one genome"),
        (["{run}/best-genome.json", "--out", "{run}/new", "--config", "paper"], "give the probe a corpus"),
        (["{run}/best-genome.json", "--out", "{run}/new", "--random-search"], "need a run"),
        (["{run}", "--config", "paper"], "only a genome"),
        (["{run}", "--lives", "1"], "lives must be"),
        (["{run}", "--exposure", "{run}/nowhere"], "nowhere"),
        (["{run}", "--out", "{speech}"], "already holds files"),
        (["{run}", "--out", "{run}"], "holds a run"),
        (["{run}", "--corpus", "{speech}/train", "--random-search"], "only on the corpus"),
        (["{run}", "--corpus", "{speech}/train/voice00"], "too short to probe"),
    ],
)
def test_refusals(folder, speech, capsys, arguments, message):
    assert main(["probe", *(each.format(run=folder, speech=speech) for each in arguments)]) == 1
    assert message in capsys.readouterr().err


def test_a_corpus_that_changed_is_refused(folder, speech):
    labels = next(speech.rglob("*.phn"))
    before = labels.read_text()
    labels.write_text(before.partition("\n")[2])
    try:
        for run in (folder, innately.load(folder)):
            with pytest.raises(innately.InputError, match="changed labels"):
                innately.probe(run, progress=False)
    finally:
        labels.write_text(before)


def test_a_genome_grows_into_the_network_that_its_run_stored(folder, speech):
    result = innately.load(folder)
    grown = Subject.grown(result.best_genome, result.config, innately.load_corpus(speech), None)
    np.testing.assert_array_equal(grown.birth_weights, result.birth_weights)
    np.testing.assert_allclose(grown.network.weights, result.network.weights, atol=1e-5)


def test_only_the_runs_own_rule_and_fitness_are_taken(corpus, tmp_path):
    def spread(outputs, *labels):
        return outputs.var()

    own = {"rule": code.oja, "fitness": spread}
    settings = SMALL | {"coefficient_count": 2, "coefficients": "real", "engine": "xla"}
    result = innately.evolve(out=tmp_path, corpus=corpus, progress=False, **own, **settings)
    others = {"rule": lambda k, post, pre, w: -k[0] * w, "fitness": lambda outputs, *_: outputs.mean()}
    for run in (tmp_path, result, innately.load(tmp_path)):
        for name, other in others.items():
            with pytest.raises(innately.InputError, match=f"that {name} is not the one"):
                innately.probe(run, corpus=corpus, **own | {name: other})
    with pytest.raises(innately.InputError, match="give it again, as rule"):
        innately.probe(result.best_genome, config=tmp_path / "config.toml", corpus=corpus)
    with pytest.raises(innately.InputError, match="give it again, as fitness"):
        innately.probe(tmp_path, corpus=corpus, rule=code.oja, random_search=True)


def test_a_model_with_80_bands_and_another_search(corpus, tmp_path):
    settings = runpy.run_path(str(Path(__file__).parents[2] / "examples/evolve_own_model.py"))["SETTINGS"]
    config = innately.EvolveConfig(search="Sep_CMA_ES", rules=2, **settings, **SMALL)
    assert random_search_settings(config, 1).search == "genetic"
    (genome,) = innately.unstack(innately.random_genomes(config, 1))
    found = innately.probe(genome, config=config, corpus=corpus, lives=4, out=tmp_path, progress=False)
    codes, test = found.codes.set_index("code"), Speech(corpus.split()[1], 0, found.network.spectrum)
    assert codes.dimensions[["its own input", "spectrum"]].tolist() == [80, 64] and found.own_bands
    tokens = test.tokens(map(found.network.encode, test.spectra))
    errors = trial_errors(tokens, draw_trials(test.phones, count=TRIALS))
    assert codes.abx["evolved network"] == pytest.approx(100 * errors.mean())
    assert found.rules.equation.str.contains("rule").all() and found.conditions.abx.notna().all()


def test_a_probe_of_the_first_release_is_redrawn_without_its_unsound_verdicts(tmp_path):
    run = folders.unpack(tmp_path) / "evolve"
    saved, before = (run / "probe/probe.zip").read_bytes(), pd.read_csv(run / "probe/codes.csv")
    assert main(["report", str(run)]) == 0
    pd.testing.assert_frame_equal(pd.read_csv(run / "probe/codes.csv")[list(before)], before)
    assert "lacks the controls" in (run / "probe/report.html").read_text()
    assert (run / "probe/probe.zip").read_bytes() == saved
    old = read_result(run / "probe/probe.zip", ProbeResult)
    claims = upgraded(replace(old, claims=old.claims.assign(verdict="held"))).claims
    assert claims.verdict.tolist() == ["cannot tell"] * 2 + ["held"] * 3


def test_a_run_of_the_first_release_is_held_to_its_rule(tmp_path):
    run = folders.unpack(tmp_path) / "rule"
    with pytest.raises(innately.InputError, match="that rule is not the one"):
        innately.probe(run, rule=lambda k, post, pre, w: -k[0] * w)
    with pytest.raises(innately.InputError, match="give the probe that folder"):
        innately.probe(innately.load(run), rule=code.oja)
    if sys.version_info[:2] == (3, 11):  # it knew code by its bytecode
        assert evolution(run, code.oja, None, False).corpus_fingerprint
