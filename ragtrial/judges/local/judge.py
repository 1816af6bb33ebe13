"""The judge that runs on this computer."""

from collections.abc import Sequence
from functools import cached_property

from ragtrial.io.files import digest
from ragtrial.judges.local import grading, grounding, reading, retrieval, safety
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
from ragtrial.models.local.runtime import require_local_extra, weights_identity

# Raise this with any change to a rule, prompt, coefficient or model that can change a verdict. Users' calibrations
# hold for one version, so leave it alone otherwise.
VERSION = 2
SAFETY_VERSION = 1  # the same for toxicity and prompt injection, which share no rule with the rest
# What calibrations and runs from ragtrial 0.1.0 call version 1, by checker.
_STORED_FINGERPRINTS: dict[tuple[int, str | None], str] = {
    (1, None): "1c98d820bb1086a2",
    (1, "cross-encoder/nli-deberta-v3-base"): "c86151bad4b9a463",
}


class LocalJudge:
    def __init__(self, calls: Calls, checker: str | None = None) -> None:
        """`checker` names a trained grounding checker, to use in place of the built-in one."""
        require_local_extra()
        self._calls = calls
        self._checker = checker

    @property
    def name(self) -> str:
        return f"local:{self._checker}" if self._checker else "local"

    @cached_property
    def fingerprint(self) -> str:
        return self._fingerprint(VERSION)

    @cached_property
    def classify_fingerprint(self) -> str:
        return self._fingerprint(SAFETY_VERSION)

    def _fingerprint(self, version: int) -> str:
        checker = self._checker and weights_identity(self._checker)
        return _STORED_FINGERPRINTS.get((version, checker)) or digest(["local", version, checker])

    def ground(self, cases: Sequence[GroundingCase]) -> list[Grounding | Failure]:
        return grounding.ground(cases, self._calls, self._checker)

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
