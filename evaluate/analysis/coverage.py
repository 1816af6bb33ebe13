"""Which rows count towards a metric, and which of those it skipped.

Skips are counted so that a system can't pass a gate by answering only a few questions.
"""

from collections.abc import Iterable, Sequence

from ..metrics.catalog import built_in, traits_of
from ..run.schema import MetricInfo
from ..run.score_index import IndexedRow


def counts_for(row: IndexedRow, name: str) -> bool:
    """Whether the row counts towards the metric's main figure.

    Variants don't, as their original would count twice. A metric of access control counts exactly the restricted rows.
    """
    return row.restricted if traits_of(name).for_restricted else not row.variant


def rows_for(rows: Sequence[IndexedRow], name: str, *, in_slice: bool = False) -> Sequence[IndexedRow]:
    """The rows that count for the metric. In a slice of variants alone, such as [variant=typos], they all do."""
    counted = [row for row in rows if counts_for(row, name)]
    return rows if in_slice and not counted else counted


def main_rows(rows: Iterable[IndexedRow]) -> list[IndexedRow]:
    """The rows that count for some metric."""
    return [row for row in rows if row.restricted or not row.variant]


def is_skipped(row: IndexedRow, name: str, metric: MetricInfo) -> bool:
    """Whether the metric is meant for this question, and yet its result is not applicable.

    Rightly declining an unanswerable question is not a skip. A user's own metric may choose its rows, so for it only a
    missing answer is a skip.
    """
    declared = built_in(name)
    if declared and declared.traits.for_restricted:
        return row.restricted and row.scores[name].status == "not_applicable"
    kinds = metric.applies_to or (declared.applies_to if declared else ("answer",))  # format-1 runs may not record it
    meant = row.expected == "answer" if "answer" in kinds else row.expected in kinds
    return meant and row.scores[name].status == "not_applicable" and (row.unanswered or declared is not None)


def count_skipped(rows: Iterable[IndexedRow], name: str, metric: MetricInfo) -> int:
    return sum(is_skipped(row, name, metric) for row in rows if row.scores[name].status == "not_applicable")
