"""A chat model that runs in this process."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ragtrial.errors import InputError
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.chat import Request, TooLong
from ragtrial.models.runtime import LOCK, load_weights, require_local_extra, weights_identity
from ragtrial.prompts.template import PlainText, Reply


class LocalChatModel:
    context_tokens = None

    def __init__(self, name: str, weights: str, calls: Calls) -> None:
        require_local_extra()
        self.name, self._weights, self._calls = name, weights, calls
        self.identity = {"model": weights_identity(weights), "task": "chat"}
        self._decoder: Any = None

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
        with LOCK:
            tokenizer, model = load_weights("AutoModelForCausalLM", self._weights)
        from ragtrial.models.decoding import Decoder, Job

        if not tokenizer.chat_template:
            raise InputError(f"'{self._weights}' has no chat template. Name an instruction-tuned model.")
        self._decoder = self._decoder or Decoder(tokenizer, model)
        for position, text in self._decoder.complete([Job(**job) for job in jobs]):
            yield {position: TooLong(f"the prompt is too long for {self._weights}") if text is None else text}


def _opening(request: Request[Any]) -> str:
    """A small model keeps to JSON once it has been started on it."""
    if request.prompt.reply is PlainText:
        return request.opening
    first_field = next(iter(request.prompt.reply.model_fields))
    return json.dumps({first_field: request.opening}, ensure_ascii=False).removesuffix('"}')
