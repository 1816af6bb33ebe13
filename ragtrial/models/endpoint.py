"""A chat model behind an OpenAI-compatible endpoint: what is sent, and what is made of a reply that won't do."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ragtrial.config.models import ModelConfig
from ragtrial.errors import InputError
from ragtrial.files import digest
from ragtrial.models.batch_queue import BatchQueue
from ragtrial.models.calls import DRY_RUN, Calls, Failure
from ragtrial.models.chat import Request, TooLong
from ragtrial.models.connection import Connection
from ragtrial.models.metering import Call, Meter
from ragtrial.models.responses import TOKEN_CAPS, CutOff, Outcome, Unsupported
from ragtrial.models.sending import Sender
from ragtrial.prompts.template import Message, PlainText, Reply
from ragtrial.threads import as_finished

_OLLAMA_CONTEXT = 4096  # its default, beyond which it cuts the prompt without saying so
# Under a cap on cost or tokens every reply needs a greatest length. The second is for a model that reasons first.
_SHORT_REPLY, _LONG_REPLY = 1024, 8192
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")  # Thai, Japanese and Chinese


class EndpointModel:
    def __init__(self, name: str, settings: ModelConfig, calls: Calls) -> None:
        self.name = name
        self.context_tokens = settings.context_tokens or (_OLLAMA_CONTEXT if settings.provider == "ollama" else None)
        self._settings, self._calls = settings, calls
        batched = bool(calls.batch and calls.cache)
        by_hand = batched and isinstance(calls.batch, Path)
        connection = Connection(name, settings, need_key=not (calls.dry_run or by_hand))
        # Only whole replies are kept, so the token cap is no part of what they depend on.
        self.identity = {
            "endpoint": digest(connection.base_url),
            **settings.model_dump(include={"model", "api_version", "temperature", "extra_body"}, exclude_none=True),
        }
        self._meter = Meter(name, settings, calls.budget, half_price=batched)
        self._sender = Sender(connection, settings, self._meter, calls.concurrency)
        self._queue = BatchQueue(connection, settings, self._meter, calls) if batched else None
        self._unsupported = set() if settings.json_schema else {"response_format"}
        self._reply_cap = _SHORT_REPLY
        self._seen: set[str] = set()

    def ask(self, requests: Sequence[Request[Reply]], step: str) -> list[Reply | Failure]:
        keys = [digest([request.messages, request.attempt], 40) for request in requests]
        by_key = dict(zip(keys, requests, strict=True))
        replies: dict[str, Reply | Failure] = {}
        lanes = {key: ExitStack() for key in by_key}

        def accept(key: str, text: str) -> bool:
            replies[key] = by_key[key].read(text)
            usable = not isinstance(replies[key], Failure)  # a later release may check more
            self._calls.budget.record_cached(self.name, usable and self._is_new(key))
            return usable

        def answer(key: str) -> str | Failure:
            if self._is_new(key) and self._calls.dry_run:
                self._calls.budget.record(self.name, self._call(by_key[key], by_key[key].messages, 0).likely)
            now = partial(self._sender.send, lanes[key])
            send = self._queue.sender(digest([self.identity, key], 40)) if self._queue else now
            text, replies[key] = (DRY_RUN, DRY_RUN) if self._calls.dry_run else self._usable(by_key[key], send)
            return text

        def execute(missing: Sequence[str]) -> Iterator[Mapping[int, str | Failure]]:
            workers = 1 if self._queue or self._calls.dry_run else self._sender.workers
            try:
                for position, result in as_finished(answer, missing, workers):
                    yield {position: result}
                    lanes[missing[position]].close()
            finally:
                for lane in lanes.values():
                    lane.close()

        self._calls.run(self.identity, keys, execute, step, accept=accept, paid=True)
        return [replies[key] for key in keys]

    def _is_new(self, key: str) -> bool:
        new = key not in self._seen
        self._seen.add(key)
        return new

    def _usable(
        self, request: Request[Reply], send: Callable[[Call], Outcome]
    ) -> tuple[str | Failure, Reply | Failure]:
        """A reply's text, and the reply. A bad one is sent back once, with what is wrong with it."""
        messages = request.messages
        for _ in range(2):
            text = self._complete(request, messages, send)
            if isinstance(text, Failure):
                return text, text
            try:
                return text, request.parse(text)
            except ValueError as error:
                problem = str(error)[:500]
            if text.strip() and request.prompt.reply is not PlainText:
                complaint = f"That reply can't be used: {problem}. Send the whole reply again, corrected, as JSON only."
                messages = [*messages, {"role": "assistant", "content": text}, {"role": "user", "content": complaint}]
        failure = Failure(f"unusable reply, twice: {problem}")
        return failure, failure

    def _complete(
        self, request: Request[Any], messages: list[Message], send: Callable[[Call], Outcome]
    ) -> str | Failure:
        cap = max(self._reply_cap, 3 * request.likely_tokens)
        while True:
            call = self._call(request, messages, cap)
            if self.context_tokens and _fewest_tokens(messages) > self.context_tokens:
                return TooLong(f"the prompt is too long for the model's {self.context_tokens:,} tokens")
            outcome = send(call)
            if _ran_out_of_context(outcome, call):
                return TooLong(
                    "the reply was cut off at the server's own limit; give it a larger context, or set context_tokens "
                    "and max_tokens in ragtrial.toml"
                )
            if isinstance(outcome.result, Unsupported):  # the prompt describes the reply too, so a schema can go
                self._unsupported.add(outcome.result.parameter)
            elif isinstance(outcome.result, CutOff) and cap < _LONG_REPLY and self._cap_is_ours:
                cap = _LONG_REPLY
            else:
                break
        if isinstance(outcome.result, str) and cap == _LONG_REPLY:
            self._reply_cap = cap
        if outcome.input_tokens and _was_cut(outcome.input_tokens, call):
            counts = f"{outcome.input_tokens:,} of about {call.likely.input_tokens:,}"
            return TooLong(f"the server read only {counts} tokens; set context_tokens in ragtrial.toml")
        return outcome.result

    @property
    def _cap_is_ours(self) -> bool:
        return self._calls.budget.caps_replies and not self._settings.max_tokens

    def _call(self, request: Request[Any], messages: list[Message], cap: int) -> Call:
        """Only what is needed is sent, less whatever this server has refused."""
        settings = self._settings
        body: dict[str, Any] = {"model": settings.model, "messages": messages, **(settings.extra_body or {})}
        if settings.temperature is not None:
            body["temperature"] = settings.temperature
        if request.prompt.reply is not PlainText:
            reply: type[BaseModel] = request.prompt.reply
            schema = {"name": request.prompt.name, "strict": True, "schema": _schema(reply)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if limit := cap if self._cap_is_ours else settings.max_tokens:
            first = settings.max_tokens_parameter or TOKEN_CAPS[settings.provider == "ollama"]
            if spelling := next((name for name in (first, *TOKEN_CAPS) if name not in self._unsupported), None):
                body[spelling] = limit
            elif self._calls.budget.caps_replies:
                raise InputError(
                    f"'{self.name}' takes no limit on a reply's length, so its cost and tokens can't be capped. "
                    "Use --max-calls."
                )
        kept = {name: value for name, value in body.items() if name not in self._unsupported or name in TOKEN_CAPS}
        return self._meter.priced(kept, request.likely_tokens)


@cache
def _schema(reply: type[BaseModel]) -> dict[str, Any]:
    return reply.model_json_schema()


def _fewest_tokens(messages: Sequence[Message]) -> int:
    """Runs of spaces and dashes take few tokens, but a word takes at least one."""
    texts = [message["content"] for message in messages]
    return sum(len(text.split()) + len(_UNSPACED.findall(text)) // 3 for text in texts)


def _was_cut(tokens_read: int, call: Call) -> bool:
    """Whether the server dropped part of the prompt. One that does reads up to a power of two."""
    estimate = call.likely.input_tokens
    at_a_limit = tokens_read >= 2048 and tokens_read.bit_count() == 1
    return tokens_read < 0.9 * (estimate if at_a_limit else min(estimate, _fewest_tokens(call.body["messages"])))


def _ran_out_of_context(outcome: Outcome, call: Call) -> bool:
    """A prompt that barely fits leaves no room for the reply, which llama.cpp and vLLM report as any other cut."""
    caps = [call.body[name] for name in TOKEN_CAPS if name in call.body]
    room = min([outcome.input_tokens or 0, *caps])
    return isinstance(outcome.result, CutOff) and 0 < (outcome.output_tokens or 0) < 0.9 * room
