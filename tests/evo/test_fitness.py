import itertools

import jax
import numpy as np
import pytest

from innately.evo import fitness


def tokens(counts, width=128):
    random = np.random.default_rng(1)
    phones = np.where(
        np.arange(width) < np.array(counts)[:, None], random.geometric(0.25, (len(counts), width)), -1
    )
    outputs = random.random((len(counts), width, 3)) + 0.1 * phones[..., None]
    return outputs.astype(np.float32), phones.astype(np.int32)


def pairs(outputs, phones):
    kept = list(zip(outputs[phones >= 0].astype(float), phones[phones >= 0], strict=True))
    found = [(np.linalg.norm(a - b), p == q) for (a, p), (b, q) in itertools.combinations(kept, 2)]
    return [d for d, same in found if not same], [d for d, same in found if same]


def every_abx_trial(outputs, phones):
    distance, shares = np.linalg.norm(outputs[:, None] - outputs[None].astype(float), axis=-1), []
    for p, q in itertools.permutations(set(phones) - {-1}, 2):
        own, others = np.flatnonzero(phones == p), np.flatnonzero(phones == q)
        trials = [
            np.sign(distance[x, others] - distance[x, a]).mean() for x, a in itertools.permutations(own, 2)
        ]
        shares += [0.5 + np.mean(trials) / 2] if trials else []
    return np.mean(shares)


@pytest.mark.parametrize("engine", ["fused", "xla"])
def test_pairwise_measures_agree_with_a_loop_over_pairs(engine):
    outputs, phones = tokens([128, 65, 64, 20, 1, 0])
    paper, balanced = jax.jit(
        lambda *given: (fitness.paper(*given, engine), fitness.balanced(*given, engine))
    )(outputs, phones)
    for life in range(4):
        apart, together = pairs(outputs[life], phones[life])
        assert paper[life] == pytest.approx((sum(apart) - sum(together)) / len(apart + together), abs=1e-5)
        assert balanced[life] == pytest.approx(np.mean(apart) - np.mean(together), abs=1e-5)
    assert not np.any(paper[4:]) and not np.any(balanced[4:])


def test_abx_agrees_with_every_trial():
    outputs, phones = tokens([128, 100, 80, 128, 128, 0])
    phones[2, :80] = np.r_[np.arange(75) % 15, 20:25]  # with five tokens of a phone, every partner is used
    outputs[3], outputs[4] = 0.25, phones[4, :, None]
    scores = np.asarray(jax.jit(fitness.abx, static_argnums=2)(outputs, phones, "fused"))
    expected = [every_abx_trial(outputs[life], phones[life]) for life in range(3)]
    np.testing.assert_allclose(scores[:2], expected[:2], atol=0.01)
    np.testing.assert_allclose(scores[2:], [expected[2], 0.5, 1.0, 0.5], atol=1e-5)


def test_whole_phones_are_compared_by_their_frames_angles():
    random, (_, phones) = np.random.default_rng(2), tokens([80, 80])
    phones[:, :80] = np.arange(80) % 16
    frames = random.normal(size=(2, 128, 3, 4)) + random.normal(size=(16, 3, 4))[phones]
    directions = (frames / np.linalg.norm(frames, axis=-1, keepdims=True)).reshape(2, 128, -1)
    frames *= random.uniform(0.1, 10, (2, 128, 3, 1))
    frames[1] = 0
    scores = jax.jit(fitness.whole_phones, static_argnums=2)(
        np.float32(frames).reshape(2, -1, 4), phones, "fused"
    )
    np.testing.assert_allclose(scores, [every_abx_trial(directions[0], phones[0]), 0.5], atol=1e-4)


def test_whole_phones_are_read_at_their_thirds_and_within_the_test():
    given = np.array([[1, 20, 40, 58]]), np.array([[9, 1, 12, 6]]), np.array([60])
    assert fitness.moments("abx", *given) is given[0]
    assert fitness.moments("whole-phones", *given).tolist() == [[0, 1, 4, 20, 20, 20, 36, 40, 44, 56, 58, 59]]
