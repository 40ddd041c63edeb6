"""Random numbers that are a hash of what they are for, never of their place in a batch.

A draw is named by a key and a counter, such as a gene's place in its chromosome, so padding a genome changes
none of its draws. The hash is a few integer operations that XLA fuses with their use; a generation of the
paper's study is so short that `jax.random`'s loops would take much of it.
"""

import zlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from innately.hashing import mix

Key = Any  # (2,) uint32

_ODD = np.uint32(0x9E3779B1)


def seed_key(seed: int, use: str) -> np.ndarray:
    """The key from which all draws for one use of a seed descend."""
    return np.random.SeedSequence([seed, zlib.crc32(use.encode())]).generate_state(2)


def branch(key: Key, name: Any) -> Key:
    """An independent key for each name: a string, or a whole number that may be traced."""
    if isinstance(name, str):
        return key + seed_key(0, name)
    return _numbered(key, name)


@jax.jit
def _numbered(key: Key, number: Any) -> Key:
    first = bits(key, number)
    return jnp.stack([first, mix(first ^ key[0]) + key[1]])


@jax.jit
def bits(key: Key, counter: Any) -> jax.Array:
    """32 random bits for each counter."""
    return mix(mix(jnp.asarray(counter).astype(jnp.uint32) * _ODD ^ key[0]) + key[1])


@jax.jit
def uniform(key: Key, counter: Any) -> jax.Array:
    """Uniform in 0…1, with 1 left out."""
    return (bits(key, counter) >> 8).astype(jnp.float32) * 2.0**-24


def symmetric(key: Key, counter: Any) -> jax.Array:
    """Uniform in −1…1."""
    return (jax.lax.bitcast_convert_type(bits(key, counter), jnp.int32) >> 7).astype(jnp.float32) * 2.0**-24


@jax.jit
def below(key: Key, counter: Any, limit: Any) -> jax.Array:
    """A whole number in 0…limit − 1: the upper half of the 64-bit product of the bits and the limit."""
    draw, limit = bits(key, counter), jnp.asarray(limit).astype(jnp.uint32)
    a, b, c, d = draw >> 16, draw & 0xFFFF, limit >> 16, limit & 0xFFFF
    middle = a * d + (b * d >> 16)
    return (a * c + (middle >> 16) + ((middle & 0xFFFF) + b * c >> 16)).astype(jnp.int32)


def normal(key: Key, counter: Any) -> jax.Array:
    """Standard normal, by the Box–Muller transform."""
    radius = jnp.sqrt(-2 * jnp.log(1 - uniform(key, 2 * counter)))
    return radius * jnp.cos(np.pi * symmetric(key, 2 * counter + 1))
