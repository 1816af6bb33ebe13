"""The local judge's reading of a question that has earlier turns.

Its small models take one question. So relevance is judged twice, for the question alone and joined to the user's
previous message, and either reading will do: the user may have changed the subject. Claims are checked once, with the
question alone, because earlier turns are no evidence.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from ragtrial.judges.local.judge import LocalJudge
from ragtrial.judges.protocol import Grounding, GroundingCase, RetrievalAssessment, RetrievalCase
from ragtrial.models.calls import Failure
from ragtrial.text.conversation import search_text

Case = TypeVar("Case", bound=GroundingCase | RetrievalCase)
Result = TypeVar("Result")


class FollowUpJudge(LocalJudge):
    def ground(self, cases: Sequence[GroundingCase]) -> list[Grounding | Failure]:
        return _read_twice(super().ground, cases, _either_grounding)

    def assess_retrieval(self, cases: Sequence[RetrievalCase]) -> list[RetrievalAssessment | Failure]:
        return _read_twice(super().assess_retrieval, cases, _either_assessment)


def _read_twice(
    ask: Callable[[Sequence[Case]], list[Result | Failure]],
    cases: Sequence[Case],
    merge: Callable[[Result, Result], Result],
) -> list[Result | Failure]:
    joined = {index: replace(case, question=_one_sentence(case)) for index, case in enumerate(cases) if case.history}
    results = ask([*cases, *joined.values()])
    for index, second in zip(joined, results[len(cases) :], strict=True):
        if not isinstance(first := results[index], Failure):
            results[index] = second if isinstance(second, Failure) else merge(first, second)
    return results[: len(cases)]


def _one_sentence(case: GroundingCase | RetrievalCase) -> str:
    """The judge reads only a question's last sentence, so the two messages are joined into one."""
    return re.sub(r"[.?!]+\s+|\s*\n\s*", ", ", search_text(case.question, case.history).strip())


def _either_grounding(alone: Grounding, joined: Grounding) -> Grounding:
    answering = {sentence.text for sentence in joined.sentences if sentence.role == "answer"}
    sentences = tuple(
        replace(each, role="answer") if each.role == "drift" and each.text in answering else each
        for each in alone.sentences
    )
    return replace(alone, sentences=sentences, addresses_question=alone.addresses_question or joined.addresses_question)


def _either_assessment(alone: RetrievalAssessment, joined: RetrievalAssessment) -> RetrievalAssessment:
    pairs = zip(alone.passages, joined.passages, strict=True)
    return replace(alone, passages=tuple(first if first.relevant else second for first, second in pairs))
