"""Correcting a pass rate for the judge's errors, given labels."""

import math
from collections.abc import Hashable, Iterable, Sequence
from statistics import fmean
from typing import Literal, Self

from ragtrial.records import Record

from .intervals import Estimate, Z, design_effect, effective_size, t_quantile, wilson


class Confusion(Record):
    """A judge's verdicts against labels. Sensitivity is about rows that truly pass, specificity about the others."""

    true_passes: int
    missed_passes: int  # labelled pass, judged fail
    true_fails: int
    missed_fails: int  # labelled fail, judged pass

    @classmethod
    def of(cls, pairs: Iterable[tuple[bool, bool]]) -> Self:
        """Count pairs of a row's label and the judge's verdict."""
        seen = list(pairs)
        return cls(
            true_passes=seen.count((True, True)),
            missed_passes=seen.count((True, False)),
            true_fails=seen.count((False, False)),
            missed_fails=seen.count((False, True)),
        )

    @property
    def passes(self) -> int:
        return self.true_passes + self.missed_passes

    @property
    def fails(self) -> int:
        return self.true_fails + self.missed_fails

    @property
    def size(self) -> int:
        return self.passes + self.fails

    @property
    def sensitivity(self) -> Estimate | None:
        return wilson(self.true_passes / self.passes, self.passes) if self.passes else None

    @property
    def specificity(self) -> Estimate | None:
        return wilson(self.true_fails / self.fails, self.fails) if self.fails else None

    @property
    def beats_chance(self) -> bool:
        """Whether sensitivity plus specificity is clearly above 1."""
        rates = [rate for rate in (self.sensitivity, self.specificity) if rate]
        return len(rates) == 2 and sum(r.value for r in rates) - 1 > math.hypot(*(r.value - r.low for r in rates))

    @property
    def good_enough(self) -> Literal["yes", "no", "can't tell"]:
        rates = [(self.sensitivity, self.passes), (self.specificity, self.fails)]
        if any(rate and ((rate.high < 0.8 and n >= 5) or (rate.value < 0.8 and n >= 20)) for rate, n in rates):
            return "no"
        return "yes" if all(rate and rate.value >= 0.8 and rate.low >= 0.6 for rate, _ in rates) else "can't tell"


def prediction_powered(
    verdicts: Sequence[bool], labels: Sequence[bool | None], clusters: Sequence[Hashable]
) -> Estimate:
    """Estimate the true pass rate by PPI++, from labels on a random sample. An unlabelled row's label is None."""
    pairs = [
        (float(label), float(verdict)) for label, verdict in zip(labels, verdicts, strict=True) if label is not None
    ]
    others = [float(verdict) for label, verdict in zip(labels, verdicts, strict=True) if label is None]
    # One pseudo-count in each cell: without them, the interval is far too narrow at high pass rates.
    padded, padded_others = [*pairs, (0, 0), (0, 1), (1, 0), (1, 1)], [*others, 0.0, 1.0]
    truth, judged = fmean(y for y, _ in padded), fmean(f for _, f in padded)
    covariance = fmean((y - truth) * (f - judged) for y, f in padded)
    weight = min(1, max(0, covariance / ((1 + len(pairs) / len(others)) * judged * (1 - judged)))) if others else 0

    residuals = [y - weight * f for y, f in padded]
    residual, other = fmean(residuals), fmean(padded_others)
    variance = fmean((r - residual) ** 2 for r in residuals) / len(padded)
    variance += weight**2 * other * (1 - other) / len(padded_others)
    value = _clipped(fmean(y - weight * f for y, f in pairs) + (weight * fmean(others) if others else 0))
    influences = [
        weight * (verdict - other) / len(padded_others)
        if label is None
        else (label - weight * verdict - residual) / len(padded)
        for label, verdict in zip(labels, verdicts, strict=True)
    ]
    observed, degrees = design_effect(influences, clusters, math.inf)
    # The labels are too few to estimate the clustering by document, so estimate it from all the verdicts too.
    shared = value * (1 - value) * (1 / effective_size(verdicts, clusters) - 1 / len(verdicts))
    half = max(t_quantile(0.975, degrees) * math.sqrt(variance * observed), Z * math.sqrt(variance + shared))
    return _around(value, residual + weight * other, half)


def rogan_gladen(rate: float, n: float, confusion: Confusion) -> Estimate | None:
    """Correct a pass rate by the Rogan-Gladen formula, with Lang and Reiczigel's interval.

    Returns None if a judge with these error rates could not give `rate`, whatever the true rate.
    """

    def corrected(rate: float, sensitivity: float, specificity: float) -> float:
        return (rate + specificity - 1) / (sensitivity + specificity - 1)

    size, passes, fails = n + Z**2, confusion.passes + 2, confusion.fails + 2
    adjusted = (rate * n + Z**2 / 2) / size
    sensitivity, specificity = (confusion.true_passes + 1) / passes, (confusion.true_fails + 1) / fails
    theta = corrected(adjusted, sensitivity, specificity)
    v1, v0 = sensitivity * (1 - sensitivity) / passes, specificity * (1 - specificity) / fails
    shift = 2 * Z**2 * (theta * v1 - (1 - theta) * v0)
    error = math.sqrt(adjusted * (1 - adjusted) / size + theta**2 * v1 + (1 - theta) ** 2 * v0)
    value = corrected(rate, confusion.true_passes / confusion.passes, confusion.true_fails / confusion.fails)
    half = Z * error / (sensitivity + specificity - 1)
    if theta + shift - half > 1 or theta + shift + half < 0:
        return None
    # Clipping the centre first keeps an estimate beyond 0 or 1 from collapsing to a point.
    return _around(_clipped(value), _clipped(theta + shift), half)


def _around(value: float, centre: float, half: float) -> Estimate:
    return Estimate(value=value, low=min(value, _clipped(centre - half)), high=max(value, _clipped(centre + half)))


def _clipped(rate: float) -> float:
    return min(1.0, max(0.0, rate))
