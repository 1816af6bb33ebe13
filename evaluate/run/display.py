"""A run as Python shows it: in a notebook, at a prompt, and in a failed test."""

from collections.abc import Iterator

from ragtrial.html.notebook import display
from ragtrial.records import Row
from ragtrial.text.display import counted, printable, shortened

from .rows import Rows
from .schema import GateResult, MetricSummary, Summary

_QUESTIONS_SHOWN = 5  # for each gate
_TEXT_LENGTH = 200


def title(summary: Summary) -> str:
    setup, failed = summary.setup, sum(not gate.passed for gate in summary.gates)
    size = f"{summary.rows:,} of {setup.limited_from:,} rows" if setup.limited_from else counted(summary.rows, "row")
    what = " ".join(filter(None, ["Smoke test" if setup.limited_from else "Run", setup.name, f"on {size}"]))
    if not summary.complete:
        return f"{what}: incomplete, as {counted(summary.failed_rows, 'row')} failed"
    gates = counted(len(summary.gates), "gate")
    return f"{what}: {f'{failed} of {gates} failed' if failed else f'{gates} passed' if summary.gates else 'no gates'}"


def one_line(summary: Summary, rows: Rows) -> str:
    """What `repr` gives. pytest prints it for a failed `assert run.passed`, so it names the worst question."""
    parts = [title(summary)]
    if gate := next((gate for gate in summary.gates if not gate.passed), None):
        parts += [gate.rule, *(f"worst: {shortened(row.input, 80)!r}" for row in _worst(gate, rows)[:1])]
    return printable(f"<{'; '.join(parts)}>")


def failure_text(summary: Summary, rows: Rows) -> str:
    """Say why the run did not pass: each failed gate, with the questions that did worst on it."""
    lines = [title(summary)]
    if not summary.complete:
        lines += [f"  {count:,}: {shortened(reason, _TEXT_LENGTH)}" for reason, count in summary.failures.items()]
    for gate in (gate for gate in summary.gates if not gate.passed):
        lines += ["", f"{gate.rule}: {gate.detail}"]
        lines += [line for row in _worst(gate, rows) for line in _row_lines(row, gate.metric or "")]
    return printable("\n".join(lines))


def notebook_html(summary: Summary) -> str:
    def cells(name: str, metric: MetricSummary) -> list[str]:
        figure = metric.corrected or metric
        value = "no score" if figure.value is None else f"{figure.value:.2f} [{figure.low:.2f}, {figure.high:.2f}]"
        target = "" if metric.threshold is None else f"{'≤' if metric.lower_is_better else '≥'} {metric.threshold:g}"
        outcome = {True: " met", False: " missed", None: ""}[metric.meets_target]
        return [name, value + ", corrected" * bool(metric.corrected), target + outcome, f"{metric.scored:,}"]

    lines = [f"Failed: {gate.rule} ({gate.detail})" for gate in summary.gates if not gate.passed]
    lines += filter(None, [summary.diagnosis.advice])
    header = ["Metric", "Mean [95% interval]", "Target", "Rows scored"]
    return display(title(summary), lines, header, (cells(*each) for each in summary.metrics.items()))


def _worst(gate: GateResult, rows: Rows) -> list[Row]:
    positions = {entry.id: entry.position for entry in rows.indexed}
    return [rows[positions[name]] for name in (gate.worst or gate.regressed)[:_QUESTIONS_SHOWN] if name in positions]


def _row_lines(row: Row, metric: str) -> Iterator[str]:
    score = row.scores.get(metric)
    yield f"  {shortened(row.id, 60)}: {shortened(row.input, _TEXT_LENGTH)}"
    details = {
        "answer": row.output,
        "reference": row.reference,
        "retrieved": ", ".join(dict.fromkeys(row.retrieved_ids or ())),
        "relevant": ", ".join(row.relevant_ids) if row.retrieved_ids is not None else None,
        metric: score and score.value is not None and ", ".join(filter(None, [f"{score.value:.2f}", score.reason])),
        "latency": not score and row.latency and f"{row.latency:.2f} s",
        "usage": not score and ", ".join(f"{key} {amount:g}" for key, amount in (row.target_usage or {}).items()),
        "cause": row.cause,
    }
    yield from (f"    {name}: {shortened(str(text), _TEXT_LENGTH)}" for name, text in details.items() if text)
