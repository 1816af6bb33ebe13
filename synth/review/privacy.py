"""Keeping personal data and secrets in a sheet out of the set. Real support tickets often contain them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ragtrial.detectors.sensitive import absent_from, masked, sensitive_in
from ragtrial.tables.problems import Faults
from ragtrial.testset.store import QuestionSet

from .sheet import SheetRow, cells_of, is_own

_FREE_TEXT = ("input", "reference", "tags")  # evidence can only quote the documents
_REMEDY = "To keep it, give --allow with the value, a pattern or the kind."


def without_personal_data(
    rows: Sequence[SheetRow], stored: QuestionSet, allow: Sequence[str], faults: Faults, warnings: list[str]
) -> Iterator[SheetRow]:
    """Yield the rows with personal data masked. Values already in the set, such as a help desk address, are kept."""
    questions = {question.id: question for question in stored.questions}
    cells_held = (text for question in stored.questions for text in cells_of(question).values())
    is_new = absent_from([*(each.text for each in stored.documents), *cells_held])
    for row in rows:
        if row.action == "drop" and row.id in questions:
            yield row
            continue
        if row.id not in questions and any(each.kind == "email" for each in sensitive_in(row.id, allow)):
            row = replace(row, id="")  # a new id is generated
        texts = {name: row.cells.get(name, "") for name in (*_FREE_TEXT, *filter(is_own, row.cells))}
        turns = {f"history {at}": turn for at, turn in enumerate(row.history, 1) if row.id not in questions}
        texts |= {name: turn.content for name, turn in turns.items()}
        findings = {
            name: found
            for name, text in texts.items()
            if (found := [each for each in sensitive_in(text, allow) if is_new(each.text)])
        }
        what = "; ".join(
            f"{', '.join(dict.fromkeys(each.kind for each in found))} in '{name}'" for name, found in findings.items()
        )
        # A correction is refused: no judge checks it, so masking could spoil it unnoticed.
        if findings and (row.stamp or row.is_exported) and row.id in questions:
            faults.add(row.place, f"seems to hold personal data or a secret: {what}. Remove it. {_REMEDY}")
            continue
        if findings:
            warnings.append(f"{row.place}: masked {what}. {_REMEDY}")
        texts |= {name: masked(texts[name], found) for name, found in findings.items()}
        cells = {name: texts.get(name, text) for name, text in row.cells.items()}
        history = tuple(turn.model_copy(update={"content": texts[name]}) for name, turn in turns.items())
        yield replace(row, cells=cells, history=history if turns else row.history)
