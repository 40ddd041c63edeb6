"""A listener of your own: an 80-band ear, sigmoid neurons with a bias, and the BCM rule.

Run it as `python evolve_own_model.py`, which hears synthetic speech, or with the settings of a preset:
`innately evolve bcm --code evolve_own_model.py --set model=mine --set frontend= --out runs/mine`.
"""
# ruff: noqa: RUF012

import jax
import jax.numpy as jnp
import numpy as np

import innately


class Mine(innately.Listener):
    bands = 80
    learned = {"threshold": 0.5}
    genes = ("bias",)

    def spectrum(self, samples):
        frames = samples[: len(samples) // 160 * 160].reshape(-1, 160)
        return np.log1p(100 * np.abs(np.fft.rfft(frames * np.hanning(160))[:, 1:])) / 8

    def activity(self, unit, w, x):
        goal = jnp.where(unit.is_input, x, jax.nn.sigmoid(w @ unit.a + unit.bias))
        return {"a": goal + (unit.a - goal) * jnp.exp(-unit.speed)}

    def plasticity(self, k, post, pre, synapse, rate):
        change = k[0] * post.a * (post.a - post.threshold) * pre.a - 0.01 * k[1] * synapse.w
        return {"w": jnp.clip(synapse.w + rate * change, -1, 1)}

    def adaptation(self, unit, rate):
        return {"threshold": unit.threshold + rate * (2 * unit.a**2 - unit.threshold)}


innately.register_model("mine", Mine)

SETTINGS = {
    "model": "mine",
    "coefficient_count": 3,  # the rule's two, and the bias
    "coefficients": "real",
    "fitness": "abx",
    "first_shortest_ms": 5,
    "first_longest_ms": 40,
}

if __name__ == "__main__":
    print(innately.evolve(generations=300, train_seconds=10, test_seconds=10, **SETTINGS).abx)
