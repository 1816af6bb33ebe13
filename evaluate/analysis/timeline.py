"""A series of runs as one record: each metric over time, what changed between runs, and the questions' trends."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from ragtrial.errors import InputError
from ragtrial.io.paths import short_path
from ragtrial.records import PATTERN_NAMES, Record
from ragtrial.text.display import counted

from ..metrics.declaration import STAGES
from ..run.schema import Commit, Direction, Measurement, MetricSummary
from ..run.store import Run
from .comparison import compare_runs, run_names
from .resources import measure_all
from .trends import QuestionTrend, Trend, question_trends, result_of, scoring_difference


class Release(Record):
    """One run of the series, and how it differs from the run before."""

    name: str
    path: str | None
    answered: str
    commit: Commit | None
    rows: int
    is_whole: bool  # the run is complete, and is not a smoke test
    set_change: str | None
    scoring_changes: dict[str, str]  # by metric, how its judge or threshold changed
    verdicts: dict[str, Direction]  # by metric, on the questions that it shares with the run before


class Tally(Record):
    failing: int
    judged: int


class History(Record):
    """Every list in `metrics`, `resources` and `kinds` has an entry for each run, which is None if it has no figure."""

    runs: list[Release]
    metrics: dict[str, list[Measurement | None]]
    resources: dict[str, list[Measurement | None]]
    kinds: dict[str, list[Tally | None]]  # failing questions by pattern, and by variant
    questions: list[QuestionTrend]
    notes: list[str]

    def with_trend(self, trend: Trend) -> list[QuestionTrend]:
        return [question for question in self.questions if question.trend is trend]

    @property
    def newly_failing(self) -> list[QuestionTrend]:
        return self.with_trend(Trend.NEWLY_FAILING)

    @property
    def still_failing(self) -> list[QuestionTrend]:
        return self.with_trend(Trend.STILL_FAILING)

    @property
    def flickering(self) -> list[QuestionTrend]:
        return self.with_trend(Trend.FLICKERING)

    @property
    def fixed(self) -> list[QuestionTrend]:
        return self.with_trend(Trend.FIXED)


def history_of(runs: Sequence[Run], notes: Sequence[str] = ()) -> History:
    """Build the history of runs that come oldest first."""
    names, infos = run_names(runs), latest_metrics(runs)
    measured = [measure_all(run.rows.indexed) for run in runs]
    questions = sorted(
        question_trends(runs),
        key=lambda each: (
            each.results[-1] != "fail",
            not any(infos[name].stage == "safety" for name in each.metrics),
            -each.results.count("fail"),
        ),
    )
    return History(
        runs=[_release(*each) for each in zip(names, runs, [None, *runs[:-1]], strict=True)],
        metrics={name: [_point(run.metrics.get(name)) for run in runs] for name in infos},
        resources={
            name: [each.get(name) for each in measured] for name in dict.fromkeys(n for m in measured for n in m)
        },
        kinds=_kinds(runs),
        questions=questions,
        notes=[*notes, *_notes(names, runs)],
    )


def latest_metrics(runs: Sequence[Run]) -> dict[str, MetricSummary]:
    """Each metric as the last run that scored it has it, in the scorecard's order."""
    latest: dict[str, MetricSummary] = {}
    for run in reversed(runs):
        latest |= {name: metric for name, metric in run.metrics.items() if metric.scored and name not in latest}
    return dict(sorted(latest.items(), key=lambda entry: STAGES.index(entry[1].stage)))


def _point(metric: MetricSummary | None) -> Measurement | None:
    """Return the metric's uncorrected mean and interval, or None if it has no score.

    Only some runs have labels, so mixing in corrected figures would look like a change in the system.
    """
    if metric is None or metric.value is None:
        return None
    return Measurement(value=metric.value, low=metric.low or 0, high=metric.high, rows=metric.scored)


def _release(name: str, run: Run, before: Run | None) -> Release:
    setup, changes, verdicts = run.summary.setup, dict[str, str](), dict[str, Direction]()
    if before:
        shared = [metric for metric in run.metrics if metric in before.metrics]
        changes = {each: why for each in shared if (why := scoring_difference(each, before.summary, run.summary))}
        with suppress(InputError):  # the two may have no question or metric in common
            differences = compare_runs([before, run]).differences
            verdicts = {each.metric: each.verdict for each in differences if not each.judges_differ}
    return Release(
        name=name,
        path=short_path(run.path) if run.path else None,
        answered=setup.answered or setup.created,
        commit=setup.commit,
        rows=len(run.rows),
        is_whole=run.summary.complete and not setup.limited_from,
        set_change=_set_change(before, run) if before else None,
        scoring_changes=changes,
        verdicts=verdicts,
    )


def _set_change(before: Run, after: Run) -> str | None:
    old, new = ({row.id: row.wording for row in run.rows.indexed} for run in (before, after))
    counts = {
        "added": len(new.keys() - old.keys()),
        "removed": len(old.keys() - new.keys()),
        "edited": sum(old[name] != new[name] for name in old.keys() & new.keys()),
    }
    return ", ".join(f"{counted(count, 'question')} {what}" for what, count in counts.items() if count) or None


def _kinds(runs: Sequence[Run]) -> dict[str, list[Tally | None]]:
    kind_of: dict[tuple[str, int], str | None] = {}
    counts: dict[str, list[Counter[str]]] = defaultdict(lambda: [Counter() for _ in runs])
    for at, run in enumerate(runs):
        for each in run.rows.indexed:
            if each.key not in kind_of:
                row = run.rows[each.position]
                kind_of[each.key] = row.variant if row.is_variant else row.pattern
            counts[kind_of[each.key] or "other"][at][result_of(each, run.summary)] += 1
    return {
        kind: [
            Tally(failing=each["fail"], judged=judged) if (judged := each["fail"] + each["pass"]) else None
            for each in counts[kind]
        ]
        for kind in dict.fromkeys([*PATTERN_NAMES, *counts])
        if kind in counts
    }


def _notes(names: Sequence[str], runs: Sequence[Run]) -> Iterator[str]:
    for name, run in zip(names, runs, strict=True):
        if whole := run.summary.setup.limited_from:
            yield f"{name} is a smoke test, on only {len(run.rows):,} of {whole:,} rows."
        if not run.summary.complete:
            yield f"{name} is incomplete: {run.summary.failed_rows:,} rows failed, and are left out of its figures."
    for (_, before), (name, after) in pairwise(zip(names, runs, strict=True)):
        if not {row.key for row in before.rows.indexed} & {row.key for row in after.rows.indexed}:
            yield f"{name} has no question in common with the run before it, so their figures can't be compared."
        if gone := [n for n, m in before.metrics.items() if m.scored and not _point(after.metrics.get(n))]:
            yield f"{name} no longer scores {', '.join(gone)}."
    if any(metric.corrected for run in runs for metric in run.metrics.values()):
        yield "Figures are the judge's own. Each run's report has those that labels correct."
