"""Linear maps fitted to tokens: principal components, discriminants, and the classifier built on them."""

import numpy as np
import scipy.linalg

RIDGE = 1e-6


def principal_components(tokens: np.ndarray, count: int) -> np.ndarray:
    """`(dimensions, count)`: the orthonormal directions in which `(tokens, dimensions)` vary most."""
    return np.linalg.eigh(_scatter(tokens - tokens.mean(axis=0)))[1][:, ::-1][:, :count]


def discriminants(tokens: np.ndarray, phones: np.ndarray, count: int) -> np.ndarray:
    """`(dimensions, count)`: Fisher's directions, scaled to unit variance within a phone."""
    _, phone, means, within = _phone_statistics(tokens, phones)
    between = _scatter(means[phone] - tokens.mean(axis=0))
    return scipy.linalg.eigh(between, within)[1][:, ::-1][:, :count]


def classify(tokens: np.ndarray, phones: np.ndarray, unheard: np.ndarray, priors: bool = True) -> np.ndarray:
    """The likeliest phone of each `unheard` token, under Gaussians of one covariance fitted to `tokens`.

    Without `priors`, it takes all phones to be equally common.
    """
    names, phone, means, within = _phone_statistics(_finite(tokens), phones)
    weights = np.linalg.solve(within, means.T)
    offsets = priors * np.log(np.bincount(phone)) - (means.T * weights).sum(axis=0) / 2
    return names[np.argmax(_finite(unheard) @ weights + offsets, axis=1)]


def _phone_statistics(tokens: np.ndarray, phones: np.ndarray) -> tuple[np.ndarray, ...]:
    """The phones, each token's place among them, their means, and the covariance within a phone."""
    names, phone = np.unique(phones, return_inverse=True)
    means = np.stack([tokens[phone == each].mean(axis=0, dtype=np.float64) for each in range(len(names))])
    variance = tokens.var(axis=0, dtype=np.float64)
    ridge = np.diag(np.where(variance > 1e-20, RIDGE * variance, 1))  # dead and duplicate units are singular
    return names, phone, means, _scatter(tokens - means[phone]) + ridge


def _scatter(deviations: np.ndarray) -> np.ndarray:
    deviations = deviations.astype(np.float64)
    return deviations.T @ deviations / len(deviations)


def _finite(tokens: np.ndarray) -> np.ndarray:
    return np.nan_to_num(tokens.astype(np.float64), nan=0, posinf=0, neginf=0)
