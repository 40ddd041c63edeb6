"""A population simulator for asking which biases in learning speech are built in.

`train` runs Doucette's study or one of your own, and `evolve` runs Nakisa and Plunkett's. Each takes settings
and, if you wish, a run folder, and returns tidy data frames. Names are imported on first use, so importing
the package takes no time, starts no device and changes no setting of JAX.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.3.0"

_MODULES = {
    "datasets.phonology": ("FeatureTable", "WordList", "read_features", "read_words"),
    "datasets.speech": ("Corpus", "load_audio", "load_corpus", "synthetic_corpus"),
    "errors": ("InputError",),
    "evo.abx.scores": ("AbxResult",),
    "evo.config": ("EvolveConfig",),
    "evo.founders": ("random_genomes",),
    "evo.genome": ("Genome", "stack", "unstack"),
    "evo.genome_json": ("genomes_from_json", "genomes_to_json"),
    "evo.listener": ("Listener",),
    "evo.models": ("register_model",),
    "evo.network": ("Network", "hear", "newborn"),
    "evo.probes.rear_result": ("RearResult",),
    "evo.probes.result": ("ProbeResult",),
    "evo.result": ("EvolveResult",),
    "evo.scoring": ("scorer",),
    "evo.varied": ("varied_lives",),
    "launch.abx_command": ("abx",),
    "launch.api": ("evolve", "evolve_learner", "experiment", "load", "report", "resume", "train"),
    "launch.doctor_command": ("doctor",),
    "launch.encode": ("encode",),
    "launch.probe_command": ("probe",),
    "launch.rear_command": ("rear",),
    "launch.status": ("status",),
    "launch.stopping": ("Stopped",),
    "rnn.catalogue": ("make_trainer", "register_learner", "register_task"),
    "rnn.chains.result": ("ChainsResult",),
    "rnn.config": ("RnnConfig",),
    "rnn.evolution.config": ("EvolveLearnerConfig",),
    "rnn.evolution.learner": ("EvolvedLearner",),
    "rnn.evolution.result": ("EvolveLearnerResult",),
    "rnn.experiment.config": ("ExperimentConfig",),
    "rnn.experiment.result": ("ExperimentResult",),
    "rnn.result": ("RnnResult",),
    "rnn.simulate": ("Sequences", "simulate"),
    "rnn.task": ("Outcome", "Task"),
    "rnn.trained": ("TrainedNetwork",),
    "search.base": ("Search",),
    "search.registry": ("register_search",),
}

if TYPE_CHECKING:
    from innately.datasets.phonology import FeatureTable as FeatureTable
    from innately.datasets.phonology import WordList as WordList
    from innately.datasets.phonology import read_features as read_features
    from innately.datasets.phonology import read_words as read_words
    from innately.datasets.speech import Corpus as Corpus
    from innately.datasets.speech import load_audio as load_audio
    from innately.datasets.speech import load_corpus as load_corpus
    from innately.datasets.speech import synthetic_corpus as synthetic_corpus
    from innately.errors import InputError as InputError
    from innately.evo.abx.scores import AbxResult as AbxResult
    from innately.evo.config import EvolveConfig as EvolveConfig
    from innately.evo.founders import random_genomes as random_genomes
    from innately.evo.genome import Genome as Genome
    from innately.evo.genome import stack as stack
    from innately.evo.genome import unstack as unstack
    from innately.evo.genome_json import genomes_from_json as genomes_from_json
    from innately.evo.genome_json import genomes_to_json as genomes_to_json
    from innately.evo.listener import Listener as Listener
    from innately.evo.models import register_model as register_model
    from innately.evo.network import Network as Network
    from innately.evo.network import hear as hear
    from innately.evo.network import newborn as newborn
    from innately.evo.probes.rear_result import RearResult as RearResult
    from innately.evo.probes.result import ProbeResult as ProbeResult
    from innately.evo.result import EvolveResult as EvolveResult
    from innately.evo.scoring import scorer as scorer
    from innately.evo.varied import varied_lives as varied_lives
    from innately.launch.abx_command import abx as abx
    from innately.launch.api import evolve as evolve
    from innately.launch.api import evolve_learner as evolve_learner
    from innately.launch.api import experiment as experiment
    from innately.launch.api import load as load
    from innately.launch.api import report as report
    from innately.launch.api import resume as resume
    from innately.launch.api import train as train
    from innately.launch.doctor_command import doctor as doctor
    from innately.launch.encode import encode as encode
    from innately.launch.probe_command import probe as probe
    from innately.launch.rear_command import rear as rear
    from innately.launch.status import status as status
    from innately.launch.stopping import Stopped as Stopped
    from innately.rnn.catalogue import make_trainer as make_trainer
    from innately.rnn.catalogue import register_learner as register_learner
    from innately.rnn.catalogue import register_task as register_task
    from innately.rnn.chains.result import ChainsResult as ChainsResult
    from innately.rnn.config import RnnConfig as RnnConfig
    from innately.rnn.evolution.config import EvolveLearnerConfig as EvolveLearnerConfig
    from innately.rnn.evolution.learner import EvolvedLearner as EvolvedLearner
    from innately.rnn.evolution.result import EvolveLearnerResult as EvolveLearnerResult
    from innately.rnn.experiment.config import ExperimentConfig as ExperimentConfig
    from innately.rnn.experiment.result import ExperimentResult as ExperimentResult
    from innately.rnn.result import RnnResult as RnnResult
    from innately.rnn.simulate import Sequences as Sequences
    from innately.rnn.simulate import simulate as simulate
    from innately.rnn.task import Outcome as Outcome
    from innately.rnn.task import Task as Task
    from innately.rnn.trained import TrainedNetwork as TrainedNetwork
    from innately.search.base import Search as Search
    from innately.search.registry import register_search as register_search
else:
    __all__ = sorted(name for names in _MODULES.values() for name in names)

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f"innately.{module}"), name)
        raise AttributeError(f"module 'innately' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
