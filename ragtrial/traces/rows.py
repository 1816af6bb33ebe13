"""Recorded traffic as rows: one for each request that OpenInference spans describe."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ragtrial.errors import InputError
from ragtrial.records import Row
from ragtrial.tables.cells import jsonable
from ragtrial.tables.fields import SOURCE_KEYS
from ragtrial.traces import conventions
from ragtrial.traces.payloads import answer_in, history_in, is_follow_up, numbered, parsed, question_in
from ragtrial.traces.spans import Span, is_trace_file, read_spans

__all__ = ["is_trace_file", "read_traces"]

_WHOLE = ("CHAIN", "AGENT")
_DOCUMENTS = {"RETRIEVER": conventions.RETRIEVED, "RERANKER": conventions.RERANKED}
_NO_QUESTION = "no question was recorded"
_NO_ANSWER = "no answer was recorded"
_NO_RETRIEVAL = "they have no retrieval step"
_INCOMPLETE = "their passages were cut short by a limit on attributes; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"


@dataclass
class _Step:
    """An OpenInference span, with the OpenInference spans below it. Other spans in between are skipped."""

    span: Span
    kind: str
    parts: list["_Step"] = field(default_factory=list)

    def outermost(self, kinds: Sequence[str]) -> Iterator["_Step"]:
        if self.kind in kinds:
            yield self
        else:
            for part in self.parts:
                yield from part.outermost(kinds)


def read_traces(path: Path) -> tuple[list[Row], list[str]]:
    """The rows in the order in which they were asked, and notes on what was left out."""
    notes: list[str] = []
    traces: dict[str, dict[str, Span]] = defaultdict(dict)
    for span in read_spans(path, notes):
        traces[span.trace_id][span.span_id] = span  # an exporter that retries sends a span twice
    try:
        requests = [request for spans in traces.values() for request in _requests(_top_steps(spans))]
        requests.sort(key=lambda steps: (steps[0].span.start, steps[0].span.trace_id))
        per_trace = Counter(steps[0].span.trace_id for steps in requests)
        made = [_row(steps, alone=per_trace[steps[0].span.trace_id] == 1) for steps in requests]
    except RecursionError:
        raise InputError(f"Can't read {path}: its spans are nested too deeply. Export it again.") from None
    if not made:
        raise InputError(
            f"{path} has no OpenInference spans: none has the attribute {conventions.SPAN_KIND}. "
            "Instrument the system with OpenInference, or give its answers as a table."
        )
    made = _without_odd_ones(made)
    rows = [row for row in made if isinstance(row, Row)]
    for reason, count in Counter(reason for reason in made if isinstance(reason, str)).items():
        notes.append(f"{count:,} of the {len(made):,} requests in {path.name} were left out: {reason}.")
    if not rows:
        raise InputError(f"{path} has nothing to score. {' '.join(notes)}")
    return rows, notes


def _top_steps(spans: dict[str, Span]) -> list[_Step]:
    children: dict[str | None, list[Span]] = defaultdict(list)
    for span in sorted(spans.values(), key=lambda span: (span.start, span.span_id)):
        children[span.parent_id if span.parent_id in spans else None].append(span)

    def steps_under(parent: str | None) -> Iterator[_Step]:
        for span in children[parent]:
            if not (kind := _kind(span)):
                yield from steps_under(span.span_id)
            # Skip evaluators and guardrails, or their model calls could be mistaken for the answer.
            elif kind not in ("EVALUATOR", "GUARDRAIL"):
                yield _Step(span, kind, list(steps_under(span.span_id)))

    return sorted(steps_under(None), key=lambda step: step.span.start)


def _kind(span: Span) -> str:
    """Return the span's OpenInference kind. If the SDK's attribute limit dropped it, infer it from the attributes."""
    implied = (kind for kind, prefix in _DOCUMENTS.items() if any(key.startswith(prefix) for key in span.attributes))
    return str(span.attributes.get(conventions.SPAN_KIND) or next(implied, "")).upper()


def _requests(steps: list[_Step]) -> list[list[_Step]]:
    """Group a trace's steps into requests. There is one, unless several chains each retrieve, as in a batch job."""
    chains = [step for step in steps if step.kind in _WHOLE and any(step.outermost(["RETRIEVER"]))]
    return [[chain] for chain in chains] if len(chains) > 1 else [steps] if steps else []


def _row(steps: list[_Step], alone: bool) -> Row | str:
    """Build the row for one request, or return the reason why it can't be scored."""

    def among(*kinds: str) -> list[Span]:
        return [found.span for step in steps for found in step.outermost(kinds)]

    asking = [*among(*_WHOLE, "RETRIEVER"), *among("RETRIEVER"), *among("LLM")]
    asked = next((span.attributes for span in asking if question_in(span.attributes)), None)
    if not asked:
        return _NO_QUESTION
    retrieving = sorted((found for step in steps for found in step.outermost(list(_DOCUMENTS))), key=_end)
    if any(step.span.lost_attributes for step in retrieving):
        return _INCOMPLETE
    last = max([step for step in steps if step.kind in (*_WHOLE, "LLM")] or steps, key=_end)
    answering = [last, *_last_calls(last)] if last.kind in (*_WHOLE, "LLM") else []
    answer = next(filter(None, (answer_in(step.span.attributes) for step in answering)), None)
    first, tags = steps[0].span, parsed(steps[0].span.attributes.get(conventions.TAGS))
    fields = {
        "id": first.trace_id if alone else f"{first.trace_id}-{first.span_id}",
        "input": question_in(asked),
        "history": history_in(asked),
        "output": None if last.span.error else answer,
        "error": last.span.error and (last.span.error.partition("Traceback (")[0].strip() or last.span.error)[:500],
        "tags": list(map(str, tags)) if isinstance(tags, list) else [],
        "latency": (last.span.end - first.start) / 1e9 if 0 < first.start <= last.span.end else None,
        "trace_id": first.trace_id,
        "span_id": last.span.span_id,
        **({"follow_up": True} if is_follow_up(asked) else {}),
    }
    return Row.model_validate(jsonable(fields | (_passages(retrieving) if retrieving else {})))


def _last_calls(step: _Step) -> Iterator[_Step]:
    """Yield the last model call inside a step, then the last inside that, and so on.

    A streamed answer's text is recorded only on the innermost call.
    """
    if calls := [call for part in step.parts for call in part.outermost(["LLM"])]:
        yield (last := max(calls, key=_end))
        yield from _last_calls(last)


def _end(step: _Step) -> int:
    return step.span.end


def _passages(steps: Sequence[_Step]) -> dict[str, Any]:
    """Return the row's `contexts` and `retrieved_ids`. A reranker's output replaces the passages that it reranked."""
    rounds: list[list[dict[str, Any]]] = []
    previous = "RERANKER"
    for step in steps:
        documents = numbered(step.span.attributes, _DOCUMENTS[step.kind], "document")
        if step.kind == "RERANKER":
            rounds[-1:] = [documents]
        elif previous == "RERANKER":
            rounds.append(documents)
        else:
            rounds[-1] += documents
        previous = step.kind
    found = dict.fromkeys((_plain(each.get("content")), _plain(_source(each))) for part in rounds for each in part)
    texts, ids = [text for text, _ in found], [name for _, name in found]
    return {"contexts": None if None in texts else texts, "retrieved_ids": None if None in ids else ids}


def _source(document: dict[str, Any]) -> Any:
    metadata = parsed(document.get("metadata"))
    sources = map(metadata.get, SOURCE_KEYS) if isinstance(metadata, dict) else ()
    return next((source for source in sources if source is not None), None) or document.get("id")


def _plain(value: Any) -> str | None:
    return None if value is None else str(value)


def _without_odd_ones(made: list[Row | str]) -> list[Row | str]:
    """Leave out the requests that have no retrieval or no answer, if other requests do.

    Traffic includes other work, such as naming a chat, which would otherwise be scored as a failure.
    """
    rows = [row for row in made if isinstance(row, Row)]
    retrieving = any(row.contexts or row.retrieved_ids for row in rows)
    answering = any(row.output for row in rows)

    def checked(row: Row | str) -> Row | str:
        if isinstance(row, str) or row.error:
            return row
        if retrieving and row.contexts is None and row.retrieved_ids is None:
            return _NO_RETRIEVAL
        return _NO_ANSWER if answering and row.output is None else row

    return list(map(checked, made))
