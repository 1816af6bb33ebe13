"""A chat model that runs in this process, or on a cluster's workers."""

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
from ragtrial.prompts.template import Message, PlainText, Reply

if TYPE_CHECKING:
    from ragtrial.models.local.decoder import Decoder

ADAPTED_MODEL = "HuggingFaceTB/SmolLM3-3B"  # the one that the prompts' adapters were trained for
DEFAULT_CHAT_MODEL = ADAPTED_MODEL
BATCH_SIZE = 24
_ROOM = 3  # times a reply's likely length


class LocalChatModel:
    context_tokens = None

    def __init__(self, name: str, weights: str | None, calls: Calls) -> None:
        require_local_extra()
        self.name, self._weights, self._calls = name, weights or DEFAULT_CHAT_MODEL, calls
        self.identity = task_identity(self._weights, "chat")

    def ask(self, requests: Sequence[Request[Reply]], step: str) -> list[Reply | Failure]:
        # Unusable text is cached too: the same model would write it again.
        results = self._calls.run(self.identity, list(map(self._job, requests)), self._generate, step)
        return [
            request.read(result if isinstance(result, Failure) else result[0])
            for request, result in zip(requests, results, strict=True)
        ]

    def complete(
        self, prompts: Sequence[list[Message]], form: str, limit: int, step: str
    ) -> list[tuple[str, float] | Failure]:
        """For each prompt, a reply that matches the regular expression `form`, and its first token's probability."""
        jobs = [{"messages": messages, "limit": limit, "form": form} for messages in prompts]
        results = self._calls.run(self.identity, jobs, self._generate, step)
        return [result if isinstance(result, Failure) else (result[0], result[1]) for result in results]

    def _job(self, request: Request[Any]) -> dict[str, Any]:
        prompt = request.prompt
        job = {"messages": request.messages, "limit": prompt.local_tokens, "attempt": request.attempt}
        if prompt.reply is not PlainText:
            job["form"] = prompt.reply.model_json_schema()
            job["limit"] = max(prompt.local_tokens, _ROOM * request.likely_tokens)
        if prompt.adapter_digest and self._weights == ADAPTED_MODEL:
            job["adapter"] = [prompt.path, prompt.adapter_digest]
        return job

    def _generate(self, jobs: Sequence[Mapping[str, Any]]) -> Iterator[Mapping[int, list[Any] | Failure]]:
        write = partial(_write, find_weights("AutoModelForCausalLM", self._weights))
        return in_batches(self._calls, write, jobs, _even_batches(jobs))


def _even_batches(jobs: Sequence[Mapping[str, Any]]) -> list[list[int]]:
    """Positions, with prompts that begin alike together. A small last batch would be wasteful, so all are one size."""
    order = sorted(range(len(jobs)), key=lambda position: [turn["content"] for turn in jobs[position]["messages"]])
    count = math.ceil(len(jobs) / BATCH_SIZE)
    return [order[number * len(jobs) // count : (number + 1) * len(jobs) // count] for number in range(count)]


def _write(weights: Weights, jobs: Sequence[Mapping[str, Any]]) -> Iterator[Mapping[int, list[Any] | Failure]]:
    tokenizer, model = weights.load()
    from ragtrial.models.local.decoder import Job

    if not tokenizer.chat_template:
        raise InputError(f"'{weights.source}' has no chat template. Name an instruction-tuned model.")
    with explain_out_of_memory(weights.source):
        for position, completion in _decoder(tokenizer, model).complete([Job(**job) for job in jobs]):
            too_long = TooLong(f"the prompt is too long for {weights.source}")
            yield {position: too_long if completion is None else list(completion)}


@cache
def _decoder(tokenizer: Any, model: Any) -> "Decoder":
    """One for each model, so that the prompts' fixed parts are read once in a process."""
    from ragtrial.models.local.decoder import Decoder

    return Decoder(tokenizer, model)
