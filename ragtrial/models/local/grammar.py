"""Holding a local model's reply to a JSON schema or a regular expression, with llguidance."""

from collections.abc import Collection, Mapping
from typing import Any

import torch
from llguidance import LLMatcher, hf

_ONE_LINE = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}

Form = Mapping[str, Any] | str  # a JSON schema, or a regular expression


class Grammars:
    """Makes a `Constraint` for each reply of one model."""

    def __init__(self, tokenizer: Any, vocabulary_size: int, end_tokens: Collection[int]) -> None:
        self._tokenizer = hf.from_tokenizer(tokenizer, max(vocabulary_size, len(tokenizer)), sorted(end_tokens))

    def constraint(self, form: Form) -> "Constraint":
        if isinstance(form, str):
            grammar = LLMatcher.grammar_from_regex(form)
        else:
            grammar = LLMatcher.grammar_from_json_schema(dict(form), _ONE_LINE)  # type: ignore[arg-type]
        return Constraint(LLMatcher(self._tokenizer, grammar, log_level=0))


class Constraint:
    """Follows one reply, token by token."""

    def __init__(self, matcher: LLMatcher) -> None:
        self._matcher = matcher

    def allowed(self, logits: Any) -> Any:
        """The logits, with every token ruled out that would break the form."""
        mask = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        return logits.masked_fill(mask[: len(logits)] == 0, -torch.inf)

    def finishes_with(self, token: int) -> bool:
        """Take the next token, and say whether the reply is now whole."""
        self._matcher.consume_token(token)
        return self._matcher.is_stopped()
