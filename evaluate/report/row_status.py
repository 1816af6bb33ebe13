"""Gives each row a one-word status, and sorts rows from worst to best."""

from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Literal, get_args

from ..run.schema import MetricInfo
from ..run.score_index import Outcome

# Worst first. A `failing` row has a cause; a `flagged` one has none, but fails some metric that is not the retriever's.
Standing = Literal["failing", "flagged", "not_scored", "disputed", "weak_retrieval", "passes", "no_verdict"]
_PLACE = {standing: place for place, standing in enumerate(get_args(Standing))}


def _standing(outcome: Outcome, metrics: Mapping[str, MetricInfo]) -> Standing:
    if outcome.cause:
        return "failing"
    marks = {name: outcome.scores[name] for name in metrics}
    failing_stages = {metrics[name].stage for name, mark in marks.items() if mark.passed is False}
    statuses = {mark.status for mark in marks.values()}
    if failing_stages - {"retriever"}:
        return "flagged"
    if statuses & {"failed", "disputed"}:
        return "not_scored" if "failed" in statuses else "disputed"
    if failing_stages:
        return "weak_retrieval"
    return "passes" if any(mark.passed for mark in marks.values()) else "no_verdict"


def goodness(value: float, metric: MetricInfo) -> float:
    """Return the value on a scale where higher is better."""
    return 1 - value if metric.lower_is_better else value


def worst_first(outcomes: Iterable[Outcome], metrics: Mapping[str, MetricInfo]) -> list[tuple[Outcome, Standing]]:
    bounded = [(name, metric) for name, metric in metrics.items() if metric.bounded]

    def key(entry: tuple[Outcome, Standing]) -> tuple[int, float]:
        marks = entry[0].scores
        values = [goodness(value, metric) for name, metric in bounded if (value := marks[name].value) is not None]
        return _PLACE[entry[1]], fmean(values) if values else 1

    return sorted(((outcome, _standing(outcome, metrics)) for outcome in outcomes), key=key)
