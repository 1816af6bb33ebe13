"""Reading what a system returns: text, a mapping or an object, with passages in any usual shape."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from ragtrial.tables.fields import SOURCE_KEYS
from ragtrial.tables.usage import read_usage

from .protocol import Response
from .size import ReplySize

_OUTPUT = ("output", "answer", "response", "result", "content")
_CONTEXTS = ("contexts", "retrieved_contexts", "source_documents", "source_nodes", "context", "sources")
_TEXT = ("page_content", "pageContent", "text", "content")
_USAGE = ("usage", "usage_metadata", "token_usage")
_ID = ("id", "node_id", "id_", "chunk_id")


@dataclass(frozen=True)
class Answer:
    """What a Python target may return. A context is text, or a LangChain or LlamaIndex document."""

    output: str
    contexts: Sequence[Any] | None = None
    retrieved_ids: Sequence[str] | None = None
    blocked: bool = False  # a guardrail turned the question away
    usage: Any = None  # its tokens and cost, as a mapping or a provider's usage object


def _first(value: Any, names: Sequence[str]) -> Any:
    found = (value.get(name) if isinstance(value, Mapping) else getattr(value, name, None) for name in names)
    return next((item for item in found if item is not None and not callable(item)), None)


def response_from(value: Any) -> Response:
    """Convert what a Python target returned to a `Response`. Raises ValueError if it holds no answer."""
    output = value if isinstance(value, str) else _first(value, _OUTPUT)
    usage = read_usage(_first(output, _USAGE)) | read_usage(_first(value, _USAGE)) | read_usage(value)
    if not isinstance(output, str | None):
        output = _first(output, ("content",))  # a chat message
    blocked = _first(value, ("blocked",)) is True
    if not isinstance(output, str) and not blocked:
        keys = f" with the keys {', '.join(map(str, value))}" if isinstance(value, Mapping) else ""
        raise ValueError(
            f"it returned {type(value).__name__}{keys}; return the answer, or a mapping with 'output' as text"
        )
    passages, ids = _first(value, _CONTEXTS), _first(value, ("retrieved_ids",))
    size = ReplySize()
    size.add(output or "")
    contexts, own_ids = (None, None) if passages is None else read_passages(_each(passages), size)
    retrieved_ids = own_ids if ids is None else read_ids(_each(ids), size)
    return Response(output or "", contexts, retrieved_ids, blocked, target_usage=usage or None)


def _each(value: Any) -> Iterable[Any]:
    many = isinstance(value, Iterable) and not isinstance(value, str | Mapping) and _first(value, _TEXT) is None
    return value if many else [value]


def read_passages(passages: Iterable[Any], size: ReplySize | None = None) -> tuple[list[str], list[str] | None]:
    """The passages' text, and where each came from if all of them say."""
    texts, ids = [], []
    for passage in passages:
        passage = passage[0] if isinstance(passage, tuple) and len(passage) == 2 else passage  # a (passage, score) pair
        passage = _first(passage, ("node",)) or passage
        text = passage if isinstance(passage, str) else _first(passage, _TEXT)
        if not isinstance(text, str):
            raise ValueError(f"a context is {type(passage).__name__} with no text; give text, or an object with 'text'")
        texts.append(size.add(text) if size else text)
        ids.append(source_of(passage) or _first(passage, _ID))
    return texts, None if not ids or None in ids else [str(name) for name in ids]


def source_of(passage: Any) -> Any:
    return _first(_first(passage, ("metadata",)), SOURCE_KEYS) or _first(passage, SOURCE_KEYS)


def read_ids(ids: Iterable[Any], size: ReplySize | None = None) -> list[str]:
    names = []
    for name in ids:
        if name is None or isinstance(name, bool | Mapping | list):
            raise ValueError(f"a retrieved id is {type(name).__name__}; give a path, a URL or a chunk's id")
        text = name.as_posix() if isinstance(name, PurePath) else str(name)
        names.append(size.add(text) if size else text)
    return names
