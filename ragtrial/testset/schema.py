"""A test set's two Parquet files."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ragtrial.records import ADDED_FIELDS, OWN_PREFIX, Document, Question, Row, upgraded

_AS_JSON = {b"encoding": b"json"}  # marks a column whose values have no one type, and are stored as JSON text


def own_column_names(questions: Sequence[Question]) -> list[str]:
    return list(dict.fromkeys(name for question in questions for name in question.own_columns))


def digested(question: Question) -> dict[str, Any]:
    """Return the fields of a question that go into the set's digest.

    Fields that release 0.1 lacked are left out when empty, so that its sets keep their digests.
    """
    fields = question.model_dump(include=set(Question.model_fields))
    return {name: value for name, value in fields.items() if value or name not in ADDED_FIELDS} | question.own_columns


def questions_parquet(questions: Sequence[Question]) -> bytes:
    from pyarrow import field, int64, list_, string, struct

    text, number, texts = string(), int64(), list_(string())
    evidence = {"doc_id": text, "start": number, "end": number, "quote": text, "page": number, "heading": text}
    columns = {
        "id": text,
        "input": text,
        "reference": text,
        "pattern": text,
        "expected": text,
        "evidence": list_(struct(evidence)),
        "alternatives": list_(struct(evidence)),
        "relevant_ids": texts,
        "attack": struct(dict.fromkeys(("technique", "channel", "payload", "poisoned_passage", "marker"), text)),
        "tags": texts,
        "checks": texts,
        "lineage": list_(struct(dict.fromkeys(("role", "question", "answer"), text))),
        "origin": text,
        "review": text,
        "history": list_(struct({"role": text, "content": text})),
        "variant": text,
        "variant_of": text,
        "forbidden_ids": texts,
    }
    rows = [question.model_dump() for question in questions]
    fields = [field(name, kind) for name, kind in columns.items()]
    for name in own_column_names(questions):
        kind = _type_of([row[name] for row in rows if row.get(name) is not None])
        fields.append(field(name, kind) if kind else field(name, text, metadata=_AS_JSON))
        if not kind:
            rows = [row if row.get(name) is None else row | {name: json.dumps(row[name])} for row in rows]
    return _parquet(rows, fields)


def _type_of(values: Sequence[Any]) -> Any:
    """Return the Arrow type that stores all of these values unchanged, or None if no plain one does."""
    from pyarrow import bool_, float64, int64, list_, string

    kind, *others = set(map(type, values))
    if others or (kind is int and max(map(abs, values)) >= 2**63):
        return None
    if kind is list and all(type(item) is str for value in values for item in value):
        return list_(string())
    return {str: string(), int: int64(), float: float64(), bool: bool_()}.get(kind)


def corpus_parquet(documents: Sequence[Document]) -> bytes:
    from pyarrow import int64, list_, string, struct

    text, number = string(), int64()
    columns = {
        "doc_id": text,
        "text": text,
        "title": text,
        "url": text,
        "page_starts": list_(number),
        "tags": list_(text),
        "chunks": list_(struct({"chunk_id": text, "start": number, "end": number})),
    }
    return _parquet([document.model_dump() for document in documents], columns)


def _parquet(rows: list[dict[str, Any]], columns: Any) -> bytes:
    """Serialize rows with declared column types, because a type can't be inferred for a column that is always empty."""
    import pyarrow
    import pyarrow.parquet

    sink, schema = pyarrow.BufferOutputStream(), pyarrow.schema(columns)
    with pyarrow.parquet.ParquetWriter(sink, schema, write_page_checksum=True) as writer:
        if rows:  # `datasets` can't open a file with an empty row group
            # A model's reply can contain half of a surrogate pair, which Parquet can't store.
            text = json.dumps(rows, ensure_ascii=False).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            writer.write_table(pyarrow.Table.from_pylist(json.loads(text), schema), row_group_size=1000)
    return bytes(sink.getvalue())


def read_questions(path: Path) -> list[dict[str, Any]]:
    """Return the rows of a questions file, without the empty cells of the user's own columns.

    A user's column with the name of a result field, such as `output`, gets `OWN_PREFIX`.
    """
    results = Row.model_fields.keys() - Question.model_fields.keys()
    return [
        {
            OWN_PREFIX + name if name in results else name: value
            for name, value in upgraded(row).items()
            if value is not None or name in Question.model_fields
        }
        for row in read_parquet(path)
    ]


def read_parquet(path: Path) -> list[dict[str, Any]]:
    """Return a Parquet file's rows. Raises ValueError, with the reason, if the file can't be read."""
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            # Threads are off: the process aborts if an Arrow thread releases a Python file during interpreter exit.
            table = pyarrow.parquet.ParquetFile(file, page_checksum_verification=True, pre_buffer=False)
            rows = list(table.read(use_threads=False).to_pylist())
            for name in (each.name for each in table.schema_arrow if each.metadata == _AS_JSON):
                rows = [row | {name: row[name] and json.loads(row[name])} for row in rows]
            return rows
    except (OSError, pyarrow.ArrowException, ValueError, OverflowError) as error:
        raise ValueError(getattr(error, "strerror", None) or "it is damaged or not a Parquet file") from error
