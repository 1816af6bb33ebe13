"""Spans from an OTLP JSON file: one export request, a line for each, or an array of them."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from ragtrial.errors import InputError, Unreadable
from ragtrial.io.json_lines import BadJson, is_json_lines, json_lines, json_values
from ragtrial.io.limits import TABLE_BYTES, OverLimit, check_size
from ragtrial.io.text import TextFile
from ragtrial.traces import conventions

# Matches the start of an OTLP file. A collector may write logs and metrics to the same file, and Grafana Tempo names
# its list "batches".
_OPENING = re.compile(
    r'[\s\[]*\{\s*"(?:resource_?(?:[sS]pans|[lL]ogs|[mM]etrics)"|batches"\s*:\s*\[\s*\{\s*"resource")'
)
_KEPT = (
    conventions.SPAN_KIND,
    conventions.INPUT,
    conventions.OUTPUT,
    conventions.INPUT_MESSAGES,
    conventions.OUTPUT_MESSAGES,
    conventions.RETRIEVED,
    conventions.RERANKED,
    conventions.TAGS,
)


@dataclass(frozen=True)
class Span:
    trace_id: str
    span_id: str
    parent_id: str
    start: int  # nanoseconds
    end: int
    attributes: dict[str, Any]  # only those that rows are made from
    error: str | None
    lost_attributes: bool  # the SDK dropped some attributes because of its limit on their number


def is_trace_file(path: Path) -> bool:
    try:
        return path.is_file() and bool(_OPENING.match(TextFile.at(path).head))
    except OSError:
        return False


def read_spans(path: Path, notes: list[str]) -> Iterator[Span]:
    try:
        check_size(path.stat().st_size, TABLE_BYTES)
        for line, request in _requests(TextFile.at(path), path.name, notes):
            try:
                yield from map(_span, _spans_in(request))
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                problem = f"a span lacks {error}" if isinstance(error, KeyError) else error
                raise InputError(f"{path.name} line {line} is not OTLP JSON ({problem}). Export it again.") from None
    except RecursionError:
        raise InputError(f"Can't read {path}: it is nested too deeply. Export it again.") from None
    except (OSError, OverLimit, Unreadable) as error:
        raise InputError(f"Can't read {path}: {error}") from error


def _requests(text: TextFile, name: str, notes: list[str]) -> Iterator[tuple[int, Any]]:
    """Yield each export request with its line number."""
    notes += [f"{name}: {warning}" for warning in text.warnings]
    values = json_lines(text.lines(TABLE_BYTES)) if is_json_lines(text, TABLE_BYTES) else json_values(text.whole())
    for position, (line, value) in enumerate(values):
        if not isinstance(value, BadJson):
            yield line, value
        elif position and value.unfinished:
            notes.append(f"The last line of {name} is cut off, and was left out. Is the file still being written?")
        else:
            raise InputError(f"{name} line {line} {value.problem}")


def _spans_in(request: Any) -> Iterator[Any]:
    if isinstance(request, list):
        yield from chain.from_iterable(map(_spans_in, request))
        return
    for resource in _field(request, "resourceSpans") or request.get("batches") or []:
        for scope in _field(resource, "scopeSpans") or _field(resource, "instrumentationLibrarySpans") or []:
            yield from scope.get("spans") or []


def _span(raw: Any) -> Span:
    trace_id, span_id = _id(_field(raw, "traceId"), 16), _id(_field(raw, "spanId"), 8)
    if not (trace_id and span_id):
        raise KeyError("spanId" if trace_id else "traceId")
    status = raw.get("status") or {}
    return Span(
        trace_id,
        span_id,
        _id(_field(raw, "parentSpanId"), 8),
        int(_field(raw, "startTimeUnixNano") or 0),
        int(_field(raw, "endTimeUnixNano") or 0),
        {
            each["key"]: _value(each.get("value"))
            for each in raw.get("attributes") or []
            if each["key"].startswith(_KEPT)
        },
        str(status.get("message") or "its span ended in an error")
        if status.get("code") in (2, "2", "STATUS_CODE_ERROR")
        else None,
        int(_field(raw, "droppedAttributesCount") or 0) > 0,
    )


def _field(record: Any, name: str) -> Any:
    """Return a field by its camelCase name, or by the snake_case one that protobuf's own tools may write."""
    return record[name] if name in record else record.get(re.sub("[A-Z]", r"_\g<0>", name).lower())


def _id(text: str | None, size: int) -> str:
    """Return an id of `size` bytes in lower-case hex. OTLP writes ids in hex, and protobuf's own tools in base64."""
    if not text or re.fullmatch(rf"[0-9a-fA-F]{{{size * 2}}}", text):
        return (text or "").lower()
    if not re.fullmatch(r"[\w+/]+=+", text) or len(raw := base64.b64decode(text)) != size:
        raise ValueError(f"{text[:40]!r} is no id of {size * 2} hex digits")
    return raw.hex()


def _value(wrapped: Any) -> Any:
    inner = next(iter((wrapped or {}).values()), None)
    return [_value(item) for item in inner.get("values", [])] if isinstance(inner, dict) else inner
