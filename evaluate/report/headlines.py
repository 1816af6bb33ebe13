"""The headline of a run or a comparison. It is green only if no metric has a caveat, such as too few scored rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ragtrial.text.display import counted

from ..analysis.comparison import Comparison
from ..metrics.declaration import reaches
from ..run.schema import Direction, MetricSummary, Summary
from .phrases import Tone


@dataclass(frozen=True)
class Headline:
    tone: Tone
    text: str


def of_run(summary: Summary) -> Headline:
    """Return a run's headline. That of a smoke test says so first, and is never green."""
    verdict = _verdict(summary)
    if not (whole := summary.setup.limited_from):
        return verdict
    text = f"Smoke test, only {summary.rows:,} of {whole:,} rows. {verdict.text}"
    return Headline("bad" if verdict.tone == "bad" else "warn", text)


def _verdict(summary: Summary) -> Headline:
    """Only gates pass or fail a run. Without any, the headline reports on the metrics' targets."""
    gates, failed = counted(len(summary.gates), "gate"), sum(not gate.passed for gate in summary.gates)
    met = [metric.meets_target for metric in summary.metrics.values() if metric.meets_target is not None]
    if not summary.complete:
        return Headline("warn", "Incomplete")
    if failed:
        return Headline("bad", f"Fail: {failed} of {gates} failed")
    metrics = summary.metrics
    too_few = {"scored on too few rows": [name for name, metric in metrics.items() if _has_too_few_scores(metric)]}
    if summary.gates:
        doubts = {
            "looks worse": [gate.metric for gate in summary.gates if gate.metric and gate.looks_worse],
            "clearly off target": [name for name, metric in metrics.items() if _clearly_misses(metric)],
        }
        return _qualified("good", f"Pass: {len(summary.gates)} of {gates} passed", doubts | too_few)
    if not all(met):
        return Headline("bad", f"{met.count(False)} of {counted(len(met), 'target')} missed")
    if met:
        return _qualified("good", f"{len(met)} of {counted(len(met), 'target')} met", too_few)
    return _qualified("plain", "No gate or target to meet", too_few)


def of_comparison(comparison: Comparison, before: str, after: str) -> Headline:
    """Return the headline for how `after` did against `before`."""
    differences = comparison.by_pair()[before, after]
    better = sum(each.verdict is Direction.BETTER for each in differences)
    worse = [each.metric for each in differences if each.verdict is Direction.WORSE]
    of = f"of {counted(len(differences), 'metric')}"
    doubts = {
        "looks worse": [each.metric for each in differences if each.looks_worse and each.metric not in worse],
        "scored on fewer rows": [each.metric for each in differences if each.lost_rows],
        "no longer scored": comparison.no_longer_scored[after],
        "judged differently": [each.metric for each in differences if each.judges_differ],
    }
    if better and worse:
        return _qualified("warn", f"Better on {better} and worse on {len(worse)} {of} ({', '.join(worse)})", doubts)
    if worse:
        return _qualified("bad", f"Worse on {len(worse)} {of} ({', '.join(worse)})", doubts)
    if better:
        return _qualified("good", f"Better on {better} {of}", doubts)
    return _qualified("plain", "No clear difference", doubts)


def _qualified(tone: Tone, text: str, doubts: Mapping[str, Sequence[str]]) -> Headline:
    """Append each doubt that applies, with its metrics. Any doubt turns a green or plain headline amber."""
    added = [f"{doubt}: {', '.join(names)}" for doubt, names in doubts.items() if names]
    return Headline("warn" if added and tone != "bad" else tone, "; ".join([text, *added]))


def _has_too_few_scores(metric: MetricSummary) -> bool:
    return metric.threshold is not None and metric.skipped + metric.failed + metric.disputed > metric.scored


def _clearly_misses(metric: MetricSummary) -> bool:
    """Whether the whole interval lies on the wrong side of the target."""
    estimate = metric.corrected or metric
    best = estimate.low if metric.lower_is_better else estimate.high
    return best is not None and reaches(best, metric.threshold, metric.lower_is_better) is False
