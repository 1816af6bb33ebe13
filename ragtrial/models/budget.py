"""What endpoint calls have cost, and the limit on it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel

from ragtrial.errors import Stopped


class Usage(BaseModel):
    """Calls to endpoints. Local models cost nothing and are not counted."""

    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0  # None once a model without prices was called


class Budget:
    def __init__(self, max_cost: float | None = None) -> None:
        self.max_cost = max_cost
        self.usage = Usage()
        self._held = 0.0
        self._changed = threading.Condition()

    @contextmanager
    def hold(self, cost: float) -> Iterator[None]:
        """Set a call's likely cost aside while it runs, so that parallel calls can't overspend together."""
        with self._changed:
            while self.max_cost is not None and (self.usage.cost or 0) + self._held + cost > self.max_cost:
                if self._held < 1e-12:
                    raise Stopped(
                        f"Stopped at the cost limit of {self.max_cost:g}, with {self.usage.cost or 0:.4f} spent. "
                        "Finished calls are cached: run again to go on from here."
                    )
                self._changed.wait()
            self._held += cost
        try:
            yield
        finally:
            with self._changed:
                self._held -= cost
                self._changed.notify_all()

    def record(self, input_tokens: int, output_tokens: int, cost: float | None) -> None:
        with self._changed:
            self.usage.calls += 1
            self.usage.input_tokens += input_tokens
            self.usage.output_tokens += output_tokens
            self.usage.cost = None if cost is None or self.usage.cost is None else self.usage.cost + cost

    def record_cached(self, count: int) -> None:
        with self._changed:
            self.usage.cached += count
