"""A run's own labels file. Every change is on disk at once, and no label is ever thrown away."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from ragtrial.evaluate.finishing import rebuild
from ragtrial.evaluate.labelled import as_passed
from ragtrial.evaluate.labelling.sample import Sample
from ragtrial.evaluate.runs import Run
from ragtrial.files import write_jsonl
from ragtrial.records import Record
from ragtrial.tables.sources import read_records

LABELS = "labels.jsonl"
UNUSED = "labels-unused.jsonl"

Answer = Literal["yes", "no", "unsure"]
_PASSED = {"yes": True, "no": False}


class Opinion(Record):
    """What a person has said about a row. An answer of None takes an earlier one back."""

    answers: dict[str, Answer | None] = {}  # by metric
    note: str = ""


class Saved:
    """The file is read again for each change, so two pages, or a page and a sheet, don't undo each other's work."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.path = sample, sample.folder / LABELS
        self._corrected = self._labelled_metrics()  # any other correction in the summary came from --labels

    def set_aside_unused(self) -> int:
        """Labels of other answers, metrics or draws wait in a second file until they fit again. Says how many went."""
        aside = self.sample.folder / UNUSED
        current, waiting = _read(self.path), _read(aside)
        leaving = [line for line in current if not self._fits(line)]
        if leaving or any(map(self._fits, waiting)):
            used = {(line["id"], line["metric"]): line for line in [*waiting, *current] if self._fits(line)}
            write_jsonl(aside, [*waiting, *leaving])  # first, so that a crash can only leave a label in both
            write_jsonl(self.path, used.values())
            write_jsonl(aside, [*(line for line in waiting if not self._fits(line)), *leaving])
        return len(leaving)

    def _fits(self, line: Mapping[str, Any]) -> bool:
        row_id, metric, judged = (line.get(name) for name in ("id", "metric", "answer_hash"))
        if not (isinstance(row_id, str) and isinstance(metric, str) and judged):
            return False
        scored = self.sample.run.metrics.get(metric)
        return bool(scored and scored.pass_rate) and self.sample.draw.rows.get(row_id) == judged

    def opinions(self) -> dict[str, Opinion]:
        """By row id."""
        found: dict[str, Opinion] = {}
        for line in filter(self._fits, _read(self.path)):
            earlier = found.get(line["id"], Opinion())
            answer = {True: "yes", False: "no", None: "unsure" if line.get("unsure") else None}[line["passed"]]
            found[line["id"]] = Opinion.model_validate(
                {"answers": {**earlier.answers, line["metric"]: answer}, "note": str(line.get("note") or earlier.note)}
            )
        return found

    def update(self, changes: Mapping[str, Opinion]) -> None:
        """A row keeps its answers on other metrics."""
        opinions = self.opinions()
        for row_id, change in changes.items():
            answers = opinions.get(row_id, Opinion()).answers | change.answers
            opinions[row_id] = Opinion(answers=answers, note=change.note)
        others = [line for line in _read(self.path) if not self._fits(line)]
        write_jsonl(self.path, [*others, *self._lines(opinions)])

    def _lines(self, opinions: Mapping[str, Opinion]) -> Iterable[dict[str, Any]]:
        for row_id, opinion in opinions.items():
            for metric, answer in opinion.answers.items():
                if answer or opinion.note:
                    yield {
                        "id": row_id,
                        "metric": metric,
                        "passed": _PASSED.get(answer or ""),
                        "answer_hash": self.sample.draw.rows[row_id],
                        **({"unsure": True} if answer == "unsure" else {}),
                        **({"note": opinion.note} if opinion.note else {}),
                    }

    def rows_done(self) -> int:
        opinions, sample = self.opinions(), self.sample
        return sum(
            all(opinions.get(row.id, Opinion()).answers.get(name) for name in sample.asked_of(row))
            for row in sample.rows
        )

    def correct(self) -> Run | None:
        """Put the labels into the run's summary and report. None if there is no label yet."""
        labelled = self._labelled_metrics()
        undone, self._corrected = self._corrected - labelled, labelled
        run = rebuild(self.sample.folder, self.path if labelled else None, None, undone) if labelled or undone else None
        return run if labelled else None

    def _labelled_metrics(self) -> set[str]:
        return {line["metric"] for line in _read(self.path) if self._fits(line) and line["passed"] is not None}


def _read(path: Path) -> list[dict[str, Any]]:
    if not path.exists() or not path.read_bytes().strip():
        return []
    return [
        {**line, "passed": None if line.get("passed") in (None, "") else as_passed(line["passed"], place)}
        for place, line in read_records(path)
    ]
