"""95% intervals for means and pass rates. docs/statistics.md gives the formulas."""

import math
from collections.abc import Hashable, Iterable
from statistics import NormalDist, fmean
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ragtrial.records import Record

Clusters = Iterable[Hashable] | NDArray[np.intp]  # each row's cluster, which is usually its document

Z = NormalDist().inv_cdf(0.975)
# The correlation assumed between rows of one document, when the scores vary too little to estimate it.
_ASSUMED_CORRELATION = 0.2
_ASSUMPTION_WEIGHT = 5.0  # the assumption counts as much as this many rows with the rarer outcome
_FEW_DOCUMENTS = 5
_FEW_ROWS = 200  # up to this many, numbering with a dict is faster than sorting


class Estimate(Record):
    value: float
    low: float
    high: float


def complement(estimate: Estimate) -> Estimate:
    """One minus a rate, with its interval."""
    return Estimate(value=1 - estimate.value, low=1 - estimate.high, high=1 - estimate.low)


def t_quantile(probability: float, degrees: float) -> float:
    if math.isinf(degrees):
        return NormalDist().inv_cdf(probability)
    from scipy.special import stdtrit

    return float(stdtrit(degrees, probability))


def wilson(rate: float, n: float) -> Estimate:
    scale = 1 + Z**2 / n
    centre = (rate + Z**2 / (2 * n)) / scale
    half = Z * math.sqrt(max(rate * (1 - rate), 0) / n + Z**2 / (4 * n**2)) / scale
    low, high = (0.0 if rate == 0 else centre - half), (1.0 if rate == 1 else centre + half)
    return Estimate(value=rate, low=max(0.0, low), high=min(1.0, high))


def numbered(clusters: Clusters) -> NDArray[np.intp]:
    """Number the clusters consecutively from 0, and return each row's number."""
    if isinstance(clusters, np.ndarray):
        if len(clusters) > _FEW_ROWS:
            return np.unique(clusters, return_inverse=True)[1]
        clusters = clusters.tolist()
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(cluster, len(numbers)) for cluster in clusters], np.intp)


def design_effect(deviations: ArrayLike, clusters: Clusters, events: float) -> tuple[float, float]:
    """Return the factor by which clustering multiplies a mean's variance, and its degrees of freedom.

    `events` is the number of rows with the rarer outcome. With few, the assumed correlation gets more weight.
    """
    deviations, clusters = np.asarray(deviations, float), numbered(clusters)
    n, sizes = len(deviations), np.bincount(clusters)
    if len(sizes) in (1, n):
        return 1.0, math.inf
    squared_sizes = _sum_of_squares(sizes)
    assumed = 1 + (squared_sizes / n - 1) * _ASSUMED_CORRELATION
    spread = _sum_of_squares(deviations)
    observed = assumed
    if spread > 1e-18:
        # Dividing by 1 - share is the usual C / (C - 1), adjusted for documents of unequal size.
        observed = float((np.bincount(clusters, deviations) ** 2 / (1 - sizes / n)).sum()) / spread
    trust = 1 - _ASSUMPTION_WEIGHT / (events + _ASSUMPTION_WEIGHT)
    equal_documents = n**2 / squared_sizes  # the effective number of documents
    if equal_documents < _FEW_DOCUMENTS:  # too few to estimate from, so use at least the assumed effect
        return max(observed, assumed), _FEW_DOCUMENTS - 1
    return max(1.0, observed, trust * observed + (1 - trust) * assumed), equal_documents - 1


def _sum_of_squares(values: NDArray[Any]) -> float:
    return float((values * values).sum())


def effective_size(values: ArrayLike, clusters: Clusters) -> float:
    """Return the effective sample size: how many independent rows would be as precise as these."""
    values = np.asarray(values, float)
    mean = float(values.sum()) / len(values)
    effect, degrees = design_effect(values - mean, clusters, len(values) * min(mean, 1 - mean))
    return len(values) / effect * (Z / t_quantile(0.975, degrees)) ** 2


def mean_interval(values: ArrayLike, clusters: Clusters, ceiling: float = 1.0) -> Estimate:
    """Return the mean of values from 0 to `ceiling`, with an interval that allows for clustering.

    On independent yes/no values it is exactly Wilson's interval.
    """
    values = np.asarray(values, float)
    mean, scaled = fmean(values.tolist()), values / ceiling
    # Pseudo-counts at both ends keep the interval from shrinking to a point when all values are equal.
    extra = Z**2 / 2
    total = len(scaled) + 2 * extra
    centre = (mean / ceiling * len(scaled) + extra) / total
    variance = (_sum_of_squares(scaled) + extra) / total - centre**2
    narrowing = variance / (centre * (1 - centre))  # 1 for yes/no values, less for fractions
    interval = wilson(mean / ceiling, effective_size(scaled, clusters) / narrowing)
    return Estimate(value=mean, low=interval.low * ceiling, high=interval.high * ceiling)
