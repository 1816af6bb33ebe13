"""Reads and writes a run's labels file. Each change is saved at once, and replaced labels are kept in other files."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from ragtrial.io.files import write_jsonl
from ragtrial.records import Record

from ..finalize import rebuild
from ..labels.draws import question_hash, read_saved_labels, still_applies, with_saved_labels
from ..run.store import LABELS, Run, read_run
from .sample import Sample

UNUSED = "labels-unused.jsonl"
REPLACED = "labels-replaced.jsonl"

Answer = Literal["yes", "no", "unsure"]
_PASSED = {"yes": True, "no": False}


class RowLabels(Record):
    """What a person has said about a row."""

    answers: dict[str, Answer | None] = {}  # by metric
    note: str = ""


class LabelEdit(Record):
    """Only what a person has just changed, so that an out-of-date page or sheet overwrites nothing else."""

    answers: dict[str, Answer | None] = {}  # None takes an answer back
    note: str | None = None


class SavedLabels:
    """A run's saved labels. Each change reads the file again, so that two editors don't undo each other's work."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.path = sample, sample.folder / LABELS

    def set_aside_unused(self) -> int:
        """Move labels that no longer apply to a second file, restore any that apply again, and count those moved."""
        aside = self.sample.folder / UNUSED
        current, waiting = read_saved_labels(self.path), read_saved_labels(aside)
        leaving = [line for line in current if not self._still_applies(line)]
        if leaving or any(map(self._still_applies, waiting)):
            used = {(line["id"], line["metric"]): line for line in [*waiting, *current] if self._still_applies(line)}
            # Write this file first, so that a crash can duplicate a label but not lose it.
            write_jsonl(aside, [*waiting, *leaving])
            write_jsonl(self.path, used.values())
            write_jsonl(aside, [*(line for line in waiting if not self._still_applies(line)), *leaving])
        return len(leaving)

    def _still_applies(self, line: Mapping[str, Any]) -> bool:
        return still_applies(line, self.sample.ever_drawn, self.sample.run.metrics)

    def by_row(self) -> dict[str, RowLabels]:
        """Return the saved answers and notes, by row id."""
        found: dict[str, RowLabels] = {}
        for line in filter(self._still_applies, read_saved_labels(self.path)):
            earlier = found.get(line["id"], RowLabels())
            answer = {True: "yes", False: "no", None: "unsure" if line.get("unsure") else None}[line["passed"]]
            found[line["id"]] = RowLabels.model_validate(
                {"answers": {**earlier.answers, line["metric"]: answer}, "note": str(line.get("note") or earlier.note)}
            )
        return found

    def update(self, changes: Mapping[str, LabelEdit]) -> dict[str, RowLabels]:
        """Save the changes, and return the labels as they were before."""
        before = self.by_row()
        by_row = dict(before)
        for row_id, change in changes.items():
            earlier = before.get(row_id, RowLabels())
            # A note is stored on a label's line, so a row with no answer needs an empty one.
            answers = earlier.answers | change.answers or {self.sample.draw.metrics[0]: None}
            by_row[row_id] = RowLabels(answers=answers, note=earlier.note if change.note is None else change.note)
        others = [line for line in read_saved_labels(self.path) if not self._still_applies(line)]
        write_jsonl(self.path, [*others, *self._lines(by_row)])
        return before

    def keep_replaced(self, by_row: Mapping[str, RowLabels]) -> None:
        """Keep a record of the answers and notes that a sheet is about to overwrite."""
        path = self.sample.folder / REPLACED
        write_jsonl(path, [*read_saved_labels(path), *self._lines(by_row)])

    def _lines(self, by_row: Mapping[str, RowLabels]) -> Iterable[dict[str, Any]]:
        for row_id, labels in by_row.items():
            for metric, answer in labels.answers.items():
                if answer or labels.note:
                    asked = question_hash(self.sample.ever_drawn[row_id], metric, self.sample.run.metrics[metric])
                    yield {
                        "id": row_id,
                        "metric": metric,
                        "passed": _PASSED.get(answer or ""),
                        "answer_hash": self.sample.draw.rows[row_id],
                        "question_hash": asked,
                        **({"unsure": True} if answer == "unsure" else {}),
                        **({"note": labels.note} if labels.note else {}),
                    }

    def rows_done(self) -> int:
        by_row, sample = self.by_row(), self.sample
        return sum(
            all(by_row.get(row.id, RowLabels()).answers.get(name) for name in sample.asked_of(row))
            for row in sample.rows
        )

    def correct(self) -> Run:
        """Bring the run's summary and report up to date with the labels."""
        run = read_run(self.sample.folder)
        return run if with_saved_labels(run) == run.summary.setup.labels else rebuild(self.sample.folder)
