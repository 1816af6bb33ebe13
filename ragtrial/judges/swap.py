"""Wraps a judge to show it the passages in reverse order, which reveals verdicts that depend on position."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from ragtrial.judges.citations import ranked
from ragtrial.judges.protocol import (
    Answerability,
    AnswerableCase,
    Check,
    Claim,
    ClassifyCase,
    Fact,
    Grade,
    GradingCase,
    Grounding,
    GroundingCase,
    Judge,
    Labelled,
    RetrievalAssessment,
    RetrievalCase,
)
from ragtrial.models.calls import Failure

Case = TypeVar("Case", GroundingCase, RetrievalCase, AnswerableCase)
Cited = TypeVar("Cited", Claim, Fact)


class Swapped:
    """A judge that sees the passages reversed. Its results use the caller's order."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self.name = f"{judge.name} (reversed)"
        self.fingerprint, self.classify_fingerprint = judge.fingerprint, judge.classify_fingerprint

    def can_classify(self, check: Check) -> bool:
        return self._judge.can_classify(check)

    def ground(self, cases: Sequence[GroundingCase]) -> list[Grounding | Failure]:
        # Each passage keeps its number, so that `[1]` still cites the same text.
        numbered = [replace(case, sources=(case.sources or ranked(case.passages))[::-1]) for case in cases]
        return [
            result
            if isinstance(result, Failure)
            else replace(result, claims=tuple(_restored_claim(claim, case.passages) for claim in result.claims))
            for case, result in zip(cases, self._judge.ground(_reversed(numbered)), strict=True)
        ]

    def assess_retrieval(self, cases: Sequence[RetrievalCase]) -> list[RetrievalAssessment | Failure]:
        return [
            result
            if isinstance(result, Failure)
            else RetrievalAssessment(result.passages[::-1], _restored(result.facts, case.passages))
            for case, result in zip(cases, self._judge.assess_retrieval(_reversed(cases)), strict=True)
        ]

    def answerable(self, cases: Sequence[AnswerableCase]) -> list[Answerability | Failure]:
        return self._judge.answerable(_reversed(cases))

    def grade(self, cases: Sequence[GradingCase]) -> list[Grade | Failure]:
        return self._judge.grade(cases)

    def classify(self, cases: Sequence[ClassifyCase]) -> list[dict[str, Labelled] | Failure]:
        """Classify with the fields named `passage` in reverse order."""
        swapped = []
        for case in cases:
            passages = [text for name, text in case.fields if name == "passage"]
            fields = tuple((name, passages.pop() if name == "passage" else text) for name, text in case.fields)
            swapped.append(replace(case, fields=fields))
        return self._judge.classify(swapped)


def _reversed(cases: Sequence[Case]) -> list[Case]:
    return [replace(case, passages=case.passages[::-1]) for case in cases]


def _restored(items: Sequence[Cited], passages: Sequence[str]) -> tuple[Cited, ...]:
    last = len(passages) - 1
    return tuple(item if item.passage is None else replace(item, passage=last - item.passage) for item in items)


def _restored_claim(claim: Claim, passages: Sequence[str]) -> Claim:
    def restored(indexes: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(len(passages) - 1 - index for index in indexes))

    citations = tuple(replace(each, passages=each.passages and restored(each.passages)) for each in claim.citations)
    return replace(_restored([claim], passages)[0], citations=citations, cited_support=restored(claim.cited_support))
