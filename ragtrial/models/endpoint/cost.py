"""Estimating a call's likely and worst-case cost, and recording the real one."""

import json
from dataclasses import dataclass
from typing import Any

from ragtrial.config.models import ModelConfig
from ragtrial.errors import InputError
from ragtrial.models.budget import Budget, Charge
from ragtrial.models.endpoint.responses import TOKEN_CAPS, CallResult, CutOff

CHARACTERS_PER_TOKEN = 4
_TEMPLATE_TOKENS = 64  # what a server's chat template may add for each message


@dataclass(frozen=True)
class PricedCall:
    body: dict[str, Any]
    likely: Charge
    worst_case: Charge  # an upper bound only if the request limits the reply's length, as under a cost or token cap


class CostMeter:
    def __init__(self, name: str, settings: ModelConfig, budget: Budget, half_price: bool) -> None:
        self.name, self.budget = name, budget
        self._settings, self._share = settings, 0.5 if half_price else 1
        if budget.max_cost is not None and self._charge(0, 0).cost is None:
            raise InputError(
                f"--max-cost needs the prices of '{name}'. Define it under [models] in ragtrial.toml, "
                "with input_price and output_price per million tokens."
            )

    @property
    def has_replies(self) -> bool:
        """Whether this job has had any reply from the model, fresh or cached."""
        return self.name in self.budget.usage.models

    def priced(self, body: dict[str, Any], likely_output: int) -> PricedCall:
        texts = [message["content"] for message in body["messages"]]
        cap = next((body[name] for name in TOKEN_CAPS if name in body), likely_output)
        # No tokenizer makes more tokens than the text has bytes.
        longest = sum(len(text.encode(errors="replace")) + _TEMPLATE_TOKENS for text in texts)
        longest += len(json.dumps(body.get("response_format", "")))
        likely = self._charge(sum(map(len, texts)) // CHARACTERS_PER_TOKEN, min(likely_output, cap))
        return PricedCall(body, likely, self._charge(longest, cap))

    def record(self, call: PricedCall, outcome: CallResult) -> Charge:
        """Record an attempt in the budget, and return its charge."""
        if outcome.billed != "yes":
            self.budget.record_unanswered(call.worst_case if outcome.billed == "perhaps" else Charge())
            return Charge()
        if isinstance(outcome.result, str):
            written = len(outcome.result) // CHARACTERS_PER_TOKEN
        else:
            written = (call.worst_case if isinstance(outcome.result, CutOff) else call.likely).output_tokens
        charge = self._charge(outcome.input_tokens or call.likely.input_tokens, outcome.output_tokens or written)
        self.budget.record(self.name, charge)
        return charge

    def _charge(self, tokens_in: int, tokens_out: int) -> Charge:
        prices = self._settings.input_price, self._settings.output_price
        if prices[0] is None or prices[1] is None:
            return Charge(tokens_in, tokens_out, None)
        return Charge(tokens_in, tokens_out, (tokens_in * prices[0] + tokens_out * prices[1]) * self._share / 1e6)
