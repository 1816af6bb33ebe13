"""Importing rows from a table file, a test set, the Hugging Face Hub or Python objects."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from ragtrial.errors import InputError
from ragtrial.io.files import user_path
from ragtrial.records import Document, Question, Row
from ragtrial.tables.column_map import ColumnMap, Pairs
from ragtrial.tables.columns import GOLD_TEXT, field_of, folded
from ragtrial.tables.formats.json_file import numbered_records
from ragtrial.tables.rows import Into, RowReader
from ragtrial.tables.sources import Source, file_source
from ragtrial.testset import hub
from ragtrial.testset.published import read_published
from ragtrial.testset.store import MANIFEST, QUESTIONS, is_set

Importable = str | PathLike[str] | Iterable[Mapping[str, Any] | Question]

_BATCH = 256  # rows


@dataclass(frozen=True)
class Table:
    """Imported rows, with what is known about their source."""

    name: str
    rows: Sequence[Row]
    columns: Collection[str] = ()
    documents: list[Document] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    renamed: Mapping[str, str] = field(default_factory=dict)  # New names of user columns that clash with a field.
    version: int | None = None  # of a set
    commit: str | None = None  # on the Hub

    def check_as_questions(self) -> None:
        """Refuse an `answer` column with no reference column beside it, as it could hold either kind of answer."""
        answers = next((column for column in self.columns if folded(column) == "answer"), None)
        if answers and "reference" not in map(field_of, self.columns):
            raise InputError(
                f"{self.name}: the column '{answers}' is ambiguous. If it holds the right answers, give "
                f"--map reference={answers}. If it holds a system's earlier answers, give --map output={answers}."
            )


def import_rows(data: Importable, mapping: Pairs = None, *, into: Into = list) -> Table:
    """Import rows, or raise one InputError that lists every faulty row.

    `mapping` renames columns, as `--map` does. `into` collects the rows from an iterator, and is called again if a
    second pass is needed.
    """
    columns = ColumnMap(mapping)
    if not isinstance(data, str | PathLike):
        return table_of(source_of(data, columns), "The data", columns, into)
    name = fspath(data)
    if not name.startswith(hub.PREFIX):
        if is_set(user_path(name)):
            return _set_table(user_path(name), name, columns, into)
        return table_of(source_of(name, columns), Path(name).name, columns, into)
    found = hub.download(name)
    if is_set(found.folder):
        return replace(_set_table(found.folder, name, columns, into), commit=found.commit)
    source = _objects_source(hub.load_split(name, found), f"{name} row")
    return replace(table_of(source, name, columns, into), commit=found.commit)


def source_of(data: Importable, columns: ColumnMap) -> Source:
    """Return a source of the raw records, under their own column names."""
    if not isinstance(data, str | PathLike):
        return _objects_source(data, "row")
    name = fspath(data)
    found = hub.download(name) if name.startswith(hub.PREFIX) else None
    if is_set(folder := found.folder if found else user_path(name)):
        return file_source(folder / QUESTIONS)
    return _objects_source(hub.load_split(name, found), f"{name} row") if found else file_source(name, columns.field_of)


def table_of(source: Source, name: str, columns: ColumnMap, into: Into = list) -> Table:
    """Convert a source's records to rows, with notes on anything doubtful."""
    reader = RowReader(source, name, columns)
    rows = reader.read(into)
    notes = [
        f"{name}: some cells of '{column}' hold |, and each is read as one passage. If they are lists that DeepEval "
        "joined, save its dataset as json instead, not as csv or jsonl."
        for column in reader.joined
    ]
    notes += [
        f"{place}: '{column}' holds something other than ragtrial means by that name, so the whole column is kept as "
        f"'{kept}' and not used. If that cell is a mistake, correct it."
        for place, column, kept in reader.partly_valid_columns
    ]
    notes += [
        f"{name}: '{column}' is not a list of messages, so it is kept as '{kept}' and not sent to the system. If it "
        "holds earlier turns, write each with a role and a content."
        for column, kept in reader.own.items()
        if field_of(column) == "history"
    ]
    notes = [*reader.notes, *_about_context(name, reader.columns), *notes]
    return Table(name, rows, list(reader.columns), notes=notes, renamed=reader.own)


def _about_context(name: str, columns: Collection[str]) -> list[str]:
    """Refuse an ambiguous `context` column if the rows have answers to judge, or else return a note on it."""
    column = next((column for column in columns if folded(column) == "context"), None)
    fields = set(map(field_of, columns))
    if column is None or "contexts" in fields:
        return []
    message = (
        f"{name}: the column '{column}' is ambiguous: DeepEval means the gold text by it, and promptfoo the retrieved "
        f"text. If your system retrieved it, give --map contexts={column}. If not, give --map {GOLD_TEXT}={column}."
    )
    if "output" in fields:
        raise InputError(message)
    return [f"{message} It is not used until then."]


def _set_table(folder: Path, name: str, columns: ColumnMap, into: Into) -> Table:
    if columns.theirs:
        raise InputError(f"{name} is a test set, whose columns have our names already. Leave out --map.")
    found = read_published(folder)
    if not found.questions:
        raise InputError(f"{name} holds no question. Its {MANIFEST} says why.")
    notes = [] if found.manifest.get("complete", True) else [f"{name} has fewer questions than were asked for."]
    if not found.documents:
        notes.append(f"{name} has no documents, so what the system retrieves is matched to them by id, not by text.")
    rows = into(Row(**dict(question)) for question in found.questions)
    return Table(name, rows, (), found.documents, notes, version=found.manifest["version"])


def _objects_source(data: Any, prefix: str) -> Source:
    items = _items(data)
    return lambda faults: numbered_records(map(_as_record, items()), prefix, faults)


def _items(data: Any) -> Callable[[], Iterable[Any]]:
    """Return a function that iterates over the rows. Types are recognised by their methods, to import no library."""
    if isinstance(data, Mapping):
        if not hasattr(data, "column_names"):
            raise InputError("The rows are one mapping. Give a list of them, one for each question.")
        data = hub.chosen_split(data, "The DatasetDict")
    if hasattr(data, "with_format"):  # datasets
        return lambda: data.with_format(None)
    if hasattr(data, "iloc") and hasattr(data, "columns"):  # pandas
        return lambda: _frame_rows(data)
    if hasattr(data, "iter_rows"):  # Polars
        return lambda: data.iter_rows(named=True)
    if hasattr(data, "to_pylist"):  # Arrow
        return lambda: data.to_pylist()
    if not isinstance(data, Iterable):
        raise InputError(f"Can't read rows from {type(data).__name__}. Give a path, a list of dicts or a DataFrame.")
    held = data if isinstance(data, Sequence) else list(data)  # a generator can be read only once
    return lambda: held


def _frame_rows(frame: Any) -> Iterator[dict[str, Any]]:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()  # such as set_index("id")
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The DataFrame has the column '{twice}' twice. Rename or remove one.")
    for start in range(0, len(frame), _BATCH):
        yield from frame.iloc[start : start + _BATCH].to_dict("records")


def _as_record(item: Any) -> Any:
    if hasattr(item, "model_dump"):  # a Row, or a sample of Ragas or DeepEval
        return item.model_dump()
    return {str(column): value for column, value in item.items()} if isinstance(item, Mapping) else item
