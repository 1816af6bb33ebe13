"""The difference between two runs, from their scores on the same questions."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import fmean

from .intervals import design_effect, t_quantile

_POWER = 0.8


@dataclass(frozen=True)
class PairedDifference:
    value: float
    error: float  # standard error
    degrees: float
    count: int

    def interval(self) -> tuple[float, float]:
        half = t_quantile(0.975, self.degrees) * self.error
        return self.value - half, self.value + half

    def detectable(self, level: float) -> float:
        """Return about the smallest true drop that a one-sided test at this level detects with 80% power."""
        return (t_quantile(1 - level, self.degrees) + t_quantile(_POWER, self.degrees)) * self.error

    def questions_for(self, difference: float, level: float) -> int:
        """About how many questions, from proportionally more documents, would show a difference of this size."""
        quantiles = t_quantile(1 - level, math.inf) + t_quantile(_POWER, math.inf)
        return max(self.count + 1, math.ceil(self.count * (quantiles * self.error / difference) ** 2))


def paired_difference(
    before: Sequence[float], after: Sequence[float], clusters: Sequence[Hashable], ceiling: float = 1.0
) -> PairedDifference:
    differences = [new - old for old, new in zip(before, after, strict=True)]
    n, mean = len(differences), fmean(differences)
    deviations = [difference - mean for difference in differences]
    # Half a pseudo-count at each extreme, so that the error is not zero when the runs have equal scores.
    variance = (sum(deviation**2 for deviation in deviations) + ceiling**2) / n
    effect, degrees = design_effect(deviations, clusters, math.inf)
    return PairedDifference(mean, math.sqrt(variance * effect / n), min(degrees, max(n - 1, 1)), n)
