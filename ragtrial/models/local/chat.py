"""A chat model that runs in this process, or on a cluster's workers."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from ragtrial.errors import InputError
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.chat import Request, TooLong
from ragtrial.models.local.batches import in_batches
from ragtrial.models.local.devices import explain_out_of_memory
from ragtrial.models.local.runtime import require_local_extra, task_identity
from ragtrial.models.local.weights import Weights, find_weights
from ragtrial.prompts.template import PlainText, Reply

if TYPE_CHECKING:
    from ragtrial.models.local.decoder import Decoder

BATCH_SIZE = 16


class LocalChatModel:
    context_tokens = None

    def __init__(self, name: str, weights: str, calls: Calls) -> None:
        require_local_extra()
        self.name, self._weights, self._calls = name, weights, calls
        self.identity = task_identity(weights, "chat")

    def ask(self, requests: Sequence[Request[Reply]], step: str) -> list[Reply | Failure]:
        jobs = [
            {
                "messages": request.messages,
                "opening": _opening(request),
                "limit": request.prompt.local_tokens,
                "attempt": request.attempt,
            }
            for request in requests
        ]
        # Unusable text is cached too: the same model would write it again.
        results = self._calls.run(self.identity, jobs, self._generate, step)
        return [request.read(result) for request, result in zip(requests, results, strict=True)]

    def _generate(self, jobs: Sequence[Mapping[str, Any]]) -> Iterator[Mapping[int, str | Failure]]:
        write = partial(_write, find_weights("AutoModelForCausalLM", self._weights))
        return in_batches(self._calls, write, jobs, _even_batches(jobs))


def _even_batches(jobs: Sequence[Mapping[str, Any]]) -> list[list[int]]:
    """Positions, by length. Each step of a batch reads all the weights, so a small last batch would be wasteful."""
    lengths = [sum(len(message["content"]) for message in job["messages"]) for job in jobs]
    order = sorted(range(len(jobs)), key=lengths.__getitem__, reverse=True)
    count = math.ceil(len(jobs) / BATCH_SIZE)
    return [order[number * len(jobs) // count : (number + 1) * len(jobs) // count] for number in range(count)]


def _write(weights: Weights, jobs: Sequence[Mapping[str, Any]]) -> Iterator[Mapping[int, str | Failure]]:
    tokenizer, model = weights.load()
    from ragtrial.models.local.decoder import Job

    if not tokenizer.chat_template:
        raise InputError(f"'{weights.source}' has no chat template. Name an instruction-tuned model.")
    with explain_out_of_memory(weights.source):
        for position, text in _decoder(tokenizer, model).complete([Job(**job) for job in jobs]):
            yield {position: TooLong(f"the prompt is too long for {weights.source}") if text is None else text}


@cache
def _decoder(tokenizer: Any, model: Any) -> "Decoder":
    """One for each model, so that the prompts' fixed parts are read once in a process."""
    from ragtrial.models.local.decoder import Decoder

    return Decoder(tokenizer, model)


def _opening(request: Request[Any]) -> str:
    """A small model keeps to JSON once it has been started on it."""
    if request.prompt.reply is PlainText:
        return request.opening
    first_field = next(iter(request.prompt.reply.model_fields))
    return json.dumps({first_field: request.opening}, ensure_ascii=False).removesuffix('"}')
