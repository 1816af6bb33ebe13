"""95% intervals for means and pass rates. docs/statistics.md gives the formulas."""

import math
from collections.abc import Hashable, Iterable
from statistics import NormalDist, fmean
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ragtrial.records import Record

Clusters = Iterable[Hashable] | NDArray[np.intp]  # for each row, the document that it shares with others

Z = NormalDist().inv_cdf(0.975)
# Where rows hardly vary, they can't show how alike one document's rows are. This much is assumed until they do.
_ASSUMED_CORRELATION = 0.2
_ASSUMPTION_WEIGHT = 5.0  # in failing rows
_FEW_DOCUMENTS = 5
_FEW_ROWS = 200  # which a dict numbers faster than a sort does


class Estimate(Record):
    value: float
    low: float
    high: float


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
    """Each row's cluster as a number from 0, with no number unused."""
    if isinstance(clusters, np.ndarray):
        if len(clusters) > _FEW_ROWS:
            return np.unique(clusters, return_inverse=True)[1]
        clusters = clusters.tolist()
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(cluster, len(numbers)) for cluster in clusters], np.intp)


def design_effect(deviations: ArrayLike, clusters: Clusters, events: float) -> tuple[float, float]:
    """How much sharing documents multiplies a variance, and the degrees of freedom that this rests on.

    `events` says how many rows stand out from the rest, and so how far the observed effect is to be believed.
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
        # Dividing by 1 - share is the usual C / (C - 1), made right for documents of unequal size.
        observed = float((np.bincount(clusters, deviations) ** 2 / (1 - sizes / n)).sum()) / spread
    trust = 1 - _ASSUMPTION_WEIGHT / (events + _ASSUMPTION_WEIGHT)
    equal_documents = n**2 / squared_sizes  # how many of one size they are worth
    if equal_documents < _FEW_DOCUMENTS:  # the assumption then stands in for the freedom that is lacking
        return max(observed, assumed), _FEW_DOCUMENTS - 1
    return max(1.0, observed, trust * observed + (1 - trust) * assumed), equal_documents - 1


def _sum_of_squares(values: NDArray[Any]) -> float:
    return float((values * values).sum())


def effective_size(values: ArrayLike, clusters: Clusters) -> float:
    """The number of independent rows that these are worth."""
    values = np.asarray(values, float)
    mean = float(values.sum()) / len(values)
    effect, degrees = design_effect(values - mean, clusters, len(values) * min(mean, 1 - mean))
    return len(values) / effect * (Z / t_quantile(0.975, degrees)) ** 2


def mean_interval(values: ArrayLike, clusters: Clusters, ceiling: float = 1.0) -> Estimate:
    """For values from 0 to `ceiling`. On independent yes/no values it is exactly Wilson's interval."""
    values = np.asarray(values, float)
    mean, scaled = fmean(values.tolist()), values / ceiling
    # Imagined rows at both ends keep a run of equal values from looking certain.
    extra = Z**2 / 2
    total = len(scaled) + 2 * extra
    centre = (mean / ceiling * len(scaled) + extra) / total
    variance = (_sum_of_squares(scaled) + extra) / total - centre**2
    narrowing = variance / (centre * (1 - centre))  # 1 for yes/no values, less for fractions
    interval = wilson(mean / ceiling, effective_size(scaled, clusters) / narrowing)
    return Estimate(value=mean, low=interval.low * ceiling, high=interval.high * ceiling)
