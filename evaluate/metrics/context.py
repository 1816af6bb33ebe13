"""Retrieval metrics that read a judge's view of the passages."""

from collections.abc import Callable, Sequence
from dataclasses import asdict

from ragtrial.judges.protocol import RetrievalAssessment
from ragtrial.records import Row, Score

from ..matching.ranking import evidence_share
from .declaration import metric, not_applicable

_NOTHING = Score(value=0, reason="nothing was retrieved")


def _precision(relevant: Sequence[bool]) -> Score:
    ranks = [rank for rank, hit in enumerate(relevant, 1) if hit]
    value = sum(hits / rank for hits, rank in enumerate(ranks, 1)) / len(ranks) if ranks else 0
    return Score(value=value, details={"relevant": list(relevant)})


def _share(relevant: Sequence[bool]) -> Score:
    return Score(value=sum(relevant) / len(relevant), details={"relevant": list(relevant)})


def _from_labels(formula: Callable[[Sequence[bool]], Score]) -> Callable[[Row], Score | None]:
    def settle(row: Row) -> Score | None:
        if row.retrieval_relevance:
            return formula([label > 0 for label in row.retrieval_relevance])
        return _if_empty(row)

    return settle


def _if_empty(row: Row) -> Score | None:
    return None if any(passage.strip() for passage in row.contexts or ()) else _NOTHING


def _if_all_gold(row: Row) -> Score | None:
    if row.evidence and evidence_share(row) == 1:
        return Score(value=1, reason="all the evidence that the reference rests on was retrieved")
    return _if_empty(row)


_LABELS_OR_TEXT = ["contexts|retrieval_relevance"]


@metric(
    stage="retriever", needs=_LABELS_OR_TEXT, asks="retrieval", without_judge=_from_labels(_precision), threshold=0.8
)
def context_precision(row: Row, assessment: RetrievalAssessment) -> Score:
    return _precision([passage.relevant for passage in assessment.passages])


@metric(stage="retriever", needs=_LABELS_OR_TEXT, asks="retrieval", without_judge=_from_labels(_share), threshold=0.75)
def context_relevancy(row: Row, assessment: RetrievalAssessment) -> Score:
    return _share([passage.relevant for passage in assessment.passages])


@metric(
    stage="retriever", needs=["contexts", "reference"], asks="retrieval", without_judge=_if_all_gold, threshold=0.85
)
def context_recall(row: Row, assessment: RetrievalAssessment) -> Score:
    if not assessment.facts:
        return not_applicable("the reference states no fact")
    found = sum(fact.found for fact in assessment.facts)
    return Score(value=found / len(assessment.facts), details={"facts": [asdict(fact) for fact in assessment.facts]})


@metric(stage="retriever", needs=["contexts"], asks="retrieval", without_judge=_if_empty)
def context_density(row: Row, assessment: RetrievalAssessment) -> Score:
    total = sum(passage.sentence_count for passage in assessment.passages)
    relevant = sum(len(passage.relevant_sentences) for passage in assessment.passages)
    return Score(value=relevant / total, reason=f"{relevant} of {total} sentences") if total else _NOTHING
