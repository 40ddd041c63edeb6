"""Estimates with 95% intervals, and tests with effect sizes. What a sample cannot tell is NaN.

`scipy.stats` is slow to load, and SciPy loads it on first use.
"""

import math
import warnings
from typing import NamedTuple

import numpy as np
import scipy
from scipy import special

NORMAL_95 = float(special.ndtri(0.975))


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan

    def columns(self, name: str) -> dict[str, float]:
        """As cells of a table's row: `name`, `name_low` and `name_high`."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


class Description(NamedTuple):
    """A sample's size, its mean with a standard error and a t interval, and its standard deviation."""

    n: int
    mean: float = np.nan
    se: float = np.nan
    low: float = np.nan
    high: float = np.nan
    sd: float = np.nan


class Comparison(NamedTuple):
    """The first sample's mean less the second's, an effect size, and a two-sided p-value."""

    difference: Estimate = Estimate()
    effect: Estimate = Estimate()
    p: float = np.nan


def t_interval(value: float, se: float, degrees: float, comparisons: int = 1) -> Estimate:
    """A value with Student's interval, from its standard error; Bonferroni's, for several `comparisons`."""
    margin = se * special.stdtrit(degrees, 1 - 0.025 / comparisons)
    return Estimate(float(value), float(value - margin), float(value + margin))


def describe(sample: np.ndarray) -> Description:
    """The mean of a sample's finite values, and how well it is known."""
    values = _finite(sample)
    if len(values) < 2:
        return Description(len(values), *values)
    sd = values.std(ddof=1)
    se = sd / np.sqrt(len(values))
    mean, low, high = t_interval(values.mean(), se, len(values) - 1)
    return Description(len(values), mean, se, low, high, sd)


def welch(first: np.ndarray, second: np.ndarray) -> Comparison:
    """Welch's t-test. The effect is Cohen's d on the mean of the variances, with Bonett's (2008) interval."""
    first, second = _finite(first), _finite(second)
    if min(len(first), len(second)) == 0:
        return Comparison()
    difference = first.mean() - second.mean()
    if min(len(first), len(second)) < 2 or np.ptp(first) == np.ptp(second) == 0:
        return Comparison(Estimate(difference))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # one sample may be constant
        test = scipy.stats.ttest_ind(first, second, equal_var=False)
    return Comparison(
        Estimate(difference, *test.confidence_interval()), _cohens_d(first, second), test.pvalue
    )


def gehan(first: np.ndarray, second: np.ndarray, cap: float) -> Comparison:
    """Gehan's test of two samples of times, in which infinity marks a run that was stopped at `cap`.

    All censoring is at one time, so it is the Mann–Whitney test with the censored runs tied for last. The
    effect is the chance that a run of the first sample ends sooner, ties counting half. The difference is
    that of the restricted means, in which a censored run counts as `cap`.
    """
    difference = welch(np.minimum(first, cap), np.minimum(second, cap)).difference
    first, second = np.minimum(first, cap + 1), np.minimum(second, cap + 1)
    if np.ptp(np.concatenate([first, second])) == 0:
        return Comparison(difference, Estimate(0.5))
    return Comparison(
        difference, area_under_curve(second, first), scipy.stats.mannwhitneyu(first, second).pvalue
    )


def area_under_curve(positive: np.ndarray, negative: np.ndarray) -> Estimate:
    """The chance that a positive outscores a negative, ties counting half; DeLong's interval, on logits."""
    if min(len(positive), len(negative)) == 0 or np.isnan(positive).any() or np.isnan(negative).any():
        return Estimate()
    beaten, beating = _share_below(positive, negative), _share_below(negative, positive)
    area = beaten.mean()
    if min(len(positive), len(negative)) < 2 or area in (0, 1):
        return Estimate(area)
    se = np.sqrt(beaten.var(ddof=1) / len(positive) + beating.var(ddof=1) / len(negative))
    margin = NORMAL_95 * se / (area * (1 - area))
    return Estimate(area, *special.expit(special.logit(area) + np.array([-margin, margin])))


def correlation(scores: np.ndarray, ratings: np.ndarray, *, ranks: bool = False) -> tuple[Estimate, float]:
    """Pearson's r, or with `ranks` Spearman's ρ, with Fisher's interval, and its p-value."""
    rated = np.isfinite(scores) & np.isfinite(ratings)
    pair = np.array([scores[rated], ratings[rated]], float)
    if rated.sum() < 4 or not np.ptp(pair, axis=1).all():
        return Estimate(), np.nan
    if not ranks:
        test = scipy.stats.pearsonr(*pair)
        return Estimate(test.statistic, *test.confidence_interval()), test.pvalue
    r, p = scipy.stats.spearmanr(*pair)
    margin = np.tanh(NORMAL_95 * np.sqrt((1 + r**2 / 2) / (rated.sum() - 3)))  # Bonett and Wright (2000)
    return Estimate(r, (r - margin) / (1 - r * margin), (r + margin) / (1 + r * margin)), p


def proportion(successes: int, trials: int) -> Estimate:
    """A share, with Wilson's interval. Curves need thousands, and SciPy's takes a millisecond each."""
    if trials == 0:
        return Estimate()
    share, prior = successes / trials, NORMAL_95**2 / trials
    margin = math.sqrt(prior * share * (1 - share) + prior**2 / 4)
    low, high = ((share + prior / 2 + side * margin) / (1 + prior) for side in (-1, 1))
    return Estimate(share, low if successes else 0.0, high if successes < trials else 1.0)


def holm(p_values: np.ndarray) -> np.ndarray:
    """P-values adjusted by Holm's step-down method. A NaN is not a test, and stays NaN."""
    p_values = np.asarray(p_values, float)
    tests = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:tests]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p_values[order] * np.arange(tests, 0, -1)))
    return adjusted


def _cohens_d(first: np.ndarray, second: np.ndarray) -> Estimate:
    sizes, variances = np.array([len(first), len(second)]), np.array([first.var(ddof=1), second.var(ddof=1)])
    d, shares = (first.mean() - second.mean()) / np.sqrt(variances.mean()), variances / variances.mean()
    margin = NORMAL_95 * np.sqrt(((d**2 * shares**2 / 8 + shares) / (sizes - 1)).sum())
    return Estimate(d, d - margin, d + margin)


def _share_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    others = np.sort(others)
    return (np.searchsorted(others, values, "left") + np.searchsorted(others, values, "right")) / (
        2 * len(others)
    )


def _finite(sample: np.ndarray) -> np.ndarray:
    values = np.asarray(sample, float)
    return values[np.isfinite(values)]
