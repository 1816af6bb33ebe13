"""Selects, orders and scales the data for the reports' charts."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ragtrial.records import PATTERN_NAMES
from ragtrial.text.display import counted

from ..analysis.comparison import Difference
from ..analysis.diagnosis import CAUSES
from ..metrics.catalog import traits_of
from ..metrics.declaration import STAGES, reaches
from ..run.schema import Figure, MetricSummary, Summary
from ..stats.intervals import Estimate, complement
from .phrases import Tone
from .row_status import goodness

Slices = Mapping[str, Mapping[str, Figure]]
_SLICES_SHOWN = 25
_PATTERNS_SHOWN = 16
_FIRST_CHOICES = ("correctness", "faithfulness", "evidence_recall")


@dataclass(frozen=True)
class Derived:
    """An extra scorecard line under a metric, such as its corrected rate."""

    name: str
    basis: str
    estimate: Estimate


def tone(value: float | None, metric: MetricSummary) -> Tone:
    met = None if value is None else reaches(value, metric.threshold, metric.lower_is_better)
    return "plain" if met is None else "good" if met else "bad"


def scale(metric: MetricSummary, *figures: Figure | Estimate) -> float:
    """Return the value at the end of the metric's bar."""
    highest = max(1, metric.threshold or 0, *(figure.high or 0 for figure in (metric, *figures)))
    return 1 if metric.bounded else math.ceil(highest)


def derived(name: str, metric: MetricSummary) -> Iterator[Derived]:
    if not (passes := metric.pass_rate):
        return
    labels = f"with {counted(passes.judge.labels, 'label')}" if passes.judge else ""
    if passes.corrected and metric.yes_no:
        yield Derived("corrected", labels, complement(passes.corrected) if metric.lower_is_better else passes.corrected)
    elif passes.corrected:
        yield Derived("pass rate", "by the judge alone", passes)
        yield Derived("pass rate", f"corrected {labels}", passes.corrected)
    if opposite := traits_of(name).complement:
        yield Derived(opposite, "lower is better", complement(passes))
        if passes.corrected:
            yield Derived(opposite, f"corrected {labels}", complement(passes.corrected))


def blame(summary: Summary) -> Counter[str]:
    """Count the failing rows by the part of the system that caused them."""
    parts: Counter[str] = Counter()
    for cause, count in summary.diagnosis.causes.items():
        parts[CAUSES[cause][0] if cause in CAUSES else "unexplained"] += count
    return parts


def applies(figure: Figure) -> bool:
    return bool(figure.scored or figure.failed or figure.disputed)


def metrics_in(*kinds: Slices) -> list[str]:
    """The metrics that apply to some slice."""
    every = [figures for slices in kinds for figures in slices.values()]
    return [name for name in (every[0] if every else ()) if any(applies(figures[name]) for figures in every)]


def first_choice(names: list[str]) -> str:
    return next((name for name in _FIRST_CHOICES if name in names), names[0])


def largest(slices: Slices) -> Slices:
    def size(value: str) -> int:
        figure = next(iter(slices[value].values()))
        return figure.scored + figure.not_applicable + figure.failed + figure.disputed

    kept = set(sorted(slices, key=size, reverse=True)[:_PATTERNS_SHOWN])
    return {value: slices[value] for value in (*PATTERN_NAMES, *slices) if value in kept}


def heat(value: float, metric: MetricSummary) -> float:
    """Return a heat-map value from -1 (worst) to 1 (best). It is 0 at the target, or at 0.5 if there is none."""
    if not metric.bounded:
        return 0
    good, turn = goodness(value, metric), 0.5 if metric.threshold is None else goodness(metric.threshold, metric)
    if not (met := tone(value, metric) == "good") and good <= turn:
        return (good - turn) / turn if turn else 0
    return (good - turn) / (1 - turn) if turn < 1 else float(met)


def worst(slices: Slices, name: str, metric: MetricSummary) -> tuple[dict[str, Figure], int]:
    """The slices that do worst on a metric, and how many more there are. One with no score comes first."""

    def badness(entry: tuple[str, Figure]) -> tuple[float, int]:
        figure = entry[1]
        return -math.inf if figure.value is None else goodness(figure.value, metric), -figure.scored

    ranked = sorted(((value, each[name]) for value, each in slices.items() if applies(each[name])), key=badness)
    return dict(ranked[:_SLICES_SHOWN]), len(ranked[_SLICES_SHOWN:])


def reach(differences: Iterable[Estimate]) -> float:
    """Return a round axis limit that holds all these differences' intervals."""
    furthest = max((max(-each.low, each.high) for each in differences), default=0)
    return next((end for end in (0.05, 0.1, 0.25, 0.5, 1) if furthest <= end), math.ceil(furthest))


def grouped(differences: Sequence[Difference], metrics: Mapping[str, MetricSummary]) -> dict[str, list[Difference]]:
    """Group the differences by stage, with the metrics on which no row changed last."""
    moved = [each for each in differences if each.moved]
    return {
        **{stage: [each for each in moved if metrics[each.metric].stage == stage] for stage in STAGES},
        "no row changed": [each for each in differences if not each.moved],
    }
