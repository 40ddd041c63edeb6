"""Functions that have no instruction, written in terms of those that do.

Each is within a few float32 roundings of the truth, passes NaN on, and treats infinities as XLA does.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

LOG_2_HIGH = 355 / 512  # short enough for its multiples to be exact
LOG_2_LOW = math.log(2) - LOG_2_HIGH
ROUNDER = 1.5 * 2**23  # adding it leaves the nearest whole number in a float's lowest bits
MANTISSA_BITS = 23

# tanh(x) = x P(x²) / Q(x²) for |x| up to where tanh rounds to 1, fitted to the least greatest relative error.
TANH_LIMIT = 9.0
TANH_NUMERATOR = (1.0, 0.133839804, 0.00349899625, 2.06612655e-05, 1.34198263e-08)
TANH_DENOMINATOR = (1.0, 0.467173019, 0.025890207, 0.000329103866, 7.80473112e-07)


def _polynomial(coefficients: Sequence[float], x: Array) -> Array:
    """By Horner's rule; the constant term comes first."""
    return functools.reduce(
        lambda total, c: total * x + c, coefficients[-2::-1], lax.full_like(x, coefficients[-1])
    )


def _bits(x: Array) -> Array:
    return lax.bitcast_convert_type(x, jnp.int32)


def _real(bits: Array) -> Array:
    return lax.bitcast_convert_type(bits, jnp.float32)


def _clip(x: Array, low: float, high: float) -> Array:
    return lax.min(lax.max(x, jnp.float32(low)), jnp.float32(high))


def _growth(x: Array) -> Array:
    """exp(x) − 1 for |x| up to half of log 2."""
    return x * _polynomial([1 / math.factorial(k) for k in range(1, 8)], x)


def exp(x: Array) -> Array:
    """2ⁿ exp(r), with 2ⁿ as two factors so that the product overflows and underflows where it should."""
    x = _clip(x, -100, 100)
    shifted = x * (1 / math.log(2)) + ROUNDER
    n, whole = shifted - ROUNDER, _bits(shifted) - 0x4B400000
    factors = [_real((part + 127) << MANTISSA_BITS) for part in (whole >> 1, whole - (whole >> 1))]
    return (1 + _growth(x - n * LOG_2_HIGH - n * LOG_2_LOW)) * factors[0] * factors[1]


def expm1(x: Array) -> Array:
    return lax.select(abs(x) < math.log(2) / 2, _growth(x), exp(x) - 1)


def log(x: Array) -> Array:
    """n log 2 + 2 artanh((m − 1) / (m + 1)), where x = 2ⁿ m and m lies between 1/√2 and √2."""
    n = (_bits(x) - 0x3F3504F3) >> MANTISSA_BITS
    m = _real(_bits(x) - (n << MANTISSA_BITS))
    s = (m - 1) / (m + 1)
    ordinary = s * _polynomial([2 / k for k in (1, 3, 5, 7, 9)], s * s) + n.astype(x.dtype) * math.log(2)
    special = jnp.where(x == 0, -jnp.inf, jnp.where(x < 0, jnp.nan, x))
    return lax.select((x > 0) & (x < jnp.inf), ordinary, special)


def log1p(x: Array) -> Array:
    """The logarithm of the rounded sum, corrected for what the rounding lost."""
    total = 1 + x
    return log(total) + jnp.where((total > 0) & (total < 4), (x - (total - 1)) / total, 0)


def tanh(x: Array) -> Array:
    x = _clip(x, -TANH_LIMIT, TANH_LIMIT)
    return _clip(x * _polynomial(TANH_NUMERATOR, x * x) / _polynomial(TANH_DENOMINATOR, x * x), -1, 1)


def integer_pow(x: Array, y: int) -> Array:
    if y <= 0:
        return 1 / integer_pow(x, -y) if y else jnp.ones_like(x)
    if y == 1:
        return x
    return integer_pow(x * x, y // 2) * x if y % 2 else integer_pow(x * x, y // 2)


def power(x: Array, y: Array) -> Array:
    y = y.astype(x.dtype)
    whole, odd = jnp.floor(y) == y, jnp.floor(y / 2) * 2 == y - 1
    size = jnp.where((y == 0) | (x == 1) | ((x == -1) & whole), 1, exp(y * log(abs(x))))
    signed = jnp.where((_bits(x) < 0) & odd & (abs(y) < 2**24), -size, size)
    return jnp.where((x < 0) & (x > -jnp.inf) & ~whole, jnp.nan, signed)


def _first_extreme(extreme: Callable[..., Array]) -> Callable[..., Array]:
    def position(x: Array, axes: tuple[int], index_dtype: Any) -> Array:
        found = (x == extreme(x, axes, keepdims=True)) | (x != x)
        places = lax.broadcasted_iota(index_dtype, x.shape, axes[0])
        return jnp.where(found, places, x.shape[axes[0]]).min(axes)

    return position


def _cumsum(x: Array, axis: int, reverse: bool) -> Array:
    return lax.associative_scan(lax.add, x, reverse, axis)


# For each primitive: its definition, and which of its parameters that takes.
DEFINITIONS: dict[str, tuple[Callable[..., Array], tuple[str, ...]]] = {
    "exp": (exp, ()),
    "exp2": (lambda x: exp(x * math.log(2)), ()),
    "expm1": (expm1, ()),
    "log": (log, ()),
    "log1p": (log1p, ()),
    "tanh": (tanh, ()),
    "logistic": (lambda x: 1 / (1 + exp(-x)), ()),
    "pow": (power, ()),
    "integer_pow": (integer_pow, ("y",)),
    "square": (lambda x: x * x, ()),
    "one_minus_square": (lambda x: 1 - x * x, ()),
    "rsqrt": (lambda x: 1 / lax.sqrt(x), ()),
    "is_finite": (lambda x: abs(x) < jnp.inf, ()),
    "sign": (lambda x: jnp.where(x > 0, 1, jnp.where(x < 0, -jnp.ones_like(x), x)), ()),
    "clamp": (lambda low, x, high: jnp.minimum(jnp.maximum(x, low), high), ()),
    "argmax": (_first_extreme(jnp.max), ("axes", "index_dtype")),
    "argmin": (_first_extreme(jnp.min), ("axes", "index_dtype")),
    "cumsum": (_cumsum, ("axis", "reverse")),
}
