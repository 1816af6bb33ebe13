"""Documents that are already in memory: dicts, and LangChain's or LlamaIndex's documents and nodes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from ragtrial.corpus.readers.content import Collection, Part
from ragtrial.corpus.readers.jsonl import TEXT_FIELDS, flat_record, part_of
from ragtrial.errors import InputError, Unreadable
from ragtrial.io.files import digest
from ragtrial.io.limits import OverLimit
from ragtrial.text.display import first_few

_IDS = ("doc_id", "document_id", "source", "url", "html_url", "id", "_id")


def is_document(item: Any) -> bool:
    return isinstance(item, Mapping) or (not hasattr(item, "columns") and any(hasattr(item, n) for n in TEXT_FIELDS))


def read_objects(items: Iterable[Any]) -> Collection:
    """Read each item as a line of JSONL would be read, so that pages and chunks with one source become one document."""
    parts: defaultdict[str, dict[tuple[str | None, str], Part]] = defaultdict(dict)
    empty = []
    for number, item in enumerate(items, 1):
        try:
            record = flat_record(_fields(item))
            if not str(text := next((record[name] for name in TEXT_FIELDS if name in record), "")).strip():
                empty.append(number)
                continue
            part = part_of(_with_id(record, str(text)))
        except (Unreadable, OverLimit) as problem:
            raise InputError(f"Can't read document {number}: {problem}") from problem
        parts[part.document.doc_id].setdefault((part.chunk_id, part.document.text), part)
    warnings = [f"Left out document {first_few(empty)} of those in memory: there is no text."] if empty else []
    return Collection({doc_id: list(found.values()) for doc_id, found in parts.items()}, warnings)


def _fields(item: Any) -> dict[str, Any]:
    if not is_document(item):
        raise Unreadable(f"it is {type(item).__name__}. Give a path, a dict with 'text', or a document object.")
    if not isinstance(item, Mapping):
        names = (*TEXT_FIELDS, "metadata", "id", "id_", "ref_doc_id", "start_char_idx", "title", "url")
        item = {name: value for name in names if not callable(value := getattr(item, name, None))}
    metadata = item.get("metadata") if isinstance(item.get("metadata"), Mapping) else {}
    # `value == value` leaves out pandas' NaN, and the types leave out embeddings and the like.
    return {
        str(name): value.as_posix() if hasattr(value, "as_posix") else value
        for name, value in (*metadata.items(), *item.items())
        if hasattr(value, "as_posix") or (isinstance(value, str | int | float | list | dict) and value == value)
        if name != "metadata"
    }


def _with_id(record: dict[str, Any], text: str) -> dict[str, Any]:
    """Add the id of a LlamaIndex document, or else one made from the text.

    A file's name comes before LlamaIndex's own ids, which are random unless the user has set them.
    """
    if file := record.get("file_path") or record.get("file_name"):
        record = {"source": file} | record
    if parent := record.get("ref_doc_id"):
        return {"chunk_id": record.get("id_")} | ({} if "source" in record else {"doc_id": parent}) | record
    if record.keys().isdisjoint(_IDS):
        return {"id": record.get("id_") or f"document-{digest(text, 8)}"} | record
    return record
