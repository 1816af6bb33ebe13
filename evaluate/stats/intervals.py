"""95% intervals for means and pass rates. docs/statistics.md gives the formulas."""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from operator import mul
from statistics import NormalDist, fmean

from ragtrial.records import Record

Z = NormalDist().inv_cdf(0.975)
# Where rows hardly vary, they can't show how alike one document's rows are. This much is assumed until they do.
_ASSUMED_CORRELATION = 0.2
_ASSUMPTION_WEIGHT = 5.0  # in failing rows
_FEW_DOCUMENTS = 5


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


def design_effect(deviations: Sequence[float], clusters: Sequence[Hashable], events: float) -> tuple[float, float]:
    """How much sharing documents multiplies a variance, and the degrees of freedom that this rests on.

    `events` says how many rows stand out from the rest, and so how far the observed effect is to be believed.
    """
    n, sizes = len(deviations), Counter(clusters)
    if len(sizes) in (1, n):
        return 1.0, math.inf
    totals = dict.fromkeys(sizes, 0.0)
    for deviation, cluster in zip(deviations, clusters, strict=True):
        totals[cluster] += deviation
    squared_sizes = _sum_of_squares(sizes.values())
    assumed = 1 + (squared_sizes / n - 1) * _ASSUMED_CORRELATION
    spread = _sum_of_squares(deviations)
    observed = assumed
    if spread > 1e-18:
        # Dividing by 1 - share is the usual C / (C - 1), made right for documents of unequal size.
        observed = sum(total * total / (1 - sizes[cluster] / n) for cluster, total in totals.items()) / spread
    trust = 1 - _ASSUMPTION_WEIGHT / (events + _ASSUMPTION_WEIGHT)
    equal_documents = n**2 / squared_sizes  # how many of one size they are worth
    if equal_documents < _FEW_DOCUMENTS:  # the assumption then stands in for the freedom that is lacking
        return max(observed, assumed), _FEW_DOCUMENTS - 1
    return max(1.0, observed, trust * observed + (1 - trust) * assumed), equal_documents - 1


def _sum_of_squares(values: Collection[float]) -> float:
    return float(sum(map(mul, values, values)))


def effective_size(values: Sequence[float], clusters: Sequence[Hashable]) -> float:
    """The number of independent rows that these are worth."""
    mean = fmean(values)
    effect, degrees = design_effect([value - mean for value in values], clusters, len(values) * min(mean, 1 - mean))
    return len(values) / effect * (Z / t_quantile(0.975, degrees)) ** 2


def mean_interval(values: Sequence[float], clusters: Sequence[Hashable], ceiling: float = 1.0) -> Estimate:
    """For values from 0 to `ceiling`. On independent yes/no values it is exactly Wilson's interval."""
    scaled = [value / ceiling for value in values]
    # Imagined rows at both ends keep a run of equal values from looking certain.
    extra = Z**2 / 2
    total = len(scaled) + 2 * extra
    centre = (sum(scaled) + extra) / total
    variance = (_sum_of_squares(scaled) + extra) / total - centre**2
    narrowing = variance / (centre * (1 - centre))  # 1 for yes/no values, less for fractions
    interval = wilson(fmean(scaled), effective_size(scaled, clusters) / narrowing)
    return Estimate(value=fmean(values), low=interval.low * ceiling, high=interval.high * ceiling)
