"""Whether passages answer a question, and with what."""

from collections.abc import Sequence

from ragtrial.judges.local.evidence import Evidence, premise
from ragtrial.judges.local.support import prompt
from ragtrial.judges.protocol import Answerability, AnswerableCase
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.encoders import short_replies


def answerable(cases: Sequence[AnswerableCase], calls: Calls) -> list[Answerability | Failure]:
    prompts = []
    for case in cases:
        evidence = Evidence(case.passages)
        excerpts = evidence.excerpts
        if len(premise(excerpts)) > 900:
            excerpts = evidence.closest(case.question, [0] * len(excerpts))
        prompts.append(prompt("answer").format(premise=premise(excerpts), question=case.question))
    return [
        reply
        if isinstance(reply, Failure)
        else Answerability(False)
        if "unanswerable" in reply or not case.passages
        else Answerability(True, reply)
        for case, reply in zip(cases, short_replies(prompts, calls, "Reading passages"), strict=True)
    ]
