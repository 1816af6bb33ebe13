"""Measures the system's latency, tokens and cost. These are not scores, so no row fails on them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, median, stdev
from typing import Literal

from ragtrial.records import Record, UsageKey, usage_amount

from ..run.schema import Measurement
from ..run.score_index import IndexedRow
from ..stats.intervals import t_quantile

Unit = Literal["seconds", "tokens", "money"]
_NOTABLE_SHARE = 0.2  # a smaller change is not pointed out
_NOTABLE_SECONDS = 0.1


def _quantile(values: Sequence[float], share: float) -> Measurement:
    """Return a quantile with its interval from order statistics. Too few values leave a side of the interval open."""
    from scipy.special import bdtr

    ordered, count = sorted(values), len(values)
    below = bdtr(range(count), count, share)  # the chance that the true quantile is below each value
    low, high = int((below <= 0.025).sum()) - 1, int((below < 0.975).sum())
    return Measurement(
        value=median(ordered) if share == 0.5 else ordered[int(share * count)],
        low=ordered[low] if low >= 0 else 0,
        high=ordered[high] if high < count else None,
        rows=count,
    )


def _mean(values: Sequence[float]) -> Measurement:
    mean, count = fmean(values), len(values)
    if count == 1:
        return Measurement(value=mean, low=0, high=None, rows=1)
    half = t_quantile(0.975, count - 1) * stdev(values) / math.sqrt(count)
    return Measurement(value=mean, low=max(mean - half, 0), high=mean + half, rows=count)


def originals(rows: Sequence[IndexedRow]) -> Sequence[IndexedRow]:
    """The rows that a figure counts. As in the scorecard, variants are left out, unless there is nothing else."""
    return [row for row in rows if not row.variant] or rows


@dataclass(frozen=True)
class Resource:
    unit: Unit
    read: Callable[[IndexedRow], float | None]
    aggregate: Callable[[Sequence[float]], Measurement] = _mean

    def measure(self, rows: Sequence[IndexedRow]) -> Measurement | None:
        values = [value for row in originals(rows) if (value := self.read(row)) is not None]
        return self.aggregate(values) if values else None

    def text(self, value: float) -> str:
        if self.unit == "seconds":
            return f"{value:.2f} s" if value >= 0.1 else f"{value * 1000:.0f} ms" if value >= 0.001 else "under 1 ms"
        if self.unit == "tokens":
            return f"{value:,.0f}"
        return f"{value:,.{max(2, 2 - math.floor(math.log10(value)))}f}" if value else "0"

    def interval(self, measured: Measurement) -> str:
        high = "no upper bound yet" if measured.high is None else self.text(measured.high)
        return f"{self.text(measured.value)} [{self.text(measured.low)}, {high}]"


def _usage(key: UsageKey) -> Callable[[IndexedRow], float | None]:
    return lambda row: usage_amount(row.target_usage, key)


RESOURCES = {
    "latency_p50": Resource("seconds", lambda row: row.latency, lambda values: _quantile(values, 0.5)),
    "latency_p95": Resource("seconds", lambda row: row.latency, lambda values: _quantile(values, 0.95)),
    "tokens_per_answer": Resource("tokens", _usage("total_tokens")),
    "input_tokens_per_answer": Resource("tokens", _usage("input_tokens")),
    "output_tokens_per_answer": Resource("tokens", _usage("output_tokens")),
    "cost_per_answer": Resource("money", _usage("cost")),
}


def measure_all(rows: Sequence[IndexedRow]) -> dict[str, Measurement]:
    """Measure each resource that some row records."""
    return {name: measured for name, resource in RESOURCES.items() if (measured := resource.measure(rows))}


class ResourceChange(Record):
    """One resource in two runs, on the questions for which both record it."""

    name: str
    before: Measurement
    after: Measurement
    notable: bool  # the change is large, and each run's figure lies outside the other's interval

    @property
    def text(self) -> str:
        old, new, shown = self.before.value, self.after.value, RESOURCES[self.name].text
        share = f" ({new / old - 1:+.0%})" if old and shown(old) != shown(new) else ""
        return f"{self.name} {shown(old)} -> {shown(new)}{share}"


def resource_changes(before: Sequence[IndexedRow], after: Sequence[IndexedRow]) -> Iterator[ResourceChange]:
    """Compare two runs' rows for the same questions.

    There is no verdict, because a busy machine or network slows a whole run, and no interval over its rows shows that.
    """
    for name, resource in RESOURCES.items():
        pairs = [both for both in zip(before, after, strict=True) if None not in map(resource.read, both)]
        old, new = (resource.measure([both[side] for both in pairs]) for side in (0, 1))
        if old and new:
            less, more = sorted([old, new], key=lambda each: each.value)
            least = max(_NOTABLE_SHARE * less.value, _NOTABLE_SECONDS if resource.unit == "seconds" else 0)
            apart = more.low > less.value and (less.high is None or less.high < more.value)
            yield ResourceChange(name=name, before=old, after=new, notable=apart and more.value - less.value > least)
