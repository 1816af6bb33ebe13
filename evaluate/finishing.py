"""From scored rows to a stored run. Nothing here calls a model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ragtrial.errors import InputError
from ragtrial.evaluate.comparison import caveats, common_rows
from ragtrial.evaluate.diagnosis import cause_of
from ragtrial.evaluate.gates import check_levels, check_regression, regression_metrics
from ragtrial.evaluate.labels import LabelFile
from ragtrial.evaluate.report.pages import report_page
from ragtrial.evaluate.results import Setup
from ragtrial.evaluate.runs import REPORT, ROWS, SUMMARY, Run, read_run
from ragtrial.evaluate.summary import summarize
from ragtrial.files import write_json, write_jsonl, write_text
from ragtrial.records import Row


def finish(rows: Sequence[Row], setup: Setup, earlier: Run | None, folder: Path | None) -> Run:
    diagnosed = [row.model_copy(update={"cause": cause_of(row)}) for row in rows]
    summary = summarize(diagnosed, setup)
    run = Run(diagnosed, summary, folder)
    gates, notes = check_levels(summary), list[str]()
    if earlier:
        gates += check_regression(run, earlier)
        shared = len(common_rows([earlier.rows, run.rows])[0])
        notes = [*caveats([earlier, run], shared, regression_metrics(setup.metrics, earlier))]
    return replace(run, summary=summary.model_copy(update={"gates": gates, "gate_notes": notes}))


def write_run(run: Run, folder: Path) -> None:
    page = report_page(run)
    write_jsonl(folder / ROWS, (row.model_dump(mode="json") for row in run.rows))
    write_text(folder / REPORT, page)
    write_json(folder / SUMMARY, run.summary.model_dump(mode="json"))


def rebuild(folder: Path, labels: Path | None, labels_are: str | None) -> Run:
    """Derive a run's summary and report again from its stored rows, with new labels if there are any."""
    stored = read_run(folder)
    setup = stored.summary.setup
    if label_file := open_labels(labels, labels_are, [folder]):
        label_file.check_metrics(setup.metrics)
        label_file.check_rows(stored.rows)
        setup = setup.model_copy(update={"labels": setup.labels | label_file.labellings(stored.rows)})
    run = finish(stored.rows, setup, None, folder)
    # The earlier run may have changed or gone, so the regression gates stay as they were decided.
    kept = stored.summary.gates[len(run.summary.gates) :]
    run = replace(
        run,
        summary=run.summary.model_copy(
            update={"gates": [*run.summary.gates, *kept], "gate_notes": stored.summary.gate_notes}
        ),
    )
    write_run(run, folder)
    return run


def open_labels(labels: str | Path | None, labels_are: str | None, runs: Sequence[Path | None]) -> LabelFile | None:
    if labels_are and not labels:
        raise InputError("--labels-are says how labels were chosen. Give their file with --labels.")
    return LabelFile(Path(labels), labels_are, [run for run in runs if run]) if labels else None
