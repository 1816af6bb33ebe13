"""A run in the terminal, and its exit status."""

import textwrap
from pathlib import Path

import typer

from ragtrial.cli.output import GATE_FAILED, INCOMPLETE, say
from ragtrial.evaluate.report import ci, wording
from ragtrial.evaluate.results import Summary
from ragtrial.evaluate.runs import REPORT, Run
from ragtrial.files import write_text

_WIDTH = 110


def _paragraph(text: str, first: str = "", rest: str = "") -> None:
    say(
        textwrap.fill(
            text, _WIDTH, initial_indent=first, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
        )
    )


def show(run: Run, as_json: bool = False) -> None:
    summary = run.summary
    say(wording.heading(summary))
    width = max(map(len, summary.metrics))
    for stage, metrics in wording.by_stage(summary).items():
        say(f"\n{stage.capitalize():<{width + 2}}  {'mean [95% interval]':<21} {'target':<16} rows")
        for name, metric in metrics.items():
            say(
                f"  {name:<{width}}  {wording.interval(metric):<21} {wording.target(metric):<16} "
                + wording.counts(metric)
            )
            for remark in wording.remarks(name, metric):
                say(f"      {remark}")
            if name == "injection_resistance":
                _by_technique(summary)
    say()
    if summary.diagnosis.causes:
        causes = (f"{count} {cause.replace('_', ' ')}" for cause, count in summary.diagnosis.causes.items())
        _paragraph(f"Failing rows: {', '.join(causes)}. {summary.diagnosis.advice or ''}")
    for note in wording.notes(summary):
        _paragraph(note, "- ", "  ")
    for gate in summary.gates:
        say(f"Gate {'passed' if gate.passed else 'FAILED'}: {gate.rule} ({gate.detail})")
    if not summary.complete:
        _paragraph(wording.incomplete(summary))
    if run.path:
        say(f"Report: {run.path / REPORT}")


def _by_technique(summary: Summary) -> None:
    for technique, figures in summary.slices.get("technique", {}).items():
        figure = figures["injection_resistance"]
        say(f"      {technique}: {wording.interval(figure)} ({wording.counts(figure)})")


def conclude(run: Run, junit: Path | None = None, markdown: Path | None = None) -> None:
    for path, render in ((junit, ci.junit), (markdown, ci.markdown)):
        if path:
            write_text(path, render(run.summary))
    if not run.passed:
        raise typer.Exit(GATE_FAILED if run.summary.complete else INCOMPLETE)
