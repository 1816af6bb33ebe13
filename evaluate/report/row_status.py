"""Gives each row a one-word status, and sorts rows from worst to best."""

from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Literal, get_args

from ..run.schema import MetricInfo
from ..run.score_index import IndexedRow

# Worst first. A `failing` row has a cause; a `flagged` one has none, but fails some metric that is not the retriever's.
Standing = Literal["failing", "flagged", "not_scored", "disputed", "weak_retrieval", "passes", "no_verdict"]
_PLACE = {standing: place for place, standing in enumerate(get_args(Standing))}


def _standing(row: IndexedRow, metrics: Mapping[str, MetricInfo]) -> Standing:
    if row.cause:
        return "failing"
    scores = {name: row.scores[name] for name in metrics}
    failing_stages = {metrics[name].stage for name, score in scores.items() if score.passed is False}
    statuses = {score.status for score in scores.values()}
    if failing_stages - {"retriever"}:
        return "flagged"
    if statuses & {"failed", "disputed"}:
        return "not_scored" if "failed" in statuses else "disputed"
    if failing_stages:
        return "weak_retrieval"
    return "passes" if any(score.passed for score in scores.values()) else "no_verdict"


def goodness(value: float, metric: MetricInfo) -> float:
    """Return the value on a scale where higher is better."""
    return 1 - value if metric.lower_is_better else value


def worst_first(rows: Iterable[IndexedRow], metrics: Mapping[str, MetricInfo]) -> list[tuple[IndexedRow, Standing]]:
    bounded = [(name, metric) for name, metric in metrics.items() if metric.bounded]

    def key(entry: tuple[IndexedRow, Standing]) -> tuple[int, float]:
        scores = entry[0].scores
        values = [goodness(value, metric) for name, metric in bounded if (value := scores[name].value) is not None]
        return _PLACE[entry[1]], fmean(values) if values else 1

    return sorted(((row, _standing(row, metrics)) for row in rows), key=key)
