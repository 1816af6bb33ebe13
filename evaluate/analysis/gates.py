"""The gates of `--gate`: fixed levels that a run's metrics must meet."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ragtrial.config.scoring import EvaluationConfig
from ragtrial.errors import InputError, suggest
from ragtrial.text.display import counted

from ..metrics.catalog import canonical, hint_for, traits_of
from ..run.schema import Figure, GateOutcome, GateResult, MetricInfo, Summary
from ..run.score_index import IndexedRow
from ..scoring.fields import HISTORY_UNSENT, NEEDS_REVIEW
from ..stats.intervals import Estimate
from .aggregate import SLICES, slices_of
from .coverage import is_skipped, rows_for
from .figure_text import counts, interval
from .resources import RESOURCES, originals

PRESET = "defaults"
_WORST_NAMED = 5
_RULE = re.compile(r"\s*([^\s\[<>=]+)\s*(?:\[\s*([^\]=]+?)\s*=\s*(.*?)\s*\])?\s*(>=|<=|>|<)\s*(\d+\.?\d*|\.\d+)\s*")
_HOLDS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


@dataclass(frozen=True)
class Gate:
    metric: str
    slice: tuple[str, str] | None
    relation: str
    level: float

    def sliced(self, rows: Sequence[IndexedRow]) -> list[IndexedRow]:
        return [row for row in rows if not self.slice or self.slice[1] in slices_of(row, self.slice[0])]

    def holds(self, value: float) -> bool:
        return bool(_HOLDS[self.relation](round(value, 9), self.level))

    def worst(self, rows: Sequence[IndexedRow], read: Callable[[IndexedRow], float | None]) -> list[str]:
        """The ids of the rows that miss the level by most."""
        missing = [(value, row.id) for row in rows if (value := read(row)) is not None and not self.holds(value)]
        return [name for _, name in sorted(missing, key=lambda each: -abs(each[0] - self.level))[:_WORST_NAMED]]

    def result(self, outcome: GateOutcome, detail: str, worst: Sequence[str] = ()) -> GateResult:
        passed = outcome is GateOutcome.MET
        named = [] if passed else list(worst)
        return GateResult(
            rule=str(self), passed=passed, detail=detail, outcome=outcome, metric=self.metric, worst=named
        )

    def __str__(self) -> str:
        return f"{self.metric}{'[{}={}]'.format(*self.slice) if self.slice else ''}{self.relation}{self.level:g}"


def _parse(rule: str) -> Gate:
    match = _RULE.fullmatch(rule)
    if not match:
        raise InputError(
            f"The gate '{rule}' is not a rule. Write it in quotes, like 'faithfulness>=0.9' or "
            f"'correctness[tag=billing]>=1', or give '{PRESET}'."
        )
    return Gate(canonical(match[1]), (match[2], match[3]) if match[2] else None, match[4], float(match[5]))


def named_gates(rules: Sequence[str]) -> list[Gate]:
    """Parse the rules that name a metric, which is all but `defaults`."""
    return [_parse(rule) for rule in rules if rule != PRESET]


def gates_for(rules: Sequence[str], metrics: Mapping[str, MetricInfo], rows: Sequence[IndexedRow] = ()) -> list[Gate]:
    """Parse and check the rules. If `rows` are given, each slice must hold one, which catches typos before the run."""
    gates = named_gates(rules)
    for gate in gates:
        if gate.metric not in metrics and gate.metric not in RESOURCES:
            hint = hint_for(gate.metric, [*metrics, *RESOURCES]).replace("Choose from", "They are")
            raise InputError(f"The gate '{gate}' needs {gate.metric}. Add it to --metrics. {hint}")
        if gate.metric in metrics and metrics[gate.metric].bounded and gate.level > 1:
            raise InputError(f"The gate '{gate}' is out of range. Scores run from 0 to 1: write 90% as 0.9.")
        if rows and gate.slice:
            _check_slice(gate, *gate.slice, rows)
    if PRESET in rules:
        preset = [
            Gate(name, None, "<=" if metric.lower_is_better else ">=", metric.threshold)
            for name, metric in metrics.items()
            if metric.threshold is not None
        ]
        if not preset:
            raise InputError(f"The gate '{PRESET}' holds metrics to their targets, and none here has one. Give a rule.")
        gates = [*preset, *gates]
    return gates


def _check_slice(gate: Gate, kind: str, value: str, rows: Sequence[IndexedRow]) -> None:
    if kind not in (kinds := {*SLICES, *(name for row in rows for name, _ in row.columns)}):
        raise InputError(f"The gate '{gate}' can't slice by '{kind}'. {suggest(kind, sorted(kinds))}")
    if value not in (values := {each for row in rows for each in slices_of(row, kind)}):
        raise InputError(f"No row is in the slice of the gate '{gate}'. {suggest(value, values)}")


def history_unsent(rows: Iterable[IndexedRow], metric: str) -> str | None:
    """Return a message if the metric lacks some rows because the target takes no history."""
    unsent = sum(row.history_unsent and row.scores[metric].reason == HISTORY_UNSENT for row in rows)
    return f"the target takes no history, so {counted(unsent, 'follow-up')} could not be asked" if unsent else None


def too_many_unscored(figure: Figure, options: EvaluationConfig) -> str | None:
    """Return a message if more rows failed or are disputed than the options allow."""
    applicable = figure.scored + figure.failed + figure.disputed
    for count, allowed, what in (
        (figure.failed, options.max_failed, "failed"),
        (figure.disputed, options.max_disputed, "disputed"),
    ):
        if count > allowed * applicable + 1e-9:
            return f"{count} of {applicable} rows are {what}, and --max-{what} allows {allowed:.0%}"
    return None


def _too_few_scored(gate: Gate, figure: Figure, metric: MetricInfo, rows: Sequence[IndexedRow]) -> str | None:
    """Return a message if the metric scored under half of the rows that it is meant for, or some were not asked."""
    within = rows_for(gate.sliced(rows), gate.metric, in_slice=bool(gate.slice))
    if unsent := history_unsent(within, gate.metric):
        return unsent
    reasons = Counter(row.scores[gate.metric].reason for row in within if is_skipped(row, gate.metric, metric))
    if reasons.total() <= figure.scored:
        return None if figure.scored else "no row was scored"
    reason, count = reasons.most_common(1)[0]
    scored = f"only {figure.scored} of {figure.scored + reasons.total()} rows" if figure.scored else "no row"
    return f"{scored} could be scored, and a gate needs half; for {count}, {reason or 'it did not apply'}"


def check_levels(summary: Summary, rows: Sequence[IndexedRow]) -> list[GateResult]:
    options = summary.setup.options
    return [
        _check(gate, summary, rows) if gate.metric in summary.metrics else _check_resource(gate, options, rows)
        for gate in gates_for(options.gates, summary.setup.metrics)
    ]


def _check_resource(gate: Gate, options: EvaluationConfig, rows: Sequence[IndexedRow]) -> GateResult:
    resource = RESOURCES[gate.metric]
    within = [row for row in originals(gate.sliced(rows)) if all(m.reason != NEEDS_REVIEW for m in row.scores.values())]
    if not (measured := resource.measure(within)):
        timed = "only HTTP, Python and endpoint targets are timed, and recorded answers need a `latency` column"
        remedy = timed if resource.unit == "seconds" else "set usage_path, or return `usage` from a Python target"
        return gate.result(GateOutcome.NOT_MEASURED, f"it was not recorded: {remedy}")
    # A refusal may use no tokens, so it need not report any.
    lacking = sum(resource.read(row) is None and not row.unanswered for row in within)
    if lacking > options.max_failed * len(within) + 1e-9:
        detail = f"{lacking} of {len(within)} rows don't record it, and --max-failed allows {options.max_failed:.0%}"
        return gate.result(GateOutcome.NOT_MEASURED, detail)
    value, detail = measured.value, f"it is {resource.interval(measured)}, over {counted(measured.rows, 'answer')}"
    if options.gate_on == "bound":
        if (bound := measured.low if gate.relation.startswith(">") else measured.high) is None:
            return gate.result(GateOutcome.NOT_MEASURED, f"{detail}; the gate reads a bound, which takes more answers")
        value, detail = bound, f"{detail}; the gate reads its bound"
    outcome = GateOutcome.MET if gate.holds(value) else GateOutcome.MISSED
    return gate.result(outcome, detail, gate.worst(within, resource.read))


def _check(gate: Gate, summary: Summary, rows: Sequence[IndexedRow]) -> GateResult:
    options, metric = summary.setup.options, summary.metrics[gate.metric]
    figure: Figure = metric
    if gate.slice:
        figure = summary.slices.get(gate.slice[0], {}).get(gate.slice[1], {}).get(gate.metric, Figure())
    if problem := too_many_unscored(figure, options) or _too_few_scored(gate, figure, metric, rows):
        return gate.result(GateOutcome.NOT_MEASURED, problem)
    estimate, what = Estimate.model_validate(figure.model_dump()), "the mean"
    if gate.slice and metric.pass_rate and metric.pass_rate.judge:
        what = "the mean, which labels don't correct in a slice,"
    if metric.yes_no and (passes := figure.pass_rate) and passes.judge and not passes.judge.advisory:
        if not metric.corrected:
            return gate.result(GateOutcome.NOT_MEASURED, f"not corrected: {passes.judge.refused}")
        estimate, what = metric.corrected, "the corrected rate"
    value, detail = estimate.value, f"{what} is {interval(estimate, 3)}; {counts(figure)}"
    # A gate for zero leaks reads the estimate, because an upper bound is never 0.
    if options.gate_on == "bound" and not (gate.level == 0 and traits_of(gate.metric).for_restricted):
        side = "lower" if gate.relation.startswith(">") else "upper"
        value, detail = estimate.low if side == "lower" else estimate.high, f"{detail}; the gate reads its {side} bound"
    within = rows_for(gate.sliced(rows), gate.metric, in_slice=bool(gate.slice))
    worst = gate.worst(within, lambda row: row.scores[gate.metric].value)
    return gate.result(GateOutcome.MET if gate.holds(value) else GateOutcome.MISSED, detail, worst)
