"""From what `probe` or `rear` was given to a network and its speech. It refuses what cannot be trusted."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from innately.checkpoints import format1
from innately.checkpoints.folder import RunFolder
from innately.datasets.speech import Corpus
from innately.datasets.text import read_text
from innately.errors import InputError
from innately.evo.config import EvolveConfig
from innately.evo.genome import Genome
from innately.evo.genome_json import checked, genomes_from_json
from innately.evo.network import Network
from innately.evo.plasticity import Rule
from innately.evo.result import EvolveResult
from innately.launch.configure import Source, configure
from innately.launch.encode import Place, evolved
from innately.launch.kinds import KINDS
from innately.launch.kinds.evolve import MOST_GENOME_BYTES, load_speech
from innately.launch.progress import progress_bar
from innately.launch.sounds import load_sounds

Exposure = Place | Sequence[Place] | Mapping[str, Place | Corpus]


def evolution(run: Place | EvolveResult, rule: Rule | None, fitness: Any, searching: bool) -> EvolveResult:
    """A run's result, ready to learn by the run's own code and no other."""
    result = evolved(run)
    ready = result.with_code(rule, fitness)
    if result.corpus_fingerprint:
        return ready
    # In format 1, only the folder knows the corpus and the user's code.
    if isinstance(run, EvolveResult):
        if result.own_rule or searching:
            raise InputError("this result is from a folder of the first release; give the probe that folder")
        return ready
    folder = RunFolder(run)
    inputs = folder.read_manifest().inputs
    for name, code in {"rule": rule, "fitness": fitness}.items():
        if code is not None and inputs.get(name) != format1.fingerprint(code):
            raise InputError(f"that {name} is not the one that this run had, or Python's version is another")
    if searching and "fitness" in inputs and fitness is None:
        raise InputError("this run had a fitness of your own; give it again, as fitness=...")
    try:
        return replace(ready, corpus_fingerprint=json.loads(folder.corpus.read_bytes()))
    except (OSError, ValueError) as error:
        raise InputError(f"{folder.corpus} is missing or damaged") from error


def genome_and_settings(given: Place | Genome, source: Source) -> tuple[Genome, EvolveConfig]:
    """One genome, or the one in a JSON file, and the settings of its life."""
    if source is None:
        raise InputError(
            "a genome needs the settings of its life; give --config a run's config.toml or a preset"
        )
    config = configure(KINDS["evolve"], source, {})
    if config.sweep:
        raise InputError("a genome lives under one set of settings; give it some without a sweep")
    if isinstance(given, Genome):
        genomes = checked(given, "the genome")
    else:
        text = read_text(Path(given).expanduser(), MOST_GENOME_BYTES)
        genomes = genomes_from_json(text, str(given), config.model)
    if len(genomes) != 1:
        raise InputError(f"give one genome, as in best-genome.json, and not {len(genomes)}")
    return genomes[0], config


def labelled_speech(
    config: EvolveConfig, given: Place | Corpus | None, synthetic: bool, shown: bool
) -> Corpus:
    """The corpus that the user gave, or else the one that the genome evolved on."""
    if given is None and config.corpus is None and not synthetic:
        raise InputError("these settings name no folder of speech; give the probe a corpus too")
    if given is None and config.corpus and not Path(config.corpus).exists():
        raise InputError(f"the run's corpus is no longer at {config.corpus}; give its place with --corpus")
    return given if isinstance(given, Corpus) else load_speech(config, given, shown=shown)


def by_name(given: Exposure) -> Mapping[str, Place | Corpus]:
    """Each language by its name, which is its folder's unless two would share one."""
    if isinstance(given, Mapping):
        return given
    paths = [given] if isinstance(given, str | os.PathLike) else list(given)
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("give an exposure that is not a path in a dictionary, under its language's name")
    short = {Path(path).absolute().name: path for path in paths}
    return short if len(short) == len(paths) else {os.fspath(path): path for path in paths}


def sounds_for(network: Network, given: Place | Corpus, shown: bool) -> Corpus:
    """Unlabelled recordings, as a network can hear them."""
    with progress_bar("recordings read", 0, shown=shown) as update:
        return given if isinstance(given, Corpus) else load_sounds(given, network, update)
