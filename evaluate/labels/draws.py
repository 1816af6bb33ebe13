"""A run's random draw of rows to label, and the labels that `ragtrial label` has saved for it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ragtrial.errors import InputError, describe_invalid
from ragtrial.io.files import FORMAT, digest, read_versioned
from ragtrial.records import Record, Row
from ragtrial.tables.sources import read_records

from ..metrics.catalog import built_in
from ..run.schema import Labelling, MetricInfo, Sampled
from ..run.store import LABELS, Run
from .labelled_rows import as_passed

DRAW = "draw.json"
_GAPS_ALLOWED = 0.1


class Draw(Record):
    """What draw.json holds."""

    format: int = FORMAT
    seed: int
    count: int = 100
    metrics: list[str] = []
    rows: dict[str, str] = {}  # each row ever drawn with this seed, in order, and the hash of its answer


def answer_hash(row: Row) -> str:
    return digest([row.input, row.output, row.contexts, *map(str, row.history)])


def read_draw(folder: Path) -> Draw | None:
    try:
        return Draw.model_validate(read_versioned(folder / DRAW)) if (folder / DRAW).exists() else None
    except ValidationError as error:
        raise InputError(f"{folder / DRAW}: {describe_invalid(error)}. Restore it, or remove it.") from error


def read_labels(path: Path) -> list[tuple[str, dict[str, Any]]]:
    """Return each line of a labels file with its place. Its `passed` is True, False, or None if it was left empty."""
    lines = []
    for place, record in read_records(path):
        line = {str(name).strip().lower(): value for name, value in record.items()}
        passed = None if line.get("passed") in (None, "") else as_passed(line["passed"], place)
        lines.append((place, line | {"passed": passed}))
    return lines


def read_saved_labels(path: Path) -> list[dict[str, Any]]:
    """Return the lines of one of a run's own labels files, which may be missing or empty."""
    return [line for _, line in read_labels(path)] if path.exists() and path.read_bytes().strip() else []


def asked_threshold(metric: MetricInfo) -> float | None:
    """Return the threshold that a label depends on. A yes/no metric has none, as its threshold is only a target."""
    return None if metric.yes_no else metric.threshold


def question_hash(row: Row, name: str, metric: MetricInfo) -> str:
    """Hash what a label depends on besides the answer: the threshold, and the reference if it is judged."""
    declared = built_in(name)
    judges_reference = declared and declared.asks and "reference" in declared.needs
    return digest([asked_threshold(metric), row.reference if judges_reference else None])


def still_applies(line: Mapping[str, Any], rows: Mapping[str, Row], metrics: Mapping[str, MetricInfo]) -> bool:
    """Whether a saved label is still valid: its row has the same answer, and its metric asks the same question."""
    row_id, name = line.get("id"), line.get("metric")
    if not (isinstance(row_id, str) and isinstance(name, str) and row_id in rows and name in metrics):
        return False
    same_question = line.get("question_hash") in (None, question_hash(rows[row_id], name, metrics[name]))
    return same_question and line.get("answer_hash") == answer_hash(rows[row_id])


def random_prefix(order: Iterable[str], labels: Sampled) -> Sampled:
    """Return the labels on the longest prefix of the draw that has few unlabelled rows.

    The draw is in random order, so any prefix is a random sample. Labels after many skipped rows are not, because
    people skip the hard ones.
    """
    found, usable = [], 0
    for place, row_id in enumerate(order, 1):
        if row_id in labels:
            found.append(row_id)
            if place - len(found) <= max(1, _GAPS_ALLOWED * place):
                usable = len(found)
    return {row_id: labels[row_id] for row_id in found[:usable]}


def with_saved_labels(run: Run) -> dict[str, Labelling]:
    """The run's labels, brought up to date with its labels file."""
    labellings = run.summary.setup.labels
    if not (run.path and (draw := read_draw(run.path))):
        return labellings
    rows = {each.id: run.rows[each.position] for each in run.rows.indexed if each.id in draw.rows}
    saved: dict[str, Sampled] = defaultdict(dict)
    for line in read_saved_labels(run.path / LABELS):
        if still_applies(line, rows, run.metrics) and (line["passed"] is not None or line.get("unsure")):
            saved[line["metric"]][line["id"]] = line["passed"]

    updated = {}
    for name in run.metrics:
        order = [row_id for row_id in draw.rows if row_id in rows and rows[row_id].scores[name].passed is not None]
        drawn, labelling = random_prefix(order, saved[name]), labellings.get(name, Labelling())
        changes: dict[str, Any] = {"drawn": drawn, "beyond_gap": len(saved[name].keys() & order) - len(drawn)}
        if (sample := labelling.sample) and not labelling.sample_file:
            # A sample with no file name came from the run's own labels file. Drop it if its labels there changed.
            on_draw = name in draw.metrics and sample.keys() <= draw.rows.keys() and (run.path / LABELS).exists()
            changes["sample"] = None if on_draw and not sample.items() <= saved[name].items() else sample
        if (labelling := labelling.model_copy(update=changes)) != Labelling():
            updated[name] = labelling
    return updated
