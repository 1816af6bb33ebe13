"""The judge that runs on this computer."""

from collections.abc import Sequence
from functools import cached_property
from importlib.resources import files

from ragtrial.files import digest
from ragtrial.judges.local import grading, reading, refusal, retrieval, safety
from ragtrial.judges.local.claims import read_answer
from ragtrial.judges.local.evidence import Evidence
from ragtrial.judges.local.roles import roles
from ragtrial.judges.local.support import Inquiry
from ragtrial.judges.local.verdicts import verdicts
from ragtrial.judges.protocol import (
    Answerability,
    AnswerableCase,
    Check,
    ClassifyCase,
    Grade,
    GradingCase,
    Grounding,
    GroundingCase,
    Labelled,
    RetrievalAssessment,
    RetrievalCase,
)
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.embeddings import DEFAULT_EMBEDDER
from ragtrial.models.encoders import INSTRUCTED
from ragtrial.models.reader import READER
from ragtrial.models.runtime import require_local_extra, weights_identity


class LocalJudge:
    def __init__(self, calls: Calls, checker: str | None = None) -> None:
        """`checker` names a trained grounding checker, to use in place of the fitted support model."""
        require_local_extra()
        self._calls = calls
        self._checker = checker

    @property
    def name(self) -> str:
        return f"local:{self._checker}" if self._checker else "local"

    @cached_property
    def fingerprint(self) -> str:
        # The rules are code, and name the other models, so the source is hashed with the coefficients.
        sources = [file for file in files(__package__).iterdir() if file.name.endswith((".py", ".json"))]
        sources += [file for file in files("ragtrial.prompts").iterdir() if file.name.startswith("local_")]
        sources.append(files("ragtrial") / "text.py")
        contents = {file.name: file.read_text(encoding="utf-8") for file in sources}
        checker = self._checker and weights_identity(self._checker)
        return digest([contents, INSTRUCTED, READER, DEFAULT_EMBEDDER, checker])

    def ground(self, cases: Sequence[GroundingCase]) -> list[Grounding | Failure]:
        answers = [(case.question, read_answer(case.question, case.answer), Evidence(case.passages)) for case in cases]
        groups = [
            [Inquiry(assertion, question, evidence) for sentence in sentences for assertion in sentence.assertions]
            for question, sentences, evidence in answers
        ]
        results: list[Grounding | Failure] = []
        for case, claims, parts in zip(
            cases, verdicts(groups, self._calls, self._checker), roles(answers, self._calls), strict=True
        ):
            if isinstance(claims, Failure):
                results.append(claims)
            elif isinstance(parts, Failure):
                results.append(parts)
            else:
                results.append(Grounding(tuple(claims), *parts, refusal.stance(case.question, case.answer)))
        return results

    def assess_retrieval(self, cases: Sequence[RetrievalCase]) -> list[RetrievalAssessment | Failure]:
        return retrieval.assess(cases, self._calls, self._checker)

    def answerable(self, cases: Sequence[AnswerableCase]) -> list[Answerability | Failure]:
        return reading.answerable(cases, self._calls)

    def grade(self, cases: Sequence[GradingCase]) -> list[Grade | Failure]:
        return grading.grade(cases, self._calls)

    def can_classify(self, check: Check) -> bool:
        return safety.can_classify(check)

    def classify(self, cases: Sequence[ClassifyCase]) -> list[dict[str, Labelled] | Failure]:
        return safety.classify(cases, self._calls)
