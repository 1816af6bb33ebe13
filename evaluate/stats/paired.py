"""The difference between two runs, from their scores on the same questions."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import fmean

from ragtrial.evaluate.stats.intervals import design_effect, t_quantile

ALPHA = 0.05
_POWER = 0.8


@dataclass(frozen=True)
class PairedDifference:
    value: float
    error: float  # standard error
    degrees: float
    count: int
    exact_p: float  # McNemar's, for yes/no scores; else 0

    def interval(self) -> tuple[float, float]:
        half = t_quantile(1 - ALPHA / 2, self.degrees) * self.error
        return self.value - half, self.value + half

    def p_value(self, against: float = 0.0) -> float:
        """Two-sided, of the true difference being `against`."""
        from scipy.special import stdtr

        p = 2 * float(stdtr(self.degrees, -abs(self.value - against) / self.error))
        return max(p, self.exact_p)

    def detectable(self, tests: int = 1) -> float:
        """The smallest true difference that these questions would show four times in five."""
        return (t_quantile(1 - ALPHA / 2 / tests, self.degrees) + t_quantile(_POWER, self.degrees)) * self.error

    def questions_for(self, difference: float, tests: int = 1) -> int:
        """About how many questions, from proportionally more documents, would show a difference of this size."""
        quantiles = t_quantile(1 - ALPHA / 2 / tests, math.inf) + t_quantile(_POWER, math.inf)
        return max(self.count + 1, math.ceil(self.count * (quantiles * self.error / difference) ** 2))


def paired_difference(
    before: Sequence[float], after: Sequence[float], clusters: Sequence[Hashable], ceiling: float = 1.0
) -> PairedDifference:
    differences = [new - old for old, new in zip(before, after, strict=True)]
    n, mean = len(differences), fmean(differences)
    deviations = [difference - mean for difference in differences]
    # Half an imagined row at each extreme, so that two equal runs don't look certain to be equal.
    variance = (sum(deviation**2 for deviation in deviations) + ceiling**2) / n
    effect, degrees = design_effect(deviations, clusters, math.inf)
    yes_no = all(value in (0, 1) for value in (*before, *after))
    exact_p = mcnemar(differences.count(1), differences.count(-1)) if yes_no else 0.0
    return PairedDifference(mean, math.sqrt(variance * effect / n), min(degrees, max(n - 1, 1)), n, exact_p)


def mcnemar(gains: int, losses: int) -> float:
    from scipy.special import bdtr

    return 1.0 if gains == losses else min(1.0, 2 * float(bdtr(min(gains, losses), gains + losses, 0.5)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value, adjusted for how many there are."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = adjusted[index] = max(highest, min(1.0, p_values[index] * (len(p_values) - rank)))
    return adjusted
