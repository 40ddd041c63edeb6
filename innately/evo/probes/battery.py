"""Runs every probe on one network and its genome."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from innately.datasets.speech import HOP, RATE, Corpus
from innately.errors import InputError
from innately.evo.abx import FEWEST_TOKENS
from innately.evo.frontend import network_input
from innately.evo.network import Network
from innately.evo.probes import knockouts, tables, units
from innately.evo.probes import result as names
from innately.evo.probes.claims import Claims, categorical_perception
from innately.evo.probes.continua import Perception, Stimuli
from innately.evo.probes.languages import untested
from innately.evo.probes.learner import GenomeLearner
from innately.evo.probes.rearing import NOTHING, SPEECH, Condition, Nursery, Reared
from innately.evo.probes.result import Example, ProbeResult
from innately.evo.probes.scoring import Code, Scorer
from innately.evo.probes.speech import Speech
from innately.evo.probes.subject import Subject
from innately.evo.probes.yardsticks import yardsticks

STAGES = 6
EXAMPLE_FRAMES = 300
NO_AUDIO = (
    "The corpus holds features without audio, so there are no MFCCs, no rearing on noise or filtered speech, "
    "and no test of categorical perception."
)


def probe_subject(
    subject: Subject,
    corpus: Corpus,
    exposures: Mapping[str, Corpus],
    lives: int,
    sounds: Corpus | None = None,
    rival: Network | None = None,
    on_stage: Callable[[], object] = lambda: None,
) -> ProbeResult:
    """Probe a network, and `lives` fresh lives of its genome, on the test half of `corpus`.

    Args:
        exposures: Other languages to rear the genome on, by name. They need no labels.
        sounds: Recordings that are not speech, as one more control.
        rival: The best network of a random search, to score beside it.
        on_stage: Called `STAGES` times, as the work goes on.
    """
    network, config = subject.network, subject.network.config
    scorer = _scorer(corpus, network)
    tested = [corpus.split(config.split_seed)[1]]
    exposures = {name: untested(name, each, tested) for name, each in exposures.items()}
    sounds = sounds and untested("the sounds", sounds, tested)
    foreign = {name: Speech(each, config.seed, network.spectrum) for name, each in exposures.items()}
    nursery = Nursery(GenomeLearner(network), scorer, config.train_seconds, lives, config.seed)
    on_stage()
    reared = dict(
        nursery.conditions(foreign, Speech(sounds, config.seed, network.spectrum) if sounds else None)
    )
    fresh = {
        names.GENOME: reared[Condition(SPEECH, nursery.seconds)],
        names.GENOME_OFF: reared[Condition(NOTHING, 0)],
    }
    on_stage()
    codes = _codes(subject, fresh, rival, nursery)
    code_table = tables.code_table(codes, scorer)
    on_stage()
    perceptions, experiments = _perceptions(network, fresh, nursery), Claims(reared, nursery.seconds)
    fifth = categorical_perception(perceptions.get(names.GENOME), perceptions[names.SPECTRUM])
    claims = [*experiments.first_four(), fifth]
    on_stage()
    rule_table = knockouts.rule_table(network, scorer)
    on_stage()
    unit_table, tokens = knockouts.unit_table(network, nursery), codes[names.NETWORK].test[0]
    on_stage()
    held_out, caveats = subject.held_out(corpus)
    return ProbeResult(
        codes=code_table,
        claims=tables.claim_table(claims),
        checks=tables.check_table(claims),
        conditions=tables.condition_table(reared, experiments),
        continua=tables.continuum_table(perceptions),
        boundaries=tables.boundary_table(perceptions),
        rules=rule_table,
        units=unit_table,
        confusion=tables.confusion_table(codes[names.NETWORK], scorer),
        network=network,
        birth_weights=subject.birth_weights,
        correlations=units.correlations(tokens, tokens),
        example=_example(network, scorer.test),
        held_out=held_out,
        synthetic=subject.synthetic or corpus.synthetic,
        notes=(*_notes(scorer.test, exposures, nursery.seconds), *caveats),
        own_bands=bool(network.equations().spectrum) or not network.hears_audio,
        caveat=subject.caveat,
    )


def _scorer(corpus: Corpus, network: Network) -> Scorer:
    seed = network.config.split_seed
    train, test = (Speech(half, seed, network.spectrum) for half in corpus.split(seed))
    for name, half in {"training": train, "test": test}.items():
        if (np.unique(half.phones, return_counts=True)[1] >= FEWEST_TOKENS).sum() < 2:
            raise InputError(
                f"the {name} speech is too short to probe: it needs {FEWEST_TOKENS} tokens of two phones"
            )
    return Scorer(train, test)


def _codes(
    subject: Subject, fresh: Mapping[str, Reared], rival: Network | None, nursery: Nursery
) -> dict[str, Code]:
    network, scorer = subject.network, nursery.scorer
    lives = {names.NETWORK: nursery.test([network])}
    if subject.birth_weights is not None:
        born = replace(network, weights=subject.birth_weights, learned={}, traces={})
        lives[names.NETWORK_OFF] = nursery.test([born])
    lives |= dict(fresh) | ({names.RANDOM_SEARCH: nursery.test([rival])} if rival else {})
    inputs = (
        [network_input(each, network.config.frontend) for each in half.spectra]
        for half in (scorer.train, scorer.test)
    )
    own_input = {names.OWN_INPUT: scorer.fixed(*inputs)}
    return {name: nursery.code(each) for name, each in lives.items()} | own_input | yardsticks(scorer)


def _perceptions(network: Network, fresh: Mapping[str, Reared], nursery: Nursery) -> dict[str, Perception]:
    stimuli = Stimuli()
    if not network.hears_audio:
        return {names.SPECTRUM: stimuli.fixed()}
    found = {
        name: stimuli.learned(nursery.learner, each.learned, network.spectrum) for name, each in fresh.items()
    }
    own_input = stimuli.fixed(network.spectrum, partial(network_input, frontend=network.config.frontend))
    return found | {names.OWN_INPUT: own_input, names.SPECTRUM: stimuli.fixed()}


def _example(network: Network, speech: Speech) -> Example:
    """Three seconds from just before the first phone of the first recording that has any."""
    recording = next(recording for recording in speech.recordings if recording.labels)
    start, spectrum = max(recording.spans[0, 0] // HOP - 10, 0), network.spectrum(recording)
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
    notes += [] if test.has_audio else [NO_AUDIO]
    short = {name: each.seconds for name, each in exposures.items() if each.seconds < seconds}
    return (
        *notes,
        *(f"The {length:.0f} s of {name} were repeated to fill a life." for name, length in short.items()),
    )
