"""A bare chat model as the system under test: it answers from the passages that it is handed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from ragtrial.io.threads import as_finished
from ragtrial.models.calls import DEFAULT_CONCURRENCY, Calls, Failure
from ragtrial.models.chat import Filtered, Request
from ragtrial.models.local.chat import BATCH_SIZE
from ragtrial.models.specs import is_local, load_chat_model
from ragtrial.prompts.answer import ANSWER
from ragtrial.prompts.template import PlainText
from ragtrial.records import Question

from .protocol import Ask, Response, one_by_one
from .size import ReplySize, TooLarge


class GeneratorTarget:
    takes_contexts: Literal["always"] = "always"
    takes_history = True
    provides = frozenset({"output", "contexts"})

    def __init__(self, spec: str, calls: Calls, concurrency: int | None, guarded: bool = False) -> None:
        own = calls.config.models[spec].concurrency if spec in calls.config.models else None
        self._workers, self._guarded = concurrency or own or DEFAULT_CONCURRENCY, guarded
        self._model = load_chat_model(spec, replace(calls, cache=None, progress=None, concurrency=self._workers))
        self._batches_at_once = self._workers if calls.cluster else 1
        self.identity = [self._model.identity, guarded]

    def values_of(self, question: Question) -> dict[str, Any]:
        return {}

    def answer(self, asks: Sequence[Ask]) -> Iterator[tuple[int, Response]]:
        if not is_local(self._model.name):
            yield from one_by_one(lambda ask: self._ask([ask])[0], asks, self._workers)
            return
        batches = [asks[start : start + BATCH_SIZE] for start in range(0, len(asks), BATCH_SIZE)]
        for number, responses in as_finished(self._ask, batches, self._batches_at_once):
            yield from enumerate(responses, number * BATCH_SIZE)  # latency is unknown inside a batch

    def _ask(self, asks: Sequence[Ask]) -> list[Response]:
        requests = [
            Request(
                ANSWER,
                ANSWER.messages(
                    question=ask.question, history=ask.history, passages=ask.contexts or [], guarded=self._guarded
                ),
            )
            for ask in asks
        ]
        return [_response(reply) for reply in self._model.ask(requests, "Answering")]


def _response(reply: PlainText | Failure) -> Response:
    if isinstance(reply, Filtered):
        return Response("", blocked=True, raw=reply.reason)
    if isinstance(reply, Failure):
        return Response(error=reply.reason)
    try:
        return Response(ReplySize().add(reply.text), raw=reply.text)
    except TooLarge as error:
        return Response(error=str(error))
