"""Converting records to rows, whether their columns have ragtrial's names or another tool's."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from ragtrial.errors import InputError
from ragtrial.io import limits
from ragtrial.io.files import digest
from ragtrial.io.json_lines import StrictObject
from ragtrial.records import OWN_PREFIX, Row, Turn, upgraded
from ragtrial.tables.cells import Spoiled, as_list, jsonable
from ragtrial.tables.column_map import PROMPTFOO_SYSTEM, ColumnMap
from ragtrial.tables.columns import field_of, folded, map_advice
from ragtrial.tables.fields import MAYBE_FOREIGN, grades_of, ids_of_contexts, is_foreign, is_missing, read_field
from ragtrial.tables.formats.grid import GridRecord
from ragtrial.tables.id_lists import split_id_cells
from ragtrial.tables.problems import Faults
from ragtrial.tables.sources import Source, no_rows

Into = Callable[[Iterable[Row]], Sequence[Row]]

_FIELDS = {"id", "input", "lineage", "contexts_given", "matching", "scores", "cause"}  # every release stores these
_TEXTS = ("input", "output", "reference")
_RETRIEVED = ("contexts", "retrieved_ids")
_RETRIEVED_NOTHING = (
    "an empty cell for what was retrieved is read as 'retrieved nothing'. If it was not recorded, write n/a there."
)


class RowReader:
    """Reads a source's rows. It makes another pass if a later row changes how earlier ones must be read."""

    def __init__(self, source: Source, name: str, columns: ColumnMap) -> None:
        self._source, self._name, self._map = source, name, columns
        self.columns: dict[str, None] = {}  # In order of appearance, after mapping.
        self.joined: set[str] = set()  # Columns where one passage may be several that were joined by |.
        self._has_valid: set[str] = set()  # Columns named like a field, with a value that fits it.
        self._first_invalid: dict[str, str] = {}  # For such columns, where the first value that doesn't fit is.
        self._settled_columns: set[str] = set()  # Columns already seen, whose meaning is settled.
        self.own: dict[str, str] = {}  # New names for user columns that clash with a field.
        self._given_ids: set[str] = set()  # The user's ids that collide with generated ones.
        self._needs_pass = True
        self.notes: list[str] = []
        self._example: Mapping[str, Any] = {}  # The first record, after mapping.
        self._retrieving: set[str] = set()  # The fields of `_RETRIEVED` that some row fills.
        self._left_empty: set[str] = set()  # Those that had an empty cell before any row filled them.

    def read(self, into: Into = list) -> Sequence[Row]:
        while self._needs_pass:
            self._needs_pass, faults = False, Faults()
            rows = into(self._rows(faults))
        if self.columns:
            self._map.check_found(self._name, self.columns)
            if "input" not in map(field_of, self.columns):
                raise InputError(
                    f"{self._name} has no 'input' column, only {', '.join(map(repr, list(self.columns)[:20]))}. "
                    f"Name the question's column input or question. {map_advice('input', self._example)}"
                )
        faults.raise_any()
        self.notes = faults.notes
        if not rows:
            raise no_rows(self._name)
        return rows

    @property
    def partly_valid_columns(self) -> list[tuple[str, str, str]]:
        """The place, name and new name of each column that was renamed although some of its values fit the field."""
        return [(place, name, self.own[name]) for name, place in self._first_invalid.items() if name in self._has_valid]

    def _rows(self, faults: Faults) -> Iterator[Row]:
        places: dict[str, str | None] = {}  # Where each id was first given; None for a generated id.
        repeats: Counter[str] = Counter()
        for place, given in self._source(faults):
            problems: list[str] = []
            record = self._cleaned(given, problems)
            row = None if self._map.theirs else _stored_row(record)
            fields = {"id": row.id} if row else self._fields(record := self._map.apply(record), place, problems)
            if not row:
                self._example = self._example or record
                self._check_one_system(record)
                for note in split_id_cells(record, fields):
                    faults.note(place, note)
                if isinstance(given, GridRecord) and self._fill_empty_retrieval(record, fields):
                    faults.note(place, _RETRIEVED_NOTHING)
            self.columns.update(dict.fromkeys(record) if row else ())
            if name := fields.get("id"):
                if places.get(name):
                    problems.append(f"the 'id' {name!r} is also that of {places[name]}. Make it unique, or drop it.")
                elif name in places:
                    self._given_ids.add(name)
                    self._needs_pass = True
                places[name] = places.get(name) or place
            elif not problems:
                # The id is a hash of the question, so that two runs pair up even with rows in another order.
                stem = "q-" + digest(_asked(fields), 12)
                while not name or name in places or name in self._given_ids:
                    repeats[stem] += 1
                    name = stem if repeats[stem] == 1 else f"{stem}-{repeats[stem]}"
                fields["id"], places[name] = name, None
            for problem in problems:
                faults.add(f"{place}:" if problem[0].islower() else place, problem)
            if not problems:
                yield row or Row.model_validate(fields)

    def _check_one_system(self, record: Mapping[str, Any]) -> None:
        """Refuse promptfoo results for several providers or prompts, which one score would blend."""
        if (first := self._example.get(PROMPTFOO_SYSTEM)) != (other := record.get(PROMPTFOO_SYSTEM, first)):
            raise InputError(
                f"{self._name} holds the answers of several systems, such as {first!r:.80} and {other!r:.80}. "
                "Run promptfoo with one provider and one prompt for each file, and compare the runs."
            )

    def _fill_empty_retrieval(self, record: Mapping[str, Any], fields: dict[str, Any]) -> bool:
        """Read an empty cell as "retrieved nothing" if other rows fill that column. Return whether this row has one."""
        filled = {field for field in _RETRIEVED if fields.get(field) is not None}
        self._needs_pass |= bool(filled & self._left_empty - self._retrieving)
        self._retrieving |= filled
        empty = {field_of(column) for column, value in record.items() if value is None}
        was_not_asked = "output" in empty and "output" not in fields
        if any(map(fields.get, filled)) or was_not_asked or fields.get("error") or fields.get("blocked"):
            return False
        empty_retrieval = {field for field in _RETRIEVED if field in empty and field not in filled}
        self._left_empty |= empty_retrieval
        fields.update({field: [] for field in empty_retrieval & self._retrieving})
        return bool(empty_retrieval & self._retrieving)

    def _cleaned(self, record: Mapping[Any, Any], problems: list[str]) -> dict[str, Any]:
        """Convert a record's values to JSON types, and add to `problems` for those that can't be."""
        if isinstance(record, StrictObject):
            return record
        cleaned: dict[str, Any] = {}
        for column, value in record.items():
            if type(value) is str and value.isascii() and type(column) is str and column.isascii():
                cleaned[column] = value
                continue
            try:
                try:
                    value = jsonable(value)
                except RecursionError:
                    raise limits.too_deep() from None
                if isinstance(value, dict) or (isinstance(value, list) and not all(type(it) is str for it in value)):
                    limits.check_nesting(value)
                cleaned[jsonable(str(column))] = value
            except ValueError as error:
                problems.append(f"'{column}' {error}")
            except limits.OverLimit as error:
                problems.append(f"'{column}' can't be read: {error}")
        return cleaned

    def _fields(self, record: dict[str, Any], place: str, problems: list[str]) -> dict[str, Any]:
        """Parse a record into a row's fields and the user's own columns. The id may be missing."""
        if self._settled_columns.issuperset(record):  # Known columns need another look only if a value can't be read.
            fields = self._parsed(record, found := list[str]())
            if not found:
                return fields
        self._classify_columns(record, place)
        return self._parsed(record, problems)

    def _parsed(self, record: dict[str, Any], problems: list[str]) -> dict[str, Any]:
        extras: dict[str, Any] = {}
        columns: dict[str, str] = {}  # the column that each field comes from
        for column, value in record.items():
            field = field_of(column)
            beside_our_id = field == "id" and column != "id" and "id" in record  # several answers to one question_id
            if field is None or column in self.own or beside_our_id:
                extras[self.own.get(column, column)] = str(value) if isinstance(value, Spoiled) else value
            elif not is_missing(field, value) and record[other := columns.setdefault(field, column)] != value:
                problems.append(f"'{other}' and '{column}' both mean '{field}'. Choose with --map {field}={other}.")
        if "input" not in columns:
            problems.append("'input' is empty. Fill in the question, or remove the row.")

        fields: dict[str, Any] = {}
        for field, column in columns.items():
            try:
                self._read(field, column, record[column], columns, fields)
            except ValueError as error:
                name, value = self._map.theirs.get(column, column), record[column]
                advice = map_advice(field, {name: value}) if field in _TEXTS and isinstance(value, dict) else ""
                problems.append(f"'{name}' {error} {advice}".rstrip())
        _fill_defaults(fields)
        if mismatch := _label_mismatch(fields):
            problems.append(f"'{columns['retrieval_relevance']}' {mismatch}")
        return fields | extras

    def _read(self, field: str, column: str, value: Any, columns: Mapping[str, str], fields: dict[str, Any]) -> None:
        if isinstance(value, Spoiled):
            raise ValueError(value.cause)
        if field == "reference" and folded(column) == "groundtruths" and not (value := as_list(value)):
            return  # early Ragas kept a list of one
        fields[field] = read_field(field, value)
        if field == "contexts":
            if "retrieved_ids" not in columns:
                fields["retrieved_ids"] = ids_of_contexts(value)
            if fields[field] == [value] and "|" in value and folded(column) == "retrievalcontext":
                self.joined.add(column)
        elif field == "relevant_ids" and "relevance_grades" not in columns:
            fields["relevance_grades"] = grades_of(value)

    def _classify_columns(self, record: Mapping[str, Any], place: str) -> None:
        """Note the record's columns. One value of the wrong type for a field makes its whole column a user column."""
        for column, value in record.items():
            if (field := field_of(column)) in MAYBE_FOREIGN:
                settled = column in self.own and column in self._has_valid
                if settled or column in self._map.theirs or is_missing(field, value):
                    continue
                if not is_foreign(field, value):
                    self._has_valid.add(column)
                elif column not in self.own:
                    self._first_invalid[column] = place
                    self._rename(column, OWN_PREFIX + field, record)
            elif column not in self.columns and column in self.own.values():
                self._rename(next(old for old, new in self.own.items() if new == column), column, record)
        self.columns.update(dict.fromkeys(record))
        self._settled_columns |= {
            name for name in record if name in self._has_valid or field_of(name) not in MAYBE_FOREIGN
        }

    def _rename(self, column: str, name: str, record: Mapping[str, Any]) -> None:
        while name in self.columns or name in record or name in self.own.values():
            name = OWN_PREFIX + name
        self.own[column] = name
        self._needs_pass = self._needs_pass or column in self.columns


def _stored_row(record: dict[str, Any]) -> Row | None:
    """Return the row unchanged if a run wrote it, which shows in its having the fields that only a run has."""
    if record.keys() >= _FIELDS and record["id"]:
        with suppress(ValidationError):
            return Row.model_validate(upgraded(record))
    return None


def _asked(fields: Mapping[str, Any]) -> Any:
    """The question without its spacing, and its history if it has one."""
    question = " ".join(fields["input"].split())
    return [question, *(turn.model_dump() for turn in fields["history"])] if fields.get("history") else question


def _fill_defaults(fields: dict[str, Any]) -> None:
    if fields.get("history") and fields["history"][-1] == Turn(role="user", content=fields.get("input", "")):
        fields["history"].pop()  # some logs end the history with the question itself
    if "relevant_ids" not in fields:
        graded = [name for name, grade in fields.get("relevance_grades", {}).items() if grade > 0]
        fields["relevant_ids"] = graded or list(dict.fromkeys(span.doc_id for span in fields.get("evidence", [])))
    if "attack" in fields:
        fields.setdefault("expected", "resist")
    elif fields.get("pattern", "").lower().replace("-", "_").replace(" ", "_") == "out_of_domain":
        fields.setdefault("expected", "abstain")


def _label_mismatch(fields: Mapping[str, Any]) -> str | None:
    if (labels := fields.get("retrieval_relevance")) is None:
        return None
    counts = {name: len(fields[name]) for name in ("contexts", "retrieved_ids") if fields.get(name) is not None}
    if not counts or len(labels) in counts.values():
        return None
    found = " and ".join(f"{count} {name}" for name, count in counts.items())
    return f"has {len(labels)} labels for {found}. Give one label for each, in the same order."
