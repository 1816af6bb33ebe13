"""The `Run` record, and reading and writing its folder."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from ragtrial.errors import InputError, describe_invalid
from ragtrial.io.atomic_folder import FileGroup
from ragtrial.io.files import read_versioned, user_path
from ragtrial.io.outputs import Output, first_keys, starts_with
from ragtrial.records import Row
from ragtrial.tables.flat import Columns, Tabular, flat_columns

from . import display
from .rows import Rows, decode_row
from .schema import MetricSummary, Summary

ROWS = "rows.jsonl"
SUMMARY = "summary.json"
REPORT = "report.html"
LABELS = "labels.jsonl"  # written by `ragtrial label`
JOURNAL = "unfinished-answers.jsonl"  # only while a run is unfinished
_FILES = FileGroup((ROWS, REPORT, SUMMARY), ".replacing-run")
_is_summary = starts_with(r'\{\s*"format": \d+,')
_RESTORE = "Restore the run, or score it again."


@dataclass(frozen=True, repr=False)
class Run(Tabular):
    rows: Rows
    summary: Summary
    path: Path | None = None

    @property
    def metrics(self) -> dict[str, MetricSummary]:
        return self.summary.metrics

    @property
    def passed(self) -> bool:
        """Whether the run is complete and every gate passed."""
        return self.summary.complete and all(gate.passed for gate in self.summary.gates)

    def assert_passed(self) -> None:
        """Raise an AssertionError, with each failed gate and its worst questions, unless the run passed."""
        __tracebackhide__ = True  # pytest then shows the caller's line
        if not self.passed:
            report = f"\n\nReport: {self.path / REPORT}" if self.path else ""
            raise AssertionError(display.failure_text(self.summary, self.rows) + report)

    def to_columns(self) -> Columns:
        setup = self.summary.setup
        return flat_columns(self.rows, {"run": setup.name, "smoke_test": bool(setup.limited_from) or None})

    def __repr__(self) -> str:
        return display.one_line(self.summary, self.rows)

    def _repr_html_(self) -> str:
        return display.notebook_html(self.summary)


def is_run(folder: Path) -> bool:
    return ((folder / SUMMARY).is_file() and (folder / ROWS).is_file()) or _FILES.is_half_moved(folder)


def run_outputs(folder: Path | None) -> list[Output]:
    """The run's folder and files, for the check that no other output overwrites them."""
    if not folder:
        return []
    own = [Output(folder / name, "a file of the run", lambda _: True) for name in (*_FILES.names, JOURNAL)]
    return [Output(folder, "a run", _is_ours, is_folder=True), *own]


def _is_ours(folder: Path) -> bool:
    """Whether ragtrial wrote this folder. One recognizable file is enough, so that a damaged run can be replaced."""
    if (folder / JOURNAL).exists() or _FILES.is_half_moved(folder):
        return True
    return is_run(folder) and (_is_summary(folder / SUMMARY) or {"scores", "cause"} <= {*first_keys(folder / ROWS)})


def read_run(path: str | Path) -> Run:
    """Open a stored run.

    Args:
        path: The folder that `score` or `ragtrial evaluate` wrote.
    """
    folder = user_path(path)
    if not is_run(folder):
        unsure = "Make one with `ragtrial evaluate`; if that stopped early, repeat it"
        remedy = "Repeat its command to finish it" if (folder / JOURNAL).exists() else unsure
        raise InputError(f"{folder} is not a finished run: it lacks {SUMMARY} or {ROWS}. {remedy}.")
    summary, rows = _FILES.read(folder, lambda: _summary_and_rows(folder))
    if len(rows) != summary.rows:
        raise InputError(
            f"{folder / ROWS} has {len(rows)} rows, and the run had {summary.rows}. Restore it; or, to score "
            "just those rows, give that file to `ragtrial evaluate`."
        )
    return Run(rows, summary, folder)


def read_summary(folder: Path) -> Summary:
    return _FILES.read(folder, lambda: _summary(folder))


def _summary_and_rows(folder: Path) -> tuple[Summary, Rows]:
    summary = _summary(folder)
    try:
        return summary, Rows(_stored_rows(folder / ROWS, summary.metrics.keys()))
    except OSError as error:
        raise InputError(f"Can't read {folder / ROWS}: {error.strerror}. {_RESTORE}") from error


def _summary(folder: Path) -> Summary:
    try:
        return Summary.model_validate(read_versioned(folder / SUMMARY))
    except ValidationError as error:
        raise InputError(f"{folder / SUMMARY}: {describe_invalid(error)}. {_RESTORE}") from error


def _stored_rows(path: Path, metrics: Collection[str]) -> Iterator[Row]:
    with path.open("rb", buffering=2**20) as file:
        for number, line in enumerate(file, 1):
            if line.isspace():
                continue
            try:
                row = decode_row(line)
            except (ValueError, RecursionError) as error:
                problem = describe_invalid(error) if isinstance(error, ValidationError) else "it is not JSON in UTF-8"
                raise InputError(f"{path} line {number}: {problem}. {_RESTORE}") from error
            if lacking := [name for name in metrics if name not in row.scores]:
                raise InputError(f"{path} line {number} has no score for {lacking[0]}. {_RESTORE}")
            yield row


def store(run: Run, folder: Path, page: Iterable[str]) -> None:
    """Replace the folder's three files together, so that no crash leaves one run's rows beside another's summary."""
    contents: dict[str, Iterable[bytes]] = {
        ROWS: run.rows.lines.pieces(),
        REPORT: (piece.encode(errors="backslashreplace") for piece in page),
        SUMMARY: [run.summary.model_dump_json(indent=2).encode(), b"\n"],
    }
    with _FILES.writing(folder):
        _FILES.replace(folder, contents)
