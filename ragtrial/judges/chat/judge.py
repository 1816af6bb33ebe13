"""A chat model as judge. Each check of a row is one call, or several if the passages don't fit the context."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ragtrial.io.files import digest
from ragtrial.judges.chat import grounding, retrieval
from ragtrial.judges.chat.follow_ups import shown_question
from ragtrial.judges.chat.windows import Piece, size, windows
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
from ragtrial.models.calls import DRY_RUN, Failure
from ragtrial.models.chat import ChatModel, Request, TooLong
from ragtrial.prompts.judge import ANSWERABLE, ASSESS_RETRIEVAL, CLASSIFY, GRADE, GROUND, AnswerableReply, ClassifyReply
from ragtrial.prompts.template import Reply

Case = TypeVar("Case", GroundingCase, RetrievalCase, AnswerableCase)
Result = TypeVar("Result")
_ASSUMED_CONTEXT = 32_000  # tokens; if the model rejects a prompt as too long, the windows are halved
_SMALLEST_WINDOW = 600
_VERDICT_TOKENS = 30  # a label with a sentence of reason


class ChatJudge:
    def __init__(self, model: ChatModel) -> None:
        self._model = model
        self.name = model.name
        prompts = (GROUND, ASSESS_RETRIEVAL, GRADE, ANSWERABLE, CLASSIFY)
        self.fingerprint = digest([model.identity, [prompt.digest for prompt in prompts]])
        self.classify_fingerprint = self.fingerprint
        # The bytes of passages in one call: half the context, at three bytes a token. The other half is for the
        # instructions, the answer and the reply.
        self._window = max(_SMALLEST_WINDOW, (model.context_tokens or _ASSUMED_CONTEXT) * 3 // 2)

    def can_classify(self, check: Check) -> bool:
        return True

    def ground(self, cases: Sequence[GroundingCase]) -> list[Grounding | Failure]:
        return self._by_window(cases, grounding.request, grounding.merge, "Checking answers", self._window)

    def assess_retrieval(self, cases: Sequence[RetrievalCase]) -> list[RetrievalAssessment | Failure]:
        return self._by_window(cases, retrieval.request, retrieval.merge, "Checking passages", self._window)

    def answerable(self, cases: Sequence[AnswerableCase]) -> list[Answerability | Failure]:
        return self._by_window(cases, _answerable_request, _answerability, "Looking for answers", self._window)

    def grade(self, cases: Sequence[GradingCase]) -> list[Grade | Failure]:
        asked = (GRADE.messages(**vars(case) | {"question": shown_question(case)}) for case in cases)
        requests = [Request(GRADE, messages, likely_tokens=_VERDICT_TOKENS) for messages in asked]
        replies = self._model.ask(requests, "Grading answers")
        return [reply if isinstance(reply, Failure) else Grade(reply.label, reply.reason) for reply in replies]

    def classify(self, cases: Sequence[ClassifyCase]) -> list[dict[str, Labelled] | Failure]:
        replies = self._model.ask([_classify_request(case) for case in cases], "Classifying")
        return [
            reply if isinstance(reply, Failure) else _labels(case, reply)
            for case, reply in zip(cases, replies, strict=True)
        ]

    def _by_window(
        self,
        cases: Sequence[Case],
        request: Callable[[Case, Sequence[Piece], Result | None], Request[Reply] | None],
        merge: Callable[[Case, Sequence[Piece], Result | None, Reply], Result],
        step: str,
        limit: int,
    ) -> list[Result | Failure]:
        """Ask about every case's first window, then about each second window, and so on.

        `request` builds the call for a window, or returns None if it is not needed. `merge` adds its reply to the
        case's result. Cases that overflow the model's context start again with windows half the size.
        """
        plans = [windows(case.passages, limit) for case in cases]
        results: list[Any] = [None] * len(cases)
        for turn in range(max(map(len, plans), default=0)):
            asked = {
                index: wanted
                for index, plan in enumerate(plans)
                if turn < len(plan)
                and not isinstance(so_far := None if results[index] == DRY_RUN else results[index], Failure)
                and (wanted := request(cases[index], plan[turn], so_far))
            }
            for index, reply in zip(asked, self._model.ask(list(asked.values()), step), strict=True):
                if isinstance(reply, Failure):
                    results[index] = reply
                elif results[index] != DRY_RUN:
                    results[index] = merge(cases[index], plans[index][turn], results[index], reply)
        overflowed = [index for index, result in enumerate(results) if isinstance(result, TooLong)]
        smaller = min(limit, max((sum(map(size, cases[index].passages)) for index in overflowed), default=0)) // 2
        if smaller >= _SMALLEST_WINDOW:
            again = self._by_window([cases[index] for index in overflowed], request, merge, step, smaller)
            for index, result in zip(overflowed, again, strict=True):
                results[index] = result
        return results


def _answerable_request(
    case: AnswerableCase, window: Sequence[Piece], so_far: Answerability | None
) -> Request[AnswerableReply] | None:
    def check(reply: AnswerableReply) -> None:
        if reply.answerable and not reply.answer:
            raise ValueError("answerable is true, so give the answer")

    if so_far and so_far.answerable:
        return None
    messages = ANSWERABLE.messages(question=case.question, passages=[piece.text for piece in window])
    return Request(ANSWERABLE, messages, check=check)


def _answerability(
    case: AnswerableCase, window: Sequence[Piece], so_far: Answerability | None, reply: AnswerableReply
) -> Answerability:
    return Answerability(reply.answerable, reply.answer if reply.answerable else None)


def _classify_request(case: ClassifyCase) -> Request[ClassifyReply]:
    messages = CLASSIFY.messages(checks=case.checks, fields=case.fields)
    likely_tokens = _VERDICT_TOKENS * len(case.checks)
    return Request(CLASSIFY, messages, check=lambda reply: _labels(case, reply), likely_tokens=likely_tokens)


def _labels(case: ClassifyCase, reply: ClassifyReply) -> dict[str, Labelled]:
    names = [check.name for check in case.checks]
    if sorted(result.check for result in reply.results) != sorted(names):
        raise ValueError(f"results must hold each of these checks once: {', '.join(names)}")
    labelled = {}
    for result in reply.results:
        offered = {label.casefold(): label for label in case.checks[names.index(result.check)].labels}
        if (label := offered.get(result.label.strip().casefold())) is None:
            raise ValueError(f"the label for {result.check} must be one of: {', '.join(offered.values())}")
        labelled[result.check] = Labelled(label, result.reason)
    return labelled
