"""A chat model behind an OpenAI-compatible endpoint: building requests, and repairing unusable replies."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ragtrial.config.models import ModelConfig
from ragtrial.errors import InputError
from ragtrial.io.files import digest
from ragtrial.io.threads import as_finished
from ragtrial.models.budget import UNRECORDED
from ragtrial.models.calls import DRY_RUN, Calls, Failure
from ragtrial.models.chat import Request, Unusable
from ragtrial.models.endpoint.batch.queue import BatchQueue
from ragtrial.models.endpoint.connection import Connection
from ragtrial.models.endpoint.cost import CostMeter, PricedCall
from ragtrial.models.endpoint.responses import TOKEN_CAPS, CallResult, CutOff, Unsupported
from ragtrial.models.endpoint.retry import RetryingSender
from ragtrial.models.endpoint.served_models import ServedModels
from ragtrial.models.endpoint.truncation import ContextWindow
from ragtrial.prompts.template import Message, PlainText, Reply

# Limits on a reply's tokens under a cost or token cap. The long one is for reasoning models.
_SHORT_REPLY, _LONG_REPLY = 1024, 8192
TextByModel = dict[str, str]  # the replies to one request, by the model that gave each
Send = Callable[[PricedCall], CallResult]


class EndpointModel:
    def __init__(self, name: str, settings: ModelConfig, calls: Calls) -> None:
        self.name = name
        self._context = ContextWindow(settings)
        self.context_tokens = self._context.tokens
        self._settings, self._calls = settings, calls
        batched = bool(calls.batch and calls.cache)
        by_hand = batched and isinstance(calls.batch, Path)
        connection = Connection(name, settings, need_key=not (calls.dry_run or by_hand))
        # The reply's token limit is not part of the cache key, since only complete replies are cached.
        self.identity = {
            "endpoint": digest(connection.base_url),
            **settings.model_dump(include={"model", "api_version", "temperature", "extra_body"}, exclude_none=True),
        }
        self._meter = CostMeter(name, settings, calls.budget, half_price=batched)
        self._sender = RetryingSender(connection, settings, self._meter, calls.concurrency)
        self._queue = BatchQueue(connection, settings, self._meter, calls) if batched else None
        self._unsupported = set() if settings.json_schema else {"response_format"}
        self._reply_cap = _SHORT_REPLY if calls.budget.caps_replies else None
        self._served = ServedModels(calls.cache, digest(self.identity))
        self._used: dict[str, tuple[str, bool]] = {}  # for each request: its reply's model, and whether it was cached
        self._paid: set[tuple[str, str]] = set()  # the requests answered in this job, each with its model
        self._estimated: set[str] = set()

    def ask(self, requests: Sequence[Request[Reply]], step: str) -> list[Reply | Failure]:
        keys = [digest([request.messages, request.attempt], 40) for request in requests]
        by_key = dict(zip(keys, requests, strict=True))
        replies: dict[str, Reply | Failure] = {}
        stored: dict[str, TextByModel] = {}
        held_slots = {key: ExitStack() for key in by_key}

        def accept(key: str, texts: TextByModel) -> bool:
            stored[key] = texts
            if (model := self._served.choose(texts)) is None:
                return False
            replies[key] = by_key[key].read(texts[model])
            # A reply cached by an earlier release may fail today's checks.
            if usable := not isinstance(replies[key], Failure):
                self._use(key, model)
            return usable

        def answer(key: str) -> TextByModel | Failure:
            request, texts = by_key[key], stored.get(key, {})
            if accept(key, texts):  # a newer reply may have shown that the cached one's model is still in use
                return DRY_RUN if self._calls.dry_run else texts
            if self._calls.dry_run:
                if key not in self._estimated:
                    self._estimated.add(key)
                    self._calls.budget.record(self.name, self._call(request, request.messages, None).likely)
                replies[key] = DRY_RUN
                return DRY_RUN
            send: Send = partial(self._sender.send, held_slots[key])
            if self._queue:  # a request that is asked again gets a new id, so that an old result file can't answer it
                send = self._queue.sender(digest([self.identity, key, *sorted(texts)], 40))
            fresh, replies[key] = self._ask_with_repair(request, send)
            for model in fresh:
                self._paid.add((key, model))
                self._use(key, model)
            return reply if isinstance(reply := replies[key], Failure) else texts | fresh

        def execute(missing: Sequence[str]) -> Iterator[Mapping[int, TextByModel | Failure]]:
            # Release 0.1 cached the text alone, and kept replies to prompts that Ollama had cut.
            for key, text in zip(missing, self._calls.cached(self.identity, missing), strict=True):
                if text and key not in stored and not self._context.may_cut(by_key[key].messages):
                    stored[key] = {UNRECORDED: text}
            workers = 1 if self._queue or self._calls.dry_run else self._sender.workers
            try:
                for position, result in as_finished(answer, missing, workers):
                    yield {position: result}
                    held_slots[missing[position]].close()
            finally:
                for held_slot in held_slots.values():
                    held_slot.close()

        self._calls.run(self.identity | {"replies": "by model"}, keys, execute, step, accept=accept, paid=True)
        return [replies[key] for key in keys]

    def drop_outdated(self) -> int:
        """Forget the replies used so far whose model has been replaced, and say how many there were."""
        outdated = [key for key, (model, _) in self._used.items() if not self._served.choose([model])]
        for key in outdated:
            self._count(*self._used.pop(key), -1)
        return len(outdated)

    def _use(self, key: str, model: str) -> None:
        """Record that a request's reply from this model was used, counting each request once."""
        cached = (key, model) not in self._paid
        if self._used.setdefault(key, entry := (model, cached)) is entry:
            self._count(model, cached, 1)

    def _count(self, model: str, cached: bool, change: int) -> None:
        self._calls.budget.record_cached(self.name, change * cached)
        if self._calls.cache:  # a system under test has no cache, and its models are not tracked
            self._calls.budget.record_served(self.name, model, change)

    def _ask_with_repair(self, request: Request[Reply], send: Send) -> tuple[TextByModel, Reply | Failure]:
        """Ask, and return the text by model and the parsed reply. A bad reply is sent back once for repair."""
        messages = request.messages
        for _ in range(2):
            after_change = self._served.changed
            text, named = self._complete(request, messages, send)
            if isinstance(text, Failure):
                return {}, text
            model = self._served.observe(named, after_change)
            try:
                return {model: text}, request.parse(text)
            except ValueError as error:
                problem = str(error)[:500]
            if text.strip() and request.prompt.reply is not PlainText:
                complaint = f"That reply can't be used: {problem}. Send the whole reply again, corrected, as JSON only."
                messages = [*messages, {"role": "assistant", "content": text}, {"role": "user", "content": complaint}]
        return {}, Unusable(f"unusable reply, twice: {problem}")

    def _complete(self, request: Request[Any], messages: list[Message], send: Send) -> tuple[str | Failure, str | None]:
        """A reply's text, and the model that it names."""
        if too_long := self._context.refuse(messages):
            return too_long, None
        cap = self._reply_cap and max(self._reply_cap, 3 * request.likely_tokens)
        while True:
            outcome = send(call := self._call(request, messages, cap))
            if too_long := self._context.overflow(call, outcome):
                return too_long, None
            # Retry without the refused parameter. Even the JSON schema can go, as the prompt also describes the format.
            if isinstance(outcome.result, Unsupported):
                self._unsupported.add(outcome.result.parameter)
            elif self._needs_more_room(outcome, cap):
                cap = _LONG_REPLY
            else:
                break
        if isinstance(outcome.result, str) and cap == _LONG_REPLY:
            self._reply_cap = cap
        return outcome.result, outcome.model

    def _needs_more_room(self, outcome: CallResult, cap: int | None) -> bool:
        """Whether a reply was cut off at a limit that the user did not set: ours, or the server's default."""
        if not isinstance(outcome.result, CutOff) or self._settings.max_tokens:
            return False
        return (cap or outcome.output_tokens or 0) < _LONG_REPLY

    def _call(self, request: Request[Any], messages: list[Message], cap: int | None) -> PricedCall:
        """Build and price the request, leaving out the parameters that this server has refused."""
        settings = self._settings
        body: dict[str, Any] = {"model": settings.model, "messages": messages, **(settings.extra_body or {})}
        if settings.temperature is not None:
            body["temperature"] = settings.temperature
        if request.prompt.reply is not PlainText:
            reply: type[BaseModel] = request.prompt.reply
            schema = {"name": request.prompt.name, "strict": True, "schema": _schema(reply)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if limit := settings.max_tokens or cap:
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
