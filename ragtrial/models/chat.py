"""What every chat model has in common: typed requests in, typed replies out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol

from pydantic import ValidationError

from ragtrial.errors import describe_invalid
from ragtrial.models.calls import Failure
from ragtrial.models.reply_text import json_objects, well_formed, without_thinking
from ragtrial.prompts.template import Message, PlainText, Prompt, Reply


@dataclass(frozen=True)
class TooLong(Failure):
    """The prompt did not fit the model's context."""


@dataclass(frozen=True)
class Filtered(Failure):
    """The provider's content filter, or the model's own, turned the request away."""


@dataclass(frozen=True)
class Unusable(Failure):
    """The model replied, but not with what the prompt asks for."""


@dataclass(frozen=True)
class Request(Generic[Reply]):
    prompt: Prompt[Reply]
    messages: list[Message]
    attempt: int = 0  # part of the cache key, so that asking again gets a new reply
    check: Callable[[Any], object] | None = None  # raises ValueError for a reply that has the type but is unusable
    likely_tokens: int = 50  # the reply's expected length, for cost estimates

    def parse(self, text: str) -> Reply:
        """The reply in a model's text, or a ValueError that says what is wrong with it."""
        plain = issubclass(self.prompt.reply, PlainText)
        if not (text := without_thinking(text, is_json=not plain)):
            raise ValueError("it is empty")
        if plain:
            return self.prompt.reply.model_validate({"text": well_formed(text)})
        replies, problem = list[Reply](), "it holds no JSON object"
        for found in json_objects(text):
            try:
                replies.append(self.prompt.reply.model_validate_json(found))
            except ValidationError as error:
                problem = describe_invalid(error)
        if not replies:
            raise ValueError(problem)
        reply = replies[0]
        if any(other != reply for other in replies):  # the judged text may have planted one of them, so trust none
            raise ValueError("it holds several JSON objects that disagree")
        if self.check:
            self.check(reply)
        return reply

    def read(self, result: str | Failure) -> Reply | Failure:
        """Like `parse`, but return a Failure instead of raising."""
        try:
            return result if isinstance(result, Failure) else self.parse(result)
        except ValueError as error:
            return Unusable(f"unusable reply: {error}")


class ChatModel(Protocol):
    @property
    def name(self) -> str:
        """The spec that the user gave."""

    @property
    def identity(self) -> dict[str, Any]:
        """The model, endpoint and settings: what replies depend on besides the prompt. It holds no secret."""

    @property
    def context_tokens(self) -> int | None: ...

    def ask(self, requests: Sequence[Request[Reply]], step: str) -> list[Reply | Failure]: ...
