"""Keeping personal data and secrets in a sheet out of the set. Real support tickets often contain them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ragtrial.detectors.sensitive import absent_from, masked, sensitive_in, sensitive_in_each
from ragtrial.models.calls import Calls

from .decisions import Decisions
from .sheet import SheetRow, cells_of, is_own

_FREE_TEXT = ("input", "reference", "tags")  # evidence can only quote the documents
_REMEDY = "To keep it, give --allow with the value, a pattern or the kind."


def without_personal_data(
    rows: Sequence[SheetRow], decisions: Decisions, allow: Sequence[str], calls: Calls
) -> Iterator[SheetRow]:
    """Yield the rows with personal data masked. Values already in the set, such as a help desk address, are kept.

    People's names take a local model, so they are looked for only in rows from elsewhere, such as tickets.
    """
    stored, faults, warnings = decisions.stored, decisions.faults, decisions.warnings
    ids = {question.id for question in stored.questions}
    known_ids = {*ids, *decisions.retired_ids, *(question.id for question in decisions.dropped_before)}
    held = {text for question in stored.questions for text in cells_of(question).values()}
    is_new = absent_from([*(each.text for each in stored.documents), *held])

    def is_ours(row: SheetRow) -> bool:
        """Whether the row was written from a question that the set has or had, so that it can't add one."""
        return bool(row.id and row.stamp) or row.is_variant or (row.is_exported and row.id in known_ids)

    pasted = sorted({text for row in rows if not is_ours(row) for text in _texts(row).values() if text} - held)
    names_by = calls if pasted and not calls.dry_run else None
    found_in = dict(zip(pasted, sensitive_in_each(pasted, allow, names_by), strict=True))
    for row in rows:
        if row.action == "drop" and row.id in ids:
            yield row
            continue
        if row.id not in ids and any(each.kind == "email" for each in sensitive_in(row.id, allow)):
            row = replace(row, id="")  # a new id is generated
        is_correction = is_ours(row) and row.id in ids
        texts = _texts(replace(row, history=()) if is_correction else row)  # a sheet can't correct a history
        findings = {
            name: found
            for name, text in texts.items()
            if (found := [each for each in found_in.get(text) or sensitive_in(text, allow) if is_new(each.text)])
        }
        what = "; ".join(
            f"{', '.join(dict.fromkeys(each.kind for each in found))} in '{name}'" for name, found in findings.items()
        )
        if not findings:
            yield row
        elif is_correction:  # no judge checks it, so masking could spoil it unnoticed
            faults.add(row.place, f"seems to hold personal data or a secret: {what}. Remove it. {_REMEDY}")
        else:
            warnings.append(f"{row.place}: masked {what}. {_REMEDY}")
            yield _with_texts(row, texts | {name: masked(texts[name], found) for name, found in findings.items()})


def _texts(row: SheetRow) -> dict[str, str]:
    cells = {name: text for name, text in row.cells.items() if name in _FREE_TEXT or is_own(name)}
    return cells | {f"history {at}": turn.content for at, turn in enumerate(row.history, 1)}


def _with_texts(row: SheetRow, texts: dict[str, str]) -> SheetRow:
    cells = {name: texts.get(name, text) for name, text in row.cells.items()}
    history = (turn.model_copy(update={"content": texts[f"history {at}"]}) for at, turn in enumerate(row.history, 1))
    return replace(row, cells=cells, history=tuple(history))
