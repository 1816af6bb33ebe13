"""A test set's two Parquet files."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ragtrial.records import Document, Question


def questions_parquet(questions: Sequence[Question]) -> bytes:
    from pyarrow import int64, list_, string, struct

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
    }
    return _parquet([question.model_dump(include=set(columns)) for question in questions], columns)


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


def _parquet(rows: list[dict[str, Any]], columns: dict[str, Any]) -> bytes:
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


def read_parquet(path: Path) -> list[dict[str, Any]]:
    """Return a Parquet file's rows. Raises ValueError, with the reason, if the file can't be read."""
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            # Threads are off: the process aborts if an Arrow thread releases a Python file during interpreter exit.
            table = pyarrow.parquet.ParquetFile(file, page_checksum_verification=True, pre_buffer=False)
            return list(table.read(use_threads=False).to_pylist())
    except (OSError, pyarrow.ArrowException, ValueError, OverflowError) as error:
        raise ValueError(getattr(error, "strerror", None) or "it is damaged or not a Parquet file") from error
