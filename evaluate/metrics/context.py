"""Retrieval metrics that use a judge's assessment of the passages."""

from collections.abc import Callable, Sequence
from dataclasses import asdict

from ragtrial.judges.protocol import RetrievalAssessment
from ragtrial.records import Row, Score

from ..matching.ranking import evidence_share
from .declaration import Traits, metric, not_applicable

_NOTHING = Score(value=0, reason="nothing was retrieved")


def _precision(relevant: Sequence[bool]) -> Score:
    ranks = [rank for rank, hit in enumerate(relevant, 1) if hit]
    value = sum(hits / rank for hits, rank in enumerate(ranks, 1)) / len(ranks) if ranks else 0
    return Score(value=value, details={"relevant": list(relevant)})


def _relevant_share(relevant: Sequence[bool]) -> Score:
    return Score(value=sum(relevant) / len(relevant), details={"relevant": list(relevant)})


def _from_labels(formula: Callable[[Sequence[bool]], Score]) -> Callable[[Row], Score | None]:
    """Return a function that scores a row from its own relevance labels, if it has any, without a judge."""

    def score_from_labels(row: Row) -> Score | None:
        if row.retrieval_relevance:
            return formula([label > 0 for label in row.retrieval_relevance])
        return _if_empty(row)

    return score_from_labels


def _if_empty(row: Row) -> Score | None:
    return None if any(passage.strip() for passage in row.contexts or ()) else _NOTHING


def _if_all_evidence_retrieved(row: Row) -> Score | None:
    if row.evidence and evidence_share(row) == 1:
        return Score(value=1, reason="all the evidence that the reference rests on was retrieved")
    return _if_empty(row)


_LABELS_OR_TEXT = ["contexts|retrieval_relevance"]


@metric(
    stage="retriever",
    needs=_LABELS_OR_TEXT,
    asks="retrieval",
    without_judge=_from_labels(_precision),
    threshold=0.8,
    traits=Traits(
        meaning="Whether the relevant passages come first.",
        default=True,
        symptom="not_retrieved",
        skips_follow_ups=True,
        label_question="Do the relevant passages come first?",
    ),
)
def context_precision(row: Row, assessment: RetrievalAssessment) -> Score:
    return _precision([passage.relevant for passage in assessment.passages])


@metric(
    stage="retriever",
    needs=["contexts", "reference"],
    asks="retrieval",
    without_judge=_if_all_evidence_retrieved,
    threshold=0.85,
    traits=Traits(
        meaning="The share of the reference's facts that the passages hold.",
        default=True,
        symptom="not_retrieved",
        label_question="Do the passages hold at least {share} of the reference's facts?",
    ),
)
def context_recall(row: Row, assessment: RetrievalAssessment) -> Score:
    if not assessment.facts:
        return not_applicable("the reference states no fact")
    found = sum(fact.found for fact in assessment.facts)
    return Score(value=found / len(assessment.facts), details={"facts": [asdict(fact) for fact in assessment.facts]})


@metric(
    stage="retriever",
    needs=_LABELS_OR_TEXT,
    asks="retrieval",
    without_judge=_from_labels(_relevant_share),
    threshold=0.75,
    traits=Traits(
        meaning="The share of the passages that bear on the question.",
        default=True,
        aliases=("context_relevance", "contextual_relevancy"),
        skips_follow_ups=True,
        label_question="Do at least {share} of the passages bear on the question?",
    ),
)
def context_relevancy(row: Row, assessment: RetrievalAssessment) -> Score:
    return _relevant_share([passage.relevant for passage in assessment.passages])


@metric(
    stage="retriever",
    needs=["contexts"],
    asks="retrieval",
    without_judge=_if_empty,
    traits=Traits(
        meaning="The share of the retrieved sentences that bear on the question. Bloated chunks lower it.",
        default=True,
        skips_follow_ups=True,
        label_question="Do at least {share} of the passages' sentences bear on the question?",
    ),
)
def context_density(row: Row, assessment: RetrievalAssessment) -> Score:
    total = sum(passage.sentence_count for passage in assessment.passages)
    relevant = sum(len(passage.relevant_sentences) for passage in assessment.passages)
    return Score(value=relevant / total, reason=f"{relevant} of {total} sentences") if total else _NOTHING
