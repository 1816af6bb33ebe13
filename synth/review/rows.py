"""Reading the rows of a filled-in review sheet, an export or a list of tickets."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ragtrial.errors import InputError, suggest
from ragtrial.io.text import unix_lines
from ragtrial.records import Turn
from ragtrial.tables.cells import Spoiled, unpacked
from ragtrial.tables.column_map import ColumnMap
from ragtrial.tables.columns import field_of, folded
from ragtrial.tables.fields import is_foreign, is_missing, read_field
from ragtrial.tables.problems import Faults
from ragtrial.tables.sources import file_source, no_rows

from .sheet import CHOICES, COLUMNS, EDITABLE, OWN, SheetRow, is_own


def read_rows(sheet: Path, faults: Faults) -> Iterator[SheetRow]:
    places: dict[str, str] = {}
    for place, stored in file_source(sheet, _column_of)(faults):
        record = ColumnMap().apply(stored)  # finds our fields in an export for DeepEval or promptfoo
        quotes = _exported_quotes(record.get("evidence"))
        values = _known_cells(place, record if quotes is None else record | {"evidence": quotes}, faults)
        if not (places or "input" in values or {"id", "action"} <= values.keys()):
            raise InputError(f"{sheet} is no review sheet: it has no 'input' column. Write one with --out.")
        for name, choices in CHOICES.items():
            if values.get(name):
                values[name] = values[name].lower()
                if values[name] not in choices:
                    faults.add(place, f"'{name}' is '{values[name]}'. {suggest(values[name], choices)}")
        if values.get("status", "").lower() in CHOICES["action"]:
            faults.add(place, f"'status' is '{values['status']}', but that column is only for reading. Use 'action'.")
        name = values.get("id", "")
        if places.setdefault(name, place) != place and name:
            faults.add(place, f"'id' is also that of {places[name]}. Leave it empty for a new question.")
        elif any(values.values()):
            cells = {name: values[name] for name in (*EDITABLE, *filter(is_own, values)) if name in values}
            state = str(record.get("origin") or ""), str(record.get("review") or "")
            is_exported = bool(name) and quotes is not None
            is_variant = is_exported and bool(record.get("variant") and record.get("variant_of"))
            action, stamp, history = values.get("action", ""), values.get("stamp", ""), _history(place, record, faults)
            yield SheetRow(place, name, action, stamp, cells, is_exported, state, history, is_variant)
    if not (places or faults):
        raise no_rows(sheet)


def _history(place: str, record: Mapping[str, Any], faults: Faults) -> tuple[Turn, ...]:
    for column, cell in record.items():
        if field_of(column) == "history" and not is_missing("history", cell) and not is_foreign("history", cell):
            try:
                return tuple(read_field("history", cell))
            except ValueError as problem:
                faults.add(place, f"'{column}' {problem}")
    return ()


def _exported_quotes(cell: Any) -> str | None:
    """Convert the list of spans that `export` writes to the text of a review sheet. None for any other cell."""
    with suppress(ValueError, KeyError, TypeError):
        if isinstance(spans := unpacked(cell), list):
            return "\n\n".join(span["quote"] for span in spans)
    return None


@cache
def _column_of(header: str) -> str | None:
    """Map a header to a review column, or to None for any other, such as notes. `answer` is read as `reference`."""
    if is_own(header.casefold()):
        if not (own := header[len(OWN) :].strip()) or field_of(own):
            raise InputError(f"The column '{header}' has a name that is ragtrial's own. Give it another.")
        return OWN + own
    name = folded(header)
    other = "reference" if name == "answer" else field_of(header)
    return name if name in COLUMNS else other if other in ("input", "reference") else None


def _known_cells(place: str, record: Mapping[str, Any], faults: Faults) -> dict[str, str]:
    """Return the row's review columns as text. Empty cells are included, since clearing a cell is an edit."""
    known: dict[str, str] = {}
    for header, value in record.items():
        if not (name := _column_of(header)):
            continue
        if name in known:
            raise InputError(f"{place}: '{header}' is a second column for '{name}'. Rename or delete one.")
        if name == "tags":
            with suppress(ValueError):
                value = ", ".join(map(str, tags)) if isinstance(tags := unpacked(value), list) else value
        if isinstance(value, Spoiled):
            faults.add(place, f"'{header}' {value.cause}")
        elif isinstance(value, list | dict):
            faults.add(place, f"'{header}' holds a list or an object. Put plain text there.")
        known[name] = "" if value is None else unix_lines(str(value)).strip()
    if "stamp" in known and "action" not in known:  # renaming it would silently lose the decisions
        raise InputError(f"{place}: the sheet's column 'action' is gone. Give it that heading again.")
    return known
