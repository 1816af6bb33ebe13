"""Turning scored rows into a stored run, with its summary, gates and report. Nothing here calls a model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ragtrial.errors import InputError
from ragtrial.io.files import user_path
from ragtrial.io.paths import short_path
from ragtrial.records import Row

from .analysis.changes import common_rows
from .analysis.comparison import caveats
from .analysis.diagnosis import cause_of
from .analysis.gates import check_levels
from .analysis.regression import check_regression, regression_metrics
from .analysis.resources import resource_changes
from .analysis.summary import summarize
from .labels.draws import with_saved_labels
from .labels.label_file import LabelFile
from .privacy import shareable_gates, shareable_rows, shareable_setup
from .report.run_page import report_page
from .run.origins import note_origin
from .run.rows import Rows
from .run.schema import Setup
from .run.store import Run, read_run, store


def diagnosed(scored: Iterable[Row]) -> Iterator[Row]:
    """The rows, each with the cause of its failure if it fails."""
    for row in scored:
        yield row if (cause := cause_of(row)) == row.cause else row.model_copy(update={"cause": cause})


def finish(rows: Rows, setup: Setup, earlier: Run | None, folder: Path | None) -> Run:
    """Build a run from scored rows: remove secrets and paths, summarise, and check the gates. It is not stored yet."""
    if folder:
        note_origin(setup.options.dataset, rows[0])
    rows, setup = shareable_rows(rows), shareable_setup(setup)
    summary = summarize(rows.indexed, setup)
    run = Run(rows, summary, folder)
    gates, notes = check_levels(summary, rows.indexed), list[str]()
    if earlier:
        earlier = replace(earlier, path=earlier.path and Path(short_path(earlier.path)))
        gates += check_regression(run, earlier)
        before, after = common_rows([earlier.rows.indexed, rows.indexed])
        notes = [*caveats([earlier, run], len(before), regression_metrics(setup.metrics, earlier))]
        if moved := [each.text for each in resource_changes(before, after) if each.notable]:
            notes.append(
                f"Since {earlier.path}: {'; '.join(moved)}. Only a --gate fails a run on time, tokens or cost."
            )
    return replace(run, summary=summary.model_copy(update={"gates": gates, "gate_notes": notes}))


def write_run(run: Run, folder: Path) -> None:
    store(run, folder, report_page(run))


def rebuild(folder: Path, labels: Path | None = None, labels_are: str | None = None) -> Run:
    """Derive a run's summary and report again from its rows, with its saved labels and any new ones."""
    stored = read_run(folder)
    labellings = with_saved_labels(stored)
    if label_file := open_labels(labels, labels_are, [folder]):
        label_file.check_metrics(stored.summary.setup.metrics, stored.summary.setup.usage)
        label_file.check_rows(stored.rows)
        labellings = label_file.added_to(labellings, stored.rows, folder)
    setup = stored.summary.setup.model_copy(update={"labels": labellings})
    run = finish(Rows(diagnosed(stored.rows)), setup, None, folder)
    # The earlier run may have changed or gone, so the regression gates stay as they were decided.
    decided, notes = shareable_gates(stored.summary)
    kept = decided[len(run.summary.gates) :]
    run = replace(
        run,
        summary=run.summary.model_copy(update={"gates": [*run.summary.gates, *kept], "gate_notes": notes}),
    )
    write_run(run, folder)
    return run


def open_labels(labels: str | Path | None, labels_are: str | None, runs: Sequence[Path | None]) -> LabelFile | None:
    if labels_are and not labels:
        raise InputError("--labels-are says how labels were chosen. Give their file with --labels.")
    return LabelFile(user_path(labels), labels_are, [run for run in runs if run]) if labels else None
