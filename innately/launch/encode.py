"""`innately encode`: recordings in the code of a run's evolved network."""

import io
import os
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from innately.checkpoints.folder import RunFolder
from innately.datasets.speech import Recording
from innately.errors import InputError
from innately.evo import network
from innately.evo.result import EvolveResult
from innately.files import write_whole
from innately.launch.outputs import load_result
from innately.launch.progress import progress_bar, say
from innately.launch.sounds import load_sounds

FRAMES_PER_BATCH = 1 << 19
Place = str | os.PathLike[str]


def encode(run: Place | EvolveResult, audio: Place) -> dict[str, np.ndarray]:
    """The evolved code of a recording, or of each in a folder. `EvolveResult.encode` takes samples.

    Args:
        run: A run of `evolve`, or its folder. One that has not finished gives its best genome so far.
        audio: A file or a folder of any audio that soundfile reads, or of features if the run heard those.

    Returns:
        A `(frames, outputs)` float32 array, at 100 frames a second, for each recording, under its path from
        `audio` without the suffix.
    """
    result = evolved(run)
    return dict(_codes(result, _recordings(audio, result)))


def write_codes(run: Place, audio: Place, out: Place, *, overwrite: bool) -> str:
    """Write each code as `out/NAME.npy`, and say what was done.

    Files that exist go first, so that a refusal never leaves two networks' codes mixed in the folder.
    """
    result, folder, source = evolved(run), Path(out).expanduser(), Path(audio).expanduser().resolve()
    if not result.network.hears_audio and folder.resolve() == (source.parent if source.is_file() else source):
        raise InputError(f"the codes would replace the features in {folder}; choose another --out")
    recordings = _recordings(audio, result)
    present = {each.name for each in recordings if (folder / f"{each.name}.npy").is_file()}
    turns = ([each for each in recordings if (each.name in present) == first] for first in (True, False))
    with progress_bar("recordings", len(recordings)) as update:
        for done, (name, code) in enumerate(chain.from_iterable(_codes(result, turn) for turn in turns), 1):
            path, content = folder / f"{name}.npy", _as_npy(code)
            if not overwrite and path.is_file() and path.read_bytes() != content:
                raise InputError(f"{path} holds another code; choose another --out, or add --overwrite")
            write_whole(path, content, durable=False)
            update(done)
    origin = " The network was evolved on synthetic speech." if result.synthetic else ""
    origin += f" It is the best of generation {result.generation:,}." if result.so_far else ""
    count = len(recordings)
    return f"Encoded {count:,} recording{'s' * (count != 1)} into {folder}.{origin}"


def evolved(run: Place | EvolveResult) -> EvolveResult:
    """The result of an evolution, given as itself or as its folder."""
    result = load_result(RunFolder(run)) if isinstance(run, str | os.PathLike) else run
    if not isinstance(result, EvolveResult):
        raise InputError("only a run of `innately evolve` has a network to encode with or to probe")
    return result


def _recordings(audio: Place, result: EvolveResult) -> Sequence[Recording]:
    corpus = load_sounds(Path(audio).expanduser(), result.network)
    for file, reason in corpus.skipped:
        say(f"Skipped {file!r}: {reason}")
    return corpus.recordings


def _codes(result: EvolveResult, recordings: Sequence[Recording]) -> Iterator[tuple[str, np.ndarray]]:
    """Recordings of like length go together, since a batch is padded to its longest."""
    waiting = sorted(recordings, key=lambda recording: -recording.frames)
    if waiting:
        result.network.warn_if_short(waiting[-1].frames)
    while waiting:
        size = max(FRAMES_PER_BATCH >> waiting[0].frames.bit_length(), 1)  # few sizes, so few compilations
        batch, waiting = waiting[:size], waiting[size:]
        codes = network.encode([result.network], [result.network.spectrum(each) for each in batch])
        yield from ((recording.name, code[0]) for recording, code in zip(batch, codes, strict=True))


def _as_npy(array: np.ndarray) -> bytes:
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()
