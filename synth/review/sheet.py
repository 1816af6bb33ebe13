"""The review sheet: a set's questions as cells, and the stamps that show which cells have changed since."""

import json
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ragtrial.errors import InputError
from ragtrial.io.files import digest, user_path
from ragtrial.io.outputs import Output, check_outputs, has_content, keep_copy
from ragtrial.records import Question, Turn
from ragtrial.tables.columns import folded
from ragtrial.tables.sheets import check_sheet_name, columns_of, read_sheet, write_sheet
from ragtrial.testset.portable_paths import without_local_paths
from ragtrial.testset.schema import own_column_names
from ragtrial.testset.store import read_doubts, read_set

from ..changes.tokens import token_key
from .cell_changes import is_respelled, saved_values, value_of

EDITABLE = ("input", "reference", "expected", "evidence", "tags")
COLUMNS = (
    "id",
    "action",
    "input",
    "reference",
    "expected",
    "evidence",
    "source",
    "tags",
    "status",
    "pattern",
    "stamp",
)
OWN = "row."  # starts the heading of a column that is the team's own
CHOICES = {"action": ["keep", "drop"], "expected": ["answer", "abstain", "resist"]}


@dataclass(frozen=True)
class SheetRow:
    """One row of a filled-in sheet. Its `stamp` is a hash of the question at the time that the sheet was written."""

    place: str
    id: str
    action: str
    stamp: str
    cells: Mapping[str, str]  # the editable columns that the sheet has
    is_exported: bool = False  # it comes from a file that `export` wrote, which has no stamps
    state: tuple[str, str] = ("", "")  # the question's `origin` and `review` in that file, if it has them
    history: tuple[Turn, ...] = ()  # the conversation before a follow-up
    is_variant: bool = False  # the export marks it as a variant of another question

    def edits_to(self, question: Question) -> dict[str, str]:
        stored = cells_of(question)
        return {name: text for name, text in self.cells.items() if not _same(name, stored.get(name, ""), text)}

    def predates(self, question: Question) -> bool:
        """Whether the question has changed since the sheet was written."""
        return bool(self.stamp) and self.stamp != _stamp(question)

    def may_undo(self, question: Question, replaced: Collection[str]) -> bool:
        """Whether applying this exported row could undo an edit that a person made after the export.

        It could if it would bring back a cell that was `replaced`, or if it does not show the question as edited.
        """
        edits = self.edits_to(question)
        is_human_made = question.origin in ("edited", "added")
        is_old = any(digest([name, value_of(_comparable(name, text))], 8) in replaced for name, text in edits.items())
        return self.is_exported and (is_old or (is_human_made and self.state != (question.origin, question.review)))

    def is_untouched(self, question: Question) -> bool:
        """Whether the reviewer left every editable cell as it was written."""
        return self.stamp.startswith(_fingerprint(cells_of(question) | dict(self.cells)))


def write_review(test_set: str | Path, out: str | Path, *, overwrite: bool = False) -> Path:
    """Write the set's questions to a spreadsheet, in which people can drop, correct and add questions.

    Args:
        test_set: The set's folder.
        out: The .xlsx or .csv file to write.
        overwrite: Replace an earlier review sheet at `out`.
    """
    path = user_path(out)
    write_review_sheet(user_path(test_set), path, overwrite)
    return path


def write_review_sheet(folder: Path, path: Path, overwrite: bool) -> Path | None:
    """Write the sheet. If a filled-in sheet is already there, back it up and return the backup's path."""
    check_sheet_name(path)
    check_outputs(Output(path, "a review sheet", _is_review_sheet), overwrite=overwrite)
    questions, doubts = without_local_paths(read_set(folder))[0].questions, read_doubts(folder)
    urgent_first = sorted(questions, key=lambda question: question.review != "needs_review")
    kept = keep_copy(path) if has_content(path) and _is_filled_in(path) else None
    columns = [*COLUMNS, *(OWN + name for name in own_column_names(questions))]
    write_sheet(path, columns, [_row(question, doubts) for question in urgent_first], choices=CHOICES)
    return kept


def _is_review_sheet(path: Path) -> bool:
    return {"id", "action", "stamp"} <= set(map(folded, columns_of(path)))


def _is_filled_in(path: Path) -> bool:
    """Whether any row has an action, an edit, or a value in a column that someone added."""
    try:
        rows = [cells for _, cells in read_sheet(path)]
    except InputError:
        return True
    return any(
        "action" in cells
        or any(name not in COLUMNS and not is_own(name) for name in cells)
        or not cells.get("stamp", "").startswith(_fingerprint(dict.fromkeys(EDITABLE, "") | cells))
        for cells in rows
    )


def is_own(column: str) -> bool:
    return column.startswith(OWN)


def cells_of(question: Question) -> dict[str, str]:
    return {
        "input": question.input,
        "reference": question.reference or "",
        "expected": question.expected,
        "evidence": "\n\n".join(span.quote for span in question.evidence),
        "tags": ", ".join(question.tags),
        **{
            OWN + name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for name, value in question.own_columns.items()
        },
    }


def _row(question: Question, doubts: Mapping[str, str]) -> dict[str, str | None]:
    places = [
        ", ".join(filter(None, [span.doc_id, span.heading, f"page {span.page}" if span.page else None]))
        for span in question.evidence
    ]
    status: str | None = question.review
    if question.review == "needs_review":
        doubt = doubts.get(question.id) or doubts.get(question.variant_of or "")
        status = f"needs review: {doubt or 'no reason was recorded'}"
    if question.is_variant:
        places.insert(0, f"{question.variant} of {question.variant_of}")
    places += [f"earlier, {turn.role}: {turn.content}" for turn in question.history]
    shown = {"source": "\n".join(dict.fromkeys(places)), "status": status, "pattern": question.pattern}
    return {"id": question.id, **cells_of(question), **shown, "stamp": _stamp(question)}


def _stamp(question: Question) -> str:
    """Return the question's fingerprint, with an `r` added if it needs review."""
    return _fingerprint(cells_of(question)) + "r" * (question.review == "needs_review")


def _fingerprint(cells: Mapping[str, str]) -> str:
    """Hash the editable cells. The result starts with a letter, so that no spreadsheet converts it to a number."""
    own = sorted((name, _comparable(name, text)) for name, text in cells.items() if is_own(name) and text)
    return "s" + digest([*(_comparable(name, cells[name]) for name in EDITABLE), *own], 8)


def replaced_cells(before: Question, after: Question) -> list[str]:
    """Return digests of the cells that an edit replaced, in each spelling. The text may be private, so is not kept."""
    now = cells_of(after)
    replaced = {name: _comparable(name, text) for name, text in cells_of(before).items() if now.get(name) != text}
    return [digest([name, value], 8) for name, text in replaced.items() for value in saved_values(text)]


def _comparable(column: str, text: str) -> str:
    return token_key(text) if column == "evidence" else _spaced(text)


def _spaced(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _same(column: str, stored: str, given: str) -> bool:
    return _comparable(column, stored) == _comparable(column, given) or is_respelled(_spaced(stored), _spaced(given))


def tags_in(cell: str, known: Sequence[str]) -> list[str]:
    """Split a cell into tags at commas. A tag in `known` that contains a comma stays whole."""
    whole = "".join(f"{re.escape(tag)}(?=\\s*(?:,|$))|" for tag in known if "," in tag)
    return list(dict.fromkeys(tag.strip() for tag in re.findall(rf"{whole}[^,\s][^,\n]*", cell)))
