"""Runs every probe on a run's best genome."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from innately.datasets.speech import HOP, RATE, Corpus
from innately.errors import InputError
from innately.evo.abx import FEWEST_TOKENS
from innately.evo.frontend import network_input
from innately.evo.network import Network
from innately.evo.plasticity import Rule
from innately.evo.probes import knockouts, tables, units
from innately.evo.probes import result as names
from innately.evo.probes.claims import Claims, categorical_perception
from innately.evo.probes.continua import Stimuli
from innately.evo.probes.learner import GenomeLearner
from innately.evo.probes.rearing import NOTHING, SPEECH, Condition, Nursery, Reared
from innately.evo.probes.result import Example, ProbeResult
from innately.evo.probes.scoring import Code, Scorer
from innately.evo.probes.speech import Speech
from innately.evo.probes.yardsticks import yardsticks
from innately.evo.result import EvolveResult

STAGES = 6
EXAMPLE_FRAMES = 300


def probe_result(
    result: EvolveResult,
    corpus: Corpus,
    exposures: Mapping[str, Corpus],
    lives: int,
    *,
    rival: Network | None = None,
    rule: Rule | None = None,
    on_stage: Callable[[], object] = lambda: None,
) -> ProbeResult:
    """Probe the stored network, and `lives` fresh lives of its genome, on the test half of `corpus`.

    Args:
        exposures: Other languages to rear the genome on, by name. They need no labels.
        rival: The best network of a random search, to score beside it.
        rule: The plasticity rule that the genome evolved with, if not the paper's.
        on_stage: Called `STAGES` times, as the work goes on.
    """
    network, config = result.network, result.network.config
    scorer = _scorer(corpus, config.split_seed)
    learner, process = (
        GenomeLearner([network.genome], config, rule),
        partial(network_input, frontend=config.frontend),
    )
    nursery = Nursery(learner, scorer, config.train_seconds, lives, config.seed)
    on_stage()
    reared = dict(nursery.conditions({name: Speech(each, config.seed) for name, each in exposures.items()}))
    fresh = {
        names.GENOME: reared[Condition(SPEECH, nursery.seconds)],
        names.GENOME_OFF: reared[Condition(NOTHING, 0)],
    }
    on_stage()
    codes = _codes(result, fresh, rival, nursery)
    code_table = tables.code_table(codes, scorer)
    on_stage()
    stimuli = Stimuli()
    perceptions = {name: stimuli.learned(learner, each.learned) for name, each in fresh.items()}
    perceptions |= {names.OWN_INPUT: stimuli.fixed(process), names.SPECTRUM: stimuli.fixed()}
    claims = Claims(reared, nursery.seconds).first_four()
    claims.append(categorical_perception(perceptions[names.GENOME], perceptions[names.SPECTRUM]))
    on_stage()
    rule_table = knockouts.rule_table(network, scorer, rule)
    on_stage()
    unit_table, tokens = knockouts.unit_table(network, nursery), codes[names.NETWORK].test[0]
    on_stage()
    return ProbeResult(
        codes=code_table,
        claims=tables.claim_table(claims),
        checks=tables.check_table(claims),
        conditions=tables.condition_table(reared),
        continua=tables.continuum_table(perceptions),
        boundaries=tables.boundary_table(perceptions),
        rules=rule_table,
        units=unit_table,
        confusion=tables.confusion_table(codes[names.NETWORK], scorer),
        network=network,
        birth_weights=result.birth_weights,
        correlations=units.correlations(tokens, tokens),
        example=_example(network, scorer.test),
        held_out=corpus.held_out,
        synthetic=result.synthetic or corpus.synthetic,
        notes=_notes(scorer.test, exposures, nursery.seconds),
    )


def _scorer(corpus: Corpus, seed: int) -> Scorer:
    train, test = (Speech(half, seed) for half in corpus.split(seed))
    for name, half in {"training": train, "test": test}.items():
        if (np.unique(half.phones, return_counts=True)[1] >= FEWEST_TOKENS).sum() < 2:
            raise InputError(
                f"the {name} speech is too short to probe: it needs {FEWEST_TOKENS} tokens of two phones"
            )
    return Scorer(train, test)


def _codes(
    result: EvolveResult, fresh: Mapping[str, Reared], rival: Network | None, nursery: Nursery
) -> dict[str, Code]:
    network, halves = result.network, (nursery.scorer.train, nursery.scorer.test)
    stored = {names.NETWORK: network, names.NETWORK_OFF: replace(network, weights=result.birth_weights)}
    lives = {name: nursery.test([each]) for name, each in stored.items()} | dict(fresh)
    lives |= {names.RANDOM_SEARCH: nursery.test([rival])} if rival else {}
    heard = (
        half.tokens(network_input(each, network.config.frontend) for each in half.spectra) for half in halves
    )
    own_input = {names.OWN_INPUT: Code(*(tokens[None] for tokens in heard))}
    return {name: nursery.code(each) for name, each in lives.items()} | own_input | yardsticks(*halves)


def _example(network: Network, speech: Speech) -> Example:
    """Three seconds from just before the first phone of the first recording that has any."""
    recording = next(recording for recording in speech.recordings if recording.labels)
    start, spectrum = max(recording.spans[0, 0] // HOP - 10, 0), recording.spectrum
    frames, spans = slice(start, start + EXAMPLE_FRAMES), recording.spans - start * HOP
    shown = spans.mean(axis=1) < EXAMPLE_FRAMES * HOP
    labels = tuple(np.array(recording.labels)[shown].tolist())
    return Example(
        recording.name, spectrum[frames], network.encode(spectrum)[frames], labels, spans[shown] / RATE
    )


def _notes(test: Speech, exposures: Mapping[str, Corpus], seconds: float) -> tuple[str, ...]:
    voices = f"{test.speakers.max() + 1} speakers" if test.speakers.any() else "one speaker"
    commonest = np.unique(test.phones, return_counts=True)[1].max() / len(test.phones)
    notes = [
        f"The test speech has {len(test.phones):,} phone tokens from {voices}. Always guessing the commonest "
        f"phone would be right {commonest:.1%} of the time."
    ]
    notes += [] if test.has_audio else ["The corpus holds spectra without audio, so it has no MFCCs."]
    short = {name: each.seconds for name, each in exposures.items() if each.seconds < seconds}
    return (
        *notes,
        *(f"The {length:.0f} s of {name} were repeated to fill a life." for name, length in short.items()),
    )
