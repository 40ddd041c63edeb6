"""How well a life's outputs tell phones apart: at their midpoints, unless `moments` says otherwise.

Each measure takes `(lives, tokens, outputs)` activities and `(lives, tokens)` phone numbers, with −1 for the
padding at the end, and gives a number for each life. The work over pairs runs on the engine: a member holds a
block of one life's tokens, and the life's tokens stream past it. So memory is linear in the tokens, and the
order of every sum is fixed.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from innately import engine
from innately.engine import LANES, ordered_sum
from innately.errors import InputError
from innately.evo.batching import once
from innately.identity import Traced
from innately.settings import Engine

BLOCK = 4 * LANES
PARTNERS = 4  # the tokens that serve as A for each X

Fitness = Callable[[jax.Array, jax.Array], jax.Array]
"""`fitness(outputs, phones)`: one life's score, from `(tokens, outputs)` activities and `(tokens,)` phone
numbers. Padding has the phone −1. Higher is fitter."""
Distance = Callable[[jax.Array, jax.Array], jax.Array]


def paper(outputs: jax.Array, phones: jax.Array, choice: Engine) -> jax.Array:
    """The mean over pairs of ±‖o_i − o_j‖: plus for different phones, and minus for the same one."""
    apart, together, different, same = _pair_sums(outputs, phones, choice)
    return (apart - together) / jnp.maximum(different + same, 1)


def balanced(outputs: jax.Array, phones: jax.Array, choice: Engine) -> jax.Array:
    """The mean distance between different phones, less that within a phone."""
    apart, together, different, same = _pair_sums(outputs, phones, choice)
    return apart / jnp.maximum(different, 1) - together / jnp.maximum(same, 1)


def abx(outputs: jax.Array, phones: jax.Array, choice: Engine, distance: Distance | None = None) -> jax.Array:
    """The share of trials in which X is nearer to A, of its own phone, than to B; a tie counts as half.

    Every ordered pair of phones weighs the same. Each token is X against every B, and `PARTNERS` of the A.
    """
    distance = distance or _squared_distance
    order, phones, partners, counts, leads = jax.vmap(_by_phone)(phones)
    outputs = jax.vmap(lambda life, order: life[order])(outputs, order)
    share = jnp.where(phones >= 0, 1 / counts, 0.0)

    def abx_trials(margin: jax.Array, held: Any, token: Any) -> tuple[jax.Array, None]:
        (x, to_a, phone), (b, other, weight) = held, token
        to_b = distance(x, b[:, None, None])
        won = jnp.where(to_a < to_b, 1.0, jnp.where(to_a > to_b, -1.0, 0.0)).astype(jnp.float32).sum(0)
        return margin + jnp.where(phone != other, weight * won, 0.0), None

    held = jax.tree.map(_blocks, (outputs, _to_partners(distance, outputs, partners, choice), phones))
    margins = _stream(abx_trials, (), held, (outputs, phones, share), False, choice)
    margin = ordered_sum(jnp.where((phones >= 0) & (counts > 1), margins / counts, 0.0))
    pairs = (leads & (counts > 1)).sum(-1) * (leads.sum(-1) - 1)
    return 0.5 + margin / (2 * PARTNERS * jnp.maximum(pairs, 1))


def whole_phones(outputs: jax.Array, phones: jax.Array, choice: Engine) -> jax.Array:
    """`abx` by angle, from the outputs at `moments`: two tokens are as near as their frames' mean cosine."""

    def direction(frame: jax.Array) -> jax.Array:
        return frame / jnp.sqrt(1e-30 - _opposition(frame, frame))

    frames = once(direction, outputs.reshape(-1, outputs.shape[-1]), choice)
    return abx(frames.reshape(*phones.shape, -1), phones, choice, _opposition)


MEASURES = {"paper": paper, "balanced": balanced, "abx": abx, "whole-phones": whole_phones}


def moments(
    measure: str | Traced, midpoints: jax.Array, durations: jax.Array, frames: jax.Array
) -> jax.Array:
    """The steps whose outputs a measure needs, for `(lives, tokens)` tokens in tests of `(lives,)` frames.

    Those are the midpoints or, for whole phones, the middle of each third of each token.
    """
    if measure != "whole-phones":
        return midpoints
    steps = midpoints[..., None] + (durations[..., None] + 1) // 3 * np.array([-1, 0, 1], np.int32)
    return jnp.clip(steps.reshape(len(steps), -1), 0, frames[:, None] - 1)


def frozen_fitness(fitness: Fitness, outputs: int, tokens: int = BLOCK) -> Traced:
    """What a user's function computes now, for lives of this size. It must give one number."""
    if not callable(fitness):
        raise InputError(f"fitness must be a name or a function, and not {type(fitness).__name__}")
    life = jax.ShapeDtypeStruct((tokens, outputs), jnp.float32), jax.ShapeDtypeStruct((tokens,), jnp.int32)
    frozen = Traced(fitness, *life)
    if getattr(frozen.result, "shape", None) != ():
        raise InputError("fitness(outputs, phones) must return one number: the score of one life")
    return frozen


def _pair_sums(outputs: jax.Array, phones: jax.Array, choice: Engine) -> tuple[jax.Array, ...]:
    """The sums of distances, then the numbers of pairs, for different phones and for the same one."""

    def pair_distances(sums: jax.Array, held: Any, token: Any) -> tuple[jax.Array, None]:
        (points, phone, place), (point, other, other_place) = held, token
        pair, same = other_place < place, phone == other
        distance = jnp.sqrt(_squared_distance(points, point[:, None, None]))
        terms = (pair & ~same, distance), (pair & same, distance), (pair & same, np.float32(1))
        return sums + jnp.stack([jnp.where(counted, term, 0.0) for counted, term in terms]), None

    places = jnp.where(phones >= 0, np.arange(phones.shape[1], dtype=np.int32), -1)
    tokens = outputs, phones, places
    sums = _stream(pair_distances, (3,), jax.tree.map(_blocks, tokens), tokens, True, choice)
    count, same = (phones >= 0).sum(-1), sums[:, 2].astype(jnp.int32).sum(-1)
    return *ordered_sum(sums[:, :2]).T, count * (count - 1) // 2 - same, same


def _squared_distance(points: jax.Array, others: jax.Array) -> jax.Array:
    """Summed one output after another, so that equal distances tie in members of any kind."""
    return functools.reduce(jnp.add, jnp.square(points - others))


def _opposition(points: jax.Array, others: jax.Array) -> jax.Array:
    """Minus the dot product: it ranks vectors of one length as their distance does, in half the time."""
    return -functools.reduce(jnp.add, points * others)


def _blocks(tokens: jax.Array) -> jax.Array:
    """`(lives, tokens, ...)` as `(lives × blocks, ..., 4, 16)`."""
    rest = tokens.shape[2:]
    return jnp.moveaxis(tokens.reshape(-1, BLOCK, *rest), 1, -1).reshape(-1, *rest, BLOCK // LANES, LANES)


def _stream(
    step: Any, shape: tuple[int, ...], held: Any, tokens: tuple[jax.Array, ...], earlier: bool, choice: Engine
) -> jax.Array:
    """Pass each life's tokens by each of its blocks, or only those up to the block's end if `earlier`.

    The step adds up something of `shape` for each token that it holds. Returns `(lives, *shape, tokens)`.
    """
    (lives, width), count = tokens[1].shape, (tokens[1] >= 0).sum(-1, keepdims=True)
    starts = np.arange(0, width, BLOCK)
    lengths = jnp.where(starts < count, jnp.minimum(count, starts + BLOCK if earlier else width), 0).ravel()
    rows = (jnp.arange(len(lengths)) // len(starts) * width)[:, None] + jnp.arange(width)
    table = tuple(part.reshape(-1, *part.shape[2:]) for part in tokens)
    zeros = jnp.zeros((len(lengths), *shape, BLOCK // LANES, LANES), jnp.float32)
    sums, _ = engine.scan(step, zeros, held, table, rows, lengths=lengths, wide=True, engine=choice)
    return jnp.moveaxis(sums.reshape(lives, len(starts), *shape, BLOCK), 1, -2).reshape(lives, *shape, width)


def _by_phone(phones: jax.Array) -> tuple[jax.Array, ...]:
    """Sort a life's tokens by phone. Returns the order, and then for each token in that order: its phone;
    others of its phone, spread evenly through the life; how many its phone has; whether it is the first."""
    places = jnp.arange(len(phones))
    padding_last = jnp.where(phones < 0, phones.max() + 1, phones)
    order = jnp.sort(padding_last * len(places) + places, stable=False) % len(places)  # faster than argsort
    phones = phones[order]
    leads = jnp.append(True, phones[1:] != phones[:-1])
    group = jnp.cumsum(leads) - 1
    start = jnp.full_like(places, len(places)).at[group].min(places)[group]
    count = jnp.zeros_like(places).at[group].add(1)[group]
    ahead = places[:, None] + 1 + (2 * np.arange(PARTNERS) + 1) * (count[:, None] - 1) // (2 * PARTNERS)
    partners = jnp.where(ahead < (start + count)[:, None], ahead, ahead - count[:, None])
    return order, phones, partners, count.astype(jnp.float32), leads & (phones >= 0)


def _to_partners(distance: Distance, outputs: jax.Array, partners: jax.Array, choice: Engine) -> jax.Array:
    """The distance from each token to each of its `(lives, tokens, PARTNERS)` partners."""

    def to_partner(state: None, x: jax.Array, a: jax.Array) -> tuple[None, jax.Array]:
        return None, distance(x, a)

    (lives, width, _), tokens = outputs.shape, outputs.reshape(-1, outputs.shape[-1])
    rows = (partners + width * jnp.arange(lives)[:, None, None]).reshape(-1, PARTNERS)
    return engine.scan(to_partner, None, tokens, tokens, rows, engine=choice)[1].reshape(partners.shape)
