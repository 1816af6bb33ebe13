"""The wording that the terminal, the HTML pages and Markdown share."""

from collections.abc import Iterator, Sequence
from typing import Literal

from ragtrial.io.paths import short_path, short_spec
from ragtrial.text.display import counted
from ragtrial.text.display import shortened as shortened

from ..analysis.comparison import Comparison, Difference
from ..analysis.figure_text import change as change
from ..analysis.figure_text import counts as counts
from ..analysis.figure_text import figures as figures
from ..analysis.figure_text import interval as interval
from ..analysis.figure_text import some_of
from ..analysis.resources import RESOURCES
from ..metrics.catalog import traits_of
from ..metrics.declaration import STAGES
from ..run.schema import Direction, Figure, GateOutcome, GateResult, MetricSummary, PassRate, Summary
from ..stats.intervals import complement

Tone = Literal["good", "bad", "warn", "plain"]
_PASSED_GATES_SHOWN = 4


def gate_tone(gate: GateResult) -> Tone:
    return "bad" if not gate.passed else "warn" if gate.looks_worse else "good"


def gate_status(gate: GateResult) -> str:
    return "FAILED" if not gate.passed else "passed, but looks worse" if gate.looks_worse else "passed"


def gates_to_show(summary: Summary) -> tuple[list[GateResult], list[GateResult]]:
    """Split the gates into those to list, failed ones first, and passed ones to collapse when there are many."""
    failed, doubtful, passed = ([g for g in summary.gates if gate_tone(g) == tone] for tone in ("bad", "warn", "good"))
    return (failed + doubtful, passed) if len(passed) > _PASSED_GATES_SHOWN else (failed + doubtful + passed, [])


def folded_gates(gates: Sequence[GateResult]) -> str:
    unsure = sum(gate.outcome is GateOutcome.UNSURE for gate in gates)
    return f"{len(gates)} gates passed" + (f"; for {unsure}, these questions can't rule out a drop" if unsure else "")


def target(metric: MetricSummary) -> str:
    if metric.threshold is None:
        return "lower is better" if metric.lower_is_better else ""
    outcome = {True: " met", False: " MISSED", None: ""}[metric.meets_target]
    return f"{'<=' if metric.lower_is_better else '>='} {level(metric.threshold)}{outcome}"


def level(threshold: float) -> str:
    """Format a threshold with two decimals, or more if it has more."""
    return f"{threshold:.2f}" if round(threshold, 2) == threshold else f"{threshold:g}"


def remarks(name: str, metric: MetricSummary) -> Iterator[str]:
    """Yield the extra lines to show under a metric."""
    passes, traits = metric.pass_rate, traits_of(name)
    if traits.complement and passes:
        corrected = f"; corrected {interval(complement(passes.corrected))}" if passes.corrected else ""
        yield f"{traits.complement} {interval(complement(passes))}{corrected}"
    if metric.labels and traits.show_labels:
        yield ", ".join(f"{count} {label}" for label, count in metric.labels.items())
    if passes:
        yield from correction(passes)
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


def correction(passes: PassRate) -> Iterator[str]:
    if judge := passes.judge:
        outcome = f"corrected {interval(passes.corrected)}" if passes.corrected else f"not corrected: {judge.refused}"
        yield f"pass rate {outcome}; the judge alone said {interval(passes)}"
        on_passes, on_fails = (interval(rate) if rate else "unknown" for rate in (judge.sensitivity, judge.specificity))
        yield (
            f"{judge.labels} labels ({judge.method}): sensitivity {on_passes} on true passes, "
            f"specificity {on_fails} on true fails; judge good enough: {judge.good_enough}"
        )


def by_stage(summary: Summary) -> dict[str, dict[str, MetricSummary]]:
    stages = {stage: {n: m for n, m in summary.metrics.items() if m.stage == stage} for stage in STAGES}
    return {stage: metrics for stage, metrics in stages.items() if metrics}


def judges_of(summary: Summary) -> list[str]:
    return list(dict.fromkeys(short_spec(judge) for metric in summary.metrics.values() for judge in metric.judges))


def dataset(summary: Summary) -> str:
    setup = summary.setup
    version = f" (version {setup.dataset_version})" if setup.dataset_version else ""
    commit = f" at {setup.dataset_commit[:8]}" if setup.dataset_commit else ""
    return short_path(setup.options.dataset) + version + commit


def created(summary: Summary) -> str:
    return f"{summary.setup.created[:16].replace('T', ' ')} UTC"


def release(summary: Summary) -> str:
    """The run's name and commit, as far as it has them."""
    name, commit = summary.setup.name, summary.setup.commit
    return " at ".join(filter(None, [name, f"commit {commit.short}" if commit else None]))


def heading(summary: Summary) -> str:
    options, judges = summary.setup.options, judges_of(summary)
    parts = [
        *filter(None, [release(summary)]),
        f"{'smoke test on ' * bool(summary.setup.limited_from)}{counted(summary.rows, 'row')} of {dataset(summary)}",
        f"target {short_spec(options.target)}" if options.target else "recorded answers",
    ]
    parts += [f"judged by {', '.join(judges)}"] if judges else []
    if summary.latency:
        parts.append(f"latency {duration(summary.latency.median)} (95%: {duration(summary.latency.p95)})")
    for name, words in (("tokens_per_answer", "{} tokens per answer"), ("cost_per_answer", "cost {} per answer")):
        if measured := summary.resources.get(name):
            parts.append(words.format(RESOURCES[name].text(measured.value)))
    return "; ".join(parts)


def incomplete(summary: Summary) -> str:
    commonest = [f"{count:,}: {shortened(reason, 300)}" for reason, count in list(summary.failures.items())[:2]]
    return (
        f"Incomplete: {summary.failed_rows:,} of {summary.rows:,} rows failed, and are left out of the figures that "
        f"they failed on. {'; '.join(commonest)}"
    ).strip()


def duration(seconds: float) -> str:
    return RESOURCES["latency_p50"].text(seconds)


def notes(summary: Summary) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in summary.setup.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    return [
        *(f"Left out {', '.join(names)}: {reason}." for reason, names in by_reason.items()),
        *summary.notes,
        *summary.gate_notes,
    ]


def outcomes(figure: Figure) -> str:
    """Like `counts`, but with the scored rows counted by label."""
    labels = [f"{count} {label}" for label, count in figure.labels.items()]
    return ", ".join([*labels, *counts(figure).split(", ")[bool(labels) :]])


def labelled(summary: Summary) -> dict[str, PassRate]:
    return {name: rate for name, metric in summary.metrics.items() if (rate := metric.pass_rate) and rate.judge}


def fallen_rows(differences: Sequence[Difference]) -> list[str]:
    """The rows behind each metric that fell or lost rows. Metrics with the same rows share a line."""
    metrics: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for each in differences:
        for what, ids in (("Worse on", each.regressed if each.fell else []), ("No longer scored on", each.lost_rows)):
            if ids:
                metrics.setdefault((what, tuple(ids)), []).append(each.metric)
    return [f"{what} {', '.join(names)}: {some_of(ids)}" for (what, ids), names in metrics.items()]


def pairs(difference: Difference) -> str:
    unpaired = f", {difference.unpaired:,} scored in one run only" if difference.unpaired else ""
    return counted(difference.pairs, "pair") + unpaired


def many_tests(comparison: Comparison) -> str:
    """Return a note on why a verdict and its interval seem to disagree, if any do."""
    if all((each.verdict is Direction.UNSURE) == (each.low <= 0 <= each.high) for each in comparison.differences):
        return ""
    return (
        "A verdict allows for the other comparisons, so an interval may miss zero and still be a tie. An interval "
        "allows for other documents than these, so it may hold zero though these questions clearly got worse."
    )
