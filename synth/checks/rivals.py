"""Passages other than a question's evidence that may answer it too."""

from ragtrial.corpus.passages import Passage

from ..evidence.locate import best_spans
from ..evidence.search import Lookup
from .candidate import Candidate

_RIVALS = 3


def rivals_of(candidate: Candidate, lookup: Lookup) -> list[Passage]:
    question = candidate.question
    return lookup.rivals([question.input, question.reference or ""], question.evidence, _RIVALS)


def record_same_answer(candidate: Candidate, rival: Passage, lookup: Lookup) -> None:
    """The passage is alternative evidence, unless the question was meant to need several documents."""
    if candidate.needs_several_documents:
        candidate.record("needs_each", False, f"one passage of {rival.doc_id} gives the whole answer")
    elif spans := best_spans(candidate.question.input, candidate.question.reference or "", [rival], lookup):
        candidate.alternatives.append(lookup.spanning(spans))


def record_other_answer(candidate: Candidate, rival: Passage, lookup: Lookup) -> None:
    reason = f"it does not say which case it means: '{lookup.topic(rival) or rival.doc_id}' gives another answer"
    candidate.record("unique_answer", False, reason)
