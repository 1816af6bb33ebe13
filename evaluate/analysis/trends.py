"""Follows each question through a series of runs, to find those that newly fail, keep failing or flicker."""

from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum
from typing import Literal

from ragtrial.records import Record

from ..metrics.catalog import traits_of
from ..run.schema import MetricInfo, Summary
from ..run.score_index import IndexedRow
from ..run.store import Run
from .changes import judging_difference

Result = Literal["pass", "fail", "no verdict", "not asked"]
_RECENT = 5  # a question flickers only if it did so within this many verdicts


class Trend(StrEnum):
    NEWLY_FAILING = "newly_failing"
    FLICKERING = "flickering"
    STILL_FAILING = "still_failing"
    SCORED_DIFFERENTLY = "scored_differently"  # it fails now, but only on metrics that are new or were judged otherwise
    FAILING_FROM_THE_START = "failing_from_the_start"  # no earlier run has a verdict on it
    FIXED = "fixed"


class QuestionTrend(Record):
    id: str
    input: str
    kind: str | None  # its variant, or else its pattern
    is_variant: bool
    trend: Trend
    results: list[Result]  # one for each run
    metrics: list[str]  # those that it newly fails; for other trends, those of its latest failure
    positions: list[int | None]  # of its row in each run


def result_of(row: IndexedRow | None, summary: Summary) -> Result:
    """Return the row's result. As in a run's report, it fails if it has a cause or fails a non-retrieval metric."""
    if row is None:
        return "not asked"
    if row.cause or any(row.scores[n].passed is False and m.stage != "retriever" for n, m in summary.metrics.items()):
        return "fail"
    statuses = {score.status for score in row.scores.values()}
    return "pass" if "scored" in statuses and not statuses & {"failed", "disputed"} else "no verdict"


def scoring_difference(name: str, before: Summary, after: Summary) -> str | None:
    """Describe why a row could pass the metric in one run and fail it in the other with the same answer."""
    old, new = before.metrics[name], after.metrics[name]
    if not new.yes_no and old.threshold != new.threshold:
        return "its threshold changed"
    return judging_difference(name, before, after)


def question_trends(runs: Sequence[Run]) -> Iterator[QuestionTrend]:
    """Yield the last run's questions that fail, flicker or were just fixed. The runs come oldest first."""
    summaries = [run.summary for run in runs]
    by_key = [{row.key: row for row in run.rows.indexed} for run in runs]
    alike = [_scored_alike(summary, summaries[-1]) for summary in summaries]
    for latest in runs[-1].rows.indexed:
        rows = [each.get(latest.key) for each in by_key]
        results = [result_of(row, summary) for row, summary in zip(rows, summaries, strict=True)]
        judged = [(at, row) for at, row in enumerate(rows) if row and results[at] in ("pass", "fail")]
        if "fail" not in results or results[-1] == "no verdict":
            continue
        failures = [_failed_metrics(row, summaries[at]) if results[at] == "fail" else [] for at, row in judged]
        broken = _newly_failed(failures[-1], judged[-2][1], latest, alike[judged[-2][0]]) if judged[:-1] else []
        first_time = [name for name in broken if not any(name in each for each in failures[-_RECENT:-1])]
        trend = _trend([results[at] for at, _ in judged], bool(broken), bool(first_time))
        if trend is Trend.FIXED and not alike[judged[-2][0]].issuperset(failures[-2]):
            continue  # what it failed is no longer scored, or is scored in another way
        if trend:
            question = runs[-1].rows[latest.position]
            yield QuestionTrend(
                id=question.id,
                input=question.input,
                kind=question.variant if question.is_variant else question.pattern,
                is_variant=question.is_variant,
                trend=trend,
                results=results,
                metrics=broken if trend is Trend.NEWLY_FAILING else next(filter(None, reversed(failures)), []),
                positions=[row.position if row else None for row in rows],
            )


def _trend(verdicts: Sequence[Result], broke: bool, broke_first_time: bool) -> Trend | None:
    """Classify a question by its verdicts, oldest first. Returns None if there is nothing to report.

    `broke` is true if it fails a metric that it did not fail in the run before, scored in the same way.
    `broke_first_time` is true if it did not fail that metric in any recent run.
    """
    *earlier, now = recent = verdicts[-_RECENT:]
    if not earlier:
        return Trend.FAILING_FROM_THE_START
    if broke_first_time:
        return Trend.NEWLY_FAILING
    if any(first == third != second for first, second, third in zip(recent, recent[1:], recent[2:], strict=False)):
        return Trend.FLICKERING
    if now == "pass":
        return Trend.FIXED if earlier[-1] == "fail" else None
    if earlier[-1] == "fail":
        return Trend.STILL_FAILING
    return Trend.NEWLY_FAILING if broke else Trend.SCORED_DIFFERENTLY


def _scored_alike(before: Summary, after: Summary) -> set[str]:
    return {name for name in after.metrics if name in before.metrics and not scoring_difference(name, before, after)}


def _failed_metrics(row: IndexedRow, summary: Summary) -> list[str]:
    """Return the metrics that a failing row fails. Metrics that only penalise irrelevant passages are left out."""

    def fails(name: str, metric: MetricInfo) -> bool:
        score, finds_evidence = row.scores[name], traits_of(name).symptom == "not_retrieved"
        if score.passed is None:
            return finds_evidence and score.value not in (None, 1)
        return not score.passed and (finds_evidence or metric.stage != "retriever")

    return [name for name, metric in summary.metrics.items() if fails(name, metric)]


def _newly_failed(failed: Sequence[str], before: IndexedRow, now: IndexedRow, comparable: Collection[str]) -> list[str]:
    def broke(name: str) -> bool:
        old, new = before.scores[name], now.scores[name]
        if new.passed is None:
            return (old.value or 0) > (new.value or 0)
        return bool(old.passed) or old.status == "not_applicable"

    return [name for name in failed if name in comparable and broke(name)]
