"""How the chat judge is shown a question that has earlier turns."""

from ragtrial.judges.protocol import GradingCase, GroundingCase, RetrievalCase
from ragtrial.prompts.judge import FOLLOW_UP
from ragtrial.text.conversation import recent


def shown_question(case: GroundingCase | RetrievalCase | GradingCase) -> str:
    """The question, after its conversation if it has one."""
    if not case.history:
        return case.question
    return FOLLOW_UP.messages(question=case.question, history=recent(case.history))[0]["content"]
