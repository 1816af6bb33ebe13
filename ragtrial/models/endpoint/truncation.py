"""Noticing that a prompt or its reply did not fit the context, on servers that send no error for it."""

import re
from collections.abc import Sequence

from ragtrial.config.models import ModelConfig
from ragtrial.models.chat import TooLong
from ragtrial.models.endpoint.cost import PricedCall
from ragtrial.models.endpoint.responses import TOKEN_CAPS, CallResult, CutOff
from ragtrial.prompts.template import Message

_OLLAMA_CONTEXT = 4096  # Ollama's default context size, in tokens
_SMALLEST_CONTEXT = 2048
_MAX_KEPT = 32  # tokens at the prompt's start that Ollama keeps when it cuts (num_keep)
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese
# About one token each. Most open models' tokenizers take figures a digit at a time.
_TOKEN = re.compile(rf"[A-Za-z]{{1,10}}|\d|[{_UNSPACED}]|[^\W\d_]{{1,3}}|([^\w\s])\1*|\n+")


class ContextWindow:
    """Detects truncation from a model's context size and the token counts that the server reports."""

    def __init__(self, settings: ModelConfig) -> None:
        self._ollama = settings.provider == "ollama"
        self.tokens = settings.context_tokens or (_OLLAMA_CONTEXT if self._ollama else None)
        larger = "raise OLLAMA_CONTEXT_LENGTH" if self._ollama else "give the server a larger context"
        self._advice = f"{larger}, and set context_tokens in ragtrial.toml to match"

    def refuse(self, messages: Sequence[Message]) -> TooLong | None:
        """A failure for a prompt that can't fit, so that it is not sent."""
        if self.tokens and _fewest_tokens(messages) > self.tokens:
            return self._too_long(f"the prompt is too long for the model's {self.tokens:,} tokens")
        return None

    def may_cut(self, messages: Sequence[Message]) -> bool:
        """Whether the prompt is probably longer than the context, so that the server might truncate it."""
        return bool(self.tokens and _likely_tokens(messages) > self.tokens)

    def overflow(self, call: PricedCall, outcome: CallResult) -> TooLong | None:
        """A failure if the reply was written without the whole prompt, or had no room to end."""
        read, written = outcome.input_tokens or 0, outcome.output_tokens or 0
        if isinstance(outcome.result, CutOff):
            # llama.cpp and vLLM report a full context just as they report reaching max_tokens. A reply that stops well
            # short of that limit must have filled the context.
            room = min([read, *(call.body[name] for name in TOKEN_CAPS if name in call.body)])
            if 0 < written < 0.9 * room or (self.tokens and read + written >= self.tokens):
                return self._too_long("the reply was cut off at the server's own limit")
        if read and self._was_cut(read, call):
            return self._too_long(f"the server read only {read:,} tokens of a longer prompt")
        if not isinstance(outcome.result, str):
            return None
        if not read and self.may_cut(call.body["messages"]):
            return self._too_long(f"the prompt is probably too long for the model's {self.tokens:,} tokens")
        # Ollama makes room for a long reply, thinking included, by dropping the start of the prompt.
        if self._ollama and self.tokens and read <= self.tokens < read + written:
            return self._too_long(f"the prompt and the reply together overflow the model's {self.tokens:,} tokens")
        return None

    def _was_cut(self, read: int, call: PricedCall) -> bool:
        """Whether the server read too few tokens for the prompt, or as many as it keeps of a truncated one."""
        messages, estimate = call.body["messages"], call.likely.input_tokens
        if read < 0.9 * min(estimate, _fewest_tokens(messages)):
            return True
        if self._is_context(read):
            return read < 0.9 * max(estimate, _likely_tokens(messages))
        # When Ollama truncates, it keeps half of the context plus half of `num_keep`, such as 2,050 of 4,096 tokens.
        halved = any(self._is_context(2 * read - kept) for kept in range(_MAX_KEPT))
        halved = halved or (self._ollama and any((2 * read - kept) % 1000 == 0 for kept in range(3, 7)))
        return halved and read < 0.65 * _likely_tokens(messages)

    def _is_context(self, tokens: int) -> bool:
        """Whether a token count is the configured context size, or a power of two that could be the server's."""
        return tokens == self.tokens or (tokens >= _SMALLEST_CONTEXT and tokens.bit_count() == 1)

    def _too_long(self, reason: str) -> TooLong:
        return TooLong(f"{reason}; {self._advice}")


def _fewest_tokens(messages: Sequence[Message]) -> int:
    """A lower bound on the prompt's tokens: one for each word."""
    texts = [message["content"] for message in messages]
    return sum(len(text.split()) + len(re.findall(f"[{_UNSPACED}]", text)) // 3 for text in texts)


def _likely_tokens(messages: Sequence[Message]) -> int:
    return sum(len(_TOKEN.findall(message["content"])) for message in messages)
