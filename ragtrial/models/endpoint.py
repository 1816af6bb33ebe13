"""A chat model behind an OpenAI-compatible endpoint."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ragtrial.config.models import ModelConfig
from ragtrial.errors import InputError, Stopped
from ragtrial.files import digest
from ragtrial.models.calls import DEFAULT_CONCURRENCY, Calls, Failure
from ragtrial.models.chat import Filtered, Request, TooLong
from ragtrial.models.connection import Connection, SchemaRefused
from ragtrial.prompts.template import Message, PlainText, Reply
from ragtrial.threads import as_finished

_LIKELY_OUTPUT_TOKENS = 400
_OLLAMA_CONTEXT = 4096  # its default, beyond which it cuts the prompt without saying so
_GIVE_UP_AFTER = 20  # failures in a row


class EndpointModel:
    def __init__(self, name: str, settings: ModelConfig, calls: Calls) -> None:
        self.name = name
        self.context_tokens = settings.context_tokens or (_OLLAMA_CONTEXT if settings.provider == "ollama" else None)
        self._settings, self._calls = settings, calls
        self._connection = Connection(name, settings, need_key=not calls.dry_run)
        self._send_schema = settings.json_schema
        self._failures_in_a_row = 0
        self.identity = {
            "endpoint": digest(self._connection.base_url),
            **settings.model_dump(include={"model", "api_version", "temperature", "max_tokens"}, exclude_none=True),
        }
        if calls.budget.max_cost is not None and self._cost(0, 0) is None:
            raise InputError(
                f"--max-cost needs the prices of '{name}'. Define it under [models] in ragtrial.toml, "
                "with input_price and output_price per million tokens."
            )

    def ask(self, requests: Sequence[Request[Reply]], step: str) -> list[Reply | Failure]:
        keys = [digest([request.messages, request.attempt], 40) for request in requests]
        by_key = dict(zip(keys, requests, strict=True))

        def execute(missing: Sequence[str]) -> Iterator[Mapping[int, str | Failure]]:
            workers = self._calls.concurrency or self._settings.concurrency or DEFAULT_CONCURRENCY
            for position, result in as_finished(self._usable_reply, [by_key[key] for key in missing], workers):
                yield {position: result}

        results = self._calls.run(self.identity, keys, execute, step, paid=True)
        return [request.read(result) for request, result in zip(requests, results, strict=True)]

    def _usable_reply(self, request: Request[Any]) -> str | Failure:
        """The text of a reply that parses. A bad one is sent back once, with what is wrong with it."""
        messages = request.messages
        for _ in range(2):
            text = self._complete(request, messages)
            if isinstance(text, Failure):
                return text
            try:
                request.parse(text)
                return text
            except ValueError as error:
                problem = str(error)[:500]
            complaint = f"That reply can't be used: {problem}. Send the whole reply again, corrected, as JSON only."
            messages = [*messages, {"role": "assistant", "content": text}, {"role": "user", "content": complaint}]
        return Failure(f"unusable reply, twice: {problem}")

    def _complete(self, request: Request[Any], messages: list[Message]) -> str | Failure:
        estimate = sum(len(message["content"]) for message in messages) // 4
        likely_cost = self._cost(estimate, _LIKELY_OUTPUT_TOKENS)
        if self._calls.dry_run:
            self._calls.budget.record(estimate, _LIKELY_OUTPUT_TOKENS, likely_cost)
            return Failure("dry run")
        with self._calls.budget.hold(likely_cost or 0):
            completion = self._send(request, messages)
            if isinstance(completion, Failure):
                return completion
            usage = getattr(completion, "usage", None)
            tokens_in = getattr(usage, "prompt_tokens", None) or estimate
            tokens_out = getattr(usage, "completion_tokens", None) or _LIKELY_OUTPUT_TOKENS
            self._calls.budget.record(tokens_in, tokens_out, self._cost(tokens_in, tokens_out))
        # Runs of spaces and dashes take few tokens, but a word takes at least one.
        if tokens_in < sum(len(message["content"].split()) for message in messages) * 0.9:
            return TooLong(f"the server read only {tokens_in} of about {estimate} tokens; set context_tokens")
        return _text_of(completion)

    def _send(self, request: Request[Any], messages: list[Message]) -> Any:
        body: dict[str, Any] = {"model": self._settings.model, "messages": messages}
        if self._settings.temperature is not None:
            body["temperature"] = self._settings.temperature
        if self._settings.max_tokens:
            usual = "max_tokens" if self._settings.provider == "ollama" else "max_completion_tokens"
            body[self._settings.max_tokens_parameter or usual] = self._settings.max_tokens
        completion = None
        if self._send_schema and request.prompt.reply is not PlainText:
            schema = {"name": request.prompt.name, "strict": True, "schema": request.prompt.reply.model_json_schema()}
            with suppress(SchemaRefused):  # the prompt describes the reply too
                completion = self._connection.complete(
                    body | {"response_format": {"type": "json_schema", "json_schema": schema}}
                )
            self._send_schema = completion is not None
        completion = self._connection.complete(body) if completion is None else completion
        self._failures_in_a_row = self._failures_in_a_row + 1 if type(completion) is Failure else 0
        if self._failures_in_a_row >= _GIVE_UP_AFTER:
            raise Stopped(f"Every call to '{self.name}' fails ({completion.reason}). Put that right and run again.")
        return completion

    def _cost(self, tokens_in: int, tokens_out: int) -> float | None:
        if self._settings.input_price is None or self._settings.output_price is None:
            return None
        return (tokens_in * self._settings.input_price + tokens_out * self._settings.output_price) / 1e6


def _text_of(completion: Any) -> str | Failure:
    choices = getattr(completion, "choices", None)
    if not choices or not choices[0].message:
        return Failure("the endpoint's reply holds no message")
    choice = choices[0]
    if choice.finish_reason == "length":
        return Failure("the reply was cut off at the token limit; raise max_tokens")
    if choice.finish_reason == "content_filter" or choice.message.refusal:
        return Filtered(f"the model declined: {choice.message.refusal or 'content filter'}")
    content = choice.message.content
    return content if isinstance(content, str) and content.strip() else Failure("the reply is empty")
