"""The significance test for each metric's change between two runs, shared by `compare` and `--against`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ragtrial.errors import InputError

from ..metrics.catalog import BUILT_IN, built_in, traits_of
from ..run.schema import MetricInfo, Summary
from ..run.score_index import IndexedRow
from ..stats.intervals import Estimate
from ..stats.paired import PairedDifference, paired_difference
from ..stats.signflip import Floats, fall_p_values, few_rows_p_value
from .aggregate import ceiling_for, cluster_of
from .coverage import counts_for, is_skipped, main_rows

TESTED_ALONE = tuple(name for name, metric in BUILT_IN.items() if metric.traits.tested_alone)
# The significance level. A 10% false alarm rate is split equally between each metric that is tested alone, and all the
# others as one group. It must stay above 1/32, the chance of five drops in five rows, or a set of the default size
# could never show a drop.
LEVEL = 0.1 / (len(TESTED_ALONE) + 1)
_FEW_ROWS = 7  # up to this many rows, `few_rows_p_value` finds every drop that the sign-flip test does
# For each setting, the judge's requests that it affects.
_READ_BY = {"static_context": ("grounding",), "refusals": ("grounding", "grade")}


@dataclass(frozen=True)
class Change:
    """One metric, on the same questions in two runs."""

    metric: str
    info: MetricInfo
    questions: Sequence[tuple[IndexedRow, IndexedRow]]  # each question's row in the earlier and in the later run

    @property
    def sign(self) -> int:
        return -1 if self.info.lower_is_better else 1

    @cached_property
    def values(self) -> Floats:
        """An array with a row for each question: its value before and after, or NaN where it has none."""
        values = np.array([[row.scores[self.metric].value for row in both] for both in self.questions], float)
        values[[not counts_for(before, self.metric) for before, _ in self.questions]] = np.nan
        return values

    @cached_property
    def paired(self) -> list[int]:
        """The positions of the questions that both runs scored."""
        return np.flatnonzero(~np.isnan(self.values).any(axis=1)).tolist()

    @property
    def unpaired(self) -> list[int]:
        """The positions of those that only one run scored."""
        return np.flatnonzero(np.isnan(self.values).sum(axis=1) == 1).tolist()

    @cached_property
    def gains(self) -> Floats:
        """How much better each question did; 0 unless both runs scored it."""
        return np.nan_to_num(self.sign * (self.values[:, 1] - self.values[:, 0])).round(9)

    @cached_property
    def coverage_gains(self) -> Floats:
        """For each question: -1 if it is no longer scored, as when it is now declined, 1 for the reverse, or else 0."""
        gains = np.zeros(len(self.questions))
        for index in self.unpaired:
            old, new = self.questions[index]
            gains[index] = self._lost(new, old) - self._lost(old, new)
        return gains

    def _lost(self, old: IndexedRow, new: IndexedRow) -> bool:
        """Whether the question was scored and not failing in `old`, and is skipped in `new`."""
        score = old.scores[self.metric]
        return score.status == "scored" and score.passed is not False and is_skipped(new, self.metric, self.info)

    @property
    def drop(self) -> float:
        """How much worse the mean got; negative if it got better."""
        return round(-float(self.gains.sum()) / max(len(self.paired), 1), 9)

    def ids(self, gains: Floats) -> list[str]:
        """Return the ids of the questions whose entry in `gains` is positive, the largest first."""
        return [self.questions[index][1].id for index in np.argsort(-gains, kind="stable")[: (gains > 0).sum()]]

    def difference(self, *, by_document: bool) -> PairedDifference:
        """Return the paired difference. `by_document` clusters its error, so it also holds for other documents."""
        values = self.values[self.paired]
        clusters = [cluster_of(self.questions[index][0]) if by_document else index for index in self.paired]
        before, after = values.T.tolist()
        return paired_difference(before, after, clusters, ceiling_for(values, self.info.bounded))

    def estimate(self, difference: PairedDifference) -> Estimate:
        (low, high), limit = difference.interval(), 1.0 if self.info.bounded else float("inf")
        return Estimate(value=difference.value, low=max(low, -limit), high=min(high, limit))

    def gain_bounds(self, estimate: Estimate) -> list[float]:
        """The worst and the best end of the interval, with better as positive."""
        return sorted([self.sign * estimate.low, self.sign * estimate.high])


@dataclass(frozen=True)
class PValues:
    """One metric's p-values. They are one-sided, and adjusted for testing several metrics."""

    scores: float
    coverage: float  # for the drop in the number of questions scored


def common_rows(runs: Sequence[Sequence[IndexedRow]]) -> list[list[IndexedRow]]:
    """For each run, its rows for the questions that all have: the same id, question and reference."""
    keyed = [{row.key: row for row in main_rows(rows)} for rows in runs]
    shared = [key for key in keyed[0] if all(key in rows for rows in keyed)]
    if not shared:
        raise InputError("The runs have no question in common (same id, question and reference). Use the same set.")
    return [[rows[key] for key in shared] for rows in keyed]


def changes_between(
    before: Sequence[IndexedRow], after: Sequence[IndexedRow], metrics: Mapping[str, MetricInfo]
) -> list[Change]:
    questions = list(zip(before, after, strict=True))
    return [Change(name, info, questions) for name, info in metrics.items()]


def p_values(changes: Sequence[Change], *, rising: bool = False) -> dict[str, PValues]:
    """For each metric, how likely an unchanged system is to fall this far; or to rise, if `rising`."""
    way = -1 if rising else 1
    together = [change for change in changes if change.metric not in TESTED_ALONE]
    columns = [change.coverage_gains for change in changes] + [change.gains for change in together]
    adjusted = fall_p_values(way * np.column_stack(columns)).tolist()
    scores = {change.metric: p for change, p in zip(together, adjusted[len(changes) :], strict=True)}
    scores |= {change.metric: _alone(change, way) for change in changes if change.metric in TESTED_ALONE}
    return {change.metric: PValues(scores[change.metric], p) for change, p in zip(changes, adjusted, strict=False)}


def _alone(change: Change, way: int) -> float:
    """Return the p-value of a metric that is tested by itself. `way` is 1 for a fall and -1 for a rise."""
    if change.info.yes_no and len(change.paired) <= _FEW_ROWS:
        return few_rows_p_value(-way * round(change.gains.sum()), len(change.paired))
    return float(fall_p_values(way * change.gains[:, None])[0])


def is_worse(change: Change, p: PValues, tolerance: float) -> bool:
    """Whether the metric regressed: its drop is significant, and larger than the tolerance."""
    if traits_of(change.metric).for_restricted:  # a single new leak is a regression, however many rows don't leak
        return bool((change.gains < 0).any())
    return p.scores < LEVEL and change.drop > tolerance


def lost_rows(change: Change, p: PValues, tolerance: float) -> bool:
    """Whether more questions lost their score than kept it, or more than chance and the tolerance allow."""
    lost, kept = -float(change.coverage_gains.sum()), len(change.paired)
    return lost > kept or (p.coverage < LEVEL and lost > tolerance * (lost + kept))


def family_size(metric: str, changes: Sequence[Change]) -> int:
    """Return the number of metrics that share a significance level with this one, itself included."""
    return 1 if metric in TESTED_ALONE else sum(change.metric not in TESTED_ALONE for change in changes)


def judging_difference(metric: str, before: Summary, after: Summary) -> str | None:
    """Describe how the two runs judged a metric differently, or return None if their scores can be compared.

    A more lenient judge, prompt, `static_context` or `refusals` could hide a regression. Scores from code alone depend
    on none of these, nor on the threshold, so a run that names no judge can be compared with any other.
    """
    old, new = before.metrics[metric], after.metrics[metric]
    if not (old.judges and new.judges):
        return None
    if set(old.judges) != set(new.judges):
        return f"it was judged by {', '.join(sorted(old.judges))} then and by {', '.join(sorted(new.judges))} now"
    for judge in old.judges:
        if before.setup.usage.served_otherwise(after.setup.usage, [judge]):
            then, now = (", ".join(run.setup.usage.models[judge].served) for run in (before, after))
            return f"it was judged by {then} then and by {now} now"
    if old.fingerprint != new.fingerprint:
        return "its judge's prompt, version or settings, or its threshold, changed"
    for setting, requests in _READ_BY.items():
        declared = [set(getattr(run.setup.options, setting)) for run in (before, after)]
        # A stored run does not say what a user's own metric asks the judge, so any setting may affect it.
        if declared[0] != declared[1] and (not (known := built_in(metric)) or known.asks in requests):
            return f"the runs declare different {setting}"
    return None
