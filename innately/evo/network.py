"""Networks as NumPy data, and their lives on speech that the caller chooses."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Any

import jax
import numpy as np

from innately import draws
from innately.datasets.speech import Recording
from innately.datasets.speech.features import is_like_spectrum
from innately.errors import InputError
from innately.evo import life
from innately.evo.config import UNKNOWN, EvolveConfig
from innately.evo.equations import Equations, equations_of
from innately.evo.frontend import ERASES, network_input
from innately.evo.genome import Genome, check_bands, output_count, stack, take, trim, unit_subnetworks
from innately.evo.hearing import Ear, checked_spectrum
from innately.evo.life import PlasticState, Simulator
from innately.evo.packing import Packing, Units, in_lanes, rule_numbers
from innately.evo.plasticity import Rule

FRAMES_PER_CALL = 1 << 19
SHORT_FRAMES = 200
logger = logging.getLogger("innately.evo")


@dataclass(frozen=True, eq=False)
class Network:
    """A genome, what it has learned at some moment of a life, and the model that it lives by."""

    genome: Genome
    weights: np.ndarray = field(repr=False)
    """`(receiver, sender)`. Units are numbered as the inputs, the outputs, and then the hidden units."""
    config: EvolveConfig = field(repr=False)
    """The settings that it lives under: the model, the fixed processing, the learning rate and the engine."""
    learned: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    """A model's `learned` variables, each `(units,)`. One that is missing is as at birth."""
    traces: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    """A model's `traces`, each `(receiver, sender)`. One that is missing is as at birth."""
    digests: dict[str, str] = field(default_factory=dict, repr=False)
    """The digests of the `model` and the `rule` that it is bound to. A built-in one's is empty."""
    hears_audio: bool = field(default=True, repr=False)
    """False if it evolved on the user's own features, which nothing here can make from audio."""
    carried: Equations | None = field(default=None, repr=False, metadata={"saved": False})
    """The user's model and rule, frozen. No file holds code, so a network from disk has none."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"carried": None}

    @property
    def outputs(self) -> int:
        return int(output_count(self.genome))

    @property
    def has_papers_rule(self) -> bool:
        """Whether its rules are the paper's seven coefficients, and nothing more."""
        return self.config.model == "paper" and not self.digests.get("rule")

    def equations(self) -> Equations:
        """Its model, which may lack the plasticity until `with_rule` is called."""
        if self.carried:
            return self.carried
        # A model's own plasticity is part of its digest. Until a rule is bound, the genomes may suit none.
        learning = self.digests.get("rule") == "" and self.config.model != "paper"
        return self._checked(equations_of(self.config, learning=learning))

    def with_rule(self, rule: Rule | None = None) -> "Network":
        """This network, ready to learn. A rule is needed only if it was lost, and is refused if another."""
        wanted = self.digests.get("rule")
        if rule is None and self.carried and self.carried.plasticity:
            return self
        if rule is None and wanted:
            raise InputError("this network has a plasticity rule of your own; give it again, as rule=...")
        if rule is not None and wanted == "":
            whose = "the paper's" if self.config.model == "paper" else "its model's"
            raise InputError(f"this network has {whose} plasticity rule, so it cannot learn by another")
        equations = self._checked(equations_of(self.config, rule))
        if wanted not in (None, UNKNOWN, equations.digests["rule"]):
            raise InputError("that rule is not the one that this network has: it computes something else")
        return self.bound_to(equations)

    def bound_to(self, equations: Equations) -> "Network":
        """This network, carrying these equations from now on."""
        return replace(self, digests=equations.digests, carried=equations)

    def newborn(self, genomes: Sequence[Genome], seeds: Sequence[int]) -> list["Network"]:
        """As the function `newborn`, for networks with this one's settings, model and rule."""
        genomes, equations = [trim(genome) for genome in genomes], self.equations().without_plasticity()
        for genome in genomes:
            check_bands(genome, equations.bands)
        population, keys = stack(genomes), np.stack([draws.seed_key(seed, "birth") for seed in seeds])
        simulator = Simulator(equations, Packing.of(population))
        memory = _birth(simulator, population, keys, np.float32(self.config.birth_scale))
        return _remembering([replace(self, genome=genome) for genome in genomes], simulator, memory)

    def spectrum(self, sound: Recording | np.ndarray, level: float | None = None) -> np.ndarray:
        """The spectrum that this network makes of a recording, or of `(samples,)` at 16 kHz.

        `level` stands in for the samples' own, if the front end scales a file by its level.
        """
        if not self.hears_audio and (not isinstance(sound, Recording) or sound.has_audio):
            raise InputError(
                "this network evolved on features of your own, so it cannot hear audio; "
                "give it the same kind of features, as .npy files or to result.network.encode"
            )
        ear = Ear(self.equations(), self.config.frontend)
        found, given = ear.spectrum(sound, level), isinstance(sound, Recording) and not sound.has_audio
        if given and self.hears_audio and not ear.own and not is_like_spectrum(found):
            raise InputError("this network evolved on audio, so it cannot hear features of another kind")
        return found

    def encode(self, spectrum: np.ndarray) -> np.ndarray:
        """The `(frames, outputs)` code of a recording's `(frames, bands)` spectrum, without learning."""
        code = encode([self], [spectrum])[0][0]
        self.warn_if_short(len(code))
        return code

    def warn_if_short(self, frames: int) -> None:
        """Say so, if a recording of this length would lose its sound to the front end."""
        if self.config.frontend.erases_steady_sounds and frames < SHORT_FRAMES:
            logger.warning(ERASES)

    def _checked(self, equations: Equations) -> Equations:
        if self.digests.get("model") not in (None, equations.digests["model"]):
            raise InputError(f"the model {self.config.model!r} has changed since this network was made")
        return equations


def newborn(genomes: Sequence[Genome], config: EvolveConfig, seeds: Sequence[int]) -> list[Network]:
    """A network for each genome. Genomes with one seed get the same weights wherever both are connected."""
    digests = {"rule": config.rule} if config.rule else {}
    return Network(genomes[0], np.zeros((0, 0)), config, digests=digests).newborn(genomes, seeds)


def hear(
    networks: Sequence[Network],
    speech: Sequence[Sequence[np.ndarray]],
    seconds: float | Sequence[float] | None = None,
    rule: Rule | None = None,
) -> list[Network]:
    """The networks after each has heard its own speech with plasticity on.

    Args:
        networks: They share their model, their rule, their fixed processing and their engine.
        speech: For each network, the `(frames, bands)` spectra of recordings, heard one after another.
        seconds: How long each listens, starting again if its speech runs out. By default, to the end.
        rule: Your own plasticity rule, for networks that are new or were read from disk.
    """
    equations = _first(networks).with_rule(rule).equations()
    simulator, population, memory = _batch(networks, equations)
    distinct = {id(spectrum): spectrum for recordings in speech for spectrum in recordings}
    frames, spans = _table(list(distinct.values()), networks[0].config, equations.bands)
    span_of = dict(zip(distinct, spans, strict=True))
    streams = [np.concatenate([np.arange(0), *(span_of[id(each)] for each in some)]) for some in speech]
    if seconds is not None:
        lengths = np.broadcast_to(np.rint(np.multiply(seconds, 100)).astype(int), len(streams))
        streams = [np.resize(s, n if len(s) else 0) for s, n in zip(streams, lengths, strict=True)]
    rates = np.array([network.config.learning_rate for network in networks], np.float32)
    memory = _train(simulator, population, rates, memory, frames, *_padded(streams))
    return _remembering([network.bound_to(equations) for network in networks], simulator, memory)


def encode(
    networks: Sequence[Network], spectra: Sequence[np.ndarray], at: Sequence[np.ndarray] | None = None
) -> list[np.ndarray]:
    """Every network's outputs for every recording, each from rest and without learning.

    Args:
        networks: They share their model, their fixed processing and their engine. An output that one lacks
            is zero.
        spectra: For each recording, its `(frames, bands)` spectrum.
        at: For each recording, the frames to keep. All of them by default.

    Returns:
        For each recording, `(networks, kept frames, outputs)`. The paper's model gives values in 0…1.
    """
    equations = _first(networks, learning=False).equations().without_plasticity()
    simulator, population, memory = _batch(networks, equations)
    lengths = [len(spectrum) for spectrum in spectra]
    kept = [np.arange(length) for length in lengths] if at is None else at
    steps, width = _rounded(max(lengths, default=0)), _rounded(max(map(len, kept), default=0))
    codes = [np.zeros((len(networks), len(each), simulator.packing.outputs), np.float32) for each in kept]
    for who, which in _groups(len(networks), len(spectra), steps):
        some = [spectra[k] for k in which]
        frames, spans = _table(some, networks[0].config, equations.bands, len(which) * steps)
        streams, moments = _padded(spans, steps), _padded([kept[k] for k in which], width)[0]
        members = take(population, who), jax.tree.map(partial(np.take, indices=who, axis=0), memory)
        outputs = np.asarray(_respond(simulator, *members, frames, *streams, moments))
        for place, k in enumerate(which):
            codes[k][who] = outputs[:, place, : len(kept[k])]
    return codes


def check_coefficients(genomes: Genome, count: int) -> None:
    """Refuse another model's genomes, whose numbers would be taken for genes that they are not."""
    if (found := genomes.rules.shape[-1]) != count:
        raise InputError(
            f"the genome's rules have {found} coefficients, but coefficient_count is {count}; "
            "give the settings that it evolved under"
        )


def _first(networks: Sequence[Network], *, learning: bool = True) -> Network:
    """The network that can speak for the batch: the one that knows most of the code that they must share."""
    settings = {(each.config.model, each.config.frontend, each.config.engine) for each in networks}
    names = ("model", "rule") if learning else ("model",)
    digests = [{each.digests[name] for each in networks if name in each.digests} for name in names]
    if len(settings) != 1 or max(map(len, digests)) > 1:
        raise InputError("give one network or more, all with the same model, rule, frontend and engine")
    return max(networks, key=lambda each: (each.carried is not None, len(each.digests)))


def _groups(networks: int, recordings: int, steps: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Networks and recordings for calls of one bounded size. The last of each repeats to fill its group."""

    def split(count: int, most: int) -> np.ndarray:
        parts = -(-count // max(most, 1))
        return np.minimum(np.arange(parts * -(-count // parts)), count - 1).reshape(parts, -1)

    if recordings:
        by_recording = split(recordings, FRAMES_PER_CALL // 8 // steps)
        by_network = split(networks, 8 * FRAMES_PER_CALL // (steps * by_recording.shape[1]))
        yield from ((who, which) for which in by_recording for who in by_network)


def _batch(networks: Sequence[Network], equations: Equations) -> tuple[Simulator, Genome, PlasticState]:
    population = stack([network.genome for network in networks])
    packing = Packing.of(population)

    def packed(network: Network) -> PlasticState:
        check_bands(network.genome, equations.bands)
        if network.config.model != "paper" or equations.papers_plasticity:  # a user's rule takes any number
            check_coefficients(network.genome, network.config.coefficient_count)
        size = len(network.weights)
        traces = {name: network.traces.get(name, np.full((size, size), v)) for name, v in equations.traces}
        learned = {name: network.learned.get(name, np.full(size, v)) for name, v in equations.learned}
        blocks, units = jax.tree.map(packing.pack, (traces | {"w": network.weights}, learned))
        return PlasticState(
            tuple({name: each[n] for name, each in blocks.items()} for n in range(len(blocks["w"]))),
            Units(*({name: each[n] for name, each in units.items()} for n in range(2))),
        )

    memory = jax.tree.map(lambda *each: np.stack(each), *map(packed, networks))
    return Simulator(equations, packing, networks[0].config.engine), population, memory


def _remembering(networks: Sequence[Network], simulator: Simulator, memory: PlasticState) -> list[Network]:
    """The networks, each with its own part of a batch's memory."""
    (synapses, units), unpack = jax.tree.map(np.asarray, memory), simulator.packing.unpack

    def one(n: int, network: Network) -> Network:
        size = len(unit_subnetworks(network.genome))
        traces = {name: unpack(tuple(each[name][n] for each in synapses), size) for name in synapses[0]}
        learned = {name: unpack(Units(*(each[name][n] for each in units)), size) for name in units.inputs}
        return replace(network, weights=traces.pop("w"), traces=traces, learned=learned)

    return [one(*each) for each in enumerate(networks)]


def _table(
    spectra: Sequence[np.ndarray], config: EvolveConfig, bands: int, size: int | None = None
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The recordings' input frames end to end, and the rows of each."""
    starts = np.cumsum([0, *map(len, spectra)])
    frames = np.zeros((size or _rounded(starts[-1]), *in_lanes(np.zeros(bands)).shape), np.float32)
    for start, spectrum in zip(starts, spectra, strict=False):
        heard = network_input(checked_spectrum(spectrum, bands), config.frontend)
        frames[start : start + len(spectrum)] = in_lanes(heard)
    return frames, [np.arange(start, end) for start, end in pairwise(starts)]


def _padded(streams: Sequence[np.ndarray], width: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.array([len(stream) for stream in streams], np.int32)
    rows = np.zeros((len(streams), width or _rounded(lengths.max())), np.int32)
    rows[np.arange(rows.shape[1]) < lengths[:, None]] = np.concatenate(streams)
    return rows, lengths


def _rounded(size: int) -> int:
    """The next power of two, so that recordings of many lengths share a few compilations."""
    return max(1 << int(size - 1).bit_length(), 256)


@partial(jax.jit, static_argnums=0)
def _birth(simulator: Simulator, genomes: Genome, keys: jax.Array, scale: jax.Array) -> PlasticState:
    def one(genome: Genome, key: jax.Array) -> PlasticState:
        connected = tuple(block > 0 for block in rule_numbers(genome, simulator.packing))
        return life.birth(simulator, connected, key, scale)

    return jax.vmap(one)(genomes, keys)


@partial(jax.jit, static_argnums=0)
def _train(
    simulator: Simulator, genomes: Genome, rates: jax.Array, memory: PlasticState, *speech: jax.Array
) -> PlasticState:
    return life.train(simulator, life.develop(simulator, genomes, rates), memory, *speech)


@partial(jax.jit, static_argnums=0)
def _respond(
    simulator: Simulator, genomes: Genome, memory: PlasticState, frames: jax.Array, *streams: jax.Array
) -> jax.Array:
    """`(networks, recordings, kept, outputs)`."""
    networks, recordings = len(genomes.roles), len(streams[0])
    who, which = np.divmod(np.arange(networks * recordings), recordings)
    phenotypes = life.develop(simulator, genomes, np.zeros(networks, np.float32))
    phenotypes, memory = jax.tree.map(lambda leaf: leaf[who], (phenotypes, memory))
    outputs = life.respond(simulator, phenotypes, memory, frames, *(stream[which] for stream in streams))
    return outputs.reshape(networks, recordings, *outputs.shape[1:])
