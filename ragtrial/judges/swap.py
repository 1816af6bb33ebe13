"""Position swap: any judge, shown the passages in reverse order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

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
    """Its results number the passages as the caller does."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self.name = f"{judge.name} (reversed)"
        self.fingerprint, self.classify_fingerprint = judge.fingerprint, judge.classify_fingerprint

    def can_classify(self, check: Check) -> bool:
        return self._judge.can_classify(check)

    def ground(self, cases: Sequence[GroundingCase]) -> list[Grounding | Failure]:
        return [
            result if isinstance(result, Failure) else replace(result, claims=_restored(result.claims, case.passages))
            for case, result in zip(cases, self._judge.ground(_reversed(cases)), strict=True)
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
        """Passages are the fields named `passage`."""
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
