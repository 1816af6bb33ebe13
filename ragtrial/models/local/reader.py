"""Questions about a text, put to the default local chat model. Each answer comes with the model's own odds."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.chat import LocalChatModel
from ragtrial.prompts.template import Message, PlainText, Prompt

_READ = Prompt("judge/local_read", PlainText)
_FOUND = "Found: "
_LONGEST_ANSWER = 60  # tokens


@dataclass(frozen=True)
class Answer:
    text: str  # empty where the model finds none
    probability: float  # that the text answers the question


def read(pairs: Sequence[tuple[str, str]], calls: Calls, step: str, *, in_words: bool = True) -> list[Answer | Failure]:
    """For each question and text, the answer. Without `in_words` only its probability is wanted, which is faster."""
    prompts = [_READ.messages(question=question, text=text) for question, text in pairs]
    replies = _model(calls).complete(prompts, rf"{_FOUND}[^\n]+|Missing", _LONGEST_ANSWER if in_words else 1, step)
    return [
        reply if isinstance(reply, Failure) else Answer(reply[0].partition(_FOUND)[2].strip(), _odds(reply, _FOUND))
        for reply in replies
    ]


def yes_probabilities(prompts: Sequence[list[Message]], calls: Calls, step: str) -> list[float | Failure]:
    """How likely the model is to reply Yes rather than No."""
    replies = _model(calls).complete(prompts, "Yes|No", 1, step)
    return [reply if isinstance(reply, Failure) else _odds(reply, "Yes") for reply in replies]


def _model(calls: Calls) -> LocalChatModel:
    return LocalChatModel("local", None, calls)


def _odds(reply: tuple[str, float], wanted: str) -> float:
    text, confidence = reply
    return confidence if text[:1] == wanted[0] else 1 - confidence
