"""A run, and its folder."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from ragtrial.errors import InputError, describe_invalid
from ragtrial.evaluate.results import MetricSummary, Summary
from ragtrial.evaluate.rows import Rows, decoded
from ragtrial.files import read_versioned, user_path
from ragtrial.records import Row

ROWS = "rows.jsonl"
SUMMARY = "summary.json"
REPORT = "report.html"
JOURNAL = "unfinished-answers.jsonl"  # only while a run is unfinished
_UNFINISHED_SUMMARY = "summary.part"
_RESTORE = "Restore the run, or score it again."


@dataclass(frozen=True)
class Run:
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


def is_run(folder: Path) -> bool:
    _put_in_place(folder)
    return (folder / SUMMARY).is_file() and (folder / ROWS).is_file()


def read_run(path: str | Path) -> Run:
    """Open a stored run."""
    folder = user_path(path)
    if not is_run(folder):
        remedy = (
            "Repeat its command to finish it" if (folder / JOURNAL).exists() else "Make one with `ragtrial evaluate`"
        )
        raise InputError(f"{folder} is not a finished run: it lacks {SUMMARY} or {ROWS}. {remedy}.")
    summary = read_summary(folder)
    try:
        rows = Rows(_stored_rows(folder / ROWS, summary.metrics.keys()))
    except OSError as error:
        raise InputError(f"Can't read {folder / ROWS}: {error.strerror}. {_RESTORE}") from error
    if len(rows) != summary.rows:
        raise InputError(
            f"{folder / ROWS} has {len(rows)} rows, and the run had {summary.rows}. Restore it; or, to score "
            "just those rows, give that file to `ragtrial evaluate`."
        )
    return Run(rows, summary, folder)


def read_summary(folder: Path) -> Summary:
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
                row = decoded(line)
            except (ValueError, RecursionError) as error:
                problem = describe_invalid(error) if isinstance(error, ValidationError) else "it is not JSON in UTF-8"
                raise InputError(f"{path} line {number}: {problem}. {_RESTORE}") from error
            if lacking := [name for name in metrics if name not in row.scores]:
                raise InputError(f"{path} line {number} has no score for {lacking[0]}. {_RESTORE}")
            yield row


def store(run: Run, folder: Path, page: Iterable[str]) -> None:
    """Replace the folder's three files together, so that no crash leaves one run's rows beside another's summary.

    Each is first written under a hidden name. Once the summary is there too, the new run counts as stored, and
    whoever next opens the folder finishes the renaming.
    """
    summary = run.summary.model_dump_json(indent=2) + "\n"
    contents: Mapping[str, Iterable[bytes]] = {
        ROWS: run.rows.lines,
        REPORT: (piece.encode(errors="backslashreplace") for piece in page),
        _UNFINISHED_SUMMARY: [summary.encode()],
    }
    _put_in_place(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, parts in contents.items():
            with _waiting(folder, name).open("wb", buffering=2**20) as file:
                file.writelines(parts)
        _waiting(folder, _UNFINISHED_SUMMARY).replace(_waiting(folder, SUMMARY))
    except OSError as error:
        for name in contents:
            with suppress(OSError):
                _waiting(folder, name).unlink()
        raise InputError(
            f"Can't write the run in {folder}: {error.strerror}. Make room, and run the same command: "
            "finished answers and calls are kept."
        ) from error
    _put_in_place(folder)


def _waiting(folder: Path, name: str) -> Path:
    return folder / f".{name}.new"


def _put_in_place(folder: Path) -> None:
    if not _waiting(folder, SUMMARY).is_file():
        return
    try:
        for name in (ROWS, REPORT, SUMMARY):
            with suppress(FileNotFoundError):  # it is in place already
                _waiting(folder, name).replace(folder / name)
    except OSError as error:
        raise InputError(f"Can't finish storing the run in {folder}: {error.strerror}. Make it writable.") from error
