"""Builds the JSON rows that row.js displays, within the page's size limit."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ragtrial.html.render import MOST_CHARACTERS, MOST_ROWS, as_json, clipped
from ragtrial.records import Row, Score
from ragtrial.text.words import Span

from ..metrics.declaration import FOR_JURIES
from ..run.schema import Summary
from ..scoring.reasoning import without_reasoning
from .claim_spans import claim_spans

_COPIED_FIELDS = {"id", "pattern", "tags", "relevant_ids", "evidence", "attack", "retrieved_ids", "retrieval_relevance"}
_COPIED_FIELDS |= {"latency", "trace_id", "error", "blocked", "contexts_given", "history_unsent", "cause"}
_ROOM_FOR_PASSAGES = 5_000_000  # characters; beyond this, rows are listed without new passages
_NO_ROOM = "[This page has no room for this passage. It is in rows.jsonl.]"


class Listing:
    """A page's rows. Passages and scores repeat, so each is stored once and rows refer to it by index."""

    def __init__(self) -> None:
        self._items: list[str] = []
        self._shared: dict[str, int] = {}
        self._passage_numbers: dict[str | None, int] = {}
        self._size = 0
        self._abridged = 0

    def __len__(self) -> int:
        return len(self._items)

    @property
    def full(self) -> bool:
        return len(self._items) >= MOST_ROWS or self._size >= MOST_CHARACTERS

    def add(self, item: Mapping[str, Any]) -> None:
        self._items.append(as_json(item))
        self._size += len(self._items[-1])

    def view(self, row: Row, summary: Summary) -> dict[str, Any]:
        claims = _records(row, ("faithfulness", "fully_faithful"), "claims", {"text", "verdict"})
        output = clipped(row.output)
        optional = {
            "history": [{"role": turn.role, "content": clipped(turn.content)} for turn in row.history],
            "variant": row.is_variant and {"way": row.variant, "of": row.variant_of},
            "claims": claims,
            "faults": _faults(row, claims, _records(row, ("pii",), "findings", {"kind", "start", "end"})),
            "facts": _records(row, ("context_recall",), "facts", {"text", "found"}),
            "relevant": _detail(row, ("context_precision", "context_relevancy"), "relevant"),
            "sources": row.matching and row.matching.documents,
            "own": {name: _as_text(value) for name, value in (row.model_extra or {}).items() if value is not None},
        }
        return {
            **{name: value for name, value in optional.items() if value},
            **row.model_dump(mode="json", include=_COPIED_FIELDS, exclude_defaults=True),
            "input": clipped(row.input),
            "reference": clipped(row.reference),
            "output": output,
            "contexts": row.contexts and self._passages(row.contexts),
            "scores": [self.share(_score(row.scores[name], metric.stage)) for name, metric in summary.metrics.items()],
        }

    def _passages(self, passages: Sequence[str]) -> list[int]:
        texts = list(map(clipped, passages))
        if self._size < _ROOM_FOR_PASSAGES:
            self._passage_numbers |= {text: self.share(text) for text in texts if text not in self._passage_numbers}
        known = list(map(self._passage_numbers.get, texts))
        self._abridged += None in known
        return [self.share(_NO_ROOM) if number is None else number for number in known]

    @property
    def abridgement(self) -> str:
        """A sentence on the passages that were left out, if any were."""
        lacking = f"Among the last rows listed, {self._abridged:,} lack some passages' text, to keep the page small."
        return lacking if self._abridged else ""

    def share(self, value: Any) -> int:
        """Store a value once for the whole page, and return its index."""
        text = as_json(value)
        if text not in self._shared:
            self._shared[text] = len(self._shared)
            self._size += len(text)
        return self._shared[text]

    def pieces(self, **more: Any) -> Iterator[str]:
        """One JSON object, with `items`, `shared` and `more`."""
        yield "{" + "".join(f'"{name}":{as_json(value)},' for name, value in more.items())
        for name, texts, end in (("items", self._items, ","), ("shared", self._shared, "}")):
            yield f'"{name}":['
            yield from (f"{',' if index else ''}\n{text}" for index, text in enumerate(texts))
            yield f"]{end}"


def about_run(summary: Summary) -> dict[str, Any]:
    """What row.js must know of the run that a row is from."""
    metrics = [
        {"name": name, "lowerIsBetter": metric.lower_is_better, "judges": metric.judges}
        for name, metric in summary.metrics.items()
    ]
    return {
        "metrics": metrics,
        "staticContext": summary.setup.options.static_context,
        "hasVariants": bool(summary.variants),
    }


def _score(score: Score, stage: str) -> dict[str, Any]:
    own = {name: value for name, value in score.details.items() if name not in FOR_JURIES}
    view = {
        "status": None if score.status == "scored" else score.status,
        "value": score.value and round(score.value, 4),
        "passed": score.passed,
        "label": score.label,
        "reason": clipped(score.reason),
        "votes": score.details.get("votes"),
        "details": _as_text(own) if own and stage == "custom" else None,
    }
    return {name: value for name, value in view.items() if value is not None}


def _as_text(value: Any) -> str | None:
    return clipped(value if isinstance(value, str) else repr(value))


def _detail(row: Row, metrics: Sequence[str], key: str) -> list[Any]:
    found = (row.scores[name].details.get(key) for name in metrics if name in row.scores)
    return next((each for each in found if each and isinstance(each, list)), [])


def _records(row: Row, metrics: Sequence[str], key: str, fields: set[str]) -> list[dict[str, Any]]:
    """Return the detail's entries that have these fields. A user's metric of the same name may store others."""
    return [each for each in _detail(row, metrics, key) if isinstance(each, dict) and fields <= each.keys()]


def _faults(
    row: Row, claims: Sequence[Mapping[str, Any]], findings: Sequence[Mapping[str, Any]]
) -> list[tuple[int, int, str]]:
    """Return the spans to highlight in the answer, with reasons. Offsets count UTF-16 units, as JavaScript does."""
    # The page shows the whole reply, while claims and findings are about the answer without its reasoning.
    reply, answer = row.output or "", without_reasoning(row).output or ""
    shown, answer_at = clipped(reply) or "", reply.rfind(answer)

    def units(offset: int) -> int:
        return len(shown[:offset].encode("utf-16-le", "surrogatepass")) // 2

    supported = [claim["text"] for claim in claims if claim["verdict"] == "supported"]
    faults = [(finding["start"], finding["end"], f"personal data: {finding['kind']}") for finding in findings]
    others = [claim for claim in claims if claim["verdict"] != "supported"]
    spans = claim_spans(clipped(answer) or "", [claim["text"] for claim in others], supported)
    for claim, span in zip(others, spans, strict=True):
        faults += [(*each, claim["verdict"]) for each in _words_at_fault(claim, answer, span)] if span else []
    starts = (answer_at + start if answer_at >= 0 else reply.rfind(answer[start:end]) for start, end, _ in faults)
    return [
        (units(at), units(at + end - start), why)
        for at, (start, end, why) in zip(starts, faults, strict=True)
        if 0 <= at < len(shown)
    ]


def _words_at_fault(claim: Mapping[str, Any], answer: str, span: Span) -> list[Span]:
    """Return the spans of the words that the judge named in a claim, or else the claim's whole span."""
    named = [(answer.find(words, *span), len(words)) for words in claim.get("unsupported_words", ()) if words]
    return [(start, start + length) for start, length in named if start >= 0] or [span]
