"""Limits on an endpoint's concurrent calls, and on its requests and tokens per minute."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ragtrial.io.threads import TICK, pause
from ragtrial.models.calls import DEFAULT_CONCURRENCY

_MAX_CONCURRENCY = 32
_STEP_AFTER_OVERLOAD = 0.25


@dataclass
class Slot:
    """A concurrency slot, held for one attempt at a call."""

    started: float
    answers_before: int
    concurrent: bool = False  # whether other calls ran at the same time


class ConcurrencyLimit:
    """An adaptive limit on concurrent calls. It rises while replies are quick, and halves on overload."""

    def __init__(self, concurrency: int | None, timeout: float) -> None:
        self.maximum = concurrency or _MAX_CONCURRENCY
        self.answers = 0
        self._limit = float(concurrency or DEFAULT_CONCURRENCY)
        # Raise the limit only while replies are far from the timeout: a server that queues calls slows as it rises.
        self._quick_seconds = timeout / 4
        self._step, self._last_reduced = 1.0, float("-inf")
        self._slots: dict[int, Slot] = {}
        self._changed = threading.Condition()

    @contextmanager
    def slot(self) -> Iterator[Slot]:
        with self._changed:
            while len(self._slots) + 1 > self._limit:
                self._changed.wait(5 * TICK)  # a freed slot wakes it; the timeout only checks for cancellation
                pause()
            slot = Slot(time.monotonic(), self.answers)
            self._slots[id(slot)] = slot
            for each in self._slots.values():
                each.concurrent |= len(self._slots) > 1
        try:
            yield slot
        finally:
            with self._changed:
                del self._slots[id(slot)]
                self._changed.notify(2)  # for the freed slot, and for one that a raised limit may have added

    def answered(self, seconds: float) -> None:
        with self._changed:
            self.answers += 1
            if seconds < self._quick_seconds:
                self._limit = min(self._limit + self._step, self.maximum)

    def overloaded(self, slot: Slot, timed_out: bool) -> None:
        """Halve the limit after a call was refused as busy or timed out, and raise it more slowly from then on."""
        with self._changed:
            if slot.concurrent and slot.started > self._last_reduced:  # halve once for calls that were sent together
                handled = self.answers - slot.answers_before if timed_out else self._limit
                self._limit = max(1.0, min(self._limit, handled) / 2)
                self._step, self._last_reduced = _STEP_AFTER_OVERLOAD, time.monotonic()


class RateLimit:
    """Spaces calls evenly, since providers also enforce a per-minute limit over shorter periods."""

    def __init__(self, requests_per_minute: int | None, tokens_per_minute: int | None) -> None:
        self._per_request = 60 / requests_per_minute if requests_per_minute else 0
        self._per_token = 60 / tokens_per_minute if tokens_per_minute else 0
        self._next = float("-inf")
        self._lock = threading.Lock()

    def wait(self, tokens: int) -> None:
        while True:
            with self._lock:
                now = time.monotonic()
                if (left := self._next - now) <= 0:
                    self._next = now + max(self._per_request, tokens * self._per_token)
                    return
            pause(left)

    def add(self, tokens: int) -> None:
        """Delay the next call for the tokens that a call used beyond its estimate."""
        with self._lock:
            if tokens > 0 and self._per_token:
                self._next = max(self._next, time.monotonic()) + tokens * self._per_token
