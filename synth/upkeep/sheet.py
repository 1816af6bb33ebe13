"""The review sheet: writing a set's questions into it, and reading what the team decided. No model is needed."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ragtrial.errors import InputError, suggest
from ragtrial.files import check_output_files, digest
from ragtrial.records import Question
from ragtrial.synth.upkeep.wording import Wording
from ragtrial.tables.faults import Faults
from ragtrial.tables.sets import read_doubts, read_set
from ragtrial.tables.sheets import check_sheet_name, read_sheet, write_sheet

EDITABLE = ("input", "reference", "expected", "evidence", "tags")
_COLUMNS = (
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
_OTHER_NAMES = {"question": "input", "answer": "reference"}
_CHOICES = {"action": ["keep", "drop"], "expected": ["answer", "abstain", "resist"]}


@dataclass(frozen=True)
class Entry:
    """One row of a sheet that came back."""

    place: str
    id: str = ""
    action: str = ""
    stamp: str = ""
    cells: Mapping[str, str] = field(default_factory=dict)  # of the editable columns that the sheet has

    def edits_to(self, question: Question) -> dict[str, str]:
        stored = cells_of(question)
        return {name: text for name, text in self.cells.items() if not _same(name, stored[name], text)}

    def predates(self, question: Question) -> bool:
        """Whether the question has changed since the sheet was written."""
        return bool(self.stamp) and self.stamp != _stamp(question)

    def is_untouched(self, question: Question) -> bool:
        return self.stamp.startswith(_fingerprint(cells_of(question) | dict(self.cells)))


def write_review(folder: str | Path, sheet: str | Path, *, overwrite: bool = False) -> Path:
    """Write the set's questions into an .xlsx or .csv sheet, in which to drop, correct and add questions."""
    path = Path(sheet)
    check_sheet_name(path)
    check_output_files(path)
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists, and may hold a review. Give another name, or --overwrite.")
    questions, doubts = read_set(Path(folder)).questions, read_doubts(Path(folder))
    urgent_first = sorted(questions, key=lambda question: question.review != "needs_review")
    write_sheet(path, _COLUMNS, [_row(question, doubts) for question in urgent_first], choices=_CHOICES)
    return path


def cells_of(question: Question) -> dict[str, str]:
    return {
        "input": question.input,
        "reference": question.reference or "",
        "expected": question.expected,
        "evidence": "\n\n".join(span.quote for span in question.evidence),
        "tags": ", ".join(question.tags),
    }


def _row(question: Question, doubts: Mapping[str, str]) -> dict[str, str | None]:
    places = [
        ", ".join(filter(None, [span.doc_id, span.heading, span.page and f"page {span.page}"]))
        for span in question.evidence
    ]
    status: str | None = question.review
    if question.review == "needs_review":
        status = f"needs review: {doubts.get(question.id, 'no reason was recorded')}"
    shown = {"source": "\n".join(dict.fromkeys(places)), "status": status, "pattern": question.pattern}
    return {"id": question.id, **cells_of(question), **shown, "stamp": _stamp(question)}


def _stamp(question: Question) -> str:
    return _fingerprint(cells_of(question)) + "r" * (question.review == "needs_review")


def _fingerprint(cells: Mapping[str, str]) -> str:
    """It starts with a letter, so that no spreadsheet takes it for a number."""
    return "s" + digest([_comparable(name, cells[name]) for name in EDITABLE], 8)


def _comparable(column: str, text: str) -> str:
    return Wording.key_of(text) if column == "evidence" else " ".join(unicodedata.normalize("NFC", text).split())


def _same(column: str, stored: str, given: str) -> bool:
    """What a spreadsheet does unasked is no edit: 5.0 for 5, TRUE for True, `?` for what its code page lacks."""
    if _comparable(column, stored) == _comparable(column, given):
        return True
    stored, given = " ".join(stored.split()), " ".join(given.split())
    with suppress(ValueError):
        return float(stored) == float(given)
    if stored.upper() == given in ("TRUE", "FALSE"):
        return True
    pairs = zip(stored, given, strict=False)
    return len(stored) == len(given) and all(one == other or (other == "?" and one > "\x7f") for one, other in pairs)


def read_entries(sheet: Path, faults: Faults) -> list[Entry]:
    rows = [(place, _known_columns(place, row, faults)) for place, row in read_sheet(sheet)]
    used = {name for _, row in rows for name in row}
    if rows and "input" not in used and not {"id", "action"} <= used:
        raise InputError(f"{sheet} is no review sheet: it has no 'input' column. Write one with --out.")
    entries, places = [], dict[str, str]()
    for place, row in rows:
        for name, choices in _CHOICES.items():
            if name in row:
                row[name] = row[name].lower()
                if row[name] not in choices:
                    faults.add(place, f"'{name}' is '{row[name]}'. {suggest(row[name], choices)}")
        if "id" in row and places.setdefault(row["id"], place) != place:
            faults.add(place, f"'id' is also that of {places[row['id']]}. Leave it empty for a new question.")
        elif row:
            cells = {name: row.get(name, "") for name in EDITABLE if name in used}
            entries.append(Entry(place, row.get("id", ""), row.get("action", ""), row.get("stamp", ""), cells))
    return entries


def _known_columns(place: str, row: Mapping[str, str], faults: Faults) -> dict[str, str]:
    """A team's own columns, such as notes, are passed over."""
    known: dict[str, str] = {}
    for column, text in row.items():
        name = column.strip().lower()
        name = _OTHER_NAMES.get(name, name)
        if name in known:
            faults.add(place, f"'{column}' is a second column for '{name}'. Rename or delete one.")
        elif name in _COLUMNS and text.strip():
            known[name] = text.strip()
    return known


def tags_in(cell: str, known: Sequence[str]) -> list[str]:
    """Tags are set apart by commas, but one that the question already has may hold a comma itself."""
    whole = "".join(f"{re.escape(tag)}(?=\\s*(?:,|$))|" for tag in known if "," in tag)
    return list(dict.fromkeys(tag.strip() for tag in re.findall(rf"{whole}[^,\s][^,\n]*", cell)))
