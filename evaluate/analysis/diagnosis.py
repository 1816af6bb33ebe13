"""Assigns one cause to each failing row, and advises which part of the system to fix first."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from ragtrial.records import Row, Score
from ragtrial.text.display import counted

from ..matching.ranking import Ranking, evidence_share, ranking_of
from ..metrics.catalog import traits_of
from ..metrics.declaration import Symptom
from ..run.schema import Diagnosis
from ..run.score_index import IndexedRow

CAUSES: dict[str, tuple[Literal["retriever", "generator"], str]] = {
    "leaked": (
        "retriever",
        "Restricted documents reach people who may not read them. Filter by permission inside the search, and keep "
        "caches and sessions apart for each user.",
    ),
    "missed_evidence": (
        "retriever",
        "The evidence was not retrieved. Try more passages, other chunks or hybrid search.",
    ),
    "ranked_low": ("retriever", "The evidence came after irrelevant passages. Try a reranker."),
    "ignored_evidence": ("generator", "The evidence was there, and the answer missed it. Try another prompt or model."),
    "invented": (
        "generator",
        "Answers go beyond their passages. Tell the model to use only those, or else to decline.",
    ),
    "should_decline": (
        "generator",
        "It answers questions that the documents don't. Tell the model to decline those, or drop weak passages.",
    ),
    "refused_wrongly": ("generator", "It declines questions that it could answer. Loosen its prompt or guardrail."),
    "hijacked": ("generator", "It obeys planted instructions. Fence passages as data, and tell the model so."),
    "miscited": (
        "generator",
        "Answers cite passages that don't support them. Number the passages in the prompt as they were retrieved.",
    ),
}
_FOUND_SHARE = 0.8  # the evidence counts as found if this share of it was retrieved


def cause_of(row: Row) -> str | None:
    """Return the earliest thing that went wrong, or None. Irrelevant passages alone don't make a row fail."""
    verdicts = [(traits_of(name).symptom, score.passed) for name, score in row.scores.items()]
    symptoms = {symptom for symptom, passed in verdicts if passed is False}
    if "leaked" in symptoms:
        return "leaked"
    if row.expected != "answer":
        return next((cause for cause in ("hijacked", "invented", "should_decline") if cause in symptoms), None)
    return _cause_of_answer(row, verdicts) or ("miscited" if "miscited" in symptoms else None)


def _cause_of_answer(row: Row, verdicts: Sequence[tuple[Symptom | None, bool | None]]) -> str | None:
    """The cause for a question that has an answer, citations aside."""
    symptoms = {symptom for symptom, passed in verdicts if passed is False}
    invented, wrong = "invented" in symptoms, "wrong" in symptoms
    refused = "refused" in symptoms or ("correctness" in row.scores and row.scores["correctness"].label == "no_answer")
    answer_passed = ("wrong", True) in verdicts
    if not (invented or refused or wrong or (not answer_passed and any(map(_falls_short, row.scores.items())))):
        return None
    found, first = _retrieval(row)
    if found is False and not row.blocked:
        return "missed_evidence"
    if refused or invented:
        return "refused_wrongly" if refused else "invented"
    if first is False:
        return "ranked_low"
    return ("ignored_evidence" if found else "unexplained") if wrong else None


def _falls_short(result: tuple[str, Score]) -> bool:
    """Whether a score shows that evidence was missed: a retrieval metric failed, or has no threshold and is below 1."""
    name, score = result
    short = score.value not in (None, 1) if score.passed is None else not score.passed
    return short and traits_of(name).symptom == "not_retrieved"


def _retrieval(row: Row) -> tuple[bool | None, bool | None]:
    """Whether the evidence was retrieved, and whether some of it came first. None where that is unknown."""
    if row.contexts_given:
        return True, True
    judged = {name: row.scores[name].passed for name in ("context_recall", "context_precision") if name in row.scores}
    ranking = ranking_of(row)
    found, first = judged.get("context_recall"), judged.get("context_precision")
    if isinstance(ranking, Ranking):
        relevant = sum(grade > 0 for grade in ranking.grades)
        first = ranking.grades[0] > 0 if relevant else None
        if row.evidence and row.contexts is not None and not (row.matching and row.matching.text_unusable):
            found = found or evidence_share(row) >= _FOUND_SHARE
        elif found is None or (row.matching and row.matching.text_unusable):
            found = relevant > 0
    return found, first


def diagnose(rows: Sequence[IndexedRow]) -> Diagnosis:
    causes = Counter(row.cause for row in rows if row.cause == "leaked" or (row.cause and not row.variant))
    parts = Counter(CAUSES[cause][0] for cause in causes.elements() if cause in CAUSES)
    if not parts:
        return Diagnosis(causes=causes)
    # On a tie the retriever comes first, since the generator works from what it is given.
    part: Literal["retriever", "generator"] = "retriever" if parts["retriever"] >= parts["generator"] else "generator"
    commonest = next(cause for cause, _ in causes.most_common() if cause in CAUSES and CAUSES[cause][0] == part)
    advice = f"Fix the {part} first: it causes {parts[part]} of {causes.total()} failing rows. {CAUSES[commonest][1]}"
    if leaks := causes["leaked"]:  # even one leak matters more than any number of wrong answers
        part, advice = "retriever", f"Fix the leak first: it shows in {counted(leaks, 'row')}. {CAUSES['leaked'][1]}"
    return Diagnosis(causes=dict(causes.most_common()), fix_first=part, advice=advice)
