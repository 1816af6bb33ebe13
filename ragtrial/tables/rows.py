"""Rows to score, from records in our column names or another tool's."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from pydantic import ValidationError

from ragtrial.errors import InputError
from ragtrial.files import digest
from ragtrial.records import Row
from ragtrial.tables.cells import as_list, jsonable
from ragtrial.tables.columns import field_of
from ragtrial.tables.fields import grades_of, ids_of_contexts, is_foreign, is_missing, read_field
from ragtrial.tables.sources import read_records

__all__ = ["read_records", "to_rows"]

_OWN_PREFIX = "user_"  # for a user's column that has the name of one of our fields


def to_rows(records: Iterable[tuple[str, Mapping[str, Any]]]) -> list[Row]:
    """Validate records, each given with its place for messages. The first fault is an InputError."""
    table = [(place, _cleaned(place, record)) for place, record in records]
    renamed = _foreign_columns([record for _, record in table])
    rows = [_stored_row(record) or _row(place, record, renamed) for place, record in table]
    return _with_ids(rows, [place for place, _ in table])


@contextmanager
def _naming(place: str, column: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{place}: '{column}' {error}") from error
    except RecursionError as error:
        raise InputError(f"{place}: '{column}' is nested too deeply. Flatten it, or drop the column.") from error


def _cleaned(place: str, record: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(record, Mapping):
        raise InputError(f"{place} is not a mapping. Give each row as {{'input': ..., 'output': ...}}.")
    cleaned = {}
    for column, value in record.items():
        with _naming(place, column):
            cleaned[jsonable(str(column))] = jsonable(value)
    return cleaned


def _stored_row(record: dict[str, Any]) -> Row | None:
    """A row that a run wrote has every field, and is taken exactly as it stands."""
    if record.keys() >= Row.model_fields.keys() and record["id"]:
        with suppress(ValidationError):
            return Row.model_validate(record)
    return None


def _foreign_columns(records: list[dict[str, Any]]) -> dict[str, str]:
    """New names for the user's columns that only share a name with ours. One row decides for the whole column."""
    taken = {column for record in records for column in record}
    renamed: dict[str, str] = {}
    for record in records:
        for column, value in record.items():
            field = field_of(column)
            if field and column not in renamed and not is_missing(field, value) and is_foreign(field, value):
                name = _OWN_PREFIX + field
                while name in taken:
                    name = _OWN_PREFIX + name
                taken.add(name)
                renamed[column] = name
    return renamed


def _row(place: str, record: dict[str, Any], renamed: Mapping[str, str]) -> Row:
    """The row, with an empty id if it has none."""
    extras: dict[str, Any] = {}
    columns: dict[str, str] = {}  # the column that each field comes from
    for column, value in record.items():
        field = field_of(column)
        beside_our_id = field == "id" and column != "id" and "id" in record  # several answers to one question_id
        if field is None or column in renamed or beside_our_id:
            extras[renamed.get(column, column)] = value
        elif not is_missing(field, value) and columns.setdefault(field, column) != column:
            raise InputError(f"{place}: '{columns[field]}' and '{column}' both mean '{field}'. Rename or remove one.")
    if "input" not in columns:
        raise InputError(
            f"{place} has no 'input', only {', '.join(map(repr, list(record)[:12])) or 'empty cells'}. "
            "Put the question in a column named input or question."
        )

    fields: dict[str, Any] = {"id": ""}
    for field, column in columns.items():
        value = record[column]
        with _naming(place, column):
            if column == "ground_truths" and not (value := as_list(value)):  # early Ragas kept a list of one
                continue
            fields[field] = read_field(field, value)
            if field == "contexts" and "retrieved_ids" not in columns:
                fields["retrieved_ids"] = ids_of_contexts(value)
            if field == "relevant_ids" and "relevance_grades" not in columns:
                fields["relevance_grades"] = grades_of(value)
    _fill_defaults(fields)
    with _naming(place, columns.get("retrieval_relevance", "")):
        _check_labels(fields)
    return Row.model_validate(fields | extras)


def _fill_defaults(fields: dict[str, Any]) -> None:
    if "relevant_ids" not in fields:
        graded = [name for name, grade in fields.get("relevance_grades", {}).items() if grade > 0]
        fields["relevant_ids"] = graded or list(dict.fromkeys(span.doc_id for span in fields.get("evidence", [])))
    if "attack" in fields:
        fields.setdefault("expected", "resist")
    elif fields.get("pattern", "").lower().replace("-", "_").replace(" ", "_") == "out_of_domain":
        fields.setdefault("expected", "abstain")


def _check_labels(fields: Mapping[str, Any]) -> None:
    labels = fields.get("retrieval_relevance")
    counts = {name: len(fields[name]) for name in ("contexts", "retrieved_ids") if fields.get(name) is not None}
    if labels is not None and counts and len(labels) not in counts.values():
        found = " and ".join(f"{count} {name}" for name, count in counts.items())
        raise ValueError(f"has {len(labels)} labels for {found}. Give one label for each, in the same order.")


def _with_ids(rows: list[Row], places: list[str]) -> list[Row]:
    """A missing id comes from the question, so that it still pairs two runs whose rows are in another order."""
    used: dict[str, str] = {}
    for row, place in zip(rows, places, strict=True):
        if row.id in used:
            raise InputError(
                f"{place}: the 'id' {row.id!r} is also that of {used[row.id]}. Make it unique, or drop the column."
            )
        if row.id:
            used[row.id] = place
    repeats: Counter[str] = Counter()
    named = []
    for row in rows:
        name = row.id
        stem = "" if name else "q-" + digest(" ".join(row.input.split()), 12)
        while stem and (not name or name in used):
            repeats[stem] += 1
            name = stem if repeats[stem] == 1 else f"{stem}-{repeats[stem]}"
        named.append(row.model_copy(update={"id": name}) if stem else row)
    return named
