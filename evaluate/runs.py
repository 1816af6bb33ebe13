"""A run, and its folder."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from ragtrial.errors import InputError, describe_invalid
from ragtrial.evaluate.results import MetricSummary, Summary
from ragtrial.files import read_versioned
from ragtrial.records import Row
from ragtrial.tables.rows import read_records

ROWS = "rows.jsonl"
SUMMARY = "summary.json"
REPORT = "report.html"
JOURNAL = "answers.jsonl"  # only while a run is unfinished


@dataclass(frozen=True)
class Run:
    rows: list[Row]
    summary: Summary
    path: Path | None = None

    @property
    def metrics(self) -> dict[str, MetricSummary]:
        return self.summary.metrics

    @property
    def passed(self) -> bool:
        """Whether the run is complete and every gate passed."""
        return self.summary.complete and all(gate.passed for gate in self.summary.gates)


def is_run(folder: Path) -> bool:
    return (folder / SUMMARY).is_file() and (folder / ROWS).is_file()


def read_run(path: str | Path) -> Run:
    """Open a stored run."""
    folder = Path(path)
    if not is_run(folder):
        remedy = (
            "Repeat its command to finish it" if (folder / JOURNAL).exists() else "Make one with `ragtrial evaluate`"
        )
        raise InputError(f"{folder} is not a finished run: it lacks {SUMMARY} or {ROWS}. {remedy}.")
    place = str(folder / SUMMARY)
    try:
        summary, rows = Summary.model_validate(read_versioned(folder / SUMMARY)), []
        for place, record in read_records(folder / ROWS):
            rows.append(Row.model_validate(record))
            if lacking := summary.metrics.keys() - rows[-1].scores.keys():
                raise InputError(f"{place} has no score for {min(lacking)}. Restore the run, or score it again.")
    except ValidationError as error:
        raise InputError(f"{place}: {describe_invalid(error)}. Restore the run, or score it again.") from error
    return Run(rows, summary, folder)
