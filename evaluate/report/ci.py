"""Results for continuous integration: JUnit XML, and Markdown for a pull request."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ragtrial.html.markdown import escaped, table
from ragtrial.text.display import printable

from ..analysis.comparison import Comparison
from ..run.schema import Summary
from . import headlines, phrases, variant_text


def junit(summary: Summary) -> str:
    """A test case for each gate, and one for the run being complete. The suite's output is the headline."""
    cases = [("the run is complete", summary.complete, f"{summary.failed_rows} of {summary.rows} rows failed")]
    cases += [(gate.rule, gate.passed, gate.detail) for gate in summary.gates]
    failures = sum(not passed for _, passed, _ in cases)
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", name="ragtrial", tests=str(len(cases)), failures=str(failures), errors="0")
    for name, passed, detail in cases:
        case = SubElement(suite, "testcase", classname="ragtrial", name=_xml_text(name))
        outcome = SubElement(case, "system-out") if passed else SubElement(case, "failure", message=_xml_text(detail))
        outcome.text = _xml_text(detail)
    SubElement(suite, "system-out").text = _xml_text(headlines.of_run(summary).text)
    indent(suites)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + tostring(suites, encoding="unicode") + "\n"


def _xml_text(text: str) -> str:
    return printable(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")  # XML can't hold these two


def _table(header: list[str], rows: list[list[str]]) -> list[str]:
    return [table(header, (map(escaped, row) for row in rows)), ""]


def markdown(summary: Summary) -> str:
    lines = [f"## ragtrial: {escaped(headlines.of_run(summary).text)}", "", escaped(phrases.heading(summary)), ""]
    if not summary.complete:
        lines += [escaped(phrases.incomplete(summary)), ""]
    if summary.gates:
        rows = [[phrases.gate_status(gate), gate.rule, gate.detail] for gate in summary.gates]
        lines += _table(["", "Gate", "Detail"], rows)
    rows = [
        [
            stage,
            name,
            phrases.interval(metric),
            phrases.target(metric),
            "; ".join([phrases.counts(metric), *phrases.remarks(name, metric)]),
        ]
        for stage, metrics in phrases.by_stage(summary).items()
        for name, metric in metrics.items()
    ]
    lines += _table(["Stage", "Metric", "Mean [95% interval]", "Target", "Rows"], rows)
    if summary.variants:
        lines += [f"### {variant_text.TITLE}", "", variant_text.ABOUT, ""]
        for found in variant_text.findings(summary):
            details = filter(None, [found.broke, *found.unscored, found.variation.advice])
            lines += [f"- **{escaped(found.headline)}**", *(f"  - {escaped(line)}" for line in details)]
        lines.append("")
    if summary.diagnosis.advice:
        lines += [f"**{escaped(summary.diagnosis.advice)}**", ""]
    return "\n".join([*lines, *(f"- {escaped(note)}" for note in phrases.notes(summary))]) + "\n"


def comparison_markdown(comparison: Comparison) -> str:
    lines = []
    for (before, after), differences in comparison.by_pair().items():
        rows = [
            [
                each.metric,
                f"{each.before_mean:.2f}",
                f"{each.after_mean:.2f}",
                "{} [{}, {}]".format(*phrases.change(each)),
                each.verdict,
                f"{phrases.pairs(each)}; {len(each.improved)} improved, {len(each.regressed)} regressed",
            ]
            for each in differences
        ]
        lines += [f"## ragtrial: {escaped(after)} against {escaped(before)}", ""]
        lines += [f"**{escaped(headlines.of_comparison(comparison, before, after).text)}**", ""]
        lines += _table(["Metric", "Before", "After", "Difference [95% interval]", "Verdict", "Rows"], rows)
        if fallen := phrases.fallen_rows(differences):
            lines += [*(f"- {escaped(line)}" for line in fallen), ""]
    notes = filter(None, [*comparison.notes, phrases.many_tests(comparison)])
    return "\n".join([*lines, *(f"- {escaped(note)}" for note in notes)]) + "\n"
