"""A test set's HTML page: the questions with their evidence, the coverage of the documents, and rejected drafts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from ragtrial.html.render import MOST_ROWS, clipped, render
from ragtrial.records import Document, Question

_AROUND = 200  # characters shown on each side of a quote
_DOCUMENTS_SHOWN = 300
_MARKS_SHOWN = 200  # evidence marks in one document's coverage bar


@dataclass(frozen=True)
class _DocumentCoverage:
    doc_id: str
    questions: int
    spans: list[tuple[float, float]]  # each piece of evidence as start and length, in fractions of the document


@dataclass(frozen=True)
class _FunnelStep:
    check: str
    rejected: int
    left: int


def set_page(
    questions: Sequence[Question],
    documents: Sequence[Document],
    manifest: Mapping[str, Any],
    rejected: Sequence[Mapping[str, Any]],
) -> str:
    """Return the page's HTML. `rejected` holds the lines of rejected.jsonl."""
    texts = {each.doc_id: each.text for each in documents}
    kept = (_in_context(question.model_dump(), texts) for question in questions)
    dropped = (
        _in_context({**line, "id": f"rejected-{n}", "rejected": True}, texts) for n, line in enumerate(rejected, 1)
    )
    originals = [each for each in questions if not each.is_variant]
    covered = _coverage(originals, documents)
    return "".join(
        render(
            [__package__],
            "set.html",
            ["list.js", "set.js"],
            manifest=manifest,
            questions=originals,
            rejected=len(rejected),
            patterns=_patterns(originals, manifest),
            funnel=_funnel(len(originals), rejected),
            documents=covered,
            documents_shown=_DOCUMENTS_SHOWN,
            items=list(islice(chain(kept, dropped), MOST_ROWS)),
        )
    )


def _in_context(item: dict[str, Any], texts: Mapping[str, str]) -> dict[str, Any]:
    """Add the text before and after each of the item's quotes."""

    def surrounded(span: Mapping[str, Any]) -> dict[str, Any]:
        text, start, end = texts.get(span["doc_id"], ""), span["start"], span["end"]
        if text[start:end] != span["quote"]:  # the document has changed since this was rejected
            text, start, end = "", 0, 0
        before, after = text[max(0, start - _AROUND) : start], text[end : end + _AROUND]
        return {
            **span,
            "quote": clipped(span["quote"]),
            "before": f"… {before.partition(' ')[2] or before}" if start > _AROUND else before,
            "after": f"{after.rpartition(' ')[0] or after} …" if end + _AROUND < len(text) else after.rstrip(),
        }

    return item | {name: [surrounded(span) for span in item.get(name) or []] for name in ("evidence", "alternatives")}


def _patterns(questions: Sequence[Question], manifest: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Count each pattern from the questions, since a review may have made the manifest's counts out of date."""
    planned = manifest.get("patterns") or {}
    held = Counter(question.pattern for question in questions if question.pattern)
    return {name: {**planned.get(name, {}), "held": held[name]} for name in dict.fromkeys([*planned, *held])}


def _funnel(kept: int, rejected: Sequence[Mapping[str, Any]]) -> list[_FunnelStep]:
    left, steps = kept + len(rejected), []
    for check, count in Counter(line.get("check") or "other" for line in rejected).most_common():
        left -= count
        steps.append(_FunnelStep(check, count, left))
    return steps


def _coverage(questions: Sequence[Question], documents: Sequence[Document]) -> list[_DocumentCoverage]:
    """Return the coverage of every document, starting with the one that has the most questions."""
    asked = Counter(doc_id for question in questions for doc_id in set(question.relevant_ids))
    spans: dict[str, set[tuple[int, int]]] = defaultdict(set)
    for span in (span for question in questions for span in question.evidence):
        spans[span.doc_id].add((span.start, span.end))

    def covered(document: Document) -> _DocumentCoverage:
        size, own = max(len(document.text), 1), sorted(spans[document.doc_id])
        thinned = own[:: len(own) // _MARKS_SHOWN + 1]
        return _DocumentCoverage(
            document.doc_id, asked[document.doc_id], [(a / size, (b - a) / size) for a, b in thinned]
        )

    return sorted(map(covered, documents), key=lambda each: -each.questions)
