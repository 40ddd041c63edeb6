"""Evolved genomes in fresh lives, whose noise and ears vary as they did in evolution, with controls."""

from collections.abc import Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from innately import draws
from innately.datasets.speech import Corpus, Recording
from innately.errors import InputError, suggestion
from innately.evo import life, validation
from innately.evo.abx.trials import Triplets
from innately.evo.abx.whole_phones import WholePhoneTest
from innately.evo.ears import Ears, Warp, resting
from innately.evo.frontend import network_input
from innately.evo.genome import Genome, take
from innately.evo.hearing import Ear
from innately.evo.packing import Packing, in_lanes
from innately.evo.params import Params, params_of
from innately.evo.probes.speech import pulsed_noise
from innately.evo.result import EvolveResult
from innately.evo.tape import drawn_level
from innately.evo.world import World

CONDITIONS = ("speech", "swapped", "pulsed noise", "input", "components")
SPEECH, SWAPPED, PULSED, INPUT, COMPONENTS = CONDITIONS
TRAIN_SECONDS, TEST_SECONDS = 300, 600
MOST_LIVES, MOST_TRIALS = 64, 1_000_000
SETS_OF_TRIALS = 16  # which the replicates take in turn


class Senses(NamedTuple):
    """What differs between lives: each one's ear, and the number of its level of noise."""

    ears: Warp | None
    levels: jax.Array


def varied_lives(
    result: EvolveResult,
    corpus: Corpus,
    *,
    conditions: Sequence[str] = CONDITIONS,
    lives: int = 8,
    trials: int = 20_000,
    noise: Corpus | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The whole-phone ABX error of each run's best genome on the test speakers, under the run's `vary`.

    Every life is spent in `corpus`. Each replicate has its own ears, noise and trials, which are the same in
    every result and condition, so differences can be paired by replicate.

    Args:
        result: An evolution.
        corpus: Labelled speech, which is split as the run split its own.
        conditions: What to score. `speech`: a life like those of the evolution. `swapped`: one that learns
            with another's ear and noise, and is tested with its own. `pulsed noise`: one that learns from
            that, in place of speech. `input`: what the input units receive, less their resting value.
            `components`: as many principal components of that input as there are outputs, half whitened.
        lives: How many lives each error averages.
        trials: How many trials they share.
        noise: The sounds of `vary.noise`, as `load_audio` reads them.
        seed: Chooses the lives.

    Returns:
        A row for each run: its swept settings, its replicate, and each condition's error in percent.
    """
    _check(result, corpus, conditions, lives, trials, noise)
    config = result.config.model_copy(update={"vary": result.config.vary.model_copy(update={"corpora": ()})})
    equations = result.network.with_rule().equations()
    world = World(config, corpus, noise=noise.recordings if noise else ())
    train, _, test = validation.split(corpus, config.validation, config.split_seed)
    ear, heard = Ear(equations, config.frontend), train.sample(TRAIN_SECONDS, seed).recordings
    tested = test.sample(TEST_SECONDS, config.split_seed).recordings
    speech, questions = (_joined(world.inputs(each, ear) for each in some) for some in (heard, tested))
    pulses = _joined(_pulsed(world, ear, each, seed) for each in heard) if PULSED in conditions else None
    exam = WholePhoneTest(tested, SETS_OF_TRIALS * trials)
    pool, ends = exam.trials, np.cumsum([each.frames for each in tested])[:-1]
    best = take(result.finalist_genomes, np.flatnonzero(result.finalists["rank"] == 1))
    simulator, ears = life.Simulator(equations, Packing.of(best), config.engine), Ears.of(config, ear.bands)
    params, points = params_of(config), config.points()
    steps = max(int(params.train_frames.max()), 1)

    def code(condition: str, genomes: Genome, keys: draws.Key, params: Params) -> jax.Array:
        senses = _senses(ears, np.array(world.levels or [0], np.float32), keys, params)
        if condition in (INPUT, COMPONENTS):
            found = _input(senses, questions, ear.bands) - resting(config.frontend)
            if condition == INPUT:
                return found
            axes = _components(_input(senses, speech, ear.bands), simulator.packing.outputs)
            return jnp.matmul(found, axes, precision="highest")
        lent = jax.tree.map(lambda x: jnp.roll(x, int(condition == SWAPPED), axis=0), senses)
        lesson = pulses if condition == PULSED else speech
        return _life(simulator, steps, genomes, keys, params, (lent, lesson), (senses, questions))

    rows = [
        {name: attrgetter(name)(point) for name in sorted(config.sweep)} | {"replicate": replicate}
        for point in points
        for replicate in range(config.replicates)
    ]
    for replicate in range(config.replicates):
        key = draws.branch(draws.seed_key(seed, "varied lives"), replicate)
        keys = jax.vmap(draws.branch, (None, 0))(key, np.arange(lives))
        exam.trials = Triplets(*(each[replicate % SETS_OF_TRIALS :: SETS_OF_TRIALS] for each in pool))
        for point, run in enumerate(range(replicate, config.runs, config.replicates)):
            for condition in conditions:
                frames = np.asarray(code(condition, take(best, np.full(lives, run)), keys, params.at(point)))
                errors = exam.errors(np.split(frames, ends, axis=1))
                rows[run][condition] = 100 * errors.mean(dtype=float) if len(errors) else np.nan
    return pd.DataFrame(rows)


def _check(
    result: EvolveResult,
    corpus: Corpus,
    conditions: Sequence[str],
    lives: int,
    trials: int,
    noise: Corpus | None,
) -> None:
    if not (isinstance(result, EvolveResult) and isinstance(corpus, Corpus)):
        raise InputError("give an evolution's result and a Corpus; innately.load and load_corpus read them")
    result.network.spectrum(corpus.recordings[0])  # it refuses audio in place of features, and the reverse
    if noise and not result.config.vary.noise:
        raise InputError("this run had no vary.noise, so leave noise out")
    if result.so_far:
        raise InputError("this run has not finished, so it has no best genome for each of its evolutions")
    if isinstance(conditions, str):
        raise InputError(f"conditions must be a list, such as [{conditions!r}]")
    for name in set(conditions) - set(CONDITIONS):
        raise InputError(f"there is no condition {name!r}{suggestion(name, CONDITIONS)}")
    if PULSED in conditions and not corpus.has_audio:
        raise InputError("a corpus of features cannot be heard as pulsed noise; leave that condition out")
    if not (2 <= lives <= MOST_LIVES and lives <= trials <= MOST_TRIALS):
        raise InputError(f"lives must be from 2 to {MOST_LIVES}, and trials from lives to {MOST_TRIALS:,}")


def _joined(inputs: Iterable[np.ndarray]) -> jax.Array:
    """Recordings end to end, as `(levels, frames, depth, 16)`."""
    return jnp.asarray(in_lanes(np.concatenate(list(inputs), axis=1)))


def _pulsed(world: World, ear: Ear, recording: Recording, seed: int) -> np.ndarray:
    """As `world.inputs`, with pulsed noise in the speech's place."""
    sound = pulsed_noise(recording.audio(), np.random.default_rng([seed, recording.frames]))
    spectra = map(ear.spectrum, world.noisy(recording, sound))
    return np.stack([network_input(spectrum, ear.settings) for spectrum in spectra])


@partial(jax.jit, static_argnums=0)
def _senses(ears: Ears | None, levels: jax.Array, keys: draws.Key, params: Params) -> Senses:
    def one(key: draws.Key) -> Senses:
        warp = ears.draw((draws.branch(key, "ear"), params)) if ears else None
        return Senses(warp, drawn_level(levels, draws.branch(key, "speech"), params))

    return jax.vmap(one)(keys)


@partial(jax.jit, static_argnums=2)
def _input(senses: Senses, frames: jax.Array, bands: int) -> jax.Array:
    """`(lives, frames, bands)`. An ear is linear but for its offset, and XLA is quicker with its matrix."""

    def flat(lanes: jax.Array) -> jax.Array:
        return lanes.swapaxes(-1, -2).reshape(*lanes.shape[:-2], -1)[..., :bands]

    def through(ear: Warp, heard: jax.Array) -> jax.Array:
        bands_alone = jnp.asarray(in_lanes(np.eye(bands, dtype=np.float32)))
        matrix = jax.vmap(ear._replace(offset=0 * ear.offset).__call__)(bands_alone)
        return jnp.matmul(heard, flat(matrix), precision="highest") + flat(ear.offset)

    heard = flat(frames)[senses.levels]
    return jax.vmap(through)(senses.ears, heard) if senses.ears else heard


def _components(inputs: jax.Array, count: int) -> np.ndarray:
    """`(lives, bands, count)`: each life's first principal axes, over the roots of their deviations."""
    inputs = inputs - inputs.mean(axis=1, keepdims=True)
    products = jnp.einsum("lfi,lfj->lij", inputs, inputs, precision="highest")
    variances, axes = np.linalg.eigh(np.asarray(products, float) / inputs.shape[1])
    return (axes * np.maximum(variances, 1e-9)[:, None] ** -0.25)[..., -count:].astype(np.float32)


@partial(jax.jit, static_argnums=(0, 1))
def _life(
    simulator: life.Simulator,
    steps: int,
    genomes: Genome,
    keys: draws.Key,
    params: Params,
    lesson: tuple[Senses, jax.Array],
    test: tuple[Senses, jax.Array],
) -> jax.Array:
    """`(lives, frames, outputs)`: the whole test, heard as one stream after a stretch of the lesson."""
    each, length = jnp.ones(len(keys), jnp.int32), lesson[1].shape[1]
    phenotype = life.develop(simulator, genomes, params.learning_rate * each)
    birth = partial(life.birth, simulator, scale=params.birth_scale)
    memory = jax.vmap(birth)(phenotype.connected, draws.branch(keys, "birth"))

    def listening(senses: Senses, frames: jax.Array, rows: jax.Array) -> tuple[jax.Array, jax.Array]:
        return frames.reshape(-1, *frames.shape[2:]), frames.shape[1] * senses.levels[:, None] + rows

    starts = jax.vmap(lambda key: draws.below(key, 0, length))(draws.branch(keys, "speech"))
    heard = listening(*lesson, (starts[:, None] + jnp.arange(steps)) % length)
    learner, tested = (phenotype._replace(ear=senses.ears) for senses, _ in (lesson, test))
    memory = life.train(simulator, learner, memory, *heard, params.train_frames * each)
    return life.respond(
        simulator, tested, memory, *listening(*test, jnp.arange(test[1].shape[1])), None, None
    )
