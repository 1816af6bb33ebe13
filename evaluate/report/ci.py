"""A run for continuous integration: JUnit XML, and Markdown for a pull request."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ragtrial.evaluate.report import wording
from ragtrial.evaluate.results import Summary
from ragtrial.text import printable


def junit(summary: Summary) -> str:
    """A test case for each gate, and one for the run being complete."""
    cases = [("the run is complete", summary.complete, f"{summary.failed_rows} of {summary.rows} rows failed")]
    cases += [(gate.rule, gate.passed, gate.detail) for gate in summary.gates]
    failures = sum(not passed for _, passed, _ in cases)
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", name="ragtrial", tests=str(len(cases)), failures=str(failures), errors="0")
    for name, passed, detail in cases:
        case = SubElement(suite, "testcase", classname="ragtrial", name=printable(name))
        outcome = SubElement(case, "system-out") if passed else SubElement(case, "failure", message=printable(detail))
        outcome.text = printable(detail)
    indent(suites)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + tostring(suites, encoding="unicode") + "\n"


def _escaped(text: str) -> str:
    """No markup, link, table break or @mention can come from the user's text."""
    line = " ".join(printable(text).split()).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"([\\`*|#~]|(?<!\w)_|_(?!\w)|(?<=\])[(\[])", r"\\\1", re.sub(r"(?<!\w)@", "@\u200b", line))


def _table(header: list[str], rows: list[list[str]]) -> list[str]:
    lines = [header, ["---"] * len(header), *([_escaped(cell) for cell in row] for row in rows)]
    return [*(f"| {' | '.join(line)} |" for line in lines), ""]


def markdown(summary: Summary) -> str:
    failed = sum(not gate.passed for gate in summary.gates)
    outcome = (
        f"{failed} of {len(summary.gates)} gates failed"
        if failed
        else "all gates passed"
        if summary.gates
        else "scores"
    )
    lines = [
        f"## ragtrial: {outcome if summary.complete else 'incomplete'}",
        "",
        _escaped(wording.heading(summary)),
        "",
    ]
    if not summary.complete:
        lines += [_escaped(wording.incomplete(summary)), ""]
    if summary.gates:
        rows = [["passed" if gate.passed else "FAILED", gate.rule, gate.detail] for gate in summary.gates]
        lines += _table(["", "Gate", "Detail"], rows)
    rows = [
        [
            stage,
            name,
            wording.interval(metric),
            wording.target(metric),
            "; ".join([wording.counts(metric), *wording.remarks(name, metric)]),
        ]
        for stage, metrics in wording.by_stage(summary).items()
        for name, metric in metrics.items()
    ]
    lines += _table(["Stage", "Metric", "Mean [95% interval]", "Target", "Rows"], rows)
    if summary.diagnosis.advice:
        lines += [f"**{summary.diagnosis.advice}**", ""]
    return "\n".join([*lines, *(f"- {_escaped(note)}" for note in wording.notes(summary))]) + "\n"
