"""The file that `ragtrial corpus --out` writes: a line for each document, which users may edit and read back."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from ragtrial.io.files import json_line, write_text
from ragtrial.io.outputs import first_keys, has_content, keep_copy
from ragtrial.models.cache import Cache
from ragtrial.records import Document


def is_listing(path: Path) -> bool:
    return first_keys(path) == list(Document.model_fields)


def write_listing(path: Path, documents: Sequence[Document], cache: Cache | None) -> Path | None:
    """Write the listing. If that would replace one that the user may have edited, return the path of a backup."""
    text = "".join(json_line(document.model_dump()) for document in documents)
    key, kept = _key(text.encode(errors="backslashreplace")), None
    if has_content(path) and (earlier := _key(path.read_bytes())) != key and not (cache and cache.get([earlier])):
        kept = keep_copy(path)
    write_text(path, text)
    if cache:
        cache.put({key: True})
    return kept


def _key(content: bytes) -> str:
    return f"listing:{hashlib.sha256(content).hexdigest()}"
