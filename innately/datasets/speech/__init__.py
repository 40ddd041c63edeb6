"""Speech: corpora from files or arrays, their spectra, and a synthesiser that needs no download."""

from innately.datasets.speech.corpus import Corpus, describe_changes
from innately.datasets.speech.load import holds_features, load_audio, load_corpus, load_features
from innately.datasets.speech.recording import Recording
from innately.datasets.speech.settings import CorpusSettings
from innately.datasets.speech.spectra import BANDS, HOP, RATE, level, spectrum
from innately.datasets.speech.synthetic import CONTINUA, continuum, synthetic_corpus

__all__ = [
    "BANDS",
    "CONTINUA",
    "HOP",
    "RATE",
    "Corpus",
    "CorpusSettings",
    "Recording",
    "continuum",
    "describe_changes",
    "holds_features",
    "level",
    "load_audio",
    "load_corpus",
    "load_features",
    "spectrum",
    "synthetic_corpus",
]
