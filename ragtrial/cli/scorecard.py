"""Printing a run's scorecard, and choosing the exit status."""

from pathlib import Path
from typing import Any

import typer

from ragtrial.cli.output import (
    COLOURS,
    GATE_FAILED,
    INCOMPLETE,
    quoted,
    say,
    say_json,
    say_line,
    say_next,
    say_usage,
    say_wrapped,
)
from ragtrial.cli.summaries import write_markdown
from ragtrial.evaluate.report import ci, headlines, phrases, variant_text
from ragtrial.evaluate.run.schema import MetricSummary, Summary
from ragtrial.evaluate.run.store import REPORT, Run
from ragtrial.io.files import write_text
from ragtrial.io.paths import ELIDED


def as_dict(run: Run) -> dict[str, Any]:
    """What --json prints: summary.json, with whether the run passed, its headline and where it is."""
    about = {"passed": run.passed, "headline": vars(headlines.of_run(run.summary)), "path": run.path and str(run.path)}
    return about | run.summary.model_dump(mode="json")


def show(run: Run, as_json: bool = False, *, usage: bool = True) -> None:
    """Print the scorecard. The verdict comes last, so that it stays on the screen."""
    if as_json:
        say_json(as_dict(run))
        return
    summary = run.summary
    say_wrapped(phrases.heading(summary), bold=True)
    _show_metrics(summary)
    _show_variants(summary)
    say()
    for note in phrases.notes(summary):
        say_wrapped(note, "- ", "  ")
    if usage:
        say_usage(summary.setup.usage)
    _show_verdict(summary)
    if run.path:
        say_line(f"Report: {run.path / REPORT}")
        say_next(*_next_commands(summary, run.path))


def _show_metrics(summary: Summary) -> None:
    width = max(map(len, summary.metrics))
    say_line(f"{'':<{width + 2}}  {'mean [95% interval]':<20} {'target':<15} rows")
    for stage, metrics in phrases.by_stage(summary).items():
        say(stage.capitalize(), bold=True)
        for name, metric in metrics.items():
            say_line(
                f"  {name:<{width}}  {phrases.interval(metric):<20} {phrases.target(metric):<15} "
                + phrases.counts(metric),
                colour=_colour(metric),
            )
            for remark in [*phrases.remarks(name, metric), *_successful_attacks(summary, name)]:
                say_wrapped(remark, " " * 6, " " * 8)


def _show_variants(summary: Summary) -> None:
    if summary.variants:
        say(variant_text.TITLE, bold=True)
    for found in variant_text.findings(summary):
        say_wrapped(found.headline, "  ", "    ", colour=None if found.tone == "good" else COLOURS[found.tone])
        for line in filter(None, [found.broke, *found.unscored, found.variation.advice]):
            say_wrapped(line, " " * 6, " " * 8)


def _colour(metric: MetricSummary) -> str | None:
    return COLOURS["bad" if metric.meets_target is False else "warn" if metric.failed else "plain"]


def _successful_attacks(summary: Summary, name: str) -> list[str]:
    """A remark on the attack techniques that worked, for injection_resistance."""
    techniques = summary.slices.get("technique", {}) if name == "injection_resistance" else {}
    worked = [
        f"{technique} ({count} of {figures[name].scored})"
        for technique, figures in techniques.items()
        if (count := figures[name].labels.get("hijacked"))
    ]
    return [f"hijacked by {', '.join(worked)}"] if worked else []


def _show_verdict(summary: Summary) -> None:
    verdict = headlines.of_run(summary)
    say()
    if summary.complete:
        say_wrapped(verdict.text, colour=COLOURS[verdict.tone], bold=True)
    else:
        say_wrapped(phrases.incomplete(summary), colour=COLOURS["warn"], bold=True)
    shown, folded = phrases.gates_to_show(summary)
    for gate in shown:
        line = f"Gate {phrases.gate_status(gate)}: {gate.rule} ({gate.detail})"
        say_wrapped(line, "  ", "    ", colour=None if (tone := phrases.gate_tone(gate)) == "good" else COLOURS[tone])
    if folded:
        say_wrapped(f"{phrases.folded_gates(folded)}. The report has each.", "  ", "    ")
    if summary.diagnosis.causes:
        causes = (f"{count} {cause.replace('_', ' ')}" for cause, count in summary.diagnosis.causes.items())
        say_wrapped(f"Failing rows: {', '.join(causes)}.")
    if summary.diagnosis.advice:
        say_wrapped(summary.diagnosis.advice)


def _next_commands(summary: Summary, folder: Path) -> list[str]:
    run, against = quoted(folder), summary.setup.options.against
    if not summary.complete:
        retry = "the same `ragtrial evaluate` command with --resume, and no --overwrite, tries only the failed rows"
        remedies = {
            "missing_field": "fill in what those rows lack, and repeat the command; or raise --max-failed",
            "wrong_language": f"ragtrial evaluate {run} --judge openai:MODEL --out ANOTHER_RUN    # not only English",
        }
        return list(dict.fromkeys(remedies.get(kind, retry) for kind in summary.failure_kinds))
    against = None if against and (against.startswith(ELIDED) or Path(against) == folder) else against
    compare = f"ragtrial compare {quoted(against)} {run}" if against else f"ragtrial compare {run} ANOTHER_RUN"
    judged = any(metric.judges and metric.pass_rate for metric in summary.metrics.values())
    if summary.setup.labels or not judged:
        return [compare]
    label = f"ragtrial label {run}    # measure the judge on these rows"
    return [compare, label] if against else [label, compare]


def conclude(run: Run, junit: Path | None = None, markdown: Path | None = None) -> None:
    """Write the summaries for CI, and exit with a failing status if the run did not pass."""
    if junit:
        write_text(junit, ci.junit(run.summary))
    if markdown:
        write_markdown(markdown, ci.markdown(run.summary))
    if not run.passed:
        raise typer.Exit(GATE_FAILED if run.summary.complete else INCOMPLETE)
