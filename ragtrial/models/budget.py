"""Counting the calls, tokens and cost of endpoints, and enforcing the user's caps on them."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from pydantic import BaseModel

from ragtrial.errors import InputError, Stopped
from ragtrial.io.threads import TICK, pause

UNRECORDED = "unrecorded"  # the model name for a reply that gives none, or was cached without one


class ModelUsage(BaseModel):
    calls: int = 0  # requests that the model answered, whether or not the reply was usable
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0  # None once a model without prices was called
    served: dict[str, int] = {}  # how many replies were used, cached or not, by the model that gave them


class Usage(ModelUsage):
    """Calls to endpoints, in all and by spec. Local models cost nothing and are not counted."""

    models: dict[str, ModelUsage] = {}

    def served_otherwise(self, other: "Usage", specs: Iterable[str]) -> bool:
        """Whether any of the specs was answered by different models here and in `other`."""

        def known(usage: Usage, spec: str) -> set[str]:
            return usage.models.get(spec, ModelUsage()).served.keys() - {UNRECORDED}

        pairs = ((known(self, spec), known(other, spec)) for spec in specs)
        return any(ours and theirs and ours.isdisjoint(theirs) for ours, theirs in pairs)

    def served_by(self) -> Iterator[str]:
        """A sentence for each spec, naming the models whose replies were used."""
        for spec, usage in self.models.items():
            if counts := [f"{model} ({count:,})" for model, count in sorted(usage.served.items())]:
                yield f"Replies to {spec}, by model: {', '.join(counts)}."


class Charge(NamedTuple):
    """The tokens and cost of one call."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Budget:
    """Enforces the caps. Each call reserves its worst-case charge first, so parallel calls can't overshoot a cap."""

    def __init__(
        self, max_cost: float | None = None, max_calls: int | None = None, max_tokens: int | None = None
    ) -> None:
        self.max_cost = max_cost
        self.caps_replies = max_cost is not None or max_tokens is not None  # if so, replies need a length limit
        self.usage = Usage()
        self._caps = {"--max-cost": max_cost, "--max-calls": max_calls, "--max-tokens": max_tokens}
        for flag, cap in self._caps.items():
            if cap is not None and not cap >= 0:
                raise InputError(f"{flag} is {cap}. Give 0 or more.")
        self._spent = dict.fromkeys(self._caps, 0.0)  # unlike `usage`, this includes calls that got no reply
        self._held = dict.fromkeys(self._caps, 0.0)
        self._changed = threading.Condition()

    @contextmanager
    def hold(self, worst_case: Charge) -> Iterator[None]:
        """Reserve a charge for the block, waiting for running calls if needed. Raises Stopped if it can't fit."""
        with self._changed:
            while not self.reserve([worst_case]):
                self._changed.wait(TICK)
                pause()
        try:
            yield
        finally:
            self.release([worst_case])

    def reserve(self, charges: Sequence[Charge], already_sent: int = 0) -> int:
        """Reserve charges in order until one does not fit, and return how many were reserved.

        The first `already_sent` are reserved even beyond a cap. Raises Stopped if a charge does not fit and nothing
        else is reserved, since waiting would not help.
        """
        with self._changed:
            for count, charge in enumerate(charges):
                for flag, amount in _amounts(charge).items():
                    cap, spent = self._caps[flag], self._spent[flag]
                    if count < already_sent or cap is None or spent + self._held[flag] + amount <= cap:
                        continue
                    if self._held["--max-calls"]:
                        return count
                    raise Stopped(
                        f"Stopped at {flag} {_number(cap)}: {_number(spent)} used, and the next call may take "
                        f"{_number(amount)}. Finished calls are cached: run again to go on from here."
                    )
                _add(self._held, charge)
            return len(charges)

    def release(self, charges: Sequence[Charge]) -> None:
        with self._changed:
            for charge in charges:
                _add(self._held, charge, -1)
            if not self._held["--max-calls"]:
                self._held = dict.fromkeys(self._caps, 0.0)  # reset, so that rounding errors don't add up
            self._changed.notify_all()

    def record(self, model: str, charge: Charge) -> None:
        with self._changed:
            _add(self._spent, charge)
            for usage in self._usages(model):
                usage.calls += 1
                usage.input_tokens += charge.input_tokens
                usage.output_tokens += charge.output_tokens
                usage.cost = None if charge.cost is None or usage.cost is None else usage.cost + charge.cost

    def record_unanswered(self, charge: Charge) -> None:
        """Count a call that got no reply against the caps, since it may still be billed."""
        with self._changed:
            _add(self._spent, charge)

    def record_cached(self, model: str, count: int) -> None:
        with self._changed:
            for usage in self._usages(model) if count else ():
                usage.cached += count

    def record_served(self, model: str, served: str, count: int) -> None:
        with self._changed:
            for usage in self._usages(model):
                usage.served[served] = usage.served.get(served, 0) + count
                if not usage.served[served]:
                    del usage.served[served]

    def _usages(self, model: str) -> tuple[ModelUsage, ...]:
        return self.usage, self.usage.models.setdefault(model, ModelUsage())


def _amounts(charge: Charge) -> dict[str, float]:
    return {"--max-cost": charge.cost or 0, "--max-calls": 1, "--max-tokens": charge.tokens}


def _add(totals: dict[str, float], charge: Charge, sign: int = 1) -> None:
    for flag, amount in _amounts(charge).items():
        totals[flag] += sign * amount


def _number(amount: float) -> str:
    return f"{amount:,.6f}".rstrip("0").rstrip(".")
