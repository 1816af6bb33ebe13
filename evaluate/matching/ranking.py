"""What a system retrieved for one row, as a ranked list of relevance grades."""

import math
from typing import Literal, NamedTuple

from ragtrial.io.batches import BATCH_SIZE
from ragtrial.records import Row

from .overlap import Covered, coverage, letters, share_held

UNMATCHED = "nothing that the system returned could be matched to the corpus"


class Ranking(NamedTuple):
    grades: tuple[float, ...]  # by rank; above 0 is relevant
    gold: tuple[float, ...] | None  # of everything relevant, retrieved or not; None where that is unknown
    unit: Literal["documents", "passages"]


# The latest rows' rankings, as every rank metric asks for them. A row is kept too, so that its id() stays its own.
_latest: dict[int, tuple[Row, Ranking | str]] = {}


def ranking_of(row: Row) -> Ranking | str:
    """The ranking, or why there is none."""
    if not (known := _latest.get(id(row))):
        if len(_latest) >= 2 * BATCH_SIZE:
            _latest.clear()
        known = _latest[id(row)] = row, _ranking(row)
    return known[1]


def _ranking(row: Row) -> Ranking | str:
    """Rank against the row's evidence, or against one of its alternatives if the system ranked that higher."""
    own = _by_evidence(row)
    if not row.alternatives or row.relevance_grades or isinstance(own, str):
        return own
    others = (
        _by_evidence(row.model_copy(update={"evidence": [span], "relevant_ids": [span.doc_id]}))
        for span in row.alternatives
    )
    return min([own, *(each for each in others if isinstance(each, Ranking))], key=_first_hit_then_misses)


def _first_hit_then_misses(ranking: Ranking) -> tuple[float, float]:
    hits = [rank for rank, grade in enumerate(ranking.grades) if grade > 0]
    return (hits[0], len(ranking.gold or ()) - len(hits)) if hits else (math.inf, 0)


def _by_evidence(row: Row) -> Ranking | str:
    grades = row.relevance_grades or dict.fromkeys(row.relevant_ids, 1.0)
    matched_by = row.matching.by if row.matching else "id"
    if grades and row.retrieved_ids is not None and matched_by == "id":
        return _of_documents(row, grades)
    if row.retrieval_relevance is not None:
        return Ranking(tuple(row.retrieval_relevance), None, "passages")
    if row.evidence and row.contexts is not None and not (row.matching and row.matching.text_unusable):
        return _of_passages(row)
    if grades and matched_by == "text":
        return _of_documents(row, grades)
    return UNMATCHED


def _of_documents(row: Row, grades: dict[str, float]) -> Ranking:
    returned = (row.contexts if row.matching and row.matching.by == "text" else row.retrieved_ids) or []
    documents = row.matching.documents if row.matching else returned
    ranked = {
        document or name: grades.get(document or name, 0) for document, name in zip(documents, returned, strict=True)
    }
    return Ranking(tuple(ranked.values()), tuple(grade for grade in grades.values() if grade > 0), "documents")


def _of_passages(row: Row) -> Ranking:
    """Rank the retrieved passages, counting one as relevant if it adds gold evidence.

    A passage that only repeats evidence is dropped from the ranking, as a repeated id would be.
    """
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
    return Ranking(tuple(grades), (1.0,) * (int(sum(grades)) + missed), "passages")


def gold_held(row: Row) -> list[list[Covered]]:
    """For each passage, which letters of each evidence span it contains. A small overlap is ignored."""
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
    """The mean share of each span of evidence that the passages hold between them, or that of the best alternative."""
    own = sum(share_held(span.quote, row.contexts or []) for span in row.evidence) / len(row.evidence)
    return max([own, *(share_held(span.quote, row.contexts or []) for span in row.alternatives)])
