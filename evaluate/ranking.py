"""What a system retrieved for one row, as a ranked list of relevance grades."""

from dataclasses import dataclass
from typing import Literal

from ragtrial.evaluate.overlap import Covered, count_covered, coverage, letters
from ragtrial.records import Row

UNMATCHED = "nothing that the system returned could be matched to the corpus"


@dataclass(frozen=True)
class Ranking:
    grades: list[float]  # by rank; above 0 is relevant
    gold: list[float] | None  # of everything relevant, retrieved or not; None where that is unknown
    unit: Literal["documents", "passages"]


def ranking_of(row: Row) -> Ranking | str:
    """The ranking, or why there is none."""
    grades = row.relevance_grades or dict.fromkeys(row.relevant_ids, 1.0)
    matched_by = row.matching.by if row.matching else "id"
    if grades and row.retrieved_ids is not None and matched_by == "id":
        return _of_documents(row, grades)
    if row.retrieval_relevance is not None:
        return Ranking(row.retrieval_relevance, None, "passages")
    if row.evidence and row.contexts is not None and not (row.matching and row.matching.text_unusable):
        return _of_passages(row)
    if grades and matched_by == "text":
        return _of_documents(row, grades)
    return UNMATCHED


def _of_documents(row: Row, grades: dict[str, float]) -> Ranking:
    returned = (row.contexts if row.matching and row.matching.by == "text" else row.retrieved_ids) or []
    documents = row.matching.documents if row.matching else returned
    distinct = dict.fromkeys(document or name for document, name in zip(documents, returned, strict=True))
    return Ranking([grades.get(name, 0) for name in distinct], [g for g in grades.values() if g > 0], "documents")


def _of_passages(row: Row) -> Ranking:
    """A passage is relevant if it adds gold evidence. One that only repeats some is dropped, like a repeated id."""
    held = gold_held(row)
    seen: list[Covered] = [0] * len(row.evidence)
    grades = []
    for parts in held:
        if any(part & ~earlier for part, earlier in zip(parts, seen, strict=True)):
            grades.append(1.0)
        elif not any(parts):
            grades.append(0.0)
        seen = [earlier | part for part, earlier in zip(parts, seen, strict=True)]
    missed = sum(not part for part in seen)
    return Ranking(grades, [1.0] * (int(sum(grades)) + missed), "passages")


def gold_held(row: Row) -> list[list[Covered]]:
    """For each passage, what it holds of each span of evidence. A scrap of a span, in a longer passage, is nothing."""
    passages = row.contexts or []
    spans = [coverage(span.quote, passages) for span in row.evidence]
    return [
        [
            covered[rank] if covered[rank].bit_count() >= min(0.3 * size, 0.8 * len(letters(passage))) else 0
            for size, covered in spans
        ]
        for rank, passage in enumerate(passages)
    ]


def evidence_share(row: Row) -> float:
    """The mean share of each span of evidence that the passages hold between them."""
    spans = [coverage(span.quote, row.contexts or []) for span in row.evidence]
    return sum(count_covered(covered) / max(size, 1) for size, covered in spans) / len(spans)
