"""JSONL documents: an export with one page on each line, or the user's own chunks with one chunk on each line."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from ragtrial.corpus.readers.content import EMPTY, Collection, Part
from ragtrial.corpus.readers.html import read_html
from ragtrial.errors import Unreadable
from ragtrial.io import limits
from ragtrial.io.json_lines import BadJson, json_lines, json_values
from ragtrial.io.text import TextFile, unix_lines
from ragtrial.records import Document, OwnChunk
from ragtrial.text.display import first_few

TEXT_FIELDS = ("text", "page_content", "content", "body", "html")
_HTML = re.compile(
    r"(?i)\s*+<(?:!doctype|!--|html|body|p|div|span|pre|h[1-6]|article|section|main|ul|ol|table|ac:[\w-]+)[\s>]"
)
_SHORTEST_OVERLAP = 16  # Characters. A shorter overlap between two chunks may be a coincidence.
_LONGEST_OVERLAP = 2000


def read_jsonl(data: bytes) -> Collection:
    """Read a document or a chunk from each line. A faulty line is left out, with a warning."""
    file = TextFile.of(data)
    parts: defaultdict[str, list[Part]] = defaultdict(list)
    chunks: dict[tuple[str, str | None, str | None], str] = {}
    bad: defaultdict[str, list[int]] = defaultdict(list)
    for number, value in json_lines(file.lines(limits.DOCUMENT_BYTES)):
        try:
            part = part_of(flat_record(value))
            doc_id, text = part.document.doc_id, part.document.text
            key = doc_id, part.chunk_id, text if part.chunk_id is None else None
            if key not in chunks:
                chunks[key] = text
                parts[doc_id].append(part)
            elif chunks[key] != text:
                raise Unreadable("another chunk of the document has the same 'chunk_id'. Give each its own.")
        except (Unreadable, limits.OverLimit) as problem:
            bad[str(problem)].append(number)
    problems = [f"line{'s' * (len(lines) > 1)} {first_few(lines)}: {reason}" for reason, lines in bad.items()]
    if not parts and file.head.lstrip().startswith("["):
        raise Unreadable("it is one JSON array. Write an object on each line, as `jq -c '.[]'` does.")
    if not parts:
        raise Unreadable(problems[0] if problems else EMPTY)
    return Collection(dict(parts), [*file.warnings, *(f"left out {problem}" for problem in problems)])


def whole_json(source: str) -> list[Any]:
    """Return the values of a JSON file, or raise `Unreadable` with the line and the cause of a fault."""
    values = list(json_values(source))
    for number, value in values:
        if isinstance(value, BadJson):
            raise Unreadable(f"it is damaged: line {number} {value.problem}")
        limits.check_nesting(value)
    return [value for _, value in values]


def join_chunks(parts: Sequence[Part]) -> Document:
    """Join a document's chunks in order. Text that overlaps between neighbours is kept once."""
    if len(parts) == 1 and parts[0].chunk_id is None:
        return parts[0].document
    if all(part.position is not None for part in parts):
        parts = sorted(parts, key=lambda part: part.position or 0)
    pieces, chunks, length, last = [], [], 0, ""
    for part in parts:
        text = part.document.text
        shared = _overlap(last, text)
        pieces.append(text[shared:] if shared or not last else _separator(last, text) + text)
        length += len(pieces[-1])
        if part.chunk_id is not None:
            chunks.append(OwnChunk(chunk_id=part.chunk_id, start=length - len(text), end=length))
        last = text
    documents = [part.document for part in parts]
    return Document(
        doc_id=documents[0].doc_id,
        text="".join(pieces),
        title=next((each.title for each in documents if each.title), ""),
        url=next((each.url for each in documents if each.url), None),
        tags=list(dict.fromkeys(tag for each in documents for tag in each.tags)),
        chunks=chunks,
    )


def _overlap(first: str, second: str) -> int:
    """The number of characters at the end of `first` that `second` begins with."""
    tail = first[-_LONGEST_OVERLAP:]
    start = tail.find(second[:_SHORTEST_OVERLAP]) if len(second) >= _SHORTEST_OVERLAP else -1
    while start >= 0 and not second.startswith(tail[start:]):
        start = tail.find(second[:_SHORTEST_OVERLAP], start + 1)
    return len(tail) - start if start >= 0 else 0


def _separator(first: str, second: str) -> str:
    """The separator for two chunks. It rejoins a sentence or a table that the chunker cut."""
    if first.rstrip().endswith("|") and second.startswith("|") and "---" not in second[:500]:
        return "" if first.endswith("\n") else "\n"
    if re.search(r"[\w,]$", first.rstrip()[-1:]) and second.lstrip()[0].islower():
        return "" if first[-1].isspace() or second[0].isspace() else " "
    return "\n\n"


def flat_record(record: object) -> dict[str, Any]:
    """The non-empty fields under snake_case names, including LangChain's and LlamaIndex's `metadata`."""
    if isinstance(record, BadJson):
        raise Unreadable(f"it {record.problem}")
    if not isinstance(record, dict):
        raise Unreadable("it is not a JSON object. Write one whole object on each line.")
    limits.check_nesting(record)
    layers = [record["metadata"], record] if isinstance(record.get("metadata"), dict) else [record]
    return {
        re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", name.strip()).lower(): value
        for layer in layers
        for name, value in layer.items()
        if value not in (None, "")
    }


def part_of(record: Mapping[str, Any]) -> Part:
    source, own_id = _field(record, "source"), _field(record, "id", "_id")
    place = source if source and re.search(r"[./\\]", source) else None  # not the name of a system, such as "wiki"
    url = _field(record, "url", "html_url") or (place if place and "://" in place else None)
    doc_id = _field(record, "doc_id", "document_id") or place or url
    text, title = _text(record)
    if not (name := doc_id or own_id or source):
        raise Unreadable("it has no 'doc_id'. Give the id of the page, as text or a whole number.")
    document = Document(
        doc_id=name, text=text, title=_field(record, "title") or title, url=url, tags=_tags(record.get("tags"))
    )
    index = _field(record, "chunk_index", "start_index", "start_char_idx") or ""
    position = int(index) if re.fullmatch(r"-?\d{1,18}", index) else None
    chunk_id = _field(record, "chunk_id") or (own_id if doc_id and own_id != doc_id else None)
    return Part(_with_stored_offsets(document, record), chunk_id, position)


def is_html(text: str) -> bool:
    return bool(_HTML.match(text)) and text.rstrip().endswith(">")


def _text(record: Mapping[str, Any]) -> tuple[str, str]:
    """Return the record's text and title. HTML is converted to Markdown, and other text is kept as it is."""
    given = next((record[name] for name in TEXT_FIELDS if name in record), None)
    text = storable(unix_lines(given)) if isinstance(given, str) else ""
    limits.check_text(len(text))
    if not text.strip():
        raise Unreadable("it has no 'text'. Give each line a 'doc_id' and its 'text', as a string.")
    if not is_html(text):
        return text, ""
    content = read_html(text.encode())
    if not content.text.strip():
        raise Unreadable(EMPTY)
    return content.text, content.title


def _field(record: Mapping[str, Any], *names: str) -> str | None:
    """The first of these fields that holds text or a whole number, as text."""
    for value in map(record.get, names):
        if isinstance(value, float) and value.is_integer():  # as pandas writes ids
            value = int(value)
        if isinstance(value, str | int) and not isinstance(value, bool) and str(value).strip():
            return storable(str(value).strip())
    return None


def _tags(value: object) -> list[str]:
    if isinstance(value, dict):
        value = [f"{key}:{each}" for key, given in value.items() for each in _tags(given)]
    items = re.split("[,;]", value) if isinstance(value, str) else value if isinstance(value, list) else [value]
    tags = (_field(item, "name", "label") if isinstance(item, dict) else _field({"tag": item}, "tag") for item in items)
    return list(dict.fromkeys(filter(None, tags)))


def _with_stored_offsets(document: Document, record: Mapping[str, Any]) -> Document:
    """Restore the page and chunk offsets that `ragtrial corpus --out` wrote, unless an edit made them invalid."""
    ours = {name: record[name] for name in ("page_starts", "chunks") if record.get(name)}
    try:
        full = Document.model_validate(document.model_dump() | ours) if ours else document
    except ValidationError:
        return document
    runs = [full.page_starts, *([chunk.start, chunk.end] for chunk in full.chunks)]
    return (
        full if all(run == sorted(run) and all(0 <= at <= len(full.text) for at in run) for run in runs) else document
    )


def storable(text: str) -> str:
    """Remove NULs and replace lone surrogates. JSON can escape them, but a stored set can't hold them."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text).replace("\x00", "")
