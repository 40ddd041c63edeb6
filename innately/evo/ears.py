"""An ear that differs from life to life: where each input listens, and how strongly.

It acts on what the front end gives. An input between two bands hears their weighted mean, and one past either
end of the spectrum hears nothing.

The fused engine has no computed indices that are fast. So a frame is first turned by a whole number of bands,
as a barrel shifter does it, and each input then weighs the few bands that lie near it.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from innately import draws
from innately.engine import LANES
from innately.evo.config import EvolveConfig
from innately.evo.frontend import Frontend
from innately.evo.packing import in_lanes
from innately.evo.params import Params


class Warp(NamedTuple):
    """One life's ear, as a frame's step reads it."""

    turns: jax.Array
    """`(bits,)`: the binary digits of the number of bands by which to turn a frame."""
    weights: jax.Array
    """`(taps, depth, 16)`: for each input, the weight of each band from its own place upwards."""
    offset: jax.Array
    """`(depth, 16)`."""

    def __call__(self, x: jax.Array) -> jax.Array:
        """What the input units receive of a `(depth, 16)` frame."""
        for bit, turn in enumerate(self.turns):
            x = jnp.where(turn > 0, _turned(x, 1 << bit), x)
        heard = self.offset
        for tap, weight in enumerate(self.weights):
            heard = heard + weight * _turned(x, tap)
        return heard


class Ears(NamedTuple):
    """The room that a sweep's ears need. It is static, and changes no bit of any one ear."""

    bands: int
    rest: float
    reach: int | None
    """How many bands a stretch can move an input; None if no input moves at all."""

    @classmethod
    def of(cls, config: EvolveConfig, bands: int) -> "Ears | None":
        """None if every life has the standard ear."""
        points = [point.vary for point in config.points()]
        stretch = max(each.ear_stretch for each in points)
        moves = stretch > 1 or any(each.ear_shift for each in points)
        if not (moves or any(each.ear_gain > 1 or each.ear_offset for each in points)):
            return None
        return cls(bands, resting(config.frontend), math.ceil((stretch - 1) * bands / 2) if moves else None)

    def draw(self, key_and_params: tuple[draws.Key, Params]) -> Warp:
        """One life's ear. A key gives the same ear, in proportion, at every point of a sweep."""
        key, params = key_and_params
        band = in_lanes(np.arange(self.bands), self.bands)
        shift = params.ear_shift * draws.symmetric(key, 0)
        stretch = jnp.expm1(params.log_ear_stretch * draws.symmetric(key, 1))
        gain = jnp.exp(params.log_ear_gain * draws.symmetric(key, 2 + 2 * band))
        offset = params.ear_offset * draws.symmetric(key, 3 + 2 * band)
        whole, reach = jnp.floor(shift), self.reach or 0
        beyond = (shift - whole) + stretch * np.float32(band - (self.bands - 1) / 2)
        weights, total = [], jnp.zeros(band.shape)
        for tap in [0] if self.reach is None else range(-reach, reach + 2):
            source = whole + np.float32(band + tap)
            inside = (source >= 0) & (source < self.bands) & (band < self.bands)
            weights.append(jnp.where(inside, gain * jnp.maximum(1 - jnp.abs(beyond - tap), 0.0), 0.0))
            total = total + weights[-1]
        first = (whole.astype(jnp.int32) - reach) % band.size
        bits = np.arange(0 if self.reach is None else (band.size - 1).bit_length())
        turns = (first >> bits & 1).astype(jnp.float32)
        offset = jnp.where(band < self.bands, self.rest * (1 - total) + offset, 0.0)
        return Warp(turns, jnp.stack(weights), offset)


def resting(frontend: Frontend) -> float:
    """What an input receives when it hears nothing, and about which its gain scales."""
    return 0.5 if frontend.rescale or frontend.normalise != "none" else 0.0


def _turned(x: jax.Array, bands: int) -> jax.Array:
    """A `(depth, 16)` frame in which each place holds the band that was so many above it, going round."""
    lanes, rows = divmod(bands, len(x))
    return jnp.concatenate([jnp.roll(x[rows:], -lanes % LANES, 1), jnp.roll(x[:rows], -lanes - 1, 1)])
