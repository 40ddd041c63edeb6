"""Random orders and training sets, as cheap pure functions of a key and a position.

`jax.random.permutation` sorts, which costs more than the epoch that it orders. Here the word at any place
of an order is worked out alone, by a small block cipher on the numbers below `size`.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend.random import define_prng_impl

from innately.hashing import mix

ROUNDS = 8
FEW = 64
"""A Feistel network mixes fewer things than this too slowly, so they pass through `PASSES` of them."""
PASSES = 4


def fold(key: jax.Array, number: jax.Array | int) -> jax.Array:
    """A new uint32 key, which differs for every number."""
    return mix(key ^ mix(jnp.asarray(number).astype(jnp.uint32) + jnp.uint32(0x9E3779B9)))


def _child(key: jax.Array, number: jax.Array | int) -> jax.Array:
    """`(..., 2)` keys from one of two uint32, for numbers of any shape."""
    left = fold(key[0], number)
    right = fold(key[1], left)
    return jnp.stack([fold(left, right), right], axis=-1)


def _children(key: jax.Array, shape: Any) -> jax.Array:
    return _child(key, jnp.arange(math.prod(shape)).reshape(shape))


def _bits(key: jax.Array, width: int, shape: Any) -> jax.Array:
    pairs = _children(key, shape)
    return lax.bitcast_convert_type(pairs, jnp.uint64) if width > 32 else pairs[..., 1].astype(f"uint{width}")


_HASH = define_prng_impl(
    key_shape=(2,),
    seed=lambda seed: _child(jnp.zeros(2, jnp.uint32), seed),
    split=lambda key, shape: _children(~key, shape),
    random_bits=_bits,
    fold_in=lambda key, number: _child(key + 1, number),
    name="innately",
)


def weights_key(cell: jax.Array, restart: jax.Array) -> jax.Array:
    """A key for `jax.random` that draws by the same hash. Threefry would take seconds longer to compile."""
    return jax.random.wrap_key_data(jnp.stack([~cell, restart.astype(jnp.uint32)]), impl=_HASH)


def _add_noise(x: jax.Array, source: jax.Array, key: jax.Array, modulus: jax.Array) -> jax.Array:
    """`x` plus a keyed hash of `source`, below a modulus of at most 2¹⁶."""
    noise = (source + key) * jnp.uint32(0x85EBCA6B)
    noise = (noise ^ (noise >> 15)) * jnp.uint32(0xC2B2AE35)
    x = x + (((noise >> 16) * modulus) >> 16)
    return jnp.where(x >= modulus, x - modulus, x)


def _feistel(keys: jax.Array, x: jax.Array, size: jax.Array) -> jax.Array:
    """A permutation of the cells of a nearly square grid that has `size` of them, or a few more."""
    bits = (32 - lax.clz(size - 1)) // 2
    rows, columns = ((size - 1) >> bits) + 1, jnp.uint32(1) << bits
    row, column = x >> bits, x & (columns - 1)
    for number in range(0, ROUNDS, 2):
        row = _add_noise(row, column, keys[:, number, None], rows)
        column = _add_noise(column, row, keys[:, number + 1, None], columns)
    return (row << bits) | column


def permute(keys: jax.Array, places: jax.Array, sizes: jax.Array) -> jax.Array:
    """What stands at `places` in each member's random order of the numbers below its size.

    Args:
        keys: `(members,)` uint32.
        places: `(members, n)`. One outside the order reads the nearest place.
        sizes: `(members,)`.
    """
    size = jnp.maximum(sizes, 1)[:, None]
    start, size = jnp.clip(places, 0, size - 1).astype(jnp.uint32), size.astype(jnp.uint32)
    passes = jnp.where(size < FEW, PASSES, 1)

    def one_pass(number: jax.Array, x: jax.Array) -> jax.Array:
        round_keys = fold(keys[:, None], number * ROUNDS + jnp.arange(ROUNDS))

        def walk(state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            """Everything goes through the cipher once, and again while it lands in a spare cell."""
            x, first = state
            moving = (first & (number < passes)) | (x >= size)
            return jnp.where(moving, _feistel(round_keys, x, size), x), jnp.bool_(False)

        x, _ = lax.while_loop(lambda state: state[1] | (state[0] >= size).any(), walk, (x, jnp.bool_(True)))
        return x

    return lax.fori_loop(0, passes.max(), one_pass, start).astype(jnp.int32)


def training_places(
    keys: jax.Array, width: int, ins: jax.Array, total: jax.Array, positives: jax.Array, subset: jax.Array
) -> jax.Array:
    """`(members, width)` distinct places in a list of `total` words, of which the first `ins` are IN.

    A member's first `positives` are IN words. The rest are OUT words or, if `subset`, any of the other words.
    """
    place, taken = jnp.arange(width), positives[:, None]
    skipped = jnp.where(subset, positives, ins)
    others = skipped[:, None] + permute(fold(keys, 0), place - taken, total - skipped)
    place = jnp.where(place < taken, place, others)
    return jnp.where(place < ins[:, None], permute(fold(keys, 1), place, ins), place)
