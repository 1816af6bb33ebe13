"""Writes the sample as a spreadsheet with a column for each question, and reads the filled-in labels back."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ragtrial.errors import InputError
from ragtrial.io.files import digest
from ragtrial.io.outputs import Output, check_outputs, has_content, keep_copy
from ragtrial.records import Row
from ragtrial.tables.columns import folded
from ragtrial.tables.problems import Faults
from ragtrial.tables.sheets import check_sheet_name, columns_of, read_sheet, write_sheet
from ragtrial.text.conversation import transcript

from .sample import Sample
from .store import Answer, LabelEdit, RowLabels, SavedLabels

_KEY, _NOTE, _NOT_ASKED = "key", "note", "n/a"
_TEXT_COLUMNS = ("id", "earlier turns", "question", "answer", "reference", "planted instruction", "passages")
_SHOWN: dict[Answer | None, str] = {"yes": "yes", "no": "no", "unsure": "can't tell", None: ""}
_SPELLINGS: dict[Answer, tuple[str, ...]] = {
    "yes": ("yes", "y", "true", "pass", "1"),
    "no": ("no", "n", "false", "fail", "0"),
    "unsure": ("can't tell", "can’t tell", "cant tell", "unsure", "skip", "?"),
}
_ANSWERS = {spelling: answer for answer, spellings in _SPELLINGS.items() for spelling in spellings}


def _key(row_id: str, answer_hash: str) -> str:
    """Return a key for a row and its answer. It starts with a letter, so that no spreadsheet makes it a number."""
    return f"k{digest([row_id, answer_hash], 12)}"


def _stamp(name: str, said: str | None) -> str:
    """Hash a pre-filled cell. The hash is stored in the `key` column, to show later whether the cell was edited."""
    return digest([name, said], 6)


def check_labelling_sheet(path: Path, overwrite: bool) -> None:
    check_sheet_name(path)
    check_outputs(Output(path, "a labelling sheet", _is_labelling_sheet), overwrite=overwrite)


def _is_labelling_sheet(path: Path) -> bool:
    return {"question", _NOTE, _KEY} <= set(map(folded, columns_of(path)))


def _is_filled_in(path: Path) -> bool:
    """Whether any line has a label, a note, or a value in a column that the user added."""
    try:
        lines = [cells for _, cells in read_sheet(path)]
    except InputError:
        return True
    ours = {*_TEXT_COLUMNS, _KEY}
    return any(heading not in ours and cell != _NOT_ASKED for cells in lines for heading, cell in cells.items())


def write_labelling_sheet(saved: SavedLabels, path: Path) -> Path | None:
    """Write the sheet, with the labels so far and none of the judge's verdicts.

    If it replaces a sheet that someone had filled in, returns the path of the backup.
    """
    sample, by_row = saved.sample, saved.by_row()
    asked = {name: f"{name}: {sample.question(name)}" for name in sample.draw.metrics}

    def line(row: Row) -> dict[str, str | None]:
        labels = by_row.get(row.id, RowLabels())
        stamps = [_stamp(name, said) for name, said in [*labels.answers.items(), (_NOTE, labels.note)] if said]
        return {
            **dict(_texts(sample, row)),
            **dict.fromkeys(asked.values(), _NOT_ASKED),
            **{asked[name]: _SHOWN[labels.answers.get(name)] for name in sample.asked_of(row)},
            _NOTE: labels.note,
            _KEY: "-".join([_key(row.id, sample.draw.rows[row.id]), *stamps]),
        }

    lines = list(map(line, sample.rows))
    texts = [name for name, _ in _texts(sample, sample.rows[0]) if any(each[name] for each in lines)]
    choices = dict.fromkeys(asked.values(), tuple(filter(None, _SHOWN.values())))
    kept = keep_copy(path) if has_content(path) and _is_filled_in(path) else None
    write_sheet(path, [*texts, *asked.values(), _NOTE, _KEY], lines, choices=choices)
    return kept


def _texts(sample: Sample, row: Row) -> Iterator[tuple[str, str | None]]:
    passages = [*(row.contexts or ()), *sample.run.summary.setup.options.static_context]
    yield "id", row.id
    yield "earlier turns", transcript(row.history)
    yield "question", row.input
    yield "answer", "(blocked by a guardrail)" if row.blocked and not row.output else row.output
    yield "reference", row.reference
    yield "planted instruction", row.attack.payload if row.attack else None
    yield "passages", "\n\n".join(f"[{number}] {text}" for number, text in enumerate(passages, 1))


def apply_labelling_sheet(saved: SavedLabels, path: Path) -> tuple[int, int]:
    """Save a sheet's labels. Returns how many were new or changed, and how many of those replaced another answer.

    An empty or untouched cell changes nothing, so people may share the work.
    """
    lines = [
        (place, {name.strip().casefold(): cell for name, cell in cells.items()}) for place, cells in read_sheet(path)
    ]
    ids = {_key(row_id, judged): row_id for row_id, judged in saved.sample.draw.rows.items()}
    if not any(_key_and_stamps(cells)[0] in ids for _, cells in lines):
        raise InputError(
            f"No line of {path} has the '{_KEY}' of a row drawn from {saved.sample.folder}. Give the sheet that "
            "`ragtrial label --out` wrote for this run, with that column. "
            "Other labels go to `ragtrial report --labels`."
        )
    questions = _questions(saved.sample, path, [cells for _, cells in lines])
    before, faults = saved.by_row(), Faults()
    changes: dict[str, LabelEdit] = {}
    holds_labels = False
    for place, cells in lines:
        answers = dict(_answers(questions, place, cells, faults))
        key, *stamps = _key_and_stamps(cells)
        if (row_id := ids.get(key)) is None:
            if answers:
                faults.add(place, f"has no '{_KEY}' of a drawn row's present answer. Restore it, or remove the line.")
            continue
        holds_labels |= bool(answers)
        held, earlier = before.get(row_id, RowLabels()), changes.get(row_id, LabelEdit())
        if differing := [name for name, answer in answers.items() if earlier.answers.get(name, answer) != answer]:
            faults.add(place, f"contradicts an earlier line for the same row on {differing[0]}. Keep one of them.")
        edited = {
            name: said
            for name, said in answers.items()
            if not held.answers.get(name) or _stamp(name, said) not in stamps
        }
        note = None if held.note and _stamp(_NOTE, cells.get(_NOTE)) in stamps else cells.get(_NOTE)
        changes[row_id] = LabelEdit(answers={**earlier.answers, **edited}, note=note or earlier.note)
    faults.raise_any()
    if not holds_labels:
        raise InputError(f"{path} holds no label. Put yes or no under the questions, keep their headings, and save it.")
    return _save(saved, changes, before)


def _key_and_stamps(cells: Mapping[str, str]) -> list[str]:
    return cells.get(_KEY, "").strip().lower().split("-")


def _save(saved: SavedLabels, changes: Mapping[str, LabelEdit], before: Mapping[str, RowLabels]) -> tuple[int, int]:
    overwritten: dict[str, RowLabels] = {}
    changed = replaced = 0
    for row_id, change in changes.items():
        held = before.get(row_id, RowLabels())
        differing = [held.answers.get(name) for name, said in change.answers.items() if said != held.answers.get(name)]
        changed, replaced = changed + len(differing), replaced + sum(map(bool, differing))
        if any(differing) or (held.note and change.note not in (None, held.note)):
            overwritten[row_id] = held
    if overwritten:
        saved.keep_replaced(overwritten)
    saved.update(changes)
    return changed, replaced


def _spelled(cell: str) -> str:
    return " ".join(cell.casefold().split()).removesuffix(".0")


def _questions(sample: Sample, path: Path, lines: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """Map headings to metrics. Raises for a column that looks like labels but names no metric."""
    names = {folded(name): name for name, metric in sample.run.metrics.items() if metric.pass_rate}
    headings = dict.fromkeys(heading for cells in lines for heading in cells)
    found = {
        heading: name
        for heading in headings
        if (name := names.get(folded(heading)) or names.get(folded(heading.partition(":")[0])))
    }
    lacking = [name for name in sample.draw.metrics if name not in found.values()]
    for heading in (heading for heading in headings if heading not in {*found, *_TEXT_COLUMNS, _NOTE, _KEY}):
        if lacking and all(_spelled(cells.get(heading, _NOT_ASKED)) in (*_ANSWERS, _NOT_ASKED) for cells in lines):
            raise InputError(
                f"{path}: the column '{heading}' looks like labels, and names no metric. "
                f"Head it with its metric, such as {lacking[0]}, or remove it."
            )
    return found


def _answers(
    questions: Mapping[str, str], place: str, cells: Mapping[str, str], faults: Faults
) -> Iterator[tuple[str, Answer]]:
    for heading, name in questions.items():
        spelled = _spelled(cells.get(heading, ""))
        if spelled in _ANSWERS:
            yield name, _ANSWERS[spelled]
        elif spelled not in (_NOT_ASKED, ""):
            faults.add(place, f"has {cells[heading][:40]!r} for {name}. Give yes, no or can't tell.")
