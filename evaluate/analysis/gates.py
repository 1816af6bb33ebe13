"""The gates of `--gate`: fixed levels that a run's metrics must meet."""

import operator
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ragtrial.config.scoring import EvaluationConfig
from ragtrial.errors import InputError, suggest
from ragtrial.text.display import counted

from ..metrics.catalog import canonical, hint_for, traits_of
from ..run.schema import Figure, GateOutcome, GateResult, MetricInfo, Summary
from ..run.score_index import Outcome
from ..scoring.fields import HISTORY_UNSENT
from ..stats.intervals import Estimate
from .aggregate import SLICES, slices_of
from .coverage import is_skipped, rows_for
from .figure_text import counts, interval

PRESET = "defaults"
_RULE = re.compile(r"\s*([^\s\[<>=]+)\s*(?:\[\s*([^\]=]+?)\s*=\s*(.*?)\s*\])?\s*(>=|<=|>|<)\s*(\d+\.?\d*|\.\d+)\s*")
_HOLDS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


@dataclass(frozen=True)
class Gate:
    metric: str
    slice: tuple[str, str] | None
    relation: str
    level: float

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


def gates_for(rules: Sequence[str], metrics: Mapping[str, MetricInfo], rows: Sequence[Outcome] = ()) -> list[Gate]:
    """Parse and check the rules. If `rows` are given, each slice must hold one, which catches typos before the run."""
    gates = named_gates(rules)
    for gate in gates:
        if gate.metric not in metrics:
            hint = hint_for(gate.metric, metrics).replace("Choose from", "They are")
            raise InputError(f"The gate '{gate}' needs {gate.metric}. Add it to --metrics. {hint}")
        if metrics[gate.metric].bounded and gate.level > 1:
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


def _check_slice(gate: Gate, kind: str, value: str, rows: Sequence[Outcome]) -> None:
    if kind not in (kinds := {*SLICES, *(name for row in rows for name, _ in row.columns)}):
        raise InputError(f"The gate '{gate}' can't slice by '{kind}'. {suggest(kind, sorted(kinds))}")
    if value not in (values := {each for row in rows for each in slices_of(row, kind)}):
        raise InputError(f"No row is in the slice of the gate '{gate}'. {suggest(value, values)}")


def history_unsent(rows: Iterable[Outcome], metric: str) -> str | None:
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


def _too_few_scored(gate: Gate, figure: Figure, metric: MetricInfo, rows: Sequence[Outcome]) -> str | None:
    """Return a message if the metric scored under half of the rows that it is meant for, or some were not asked."""
    sliced = [row for row in rows if not gate.slice or gate.slice[1] in slices_of(row, gate.slice[0])]
    within = rows_for(sliced, gate.metric, in_slice=bool(gate.slice))
    if unsent := history_unsent(within, gate.metric):
        return unsent
    reasons = Counter(row.scores[gate.metric].reason for row in within if is_skipped(row, gate.metric, metric))
    if reasons.total() <= figure.scored:
        return None if figure.scored else "no row was scored"
    reason, count = reasons.most_common(1)[0]
    scored = f"only {figure.scored} of {figure.scored + reasons.total()} rows" if figure.scored else "no row"
    return f"{scored} could be scored, and a gate needs half; for {count}, {reason or 'it did not apply'}"


def check_levels(summary: Summary, rows: Sequence[Outcome]) -> list[GateResult]:
    return [_check(gate, summary, rows) for gate in gates_for(summary.setup.options.gates, summary.setup.metrics)]


def _check(gate: Gate, summary: Summary, rows: Sequence[Outcome]) -> GateResult:
    def result(outcome: GateOutcome, detail: str) -> GateResult:
        passed = outcome is GateOutcome.MET
        return GateResult(rule=str(gate), passed=passed, detail=detail, outcome=outcome, metric=gate.metric)

    options, metric = summary.setup.options, summary.metrics[gate.metric]
    figure: Figure = metric
    if gate.slice:
        figure = summary.slices.get(gate.slice[0], {}).get(gate.slice[1], {}).get(gate.metric, Figure())
    if problem := too_many_unscored(figure, options) or _too_few_scored(gate, figure, metric, rows):
        return result(GateOutcome.NOT_MEASURED, problem)
    estimate, what = Estimate.model_validate(figure.model_dump()), "the mean"
    if gate.slice and metric.pass_rate and metric.pass_rate.judge:
        what = "the mean, which labels don't correct in a slice,"
    if metric.yes_no and (passes := figure.pass_rate) and passes.judge and not passes.judge.advisory:
        if not metric.corrected:
            return result(GateOutcome.NOT_MEASURED, f"not corrected: {passes.judge.refused}")
        estimate, what = metric.corrected, "the corrected rate"
    value, detail = estimate.value, f"{what} is {interval(estimate, 3)}; {counts(figure)}"
    if options.gate_on == "bound" and not (gate.level == 0 and traits_of(gate.metric).for_restricted):  # no bound is 0
        side = "lower" if gate.relation.startswith(">") else "upper"
        value, detail = estimate.low if side == "lower" else estimate.high, f"{detail}; the gate reads its {side} bound"
    return result(GateOutcome.MET if _HOLDS[gate.relation](round(value, 9), gate.level) else GateOutcome.MISSED, detail)
