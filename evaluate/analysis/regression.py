"""The gates of `--against`: no metric may be worse than in an earlier run."""

from collections.abc import Iterator, Mapping

from ragtrial.errors import InputError
from ragtrial.text.display import counted

from ..run.schema import GateOutcome, GateResult, MetricInfo
from ..run.store import Run
from . import figure_text
from .changes import (
    LEVEL,
    Change,
    PValues,
    changes_between,
    common_rows,
    family_size,
    is_worse,
    judging_difference,
    lost_rows,
    p_values,
)
from .coverage import main_rows, rows_for
from .gates import history_unsent, too_many_unscored


def regression_metrics(metrics: Mapping[str, MetricInfo], earlier: Run) -> list[str]:
    shared = [
        name
        for name, info in metrics.items()
        if info.bounded and name in earlier.metrics and earlier.metrics[name].scored
    ]
    if not shared:
        raise InputError(f"{earlier.path} scored none of this run's metrics. Give both the same --metrics.")
    return shared


def check_regression(run: Run, earlier: Run) -> list[GateResult]:
    """Return a gate result for each metric, and a failed one for anything that prevents the comparison."""
    setup = run.summary.setup
    before, after = common_rows([earlier.rows.indexed, run.rows.indexed])
    were_scored = {name for name in earlier.metrics if any(row.scores[name].status == "scored" for row in before)}
    results = [
        _not_measured(f"{name} is still scored, as in {earlier.path}", reason, name)
        for name, reason in setup.left_out.items()
        if name in were_scored
    ]
    metrics = {name: setup.metrics[name] for name in regression_metrics(setup.metrics, earlier) if name in were_scored}
    if not metrics or len(before) < min(len(main_rows(each.rows.indexed)) for each in (run, earlier)) / 2:
        detail = f"too little to compare: {counted(len(before), 'question')} in common; run both on the same set"
        return [*results, _not_measured(f"the questions are those of {earlier.path}", detail)]
    changes = changes_between(before, after, metrics)
    tested = p_values(changes)
    return results + [
        _gate(change, tested[change.metric], family_size(change.metric, changes), run, earlier) for change in changes
    ]


def _not_measured(rule: str, detail: str, metric: str | None = None) -> GateResult:
    return GateResult(rule=rule, passed=False, detail=detail, outcome=GateOutcome.NOT_MEASURED, metric=metric)


def _obstacles(change: Change, p: PValues, run: Run, earlier: Run) -> Iterator[str]:
    """Yield the reasons why the metric can't be compared between the two runs."""
    options, then, now = run.summary.setup.options, earlier.metrics[change.metric], run.metrics[change.metric]
    if problem := too_many_unscored(now, options):
        yield problem
    asked_then = {row.key for row in earlier.rows.indexed if not row.history_unsent}
    if unsent := history_unsent(
        (row for row in rows_for(run.rows.indexed, change.metric) if row.key in asked_then), change.metric
    ):
        yield unsent
    if difference := judging_difference(change.metric, earlier.summary, run.summary):
        yield f"{difference}; score both runs with the same --judge and settings"
    if then.failed + then.disputed > then.scored:
        yield f"most of its rows have no score in {earlier.path} ({figure_text.counts(then)}); make that run again"
    if lost_rows(change, p, options.tolerance):
        rows = change.ids(-change.coverage_gains)
        yield f"{counted(len(rows), 'question')} scored then can't be scored now: {figure_text.some_of(rows)}"


def _gate(change: Change, p: PValues, tests: int, run: Run, earlier: Run) -> GateResult:
    options, name, pairs = run.summary.setup.options, change.metric, len(change.paired)
    rule = f"{name} against {earlier.path}, with a tolerance of {options.tolerance:g}"
    if (obstacle := next(_obstacles(change, p, run, earlier), None)) or not pairs:
        return _not_measured(rule, obstacle or "no question is scored in both runs", name)
    difference = change.difference(by_document=False)
    estimate, allowed = change.estimate(difference), options.tolerance + 1e-9
    worst, best = change.gain_bounds(estimate)
    falls_alone = -change.gains.clip(max=0).sum() / pairs
    if is_worse(change, p, options.tolerance):
        outcome = GateOutcome.WORSE
    elif min(-worst, falls_alone) <= allowed:
        outcome = GateOutcome.NO_WORSE
    else:
        outcome = GateOutcome.UNSURE
    regressed = change.ids(-change.gains)
    parts = ["{}: {} [{}, {}] on {}".format(outcome, *figure_text.change(estimate, 3), counted(pairs, "question"))]
    if change.drop > 0:
        parts.append(f"{len(regressed):,} got worse: {figure_text.some_of(regressed)}")
    if outcome is not GateOutcome.WORSE:
        smallest = max(options.tolerance, difference.detectable(LEVEL / tests))
        parts.append(
            f"the smallest drop they could detect is {smallest:.2f}"
            if smallest <= 1
            else "too few to detect most drops"
        )
    return GateResult(
        rule=rule,
        passed=outcome is GateOutcome.NO_WORSE or (outcome is GateOutcome.UNSURE and options.if_unsure == "pass"),
        detail="; ".join(parts),
        outcome=outcome,
        metric=name,
        change=estimate,
        looks_worse=best < 0,
        regressed=regressed,
    )
