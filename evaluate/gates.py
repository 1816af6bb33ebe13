"""Rules that a run must meet: fixed levels, and no regression from an earlier run."""

import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ragtrial.config.scoring import EvaluationConfig
from ragtrial.errors import InputError, suggest
from ragtrial.evaluate.comparison import common_rows, pair
from ragtrial.evaluate.figures import SLICES
from ragtrial.evaluate.metrics.catalog import canonical, hint_for
from ragtrial.evaluate.outcomes import Outcome
from ragtrial.evaluate.report.wording import complement, counts, interval
from ragtrial.evaluate.results import Figure, GateResult, MetricInfo, Summary
from ragtrial.evaluate.runs import Run
from ragtrial.evaluate.stats.intervals import Estimate
from ragtrial.evaluate.stats.paired import ALPHA, holm

PRESET = "defaults"
_RULE = re.compile(r"\s*([^\s\[<>=]+)\s*(?:\[\s*(\w+)\s*=\s*(.*?)\s*\])?\s*(>=|<=|>|<)\s*(\d+\.?\d*|\.\d+)\s*")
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
    if match[2] and match[2] not in SLICES:
        raise InputError(f"The gate '{rule}' can't slice by '{match[2]}'. {suggest(match[2], SLICES)}")
    return Gate(canonical(match[1]), (match[2], match[3]) if match[2] else None, match[4], float(match[5]))


def named_gates(rules: Sequence[str]) -> list[Gate]:
    return [_parse(rule) for rule in rules if rule != PRESET]


def gates_for(rules: Sequence[str], metrics: Mapping[str, MetricInfo], rows: Sequence[Outcome] = ()) -> list[Gate]:
    """`rows`, if given, are checked for each slice, so that a typing slip is found before the run."""
    gates = named_gates(rules)
    for gate in gates:
        if gate.metric not in metrics:
            hint = hint_for(gate.metric, metrics).replace("Choose from", "They are")
            raise InputError(f"The gate '{gate}' needs {gate.metric}. Add it to --metrics. {hint}")
        if metrics[gate.metric].bounded and gate.level > 1:
            raise InputError(f"The gate '{gate}' is out of range. Scores run from 0 to 1: write 90% as 0.9.")
        values = {value for row in rows for value in SLICES[gate.slice[0]](row)} if gate.slice else set()
        if rows and gate.slice and gate.slice[1] not in values:
            raise InputError(f"No row is in the slice of the gate '{gate}'. {suggest(gate.slice[1], values)}")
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


def _untrustworthy(figure: Figure, options: EvaluationConfig) -> str | None:
    applicable = figure.scored + figure.failed + figure.disputed
    for count, allowed, what in (
        (figure.failed, options.max_failed, "failed"),
        (figure.disputed, options.max_disputed, "disputed"),
    ):
        if count > allowed * applicable + 1e-9:
            return f"{count} of {applicable} rows are {what}, and --max-{what} allows {allowed:.0%}"
    return None if figure.scored else "no row was scored"


def check_levels(summary: Summary) -> list[GateResult]:
    return [_check(gate, summary) for gate in gates_for(summary.setup.options.gates, summary.setup.metrics)]


def _check(gate: Gate, summary: Summary) -> GateResult:
    options, metric = summary.setup.options, summary.metrics[gate.metric]
    figure: Figure = metric
    if gate.slice:
        figure = summary.slices.get(gate.slice[0], {}).get(gate.slice[1], {}).get(gate.metric, Figure())
    if problem := _untrustworthy(figure, options):
        return GateResult(rule=str(gate), passed=False, detail=problem)
    estimate, what = Estimate.model_validate(figure.model_dump()), "the mean"
    if gate.slice and metric.pass_rate and metric.pass_rate.judge:
        what = "the mean, which labels don't correct in a slice,"
    if metric.yes_no and figure.pass_rate and figure.pass_rate.judge:
        if not (corrected := figure.pass_rate.corrected):
            return GateResult(rule=str(gate), passed=False, detail=f"not corrected: {figure.pass_rate.judge.refused}")
        estimate, what = complement(corrected) if metric.lower_is_better else corrected, "the corrected rate"
    value, detail = estimate.value, f"{what} is {interval(estimate, 3)}; {counts(figure)}"
    if options.gate_on == "bound":
        side = "lower" if gate.relation.startswith(">") else "upper"
        value, detail = estimate.low if side == "lower" else estimate.high, f"{detail}; the gate reads its {side} bound"
    return GateResult(rule=str(gate), passed=_HOLDS[gate.relation](round(value, 9), gate.level), detail=detail)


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
    """A metric fails when it has clearly dropped by more than the tolerance, and passes when it clearly has not."""
    options = run.summary.setup.options
    before, after = common_rows([earlier.rows.outcomes, run.rows.outcomes])
    names = regression_metrics(run.summary.setup.metrics, earlier)
    pairings = {name: pair(run, name, before, after, fixed_set=True) for name in names}
    tested = [paired for paired in pairings.values() if paired]
    p_values = holm(
        [
            p.difference.p_value(-p.sign * options.tolerance) if p.sign * p.difference.value < -options.tolerance else 1
            for p in tested
        ]
    )
    adjusted = {paired.metric: p for paired, p in zip(tested, p_values, strict=True)}
    results = [
        GateResult(rule=f"{name} is still scored, as in {earlier.path}", passed=False, detail=reason)
        for name, reason in run.summary.setup.left_out.items()
        if name in earlier.metrics and any(row.scores[name].status == "scored" for row in before)
    ]
    for name, paired in pairings.items():
        rule = f"{name} against {earlier.path}, with a tolerance of {options.tolerance:g}"
        problem = _untrustworthy(run.metrics[name], options)
        were_scored = sum(row.scores[name].status == "scored" for row in before)
        if paired and len(paired.rows) < were_scored / 2:
            problem = problem or f"only {len(paired.rows)} of the {were_scored} questions scored then are scored now"
        if problem or not paired:
            results.append(GateResult(rule=rule, passed=False, detail=problem or "no question is scored in both runs"))
            continue
        low, high = paired.difference.interval()
        unharmed = min(paired.sign * low, paired.sign * high) >= -options.tolerance
        outcome = "worse" if adjusted[name] < ALPHA else "no worse" if unharmed else "can't tell"
        smallest = options.tolerance + paired.difference.detectable(len(tested))
        power = (
            f"the smallest drop they could detect is {smallest:.2f}" if smallest <= 1 else "too few to detect any drop"
        )
        change = f"{paired.difference.value:+.3f} [{max(low, -1):+.3f}, {min(high, 1):+.3f}]"
        passed = outcome == "no worse" or (outcome == "can't tell" and options.if_unsure == "pass")
        results.append(
            GateResult(rule=rule, passed=passed, detail=f"{outcome}: {change} on {len(paired.rows)} questions; {power}")
        )
    return results
