"""What a probe finds."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from innately.evo.network import Network
from innately.illustrated import Illustrated

NETWORK = "evolved network"
NETWORK_OFF = "evolved network, plasticity off"
GENOME = "its genome, fresh lives"
GENOME_OFF = "its genome, plasticity off"
OWN_INPUT = "its own input"
RANDOM_SEARCH = "best of random search"
SPECTRUM = "spectrum"


@dataclass(frozen=True, eq=False)
class Example:
    """The start of one test recording."""

    name: str
    spectrum: np.ndarray
    """`(frames, bands)`, as the network's front end makes it."""
    outputs: np.ndarray
    """`(frames, outputs)`."""
    labels: tuple[str, ...]
    spans: np.ndarray
    """`(phones, 2)`, in seconds."""


@dataclass(frozen=True, eq=False, repr=False)
class ProbeResult(Illustrated, report="innately.reports.probe.sections"):
    """Tidy tables about one network and its genome.

    ABX errors and accuracies are in percent, and differences in points. A figure `x` has its 95% interval in
    `x_low` and `x_high`.

    The probe uses up to 20 minutes each of the training and the test speech, spread over their speakers. If
    the speech was synthetic, every table has a column that says so.

    Measures:
    - `abx_whole` is what `innately abx --trials 100000` gives. For a mean over lives, up to 32 lives take its
      trials in turn.
    - `abx`, `abx_within` and `abx_across` are what `innately abx --midpoints` gives with `--speakers any`,
      `within` and `across`. The claims and the knock-outs score a thousand lives, and so use `abx`, which is
      much quicker.
    - `lead_whole` and `lead` are a code's `abx_whole` and `abx` less the network's.
    - `accuracy` is that of linear discriminant analysis at midpoints. Unlike ABX error, it does not depend on
      how the outputs are scaled or mixed.
    - Intervals are Student's, from a jackknife over the test speakers, or over recordings if there is one
      speaker. A mean over lives adds the variance between them. Differences are paired by speaker and by
      life, and so are often surer than the two figures' own intervals suggest.

    Yardsticks:
    - Random search has the run's algorithm, budget and final choice, but draws every gene of every child
      anew: as mutation draws it or, where mutation takes steps, within the first population's range.
    - Principal components and Fisher's discriminants are those of the spectrum, fitted to the training tokens
      and taken about their mean.
    - MFCCs have pre-emphasis 0.97, a 25 ms Hamming window centred on each frame, 512 points, 26 mel bands, an
      orthonormal DCT, log energy as the first, and no lifter.

    Sounds to train on:
    - White noise has the power of the speech that it replaces. Random spectra are uniform over the speech's
      range in every band and frame.
    - Pulsed noise is white noise under a raised cosine of 4 Hz. Noise with speech's envelope has the speech's
      power in each frame. Speech's loudness alone is the corpus's mean spectrum, moved up and down as a whole
      with each frame's mean.
    - Speech in noise is 10 dB above white noise. Filtered speech has passed an eighth-order Butterworth
      low-pass filter at 400 Hz. A front end that scales a file by its level uses the clean recording's.
    - Silence is one unbroken recording. Other languages are repeated if they are shorter than a life.
    - Without audio, only random spectra and loudness alone can be made, and claims 3 to 5 are not tested.

    Continua:
    - The synthesiser moves in 11 equal steps from /ba/ to /da/, /da/ to /ga/, /ba/ to /pa/ and /sa/ to /sha/,
      in six voices. The verdict takes the mean of the four. The vowels /iy/ to /eh/ are drawn for contrast.
    - A response is the course of the outputs over the syllable. Identification is its `position` on the line
      between the responses to the two ends, and the boundary is where that passes one half. Discrimination is
      the `distance` between neighbouring responses.
    - The `rise` and the `share` are how much of each lies in the two steps across the boundary.

    Knock-outs:
    - A rule's coefficients are zero from birth, over 4 to 16 fresh lives. Any term of your own rule that has
      no coefficient stays. A unit's weights are zeroed in the stored network. The `cost` is the ABX error
      added.
    - An output is dead if its standard deviation over the test tokens is 0.001 or less. It is a duplicate if
      its correlation with an earlier output is beyond ±0.95.
    """

    codes: pd.DataFrame
    """A row per `code`: `abx_whole` on whole phones; `abx`, `abx_within` and `abx_across` speakers at
    midpoints; a linear classifier's `accuracy`; and `lead_whole` and `lead`, its `abx_whole` and its `abx`
    less the evolved network's."""
    claims: pd.DataFrame
    """A row per `claim`: its `text`, its `verdict` (held, failed or cannot tell) and the `reason`."""
    checks: pd.DataFrame
    """A row per test or control of a claim: the `measure`, its `value`, the `criterion` and the `outcome`."""
    conditions: pd.DataFrame
    """The `abx` error of fresh lives that heard a `sound` for some `seconds`, and their gain over no training
    as a `share` of a usual life's."""
    continua: pd.DataFrame
    """For each `code`, `continuum` and `step`: the mean `position`, and the `distance` to the next step."""
    boundaries: pd.DataFrame
    """For each `code` and `continuum`: the `rise` of position and the `share` of distance at the boundary."""
    rules: pd.DataFrame
    """A row per `rule` in use: its `equation`, what it `governs`, and the `cost` of switching it off.
    With more than 128 rules, a row is for all those of the blocks from one subnetwork."""
    units: pd.DataFrame
    """A row per output or hidden `unit`: its `state`, its activity, and the `cost` of removing it."""
    confusion: pd.DataFrame
    """How often (`count`) the classifier took a `phone` for a `guess`, from the evolved network's outputs.
    Here it takes all phones to be equally common, so that rare ones show their confusions too."""
    network: Network
    birth_weights: np.ndarray | None
    """None for a network that was given alone."""
    correlations: np.ndarray
    """`(outputs, outputs)`, over the test tokens."""
    example: Example
    held_out: str
    """What the test speech is, such as "unheard speakers"."""
    synthetic: bool
    """Whether the genome evolved on synthetic speech, or was tested on it."""
    notes: tuple[str, ...]
    """What was tested, in sentences."""
    own_bands: bool = False
    """Whether the network hears the user's own features, whose frequencies are not known."""
    caveat: str = ""
    """Which generation the genome is from, if its run had not finished."""

    @property
    def has_whole_phones(self) -> bool:
        """False if the test speech has one speaker, or the probe is from the first release."""
        return bool(self.codes.abx_whole.notna().all())

    def __repr__(self) -> str:
        own = self.codes.set_index("code").loc[NETWORK]
        error = f"{own.abx_whole:.1f}% on whole phones" if self.has_whole_phones else f"{own.abx:.1f}%"
        speech = " on synthetic speech" if self.synthetic else ""
        return f"<ProbeResult{speech}: ABX error {error}; claims: {', '.join(self.claims.verdict)}>"

    def tables(self) -> dict[str, pd.DataFrame]:
        """Each table, by the stem of its file."""
        held = {field.name: getattr(self, field.name) for field in fields(self)}
        marks = {"synthetic": True} if self.synthetic else {}
        return {name: each.assign(**marks) for name, each in held.items() if isinstance(each, pd.DataFrame)}
