"""Whether an answer addresses its question, and what each of its sentences is there for."""

from collections.abc import Sequence

from ragtrial.judges.local.claims import Sentence
from ragtrial.judges.protocol import AnswerSentence, GroundingCase
from ragtrial.models.calls import Calls, Failure

Roles = tuple[tuple[AnswerSentence, ...], bool]


def roles(cases: Sequence[GroundingCase], answers: Sequence[Sequence[Sentence]], calls: Calls) -> list[Roles | Failure]:
    return [
        (
            tuple(AnswerSentence(s.text, "answer" if s.assertions else "padding") for s in answer if not s.introduces),
            any(s.assertions for s in answer),
        )
        for answer in answers
    ]
