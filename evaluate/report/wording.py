"""Figures in words, the same in the terminal, the page and Markdown."""

from collections.abc import Iterator, Mapping
from typing import Any

from ragtrial.evaluate.metrics.declaration import STAGES
from ragtrial.evaluate.results import Figure, MetricSummary, Summary
from ragtrial.evaluate.stats.intervals import Estimate
from ragtrial.records import Row


def interval(estimate: Estimate | Figure, digits: int = 2) -> str:
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return "no score"
    while digits < 6 and round(estimate.low, digits) == round(estimate.high, digits):  # never a seemingly exact figure
        digits += 1
    return f"{estimate.value:.{digits}f} [{estimate.low:.{digits}f}, {estimate.high:.{digits}f}]"


def complement(estimate: Estimate) -> Estimate:
    return Estimate(value=1 - estimate.value, low=1 - estimate.high, high=1 - estimate.low)


def shortened(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1] + "…"


def counts(figure: Figure) -> str:
    others = {"n/a": figure.not_applicable, "disputed": figure.disputed, "failed": figure.failed}
    return ", ".join([f"{figure.scored} scored", *(f"{count} {name}" for name, count in others.items() if count)])


def target(metric: MetricSummary) -> str:
    if metric.threshold is None:
        return "lower is better" if metric.lower_is_better else ""
    outcome = {True: " met", False: " MISSED", None: ""}[metric.meets_target]
    return f"{'<=' if metric.lower_is_better else '>='} {metric.threshold:.2f}{outcome}"


def remarks(name: str, metric: MetricSummary) -> Iterator[str]:
    """What else there is to say under a metric's line."""
    passes = metric.pass_rate
    if name == "fully_faithful" and passes:
        corrected = f"; corrected {interval(complement(passes.corrected))}" if passes.corrected else ""
        yield f"hallucination rate {interval(complement(passes))}{corrected}"
    if metric.labels and name not in ("abstention", "over_refusal"):
        yield ", ".join(f"{count} {label}" for label, count in metric.labels.items())
    if passes and (judge := passes.judge):
        outcome = f"corrected {interval(passes.corrected)}" if passes.corrected else f"not corrected: {judge.refused}"
        yield f"pass rate {outcome}; the judge alone said {interval(passes)}"
        rates = (interval(rate) if rate else "unknown" for rate in (judge.sensitivity, judge.specificity))
        yield (
            f"{judge.labels} labels ({judge.method}): sensitivity {next(rates)} on true passes, "
            f"specificity {next(rates)} on true fails; judge good enough: {judge.good_enough}"
        )
    if votes := [
        f"{what} {interval(rate)}"
        for what, rate in (("flip rate", metric.flip_rate), ("agreement", metric.agreement))
        if rate
    ]:
        yield "; ".join(votes)
    if metric.pass_rate_if_disputes_fail and metric.pass_rate_if_disputes_pass:
        yield (
            f"pass rate {interval(metric.pass_rate_if_disputes_fail)} if disputed rows fail, "
            f"{interval(metric.pass_rate_if_disputes_pass)} if they pass"
        )
    if not metric.scored and metric.reasons:
        yield "; ".join(f"{count}: {shortened(reason, 160)}" for reason, count in list(metric.reasons.items())[:3])


def by_stage(summary: Summary) -> dict[str, dict[str, MetricSummary]]:
    stages = {stage: {n: m for n, m in summary.metrics.items() if m.stage == stage} for stage in STAGES}
    return {stage: metrics for stage, metrics in stages.items() if metrics}


def heading(summary: Summary) -> str:
    options = summary.setup.options
    judges = dict.fromkeys(judge for metric in summary.metrics.values() for judge in metric.judges)
    parts = [
        f"{summary.rows} rows of {options.dataset}",
        f"target {options.target}" if options.target else "recorded answers",
    ]
    parts += [f"judged by {', '.join(judges)}"] if judges else []
    if summary.latency:
        parts.append(f"latency {summary.latency.median:.2f} s (95% within {summary.latency.p95:.2f} s)")
    return "; ".join(parts)


def incomplete(summary: Summary) -> str:
    reasons = (r for metric in summary.metrics.values() for r in metric.reasons if " failed: " in r or "has no" in r)
    example = shortened(next(reasons, ""), 400)
    return f"Incomplete: {summary.failed_rows} of {summary.rows} rows failed, and are in no figure. {example}".strip()


def notes(summary: Summary) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in summary.setup.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    return [
        *(f"Left out {', '.join(names)}: {reason}." for reason, names in by_reason.items()),
        *summary.notes,
        *summary.gate_notes,
    ]


def scored_in(slices: Mapping[str, Mapping[str, Figure]]) -> list[str]:
    """The metrics that apply to some slice."""
    names = next(iter(slices.values()))
    return [n for n in names if any(each[n].scored + each[n].failed + each[n].disputed for each in slices.values())]


def claims(row: Row) -> list[dict[str, Any]]:
    tables = (
        row.scores[name].details.get("claims") for name in ("faithfulness", "fully_faithful") if name in row.scores
    )
    return next(filter(None, tables), [])
