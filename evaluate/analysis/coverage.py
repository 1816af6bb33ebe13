"""Finds rows that a metric should have scored and did not, so a system can't pass by answering only a few."""

from collections.abc import Iterable

from ..metrics.catalog import built_in
from ..run.schema import MetricInfo
from ..run.score_index import Outcome


def is_skipped(row: Outcome, name: str, metric: MetricInfo) -> bool:
    """Whether the metric is meant for this question, and yet its result is not applicable.

    Rightly declining an unanswerable question is not a skip. A user's own metric may choose its rows, so for it only a
    missing answer is a skip.
    """
    declared = built_in(name)
    kinds = metric.applies_to or (declared.applies_to if declared else ("answer",))  # format-1 runs may not record it
    meant = row.expected == "answer" if "answer" in kinds else row.expected in kinds
    return meant and row.scores[name].status == "not_applicable" and (row.unanswered or declared is not None)


def count_skipped(rows: Iterable[Outcome], name: str, metric: MetricInfo) -> int:
    return sum(is_skipped(row, name, metric) for row in rows if row.scores[name].status == "not_applicable")
