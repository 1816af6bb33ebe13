"""Reading the tokens and cost that a system reports for an answer, under the names that providers use."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ragtrial.records import TargetUsage, UsageKey

USAGE_NAMES: dict[UsageKey, tuple[str, ...]] = {
    "input_tokens": ("input_tokens", "prompt_tokens", "inputTokens", "promptTokens", "promptTokenCount"),
    "output_tokens": ("output_tokens", "completion_tokens", "outputTokens", "completionTokens", "candidatesTokenCount"),
    "total_tokens": ("total_tokens", "tokens", "totalTokens", "totalTokenCount"),
    "cost": ("cost", "total_cost", "cost_usd", "total_price", "totalCost"),
}


def read_usage(value: Any) -> TargetUsage:
    """Read a mapping's keys or an object's attributes. Anything but an amount counts as not reported."""
    usage: TargetUsage = {}
    for key, names in USAGE_NAMES.items():
        given = (value.get(name) if isinstance(value, Mapping) else getattr(value, name, None) for name in names)
        if amounts := [amount for amount in map(_amount, given) if amount is not None]:
            usage[key] = amounts[0]
    return usage


def _amount(value: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool) and 0 <= (number := float(value)) < math.inf:
            return number
    return None
