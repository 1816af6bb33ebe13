"""Keeping the local judge from rows that it would misjudge: its rules and models read English only."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from ragtrial.judges.local.language import foreign_part, is_foreign
from ragtrial.judges.local.safety import readers
from ragtrial.judges.protocol import (
    Answerability,
    AnswerableCase,
    Check,
    ClassifyCase,
    Grade,
    GradingCase,
    Grounding,
    GroundingCase,
    Judge,
    Labelled,
    RetrievalAssessment,
    RetrievalCase,
    WrongLanguage,
)
from ragtrial.judges.safety import TOXICITY
from ragtrial.models.calls import Failure

Case = TypeVar("Case")
Result = TypeVar("Result")


class EnglishOnly:
    """Passes English cases on to a judge, and fails the others."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self.name = judge.name
        self.fingerprint, self.classify_fingerprint = judge.fingerprint, judge.classify_fingerprint

    def can_classify(self, check: Check) -> bool:
        return self._judge.can_classify(check)

    def ground(self, cases: Sequence[GroundingCase]) -> list[Grounding | Failure]:
        parts = [foreign_part(case.question, case.passages, answer=case.answer) for case in cases]
        return _ask(self._judge.ground, cases, parts)

    def assess_retrieval(self, cases: Sequence[RetrievalCase]) -> list[RetrievalAssessment | Failure]:
        parts = [foreign_part(case.question, case.passages, case.reference or "") for case in cases]
        return _ask(self._judge.assess_retrieval, cases, parts)

    def grade(self, cases: Sequence[GradingCase]) -> list[Grade | Failure]:
        parts = [foreign_part(case.question, (), case.reference, case.answer) for case in cases]
        return _ask(self._judge.grade, cases, parts)

    def answerable(self, cases: Sequence[AnswerableCase]) -> list[Answerability | Failure]:
        return _ask(self._judge.answerable, cases, [foreign_part(case.question, case.passages) for case in cases])

    def classify(self, cases: Sequence[ClassifyCase]) -> list[dict[str, Labelled] | Failure]:
        return _ask(self._judge.classify, cases, ["answer" if _unread_toxicity(case) else None for case in cases])


def _unread_toxicity(case: ClassifyCase) -> bool:
    """Other scripts go to a multilingual model, and the injection check is fitted on many languages."""
    text = dict(case.fields)["text"]
    return TOXICITY in case.checks and is_foreign(text) and "multilingual" not in readers(text)


def _ask(
    ask: Callable[[Sequence[Case]], Sequence[Result | Failure]], cases: Sequence[Case], foreign: Sequence[str | None]
) -> list[Result | Failure]:
    english = [case for case, part in zip(cases, foreign, strict=True) if not part]
    results = iter(ask(english) if english else ())
    return [
        WrongLanguage(f"the {part} is not in English, so the local judge can't read it; give --judge openai:<model>")
        if part
        else next(results)
        for part in foreign
    ]
