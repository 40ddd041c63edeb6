"""The scramble behind both studies' random draws. Changing it changes every result."""

import jax
import numpy as np


def mix(x: jax.Array) -> jax.Array:
    """MurmurHash3's finaliser: one to one on uint32, with every bit in moving every bit out."""
    x = (x ^ x >> 16) * np.uint32(0x85EBCA6B)
    x = (x ^ x >> 13) * np.uint32(0xC2B2AE35)
    return x ^ x >> 16
